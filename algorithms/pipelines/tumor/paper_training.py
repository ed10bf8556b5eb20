"""Training the published pipeline: the network, then the selection, then the trees and their tuning."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import xgboost
from torch.nn.functional import cross_entropy

from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.networks.dense_net import FEATURES, ScSeDenseNet
from algorithms.networks.weights import channels_last, to_arrays
from algorithms.optimizers.registry import OPTIMIZERS
from algorithms.optimizers.search import Search
from algorithms.optimizers.selection import SubsetCost, selection_record, to_bits
from algorithms.pipelines.model import Model
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.pipelines.tumor.batches import BATCH, Batch, Batches
from algorithms.pipelines.tumor.frame import channels
from algorithms.pipelines.tumor.paper import NETWORK_SIZE, describe
from algorithms.pipelines.tumor.task import TUMOR
from algorithms.pipelines.tumor.validation import Validation, strata
from algorithms.progress import Progress
from algorithms.training.fitting import Schedule, fast_precision, fit, seeded
from algorithms.training.samples import Sample
from algorithms.training.validation import set_aside

CLASSES = len(TUMOR.classes)
STEPS, LEARNING_RATE = 1900, 5e-4
VALIDATION_PARTS = 7
SELECTION_BUDGET, TUNING_BUDGET, TUNING_POPULATION = 2000, 30, 6
# The trees learn from this many batches, varied as the network's were: it knows the plain slices by heart.
TREE_BATCHES = 200
RATES, DEPTHS, TREES = (0.03, 0.4), (2, 8), (20, 200)


def train_paper(
    samples: Sequence[Sample], options: TrainingOptions, compute: Compute, progress: Progress
) -> Model:
    if options.base:
        raise InputError("The published pipeline can't be fine-tuned. Train it anew on all the data.")
    typed = [sample for sample in samples if (sample.labels == 1).any()]
    fitted, kept_out = set_aside(typed, strata(typed), VALIDATION_PARTS, None, options.seed)
    batches = Batches(fitted, progress.part(0, 0.02, "Reading the slices"))
    schedule = Schedule.of(options, STEPS, LEARNING_RATE, batches.images, batches.labels)
    network = _fitted_network(batches, schedule, compute, progress.part(0.02, 0.85, "Training the network"))

    during = progress.part(0.85, 0.92, "Describing the slices")
    features, truth = _varied_features(network, batches, schedule, compute, during)
    validation = Validation.of(kept_out, options.seed, replace(progress, listener=None))
    unseen = describe(network, validation.images, compute)[0]
    optimizer = options.optimizer or "fire-hawk"

    labels = np.vstack([np.eye(CLASSES)[truth], validation.labels])
    cost = SubsetCost(
        np.vstack([features, unseen]), labels, np.arange(len(labels)) >= len(truth), compute.device
    )
    selection = Search(
        cost, FEATURES, SELECTION_BUDGET, 20, options.seed, progress.part(0.92, 0.93, "Selecting")
    )
    OPTIMIZERS[optimizer](selection)
    selected = to_bits(selection.best) | ~to_bits(selection.best).any()

    table = xgboost.QuantileDMatrix(features[:, selected], truth, max_bin=32)

    def losses(positions: np.ndarray) -> np.ndarray:
        found = np.array(
            [_trees(table, each, options.seed).inplace_predict(unseen[:, selected]) for each in positions]
        )
        return -(np.log(found.clip(1e-9)) * validation.labels).sum(2).mean(1)

    budget = min(TUNING_BUDGET, max(TUNING_POPULATION, schedule.steps))
    tuning = Search(
        losses, 3, budget, TUNING_POPULATION, options.seed, progress.part(0.93, 1, "Tuning XGBoost")
    )
    OPTIMIZERS[optimizer](tuning)
    trees = _trees(table, tuning.best, options.seed)

    stored = {"selected": selected, "trees": np.frombuffer(trees.save_raw("json"), np.uint8)}
    model = Model(TUMOR.name, "paper", 0.5, to_arrays(network) | stored)
    model.card.validation = validation.scores(trees.inplace_predict(unseen[:, selected])) | {
        "steps": schedule.steps,
        "selection": selection_record(selection, optimizer),
        "tuning": _settings(tuning.best)
        | {"loss_by_evaluations": {n: round(c, 5) for n, c in tuning.history}},
    }
    return model


def _fitted_network(
    batches: Batches, schedule: Schedule, compute: Compute, progress: Progress
) -> ScSeDenseNet:
    with seeded(schedule.seed):
        network = ScSeDenseNet(CLASSES)
        network.load_imagenet()
        channels_last(network).to(compute.device)

        def loss(random: np.random.Generator) -> torch.Tensor:
            batch = batches.draw(random, NETWORK_SIZE)
            seen, truth = channels(batch.images.to(compute.device)), _shares(batch).to(compute.device)
            with fast_precision(compute.device):
                maps = network(seen)[1]
            return cross_entropy(maps.mean((2, 3)), truth, label_smoothing=0.04)

        fit(network, loss, schedule, progress)
    return network


def _shares(batch: Batch) -> torch.Tensor:
    kinds = batch.kinds / batch.kinds.sum(1, keepdim=True).clamp(min=1e-6)
    return torch.column_stack([kinds * batch.present[:, None], 1 - batch.present])


def _varied_features(
    network: ScSeDenseNet, batches: Batches, schedule: Schedule, compute: Compute, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    random, features, truths = np.random.default_rng(schedule.seed), [], []
    for _ in progress.over(range(min(TREE_BATCHES, schedule.steps + 2))):
        batch = batches.draw(random, NETWORK_SIZE)
        shares = _shares(batch).numpy()
        sure = shares.max(1) > 0.9
        features.append(
            compute.batched(lambda part: network(channels(part))[0], batch.images.numpy()[sure], BATCH)
        )
        truths.append(shares[sure].argmax(1))
    return np.vstack(features), np.concatenate(truths)


def _settings(position: np.ndarray) -> dict[str, float]:
    rate, depth, trees = (
        low * (high / low) ** x for (low, high), x in zip((RATES, DEPTHS, TREES), position, strict=True)
    )
    return {"learning_rate": round(float(rate), 4), "max_depth": round(depth), "trees": round(trees)}


def _trees(table: xgboost.DMatrix, position: np.ndarray, seed: int) -> xgboost.Booster:
    settings = _settings(position)
    fixed = {"objective": "multi:softprob", "num_class": CLASSES, "max_bin": 32, "colsample_bytree": 0.15}
    rounds = int(settings.pop("trees"))
    return xgboost.train(fixed | settings | {"subsample": 0.7, "seed": seed}, table, rounds)
