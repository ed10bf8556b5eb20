"""The two questions that a nodule model is scored on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from algorithms.training.samples import Sample
from algorithms.training.validation import auc_by_dataset

VALIDATION_PARTS = 10


def strata(samples: Sequence[Sample]) -> np.ndarray:
    return np.array([1 - sample.labels[0] + (sample.labels[2] == 1) for sample in samples])


def truths(samples: Sequence[Sample]) -> tuple[np.ndarray, np.ndarray]:
    """Whether each is a nodule and, of nodules, whether it is malignant. NaN where that is unknown."""
    normal, _, malignant = np.array([sample.labels for sample in samples]).T
    return 1 - normal, np.where(normal == 0, malignant, np.nan)


def validation_scores(samples: Sequence[Sample], probabilities: np.ndarray) -> dict[str, Any]:
    """A data set's AUC is for nodule or not if it has both, and else for malignant against benign."""
    is_nodule, is_malignant = truths(samples)
    presence = auc_by_dataset(samples, is_nodule, 1 - probabilities[:, 0])["auc"]
    shares = probabilities[:, 2] / probabilities[:, 1:].sum(1).clip(1e-12)
    malignancy = auc_by_dataset(samples, is_malignant, shares)["auc"]
    return {"auc": {name: presence[name] or malignancy[name] for name in presence}}
