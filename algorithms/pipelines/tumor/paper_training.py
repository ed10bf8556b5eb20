"""Training the published pipeline: the network, then the selection, then the trees and their tuning."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
import xgboost
from torch.nn.functional import cross_entropy

from algorithms.compute import Compute
from algorithms.networks.dense_net import ScSeDenseNet
from algorithms.networks.weights import channels_last, to_arrays
from algorithms.optimizers.registry import OPTIMIZERS
from algorithms.optimizers.search import Search
from algorithms.optimizers.selection import SubsetCost, select, selection_record, to_bits
from algorithms.pipelines.model import Model
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.pipelines.tumor.batches import BATCH, Batch, Batches
from algorithms.pipelines.tumor.frame import channels
from algorithms.pipelines.tumor.paper import NETWORK_SIZE, describe
from algorithms.pipelines.tumor.task import TUMOR
from algorithms.pipelines.tumor.validation import Validation, accuracies, strata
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
UNTUNED = {"trees": 100}


class Seen(NamedTuple):
    """A network's features: of its own training slices, varied, and of patients whom it has not seen."""

    features: np.ndarray
    truth: np.ndarray
    unseen: np.ndarray
    labels: np.ndarray
    sources: np.ndarray


def train_paper(
    samples: Sequence[Sample], options: TrainingOptions, compute: Compute, progress: Progress
) -> Model:
    optimizer = options.optimizer or "fire-hawk"
    network, seen = fitted_network(samples, options, compute, progress.part(0, 0.92))
    trees, selection, tuning = fitted_trees(
        seen, optimizer, optimizer, options, compute, progress.part(0.92, 1)
    )
    selected = to_bits(selection.best)
    stored = {"selected": selected, "trees": np.frombuffer(trees.save_raw("json"), np.uint8)}
    model = Model(TUMOR.name, "paper", 0.5, to_arrays(network) | stored)
    model.card.validation = accuracies(
        seen.labels, trees.inplace_predict(seen.unseen[:, selected]), seen.sources
    ) | {
        "steps": options.iterations or STEPS,
        "selection": selection_record(selection, optimizer),
        "tuning": _settings(tuning.best)
        | {"loss_by_evaluations": {n: round(c, 5) for n, c in tuning.history}},
    }
    return model


def fitted_network(
    samples: Sequence[Sample],
    options: TrainingOptions,
    compute: Compute,
    progress: Progress,
    parts: tuple[bool, bool] = (True, True),
) -> tuple[ScSeDenseNet, Seen]:
    """`parts` says whether it has self-calibrated convolutions, and squeeze-and-excitation."""
    typed = [sample for sample in samples if (sample.labels == 1).any()]
    fitted, kept_out = set_aside(typed, strata(typed), VALIDATION_PARTS, None, options.seed)
    batches = Batches(fitted, progress.part(0, 0.02, "Reading the slices"))
    schedule = Schedule.of(options, STEPS, LEARNING_RATE, batches.images, batches.labels, np.array(parts))
    with seeded(schedule.seed):
        network = ScSeDenseNet(CLASSES, *parts)
        network.load_imagenet()
        channels_last(network).to(compute.device)

        def loss(random: np.random.Generator) -> torch.Tensor:
            batch = batches.draw(random, NETWORK_SIZE)
            seen, truth = channels(batch.images.to(compute.device)), _shares(batch).to(compute.device)
            with fast_precision(compute.device):
                maps = network(seen)[1]
            return cross_entropy(maps.mean((2, 3)), truth, label_smoothing=0.04)

        fit(network, loss, schedule, progress.part(0.02, 0.92, "Training the network"))

    count = min(TREE_BATCHES, schedule.steps + 2) if all(parts) else 1
    varied = _varied_features(
        network, batches, count, options.seed, compute, progress.part(0.92, 1, "Describing the slices")
    )
    validation = Validation.of(kept_out, options.seed, replace(progress, listener=None))
    return network, Seen(
        *varied, describe(network, validation.images, compute)[0], validation.labels, validation.sources
    )


def fitted_trees(
    seen: Seen,
    selector: str | None,
    tuner: str | None,
    options: TrainingOptions,
    compute: Compute,
    progress: Progress,
) -> tuple[xgboost.Booster, Search, Search]:
    """With the searches for its features and its settings, each of which needs an optimizer to be made."""
    labels = np.vstack([np.eye(CLASSES)[seen.truth], seen.labels])
    held_out = np.arange(len(labels)) >= len(seen.truth)
    cost = SubsetCost(np.vstack([seen.features, seen.unseen]), labels, held_out, compute.device)
    selection = select(cost, selector, SELECTION_BUDGET, options.seed, progress.part(0, 0.1, "Selecting"))
    selected = to_bits(selection.best)
    table = xgboost.QuantileDMatrix(seen.features[:, selected], seen.truth, max_bin=32)

    def losses(positions: np.ndarray) -> np.ndarray:
        found = np.array(
            [
                _trees(table, _settings(each), options.seed).inplace_predict(seen.unseen[:, selected])
                for each in positions
            ]
        )
        return -(np.log(found.clip(1e-9)) * seen.labels).sum(2).mean(1)

    budget = int(np.clip((options.iterations or STEPS) // 10, TUNING_POPULATION, TUNING_BUDGET))
    tuning = Search(
        losses, 3, budget, TUNING_POPULATION, options.seed, progress.part(0.1, 1, "Tuning XGBoost")
    )
    if tuner:
        OPTIMIZERS[tuner](tuning)
    return _trees(table, _settings(tuning.best) if tuner else UNTUNED, options.seed), selection, tuning


def _shares(batch: Batch) -> torch.Tensor:
    kinds = batch.kinds / batch.kinds.sum(1, keepdim=True).clamp(min=1e-6)
    return torch.column_stack([kinds * batch.present[:, None], 1 - batch.present])


def _varied_features(
    network: ScSeDenseNet, batches: Batches, count: int, seed: int, compute: Compute, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    random, features, truths = np.random.default_rng(seed), [], []
    for _ in progress.over(range(count)):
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


def _trees(table: xgboost.DMatrix, settings: Mapping[str, float], seed: int) -> xgboost.Booster:
    fixed = {"objective": "multi:softprob", "num_class": CLASSES, "max_bin": 32, "colsample_bytree": 0.15}
    tuned = {name: value for name, value in settings.items() if name != "trees"}
    return xgboost.train(fixed | tuned | {"subsample": 0.7, "seed": seed}, table, int(settings["trees"]))
