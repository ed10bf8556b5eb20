"""Training batches: chosen by rarity, with drawn bleeds, and as other scanners might show them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage

from algorithms.pipelines.hemorrhage import synthetic
from algorithms.pipelines.hemorrhage.slabs import LOWEST_HU, SIZE, Slabs
from algorithms.pipelines.hemorrhage.study import ANY
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.progress import Progress
from algorithms.segmentation.brain import brain_mask
from algorithms.training.augment import choose, moved
from algorithms.training.samples import Sample, patient_numbers

POSITIVE, DRAWN, NEGATIVE = 6, 3, 7
CROP = 192
SURE, FEWEST_SURE_PIXELS = 0.9, 8
DRAWN_KINDS = {
    "epidural": 0.08,
    "subdural": 0.2,
    "chronic_subdural": 0.2,
    "falx_subdural": 0.12,
    "intraparenchymal": 0.1,
    "subarachnoid": 0.21,
    "intraventricular": 0.09,
}
# Drawn bleeds teach where blood lies better than they teach its kinds.
DRAWN_SUBTYPE_WEIGHT = 0.3
# Of real slices, how many are shown as a piece set into another head, and from how many that is chosen.
GRAFTED_SHARE, HOSTS = 0.4, 16


class Batch(NamedTuple):
    images: torch.Tensor
    labels: torch.Tensor
    weights: torch.Tensor
    """For each label. 0 where it is unknown."""
    masks: torch.Tensor
    outlined: torch.Tensor
    """Which of the masks are known."""


class Batches:
    def __init__(self, samples: Sequence[Sample], progress: Progress) -> None:
        self.labels = np.array([sample.labels for sample in samples])
        self.labels[self.labels[:, ANY] == 0] = 0
        self.images = np.empty((len(samples), SIZE, SIZE), np.float16)
        self._brains, self._masks = np.empty(self.images.shape, bool), dict[int, np.ndarray]()
        for index, sample in enumerate(progress.over(samples)):
            slabs = Slabs.of(sample.image())
            self.images[index], self._brains[index] = slabs.images[0], brain_mask(slabs.images[0])
            if (
                sample.mask
                and self.labels[index, ANY]
                and (mask := sample.checked_mask(slabs.volume.geometry.shape[1:])).any()
            ):
                self._masks[index] = slabs.from_mask(mask[None])[0] >= 0.5

        positive, patients = self.labels[:, ANY] == 1, patient_numbers(samples)
        # A patient's many slices are much alike, and common kinds would crowd out rare ones.
        alike = 1 / np.sqrt(np.bincount(2 * patients + positive)[2 * patients + positive])
        kinds = np.nan_to_num(self.labels[:, :ANY])
        rarity = (kinds / np.sqrt(kinds.sum(0).clip(1))).max(1)
        rarity[rarity == 0] = rarity.max() / 2 or 1
        areas = self._areas = np.count_nonzero(self._brains, axis=(1, 2))
        self._chances = {
            "positive": positive
            * alike
            * rarity
            * np.where([n in self._masks for n in range(len(samples))], 1.5, 1),
            "negative": ~positive * alike * (0.25 + (areas / 8000).clip(0, 1)),
            "canvas": ~positive * alike * (areas >= synthetic.SMALLEST_BRAIN_PIXELS),
        }

    def outline_the_rest(self, outlines: Callable[[np.ndarray], np.ndarray]) -> None:
        """Self-training: a positive slice that has no mask takes a model's, where that is sure of one."""
        missing = [n for n in np.flatnonzero(self.labels[:, ANY] == 1).tolist() if n not in self._masks]
        for index, outline in zip(missing, outlines(self.images[missing]), strict=True) if missing else []:
            if np.count_nonzero(outline > SURE) >= FEWEST_SURE_PIXELS:
                self._masks[index] = ndimage.zoom(outline, 2, order=1, mode="nearest", grid_mode=True) > 0.4

    def draw(self, random: np.random.Generator) -> Batch:
        rows = [self._real(index, random) for index in choose(self._chances["positive"], POSITIVE, random)]
        rows += [self._real(index, random) for index in choose(self._chances["negative"], NEGATIVE, random)]
        rows += [self._drawn(index, random) for index in choose(self._chances["canvas"], DRAWN, random)]
        images, masks, labels, weights, outlined, centres = map(np.array, zip(*rows, strict=True))
        layers = _moved(np.stack([images - LOWEST_HU, masks], 1), centres, random)
        seen = np.array([_rescanned(image + LOWEST_HU, random) for image in layers[:, 0]])
        # A lesion that the crop cut away is no longer there to be found.
        lost = outlined & (labels[:, ANY] == 1) & (layers[:, 1].sum((1, 2)) < 3)
        weights[lost] = 0
        return Batch(
            *map(torch.from_numpy, (seen, np.nan_to_num(labels), weights, layers[:, 1].copy(), outlined))
        )

    def _real(self, index: int, random: np.random.Generator) -> tuple:
        image, brain, labels = self.images[index].astype(np.float32), self._brains[index], self.labels[index]
        if brain.any() and random.random() < 0.08:
            image = synthetic.with_calcium(image, brain, random)
        mask = self._masks.get(index, np.zeros_like(brain))
        outlined = index in self._masks or not labels[ANY]
        fits = outlined and self._areas[index] >= synthetic.SMALLEST_BRAIN_PIXELS
        if (
            fits
            and random.random() < GRAFTED_SHARE
            and (hosts := choose(self._chances["canvas"], HOSTS, random))
        ):
            host = hosts[np.abs(self._areas[hosts] - self._areas[index]).argmin()]
            donor, brain = (image, brain), self._brains[host]
            image, mask = synthetic.grafted(
                donor, mask, (self.images[host].astype(np.float32), brain), random
            )
        return (
            image,
            mask,
            labels,
            (~np.isnan(labels)).astype(np.float32),
            outlined,
            _centre(image, brain),
        )

    def _drawn(self, index: int, random: np.random.Generator) -> tuple:
        kind = str(random.choice(list(DRAWN_KINDS), p=list(DRAWN_KINDS.values())))
        image, brain = self.images[index].astype(np.float32), self._brains[index]
        if not (drawn := synthetic.with_bleed(image, brain, kind, random)):
            return self._real(index, random)
        labels = np.array([name in (kind.split("_")[-1], "any") for name in HEMORRHAGE.classes], np.float32)
        weights = np.array([*[DRAWN_SUBTYPE_WEIGHT] * (len(labels) - 1), 1], np.float32)
        return *drawn, labels, weights, True, _centre(image, brain)


