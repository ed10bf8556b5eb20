"""One plane through a volume as a grid of pixels: the native ones where it can be, else resampled."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume
from algorithms.imaging.voxel_set import VoxelSet

Projection = Literal["MIP", "MinIP", "Average"]
_COMBINE = {"MIP": np.fmax, "MinIP": np.fmin}
MAX_SLAB_SAMPLES = 48


class Slab(NamedTuple):
    projection: Projection
    thickness: float


class Patch(NamedTuple):
    """A mask on part of a cut."""

    mask: np.ndarray
    top: int = 0
    left: int = 0

    @property
    def box(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.top + self.mask.shape[0], self.left : self.left + self.mask.shape[1]]


class Cut(ABC):
    geometry: Geometry

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def plane(self) -> np.ndarray:
        """In LPS: the centre of the first pixel, the step down, and the step across."""

    @abstractmethod
    def part(self, rows: slice, columns: slice) -> Cut:
        """Some of the pixels, so that drawing costs what the screen shows and not what the volume holds."""

    @abstractmethod
    def values(self, volume: Volume, slab: Slab | None = None) -> np.ndarray: ...

    @abstractmethod
    def patch(self, voxels: VoxelSet) -> Patch | None:
        """The pixels that show voxels of the set."""

    @abstractmethod
    def region(self, patch: Patch) -> Region:
        """The voxels that these pixels show."""

    @cached_property
    def normal(self) -> np.ndarray:
        normal = np.cross(self.plane[2], self.plane[1])
        return normal / np.linalg.norm(normal)

    @cached_property
    def pixel_mm(self) -> np.ndarray:
        return np.linalg.norm(self.plane[1:], axis=1)

    def to_patient(self, pixels: ArrayLike) -> np.ndarray:
        return self.plane[0] + np.asarray(pixels) @ self.plane[1:]

    def to_pixel(self, points: ArrayLike) -> np.ndarray:
        """(row, column) of the nearest place on the plane."""
        return (np.asarray(points) - self.plane[0]) @ self._inverse

    def distance(self, points: ArrayLike) -> np.ndarray:
        return (np.asarray(points) - self.plane[0]) @ self.normal

    def box_around(self, points: ArrayLike, margin_mm: float = 0) -> tuple[slice, slice]:
        """The pixels near these points, as far as the cut reaches."""
        pixels, margin = self.to_pixel(points), margin_mm / self.pixel_mm + 1
        low = np.clip(np.floor(pixels.min(0) - margin), 0, self.shape).astype(int).tolist()
        high = np.clip(np.ceil(pixels.max(0) + margin), 0, self.shape).astype(int).tolist()
        return slice(low[0], high[0]), slice(low[1], high[1])

    def mask(self, voxels: VoxelSet) -> np.ndarray:
        whole = np.zeros(self.shape, bool)
        if patch := self.patch(voxels):
            whole[patch.box] = patch.mask
        return whole

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(np.array([*self.plane[1:], self.normal]))[:, :2]


@dataclass(frozen=True)
class NativeCut(Cut):
    geometry: Geometry
    axes: tuple[int, ...]
    """The native axes across the cut, down it and along it."""
    index: int
    rows: range
    columns: range

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @cached_property
    def plane(self) -> np.ndarray:
        first = np.array([self.index, self.rows.start, self.columns.start])[np.argsort(self.axes)]
        steps = self.geometry.affine[:3, self.axes[1:]].T * [[self.rows.step], [self.columns.step]]
        return np.array([self.geometry.to_patient(first), *steps])

    def part(self, rows: slice, columns: slice) -> Cut:
        return replace(self, rows=self.rows[rows], columns=self.columns[columns])

    def values(self, volume: Volume, slab: Slab | None = None) -> np.ndarray:
        turned = volume.voxels.transpose(*self.axes, *range(3, volume.voxels.ndim))
        stack = turned[:, _as_slice(self.rows), _as_slice(self.columns)]
        if slab is None:
            return stack[self.index]
        if self.axes[0] == 0:
            depths = self.geometry.positions
        else:
            depths = np.arange(len(stack)) * abs(self.geometry.affine[:3, self.axes[0]] @ self.normal)
        within = np.flatnonzero(np.abs(depths - depths[self.index]) <= slab.thickness / 2 + 1e-6)
        return _project(volume, np.ascontiguousarray(stack[within[0] : within[-1] + 1]), slab.projection)

    def patch(self, voxels: VoxelSet) -> Patch | None:
        if not (section := voxels.section(self.axes[0], self.index)):
            return None
        image, corner = section if self.axes[1] < self.axes[2] else (section[0].T, section[1][::-1])
        starts, taken = [], []
        for shown, low, size in zip((self.rows, self.columns), corner.tolist(), image.shape, strict=True):
            local = np.arange(shown.start, shown.stop, shown.step) - low
            if not len(used := np.flatnonzero((local >= 0) & (local < size))):
                return None
            starts.append(int(used[0]))
            taken.append(slice(local[used[0]], None, shown.step))
            taken.append(slice(len(used)))
        return Patch(image[taken[0], taken[2]][taken[1], taken[3]], *starts)

    def region(self, patch: Patch) -> Region:
        rows, columns = self.rows[patch.box[0]], self.columns[patch.box[1]]
        if not patch.mask.size:
            return Region.of(patch.mask[None])
        order = np.argsort(self.axes)
        corner = np.array([self.index, min(rows[0], rows[-1]), min(columns[0], columns[-1])])[order]
        return Region.of(patch.mask[None, :: rows.step, :: columns.step].transpose(order), tuple(corner))


class ResampledCut(Cut):
    def __init__(self, geometry: Geometry, plane: np.ndarray, shape: tuple[int, int]) -> None:
        self.geometry, self._plane, self._shape = geometry, plane, shape

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ResampledCut):
            return False
        same_grid = self.geometry is other.geometry and self.shape == other.shape
        return same_grid and np.allclose(self.plane, other.plane, rtol=0, atol=1e-9)

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @property
    def plane(self) -> np.ndarray:
        return self._plane

    def part(self, rows: slice, columns: slice) -> Cut:
        down, across = range(self.shape[0])[rows], range(self.shape[1])[columns]
        origin = self.to_patient([down.start, across.start])
        plane = np.array([origin, self.plane[1] * down.step, self.plane[2] * across.step])
        return ResampledCut(self.geometry, plane, (len(down), len(across)))

    def values(self, volume: Volume, slab: Slab | None = None) -> np.ndarray:
        from algorithms.imaging import reslice

        if slab is None:
            return reslice.interpolate(volume, self._indices)
        reach = min(int(slab.thickness / 2 / voxel_depth(self.geometry, self.normal)), MAX_SLAB_SAMPLES)
        layers = np.empty((2 * reach + 1, *self.shape, *volume.voxels.shape[3:]), np.float32)
        depths = np.linspace(-1, 1, len(layers)) * slab.thickness / 2 * bool(reach)
        for layer, depth in zip(layers, depths, strict=True):
            moved = self.plane + np.outer([depth, 0, 0], self.normal)
            layer[:] = reslice.interpolate(volume, reslice.locate(self.geometry, moved, self.shape))
        return _project(volume, layers, slab.projection)

    def patch(self, voxels: VoxelSet) -> Patch | None:
        from algorithms.imaging import reslice

        corners = self.geometry.corners(voxels.bounds)
        # The origins of an irregular stack may stray from the line between the corners.
        margin = 0 if self.geometry.is_regular else float(self.geometry.slice_widths.max())
        distances = self.distance(corners)
        if not voxels or distances.min() > margin or distances.max() < -margin:
            return None
        rows, columns = self.box_around(corners, margin)
        return Patch(reslice.contained(voxels, self._indices[:, rows, columns]), rows.start, columns.start)

    def region(self, patch: Patch) -> Region:
        indices = self._indices[:, *patch.box][:, patch.mask].astype(np.float64)
        return Region.of_indices((indices[:, ~np.isnan(indices[0])] + 0.5).astype(np.intp))

    @cached_property
    def _indices(self) -> np.ndarray:
        from algorithms.imaging import reslice

        return reslice.locate(self.geometry, self.plane, self.shape)


def voxel_depth(geometry: Geometry, direction: np.ndarray) -> float:
    """How far to move in a unit direction to advance by one voxel."""
    return float(1 / np.linalg.norm(np.linalg.solve(geometry.affine[:3, :3], direction)))


def _project(volume: Volume, layers: np.ndarray, projection: Projection) -> np.ndarray:
    if volume.acquisition.padding and projection != "MIP":
        layers = np.where(volume.scanned(layers), layers, np.float32("nan"))
    if projection != "Average":
        return reduce(_COMBINE[projection], layers)
    if layers.dtype.kind != "f":
        return layers.mean(0, dtype=np.float32)
    with np.errstate(invalid="ignore"):
        return np.nansum(layers, 0) / np.isfinite(layers).sum(0, dtype=np.float32)


def _as_slice(indices: range) -> slice:
    if not indices:
        return slice(0)
    return slice(indices.start, indices.stop if indices.stop >= 0 else None, indices.step)
