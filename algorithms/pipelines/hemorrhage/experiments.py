"""The hemorrhage paper's six tables and its five folds."""

from __future__ import annotations

import time
from functools import cache

import numpy as np

from algorithms.features.patterns import UNIFORM_BINS
from algorithms.networks import ogru
from algorithms.networks.rivals import CLASSIFIERS
from algorithms.optimizers.search import Search
from algorithms.pipelines.hemorrhage.paper import probabilities
from algorithms.pipelines.hemorrhage.paper_stages import CELL_FEATURES, HOG_BINS
from algorithms.pipelines.hemorrhage.paper_training import described, fitted, select_features
from algorithms.progress import Progress
from algorithms.training.experiments import (
    EIGHTY_TWENTY,
    FIVE_FOLDS,
    HALVES,
    Bench,
    Comparison,
    Outcome,
    Split,
    Trial,
    Variant,
    claimed,
)

QUICK_IMAGES, QUICK_ITERATIONS = 1400, 15
_LBP, _LTP = 4 * HOG_BINS, 4 * HOG_BINS + UNIFORM_BINS
FEATURES = {
    "HoG": range(_LBP),
    "LBP": range(_LBP, _LTP),
    "LTP": range(_LTP, CELL_FEATURES),
    "Hybrid": range(CELL_FEATURES),
}
OPTIMIZERS = {
    "ACO": "aco",
    "ABC": "abc",
    "PSO": "pso",
    "GA": "ga",
    "WOA": "woa",
    "GOA": "goa",
    "Cuckoo": "cuckoo",
}
BASELINES = {"Random search": "random", "All features": None}

MEASURES = "precision recall f_measure mcc specificity accuracy"
_OWN = (92.80, 90.28, 91.90, 92.91, 90.48, 90.88), (99.86, 99.25, 99.34, 99.67, 99.40, 99.36)
# The authors' figures in per cent, for 50:50 and for 80:20.
CLAIMS = dict.fromkeys(("OGRU", "Cuckoo", "Hybrid"), _OWN) | {
    "ANFIS": ((78.30, 74.90, 81.81, 80.80, 72.90, 74.82), (94.50, 94.09, 93.40, 90.83, 92.30, 94.32)),
    "Autoencoder": ((80.88, 78.50, 82.88, 85.55, 80.00, 82.40), (93.30, 90.55, 92.80, 96.97, 93.20, 92.47)),
    "RNN": ((82.24, 80.80, 86.67, 86.90, 82.24, 84.58), (88.78, 89.80, 89.29, 86.00, 91.10, 93.50)),
    "DBN": ((86.90, 84.80, 86.66, 87.98, 86.00, 87.77), (95.98, 94.30, 96.66, 97.99, 96.90, 97.48)),
    "LSTM": ((82.34, 87.78, 87.20, 88.90, 87.40, 88.90), (97.90, 97.74, 97.82, 98.94, 97.43, 98.93)),
    "GRU": ((88.90, 88.68, 88.50, 90.18, 88.90, 90.08), (98.98, 98.65, 98.50, 99.00, 98.98, 99.04)),
    "ACO": ((78.90, 80.10, 79.00, 78.00, 80.54, 82.36), (91.40, 90.90, 90.00, 93.80, 90.40, 92.30)),
    "ABC": ((82.50, 80.55, 80.92, 77.97, 85.96, 84.45), (92.50, 90.50, 93.90, 97.90, 95.90, 94.40)),
    "PSO": ((84.66, 82.20, 81.82, 78.20, 84.68, 85.59), (89.70, 93.50, 95.85, 93.29, 94.67, 95.55)),
    "GA": ((88.70, 84.58, 84.73, 79.84, 87.68, 86.48), (94.00, 94.56, 97.65, 97.80, 97.65, 96.40)),
    "WOA": ((88.78, 86.94, 85.86, 80.50, 88.80, 88.87), (96.70, 96.90, 98.80, 98.70, 98.40, 98.99)),
    "GOA": ((88.90, 87.87, 88.96, 82.90, 89.90, 89.19), (98.90, 97.69, 98.97, 99.09, 99.00, 99.11)),
    "HoG": ((78.62, 88.82, 83.40, 90.99, 90.22, 90.00), (92.52, 91.09, 93.02, 92.87, 92.43, 93.36)),
    "LBP": ((88.50, 90.13, 90.14, 89.77, 89.65, 90.02), (94.55, 93.43, 93.94, 93.55, 94.08, 93.42)),
    "LTP": ((90.70, 82.89, 90.78, 90.24, 88.66, 82.93), (93.72, 94.88, 96.77, 94.20, 94.60, 96.90)),
}
SAME_BUDGET = "Every search has the same number of evaluations, and every classifier the same iterations."


