"""A genetic algorithm: tournaments, uniform crossover, mutation, and survival of the best."""

import numpy as np

from algorithms.optimizers.search import Search

TOURNAMENT, LEAST_MUTATION, MUTATION_SPREAD = 2, 0.01, 0.25


def genetic(search: Search) -> None:
    random, members, count = search.random, search.scatter(), search.population
    costs, rate = search.evaluate(members), max(LEAST_MUTATION, 1 / search.dimensions)
    while search.spent < 1:
        best = costs.argsort()[:count]
        members, costs = members[best], costs[best]
        mothers, fathers = members[random.integers(count, size=(TOURNAMENT, 2, count)).min(0)]
        children = np.where(random.random(members.shape) < 0.5, mothers, fathers)
        mutated = random.random(members.shape) < rate
        children[mutated] += random.normal(0, MUTATION_SPREAD, mutated.sum())
        costs, members = np.concatenate([costs, search.evaluate(children)]), np.vstack([members, children])
