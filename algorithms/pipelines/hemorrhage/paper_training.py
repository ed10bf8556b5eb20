"""Training the published pipeline: the features, their selection, and the classifier."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from algorithms.compute import Compute
from algorithms.networks import ogru
from algorithms.networks.weights import to_arrays
from algorithms.optimizers.cuckoo import evaluations_for
from algorithms.optimizers.search import Search
from algorithms.optimizers.selection import POPULATION, SubsetCost, select, selection_record, to_bits
from algorithms.pipelines.hemorrhage.paper import IMAGE_STAGES, probabilities
from algorithms.pipelines.hemorrhage.paper_stages import CELL_FEATURES, GRID, describe
from algorithms.pipelines.hemorrhage.pipeline import Slices
from algorithms.pipelines.hemorrhage.slabs import Slabs
from algorithms.pipelines.hemorrhage.study import ANY, choose_threshold, validation_scores
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.model import Model
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.pipelines.stage import run_stages
from algorithms.progress import SILENT, Progress
from algorithms.training.fitting import seeded
from algorithms.training.samples import Sample, split_by_patient

PARTS = 3
CLASS_WEIGHTS = (1.0, 1.0, 1.0, 1.0, 1.0, 3.0)
CHUNK = 64


def train_paper(
    samples: Sequence[Sample], options: TrainingOptions, compute: Compute, progress: Progress
) -> Model:
    """Each part of the patients is predicted by a model of the others, which sets the threshold."""
    features = described(samples, True, compute, progress.part(0, 0.1, "Describing the slices"))
    labels, optimizer = np.array([sample.labels for sample in samples]), options.optimizer or "cuckoo"
    parts = split_by_patient(samples, labels[:, ANY], PARTS, options.seed)

    def trained(rows: np.ndarray, during: Progress) -> tuple[ogru.CellClassifier, Search]:
        chosen = [samples[row] for row in np.flatnonzero(rows).tolist()]
        settings = optimizer, options.iterations or ogru.ITERATIONS, options.seed
        search = select_features(chosen, features[rows, 0], *settings, compute, during.part(0, 0.05))
        both_ways = features[rows].reshape(-1, *features.shape[2:]), labels[rows].repeat(2, 0)
        return fitted(ogru.OGRU, *both_ways, search.best, options, compute, during.part(0.05, 1)), search

    held_out, validating = np.empty(labels.shape), progress.part(0.1, 0.7, "Cross-validating")
    for part in range(PARTS):
        network, _ = trained(parts != part, validating.part(part / PARTS, (part + 1) / PARTS))
        held_out[parts == part] = probabilities(network, features[parts == part, 0], compute)
    network, search = trained(parts >= 0, progress.part(0.7, 1, "Fitting the final model"))

    model = Model(HEMORRHAGE.name, "paper", choose_threshold(samples, held_out), to_arrays(network))
    model.card.validation = validation_scores(samples, held_out) | {
        "selection": selection_record(search, optimizer)
    }
    return model


def described(samples: Sequence[Sample], mirrored: bool, compute: Compute, progress: Progress) -> np.ndarray:
    """(samples, ways, cells, features): each slice as it is and, if asked for, mirrored."""
    features = np.empty((len(samples), 1 + mirrored, GRID * GRID, CELL_FEATURES), np.float32)
    quiet = replace(progress, listener=None)
    for start in progress.over(range(0, len(samples), CHUNK)):
        slices = Slices(compute)
        slices.take([Slabs.of(sample.image()) for sample in samples[start : start + CHUNK]], quiet)
        run_stages(IMAGE_STAGES, slices, quiet)
        features[start : start + CHUNK, 0] = slices.features
        if mirrored:
            slices.segmented = slices.segmented[:, :, ::-1]
            describe(slices, quiet)
            features[start : start + CHUNK, 1] = slices.features
    return features


def select_features(
    samples: Sequence[Sample],
    features: np.ndarray,
    optimizer: str | None,
    iterations: int,
    seed: int,
    compute: Compute,
    progress: Progress = SILENT,
) -> Search:
    truth = np.array([sample.labels[ANY] for sample in samples])
    held_out = split_by_patient(samples, truth, 2, seed) == 1
    cost = SubsetCost(features.reshape(len(samples), -1), truth, held_out, compute.device)
    return select(cost, optimizer, evaluations_for(iterations, POPULATION), seed, progress)


def fitted(
    kind: Callable[[int, int, int], ogru.CellClassifier],
    features: np.ndarray,
    labels: np.ndarray,
    position: np.ndarray,
    options: TrainingOptions,
    compute: Compute,
    progress: Progress,
) -> ogru.CellClassifier:
    """On the features that a search's `position` keeps."""
    with seeded(options.seed):
        network = kind(features.shape[1], features.shape[2], labels.shape[1])
        network.selected.copy_(torch.from_numpy(to_bits(position)).view_as(network.selected))
        sequences, truth, weights = (
            torch.as_tensor(each, device=compute.device) for each in (features, labels, CLASS_WEIGHTS)
        )
        iterations = options.iterations or ogru.ITERATIONS
        ogru.fit(network.to(compute.device), sequences, truth, weights, iterations, progress)
    return network
