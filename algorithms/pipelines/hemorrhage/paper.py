"""The published pipeline: FCM, HoG + LBP + LTP, binary cuckoo search, OGRU."""

from __future__ import annotations

import numpy as np

from algorithms.compute import Compute
from algorithms.networks import ogru
from algorithms.networks.weights import load_arrays
from algorithms.pipelines.hemorrhage.paper_stages import CELL_FEATURES, GRID, describe, segment
from algorithms.pipelines.hemorrhage.pipeline import HemorrhagePipeline, Slices
from algorithms.pipelines.hemorrhage.study import ANY
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.model import Model
from algorithms.pipelines.stage import Stage
from algorithms.progress import SILENT, Progress

IMAGE_STAGES = [
    Stage("segment", "Segmenting by fuzzy c-means", segment, effort=2),
    Stage("describe", "Describing with HoG, LBP and LTP", describe, effort=2),
]


class PaperPipeline(HemorrhagePipeline):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.network = load_arrays(
            ogru.OGRU(GRID * GRID, CELL_FEATURES, len(HEMORRHAGE.classes)), model.weights
        )

    @property
    def slice_stages(self) -> list[Stage[Slices]]:
        return [
            *IMAGE_STAGES,
            Stage("select", "Selecting features", self._select, effort=0.1),
            Stage("classify", "Classifying with the GRU", self._classify, effort=0.5),
        ]

    def _select(self, slices: Slices, progress: Progress) -> None:
        slices.features = slices.features * self.model.weights["selected"]

    def _classify(self, slices: Slices, progress: Progress) -> None:
        slices.probabilities = probabilities(self.network, slices.features, slices.compute, progress)


def probabilities(
    network: ogru.CellClassifier, features: np.ndarray, compute: Compute, progress: Progress = SILENT
) -> np.ndarray:
    found = compute.batched(lambda batch: network.to(batch.device)(batch).sigmoid(), features, 64, progress)
    # No kind of bleed is likelier than a bleed of any kind.
    return np.minimum(found, found[:, ANY, None]).astype(np.float64)
