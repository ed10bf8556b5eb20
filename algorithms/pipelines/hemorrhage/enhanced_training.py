"""Training the enhanced method, from ImageNet or from an earlier model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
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
from algorithms.pipelines.model import Model
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.progress import Progress
from algorithms.training.fitting import Recipe, fast_precision, fit, seeded
from algorithms.training.losses import one_of_loss, outline_loss
from algorithms.training.samples import Sample, stacks
from algorithms.training.validation import FEWEST_TO_CALIBRATE, logistic, set_aside

RECIPE = Recipe(steps=6500, batch=POSITIVE + DRAWN + NEGATIVE, rate=6e-4, second_rate=6e-4)
VALIDATION_PARTS = 6
CLASS_WEIGHTS = (0.4, 0.4, 0.4, 0.4, 0.4, 1.0)


def train_enhanced(
    samples: Sequence[Sample], options: TrainingOptions, compute: Compute, progress: Progress
) -> Model:
    base, positive = options.base, np.array([sample.labels[ANY] for sample in samples])
    fitted, validation = set_aside(samples, positive, VALIDATION_PARTS, base, options.seed)
    batches = Batches(fitted, progress.part(0, 0.02, "Reading the slices"))
    schedule = RECIPE.schedule(options, len(fitted), batches.images, batches.labels)

    with seeded(options.seed):
        network = network_of(base).to(compute.device)
        if base:
            batches.outline_the_rest(
                lambda images: look(network.eval(), images, compute, progress.part(0.02, 0.02)).outlines
            )

        def loss(random: np.random.Generator) -> torch.Tensor:
            batch = Batch(*(part.to(compute.device) for part in batches.draw(random)))
            with fast_precision(compute.device):
                found = network(channels(batch.images))
            return _loss(found, batch)

        fit(network, loss, schedule, progress.part(0.02, 0.98, "Training"))

    images = np.concatenate([Slabs.of(sample.image()).images for sample in validation])
    logits = look(network, images, compute, progress.part(0.98, 1, "Calibrating")).logits
    labels = np.array([sample.labels for sample in validation])
    inherits = base and labels[:, ANY].sum() < FEWEST_TO_CALIBRATE
    calibration = base.weights["calibration"] if base and inherits else _calibration(logits, labels)
    model = Model(HEMORRHAGE.name, "enhanced", 0.5, to_arrays(network) | {"calibration": calibration})
    probabilities, pipeline = calibrated(logits, calibration), EnhancedPipeline(model)
    for rows in stacks(validation):
        probabilities[rows] = pipeline.along(probabilities[rows])
    model.threshold = base.threshold if base and inherits else choose_threshold(validation, probabilities)
    model.card.validation = validation_scores(validation, probabilities) | {"steps": schedule.steps}
    return model


def _loss(found: Evidence, batch: Batch) -> torch.Tensor:
    weights = batch.weights * batch.weights.new_tensor(CLASS_WEIGHTS)
    classes = binary_cross_entropy_with_logits(found.classes, batch.labels, weights, reduction="sum")
    # A positive slice that has no outline still says that some pixels of it are blood.
    peaks = binary_cross_entropy_with_logits(
        found.peak, batch.labels[:, ANY], weights[:, ANY], reduction="sum"
    )
    truth = avg_pool2d(batch.masks[batch.outlined][:, None], 2)[:, 0]
    outlines = outline_loss(found.outline[batch.outlined], truth, 20)

    # Each part of a bleed is of one of its slice's kinds.
    kinds, cells = batch.labels[batch.outlined, :ANY, None, None], avg_pool2d(truth, 8).sqrt()
    wrong = (one_of_loss(found.kinds[batch.outlined], kinds) * cells).sum((1, 2)) / cells.sum((1, 2)).clamp(
        min=1
    )
    placed = (wrong * kinds.amax((1, 2, 3)) * weights[batch.outlined, 0]).sum()
    return (classes + 0.5 * peaks + outlines + placed) / len(batch.images)


def _calibration(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    rows = []
    for index in range(CLASSES):
        known = ~np.isnan(labels[:, index])
        inputs = np.column_stack([logits[known, index], logits[known, ANY] * (index != CLASSES - 1)])
        rows.append(logistic(inputs, labels[known, index]))
    return np.array(rows, np.float32)
