"""Where each voxel lies in the patient."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from algorithms.errors import InputError

# Scanners round positions to about a hundredth of a millimetre.
POSITION_TOLERANCE_MM = 0.05


@dataclass(frozen=True, eq=False)
class Geometry:
    """A stack of parallel slices in patient LPS millimetres.

    The centre of voxel (k, r, c) is `origins[k] + r * row_step + c * column_step`. With an origin for
    each slice, gantry tilt and uneven gaps are kept exactly.
    """

    origins: np.ndarray
    row_step: np.ndarray
    column_step: np.ndarray
    rows: int
    columns: int
    thickness: np.ndarray | float = 1.0
    """As acquired, for all slices or for each. Slices may overlap or leave space: see `slice_widths`."""
    frame_of_reference: str = ""
    has_scale: bool = True
    """False if the units are pixels. Nothing may then be shown in millimetres."""
    has_orientation: bool = True
    """False if the directions are placeholders. No side may then be named."""

    def __post_init__(self) -> None:
        for name in ("origins", "row_step", "column_step", "thickness"):
            values = np.array(getattr(self, name), dtype=np.float64)
            if not np.isfinite(values).all():
                raise InputError("The image's position or voxel size is not a number.")
            object.__setattr__(self, name, values)
        if np.linalg.norm(np.cross(self.column_step, self.row_step)) < 1e-12 or np.any(self.thickness <= 0):
            raise InputError("The image's voxels have no size.")
        if np.any(self.steps <= 0):
            raise InputError("The image's slices do not advance in one direction.")

    @classmethod
    def from_affine(cls, affine: ArrayLike, shape: tuple[int, ...]) -> Geometry:
        """From a 4×4 matrix that takes (slice, row, column, 1) to LPS."""
        slice_step, row_step, column_step, origin = np.asarray(affine, dtype=np.float64)[:3].T
        normal = np.cross(column_step, row_step)
        thickness = abs(slice_step @ normal) / (np.linalg.norm(normal) or 1.0)
        origins = origin + np.arange(shape[0])[:, None] * slice_step
        return cls(origins, row_step, column_step, shape[1], shape[2], thickness)

    @classmethod
    def unplaced(cls, shape: tuple[int, ...], pixel_mm: tuple[float, float] | None = None) -> Geometry:
        """For pictures that have no place in a patient. `pixel_mm` is (between rows, between columns)."""
        down, across = pixel_mm or (1.0, 1.0)
        affine = np.array([[0, 0, across, 0], [0, down, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
        return replace(cls.from_affine(affine, shape), has_scale=pixel_mm is not None, has_orientation=False)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.origins), self.rows, self.columns

    @cached_property
    def normal(self) -> np.ndarray:
        """The unit vector across the slices, from the first toward the last."""
        normal = np.cross(self.column_step, self.row_step)
        normal /= np.linalg.norm(normal)
        return -normal if normal @ (self.origins[-1] - self.origins[0]) < 0 else normal

    @cached_property
    def positions(self) -> np.ndarray:
        """Each slice's distance along the normal, ascending."""
        return self.origins @ self.normal

    @cached_property
    def steps(self) -> np.ndarray:
        """The distance from each slice to the next, along the normal."""
        return np.diff(self.positions)

    @cached_property
    def slice_widths(self) -> np.ndarray:
        """The depth that each slice stands for: half-way to each neighbour."""
        return np.gradient(self.knots @ self.normal)[: len(self.origins)]

    @cached_property
    def voxel_volumes(self) -> np.ndarray:
        """The volume of one voxel of each slice, in mm³."""
        return self.slice_widths * np.linalg.norm(np.cross(self.column_step, self.row_step))

    @cached_property
    def affine(self) -> np.ndarray:
        """(slice, row, column, 1) to LPS. Exact if `is_regular`; else it spreads the slices evenly."""
        slice_step = (self.knots[-1] - self.knots[0]) / (len(self.knots) - 1)
        affine = np.eye(4)
        affine[:3] = np.column_stack([slice_step, self.row_step, self.column_step, self.origins[0]])
        return affine

    @cached_property
    def is_regular(self) -> bool:
        """Whether one affine matrix, sheared or not, places every slice."""
        even = self.origins[0] + np.arange(len(self.origins))[:, None] * self.affine[:3, 0]
        return bool(np.abs(even - self.origins).max() <= POSITION_TOLERANCE_MM)

    @property
    def spacing(self) -> np.ndarray:
        """The mean distance between slices, rows and columns."""
        in_plane = np.linalg.norm([self.row_step, self.column_step], axis=1)
        return np.array([self.affine[:3, 0] @ self.normal, *in_plane])

    @property
    def tilt_degrees(self) -> float:
        """The angle between the slices' normal and the direction in which they are stacked."""
        step = self.affine[:3, 0]
        return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(step, self.normal)), step @ self.normal)))

    @cached_property
    def gaps(self) -> np.ndarray:
        """The indices of the slices after which something seems to be missing.

        A wide step is no gap where the slices are as much thicker, as above the skull base in many
        head CTs, unless it stands alone among narrow ones.
        """
        steps = self.steps
        if len(steps) < 2:
            return np.empty(0, dtype=np.intp)
        thickness = np.broadcast_to(self.thickness, len(self.origins))
        wide = steps > 1.5 * np.quantile(steps, 0.5, method="lower")
        uncovered = steps > 1.1 * np.maximum(thickness[:-1], thickness[1:])
        beside = np.pad(steps, 1, mode="reflect")
        alone = steps > 1.5 * np.maximum(beside[:-2], beside[2:])
        return np.flatnonzero(wide & (uncovered | alone))

    def to_patient(self, indices: ArrayLike) -> np.ndarray:
        """(..., 3) indices, whole or not, to LPS. Past the ends the last step goes on."""
        indices = np.asarray(indices, dtype=np.float64)
        in_plane = indices[..., 1:2] * self.row_step + indices[..., 2:3] * self.column_step
        return self._origin_at(indices[..., 0]) + in_plane

    def to_index(self, points: ArrayLike) -> np.ndarray:
        """The inverse of `to_patient`."""
        points = np.asarray(points, dtype=np.float64)
        knots, depth = self.knots @ self.normal, points @ self.normal
        below = np.clip(np.searchsorted(knots, depth) - 1, 0, len(knots) - 2)
        slices = below + (depth - knots[below]) / (knots[below + 1] - knots[below])
        in_plane = (points - self._origin_at(slices)) @ self.to_frame[:, 1:]
        return np.concatenate([slices[..., None], in_plane], axis=-1)

    def voxel_at(self, point: ArrayLike) -> tuple[int, int, int] | None:
        """The voxel that holds an LPS point, or None outside the image."""
        index = np.floor(self.to_index(point) + 0.5)
        if not ((index >= 0) & (index < self.shape)).all():
            return None
        return int(index[0]), int(index[1]), int(index[2])

    @cached_property
    def knots(self) -> np.ndarray:
        """The origins. A lone slice gets a second one, so that there is a step to extrapolate."""
        if len(self.origins) > 1:
            return self.origins
        return np.array([self.origins[0], self.origins[0] + self.normal * np.mean(self.thickness)])

    @cached_property
    def to_frame(self) -> np.ndarray:
        """Takes an LPS row vector to millimetres along the normal, rows and columns."""
        return np.linalg.inv(np.array([self.normal, self.row_step, self.column_step]))

    def corners(self, box: tuple[slice, ...] | None = None) -> np.ndarray:
        """The eight outer corners, in LPS, of a box of voxels or of the whole image."""
        sides = box or [slice(0, size) for size in self.shape]
        return self.to_patient(list(product(*((side.start - 0.5, side.stop - 0.5) for side in sides))))

    def _origin_at(self, slices: np.ndarray) -> np.ndarray:
        below = np.clip(np.floor(slices), 0, len(self.knots) - 2).astype(np.intp)
        low, high = self.knots[below], self.knots[below + 1]
        return low + (slices - below)[..., None] * (high - low)
