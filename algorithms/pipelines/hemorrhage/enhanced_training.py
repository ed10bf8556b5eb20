"""Training the enhanced method, from ImageNet or from an earlier model."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np
import torch
from scipy import optimize
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits

from algorithms.compute import Compute
from algorithms.networks.lesion_net import Evidence
from algorithms.networks.weights import to_arrays
from algorithms.pipelines.hemorrhage.batches import DRAWN, NEGATIVE, POSITIVE, Batch, Batches
from algorithms.pipelines.hemorrhage.enhanced import (
    CLASSES,
    EnhancedPipeline,
    calibrated,
    channels,
    look,
    network_of,
)
from algorithms.pipelines.hemorrhage.slabs import Slabs
from algorithms.pipelines.hemorrhage.study import ANY, choose_threshold, validation_scores
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.model import Model, hash_patient
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.progress import Progress
from algorithms.training.fitting import Schedule, fast_precision, fit
from algorithms.training.samples import Sample, split_by_patient, stacks

STEPS, LEARNING_RATE = 6500, 6e-4
# Fine-tuning makes about this many passes over the user's slices, at a rate that spares what was learned.
TUNING_PASSES, TUNING_RATE = 6, 2.5e-4
VALIDATION_PARTS = 6
# With fewer positive slices than this to go by, a fine-tuned model keeps its calibration and threshold.
FEWEST_TO_CALIBRATE = 30
CLASS_WEIGHTS = (0.4, 0.4, 0.4, 0.4, 0.4, 1.0)


def train_enhanced(
    samples: Sequence[Sample], options: TrainingOptions, compute: Compute, progress: Progress
) -> Model:
    base, held_out = options.base, _held_out(samples, options)
    fitted, validation = (
        [s for s, out in zip(samples, held_out, strict=True) if out == side] for side in (False, True)
    )
    batches = Batches(fitted, progress.part(0, 0.02, "Reading the slices"))
    usual = (
        max(50, min(STEPS, TUNING_PASSES * len(fitted) // (POSITIVE + DRAWN + NEGATIVE))) if base else STEPS
    )
    steps = options.iterations or usual
    run = hashlib.sha256(batches.images.data)
    run.update(batches.labels.tobytes() + repr((steps, options.seed, base and base.id)).encode())
    schedule = Schedule(
        steps, TUNING_RATE if base else LEARNING_RATE, options.seed, options.checkpoint, run.hexdigest()
    )

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(options.seed)
        network = network_of(base).to(compute.device)

        if base:
            batches.outline_the_rest(
                lambda images: look(network.eval(), images, compute, progress.part(0.02, 0.02))[1]
            )

        def loss(random: np.random.Generator) -> torch.Tensor:
            batch = Batch(*(part.to(compute.device) for part in batches.draw(random)))
            with fast_precision(compute.device):
                found = network(channels(batch.images))
            return _loss(found, batch)

        network.load_state_dict(
            fit(network, loss, schedule, progress.part(0.02, 0.98, "Training")).state_dict()
        )

    images = np.concatenate([Slabs.of(sample.image()).images for sample in validation])
    logits = look(network.eval(), images, compute, progress.part(0.98, 1, "Calibrating"))[0]
    labels = np.array([sample.labels for sample in validation])
    inherits = base and labels[:, ANY].sum() < FEWEST_TO_CALIBRATE
    calibration = base.weights["calibration"] if base and inherits else _calibration(logits, labels)
    model = Model(HEMORRHAGE.name, "enhanced", 0.5, to_arrays(network) | {"calibration": calibration})
    probabilities, pipeline = calibrated(logits, calibration), EnhancedPipeline(model)
    for rows in stacks(validation):
        probabilities[rows] = pipeline.along(probabilities[rows])
    model.threshold = base.threshold if base and inherits else choose_threshold(validation, probabilities)
    model.card.validation = validation_scores(validation, probabilities) | {"steps": steps}
    return model


def _held_out(samples: Sequence[Sample], options: TrainingOptions) -> np.ndarray:
    """About a sixth of the patients: where there are enough, of those whom the first model never saw."""
    known = set(options.base.card.patients) if options.base else set()
    new_patients = {
        patient
        for patient in {sample.patient for sample in samples}
        if not known or hash_patient(patient) not in known
    }
    fresh = np.array([sample.patient in new_patients for sample in samples])
    positive = np.array([sample.labels[ANY] for sample in samples])
    if positive[fresh].sum() < FEWEST_TO_CALIBRATE:
        fresh[:] = True
    parts = max(2, round(VALIDATION_PARTS * fresh.mean()))
    held_out = np.zeros(len(samples), bool)
    held_out[fresh] = (
        split_by_patient(
            [s for s, new in zip(samples, fresh, strict=True) if new], positive[fresh], parts, options.seed
        )
        == 0
    )
    return held_out


def _loss(found: Evidence, batch: Batch) -> torch.Tensor:
    weights = batch.weights * batch.weights.new_tensor(CLASS_WEIGHTS)
    classes = binary_cross_entropy_with_logits(found.classes, batch.labels, weights, reduction="sum")
    # A positive slice that has no outline still says that some pixels of it are blood.
    peaks = binary_cross_entropy_with_logits(
        found.peak, batch.labels[:, ANY], weights[:, ANY], reduction="sum"
    )

    logits, truth = found.outline[batch.outlined], avg_pool2d(batch.masks[batch.outlined][:, None], 2)[:, 0]
    pixels = binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((1, 2)).sum()
    shares, areas = logits.sigmoid(), truth.sum((1, 2))
    dice = (2 * (shares * truth).sum((1, 2)) + 1) / (shares.sum((1, 2)) + areas + 1)
    return (classes + 0.5 * peaks + 20 * pixels + 2 * ((1 - dice) * (areas > 0)).sum()) / len(batch.images)


def _calibration(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Logistic regression for each class, drawn toward the network's own answer where examples are few."""
    start, rows = np.array([1.0, 0.0, 0.0]), []
    for index in range(CLASSES):
        known = ~np.isnan(labels[:, index])
        inputs = np.column_stack(
            [logits[known, index], logits[known, ANY] * (index != CLASSES - 1), np.ones(known.sum())]
        )

        def cost(
            weights: np.ndarray, inputs: np.ndarray = inputs, truth: np.ndarray = labels[known, index]
        ) -> float:
            scores = inputs @ weights
            return float(
                (np.logaddexp(0, scores) - truth * scores).sum() + np.square(weights - start) @ [4, 4, 0.3]
            )

        rows.append(optimize.minimize(cost, start, bounds=[(0.1, None), (0, None), (None, None)]).x)
    return np.array(rows, np.float32)
