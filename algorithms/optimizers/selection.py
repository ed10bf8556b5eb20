"""Feature selection as a search: a position above one half keeps its feature."""

import numpy as np
import torch


def to_bits(positions: np.ndarray) -> np.ndarray:
    return positions > 0.5


class SubsetCost:
    """The RMSE, on held-out rows, of a nearest-centroid classifier that sees only the kept features.

    That classifier's weight for one feature does not depend on the others, so refitting it to a subset
    is exact and free, and one matrix product scores a whole population.
    """

    def __init__(
        self, features: np.ndarray, labels: np.ndarray, held_out: np.ndarray, device: torch.device
    ) -> None:
        fitted, truth = features[~held_out], labels[~held_out] > 0.5
        variance = fitted.var(0)
        centroids = [fitted[rows].sum(0) / max(rows.sum(), 1) for rows in (truth, ~truth)]
        weights = (centroids[0] - centroids[1]) / (variance + 0.01 * variance.mean() + 1e-12)
        votes = features[held_out] * weights
        self._votes = torch.tensor(votes - votes.mean(0), dtype=torch.float32, device=device)
        self._truth = torch.tensor(labels[held_out] - labels[held_out].mean()).to(self._votes)

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        scores = torch.from_numpy(to_bits(positions)).to(self._votes) @ self._votes.T
        # A rising straight line, fitted by least squares, turns each subset's scores into probabilities.
        slopes = (scores @ self._truth / scores.square().sum(1).clamp(min=1e-12)).clamp(min=0)
        return (slopes[:, None] * scores - self._truth).square().mean(1).sqrt().cpu().numpy()