def comparisons(bench: Bench) -> list[Comparison]:
    if bench.quick:
        bench.narrow(QUICK_IMAGES)
    trial, found = _Trials(bench).trial, list[Comparison]()
    kinds = (
        ("classifiers", "OGRU", {name: {"classifier": name} for name in CLASSIFIERS}),
        ("optimizers", "Cuckoo", {name: {"optimizer": key} for name, key in OPTIMIZERS.items()}),
        ("features", "Hybrid", {name: {"features": name} for name in FEATURES}),
    )
    for kind, own, choices in kinds:
        for column, (split, shares) in enumerate(((HALVES, "50:50"), (EIGHTY_TWENTY, "80:20"))):
            variants = [
                Variant(name, [trial(split, **choice)], claimed(MEASURES, *CLAIMS[name][column]))
                for name, choice in choices.items()
            ]
            variants += [Variant(name, [trial(split, optimizer=key)]) for name, key in BASELINES.items()]
            about = f"The paper's table {len(found) + 1}. Its own choice is {own}. {SAME_BUDGET}"
            key, title = f"{kind}-{shares.replace(':', '-')}", f"{kind.capitalize()}, {shares}"
            found.append(Comparison(key, title, about, variants, own, is_headline=bool(column)))

    folds = [Variant(fold.name, [trial(fold)]) for fold in FIVE_FOLDS]
    folds += [
        Variant("All folds", [trial(fold) for fold in FIVE_FOLDS]),
        Variant("All folds, split by slice", [trial(fold.by_image()) for fold in FIVE_FOLDS]),
    ]
    about = "The whole pipeline. The paper names five folds and gives no figures for them. The last row lets "
    about += "slices of one patient fall on both sides."
    return [*found, Comparison("folds", "Five folds", about, folds, is_headline=True)]


class _Trials:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._features = bench, np.empty(0)
        self._search = cache(self._select)

    def trial(
        self,
        split: Split,
        classifier: str = "OGRU",
        optimizer: str | None = "cuckoo",
        features: str = "Hybrid",
    ) -> Trial:
        def run(progress: Progress) -> Outcome:
            bench, (fitting, scoring) = self._bench, self._bench.rows(split)
            if not len(self._features):
                made = bench.kept("features", lambda: self._describe(progress.part(0, 0.5)))
                self._features = made["features"]
            cells = self._cells(features)
            search, searched = self._search(split, optimizer, features)
            started = time.perf_counter()
            inputs = (
                cells[fitting].astype(np.float32),
                bench.labels[fitting],
                search.best,
                bench.options(QUICK_ITERATIONS),
            )
            network = fitted(CLASSIFIERS[classifier], *inputs, bench.compute, progress.part(0.5, 1))
            seconds = searched + time.perf_counter() - started
            return bench.outcome(
                scoring, seconds, lambda: probabilities(network, cells[scoring], bench.compute), search
            )

        key = f"{split.name}: {features}, {optimizer or 'no selection'}, {classifier}"
        return Trial(key, run, 10 - len(split.scored))

    def _cells(self, features: str) -> np.ndarray:
        return self._features[..., FEATURES[features].start : FEATURES[features].stop]

    def _describe(self, progress: Progress) -> dict[str, np.ndarray]:
        return {
            "features": described(self._bench.samples, False, self._bench.compute, progress)[:, 0].astype(
                np.float16
            )
        }

    def _select(self, split: Split, optimizer: str | None, features: str) -> tuple[Search, float]:
        bench, started, fitting = self._bench, time.perf_counter(), self._bench.rows(split)[0]
        iterations = bench.options(QUICK_ITERATIONS).iterations or ogru.ITERATIONS
        cells = self._cells(features)[fitting].astype(np.float32)
        search = select_features(bench.some(fitting), cells, optimizer, iterations, bench.seed, bench.compute)
        # Only its answer is needed from here on, and its cost holds a copy of the features.
        del search.cost
        return search, time.perf_counter() - started
