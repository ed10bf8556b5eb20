"""How the grid of a mask relates to the grid of an image."""

from __future__ import annotations

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from algorithms.imaging.geometry import POSITION_TOLERANCE_MM, Geometry
from algorithms.imaging.region import Box
from viewer.formats import limits

# In voxels. Files round their positions, some to a tenth of a millimetre.
_ROUNDING = 0.1
_PARALLEL = 2e-3


class Copy(NamedTuple):
    """A grid that is the image's own, cropped, padded, flipped or with its axes in another order.

    Its voxel `index` is the image's voxel `index @ steps + offset`.
    """

    steps: np.ndarray
    offset: np.ndarray


def as_copy(grid: Geometry, image: Geometry) -> Copy | None:
    start, *beside = image.to_index(grid.to_patient([[0, 0, 0], *np.eye(3)]))
    steps = np.rint(beside - start)
    # An axis of one voxel has no direction of its own, and takes one that is left.
    flat = np.array(grid.shape) == 1
    steps[flat] = 0
    steps[flat, np.flatnonzero(~steps.any(0))[: flat.sum()]] = 1
    if not np.array_equal(steps @ steps.T, np.eye(3)):
        return None
    ends = [(0, size - 1) for size in grid.shape]
    edges = np.concatenate(
        [list(product(*ends[:axis], range(size), *ends[axis + 1 :])) for axis, size in enumerate(grid.shape)]
    )
    offset = np.rint(start)
    if np.abs(image.to_index(grid.to_patient(edges)) - edges @ steps - offset).max() > _ROUNDING:
        return None
    return Copy(steps.astype(np.intp), offset.astype(np.intp))


class Nearest:
    """Finds the voxel of `other` that lies at each voxel centre of `grid`, a slice at a time.

    It rounds what `other.to_index` gives, without making a point of every voxel.
    """

    def __init__(self, grid: Geometry, other: Geometry) -> None:
        self._starts = grid.origins @ other.to_frame
        self._down, self._across = grid.row_step @ other.to_frame, grid.column_step @ other.to_frame
        self._knots = other.knots @ other.to_frame
        self._steps = np.diff(self._knots, axis=0)

    def of(self, index: int, box: Box) -> list[np.ndarray]:
        """Slices, rows and columns, which may lie outside `other`. They broadcast to the box's shape."""
        rows, columns = np.ogrid[box[0], box[1]]
        places = []
        for start, down, across in zip(self._starts[index], self._down, self._across, strict=True):
            # Leaving out the terms that are zero keeps the arrays thin where the grids are parallel.
            place = np.full((1, 1), start + 1e-6)
            for step, counts in ((down, rows), (across, columns)):
                place = place + step * counts if abs(step) > 1e-9 else place
            places.append(place)
        below = np.searchsorted(self._knots[1:-1, 0], places[0])
        along = (places[0] - self._knots[below, 0]) / self._steps[below, 0]
        in_plane = (places[n] - self._knots[below, n] - along * self._steps[below, n] for n in (1, 2))
        return [
            np.floor(place + 0.5).clip(-(2**40), 2**40).astype(np.intp)
            for place in (below + along, *in_plane)
        ]


def is_parallel(normal: np.ndarray, image: Geometry) -> bool:
    return bool(np.linalg.norm(np.cross(normal, image.normal)) < _PARALLEL)


def closest_planes(depths: np.ndarray) -> float:
    """The least distance between planes that are not the same one. Zero if there is only one."""
    steps = np.diff(np.sort(depths))
    return float(min(steps[steps > POSITION_TOLERANCE_MM], default=0))


def stack_through(
    plane: Geometry, origins: np.ndarray, widths: np.ndarray, image: Geometry
) -> tuple[Geometry, np.ndarray]:
    """A whole stack through some parallel planes, and the index of each plane in it.

    SEG and RTSTRUCT files leave out empty slices, so those must be put back. `plane` gives the pixels, and
    `widths` the depth that each plane stands for, or zero if that is a slice of the image.
    """
    if is_parallel(plane.normal, image):
        places = image.to_index(origins)[:, 0]
        slices = np.rint(places)
        room = image.slice_widths[np.clip(slices, 0, image.shape[0] - 1).astype(np.intp)]
        is_near = np.abs(places - slices) <= np.maximum(_ROUNDING, np.minimum(0.1 / room, 0.3))
        if is_near.all() and widths.min() < 1.5 * room.max():
            return _on_slices(plane, origins, slices, image)
    depths = origins @ plane.normal
    order = np.argsort(depths)
    is_new = np.diff(depths[order], prepend=-np.inf) > POSITION_TOLERANCE_MM
    kept = order[is_new]
    usual = closest_planes(depths) or image.spacing[0]
    widths = np.where(widths[kept] > 0, widths[kept], usual)
    steps = np.maximum(np.rint(np.diff(depths[kept]) / ((widths[1:] + widths[:-1]) / 2)), 1)
    # An empty slice at each end gives the outer planes their depth.
    known = np.cumsum([0, 1, *steps, 1])
    limits.check_size(int(known[-1]), 1, 1)
    ends = origins[kept[[0, -1]]] + np.outer([-widths[0], widths[-1]], plane.normal)
    filled = _between(np.arange(known[-1] + 1), known, np.vstack([ends[0], origins[kept], ends[1]]))
    indices = np.empty(len(origins), np.intp)
    indices[order] = known[np.cumsum(is_new)]
    return replace(plane, origins=filled), indices


def _on_slices(
    plane: Geometry, origins: np.ndarray, slices: np.ndarray, image: Geometry
) -> tuple[Geometry, np.ndarray]:
    limits.check_size(int(np.ptp(slices)) + 1, 1, 1)
    known, firsts = np.unique(slices, return_index=True)
    every = np.arange(known[0] - 1, known[-1] + 2)
    indices = (slices - every[0]).astype(np.intp)
    own = image.to_patient(every[:, None] * [1, 0, 0])
    shifts = origins[firsts] - own[indices[firsts]]
    shifts -= np.outer(shifts @ image.normal, image.normal)
    return replace(plane, origins=own + _between(every, known, shifts)), indices


def _between(places: np.ndarray, known: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(places, known, coordinate) for coordinate in points.T])
