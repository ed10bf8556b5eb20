"""The whale optimization algorithm (Mirjalili and Lewis 2016).

Its steps scale with the distance from the origin, so it favours optima there, as the sooty tern does.
"""

import numpy as np

from algorithms.optimizers.search import Search


def whale(search: Search) -> None:
    random, whales = search.random, search.scatter()
    search.evaluate(whales)
    while search.spent < 1:
        stride = 2 * (1 - search.spent) * random.uniform(-1, 1, whales.shape)
        prey = np.where(
            np.abs(stride) < 1, search.best, whales[random.integers(len(whales), size=len(whales))]
        )
        circling = prey - stride * np.abs(random.uniform(0, 2, whales.shape) * prey - whales)
        turn = random.uniform(-1, 1, (len(whales), 1))
        spiralling = search.best + np.abs(search.best - whales) * np.exp(turn) * np.cos(2 * np.pi * turn)
        whales = np.where(random.random((len(whales), 1)) < 0.5, circling, spiralling)
        search.evaluate(whales)
