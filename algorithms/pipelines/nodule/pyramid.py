"""The lungs at five levels of coarseness, so that one search finds both nodules and masses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from algorithms.networks.blob_net import SIDE
from algorithms.pipelines.nodule.chest import LIMITS_HU, Chest
from algorithms.progress import SILENT, Progress
from algorithms.segmentation.blobs import find_blobs, halved

LEVELS = 5
# From this level on, a cube holds enough of the chest for its anatomy to matter.
ANATOMICAL, AROUND_MM, FILLING_HU = 2, 9.0, 0.0
# Each level has a rim, so that a cube can be cut around a blob that lies a little past its edge.
RIM = SIDE // 2 + 2
# Bone and contrast would outshine every nodule.
DENSEST_HU = 60
# Noise makes small blobs only, and ground glass is faint.
WEAKEST = (42, 24, 16, 20, 20)


@dataclass(frozen=True, eq=False)
class Pyramid:
    levels: list[np.ndarray]
    """HU in cubic voxels of 1, 2, 4, 8 and 16 mm."""
    corner: np.ndarray
    """The place of the finest level's first voxel."""

    @classmethod
    def of(cls, chest: Chest, progress: Progress = SILENT) -> Pyramid:
        levels = [chest.upright.sampled(chest.fine_grid, LIMITS_HU, progress=progress)]
        corner = np.array([places[0] for places in chest.fine_grid])
        for level in range(1, LEVELS):
            levels.append(values := halved(levels[-1]))
            if level == ANATOMICAL:
                # How much of the room and the bowel is in view varies from scan to scan, and must not matter.
                places = (np.moveaxis(np.indices(values.shape), 0, -1) + 0.5) * 2**level - 0.5 + corner
                values[(chest.distances(places) > AROUND_MM) & (values < -120)] = FILLING_HU
        rims = [
            {"mode": "edge"} if n < ANATOMICAL else {"constant_values": FILLING_HU} for n in range(LEVELS)
        ]
        return cls([np.pad(each, RIM, **rim) for each, rim in zip(levels, rims, strict=True)], corner)

    def to_places(self, level: int, voxels: np.ndarray) -> np.ndarray:
        return (voxels - RIM + 0.5) * 2**level - 0.5 + self.corner


def candidates(values: np.ndarray, level: int, distances: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The blobs that reach a lung. `distances` takes voxels to millimetres from one."""
    blobs = find_blobs(np.minimum(values, DENSEST_HU), WEAKEST[level], SIDE // 2)
    return blobs[distances(blobs[:, :3]) <= 3 + 1.1 * blobs[:, 3] * 2**level]


def cubes(values: np.ndarray, blobs: np.ndarray) -> np.ndarray:
    corners = blobs[:, :3].astype(int) - SIDE // 2
    return np.lib.stride_tricks.sliding_window_view(values, (SIDE,) * 3)[tuple(corners.T)]
