"""The enhanced method: a network that classifies each slice and outlines its blood, calibrated afterwards."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage, special
from torch.nn.functional import avg_pool2d, interpolate

from algorithms.compute import Compute
from algorithms.networks.lesion_net import BleedNet
from algorithms.networks.weights import channels_last, load_arrays, to_arrays
from algorithms.pipelines.hemorrhage.pipeline import HemorrhagePipeline, Slices
from algorithms.pipelines.hemorrhage.slabs import SIZE
from algorithms.pipelines.hemorrhage.study import ANY
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.model import Model
from algorithms.pipelines.stage import Parameter, Stage
from algorithms.progress import SILENT, Progress

CLASSES = len(HEMORRHAGE.classes)
# Low and high HU of the network's three channels: brain, blood against brain, and all that the data holds.
WINDOWS = ((0, 76), (28, 76), (0, 100))
HEAT_CELL = 8
OUTLINE_LEVEL, FAINTEST_PEAK = Parameter("level", "Outline level", 0.4, 0.05, 0.95, 0.05), 0.05
# A slice that scores below this is not looked at a second time, mirrored and smaller.
CLEARLY_NEGATIVE, SECOND_SIZE = -4.0, 224
NEIGHBOUR_SHARE = 0.2


class EnhancedPipeline(HemorrhagePipeline):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._calibration = model.weights["calibration"].astype(np.float64)
        self.network = network_of(model).eval()

    @property
    def slice_stages(self) -> list[Stage[Slices]]:
        return [Stage("classify", "Looking for blood", self._classify, effort=15)]

    @property
    def outline_floor(self) -> float:
        """Unlike a cluster of intensities, the network's outline is itself a judgement."""
        return 0.0

    def along(self, slices: np.ndarray) -> np.ndarray:
        """A bleed goes on into the next slice, and what only looks like one seldom does."""
        weights = [NEIGHBOUR_SHARE, 1 - 2 * NEIGHBOUR_SHARE, NEIGHBOUR_SHARE]
        return ndimage.convolve1d(slices, weights, axis=0, mode="nearest")

    def _classify(self, slices: Slices, progress: Progress) -> None:
        seen = look(self.network, slices.images, slices.compute, progress)
        slices.probabilities = calibrated(seen.logits, self._calibration)
        # The class maps gather their evidence at the middle of the head. Only the outline knows where it is.
        outlines = torch.from_numpy(seen.outlines)
        strengths = avg_pool2d(outlines, HEAT_CELL // 2).sqrt().numpy()
        slices.maps = strengths[..., None] * slices.probabilities[:, None, None]
        slices.maps[..., :ANY] *= np.moveaxis(seen.kinds / seen.kinds.max(1, keepdims=True), 1, -1)
        # A slice that is called positive gets an outline, however faintly the network drew it.
        positive = slices.probabilities[:, ANY] >= self.model.threshold
        levels = OUTLINE_LEVEL.of(slices.settings) * np.where(
            positive, seen.outlines.max((1, 2)).clip(FAINTEST_PEAK), 1
        )
        slices.blood = _resized(outlines, SIZE).numpy() > levels[:, None, None]


def network_of(model: Model | None) -> BleedNet:
    network = BleedNet(CLASSES)
    if model:
        # A model that has no head for the kinds keeps the blank one, which prefers none.
        load_arrays(network, to_arrays(network.kinds, "kinds.") | model.weights)
    else:
        network.load_imagenet()
    return channels_last(network)


def channels(images: torch.Tensor) -> torch.Tensor:
    return torch.stack([(images.clamp(low, high) - low) * (4 / (high - low)) - 2 for low, high in WINDOWS], 1)


class Seen(NamedTuple):
    logits: np.ndarray
    """Uncalibrated."""
    outlines: np.ndarray
    """Probabilities, at half size."""
    kinds: np.ndarray
    """(n, kinds, cells, cells) shares."""


def look(network: BleedNet, images: np.ndarray, compute: Compute, progress: Progress = SILENT) -> Seen:
    half, cells = SIZE // 2, SIZE // HEAT_CELL

    def once(batch: torch.Tensor, mirrored: bool) -> torch.Tensor:
        found = network.to(batch.device)(
            channels(_resized(batch.flip(-1), SECOND_SIZE) if mirrored else batch)
        )
        logits = found.classes.clone()
        logits[:, ANY] = (logits[:, ANY] + found.peak) / 2
        maps = (
            _resized(found.outline.sigmoid(), half),
            interpolate(found.kinds.softmax(1), cells, mode="bilinear"),
        )
        return torch.cat([logits, *((each.flip(-1) if mirrored else each).flatten(1) for each in maps)], 1)

    def work(batch: torch.Tensor) -> torch.Tensor:
        found = once(batch, mirrored=False)
        if (doubtful := found[:, CLASSES - 1] > CLEARLY_NEGATIVE).any():
            found[doubtful] = (found[doubtful] + once(batch[doubtful], mirrored=True)) / 2
        return found

    logits, outlines, kinds = np.split(
        compute.batched(work, images, 4, progress), [CLASSES, CLASSES + half**2], 1
    )
    return Seen(logits, outlines.reshape(-1, half, half), kinds.reshape(-1, CLASSES - 1, cells, cells))


def _resized(images: torch.Tensor, size: int) -> torch.Tensor:
    return (
        images
        if images.shape[-1] == size
        else interpolate(images[:, None], (size, size), mode="bilinear")[:, 0]
    )


def calibrated(logits: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """`calibration` has a row for each class: the weight of its own logit, that of `any`, and an offset."""
    found = special.expit(
        logits * calibration[:, 0] + logits[:, ANY, None] * calibration[:, 1] + calibration[:, 2]
    )
    return np.minimum(found, found[:, ANY, None])
