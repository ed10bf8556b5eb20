"""From what each slab showed, in one plane or three, to the lesions that they agree on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from algorithms.imaging.region import Region
from algorithms.imaging.upright import Grid, resampled
from algorithms.pipelines.tumor.frame import Frame, as_upright
from algorithms.pipelines.tumor.task import PITUITARY

# A lesion should show over about this depth. A slab that sees nothing counts as this likely, and no less.
AGREEMENT_MM, LEAST_LIKELY = 10.0, 0.03
NEARBY_CELLS, HEAT_CELLS = 5, 32
OUTLINE_THRESHOLD, FAINTEST_OUTLINE = 0.5, 0.1
# An adenoma counts as large from this height. Below it, the model can't tell one from the gland.
TALLEST_GLAND_MM = 10.0
# A mass is seldom less deep than this share of its width. What one slab alone mistakes for one is.
FLATTEST, DOUBT = 0.25, 0.3


class Look(NamedTuple):
    """The slabs along one axis."""

    axis: int
    probabilities: np.ndarray
    outlines: np.ndarray
    """(n, size, size) probabilities."""


class Lesion(NamedTuple):
    probabilities: np.ndarray
    region: Region


class _Piece(NamedTuple):
    presence: float
    kinds: np.ndarray
    shares: np.ndarray
    grid: Grid


@dataclass
class Agreement:
    """On the grid of the first look, which is along the acquired axis."""

    frame: Frame
    looks: Sequence[Look]

    def __post_init__(self) -> None:
        self.grid = self._grid(self.looks[0])
        self.outline = np.mean([self._on_grid(look, look.outlines) for look in self.looks], 0)
        self._strength = np.mean([self._on_grid(look, _strength(look)) for look in self.looks], 0)
        self.belief = self._agreed(self._strength).copy()
        self._pieces = list(self._find_pieces())

    @property
    def slabs(self) -> np.ndarray:
        """The first look's probabilities, as far as neighbours and other planes bear them out."""
        first = self.looks[0]
        return with_presence(first.probabilities, np.moveaxis(self.belief, first.axis, 0).max((1, 2)))

    @property
    def heat(self) -> tuple[np.ndarray, Grid]:
        grid = self.frame.grid(self.looks[0].axis, HEAT_CELLS)
        return resampled(np.minimum(self._strength, self.belief), self.grid, grid).clip(0, 1), grid

    def lesions(self, threshold: float) -> Iterator[Lesion]:
        """The likeliest first, and of those that are as sure as can be, the largest."""
        for piece in sorted(self._pieces, key=lambda each: (-each.presence, -each.shares.sum())):
            if piece.presence < threshold:
                return
            native = self.frame.upright.on_voxels(piece.shares, piece.grid)
            mask = native > min(OUTLINE_THRESHOLD, OUTLINE_THRESHOLD * float(native.max()) / 0.9)
            if not (region := self.frame.upright.region(mask, self.frame.upright.box(piece.grid))).is_empty:
                yield Lesion(with_presence(piece.kinds, np.array(piece.presence)), region)

    def _find_pieces(self) -> Iterator[_Piece]:
        """The belief in what is no larger than a healthy gland, or too flat, is lowered on the way."""
        pieces, _ = ndimage.label(
            self.outline > min(FAINTEST_OUTLINE, self.outline.max() / 2), np.ones((3, 3, 3))
        )
        for number, box in enumerate(ndimage.find_objects(pieces), 1):
            around = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
            shares = self.outline[around] * np.isin(pieces[around], (0, number))
            grid = [places[side] for places, side in zip(self.grid, around, strict=True)]
            kinds = self._kinds(shares, grid)
            is_gland = kinds[:-1].argmax() == PITUITARY and self._height(shares) < TALLEST_GLAND_MM
            if is_gland or self._is_flat(shares):
                near = tuple(
                    slice(max(side.start - NEARBY_CELLS // 2, 0), side.stop + NEARBY_CELLS // 2)
                    for side in box
                )
                self.belief[near] *= np.where(np.isin(pieces[near], (0, number)), DOUBT, 1)
            yield _Piece(float(self.belief[box][pieces[box] == number].max()), kinds, shares, grid)

    def _height(self, shares: np.ndarray) -> float:
        """From head to foot. It is not known of one slice, or without a scale."""
        geometry = self.frame.upright.volume.geometry
        if not geometry.has_scale or geometry.shape[0] == 1:
            return np.inf
        return np.count_nonzero(shares.max((1, 2)) > shares.max() / 2) * float(
            np.median(np.diff(self.grid[0]))
        )

    def _is_flat(self, shares: np.ndarray) -> bool:
        """Not if it reaches an end of the stack, past which it may go on."""
        axis, geometry = self.looks[0].axis, self.frame.upright.volume.geometry
        areas = np.moveaxis(shares > shares.max() / 2, axis, 0).sum((1, 2))
        if not geometry.has_scale or areas[0] or areas[-1]:
            return False
        width = 2 * np.sqrt(areas.max() / np.pi) * self.frame.side / self.looks[0].outlines.shape[-1]
        return bool(np.count_nonzero(areas) * np.median(np.diff(self.grid[axis])) < FLATTEST * width)

    def _grid(self, look: Look) -> Grid:
        return self.frame.grid(look.axis, look.outlines.shape[-1])

    def _on_grid(self, look: Look, images: np.ndarray) -> np.ndarray:
        values = as_upright(images, look.axis)
        values = values if look is self.looks[0] else resampled(values, self._grid(look), self.grid)
        return values * self.frame.in_cranium(self.grid[0])[:, None, None]

    def _agreed(self, strength: np.ndarray) -> np.ndarray:
        """A tumor goes on into the next slab, and what only looks like one seldom does."""
        axis = self.looks[0].axis
        near = ndimage.maximum_filter(strength, [1 if a == axis else NEARBY_CELLS for a in range(3)])
        depths = self.grid[axis]
        if len(depths) < 2 or not self.frame.upright.volume.geometry.has_scale:
            return strength
        count = int(np.clip(round(AGREEMENT_MM / np.median(np.diff(depths))), 2, min(3, len(depths))))
        logits = special.logit(near.clip(LEAST_LIKELY, 1 - 1e-3))
        means = np.moveaxis(np.lib.stride_tricks.sliding_window_view(logits, count, axis).mean(-1), axis, 0)
        best = np.full((len(depths), *means.shape[1:]), -np.inf, np.float32)
        for shift in range(count):
            np.maximum(best[shift : shift + len(means)], means, out=best[shift : shift + len(means)])
        return np.minimum(near, special.expit(np.moveaxis(best, 0, axis)))

    def _kinds(self, shares: np.ndarray, grid: Grid) -> np.ndarray:
        """The mean over all slabs through a lesion, by its area in each, so that discord shows as doubt."""
        total = np.zeros(self.looks[0].probabilities.shape[1])
        for look in self.looks:
            areas = np.moveaxis(shares, look.axis, 0).sum((1, 2))
            weights = np.interp(self.frame.depths(look.axis), grid[look.axis], areas, 0, 0)
            total += weights / max(weights.sum(), 1e-9) @ look.probabilities
        return total


def with_presence(probabilities: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """The same odds between the types, and another probability that there is a tumor at all."""
    kinds = probabilities[..., :-1].astype(np.float64) + 1e-12
    presence = presence[..., None].astype(np.float64)
    return np.concatenate([kinds / kinds.sum(-1, keepdims=True) * presence, 1 - presence], -1)


def _strength(look: Look) -> np.ndarray:
    """Each outline, scaled so that its peak is its slab's probability of a tumor."""
    peaks = look.outlines.max((1, 2)).clip(1e-12)
    return look.outlines * ((1 - look.probabilities[:, -1]) / peaks).astype(np.float32)[:, None, None]
