"""Training patches: nodules, what only looks like one, and both as other scanners and planes show them."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from algorithms.pipelines.nodule.chest import LIMITS_HU
from algorithms.pipelines.nodule.patches import FIELD_MM, USUAL_PIXEL_MM
from algorithms.progress import Progress
from algorithms.training.augment import choose, moved
from algorithms.training.samples import Sample

NODULES, NORMAL, BESIDE = 32, 23, 9
BATCH = NODULES + NORMAL + BESIDE
STORED = 96
LOW, HIGH = LIMITS_HU
# A spot beside a nodule is taken for normal from this far off its edge, and this far from the patch's end.
CLEAR_MM, INSIDE_MM, SPOTS = 4.0, 11.0, 5
LARGE_RADIUS_MM, ASTRAY_SHARE = 6.0, 0.2
RESCALED_SHARE, REFORMATTED_SHARE, COMPRESSED_SHARE = 0.2, 0.2, 0.4


class Batch(NamedTuple):
    patches: torch.Tensor
    masks: torch.Tensor
    outlined: torch.Tensor
    labels: torch.Tensor
    """Normal, benign and malignant. NaN where unknown."""
    ratings: torch.Tensor
    """The readers' mean, from 1 to 5, or NaN."""


class Batches:
    def __init__(self, samples: Sequence[Sample], progress: Progress) -> None:
        self.labels, self._ratings = (
            np.array([s.labels for s in samples]),
            np.array([*map(mean_rating, samples)]),
        )
        self.images = np.empty((len(samples), STORED, STORED), np.float16)
        self.masks, self.pixel_mm = np.zeros(self.images.shape, bool), np.empty(len(samples))
        self._spots: dict[int, np.ndarray] = {}
        for index, sample in enumerate(progress.over(samples)):
            volume = sample.image()
            image, geometry = np.nan_to_num(volume.grey[0], nan=LOW).clip(LOW, HIGH), volume.geometry
            self.pixel_mm[index] = geometry.spacing[1:].mean() if geometry.has_scale else USUAL_PIXEL_MM
            self.images[index] = _centred(image, "reflect")
            if sample.mask and self.labels[index, 0] == 0:
                self.masks[index] = _centred(sample.checked_mask(image.shape), "constant")
                if len(spots := self._spots_beside(index, min(*image.shape, STORED))):
                    self._spots[index] = spots
        self.outlined = np.asarray(self.masks.any((1, 2)))
        self.radii = np.sqrt(self.masks.sum((1, 2)) / np.pi) * self.pixel_mm
        typed = np.where(np.isnan(self.labels[:, 2]), 0.7, 1 + 0.6 * np.nan_to_num(self.labels[:, 2]))
        self._chances = {
            "nodule": (self.labels[:, 0] == 0) * typed * np.where(self.outlined, 1, 0.8),
            "normal": 1.0 * (self.labels[:, 0] == 1),
            "beside": 1.0 * np.isin(np.arange(len(samples)), list(self._spots)),
        }

    def draw(self, random: np.random.Generator, size: int) -> Batch:
        kinds = (("nodule", NODULES), ("normal", NORMAL), ("beside", BESIDE))
        nodules, normal, beside = (choose(self._chances[kind], count, random) for kind, count in kinds)
        rows = np.array([*nodules, *normal, *beside])
        count, pixel_mm = len(rows), self.pixel_mm[rows, None]
        labels, ratings, outlined = self.labels[rows], self._ratings[rows], self.outlined[rows]
        shifts = random.normal(0, 1, (count, 2)) * (0.5 + 0.1 * self.radii[rows, None]) / pixel_mm
        # A search may land anywhere on a large nodule, even on its rim, which then says only that it is one.
        astray = (self.radii[rows] > LARGE_RADIUS_MM) & (random.random(count) < ASTRAY_SHARE)
        angles, reach = (
            random.uniform(0, 2 * np.pi, count),
            self.radii[rows] * random.uniform(0.5, 1.25, count),
        )
        shifts[astray] = (np.column_stack([np.cos(angles), np.sin(angles)]) * reach[:, None] / pixel_mm)[
            astray
        ]
        labels[astray, 1:], ratings[astray], outlined[astray] = np.nan, np.nan, False
        for row, index in enumerate(beside, count - len(beside)):
            shifts[row] = random.choice(self._spots[index]) + random.normal(0, 0.7, 2)
            labels[row], ratings[row], outlined[row] = (1, 0, 0), np.nan, False

        # Size is most of what says malignant, so a patch at another scale teaches only the outline.
        rescaled = outlined & (random.random(count) < RESCALED_SHARE)
        zooms = np.where(rescaled, random.uniform(-0.6, 0.35, count), random.normal(0, 0.04, count))
        labels[rescaled, 1:], ratings[rescaled] = np.nan, np.nan
        scales = FIELD_MM / (STORED * pixel_mm) * np.exp(zooms[:, None] + random.normal(0, 0.04, (count, 2)))
        scales[:, 0] *= random.choice([-1, 1], count)
        images = np.array([self._rescanned(index, random) for index in rows.tolist()])
        layers = np.stack([images - LOW, self.masks[rows]], 1)
        layers = moved(
            layers, size, shifts * 2 / STORED, random.uniform(0, 2 * np.pi, count), scales, 0.008, random
        )
        parts = layers[:, 0] + LOW, layers[:, 1].copy(), outlined, labels, ratings.astype(np.float32)
        return Batch(*map(torch.from_numpy, parts))

    def _spots_beside(self, index: int, real_size: int) -> np.ndarray:
        """(x, y) offsets of the roundest vessels. They share the nodule's scanner and format."""
        image, pixel_mm = self.images[index].astype(np.float32).clip(None, 50), self.pixel_mm[index]
        radius = np.sqrt(self.masks[index].sum() / np.pi) * pixel_mm
        blobs = ndimage.gaussian_filter(image, 1 / pixel_mm) - ndimage.gaussian_filter(image, 2.5 / pixel_mm)
        clear = ~ndimage.maximum_filter(
            self.masks[index], 1 + 2 * round((CLEAR_MM + 0.4 * radius) / pixel_mm)
        )
        peaks = np.argwhere((blobs == ndimage.maximum_filter(blobs, 5)) & (blobs > 25) & clear)
        offsets = peaks - (STORED - 1) / 2
        inside = np.abs(offsets).max(1, initial=0) <= real_size / 2 - INSIDE_MM / pixel_mm
        order = np.argsort(-blobs[tuple(peaks[inside].T)])[:SPOTS]
        return offsets[inside][order, ::-1] if self.masks[index].any() else np.empty((0, 2))

    def _rescanned(self, index: int, random: np.random.Generator) -> np.ndarray:
        image = self.images[index].astype(np.float32)
        if (choice := random.random()) < REFORMATTED_SHARE:
            image = ndimage.gaussian_filter1d(
                image, random.uniform(0.5, 1.6) / self.pixel_mm[index], random.integers(2)
            )
        elif choice < 0.55:
            image += random.uniform(-1, 0.7) * (image - ndimage.uniform_filter(image, 3))
        if random.random() < 0.3:
            image += random.uniform(0, 50) * random.standard_normal(image.shape, np.float32)
        image = (image + random.normal(0, 12)).clip(LOW, HIGH)
        # The labelled negatives were all JPEG once, which must not be what tells them.
        return (
            _compressed(image, random)
            if self.outlined[index] and random.random() < COMPRESSED_SHARE
            else image
        )


def mean_rating(sample: Sample) -> float:
    ratings = [
        int(digit) for digit in re.findall(r"(?<![\d.])[1-5](?![\d.])", sample.columns.get("ratings", ""))
    ]
    return float(np.mean(ratings)) if ratings else np.nan


def _centred(image: np.ndarray, mode: str) -> np.ndarray:
    top, left = (max(0, (size - STORED) // 2) for size in image.shape)
    image = image[top : top + STORED, left : left + STORED]
    margins = [((STORED - size) // 2, (STORED - size + 1) // 2) for size in image.shape]
    return np.pad(image, margins, mode)  # type: ignore[call-overload]


def _compressed(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    file, gain = io.BytesIO(), 255 / (HIGH - LOW)
    Image.fromarray(((image - LOW) * gain).round().astype(np.uint8)).save(
        file, "JPEG", quality=int(random.integers(70, 96))
    )
    return np.asarray(Image.open(file), np.float32) / np.float32(gain) + np.float32(LOW)
