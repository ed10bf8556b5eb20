"""The optimizers by name."""

from algorithms.optimizers.cuckoo import cuckoo
from algorithms.optimizers.fire_hawk import fire_hawk
from algorithms.optimizers.random_search import random_search
from algorithms.optimizers.search import Optimizer
from algorithms.optimizers.sooty_tern import sooty_tern, sooty_tern_repaired

OPTIMIZERS: dict[str, Optimizer] = {
    "cuckoo": cuckoo,
    "sooty-tern": sooty_tern,
    "sooty-tern-repaired": sooty_tern_repaired,
    "fire-hawk": fire_hawk,
    "random": random_search,
}
