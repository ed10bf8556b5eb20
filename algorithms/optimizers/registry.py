"""The optimizers by name."""

from algorithms.optimizers.ant_colony import ant_colony
from algorithms.optimizers.bee_colony import bee_colony
from algorithms.optimizers.cuckoo import cuckoo
from algorithms.optimizers.fire_hawk import fire_hawk
from algorithms.optimizers.genetic import genetic
from algorithms.optimizers.grasshopper import grasshopper
from algorithms.optimizers.particle_swarm import particle_swarm
from algorithms.optimizers.random_search import random_search
from algorithms.optimizers.search import Optimizer
from algorithms.optimizers.sooty_tern import sooty_tern, sooty_tern_repaired
from algorithms.optimizers.whale import whale

OPTIMIZERS: dict[str, Optimizer] = {
    "aco": ant_colony,
    "abc": bee_colony,
    "pso": particle_swarm,
    "ga": genetic,
    "woa": whale,
    "goa": grasshopper,
    "cuckoo": cuckoo,
    "sooty-tern": sooty_tern,
    "sooty-tern-repaired": sooty_tern_repaired,
    "fire-hawk": fire_hawk,
    "random": random_search,
}
