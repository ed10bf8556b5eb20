"""Particle swarm optimization, with the constriction of Clerc and Kennedy (2002)."""

import numpy as np

from algorithms.optimizers.search import Search

INERTIA, PULL, FASTEST = 0.7298, 1.4962, 0.3


def particle_swarm(search: Search) -> None:
    particles = search.scatter()
    costs, bests, velocities = search.evaluate(particles), particles.copy(), np.zeros_like(particles)
    while search.spent < 1:
        own, shared = PULL * search.random.random((2, *particles.shape))
        velocities = INERTIA * velocities + own * (bests - particles) + shared * (search.best - particles)
        particles = particles + velocities.clip(-FASTEST, FASTEST, out=velocities)
        better = (new_costs := search.evaluate(particles)) < costs
        bests[better], costs[better] = particles[better], new_costs[better]
