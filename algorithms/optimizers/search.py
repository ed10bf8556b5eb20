"""The one interface of all optimizers.

An optimizer is a function that takes a `Search` and calls `evaluate` on whole populations until the
budget is spent. Positions lie in the unit cube, and lower costs are better.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from algorithms.progress import SILENT, Progress


@dataclass
class Search:
    cost: Callable[[np.ndarray], np.ndarray]
    """(population, dimensions) to (population,), in one batched call."""
    dimensions: int
    budget: int
    """Evaluations, so that optimizers can be compared on equal terms."""
    population: int = 20
    seed: int = 0
    progress: Progress = SILENT

    evaluations: int = field(default=0, init=False)
    best_cost: float = field(default=np.inf, init=False)
    best: np.ndarray = field(init=False)
    history: list[tuple[int, float]] = field(default_factory=list, init=False)
    """(evaluations, best cost) after each call."""

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.seed)

    @property
    def spent(self) -> float:
        return self.evaluations / self.budget

    def scatter(self, count: int | None = None) -> np.ndarray:
        return self.random.random((count or self.population, self.dimensions))

    def evaluate(self, positions: np.ndarray) -> np.ndarray:
        """Clip positions into the cube, in place, and score them. Those past the budget cost infinity."""
        np.clip(positions, 0, 1, out=positions)
        costs = np.full(len(positions), np.inf)
        if allowed := min(len(positions), self.budget - self.evaluations):
            costs[:allowed] = self.cost(positions[:allowed])
            self.evaluations += allowed
            if costs.min() < self.best_cost:
                self.best, self.best_cost = positions[costs.argmin()].copy(), float(costs.min())
            self.history.append((self.evaluations, self.best_cost))
            self.progress.report(self.spent)
        return costs


Optimizer = Callable[[Search], None]