def _centre(image: np.ndarray, brain: np.ndarray) -> np.ndarray:
    """(x, y) of the head, from -1 to 1."""
    where = brain if brain.sum() > 2000 else image > 10
    middle = [np.flatnonzero(where.any(axis))[[0, -1]].mean() if where.any() else SIZE / 2 for axis in (0, 1)]
    return np.array(middle) * 2 / SIZE - 1


def _moved(layers: np.ndarray, centres: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Turned, scaled, mirrored and cropped around the head, which is most of the work saved."""
    count = len(layers)
    angles = random.normal(0, 0.28, count).clip(-0.8, 0.8)
    scales = CROP / SIZE * random.uniform(0.86, 1.22, (count, 1)) * random.uniform(0.92, 1.08, (count, 2))
    scales[:, 0] *= random.choice([-1, 1], count)
    return moved(
        layers, CROP, centres + random.uniform(-0.06, 0.06, (count, 2)), angles, scales, 0.03, random
    )


def _rescanned(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Another kernel, dose, calibration and clipping."""
    top = float(image.max())
    # Moving the slice has blurred it, so it is more often sharpened than blurred.
    image = image + random.uniform(-0.6, 1.0) * (image - ndimage.gaussian_filter(image, 0.9))
    if random.random() < 0.5:
        grain = ndimage.gaussian_filter(
            random.standard_normal(image.shape, np.float32), random.uniform(0.2, 0.8)
        )
        image = image + grain * (random.uniform(0, 4) / grain.std()) * ((image > -3) & (image < top - 3))
    saturated = image >= top - 1
    image = 30 + (image - 30) * random.uniform(0.88, 1.14) + random.normal(0, 2.5)
    ceiling = min(max(top, 70), random.choice([76, 100]))
    return np.where(saturated & (top > 70), ceiling, image).clip(LOWEST_HU, ceiling).astype(np.float32)
