"""Training the published pipeline: the selection, and then the CNN-GRU."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from algorithms.compute import Compute
from algorithms.features.shape import SHAPE_FEATURES
from algorithms.networks.cnn_gru import SIZE, CnnGru
from algorithms.networks.weights import channels_last, to_arrays
from algorithms.optimizers.search import Search
from algorithms.optimizers.selection import SubsetCost, select, selection_record, to_bits
from algorithms.pipelines.model import Model
from algorithms.pipelines.nodule.batches import BATCH, Batches
from algorithms.pipelines.nodule.paper import FEATURES, MAP_VALUES, described, logits, probabilities
from algorithms.pipelines.nodule.patches import middle_patch
from algorithms.pipelines.nodule.task import NODULE
from algorithms.pipelines.nodule.validation import VALIDATION_PARTS, strata, truths, validation_scores
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.progress import Progress
from algorithms.training.fitting import Schedule, fast_precision, fit, seeded
from algorithms.training.losses import one_of_loss
from algorithms.training.samples import Sample, split_by_patient
from algorithms.training.validation import set_aside

EPOCHS, LEARNING_RATE, MOMENTUM = 15, 0.05, 0.9
SELECTION_BUDGET, OPTIMIZER = 2000, "sooty-tern-repaired"
# A scan gives hundreds of candidates, so few of the patches that are no nodule may pass.
SPECIFICITY = 0.995


@dataclass(frozen=True)
class Recipe:
    """By default the paper's. Anything else leaves a stage out, to measure what it adds."""

    optimizer: str | None = OPTIMIZER
    patterns: bool = True
    recurrent: bool = True

    def network(self) -> CnnGru:
        return CnnGru(FEATURES, len(NODULE.classes), 3 if self.patterns else 1, self.recurrent)


def train_paper(
    samples: Sequence[Sample], options: TrainingOptions, compute: Compute, progress: Progress
) -> Model:
    fitted, validation = set_aside(samples, strata(samples), VALIDATION_PARTS, None, options.seed)
    features = described_rows(fitted, compute, progress.part(0, 0.05, "Describing the patches"))[
        :, MAP_VALUES:
    ]
    optimizer = options.optimizer or OPTIMIZER
    network, search = fitted_network(
        fitted, features, Recipe(optimizer), options, compute, progress.part(0.05, 0.98)
    )

    found = probabilities(
        network, described_rows(validation, compute, progress.part(0.98, 1, "Validating")), compute
    )
    negatives = 1 - found[truths(validation)[0] == 0, 0]
    threshold = float(np.clip(np.quantile(negatives, SPECIFICITY), 0.5, 0.99)) if len(negatives) else 0.5
    model = Model(NODULE.name, "paper", round(threshold, 3), to_arrays(network))
    record = {"steps": options.iterations or _steps(fitted), "selection": selection_record(search, optimizer)}
    model.card.validation = validation_scores(validation, found) | record
    return model


def fitted_network(
    samples: Sequence[Sample],
    features: np.ndarray,
    recipe: Recipe,
    options: TrainingOptions,
    compute: Compute,
    progress: Progress,
) -> tuple[CnnGru, Search]:
    batches = Batches(samples, progress.part(0, 0.03, "Reading the patches"))
    offered = recipe.patterns | (np.arange(FEATURES) >= FEATURES - SHAPE_FEATURES)
    held_out = split_by_patient(samples, strata(samples), 2, options.seed) == 1
    cost = SubsetCost(features * offered, np.column_stack(truths(samples)), held_out, compute.device)
    search = select(
        cost,
        recipe.optimizer,
        SELECTION_BUDGET,
        options.seed,
        progress.part(0.03, 0.05, "Selecting features"),
    )
    selected, parts = to_bits(search.best) & offered, np.array([recipe.patterns, recipe.recurrent])
    schedule = replace(
        Schedule.of(options, _steps(samples), LEARNING_RATE, batches.images, selected, parts),
        momentum=MOMENTUM,
    )
    with seeded(options.seed):
        network = recipe.network()
        network.selected.copy_(torch.from_numpy(selected))
        network.mean.copy_(torch.from_numpy(features.mean(0)))
        network.scale.copy_(torch.from_numpy(features.std(0) + 0.01))
        channels_last(network).to(compute.device)

        def loss(random: np.random.Generator) -> torch.Tensor:
            batch = batches.draw(random, SIZE)
            rows, possible = (
                described(batch.patches.to(compute.device)),
                batch.labels.nan_to_num(1).to(compute.device),
            )
            with fast_precision(compute.device):
                found = logits(network, rows)
            return one_of_loss(found, possible).mean()

        fit(network, loss, schedule, progress.part(0.05, 1, "Training the CNN-GRU"))
    return network, search


def _steps(samples: Sequence[Sample]) -> int:
    return max(50, EPOCHS * len(samples) // BATCH)


def described_rows(samples: Sequence[Sample], compute: Compute, progress: Progress) -> np.ndarray:
    return compute.batched(
        described, np.array([middle_patch(s.image(), SIZE) for s in progress.over(samples)]), 64
    )
