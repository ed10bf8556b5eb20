"""Patients kept out of a fit, and what is set on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize

from algorithms.pipelines.model import Model, hash_patient
from algorithms.training.samples import Sample, split_by_patient

# With fewer positive images than this to go by, a fine-tuned model keeps its calibration and threshold.
FEWEST_TO_CALIBRATE = 30


def set_aside(
    samples: Sequence[Sample], strata: np.ndarray, parts: int, base: Model | None, seed: int
) -> tuple[list[Sample], list[Sample]]:
    """The samples to fit, and one in `parts` of the patients to validate on.

    Where there are enough, those are patients whom the base model never saw, in rows with a fold.
    A stratum of 0 is negative.
    """
    known = set(base.card.patients) if base else set()
    patients = {sample.patient for sample in samples}
    new = {patient for patient in patients if not known or hash_patient(patient) not in known}
    has_fold = np.array([sample.fold is not None for sample in samples])
    unseen = np.array([sample.patient in new for sample in samples])
    choices = unseen & has_fold, unseen, has_fold
    enough = (each for each in choices if np.count_nonzero(strata[each]) >= FEWEST_TO_CALIBRATE)
    fresh = next(enough, np.ones(len(samples), bool))
    candidates = [sample for sample, is_fresh in zip(samples, fresh, strict=True) if is_fresh]
    part = split_by_patient(candidates, strata[fresh], max(2, round(parts * fresh.mean())), seed)
    validation = [sample for sample, number in zip(candidates, part, strict=True) if number == 0]
    kept_out = {sample.patient for sample in validation}
    return [sample for sample in samples if sample.patient not in kept_out], validation


def logistic(inputs: np.ndarray, truth: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """Weights for columns of logits, and an offset. With few rows, the first column stays as it is."""
    rows = np.column_stack([inputs, np.ones(len(inputs))])
    start, others = np.eye(rows.shape[1])[0], rows.shape[1] - 2

    def cost(fitted: np.ndarray) -> float:
        scores = rows @ fitted
        misfit = ((np.logaddexp(0, scores) - truth * scores) * weights).sum()
        return float(misfit + np.square(fitted - start) @ [4, *[4] * others, 0.3])

    return optimize.minimize(cost, start, bounds=[(0.1, None), *[(0, None)] * others, (None, None)]).x


def auc_by_dataset(samples: Sequence[Sample], truth: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    # scikit-learn takes a second to import, which an analysis should not pay.
    from algorithms.training.metrics import auc

    names = np.array([sample.dataset for sample in samples])
    areas = {str(name): auc(truth[names == name], scores[names == name]) for name in np.unique(names)}
    return {"auc": {name: area and round(area, 3) for name, area in areas.items()}}
