"""Sooty tern optimization (Dhiman and Kaur 2019), as the nodule paper prints it and repaired."""

import numpy as np

from algorithms.optimizers.search import Search

CONTROL_FACTOR = 2.0
SPIRAL_U = SPIRAL_V = 1.0


def sooty_tern(search: Search) -> None:
    """Its last step multiplies by the best position, which drags every tern to the origin or a bound."""
    terns = search.scatter()
    search.evaluate(terns)
    while search.spent < 1:
        gaps = _movement(search) * terns + _convergence(search, terns)
        terns = gaps * _spiral(search, (len(terns), 1)) * search.best
        search.evaluate(terns)


def sooty_tern_repaired(search: Search) -> None:
    """The same flight, with places measured from the best tern, and the spiral added to that."""
    terns = search.scatter()
    search.evaluate(terns)
    widest = SPIRAL_U * np.exp(2 * np.pi * SPIRAL_V) * 2 * np.pi
    while search.spent < 1:
        # Terns that have all landed on the best would never search again.
        others = np.where(search.random.random(terns.shape) < 0.5, terns, search.scatter(len(terns)))
        gaps = _movement(search) * (others - search.best) + _convergence(search, others)
        terns = search.best + gaps * _spiral(search, terns.shape) / widest
        search.evaluate(terns)


def _movement(search: Search) -> float:
    return CONTROL_FACTOR * (1 - search.spent)


def _convergence(search: Search, terns: np.ndarray) -> np.ndarray:
    return 0.5 * search.random.random((len(terns), 1)) * (search.best - terns)


def _spiral(search: Search, shape: tuple[int, ...]) -> np.ndarray:
    angles = search.random.uniform(0, 2 * np.pi, shape)
    return SPIRAL_U * np.exp(angles * SPIRAL_V) * (np.sin(angles) + np.cos(angles) + angles)
