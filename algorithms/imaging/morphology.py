"""Reshaping a region, in millimetres."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy import ndimage

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region
from algorithms.progress import SILENT, Progress


def grow(region: Region, geometry: Geometry, millimetres: float, progress: Progress = SILENT) -> Region:
    """Add every voxel whose centre is within that distance of the centre of one in the region."""
    wide = _with_margin(region, geometry, millimetres)
    return Region.of(_near(wide, geometry, millimetres, progress), wide.corner)


def shrink(region: Region, geometry: Geometry, millimetres: float, progress: Progress = SILENT) -> Region:
    """Remove every voxel within that distance of one outside. The image's edge is not an outside."""
    wide = _with_margin(region, geometry, millimetres)
    return Region.of(~_near(Region(wide.corner, ~wide.mask), geometry, millimetres, progress), wide.corner)


def smooth(region: Region, geometry: Geometry, millimetres: float, progress: Progress = SILENT) -> Region:
    """Round off detail finer than about that size."""
    wide = _with_margin(region, geometry, millimetres)
    blurred = wide.mask.astype(np.float32)
    for axis in progress.over(range(3)):
        sigma = millimetres / 2 / geometry.spacing[axis]
        ndimage.gaussian_filter1d(blurred, sigma, axis, output=blurred, mode="nearest")
    return Region.of(blurred > 0.5, wide.corner)


def fill_holes(region: Region, axis: int | None = None) -> Region:
    """Fill what is enclosed within each slice across `axis`, or in three dimensions."""
    faces = ndimage.generate_binary_structure(3, 1)
    if axis is not None:
        np.moveaxis(faces, axis, 0)[[0, 2]] = False
    margins = [(0, 0) if other == axis else (1, 1) for other in range(3)]
    background, count = ndimage.label(np.pad(~region.mask, margins, constant_values=True), faces)
    outside = np.zeros(count + 1, bool)
    outside[background[tuple(slice(None) if other == axis else 0 for other in range(3))]] = True
    inner = tuple(
        slice(low, size - high) for (low, high), size in zip(margins, background.shape, strict=True)
    )
    return Region(region.corner, ~outside[background[inner]])


class Islands:
    """The pieces of a region that share no face, numbered from the largest."""

    def __init__(self, region: Region, geometry: Geometry) -> None:
        self._corner = region.corner
        self._labels, count = ndimage.label(region.mask)
        volumes = np.zeros(count + 1)
        for image, voxel in zip(self._labels, geometry.voxel_volumes[region.box[0]], strict=True):
            volumes += np.bincount(image.ravel(), minlength=count + 1) * voxel / 1000
        self._order = np.argsort(-volumes[1:], kind="stable") + 1
        self.volumes_ml = volumes[self._order]

    def keep(self, which: np.ndarray | slice) -> Region:
        kept = np.zeros(len(self._order) + 1, bool)
        kept[self._order[which]] = True
        return Region.of(kept[self._labels], self._corner)


def fill_between(region: Region, geometry: Geometry, axis: int, progress: Progress = SILENT) -> Region:
    """Fill the empty slices between drawn ones, by blending their signed distances as the shape moves."""
    filled = region.mask.copy()
    slices = np.moveaxis(filled, axis, 0)
    depths = geometry.positions[region.box[0]] if axis == 0 else np.arange(len(slices), dtype=float)
    spacing = np.delete(geometry.spacing, axis)
    gaps = [(a, b) for a, b in pairwise(np.flatnonzero(slices.any((1, 2)))) if b - a > 1]
    for first, last in progress.over(gaps):
        ends = np.pad(slices[[first, last]], ((0, 0), (1, 1), (1, 1)))
        fields = [_distance(end, spacing) - _distance(~end, spacing) for end in ends]
        drift = np.subtract(*map(ndimage.center_of_mass, ends[::-1]))
        for index in range(first + 1, last):
            share = (depths[index] - depths[first]) / (depths[last] - depths[first])
            before, after = (
                ndimage.shift(field, part * drift, order=1, cval=field.min())
                for field, part in zip(fields, (share, share - 1), strict=True)
            )
            slices[index] = ((1 - share) * before + share * after)[1:-1, 1:-1] > 0
    return Region(region.corner, filled)


def _distance(mask: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(mask, sampling=spacing)


def _near(region: Region, geometry: Geometry, millimetres: float, progress: Progress) -> np.ndarray:
    """Slice by slice from each one's own origin, so that a ball stays round under tilt and uneven gaps."""
    places = geometry.origins[region.box[0]] @ geometry.to_frame
    near, (height, width) = region.mask.copy(), region.mask.shape[1:]
    for source in progress.over(np.flatnonzero(region.mask.any((1, 2))).tolist()):
        squared = np.square(_distance(~region.mask[source], geometry.spacing[1:]))
        offsets = places - places[source]
        for target in np.flatnonzero(np.abs(offsets[:, 0]) <= millimetres + 1e-6):
            reached = squared <= millimetres**2 - offsets[target, 0] ** 2 + 1e-6
            down, across = np.rint(offsets[target, 1:]).astype(int)
            if down or across:
                rows, columns = np.arange(height) + down, np.arange(width) + across
                reached = reached[rows.clip(0, height - 1)][:, columns.clip(0, width - 1)]
            near[target] |= reached
    return near


def _with_margin(region: Region, geometry: Geometry, millimetres: float) -> Region:
    nearest = geometry.steps.min() if len(geometry.steps) else np.inf
    lean = np.cos(np.radians(geometry.tilt_degrees))
    reach = np.ceil(millimetres / np.array([nearest, *geometry.spacing[1:] * lean])).astype(int) + 1
    corner, size = np.array(region.corner), np.array(region.mask.shape)
    before, after = np.minimum(reach, corner), np.minimum(reach, geometry.shape - corner - size)
    return Region(
        tuple((corner - before).tolist()), np.pad(region.mask, list(zip(before, after, strict=True)))
    )
