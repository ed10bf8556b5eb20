"""Feature selection beside niapy, which drives the same fitness one candidate at a time.

python -m benchmarks.selection HEMORRHAGE_DATASET... [--seeds 3]
"""

import argparse
from pathlib import Path

import numpy as np
from niapy.algorithms import basic
from niapy.problems import Problem
from niapy.task import Task

from algorithms.compute import Compute
from algorithms.networks.ogru import ITERATIONS
from algorithms.optimizers.cuckoo import evaluations_for
from algorithms.optimizers.selection import POPULATION, SubsetCost, select
from algorithms.pipelines.hemorrhage.paper_training import described
from algorithms.pipelines.registry import TASKS
from algorithms.progress import SILENT
from algorithms.training.samples import split_by_patient
from benchmarks.timing import best_of, duration, row, table
from viewer.formats.dataset import read_dataset

PEERS = {
    "cuckoo": basic.CuckooSearch,
    "pso": basic.ParticleSwarmAlgorithm,
    "ga": basic.GeneticAlgorithm,
    "abc": basic.ArtificialBeeColonyAlgorithm,
}
BUDGET = evaluations_for(ITERATIONS, POPULATION)


class OneAtATime(Problem):
    def __init__(self, cost):
        super().__init__(cost.features, 0, 1)
        self.cost = cost

    def _evaluate(self, position):
        return float(self.cost(position[None])[0])


def compare(name, cost, seeds):
    def ours(seed):
        return select(cost, name, BUDGET, seed, SILENT).best_cost

    def peer(seed):
        return PEERS[name](population_size=POPULATION, seed=seed).run(
            Task(OneAtATime(cost), max_evals=BUDGET)
        )[1]

    (our_time, our_cost), (peer_time, peer_cost) = (
        np.mean([best_of(lambda run=run, seed=seed: run(seed), 1) for seed in range(seeds)], 0)
        for run in (ours, peer)
    )
    row(
        f"`{name}`",
        duration(our_time),
        duration(peer_time),
        f"{peer_time / our_time:.1f}×",
        f"{our_cost:.4f}",
        f"{peer_cost:.4f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="auto")
    given = parser.parse_args()
    samples = [each for path in given.datasets for each in read_dataset(path, TASKS["hemorrhage"])]
    compute, truth = Compute(given.device), np.array([sample.labels[-1] for sample in samples])
    features = described(samples, False, compute, SILENT).reshape(len(samples), -1)
    cost = SubsetCost(features, truth, split_by_patient(samples, truth, 2, 0) == 1, compute.device)
    print(f"{len(samples):,} slices, {cost.features:,} features, {BUDGET:,} evaluations")
    table("Search", "Tomolens", "niapy", "Speed-up", "Our RMSE", "niapy's")
    for name in PEERS:
        compare(name, cost, given.seeds)


if __name__ == "__main__":
    main()
