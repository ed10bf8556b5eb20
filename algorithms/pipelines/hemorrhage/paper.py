"""The published pipeline: FCM, HoG + LBP + LTP, binary cuckoo search, OGRU."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.networks import ogru
from algorithms.networks.weights import load_arrays, to_arrays
from algorithms.optimizers.cuckoo import evaluations_for
from algorithms.optimizers.registry import OPTIMIZERS
from algorithms.optimizers.search import Search
from algorithms.optimizers.selection import SubsetCost, selection_record, to_bits
from algorithms.pipelines.hemorrhage.paper_stages import CELL_FEATURES, GRID, describe, segment
from algorithms.pipelines.hemorrhage.pipeline import HemorrhagePipeline, Slices
from algorithms.pipelines.hemorrhage.slabs import Slabs
from algorithms.pipelines.hemorrhage.study import ANY, choose_threshold, validation_scores
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.model import Model
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.pipelines.stage import Stage, run_stages
from algorithms.progress import SILENT, Progress
from algorithms.training.fitting import seeded
from algorithms.training.samples import Sample, split_by_patient

NESTS = 20
PARTS = 3
CLASS_WEIGHTS = (1.0, 1.0, 1.0, 1.0, 1.0, 3.0)
CHUNK = 64

_IMAGE_STAGES = [
    Stage("segment", "Segmenting by fuzzy c-means", segment, effort=2),
    Stage("describe", "Describing with HoG, LBP and LTP", describe, effort=2),
]


class PaperPipeline(HemorrhagePipeline):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.network = _new_network()
        load_arrays(self.network, model.weights)

    @property
    def slice_stages(self) -> list[Stage[Slices]]:
        return [
            *_IMAGE_STAGES,
            Stage("select", "Selecting features", self._select, effort=0.1),
            Stage("classify", "Classifying with the GRU", self._classify, effort=0.5),
        ]

    def _select(self, slices: Slices, progress: Progress) -> None:
        slices.features = slices.features * self.model.weights["selected"]

    def _classify(self, slices: Slices, progress: Progress) -> None:
        slices.probabilities = _probabilities(self.network, slices.features, slices.compute, progress)

    @classmethod
    def train(
        cls, samples: Sequence[Sample], options: TrainingOptions, compute: Compute, progress: Progress
    ) -> Model:
        """Each part of the patients is predicted by a model of the others, which sets the threshold."""
        if options.base:
            raise InputError("The published pipeline can't be fine-tuned. Train it anew on all the data.")
        features = _features_both_ways(samples, compute, progress.part(0, 0.1, "Describing the slices"))
        labels = np.array([sample.labels for sample in samples])
        parts = split_by_patient(samples, labels[:, ANY], PARTS, options.seed)

        def fitted(rows: np.ndarray, during: Progress) -> tuple[ogru.OGRU, Search]:
            chosen = [samples[row] for row in np.flatnonzero(rows).tolist()]
            search = _select_features(chosen, features[rows, 0], options, compute, during.part(0, 0.05))
            with seeded(options.seed):
                network = _new_network()
                network.selected.copy_(torch.from_numpy(to_bits(search.best)).view_as(network.selected))
                inputs = (
                    features[rows].reshape(-1, *features.shape[2:]),
                    labels[rows].repeat(2, 0),
                    CLASS_WEIGHTS,
                )
                sequences, truth, weights = (torch.as_tensor(each, device=compute.device) for each in inputs)
                iterations = options.iterations or ogru.ITERATIONS
                ogru.fit(
                    network.to(compute.device), sequences, truth, weights, iterations, during.part(0.05, 1)
                )
            return network, search

        held_out, validating = np.empty(labels.shape), progress.part(0.1, 0.7, "Cross-validating")
        for part in range(PARTS):
            span = validating.part(part / PARTS, (part + 1) / PARTS)
            network, _ = fitted(parts != part, span)
            held_out[parts == part] = _probabilities(network, features[parts == part, 0], compute)
        network, search = fitted(parts >= 0, progress.part(0.7, 1, "Fitting the final model"))

        model = Model(HEMORRHAGE.name, "paper", choose_threshold(samples, held_out), to_arrays(network))
        model.card.validation = validation_scores(samples, held_out) | {
            "selection": selection_record(search, options.optimizer or "cuckoo")
        }
        return model


def _new_network() -> ogru.OGRU:
    return ogru.OGRU(GRID * GRID, CELL_FEATURES, len(HEMORRHAGE.classes))


def _probabilities(
    network: ogru.OGRU, features: np.ndarray, compute: Compute, progress: Progress = SILENT
) -> np.ndarray:
    found = compute.batched(lambda batch: network.to(batch.device)(batch).sigmoid(), features, 64, progress)
    # No kind of bleed is likelier than a bleed of any kind.
    return np.minimum(found, found[:, ANY, None]).astype(np.float64)


def _features_both_ways(samples: Sequence[Sample], compute: Compute, progress: Progress) -> np.ndarray:
    """(samples, 2, cells, features): each slice as it is, and mirrored."""
    features = np.empty((len(samples), 2, GRID * GRID, CELL_FEATURES), np.float32)
    quiet = replace(progress, listener=None)
    for start in progress.over(range(0, len(samples), CHUNK)):
        slices = Slices(compute)
        slices.take([Slabs.of(sample.image()) for sample in samples[start : start + CHUNK]], quiet)
        run_stages(_IMAGE_STAGES, slices, quiet)
        features[start : start + CHUNK, 0] = slices.features
        slices.segmented = slices.segmented[:, :, ::-1]
        describe(slices, quiet)
        features[start : start + CHUNK, 1] = slices.features
    return features


def _select_features(
    samples: Sequence[Sample],
    features: np.ndarray,
    options: TrainingOptions,
    compute: Compute,
    progress: Progress,
) -> Search:
    truth = np.array([sample.labels[ANY] for sample in samples])
    held_out = split_by_patient(samples, truth, 2, options.seed) == 1
    cost = SubsetCost(features.reshape(len(samples), -1), truth, held_out, compute.device)
    budget = evaluations_for(options.iterations or ogru.ITERATIONS, NESTS)
    search = Search(cost, features[0].size, budget, NESTS, options.seed, progress)
    OPTIMIZERS[options.optimizer or "cuckoo"](search)
    return search
