"""The published pipeline: an SC-SE DenseNet's features, Fire Hawk selection, and XGBoost."""

from __future__ import annotations

import numpy as np
import torch
import xgboost
from torch.nn.functional import avg_pool2d, interpolate

from algorithms.compute import Compute
from algorithms.networks.dense_net import ScSeDenseNet
from algorithms.networks.weights import channels_last, load_arrays
from algorithms.pipelines.model import Model
from algorithms.pipelines.stage import Parameter, Stage
from algorithms.pipelines.tumor.frame import SIZE, channels
from algorithms.pipelines.tumor.pipeline import Slices, TumorPipeline
from algorithms.pipelines.tumor.task import TUMOR
from algorithms.progress import SILENT, Progress

NETWORK_SIZE = 160
TREE_SHARE = Parameter("trees", "Trees used, %", 100, 1, 100, 10, shapes_training=True)


class PaperPipeline(TumorPipeline):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.network = channels_last(load_arrays(ScSeDenseNet(len(TUMOR.classes)), model.weights)).eval()
        self._selected = model.weights["selected"]
        try:
            self.trees = xgboost.Booster(model_file=bytearray(model.weights["trees"].tobytes()))
        except xgboost.core.XGBoostError as error:
            raise RuntimeError from error

    @property
    def slice_stages(self) -> list[Stage[Slices]]:
        return [
            Stage("describe", "Describing with the SC-SE DenseNet", self._describe, effort=15),
            Stage("select", "Selecting features", self._select, effort=0.1),
            Stage("classify", "Classifying with XGBoost", self._classify, effort=0.3),
        ]

    def _describe(self, slices: Slices, progress: Progress) -> None:
        slices.features, slices.outlines = describe(self.network, slices.images, slices.compute, progress)

    def _select(self, slices: Slices, progress: Progress) -> None:
        slices.features = slices.features[:, self._selected]

    def _classify(self, slices: Slices, progress: Progress) -> None:
        rounds = max(1, round(self.trees.num_boosted_rounds() * TREE_SHARE.of(slices.settings) / 100))
        slices.probabilities = self.trees.inplace_predict(
            slices.features, iteration_range=(0, rounds)
        ).astype(np.float64)


def describe(
    network: ScSeDenseNet, images: np.ndarray, compute: Compute, progress: Progress = SILENT
) -> tuple[np.ndarray, np.ndarray]:
    """The features and, since the paper outlines nothing, what is bright where the network saw a tumor."""
    half = SIZE // 2

    def work(batch: torch.Tensor) -> torch.Tensor:
        seen = channels(batch)
        features, maps = network.to(batch.device)(interpolate(seen, NETWORK_SIZE, mode="bilinear"))
        activation = interpolate(maps[:, :-1].amax(1, keepdim=True) - maps[:, -1:], half, mode="bicubic")[
            :, 0
        ]
        near = _to_peak(activation - activation.mean((1, 2), keepdim=True)) ** 3
        bright = (
            avg_pool2d(interpolate(seen[:, 1:2], half, mode="area"), 5, 1, 2)[:, 0].sub(0.7).mul(3).sigmoid()
        )
        return torch.cat([features, _to_peak(near * (0.3 + bright)).square().flatten(1)], 1)

    features, outlines = np.split(compute.batched(work, images, 6, progress), [-half * half], 1)
    return features, outlines.reshape(-1, half, half)


def _to_peak(maps: torch.Tensor) -> torch.Tensor:
    return maps.clamp(min=0) / maps.amax((1, 2), keepdim=True).clamp(min=1e-9)
