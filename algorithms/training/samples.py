"""A row of a labelled data set, and splits that never divide a patient."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from algorithms.errors import FileError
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
    columns: Mapping[str, str] = field(default_factory=dict)
    """Its whole row, for what only one task reads."""

    def checked_mask(self, shape: tuple[int, ...]) -> np.ndarray:
        mask = self.mask() if self.mask else np.zeros(shape, bool)
        if mask.shape != shape:
            raise FileError(self.file, f"its mask is of size {mask.shape}, and it is {shape}.")
        return mask


@dataclass(frozen=True, eq=False)
class MarkedScan:
    """A whole scan in which all that is not marked is known to be no lesion."""

    patient: str
    image: Callable[[], Volume]
    marks: np.ndarray
    """(n, 4): LPS and a diameter, in millimetres."""
    doubtful: int = 0
    """So many of the last marks are neither surely a lesion nor surely none."""


def patient_numbers(samples: Sequence[Sample]) -> np.ndarray:
    """Equal ids in two data sets count as one patient: that costs nothing, and the reverse would leak."""
    return np.unique([sample.patient for sample in samples], return_inverse=True)[1]


def split_by_patient(samples: Sequence[Sample], strata: np.ndarray, parts: int, seed: int) -> np.ndarray:
    """A part number for each sample. Each part gets its share of every data set and stratum."""
    patients = patient_numbers(samples)
    datasets = np.unique([sample.dataset for sample in samples], return_inverse=True)[1]
    source = np.zeros(patients.max() + 1, int)
    source[patients] = datasets
    shuffle = np.random.default_rng(seed).random(len(source))
    highest = np.zeros(len(source))
    np.maximum.at(highest, patients, strata)
    rank = np.lexsort((shuffle, source, highest)).argsort()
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
