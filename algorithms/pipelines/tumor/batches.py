"""Training batches in which contrast, sharpness and zoom say nothing of the label."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage

from algorithms.imaging.upright import resampled
from algorithms.pipelines.tumor import synthetic
from algorithms.pipelines.tumor.frame import Frame, as_seen
from algorithms.pipelines.tumor.task import PITUITARY, TUMOR
from algorithms.progress import Progress
from algorithms.training.augment import choose, moved
from algorithms.training.samples import Sample, patient_numbers

KINDS = len(TUMOR.kinds)
REAL, PASTED, HEALTHY, HEALED, GLANDS = 10, 1, 2, 2, 2
BATCH = REAL + PASTED + HEALTHY + HEALED + GLANDS
# Slices are kept with room around them to move in.
STORED, WIDENING = 240, 1.16
LOOKALIKES, THUMBNAIL_STEP = 6, 8
DECOY_SHARE, RESIZED_SHARE = 0.12, 0.15
# Radii, in pixels of about 1.1 mm.
GLAND_PIXELS, AXIAL_GLAND_PIXELS, SMALLEST_ADENOMA_PIXELS = (2.5, 4.3), (3.5, 5.8), 6.5


class Row(NamedTuple):
    image: np.ndarray
    mask: np.ndarray
    present: bool
    kinds: np.ndarray
    """Shares that sum to how much the type counts: 1, or 0 if it is unknown."""
    outlined: bool = True


class Batch(NamedTuple):
    images: torch.Tensor
    masks: torch.Tensor
    present: torch.Tensor
    kinds: torch.Tensor
    outlined: torch.Tensor


class Batches:
    def __init__(self, samples: Sequence[Sample], progress: Progress) -> None:
        self.labels = np.array([sample.labels for sample in samples])
        self.images = np.empty((len(samples), STORED, STORED), np.float16)
        self._masks, self._planes = (
            np.zeros(self.images.shape, bool),
            np.array([s.columns.get("plane", "").lower() for s in samples]),
        )
        for index, sample in enumerate(progress.over(samples)):
            frame = Frame.of(sample.image())
            image = frame.slabs(frame.acquired, STORED, WIDENING)[0]
            self.images[index] = (image / synthetic.tissue_level(image)).clip(0, 20)
            if sample.mask and self.labels[index, -1] == 0:
                upright, grid = frame.upright, frame.grid(frame.acquired, STORED, WIDENING)
                mask = upright.turn.apply(sample.checked_mask(upright.volume.geometry.shape[1:])[None])
                self._masks[index] = as_seen(resampled(mask, upright.places, grid), frame.acquired)[0] >= 0.5
        self._positive, self.outlined = self.labels[:, -1] == 0, np.asarray(self._masks.any((1, 2)))
        self._midlines: dict[int, tuple[float, float] | None] = {}
        thumbnails = ndimage.uniform_filter(
            self.images[:, ::2, ::2].clip(0, 1.5).astype(np.float32), (1, 4, 4)
        )
        self._thumbnails = thumbnails[:, :: THUMBNAIL_STEP // 2, :: THUMBNAIL_STEP // 2].reshape(
            len(samples), -1
        )
        self._patients = patient_numbers(samples)

        # A patient's many slices are much alike, and common kinds would crowd out rare ones.
        alike = np.bincount(self._patients)[self._patients].clip(4) ** -0.3
        kinds = np.nan_to_num(self.labels[:, :KINDS])
        rarity = np.where(kinds.any(1), kinds @ (alike @ kinds).clip(1) ** -0.2, alike.sum() ** -0.2)
        self._chances = {
            "positive": self._positive * alike * rarity,
            "outlined": self.outlined * alike * rarity,
            "adenoma": self.outlined * alike * kinds[:, PITUITARY],
            "healthy": ~self._positive * alike,
        }

    def draw(self, random: np.random.Generator, size: int) -> Batch:
        rows = [self._real(index, random) for index in choose(self._chances["positive"], REAL, random)]
        rows += [self._pasted(index, random) for index in choose(self._chances["outlined"], PASTED, random)]
        rows += [self._healthy(index, random) for index in choose(self._chances["healthy"], HEALTHY, random)]
        rows += [self._healed(index, random) for index in choose(self._chances["outlined"], HEALED, random)]
        rows += [self._gland(index, random) for index in choose(self._chances["adenoma"], GLANDS, random)]
        images, masks, present, kinds, outlined = map(np.array, zip(*rows, strict=True))
        count = len(rows)
        scales = np.exp(
            random.normal(0, 0.1, (count, 1)).clip(-0.25, 0.25) + random.normal(0, 0.04, (count, 2))
        )
        scales[:, 0] *= random.choice([-1, 1], count)
        centres, angles = random.normal(0, 0.04, (count, 2)), random.normal(0, 0.17, count)
        layers = moved(np.stack([images, masks], 1), size, centres, angles, scales / WIDENING, 0.03, random)
        seen = np.array([synthetic.rescanned(image, random) for image in layers[:, 0]])
        present &= ~outlined | (layers[:, 1].sum((1, 2)) > 1)
        parts = seen, layers[:, 1].copy(), present.astype(np.float32), kinds.astype(np.float32), outlined
        return Batch(*map(torch.from_numpy, parts))

    def mirrored(self, index: int, random: np.random.Generator) -> np.ndarray | None:
        """A tumor's slice with its healthy half on both sides, if it has one."""
        image = self.images[index].astype(np.float32)
        if index not in self._midlines:
            self._midlines[index] = None if self._planes[index] == "sagittal" else synthetic.midline(image)
        side = synthetic.healthy_side(line := self._midlines[index], self._masks[index])
        return synthetic.mirrored(image, line, side, random) if line and side else None

    def _healed(self, index: int, random: np.random.Generator) -> Row:
        """A tumor's slice without the tumor: mirrored, or else patched from a like head."""
        if (image := self.mirrored(index, random)) is not None:
            return _negative(image)
        image, tumor = self.images[index].astype(np.float32), self._masks[index]
        if (donor := self._lookalike_image(index, self.outlined, tumor, random)) is not None:
            return _negative(synthetic.patched(image, donor, tumor, 4 + np.sqrt(tumor.sum()) / 4))
        healthy = choose(self._chances["healthy"], 1, random)
        return self._healthy(healthy[0], random) if healthy else _negative(np.zeros_like(image))

    def _real(self, index: int, random: np.random.Generator) -> Row:
        image, tumor = self.images[index].astype(np.float32), self._masks[index]
        if self.outlined[index] and random.random() < DECOY_SHARE:
            # A seam elsewhere, or a seam would mean that there is no tumor.
            decoy = self._masks[choose(self._chances["outlined"], 1, random)[0]]
            is_clear = not (ndimage.maximum_filter(decoy[::4, ::4], 9) & tumor[::4, ::4]).any()
            if is_clear and (donor := self._lookalike_image(index, self.outlined, decoy, random)) is not None:
                image = synthetic.patched(image, donor, decoy, 6)
        # Likewise a tumor of another size, or the stretched tissue would mean that there is none.
        if self.outlined[index] and random.random() < RESIZED_SHARE:
            radius = synthetic.radius_of(tumor) * random.uniform(0.5, 1.3)
            image, tumor = synthetic.resized(image, tumor, max(radius, SMALLEST_ADENOMA_PIXELS))
        return Row(image, tumor, True, np.nan_to_num(self.labels[index, :KINDS]), self.outlined[index])

    def _healthy(self, index: int, random: np.random.Generator) -> Row:
        image = self.images[index].astype(np.float32)
        return _negative(synthetic.restyled(image, random) if random.random() < 0.7 else image)

    def _pasted(self, index: int, random: np.random.Generator) -> Row:
        donor, tumor = self.images[index].astype(np.float32), self._masks[index]
        if (
            random.random() < 0.35
            or (host := self._lookalike_image(index, ~self._positive, tumor, random)) is None
        ):
            host = self._healed(index, random).image
        elif random.random() < 0.7:
            host = synthetic.restyled(host, random)
        shows = np.median(donor[tumor]) > 1.2
        if shows and random.random() < 0.5 and (elsewhere := synthetic.displaced(donor, tumor, host, random)):
            # It is none of the known types there, which teaches the network to say that it is unsure.
            return Row(
                synthetic.with_tumor(host, *elsewhere, 2), elsewhere[1], True, np.full(KINDS, 0.5 / KINDS)
            )
        image = synthetic.with_tumor(host, donor, tumor, random.uniform(6, 25))
        return Row(image, tumor, True, 0.5 * np.nan_to_num(self.labels[index, :KINDS]))

    def _gland(self, index: int, random: np.random.Generator) -> Row:
        """A normal pituitary. Nearly every labelled slice through the sella has an adenoma, so it is made."""
        image, tumor, choice = self.images[index].astype(np.float32), self._masks[index], random.random()
        is_axial = self._planes[index] == "axial"
        if is_axial and random.random() < 0.5 and (base := self._skull_base(tumor, random)) is not None:
            return _negative(base)
        if choice < 0.4 and synthetic.radius_of(tumor) >= SMALLEST_ADENOMA_PIXELS:
            radius = random.uniform(*(AXIAL_GLAND_PIXELS if is_axial else GLAND_PIXELS))
            return _negative(synthetic.resized(image, tumor, radius)[0])
        among = self.outlined & (self.labels[:, PITUITARY] == 0) if choice > 0.7 else ~self._positive
        if (other := self._lookalike(index, among, tumor, random)) is None:
            return self._healed(index, random)
        if self._positive[other]:
            return self._real(other, random)
        return _negative(synthetic.enhanced_at(self._healthy(other, random).image, tumor, random))

    def _skull_base(self, sella: np.ndarray, random: np.random.Generator) -> np.ndarray | None:
        for index in choose(self._chances["healthy"] * (self._planes == "axial"), LOOKALIKES, random):
            if (
                image := synthetic.with_clivus(self.images[index].astype(np.float32), sella, random)
            ) is not None:
                return image
        return None

    def _lookalike_image(
        self, index: int, among: np.ndarray, clear: np.ndarray, random: np.random.Generator
    ) -> np.ndarray | None:
        other = self._lookalike(index, among, clear, random)
        return None if other is None else self.images[other].astype(np.float32)

    def _lookalike(
        self, index: int, among: np.ndarray, clear: np.ndarray, random: np.random.Generator
    ) -> int | None:
        """Another patient's slice that looks like this one, and has no tumor in or near a region."""
        others = np.flatnonzero(
            among & (self._patients != self._patients[index]) & (self._planes == self._planes[index])
        )
        nearest = others[
            np.square(self._thumbnails[others] - self._thumbnails[index]).sum(1).argsort()[: 10 * LOOKALIKES]
        ]
        near = ndimage.maximum_filter(clear[::4, ::4], 15)
        fitting = nearest[~(self._masks[nearest, ::4, ::4] & near).any((1, 2))][:LOOKALIKES]
        return int(random.choice(fitting)) if len(fitting) else None


def _negative(image: np.ndarray) -> Row:
    return Row(image, np.zeros(image.shape, bool), False, np.zeros(KINDS))
