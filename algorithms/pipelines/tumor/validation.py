"""The slices that calibrate and tune a tumor model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from algorithms.pipelines.tumor.batches import STORED, WIDENING, Batches
from algorithms.pipelines.tumor.frame import SIZE
from algorithms.progress import Progress
from algorithms.training.augment import moved
from algorithms.training.samples import Sample


def strata(samples: Sequence[Sample]) -> np.ndarray:
    """0 for no tumor, and another number for each type."""
    labels = np.array([sample.labels for sample in samples])
    return np.where(labels[:, -1] == 1, 0, 1 + np.nan_to_num(labels[:, :-1]).argmax(1))


@dataclass(frozen=True, eq=False)
class Validation:
    """Real slices, and then some with their tumor taken out: the healthy sets alone are too easy."""

    samples: Sequence[Sample]
    images: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, samples: Sequence[Sample], seed: int, progress: Progress) -> Validation:
        batches, random = Batches(samples, progress), np.random.default_rng(seed)
        healed = [batches.mirrored(index, random) for index in np.flatnonzero(batches.outlined).tolist()]
        stored = np.array([*batches.images, *(image for image in healed if image is not None)], np.float32)
        count, stored = len(stored), stored.reshape(-1, 1, STORED, STORED)
        still = np.zeros((count, 2)), np.zeros(count), np.full((count, 2), 1 / WIDENING)
        healthy = np.tile(np.eye(batches.labels.shape[1])[-1], (count - len(samples), 1))
        return cls(
            samples, moved(stored, SIZE, *still, 0, random)[:, 0], np.vstack([batches.labels, healthy])
        )

    @property
    def sources(self) -> np.ndarray:
        """The name of each image's data set."""
        made = len(self.labels) - len(self.samples)
        return np.array([sample.dataset for sample in self.samples] + ["mirrored"] * made)


def accuracies(labels: np.ndarray, probabilities: np.ndarray, sources: np.ndarray) -> dict[str, Any]:
    right = np.take_along_axis(labels, probabilities.argmax(1)[:, None], 1)[:, 0]
    return {
        "accuracy": {str(n): round(float(np.nanmean(right[sources == n])), 3) for n in np.unique(sources)}
    }
