"""Scoring a model on a data set, through the code that analyzes studies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from algorithms.compute import Compute
from algorithms.pipelines.model import hash_patient
from algorithms.pipelines.pipeline import Pipeline
from algorithms.pipelines.task import Task
from algorithms.progress import Progress
from algorithms.training import metrics
from algorithms.training.samples import Sample, patient_numbers, stacks

CHUNK = 64


@dataclass
class Evaluation:
    task: Task
    pipeline: Pipeline
    samples: Sequence[Sample]
    probabilities: np.ndarray = field(init=False)
    overlaps: list[float] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self._has_folds = any(sample.fold is not None for sample in self.samples)

    def predict(self, compute: Compute, progress: Progress) -> Iterator[tuple[Sample, np.ndarray]]:
        """Fills `probabilities`, and hands over each mask so that none has to be kept."""
        self.probabilities = np.empty((len(self.samples), len(self.task.classes)))
        for start in progress.over(range(0, len(self.samples), CHUNK)):
            chunk = self.samples[start : start + CHUNK]
            images = [sample.image() for sample in chunk]
            predictions = self.pipeline.predict(images, compute, Progress(cancelled=progress.cancelled))
            self.probabilities[start : start + CHUNK] = [each.probabilities for each in predictions]
            for sample, prediction in zip(chunk, predictions, strict=True):
                if prediction.mask is not None:
                    self._compare(sample, prediction.mask)
                    yield sample, prediction.mask
        for rows in stacks(self.samples):
            self.probabilities[rows] = self.pipeline.along(self.probabilities[rows])

    @property
    def labels(self) -> np.ndarray:
        """Rows without a fold, in a data set that has folds, are for training and are never scored."""
        labels = np.array([sample.labels for sample in self.samples])
        labels[[not self._is_scored(sample) for sample in self.samples]] = np.nan
        return labels

    def scores(self) -> dict[str, Any]:
        model, labels, patients = self.pipeline.model, self.labels, patient_numbers(self.samples)
        scored = {sample.patient for sample in self.samples if self._is_scored(sample)}
        seen = len({hash_patient(patient) for patient in scored} & set(model.card.patients))
        threshold = 0.5 if self.task.exclusive else model.threshold
        return {
            "format": 1,
            "task": model.task,
            "method": model.method,
            "model": model.id,
            "threshold": model.threshold,
            "rows": len(self.samples),
            "patients": int(patients.max() + 1),
            "training_patients": seen,
            "includes_training_patients": seen > 0,
            "classes": {
                name: metrics.class_scores(labels[:, i], self.probabilities[:, i], patients, threshold)
                for i, name in enumerate(self.task.classes)
            },
            "dice": {"slices": len(self.overlaps), "mean": np.mean(self.overlaps) if self.overlaps else None},
            "studies": self._study_scores(labels),
            **(self._choice_scores(labels, patients) if self.task.exclusive else {}),
        }

    def _is_scored(self, sample: Sample) -> bool:
        return sample.fold is not None or not self._has_folds

    def _compare(self, sample: Sample, mask: np.ndarray) -> None:
        if sample.mask and self._is_scored(sample) and (drawn := sample.checked_mask(mask.shape)).any():
            self.overlaps.append(metrics.dice(drawn, mask))

    def _study_scores(self, labels: np.ndarray) -> dict[str, Any] | None:
        """Whole patients, judged as the viewer judges a study."""
        if not (whole := stacks(self.samples)):
            return None
        shown = self.task.suspicions(labels)
        truth = np.array([1 if 1 in shown[rows] else shown[rows].max() for rows in whole])
        scores = self.task.suspicions(np.array([self.pipeline.combine(self.probabilities[r]) for r in whole]))
        return metrics.class_scores(truth, scores, np.arange(len(whole)), self.pipeline.model.threshold)

    def _choice_scores(self, labels: np.ndarray, patients: np.ndarray) -> dict[str, Any]:
        """Where one class holds: how often the likeliest is right, and how well two kinds are told apart."""
        known, names = (labels == 1).any(1), list(self.task.classes)
        truth, chosen = (labels[known] == 1).argmax(1), self.probabilities[known].argmax(1)
        confusion = np.bincount(truth * len(names) + chosen, minlength=len(names) ** 2)
        between = {}
        for first, second in combinations(map(names.index, self.task.kinds), 2):
            pair = np.where(labels[:, first] + labels[:, second] == 1, labels[:, second], np.nan)
            share = self.probabilities[:, second] / self.probabilities[:, [first, second]].sum(1).clip(1e-12)
            between[f"{names[second]} against {names[first]}"] = metrics.class_scores(
                pair, share, patients, 0.5
            )
        return {
            "accuracy": float(np.mean(truth == chosen)) if known.any() else None,
            "accuracy_interval": metrics.mean_interval(truth == chosen, patients[known]),
            "confusion": confusion.reshape(len(names), -1).tolist(),
            "between": between,
        }
