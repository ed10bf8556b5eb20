"""Training the enhanced method, from ImageNet or from an earlier model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from scipy import optimize, special
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, cross_entropy

from algorithms.compute import Compute
from algorithms.networks.lesion_net import Evidence, mean_under
from algorithms.networks.weights import to_arrays
from algorithms.pipelines.model import Model
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.pipelines.tumor.batches import BATCH, Batch, Batches
from algorithms.pipelines.tumor.enhanced import calibrated, look, network_of
from algorithms.pipelines.tumor.frame import SIZE, channels
from algorithms.pipelines.tumor.task import TUMOR
from algorithms.pipelines.tumor.validation import Validation, accuracies, strata
from algorithms.progress import Progress
from algorithms.training.fitting import Recipe, fast_precision, fit, seeded
from algorithms.training.losses import outline_loss
from algorithms.training.samples import Sample
from algorithms.training.validation import FEWEST_TO_CALIBRATE, logistic, set_aside

RECIPE = Recipe(steps=6000, batch=BATCH, rate=7e-4, second_rate=4.2e-4)
VALIDATION_PARTS = 10


def train_enhanced(
    samples: Sequence[Sample], options: TrainingOptions, compute: Compute, progress: Progress
) -> Model:
    base = options.base
    fitted, kept_out = set_aside(samples, strata(samples), VALIDATION_PARTS, base, options.seed)
    batches = Batches(fitted, progress.part(0, 0.02, "Reading the slices"))
    schedule = RECIPE.schedule(options, len(fitted), batches.images, batches.labels)

    with seeded(options.seed):
        network = network_of(base).to(compute.device)

        def loss(random: np.random.Generator) -> torch.Tensor:
            batch = Batch(*(part.to(compute.device) for part in batches.draw(random, SIZE)))
            seen = channels(batch.images)
            with fast_precision(compute.device):
                found = network(seen)
            return _loss(found, batch)

        fit(network, loss, schedule, progress.part(0.02, 0.98, "Training"))

    validation = Validation.of(kept_out, options.seed, progress.part(0.98, 0.99, "Calibrating"))
    logits = look(network, validation.images, compute, progress.part(0.99, 1))[0]
    inherits = base and np.count_nonzero(strata(kept_out)) < FEWEST_TO_CALIBRATE
    calibration = base.weights["calibration"] if base and inherits else _calibration(logits, validation)
    model = Model(TUMOR.name, "enhanced", 0.5, to_arrays(network) | {"calibration": calibration})
    model.card.validation = accuracies(
        validation.labels, calibrated(logits, calibration), validation.sources
    ) | {"steps": schedule.steps}
    return model


def _loss(found: Evidence, batch: Batch) -> torch.Tensor:
    truth = avg_pool2d(batch.masks[:, None], 2)[:, 0]
    outlines = outline_loss(found.outline[batch.outlined], truth[batch.outlined], 12)
    peaks = binary_cross_entropy_with_logits(found.peak, batch.present, reduction="sum")
    under = torch.where(truth.amax((1, 2), keepdim=True) > 0, truth, found.outline.detach().sigmoid())
    counts = batch.kinds.sum(1)
    shares = batch.kinds / counts.clamp(min=1e-6)[:, None]
    kinds = cross_entropy(mean_under(found.kinds, under), shares, reduction="none", label_smoothing=0.04)
    return (outlines + 0.3 * peaks + 0.8 * (kinds * counts).sum()) / len(batch.images)


def _calibration(logits: np.ndarray, validation: Validation) -> np.ndarray:
    typed = (validation.labels[:, :-1] == 1).any(1)
    truth = validation.labels[typed, :-1] == 1

    def cost(weight: float) -> float:
        return float(
            20 * (weight - 1) ** 2 - special.log_softmax(logits[typed, :-1] * weight, 1)[truth].sum()
        )

    sharpness = optimize.minimize_scalar(cost, bounds=(0.2, 2)).x
    return np.array([sharpness, *logistic(logits[:, -1:], 1 - validation.labels[:, -1])], np.float32)
