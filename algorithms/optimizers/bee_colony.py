"""The artificial bee colony (Karaboga 2005), with the modification rate of Akay and Karaboga (2012)."""

import numpy as np

from algorithms.optimizers.search import Search

# The original changes one dimension a flight, which among thousands of features changes nothing.
MODIFICATION_RATE, PATIENCE = 0.3, 20


def bee_colony(search: Search) -> None:
    random, sources = search.random, search.scatter()
    costs, failures, count = search.evaluate(sources), np.zeros(search.population), search.population

    def visit(rows: np.ndarray) -> None:
        partners = sources[(rows + random.integers(1, max(count, 2), count)) % count]
        changed = random.random(sources.shape) < MODIFICATION_RATE
        changed[np.arange(count), random.integers(search.dimensions, size=count)] = True
        tried = sources[rows] + changed * random.uniform(-1, 1, sources.shape) * (sources[rows] - partners)
        for row, place, cost in zip(rows, tried, search.evaluate(tried), strict=True):
            failures[row] += 1
            if cost < costs[row]:
                sources[row], costs[row], failures[row] = place, cost, 0

    while search.spent < 1:
        visit(np.arange(count))
        # Onlookers go by rank, so that the scale of the cost does not matter.
        appeal = count - costs.argsort().argsort()
        visit(random.choice(count, count, p=appeal / appeal.sum()))
        if failures[spent := failures.argmax()] > PATIENCE:
            sources[spent], failures[spent] = search.scatter(1)[0], 0
            costs[spent] = search.evaluate(sources[spent : spent + 1])[0]
