"""A volume turned the way that models expect it, and resampled along its own axes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.orientation import PLANES, Turn
from algorithms.imaging.region import Box, Region
from algorithms.imaging.volume import Volume
from algorithms.progress import SILENT, Progress

Grid = Sequence[np.ndarray]
"""Ascending places along each of the three axes."""
CHUNK_VOXELS = 1 << 21


class Upright:
    """The axes run toward the head, the back and the patient's left, as nearly as the voxels' own do.

    A place is in millimetres along those axes from the first voxel, so uneven gaps are kept.
    """

    def __init__(self, volume: Volume) -> None:
        self.volume, geometry = volume, volume.geometry
        turn = Turn.toward("axial", geometry)
        downward = geometry.affine[:3, turn.axes[0]] @ PLANES["axial"][0] < 0
        self.turn = Turn(turn.axes, (bool(downward), *turn.flipped[1:]))
        self.voxels = self.turn.apply(volume.voxels)
        native = [geometry.positions, *(np.arange(geometry.shape[a]) * geometry.spacing[a] for a in (1, 2))]
        self.places = [
            native[axis][-1] - native[axis][::-1] if flipped else native[axis] - native[axis][0]
            for axis, flipped in zip(self.turn.axes, self.turn.flipped, strict=True)
        ]
        self.spacing: np.ndarray = geometry.spacing[list(self.turn.axes)]
        self.size = np.array([places[-1] for places in self.places])

    def grid(self, step: float, low: np.ndarray | None = None, high: np.ndarray | None = None) -> Grid:
        """Even places over a box, or over all of the volume."""
        low = np.zeros(3) if low is None else low.clip(0, self.size)
        high = self.size if high is None else high.clip(low, self.size)
        return [np.arange(start, stop + step / 2, step) for start, stop in zip(low, high, strict=True)]

    def sampled(
        self,
        grid: Grid,
        limits: tuple[float, float] = (-np.inf, np.inf),
        depth: float = 0.0,
        progress: Progress = SILENT,
    ) -> np.ndarray:
        """The voxels, clipped to `limits`, on a grid. Past the edge, the edge goes on."""
        return resampled(self.voxels, self.places, grid, limits, depth, progress)

    def box(self, grid: Grid) -> Box:
        """The turned voxels that a grid covers, and at least one."""
        sides = []
        for places, wanted, step in zip(self.places, grid, self.spacing, strict=True):
            first, last = np.searchsorted(places, [wanted[0] - step / 2, wanted[-1] + step / 2])
            first = min(first, len(places) - 1)
            sides.append(slice(int(first), int(max(last, first + 1))))
        return tuple(sides)

    def on_voxels(self, values: np.ndarray, grid: Grid) -> np.ndarray:
        """Values on a grid, at the turned voxels in its `box`."""
        wanted = [places[side] for places, side in zip(self.places, self.box(grid), strict=True)]
        return resampled(values, grid, wanted)

    def region(self, mask: np.ndarray, box: Box) -> Region:
        """A mask of a box of turned voxels, on the native grid."""
        corner = [
            length - side.stop if flipped else side.start
            for side, length, flipped in zip(box, self.voxels.shape, self.turn.flipped, strict=False)
        ]
        back = np.argsort(self.turn.axes)
        native = np.flip(mask, tuple(np.flatnonzero(self.turn.flipped))).transpose(back)
        return Region.of(native, tuple(corner[axis] for axis in back))

    def to_patient(self, places: np.ndarray) -> np.ndarray:
        """(..., 3) places to LPS."""
        indices = np.empty(np.shape(places))
        for turned, (axis, flipped) in enumerate(zip(self.turn.axes, self.turn.flipped, strict=True)):
            known, wanted = self.places[turned], np.asarray(places)[..., turned]
            beyond = (wanted - wanted.clip(0, known[-1])) / self.spacing[turned]
            index = np.interp(wanted, known, np.arange(len(known))) + beyond
            indices[..., axis] = len(known) - 1 - index if flipped else index
        return self.volume.geometry.to_patient(indices)

    def to_place(self, point: np.ndarray) -> np.ndarray:
        """An LPS point inside the volume, as a place."""
        index = self.volume.geometry.to_index(point)
        return np.array(
            [
                np.interp(len(known) - 1 - index[axis] if flipped else index[axis], range(len(known)), known)
                for known, axis, flipped in zip(self.places, self.turn.axes, self.turn.flipped, strict=True)
            ]
        )

    def placed(self, values: np.ndarray, grid: Grid) -> Volume:
        """Values on a grid as a volume of their own, whose slices are parallel to the native ones."""
        order = np.argsort(self.turn.axes)
        corners = np.tile([places[0] for places in grid], (len(grid[order[0]]), 1))
        corners[:, order[0]] = grid[order[0]]
        steps = np.array([np.eye(3)[axis] * (grid[axis][1] - grid[axis][0]) for axis in order[1:]])
        down, across = self.to_patient(corners[0] + steps) - self.to_patient(corners[0])
        native = np.ascontiguousarray(values.transpose(order), np.float32)
        return Volume(native, Geometry(self.to_patient(corners), down, across, *native.shape[1:]))


def resampled(
    values: np.ndarray,
    known: Grid,
    wanted: Grid,
    limits: tuple[float, float] = (-np.inf, np.inf),
    depth: float = 0.0,
    progress: Progress = SILENT,
) -> np.ndarray:
    """Interpolated where `wanted` is the finer, and averaged where it is the coarser.

    An axis with one wanted place is averaged over `depth`. Colours are averaged, and NaN counts as low.
    """
    weights, box = zip(*(_weights(*pair, depth) for pair in zip(known, wanted, strict=True)), strict=True)
    values = values[box]
    flat = np.empty((len(values), len(wanted[1]), len(wanted[2])), np.float32)
    count = max(1, CHUNK_VOXELS // values[0].size)
    for start in progress.over(range(0, len(values), count)):
        chunk = values[start : start + count]
        chunk = chunk.mean(3, dtype=np.float32) if chunk.ndim == 4 else chunk.astype(np.float32, order="C")
        if values.dtype.kind == "f":
            chunk[~np.isfinite(chunk)] = limits[0] if np.isfinite(limits[0]) else 0
        narrowed = chunk.clip(*limits, out=chunk).reshape(-1, chunk.shape[2]) @ weights[2].T
        np.matmul(weights[1], narrowed.reshape(*chunk.shape[:2], -1), out=flat[start : start + count])
    return (weights[0] @ flat.reshape(len(flat), -1)).reshape(-1, *flat.shape[1:])


def _weights(known: np.ndarray, wanted: np.ndarray, depth: float) -> tuple[np.ndarray, slice]:
    """A matrix from the known places to the wanted, and which of the known it uses."""
    if len(known) == 1:
        return np.ones((len(wanted), 1), np.float32), slice(0, 1)
    middles = np.interp(wanted, known, np.arange(len(known)))
    step = np.gradient(wanted) if len(wanted) > 1 else depth
    reach = np.maximum(1, step / np.interp(wanted, known, np.gradient(known)))
    used = slice(
        max(0, int(np.floor((middles - reach).min())) + 1),
        min(len(known), int(np.ceil((middles + reach).max()))),
    )
    weights = (1 - np.abs(np.arange(len(known))[used] - middles[:, None]) / reach[:, None]).clip(0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32), used
