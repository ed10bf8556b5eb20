"""The grasshopper optimisation algorithm (Saremi, Mirjalili and Lewis 2017)."""

import numpy as np
from scipy.spatial.distance import cdist

from algorithms.optimizers.search import Search

ATTRACTION, ATTRACTION_LENGTH, LEAST_COMFORT = 0.5, 1.5, 1e-5
# The forces are those of distances from 1 to 4, into which the swarm's are mapped.
NEAREST, FARTHEST = 1.0, 4.0


def grasshopper(search: Search) -> None:
    swarm = search.scatter()
    search.evaluate(swarm)
    while search.spent < 1:
        comfort, apart = max(1 - search.spent, LEAST_COMFORT), cdist(swarm, swarm)
        mapped = NEAREST + (FARTHEST - NEAREST) * apart / max(apart.max(), 1e-12)
        forces = ATTRACTION * np.exp(-mapped / ATTRACTION_LENGTH) - np.exp(-mapped)
        pulls = np.divide(forces, apart, out=np.zeros_like(apart), where=apart > 0)
        # Per dimension, or the steps would vanish among thousands of features.
        social = (pulls @ swarm - pulls.sum(1, keepdims=True) * swarm) * np.sqrt(search.dimensions)
        swarm = search.best + comfort**2 / 2 * social * search.random.uniform(0, 2, swarm.shape)
        search.evaluate(swarm)
