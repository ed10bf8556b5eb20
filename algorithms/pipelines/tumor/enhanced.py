"""The enhanced method: a network outlines the lesion, and the type is read from under the outline."""

from __future__ import annotations

import numpy as np
import torch
from scipy import special

from algorithms.compute import Compute
from algorithms.networks.lesion_net import TumorNet, mean_under, peak_of
from algorithms.networks.weights import channels_last, load_arrays
from algorithms.pipelines.model import Model
from algorithms.pipelines.stage import Stage
from algorithms.pipelines.tumor.frame import SIZE, channels
from algorithms.pipelines.tumor.pipeline import Slices, TumorPipeline
from algorithms.pipelines.tumor.task import TUMOR
from algorithms.progress import SILENT, Progress

KINDS = len(TUMOR.kinds)
# A slab whose outline peaks below this is not looked at a second time, mirrored.
CLEARLY_NEGATIVE = -4.0


class EnhancedPipeline(TumorPipeline):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._calibration = model.weights["calibration"].astype(np.float64)
        self.network = network_of(model).eval()

    @property
    def slice_stages(self) -> list[Stage[Slices]]:
        return [Stage("classify", "Looking for a lesion", self._classify, effort=12)]

    def _classify(self, slices: Slices, progress: Progress) -> None:
        logits, slices.outlines = look(self.network, slices.images, slices.compute, progress)
        slices.probabilities = calibrated(logits, self._calibration)


def network_of(model: Model | None) -> TumorNet:
    network = TumorNet(KINDS)
    load_arrays(network, model.weights) if model else network.load_imagenet()
    return channels_last(network)


def look(
    network: TumorNet, images: np.ndarray, compute: Compute, progress: Progress = SILENT
) -> tuple[np.ndarray, np.ndarray]:
    """The uncalibrated logits of each type and of there being a lesion, and the outline's probabilities."""

    def work(batch: torch.Tensor) -> torch.Tensor:
        seen = channels(batch)
        _, peak, outline, kinds = network.to(batch.device)(seen)
        if (doubtful := peak > CLEARLY_NEGATIVE).any():
            again = network(seen[doubtful].flip(-1))
            outline[doubtful] = (outline[doubtful] + again.outline.flip(-1)) / 2
            kinds[doubtful] = (kinds[doubtful] + again.kinds.flip(-1)) / 2
        shares = outline.sigmoid()
        return torch.cat([mean_under(kinds, shares), peak_of(outline)[:, None], shares.flatten(1)], 1)

    logits, outlines = np.split(compute.batched(work, images, 6, progress), [KINDS + 1], 1)
    return logits, outlines.reshape(-1, SIZE // 2, SIZE // 2)


def calibrated(logits: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """`calibration` is the weight of the types' logits, that of the lesion's, and the lesion's offset."""
    presence = special.expit(logits[:, -1:] * calibration[1] + calibration[2])
    return np.hstack([special.softmax(logits[:, :-1] * calibration[0], 1) * presence, 1 - presence])
