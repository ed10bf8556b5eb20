"""Rerunning a paper's comparisons: splits by patient, trials that are run once and kept, and their tables."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from algorithms.atomic import write_bytes
from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.optimizers.search import Search
from algorithms.optimizers.selection import to_bits
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.pipelines.task import Task
from algorithms.progress import Progress
from algorithms.training.samples import MarkedScan, Sample, patient_numbers, split_by_patient

VERSION = 1
"""Raise it whenever a trial would come out otherwise, so that what was kept is not used."""
PARTS, FOLDS = 10, 5
Arrays = dict[str, np.ndarray]


class Split(NamedTuple):
    name: str
    scored: range
    """Which tenths are kept out of the fit."""
    by_patient: bool = True

    def by_image(self) -> Split:
        return Split(f"{self.name} by image", self.scored, False)


HALVES, SEVENTY_THIRTY = Split("50:50", range(5)), Split("70:30", range(3))
FIVE_FOLDS = [Split(f"Fold {fold + 1}", range(2 * fold, 2 * fold + 2)) for fold in range(FOLDS)]
EIGHTY_TWENTY = FIVE_FOLDS[0]


@dataclass(frozen=True, eq=False)
class Outcome:
    """What one fitted variant said of images that it was not fitted to."""

    labels: np.ndarray
    probabilities: np.ndarray
    patients: np.ndarray
    seconds: np.ndarray
    """Of training, and of scoring."""
    progress: np.ndarray
    """(n, 2): the evaluations of its feature search, and the lowest cost by then."""
    kept: np.ndarray
    """Its features, as bits."""


@dataclass(frozen=True, eq=False)
class Trial:
    key: str
    """Trials with equal keys are the same, and are run once."""
    run: Callable[[Progress], Outcome]
    effort: float = 1.0


@dataclass(frozen=True, eq=False)
class Variant:
    name: str
    trials: Sequence[Trial]
    """Several are pooled, as the folds of a cross-validation are."""
    claim: Mapping[str, float] = field(default_factory=dict)
    """The authors' figures, in per cent."""
    classes: Sequence[str] = ()
    """Those whose scores are averaged. By default, the headline or, where one class holds, all."""


@dataclass(frozen=True, eq=False)
class Comparison:
    key: str
    title: str
    about: str
    variants: Sequence[Variant]
    reference: str = ""
    """The variant that the others' AUC is set against: the paper's own choice."""
    lesions_only: bool = False
    is_headline: bool = False
    """It is one of the few that the pipeline view has room for."""


@dataclass(eq=False)
class Bench:
    """The data of a reproduction, and the folder in which its finished steps are kept."""

    task: Task
    samples: Sequence[Sample]
    folder: Path
    compute: Compute
    quick: bool = False
    seed: int = 0
    iterations: int | None = None
    scans: Sequence[MarkedScan] = ()

    def __post_init__(self) -> None:
        self.samples = [s for s in self.samples if not np.isnan(self.task.suspicions(s.labels))]
        self.rows = cache(self._rows)

    def narrow(self, images: int) -> None:
        """To whole patients of every data set and class, with about this many images."""
        if (parts := round(len(self.samples) / images)) > 1:
            part = split_by_patient(self.samples, self._strata(), parts, self.seed + 1)
            self.samples = [sample for sample, number in zip(self.samples, part, strict=True) if number == 0]
            self.rows.cache_clear()

    def options(self, quick_iterations: int) -> TrainingOptions:
        """The method's own length, unless the run is a quick one or another was asked for."""
        iterations = self.iterations or (quick_iterations if self.quick else None)
        return TrainingOptions(self.seed, iterations, checkpoint=self._home / "checkpoint.safetensors")

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array([sample.labels for sample in self.samples])

    def _rows(self, split: Split) -> tuple[np.ndarray, np.ndarray]:
        """Those to fit and those to score. A row whose fold is left empty is never scored."""
        samples = self.samples
        units = samples if split.by_patient else [replace(s, patient=str(n)) for n, s in enumerate(samples)]
        out = np.isin(split_by_patient(units, self._strata(), PARTS, self.seed), split.scored)
        scorable = np.array([sample.fold is not None or "fold" not in sample.columns for sample in samples])
        scorable |= not scorable.any()
        patients = patient_numbers(units)
        out &= np.isin(patients, patients[scorable])
        sides = np.flatnonzero(~out), np.flatnonzero(out & scorable)
        if any(len(np.unique(self.task.suspicions(self.labels[rows]))) < 2 for rows in sides):
            shown, people = self.task.suspicions(self.labels) > 0, patient_numbers(samples)
            raise InputError(
                "There are too few patients: each side of a split needs images with a lesion and without. "
                f"{len(set(people[shown]))} have one with, and {len(set(people[~shown]))} one without. "
                f"Aim for {2 * PARTS} of each."
            )
        return sides

    def some(self, rows: np.ndarray) -> list[Sample]:
        return [self.samples[row] for row in rows.tolist()]

    def outcome(
        self, rows: np.ndarray, trained: float, score: Callable[[], np.ndarray], search: Search | None
    ) -> Outcome:
        """`trained` is the seconds that the fit took."""
        started = time.perf_counter()
        probabilities = score()
        return Outcome(
            self.labels[rows],
            probabilities.astype(np.float64),
            patient_numbers(self.samples)[rows],
            np.array([trained, time.perf_counter() - started]),
            np.array(search.history if search else [], float).reshape(-1, 2),
            to_bits(search.best) if search else np.zeros(0, bool),
        )

    def kept(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        """Made once for this data and these settings. A file is whole or it is not there."""
        path = self._home / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.safetensors"
        try:
            return safetensors.numpy.load(path.read_bytes())
        except (FileNotFoundError, safetensors.SafetensorError):
            arrays = {name: np.array(values, order="C") for name, values in make().items()}
        write_bytes(path, safetensors.numpy.save(arrays))
        return arrays

    def run(self, comparisons: Sequence[Comparison], progress: Progress) -> dict[str, Outcome]:
        trials = {t.key: t for each in comparisons for variant in each.variants for t in variant.trials}
        total, done, outcomes = sum(trial.effort for trial in trials.values()), 0.0, {}
        for key, trial in trials.items():
            during = progress.part(done / total, (done + trial.effort) / total, key).as_one()
            outcomes[key] = Outcome(**self.kept(key, partial(_as_arrays, trial, during)))
            done += trial.effort
        return outcomes

    @cached_property
    def _home(self) -> Path:
        digest = hashlib.sha256(
            repr((VERSION, self.task.name, self.quick, self.seed, self.iterations)).encode()
        )
        for sample in self.samples:
            described = sample.patient, sample.dataset, sample.labels.tolist(), sorted(sample.columns.items())
            digest.update(repr((described, sample.image().fingerprint)).encode())
            digest.update(np.packbits(sample.mask()).data if sample.mask else b"")
        (home := self.folder / digest.hexdigest()[:16]).mkdir(parents=True, exist_ok=True)
        return home

    def _strata(self) -> np.ndarray:
        labels = np.nan_to_num([sample.labels for sample in self.samples]).reshape(-1, len(self.task.classes))
        lesion = self.task.suspicions(labels)
        return lesion * (1 + labels.argmax(1)) if self.task.exclusive else lesion


def _as_arrays(trial: Trial, progress: Progress) -> Arrays:
    return vars(trial.run(progress))


def claimed(measures: str, *values: float) -> dict[str, float]:
    return dict(zip(measures.split(), values, strict=True))
