"""Scores for probabilities and masks."""

import math
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

BOOTSTRAPS = 1000


def auc(truth: np.ndarray, scores: np.ndarray) -> float | None:
    """Over the rows whose truth is known. None unless there are both kinds."""
    known = ~np.isnan(truth)
    return float(roc_auc_score(truth[known], scores[known])) if len(np.unique(truth[known])) == 2 else None


def auc_interval(truth: np.ndarray, scores: np.ndarray, patients: np.ndarray) -> list[float] | None:
    """The 95% interval from resampling whole patients, whose slices are not independent."""
    _, patients = np.unique(patients, return_inverse=True)
    _, ranks = np.unique(scores, return_inverse=True)
    count, random, areas = patients.max() + 1, np.random.default_rng(0), []
    # The scores are ranked once; each resample only reweights them.
    for _ in range(BOOTSTRAPS):
        weights = np.bincount(random.integers(count, size=count), minlength=count)[patients]
        positive, negative = np.bincount(ranks, weights * truth), np.bincount(ranks, weights * (1 - truth))
        if pairs := positive.sum() * negative.sum():
            areas.append(positive @ (negative.cumsum() - negative / 2) / pairs)
    return np.quantile(areas, [0.025, 0.975]).tolist() if areas and count > 1 else None


def mean_interval(values: np.ndarray, patients: np.ndarray) -> list[float] | None:
    """The same for a mean, such as an accuracy."""
    _, patients = np.unique(patients, return_inverse=True)
    sums, counts = np.bincount(patients, values), np.bincount(patients)
    if len(counts) < 2:
        return None
    draws = np.random.default_rng(0).integers(len(counts), size=(BOOTSTRAPS, len(counts)))
    return np.quantile(sums[draws].sum(1) / counts[draws].sum(1), [0.025, 0.975]).tolist()


def class_scores(
    truth: np.ndarray, scores: np.ndarray, patients: np.ndarray, threshold: float
) -> dict[str, Any]:
    """AUC, and the papers' measures at a threshold. A measure that the rows can't give is None."""
    known = ~np.isnan(truth)
    truth, scores, patients = truth[known], scores[known], patients[known]
    tn, fp, fn, tp = np.bincount(2 * truth.astype(int) + (scores >= threshold), minlength=4).tolist()
    area = auc(truth, scores)
    return {
        "positives": tp + fn,
        "negatives": tn + fp,
        "auc": area,
        "auc_interval": None if area is None else auc_interval(truth, scores, patients),
        "confusion": {"tp": tp, "fp": fp, "fn": fn, "tn": tn},
        "precision": _ratio(tp, tp + fp),
        "recall": _ratio(tp, tp + fn),
        "specificity": _ratio(tn, tn + fp),
        "f_measure": _ratio(2 * tp, 2 * tp + fp + fn),
        "accuracy": _ratio(tp + tn, len(truth)),
        "mcc": _ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
    }


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """1 for two empty masks."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(first & second) / total if total else 1.0


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
