"""Putting the voxels of a mask on an image's grid by their patient coordinates."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.formats.masks.grids import Copy, Nearest, as_copy
from viewer.formats.masks.layer import Imported, Layer
from viewer.formats.masks.sheets import Patch, Sheet, split, stacked


class Placement:
    """For one mask file. It keeps account of what did not fit, for the notes."""

    def __init__(self, image: Geometry) -> None:
        self.image = image
        self.notes: list[str] = []
        self.doubtful = False
        self._resampled_from: Geometry | None = None
        self._voxels = self._outside = 0
        self._volume_before = self._volume_after = 0.0

    def doubt(self, note: str) -> None:
        self.doubtful = True
        self.notes.append(note)

    def place(self, sheets: Sequence[Sheet], grid: Geometry, progress: Progress) -> dict[int, VoxelSet]:
        """The voxels of each value, on the image's grid."""
        copy = as_copy(grid, self.image) if grid.has_orientation and self.image.has_orientation else None
        copy = copy or self._by_pixels(grid)
        if not (sheets := [sheet for sheet in sheets if sheet]):
            return {}
        patch = stacked(sheets)
        counts = np.array([np.count_nonzero(image) for image in patch.values])
        self._voxels += int(counts.sum())
        if copy:
            placed = self._copied(patch, copy)
            if placed.values.size < patch.values.size:
                self._outside += int(counts.sum()) - sum(map(np.count_nonzero, placed.values))
        else:
            self._resampled_from = grid
            self._count_inside(patch, grid, counts, progress.part(0, 0.2))
            placed = self._resampled(patch, grid, progress.part(0.2, 0.7))
        return split(placed, progress.part(0 if copy else 0.7, 1)) if placed.values.size else {}

    def imported(self, layers: list[Layer]) -> Imported:
        """Raises InputError if all of the mask lies outside the image."""
        notes = list(self.notes)
        if self._voxels and self._outside == self._voxels:
            raise InputError(
                "By its patient coordinates it lies wholly outside the image. It belongs to another study, "
                "or the program that saved it lost its position."
            )
        if grid := self._resampled_from:
            notes += self._resampling_notes(grid)
        if self._outside:
            share = 100 * self._outside / self._voxels
            notes.append(f"{max(share, 0.1):.1f}% of the mask lies outside the image and was left out.")
        if not self._voxels:
            notes.append("The mask is empty.")
        same_grid = not self._resampled_from and not self._outside
        return Imported(layers, list(dict.fromkeys(notes)), same_grid, self.doubtful)

    def _by_pixels(self, grid: Geometry) -> Copy | None:
        """Only an image with no place in a patient takes a mask pixel for pixel."""
        if self.image.has_orientation:
            if grid.has_orientation:
                return None
            raise InputError(
                "It has no patient coordinates, so it can't be placed on this image. "
                "An equal size does not show which way round it lies."
            )
        if grid.shape != self.image.shape:
            raise InputError(
                f"The image has no patient coordinates, so its mask must be of its size, "
                f"{_size(self.image.shape)}. This one is {_size(grid.shape)}."
            )
        if grid.has_orientation:
            self.doubt("The image has no patient coordinates, so the mask was laid on it pixel for pixel.")
        return Copy(np.eye(3, dtype=np.intp), np.zeros(3, np.intp))

    def _copied(self, patch: Patch, copy: Copy) -> Patch:
        ends = np.array([patch.corner, patch.corner + patch.values.shape - 1]) @ copy.steps + copy.offset
        flipped = np.flip(patch.values, tuple(np.flatnonzero(copy.steps.sum(1) < 0)))
        turned = flipped.transpose(np.abs(copy.steps).argmax(0))
        corner = ends.min(0)
        low, high = np.maximum(-corner, 0), np.maximum(self.image.shape - corner, 0)
        return Patch(turned[tuple(map(slice, low, high))], corner + low)

    def _count_inside(self, patch: Patch, grid: Geometry, counts: np.ndarray, progress: Progress) -> None:
        nearest, (slices, *box) = Nearest(grid, self.image), _box(patch)
        for at, index in enumerate(progress.over(range(slices.start, slices.stop))):
            is_inside = _within(nearest.of(index, tuple(box)), self.image.shape)
            inside = int(np.count_nonzero((patch.values[at] != 0) & is_inside))
            self._outside += int(counts[at]) - inside
            self._volume_before += inside * grid.voxel_volumes[index]

    def _resampled(self, patch: Patch, grid: Geometry, progress: Progress) -> Patch:
        slices, *box = _box(patch)
        # The corners of every slice, since neither stack need be straight.
        corners = [
            grid.corners((slice(index, index + 1), *box)) for index in range(slices.start, slices.stop)
        ]
        reach = self.image.to_index(np.concatenate(corners))
        margin = 1 + np.abs(np.diff(self.image.knots, axis=0) @ self.image.to_frame).max(0) * [0, 1, 1]
        margin += np.abs(np.diff(grid.knots, axis=0) @ self.image.to_frame).max(0) * [0, 1, 1]
        low = np.clip(reach.min(0) - margin, 0, self.image.shape).astype(np.intp)
        high = np.clip(reach.max(0) + margin + 1, 0, self.image.shape).astype(np.intp)
        placed = Patch(np.zeros(high - low, patch.values.dtype), low)
        nearest, (slices, *box) = Nearest(self.image, grid), _box(placed)
        for at, index in enumerate(progress.over(range(slices.start, slices.stop))):
            found = [
                axis - first for axis, first in zip(nearest.of(index, tuple(box)), patch.corner, strict=True)
            ]
            if (is_inside := _within(found, patch.values.shape)).any():
                held = tuple(
                    axis.clip(0, size - 1) for axis, size in zip(found, patch.values.shape, strict=True)
                )
                np.copyto(placed.values[at], patch.values[held], where=is_inside)
                self._volume_after += np.count_nonzero(placed.values[at]) * self.image.voxel_volumes[index]
        return placed

    def _resampling_notes(self, grid: Geometry) -> list[str]:
        image = self.image
        sizes = "×".join(f"{size:.3g}" for size in grid.spacing[::-1])
        notes = [f"The mask is on another grid ({sizes} mm). Each voxel took the nearest of the mask's."]
        if abs(self._volume_after - self._volume_before) > 0.02 * self._volume_before:
            before, after = self._volume_before / 1000, self._volume_after / 1000
            notes.append(f"That changed its volume from {before:.4g} to {after:.4g} ml.")
        is_straightened = image.tilt_degrees > 0.1 > grid.tilt_degrees
        if is_straightened and sorted(grid.shape) == sorted(image.shape):
            notes.append(
                f"The mask has the image's size but not its tilt of {image.tilt_degrees:.1f}°. If the "
                "program that made it ignored the tilt, it is out of place toward one end of the stack."
            )
        return notes


def _box(patch: Patch) -> list[slice]:
    return list(map(slice, patch.corner.tolist(), (patch.corner + patch.values.shape).tolist()))


def _within(indices: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    slices, rows, columns = ((axis >= 0) & (axis < size) for axis, size in zip(indices, shape, strict=True))
    return slices & rows & columns


def _size(shape: tuple[int, int, int]) -> str:
    return "×".join(map(str, shape[::-1] if shape[0] > 1 else shape[:0:-1]))
