"""The parallel cuts through a volume that one view steps through."""

from __future__ import annotations

from functools import cached_property
from itertools import permutations

import numpy as np

from algorithms.imaging.cut import Cut, NativeCut, ResampledCut, voxel_depth
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.orientation import Turn, acquired_plane

# One minus the cosine. Across 500 mm, this much error is under a tenth of a millimetre.
_PARALLEL = 1e-8
_SKEW_TOLERANCE = 0.005
MAX_PIXELS = 4096


def acquired_directions(geometry: Geometry) -> np.ndarray:
    """Down and across the screen for the native slices, turned the usual way up."""
    turn = Turn.toward(acquired_plane(geometry), geometry)
    steps = geometry.affine[:3, turn.axes[1:]].T * np.where(turn.flipped[1:], -1, 1)[:, None]
    down, across = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    if abs(down @ across) > _SKEW_TOLERANCE:
        down -= (down @ across) * across
    return np.array([down / np.linalg.norm(down), across])


class Stack:
    def __init__(self, geometry: Geometry, directions: np.ndarray, through: np.ndarray | None = None) -> None:
        """`directions` holds the unit LPS vectors down and across the screen.

        Resampled cuts include one `through` each of these points, to be in step with another series.
        """
        self.geometry, self.directions, self._through = geometry, directions, through
        self._native = _native_turn(geometry, directions)
        self.axis = self._native.axes[0] if self._native else None
        """The native axis that the cuts are slices of, if they are."""

        normal = np.cross(*directions)
        forward = np.eye(3)[np.abs(normal).argmax()] if self.axis is None else geometry.affine[:3, self.axis]
        self.normal = normal / np.linalg.norm(normal) * np.sign(normal @ forward)
        self._corners = geometry.corners()
        self._middle = self._corners.mean(0)

    @cached_property
    def depths(self) -> np.ndarray:
        """Each cut's distance along the normal, ascending."""
        if self.axis is not None:
            return (
                self.geometry.to_patient(
                    np.outer(range(self.geometry.shape[self.axis]), np.eye(3)[self.axis])
                )
                @ self.normal
            )
        if self._through is not None and len(self._through) > 1 and len(shared := self._shared_depths()):
            return shared
        extent = np.ptp(self._corners @ self.normal)
        count = max(1, round(extent / voxel_depth(self.geometry, self.normal)))
        return self._middle @ self.normal + (np.arange(count) - (count - 1) / 2) * extent / count

    def __len__(self) -> int:
        return len(self.depths)

    @cached_property
    def size_mm(self) -> np.ndarray:
        """The height and width of what there is to see."""
        if self._native and self.axis == 0:
            axes = list(self._native.axes[1:])
            return np.array(self.geometry.shape)[axes] * self.geometry.spacing[axes]
        return np.ptp(self._corners @ self.directions.T, axis=0)

    def index_of(self, point: np.ndarray) -> int:
        return int(np.abs(self.depths - point @ self.normal).argmin())

    def moved(self, point: np.ndarray, index: int) -> np.ndarray:
        """The same place on another cut. Through tilted slices, that is the same pixel."""
        index = min(max(index, 0), len(self) - 1)
        if self.axis == 0:
            return self.geometry.to_patient([index, *self.geometry.to_index(point)[1:]])
        return point + (self.depths[index] - point @ self.normal) * self.normal

    def centre(self, point: np.ndarray) -> np.ndarray:
        """The middle of the cut through a point."""
        if self.axis is None:
            return self._middle + ((point - self._middle) @ self.normal) * self.normal
        return self.moved(self._middle, self.index_of(point))

    def cut(self, point: np.ndarray) -> Cut:
        if turn := self._native:
            rows, columns = (
                range(self.geometry.shape[turn.axes[i]])[:: -1 if turn.flipped[i] else 1] for i in (1, 2)
            )
            return NativeCut(self.geometry, turn.axes, self.index_of(point), rows, columns)
        shape = self._resampled_shape
        steps = self.directions * (self.size_mm / shape)[:, None]
        origin = self.centre(point) - (shape - 1) / 2 @ steps
        return ResampledCut(self.geometry, np.array([origin, *steps]), (int(shape[0]), int(shape[1])))

    def _shared_depths(self) -> np.ndarray:
        """With cuts between them where these voxels are finer, and on to this volume's own ends."""
        given, ends = np.sort(self._through @ self.normal), self._corners @ self.normal
        step = float(np.median(np.diff(given)))
        parts = max(1, int(step / voxel_depth(self.geometry, self.normal) + 0.1))
        given = np.interp(np.arange((len(given) - 1) * parts + 1) / parts, range(len(given)), given)
        step /= parts
        below, above = (
            np.arange(given[0], ends.min(), -step)[:0:-1],
            np.arange(given[-1], ends.max(), step)[1:],
        )
        depths = np.concatenate([below, given, above])
        return depths[(ends.min() < depths) & (depths < ends.max())]

    @cached_property
    def _resampled_shape(self) -> np.ndarray:
        # As fine as the finest native axis both ways, since an edge may cross the plane at any angle.
        return np.clip(np.rint(self.size_mm / self.geometry.spacing.min()), 1, MAX_PIXELS)


def _native_turn(geometry: Geometry, directions: np.ndarray) -> Turn | None:
    steps = geometry.affine[:3, :3]
    agreement = directions @ (steps / np.linalg.norm(steps, axis=0))
    for axes in permutations(range(3)):
        down, across = agreement[0, axes[1]], agreement[1, axes[2]]
        if min(abs(down), abs(across)) > 1 - _PARALLEL and (axes[0] == 0 or geometry.is_regular):
            return Turn(axes, (False, bool(down < 0), bool(across < 0)))
    return None
