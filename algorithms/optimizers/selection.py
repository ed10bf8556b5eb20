"""Feature selection as a search: a position above one half keeps its feature."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import conv2d

from algorithms.optimizers.registry import OPTIMIZERS
from algorithms.optimizers.search import Search
from algorithms.progress import Progress

POPULATION, RECORDED_POINTS = 20, 50


def to_bits(positions: np.ndarray) -> np.ndarray:
    return positions > 0.5


class SubsetCost:
    """The RMSE, on held-out rows, of a nearest-centroid classifier that sees only the kept features.

    That classifier's weight for one feature does not depend on the others, so refitting it to a subset
    is exact and free, and one matrix product scores a whole population. With a column of labels for each
    of several classes, it is the mean over those of each against the rest. NaN is unknown.
    """

    def __init__(
        self, features: np.ndarray, labels: np.ndarray, held_out: np.ndarray, device: torch.device
    ) -> None:
        self.features, self._classes = features.shape[1], []
        for column in labels.reshape(len(labels), -1).T:
            fitting, scoring = (side & ~np.isnan(column) for side in (~held_out, held_out))
            if not (fitting.any() and scoring.any()):
                continue
            fitted, truth = features[fitting], column[fitting] > 0.5
            variance = fitted.var(0)
            centroids = [fitted[rows].sum(0) / max(rows.sum(), 1) for rows in (truth, ~truth)]
            votes = features[scoring] * (
                (centroids[0] - centroids[1]) / (variance + 0.01 * variance.mean() + 1e-12)
            )
            centred = votes - votes.mean(0), column[scoring] - column[scoring].mean()
            self._classes.append([torch.tensor(each, dtype=torch.float32, device=device) for each in centred])

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        bits, errors = torch.from_numpy(to_bits(positions)).to(self._classes[0][0]), []
        for votes, truth in self._classes:
            # This is `bits @ votes.T`, which for so few rows a CPU does faster in this form.
            scores = conv2d(votes[None, :, None].permute(0, 3, 1, 2), bits[..., None, None])[0, ..., 0]
            # A rising straight line, fitted by least squares, turns each subset's scores into probabilities.
            slopes = (scores @ truth / scores.square().sum(1).clamp(min=1e-12)).clamp(min=0)
            errors.append((slopes[:, None] * scores - truth).square().mean(1).sqrt())
        return torch.stack(errors).mean(0).cpu().numpy()


def select(cost: SubsetCost, optimizer: str | None, budget: int, seed: int, progress: Progress) -> Search:
    """Without an optimizer, or if one ends with no feature, all are kept."""
    search, everything = (
        Search(cost, cost.features, budget, POPULATION, seed, progress),
        np.ones((1, cost.features)),
    )
    OPTIMIZERS[optimizer](search) if optimizer else search.evaluate(everything)
    search.best = search.best if to_bits(search.best).any() else everything[0]
    return search


def selection_record(search: Search, optimizer: str) -> dict[str, Any]:
    """For a model's card."""
    history = search.history[:: -max(1, len(search.history) // RECORDED_POINTS)][::-1]
    return {
        "optimizer": optimizer,
        "features": search.dimensions,
        "kept": int(to_bits(search.best).sum()),
        "rmse_of_all_features": float(search.cost(np.ones((1, search.dimensions)))[0]),
        "rmse_by_evaluations": {count: round(cost, 5) for count, cost in history},
    }
