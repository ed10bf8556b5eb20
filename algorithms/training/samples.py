"""A row of a labelled data set, and splits that never divide a patient."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.volume import Volume


@dataclass(frozen=True, eq=False)
class Sample:
    file: str
    """As the index gives it."""
    dataset: str
    patient: str
    """A row with no patient id counts as a patient of its own."""
    fold: int | None
    order: float | None
    labels: np.ndarray
    """0 or 1 for each class of the task; NaN where it is unknown."""
    image: Callable[[], Volume]
    """Reads the slice."""
    mask: Callable[[], np.ndarray] | None = None

    def checked_mask(self, shape: tuple[int, ...]) -> np.ndarray:
        mask = self.mask() if self.mask else np.zeros(shape, bool)
        if mask.shape != shape:
            raise InputError(f"{self.file}: its mask is of size {mask.shape}, and it is {shape}.")
        return mask


def patient_numbers(samples: Sequence[Sample]) -> np.ndarray:
    """Equal ids in two data sets count as one patient: that costs nothing, and the reverse would leak."""
    return np.unique([sample.patient for sample in samples], return_inverse=True)[1]


def split_by_patient(samples: Sequence[Sample], positive: np.ndarray, parts: int, seed: int) -> np.ndarray:
    """A part number for each sample. Each part gets its share of every data set and of the positives."""
    patients = patient_numbers(samples)
    datasets = np.unique([sample.dataset for sample in samples], return_inverse=True)[1]
    source = np.zeros(patients.max() + 1, int)
    source[patients] = datasets
    shuffle = np.random.default_rng(seed).random(len(source))
    rank = np.lexsort((shuffle, source, np.bincount(patients, positive) > 0)).argsort()
    return rank[patients] % parts


def stacks(samples: Sequence[Sample], at_least: int = 8) -> list[np.ndarray]:
    """The indices, in slice order, of each patient who has a whole stack."""
    found = defaultdict(list)
    for index, sample in enumerate(samples):
        if sample.order is not None:
            found[sample.dataset, sample.patient].append((sample.order, index))
    return [
        np.array([index for _, index in sorted(rows)]) for rows in found.values() if len(rows) >= at_least
    ]
