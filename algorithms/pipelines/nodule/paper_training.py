"""Training the published pipeline: the selection, and then the CNN-GRU."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.networks.cnn_gru import SIZE, CnnGru
from algorithms.networks.weights import channels_last, to_arrays
from algorithms.optimizers.registry import OPTIMIZERS
from algorithms.optimizers.search import Search
from algorithms.optimizers.selection import SubsetCost, selection_record, to_bits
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


def train_paper(
    samples: Sequence[Sample], options: TrainingOptions, compute: Compute, progress: Progress
) -> Model:
    if options.base:
        raise InputError("The published pipeline can't be fine-tuned. Train it anew on all the data.")
    fitted, validation = set_aside(samples, strata(samples), VALIDATION_PARTS, None, options.seed)
    batches = Batches(fitted, progress.part(0, 0.03, "Reading the patches"))
    features = _rows(fitted, compute, progress.part(0.03, 0.08, "Describing the patches"))[:, MAP_VALUES:]
    held_out = split_by_patient(fitted, strata(fitted), 2, options.seed) == 1
    cost = SubsetCost(features, np.column_stack(truths(fitted)), held_out, compute.device)
    search = Search(
        cost, FEATURES, SELECTION_BUDGET, 20, options.seed, progress.part(0.08, 0.1, "Selecting features")
    )
    OPTIMIZERS[options.optimizer or OPTIMIZER](search)

    steps = max(50, EPOCHS * len(fitted) // BATCH)
    schedule = replace(
        Schedule.of(options, steps, LEARNING_RATE, batches.images, to_bits(search.best)), momentum=MOMENTUM
    )
    with seeded(options.seed):
        network = CnnGru(FEATURES, len(NODULE.classes))
        network.selected.copy_(torch.from_numpy(to_bits(search.best)))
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

        fit(network, loss, schedule, progress.part(0.1, 0.98, "Training the CNN-GRU"))

    found = probabilities(network, _rows(validation, compute, progress.part(0.98, 1, "Validating")), compute)
    negatives = 1 - found[truths(validation)[0] == 0, 0]
    threshold = float(np.clip(np.quantile(negatives, SPECIFICITY), 0.5, 0.99)) if len(negatives) else 0.5
    model = Model(NODULE.name, "paper", round(threshold, 3), to_arrays(network))
    record = {"steps": schedule.steps, "selection": selection_record(search, options.optimizer or OPTIMIZER)}
    model.card.validation = validation_scores(validation, found) | record
    return model


def _rows(samples: Sequence[Sample], compute: Compute, progress: Progress) -> np.ndarray:
    return compute.batched(
        described, np.array([middle_patch(s.image(), SIZE) for s in progress.over(samples)]), 64
    )
