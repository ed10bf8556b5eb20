"""How an array's axes lie in the patient, and how to turn it the way people look at it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from algorithms.imaging.geometry import Geometry

# For each plane, in LPS: the way that slices advance, down the screen, and across it.
# The patient's left is on the right, as radiologists have it, and the nose is on the left in profile.
PLANES = {
    "axial": np.array([[0, 0, 1], [0, 1, 0], [1, 0, 0]], dtype=float),
    "coronal": np.array([[0, 1, 0], [0, 0, -1], [1, 0, 0]], dtype=float),
    "sagittal": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], dtype=float),
}
_LETTERS = ("RL", "AP", "IS")
# A second letter appears once a direction is about 15° off an axis.
_OBLIQUE = 0.25


@dataclass(frozen=True)
class Turn:
    """A reordering and flipping of axes. It moves no voxel: the turned array is a view."""

    axes: tuple[int, ...]
    """The native axes that serve as slices, rows and columns."""
    flipped: tuple[bool, ...]

    @classmethod
    def toward(cls, plane: str, geometry: Geometry) -> Turn:
        """The turn that comes nearest to a plane. The slices keep their native order."""
        steps = np.array([geometry.normal, geometry.row_step, geometry.column_step])
        agreement = PLANES[plane] @ (steps / np.linalg.norm(steps, axis=1, keepdims=True)).T
        axes = max(permutations(range(3)), key=lambda order: np.abs(agreement[range(3), order]).sum())
        return cls(axes, (False, bool(agreement[1, axes[1]] < 0), bool(agreement[2, axes[2]] < 0)))

    def apply(self, array: np.ndarray) -> np.ndarray:
        turned = array.transpose(*self.axes, *range(3, array.ndim))
        return np.flip(turned, tuple(np.flatnonzero(self.flipped)))


def acquired_plane(geometry: Geometry) -> str:
    """The plane nearest to that of the native slices."""
    return next(plane for plane in PLANES if Turn.toward(plane, geometry).axes[0] == 0)


def letters(direction: np.ndarray) -> str:
    """Where an LPS direction points, such as "L" or "PI", the main part first."""
    unit = direction / np.linalg.norm(direction)
    order = np.argsort(-np.abs(unit), kind="stable")
    return "".join(_LETTERS[axis][int(unit[axis] > 0)] for axis in order if abs(unit[axis]) > _OBLIQUE)
