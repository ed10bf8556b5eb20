"""Cuckoo search, with the steps and settings of the hemorrhage paper."""

import math

import numpy as np

from algorithms.optimizers.search import Search

STEP = 0.01
LEVY_EXPONENT = 1.5
GROUPS = 8
SEPARATION = 1.0
MIGRATION_PROBABILITY = 0.1
# The paper names these three and gives no values.
GAUSSIAN_START, GAUSSIAN_DECAY = 0.2, 3.0
ABANDONED = 0.25
DEVIATION = math.pi / 6


def cuckoo(search: Search) -> None:
    """A generation is scored in one call: its eggs, its new nests, and those who flew after the last."""
    random = search.random
    nests = search.scatter().astype(np.float32)
    costs, flown = search.evaluate(nests), np.empty(0, int)
    while search.spent < 1:
        spread = GAUSSIAN_START * math.exp(-GAUSSIAN_DECAY * search.spent)
        eggs = nests + STEP * levy_flights(random, nests.shape) + spread * _normal(random, nests.shape)
        fresh = random.random((max(1, round(ABANDONED * len(nests))), search.dimensions), np.float32)
        tried = np.vstack([nests[flown], eggs, fresh])
        ends = len(flown), len(flown) + len(eggs)
        costs[flown], egg_costs, fresh_costs = np.split(search.evaluate(tried), ends)
        # Each egg is laid in a nest chosen at random, and stays if it is better than what was there.
        hosts = random.permutation(len(nests))
        hatched = egg_costs < costs[hosts]
        nests[hosts[hatched]], costs[hosts[hatched]] = tried[slice(*ends)][hatched], egg_costs[hatched]

        worst = costs.argsort()[-len(fresh) :]
        nests[worst], costs[worst] = fresh, fresh_costs
        flown = _immigrate(random, nests, costs)


def evaluations_for(iterations: int, nests: int) -> int:
    """What that many generations cost, on average."""
    return round(nests + iterations * nests * (1 + ABANDONED + MIGRATION_PROBABILITY))


def levy_flights(random: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Heavy-tailed steps, by Mantegna's method."""
    b = LEVY_EXPONENT
    scale = math.gamma(1 + b) * math.sin(math.pi * b / 2) / (math.gamma((1 + b) / 2) * b * 2 ** ((b - 1) / 2))
    return scale ** (1 / b) * _normal(random, shape) / (np.abs(_normal(random, shape)) + 1e-20) ** (1 / b)


def _normal(random: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """By Box and Muller's transform, which is vectorised. NumPy's own would take as long as the scoring."""
    count = math.prod(shape)
    lengths, turns = random.random((2, (count + 1) // 2), np.float32)
    lengths, turns = np.sqrt(-2 * np.log(1 - lengths)), 2 * np.pi * turns
    return np.concatenate([lengths * np.cos(turns), lengths * np.sin(turns)])[:count].reshape(shape)


def _immigrate(random: np.random.Generator, nests: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """A few cuckoos fly part of the way to the best group's habitat, a little off course. Returns which."""
    groups = _groups(nests)
    goal = nests[min(groups, key=lambda members: costs[members].mean())].mean(0)
    flying = np.flatnonzero((random.random(len(nests)) < MIGRATION_PROBABILITY) & (costs > costs.min()))
    course = goal - nests[flying]
    aside = random.normal(size=course.shape)
    aside *= np.linalg.norm(course, axis=1, keepdims=True) / np.linalg.norm(aside, axis=1, keepdims=True)
    share, angle = random.random((len(flying), 1)), random.uniform(-DEVIATION, DEVIATION, (len(flying), 1))
    moved = nests[flying] + SEPARATION * share * (np.cos(angle) * course + np.sin(angle) * aside)
    nests[flying] = moved.clip(0, 1)
    return flying


def _groups(nests: np.ndarray) -> list[np.ndarray]:
    """The leaves of a tree that halves its largest group along the axis where that varies most."""
    groups = [np.arange(len(nests))]
    while len(groups) < min(GROUPS, len(nests)):
        members = groups.pop(0)
        axis = nests[members].var(0).argmax()
        groups += np.array_split(members[nests[members, axis].argsort()], 2)
        groups.sort(key=len, reverse=True)
    return groups
