"""A nodule's outline in 3D, from the 2D network's outlines in three planes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from algorithms.imaging.region import Region, bounding_box
from algorithms.imaging.upright import Upright, resampled
from algorithms.pipelines.nodule.patches import FIELD_MM, cut_patch, patch_grid

SIZE = 80
# The network has seen few nodules of a larger radius, so a larger one is shown to it from further away.
LARGEST_RADIUS_MM = 11.0
SECTIONS, CLOSEST_SECTIONS_MM, TRIES = 7, 1.2, 3
# No plane can outvote the other two. The axial one is the sharpest.
PLANE_WEIGHTS = (0.42, 0.29, 0.29)
SHARES_GRID = 48

Outliner = Callable[[np.ndarray], np.ndarray]
"""From (n, SIZE, SIZE) patches to the probabilities of their middle's outline."""


class Outline(NamedTuple):
    region: Region
    centre: np.ndarray
    """A place."""


def zoom_for(radius: float) -> float:
    return max(1.0, radius / LARGEST_RADIUS_MM)


def outline_at(upright: Upright, place: np.ndarray, radius: float, outliner: Outliner) -> Outline:
    low, high, zoom = _bounds(upright, place, zoom_for(radius), outliner)
    centre, margin = (low + high) / 2, 0.15 * (high - low) + zoom
    low, high = low - margin, high + margin
    grid = [np.linspace(*ends, SHARES_GRID) for ends in zip(low, high, strict=True)]
    shares = np.zeros((SHARES_GRID,) * 3, np.float32)
    for axis, weight in enumerate(PLANE_WEIGHTS):
        count = int(np.clip((high - low)[axis] / CLOSEST_SECTIONS_MM, 3, SECTIONS + 2 * (axis == 0)))
        depths = np.linspace(low[axis], high[axis], count + 2)
        middles = np.where(np.arange(3) == axis, depths[1:-1, None], centre)
        sections = outliner(np.array([cut_patch(upright, middle, axis, SIZE, zoom) for middle in middles]))
        known = list(patch_grid(centre, axis, sections.shape[-1], zoom))
        known[axis] = depths
        shares += weight * resampled(
            np.moveaxis(np.pad(sections, ((1, 1), (0, 0), (0, 0))), 0, axis), known, grid
        )
    native = upright.on_voxels(shares * ndimage.maximum_filter(_middle_piece(shares), 5), grid)
    mask = native > min(0.5, 0.65 * float(native.max()))
    return Outline(upright.region(mask, upright.box(grid)), centre)


def _bounds(
    upright: Upright, place: np.ndarray, zoom: float, outliner: Outliner
) -> tuple[np.ndarray, np.ndarray, float]:
    """The box that three planes through a spot agree on, looked at again while that moves or does not fit."""
    for _ in range(TRIES):
        sections = outliner(np.array([cut_patch(upright, place, axis, SIZE, zoom) for axis in range(3)]))
        ends = np.full((3, 3, 2), np.nan)
        for axis, section in enumerate(sections):
            box = bounding_box(_middle_piece(section))
            ends[axis, np.arange(3) != axis] = [[side.start, side.stop] for side in box]
        low, high = place + (np.nanmean(ends, 0).T / sections.shape[-1] - 0.5) * FIELD_MM * zoom
        wanted = zoom_for(float((high - low).max()) / 2)
        if np.abs((low + high) / 2 - place).max() < 1.5 * zoom and 0.7 < wanted / zoom < 1.15:
            break
        place, zoom = (low + high) / 2, wanted * (1.2 if wanted > 1.15 * zoom else 1)
    return low, high, zoom_for(float((high - low).max()) / 2)


def _middle_piece(shares: np.ndarray) -> np.ndarray:
    """Of what passes one half, or half of the peak if nothing does, the piece nearest the middle."""
    pieces, _ = ndimage.label(shares >= min(0.5, shares.max() / 2))
    voxels = np.argwhere(pieces)
    nearest = voxels[np.square(voxels - (np.array(shares.shape) - 1) / 2).sum(1).argmin()]
    return pieces == pieces[tuple(nearest)]
