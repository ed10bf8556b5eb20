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


def resampled_auc(truth: np.ndarray, scores: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Of resamples of whole patients, whose slices are not independent. NaN where one lacks a kind."""
    _, patients = np.unique(patients, return_inverse=True)
    _, ranks = np.unique(scores, return_inverse=True)
    count, random, areas = patients.max() + 1, np.random.default_rng(0), np.full(BOOTSTRAPS, np.nan)
    # The scores are ranked once; each resample only reweights them.
    for draw in range(BOOTSTRAPS * (count > 1)):
        weights = np.bincount(random.integers(count, size=count), minlength=count)[patients]
        positive, negative = (np.bincount(ranks, weights * (truth == kind)) for kind in (1, 0))
        if pairs := positive.sum() * negative.sum():
            areas[draw] = positive @ (negative.cumsum() - negative / 2) / pairs
    return areas


def interval(resampled: np.ndarray) -> list[float] | None:
    """The middle 95%."""
    return None if np.isnan(resampled).all() else np.nanquantile(resampled, [0.025, 0.975]).tolist()


def mean_interval(values: np.ndarray, patients: np.ndarray) -> list[float] | None:
    """Of a mean, such as an accuracy, from resampling whole patients."""
    _, patients = np.unique(patients, return_inverse=True)
    sums, counts = np.bincount(patients, values), np.bincount(patients)
    if len(counts) < 2:
        return None
    draws = np.random.default_rng(0).integers(len(counts), size=(BOOTSTRAPS, len(counts)))
    return interval(sums[draws].sum(1) / counts[draws].sum(1))


def class_scores(
    truth: np.ndarray, scores: np.ndarray, patients: np.ndarray, threshold: float
) -> dict[str, Any]:
    """AUC, and the papers' measures at a threshold. A measure that the rows can't give is None."""
    known, area = ~np.isnan(truth), auc(truth, scores)
    span = None if area is None else interval(resampled_auc(truth[known], scores[known], patients[known]))
    return {"auc": area, "auc_interval": span, **measures(truth, scores >= threshold)}


def measures(truth: np.ndarray, said: np.ndarray) -> dict[str, Any]:
    known = ~np.isnan(truth)
    tn, fp, fn, tp = np.bincount((2 * truth[known] + said[known]).astype(int), minlength=4).tolist()
    return {
        "positives": tp + fn,
        "negatives": tn + fp,
        "confusion": {"tp": tp, "fp": fp, "fn": fn, "tn": tn},
        "precision": _ratio(tp, tp + fp),
        "recall": _ratio(tp, tp + fn),
        "specificity": _ratio(tn, tn + fp),
        "f_measure": _ratio(2 * tp, 2 * tp + fp + fn),
        "accuracy": _ratio(tp + tn, tp + tn + fp + fn),
        "mcc": _ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
    }


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """1 for two empty masks."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(first & second) / total if total else 1.0


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
