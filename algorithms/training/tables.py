"""The outcomes of trials as the rows of a table, in the papers' measures and ours."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from algorithms.pipelines.task import Task
from algorithms.training import metrics
from algorithms.training.experiments import Comparison, Outcome, Variant

MEASURES = ("accuracy", "precision", "recall", "specificity", "f_measure", "mcc")
ROC_POINTS = np.linspace(0, 1, 201) ** 2


@dataclass(frozen=True, eq=False)
class Scored:
    row: dict[str, Any]
    """None where the data can't give a figure."""
    sensitivities: np.ndarray | None
    """At the false positive rates `ROC_POINTS`, averaged over its classes."""
    confusion: np.ndarray
    """A row for each true class."""
    names: list[str]
    progress: np.ndarray
    resampled: np.ndarray
    patients: np.ndarray


def score(task: Task, comparison: Comparison, outcomes: Mapping[str, Outcome]) -> list[Scored]:
    found = [
        _score(task, variant, [outcomes[trial.key] for trial in variant.trials], comparison.lesions_only)
        for variant in comparison.variants
    ]
    reference = next((each for each in found if each.row["variant"] == comparison.reference), None)
    for each in found:
        # The same patients are drawn for both, so what they have in common cancels.
        if reference and each is not reference and np.array_equal(each.patients, reference.patients):
            low, high = metrics.interval(each.resampled - reference.resampled) or (None, None)
            each.row.update(auc_difference_low=low, auc_difference_high=high)
    return found


def _score(task: Task, variant: Variant, outcomes: list[Outcome], lesions_only: bool) -> Scored:
    labels, probabilities, patients = (
        np.concatenate([getattr(each, name) for each in outcomes])
        for name in ("labels", "probabilities", "patients")
    )
    count = len(labels)
    if lesions_only:
        labels, probabilities, patients = (
            each[task.suspicions(labels) == 1] for each in (labels, probabilities, patients)
        )
    usual = task.kinds if lesions_only else task.classes if task.exclusive else [task.headline]
    columns = [list(task.classes).index(name) for name in variant.classes or usual]
    chosen = np.eye(len(task.classes))[probabilities.argmax(1)] if task.exclusive else probabilities >= 0.5
    rankable = [c for c in columns if metrics.auc(labels[:, c], probabilities[:, c]) is not None]

    if len(columns) == 1:
        known = ~np.isnan(labels[:, columns[0]])
        truth, said = labels[known, columns[0]].astype(int), chosen[known, columns[0]].astype(int)
        names = ["No", "Yes"]
    else:
        known, names = (labels == 1).any(1), list(task.classes.values())
        truth, said = (labels[known] == 1).argmax(1), chosen[known].argmax(1)
    confusion = np.bincount(truth * len(names) + said, minlength=len(names) ** 2).reshape(len(names), -1)

    by_class = [metrics.measures(labels[:, c], chosen[:, c]) for c in rankable or columns]
    resampled = np.full(metrics.BOOTSTRAPS, np.nan)
    if rankable:
        resampled = np.mean(
            [metrics.resampled_auc(labels[:, c], probabilities[:, c], patients) for c in rankable], 0
        )
    auc_low, auc_high = metrics.interval(resampled) or (None, None)
    accuracy_low, accuracy_high = metrics.mean_interval(truth == said, patients[known]) or (None, None)
    seconds, kept = np.sum([each.seconds for each in outcomes], 0), outcomes[0].kept
    row = {
        "variant": variant.name,
        "auc": _mean([metrics.auc(labels[:, c], probabilities[:, c]) for c in rankable]),
        "auc_low": auc_low,
        "auc_high": auc_high,
        "auc_difference_low": None,
        "auc_difference_high": None,
        "accuracy": _mean((truth == said).tolist()),
        "accuracy_low": accuracy_low,
        "accuracy_high": accuracy_high,
        "accuracy_of_commonest": confusion.sum(1).max() / len(truth) if len(truth) else None,
        **{name: _mean([each[name] for each in by_class]) for name in MEASURES[1:]},
        **{
            f"claimed_{name}": variant.claim[name] / 100 if name in variant.claim else None
            for name in MEASURES
        },
        "images": len(labels),
        "positives": int(np.nansum(task.suspicions(labels)) if len(columns) > 1 else truth.sum()),
        "patients": len(np.unique(patients)),
        "features_kept": int(kept.sum()) if len(kept) and len(outcomes) == 1 else None,
        "evaluations": int(outcomes[0].progress[-1, 0]) if len(outcomes[0].progress) else None,
        "training_seconds": seconds[0],
        "scoring_ms_per_image": 1000 * seconds[1] / max(count, 1),
    }
    curves = [_roc(labels[:, c], probabilities[:, c]) for c in rankable]
    progress = outcomes[0].progress if len(outcomes) == 1 else np.empty((0, 2))
    return Scored(
        row, np.mean(curves, 0) if curves else None, confusion, names, progress, resampled, patients
    )


def _roc(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    known = ~np.isnan(truth)
    return np.interp(ROC_POINTS, *roc_curve(truth[known], scores[known])[:2])


def _mean(values: list[Any]) -> float | None:
    return float(np.mean(values)) if values and None not in values else None
