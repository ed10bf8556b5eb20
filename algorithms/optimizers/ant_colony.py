"""Ant colony optimization for continuous spaces (Socha and Dorigo 2008). An archive is the pheromone."""

import numpy as np

from algorithms.optimizers.search import Search

LOCALITY, EVAPORATION = 0.2, 0.85


def ant_colony(search: Search) -> None:
    archive = search.scatter()
    costs, count = search.evaluate(archive), search.population
    chances = np.exp(-((np.arange(count) / (LOCALITY * count)) ** 2) / 2)
    while search.spent < 1:
        best = costs.argsort()[:count]
        archive, costs = archive[best], costs[best]
        guides, ants = np.unique(
            search.random.choice(count, count, p=chances / chances.sum()), return_inverse=True
        )
        spreads = np.array([np.abs(archive - archive[guide]).sum(0) for guide in guides]) / max(count - 1, 1)
        found = search.random.normal(archive[guides][ants], EVAPORATION * spreads[ants])
        costs, archive = np.concatenate([costs, search.evaluate(found)]), np.vstack([archive, found])
