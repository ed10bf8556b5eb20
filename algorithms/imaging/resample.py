"""Putting a stack with uneven gaps on an even grid, for what can hold nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume

# In voxels: an offset smaller than this is rounding, and is not worth blurring a slice for.
_NEGLIGIBLE = 0.01


def even_grid(geometry: Geometry) -> Geometry:
    """The same pixels and tilt, from the first slice to the last, at about the smallest step."""
    if geometry.is_regular:
        return geometry
    steps, count = geometry.steps, geometry.shape[0]
    # Bounded, or two slices that nearly coincide would ask for thousands.
    most, smallest_steps = max(4 * count, 256), steps.sum() / steps.min()
    if steps.min() < 0.8 * steps.mean():
        count = min(round(smallest_steps) + 1, most)
    if len(dropped_slices(geometry, grid := _spread(geometry, count))):
        # With a step below the smallest, each slice is the nearest to one of the grid.
        return _spread(geometry, min(int(smallest_steps) + 2, most))
    return grid


def dropped_slices(geometry: Geometry, grid: Geometry) -> np.ndarray:
    """The slices that come back as a neighbour after a round trip through an even grid."""
    there, back = nearest_slices(geometry, grid), nearest_slices(grid, geometry)
    return np.flatnonzero(back[there] != np.arange(geometry.shape[0]))


def nearest_slices(grid: Geometry, other: Geometry) -> np.ndarray:
    places = np.interp(grid.positions, other.positions, np.arange(other.shape[0]))
    return np.floor(places + 0.5 + 1e-6).astype(np.intp)


def _spread(geometry: Geometry, count: int) -> Geometry:
    origins = np.linspace(geometry.origins[0], geometry.origins[-1], count)
    return replace(geometry, origins=origins, thickness=geometry.steps.sum() / (count - 1))


def resample_evenly(volume: Volume) -> Volume:
    """Linear interpolation onto `even_grid`. Next to padding or an unreadable slice, the nearest voxel."""
    grid = even_grid(volume.geometry)
    if grid is volume.geometry:
        return volume
    voxels = np.empty((grid.shape[0], *volume.voxels.shape[1:]), volume.voxels.dtype)
    unreadable = []
    for target, neighbours in enumerate(_neighbours(volume.geometry, grid)):
        nearest, _, offset = neighbours[0]
        voxels[target] = _shifted(volume.voxels[nearest], offset, order=0)
        if nearest in volume.unreadable:
            unreadable.append(target)
        if any(index in volume.unreadable for index, _, _ in neighbours):
            continue
        blend = np.zeros(voxels.shape[1:])
        for index, weight, offset in neighbours:
            image = volume.voxels[index]
            blend += weight * _shifted(np.where(volume.scanned(image), image, np.nan), offset, order=1)
        rounded = blend if voxels.dtype.kind == "f" else np.rint(blend)
        with np.errstate(invalid="ignore"):
            np.copyto(voxels[target], rounded, where=~np.isnan(blend), casting="unsafe")
    return replace(volume, voxels=voxels, geometry=grid, unreadable=tuple(unreadable))


def resample_labels_evenly(labels: np.ndarray, geometry: Geometry) -> tuple[np.ndarray, Geometry]:
    """The nearest label for each voxel of `even_grid`."""
    grid = even_grid(geometry)
    if grid is geometry:
        return labels, geometry
    resampled = np.empty(grid.shape, labels.dtype)
    for target, ((nearest, _, offset), *_) in enumerate(_neighbours(geometry, grid)):
        resampled[target] = _shifted(labels[nearest], offset, order=0)
    return resampled, grid


def _neighbours(source: Geometry, grid: Geometry) -> Iterator[list[tuple[int, float, np.ndarray]]]:
    """For each slice of the grid, the source slices around it, nearest first: index, weight, and offset.

    The offset, in rows and columns, is zero unless the source's origins stray from a straight line.
    """
    to_plane = np.linalg.pinv(np.array([source.row_step, source.column_step]))
    along = (source.positions - source.positions[0]) / (source.positions[-1] - source.positions[0])
    on_line = source.origins[0] + along[:, None] * (source.origins[-1] - source.origins[0])
    offsets = (source.origins - on_line) @ to_plane
    for place in np.interp(grid.positions, source.positions, np.arange(len(along))):
        nearest = round(place)
        away = abs(place - nearest)
        if away < _NEGLIGIBLE / 10:
            yield [(nearest, 1.0, offsets[nearest])]
        else:
            other = nearest + (1 if place > nearest else -1)
            yield [(nearest, 1 - away, offsets[nearest]), (other, away, offsets[other])]


def _shifted(image: np.ndarray, offset: np.ndarray, order: int) -> np.ndarray:
    if np.abs(offset).max() < _NEGLIGIBLE:
        return image
    from scipy import ndimage

    return ndimage.shift(image, (*offset, 0)[: image.ndim], order=order, mode="nearest")
