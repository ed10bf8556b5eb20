"""The optimizers by name."""

from algorithms.optimizers.cuckoo import cuckoo
from algorithms.optimizers.random_search import random_search
from algorithms.optimizers.search import Optimizer

OPTIMIZERS: dict[str, Optimizer] = {"cuckoo": cuckoo, "random": random_search}
