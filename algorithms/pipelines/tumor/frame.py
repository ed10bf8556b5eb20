"""Any brain MRI as the models know it: upright slabs of a cube around the head, on one scale of grey."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import ndimage

from algorithms.imaging.region import bounding_box
from algorithms.imaging.upright import Grid, Upright
from algorithms.imaging.volume import Volume

SIZE = 192
# The cube is this much wider than the head. The small slices at its ends are not blown up beyond the share.
MARGIN, SMALLEST_SHARE, WIDEST_MM = 1.06, 0.72, 250.0
SLAB_MM = 3.5
# Thicker slices than this give reformats that are too coarse to judge.
THIN_MM = 2.5
SURVEY_SIZE = 96
# From the top of the scalp to below the cerebellum of a large head.
TALLEST_CRANIUM_MM = 160
# A slab with less of the square in it than this is past the head's end.
SMALLEST_AREA = 0.04


@dataclass(frozen=True, eq=False)
class Frame:
    upright: Upright
    centre: np.ndarray
    side: float
    low: float
    """The background's value."""
    level: float
    """What lies above this is tissue."""
    head: np.ndarray
    """Coarse, on `survey`."""
    survey: Grid

    @classmethod
    def of(cls, volume: Volume) -> Frame:
        upright, scaled = Upright(volume), volume.geometry.has_scale
        acquired = upright.turn.axes.index(0)
        in_plane = [axis for axis in range(3) if axis != acquired]
        step = max(upright.size[in_plane].max(), 1e-3) / SURVEY_SIZE
        survey = list(upright.grid(step))
        if not scaled or upright.spacing[acquired] > step / 2:
            survey[acquired] = upright.places[acquired]
        coarse = _signed(volume) * upright.sampled(survey)
        low, high = np.quantile(coarse, [0.02, 0.99]).tolist()
        level = low + 0.14 * (high - low)
        head = _largest(coarse > level, acquired)
        box = bounding_box(head) if head.any() else np.s_[:, :, :]
        first, last = np.array([places[side][[0, -1]] for places, side in zip(survey, box, strict=True)]).T

        field = min(upright.size[in_plane].max(), WIDEST_MM if scaled else np.inf)
        # A neck may go on for any length, so a head that has a scale is measured across.
        widest = (last - first)[[1, 2] if scaled else in_plane].max()
        side = max(MARGIN * widest, SMALLEST_SHARE * field, 1.0)
        side = min(side, WIDEST_MM) if scaled else side
        centre = (first + last) / 2
        centre[0] = max(centre[0], last[0] - 0.47 * side)
        return cls(upright, centre, float(side), low, level, head, survey)

    @property
    def acquired(self) -> int:
        """The upright axis that the native slices advance along."""
        return self.upright.turn.axes.index(0)

    @property
    def axes(self) -> list[int]:
        """Those to look along: the acquired one, and the others if the slices are thin and cover enough."""
        upright, geometry = self.upright, self.upright.volume.geometry
        is_solid = (
            geometry.has_scale and upright.spacing.max() <= THIN_MM and upright.size.min() > self.side / 3
        )
        return [self.acquired, *(axis for axis in range(3) if is_solid and axis != self.acquired)]

    def across(self, axis: int, size: int = SIZE, widening: float = 1.0) -> np.ndarray:
        """The middles of the square's pixels along an axis."""
        return self.centre[axis] + ((np.arange(size) + 0.5) / size - 0.5) * self.side * widening

    def depths(self, axis: int) -> np.ndarray:
        """The middles of the slabs along an axis: the slices themselves, unless those are thin."""
        places, upright = self.upright.places[axis], self.upright
        if upright.volume.geometry.has_scale and upright.spacing[axis] < 0.8 * SLAB_MM and len(places) > 2:
            places = np.linspace(0, places[-1], max(2, round(places[-1] / SLAB_MM) + 1))
        return places

    def grid(self, axis: int, size: int = SIZE, widening: float = 1.0) -> Grid:
        return [self.depths(a) if a == axis else self.across(a, size, widening) for a in range(3)]

    def slabs(self, axis: int, size: int = SIZE, widening: float = 1.0) -> np.ndarray:
        """(n, size, size), as people look at them, with the background 0."""
        grid, upright = self.grid(axis, size, widening), self.upright
        values = (_signed(upright.volume) * upright.sampled(grid) - self.low).clip(0)
        for other in range(3):
            outside = (
                np.abs(grid[other] - upright.size[other] / 2) > (upright.size + upright.spacing)[other] / 2
            )
            np.moveaxis(values, other, 0)[outside] = 0
        return as_seen(values, axis)

    def shows_head(self, slabs: np.ndarray) -> np.ndarray:
        return np.mean(slabs[:, ::4, ::4] > self.level - self.low, (1, 2)) >= SMALLEST_AREA

    def in_cranium(self, heights: np.ndarray) -> np.ndarray:
        """A scan may run on into the neck, of which the models have seen little."""
        geometry = self.upright.volume.geometry
        if not (geometry.has_scale and geometry.has_orientation and self.head.any()):
            return np.ones(len(heights), bool)
        return heights >= self.survey[0][self.head.any((1, 2))].max() - TALLEST_CRANIUM_MM

    @cached_property
    def extents(self) -> np.ndarray:
        """Of the head, along each axis."""
        return np.array(
            [np.ptp(p[s]) if s.stop else 0 for p, s in zip(self.survey, bounding_box(self.head), strict=True)]
        )


def as_seen(values: np.ndarray, axis: int) -> np.ndarray:
    """Upright axes to images across one of them. The top of the head is at the top."""
    return values if axis == 0 else np.moveaxis(values, axis, 0)[:, ::-1]


def as_upright(images: np.ndarray, axis: int) -> np.ndarray:
    return images if axis == 0 else np.moveaxis(images[:, ::-1], 0, axis)


def channels(images: torch.Tensor) -> torch.Tensor:
    """MR values have no scale, so each image is measured against its own tissue."""
    size = images.shape[-1]
    top = images[:, ::3, ::3].flatten(1).quantile(0.995, 1).clamp(min=1e-9)[:, None, None]
    middle = images[:, size // 5 : -size // 5 : 3, size // 5 : -size // 5 : 3]
    tissue = torch.where(middle > 0.1 * top, middle, torch.nan).flatten(1).nanquantile(0.55, 1)[:, None, None]
    relative = images / torch.where(tissue.isnan(), top / 2, tissue)
    views = (
        relative.clamp(0, 3.2) / 3.2,
        ((relative - 0.4) / 1.4).clamp(0, 1),
        (images / top).clamp(0, 1.2) / 1.2,
    )
    return torch.stack(views, 1) * 5 - 1.8


def _signed(volume: Volume) -> int:
    return -1 if volume.acquisition.inverted else 1


def _largest(tissue: np.ndarray, acquired: int) -> np.ndarray:
    """The head, without lettering, frames and noise."""
    size = [1 if axis == acquired else 3 for axis in range(3)]
    pieces, count = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(tissue, size), size))
    sizes = np.bincount(pieces.ravel())[1:]
    # The dark skull can part the scalp from the brain.
    return np.isin(pieces, 1 + np.flatnonzero(sizes >= 0.04 * sizes.max())) if count else tissue
