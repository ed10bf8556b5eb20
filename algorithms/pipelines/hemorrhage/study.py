"""From probabilities for slices to probabilities for a study, and the threshold that flags one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from algorithms.training.samples import Sample, stacks
from algorithms.training.validation import auc_by_dataset

ANY = -1
NEIGHBOURS = 3
# At the threshold, this share of the training patients without a bleed were not flagged.
STUDY_SPECIFICITY = 0.85
SLICE_SPECIFICITY = 0.95
FEWEST_STUDIES = 10


def study_probabilities(slices: np.ndarray) -> np.ndarray:
    """The highest mean over three neighbouring slabs: a bleed shows on neighbours, and noise does not.

    Slabs are 5 mm whatever the series, so more slices through one head give no more chances.
    """
    window = min(NEIGHBOURS, len(slices))
    return np.lib.stride_tricks.sliding_window_view(slices, window, axis=0).mean(-1).max(0)


def choose_threshold(samples: Sequence[Sample], held_out: np.ndarray) -> float:
    """From probabilities that came from models which had not seen each sample's patient."""
    negative = np.array([sample.labels[ANY] == 0 for sample in samples])
    healthy = [study_probabilities(held_out[rows])[ANY] for rows in stacks(samples) if negative[rows].all()]
    if len(healthy) >= FEWEST_STUDIES:
        return round(float(np.quantile(healthy, STUDY_SPECIFICITY)), 3)
    return round(float(np.quantile(held_out[negative, ANY], SLICE_SPECIFICITY)), 3)


def validation_scores(samples: Sequence[Sample], held_out: np.ndarray) -> dict[str, Any]:
    return auc_by_dataset(samples, np.array([sample.labels[ANY] for sample in samples]), held_out[:, ANY])
