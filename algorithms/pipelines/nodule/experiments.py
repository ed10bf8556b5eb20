"""The nodule paper's tables, and what each of its stages adds."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from algorithms.networks.cnn_gru import CnnGru
from algorithms.networks.weights import channels_last, load_arrays, to_arrays
from algorithms.pipelines.nodule import paper
from algorithms.pipelines.nodule.chest import Chest
from algorithms.pipelines.nodule.paper_training import Recipe, described_rows, fitted_network
from algorithms.pipelines.nodule.pipeline import NOTHING
from algorithms.pipelines.nodule.task import NODULE
from algorithms.progress import SILENT, Progress
from algorithms.segmentation import seeded_lungs
from algorithms.segmentation.lungs import AIR_HU, LEFT, RIGHT, inner_air, midline
from algorithms.segmentation.mining import SMALLEST_MM
from algorithms.training.experiments import (
    FIVE_FOLDS,
    SEVENTY_THIRTY,
    Arrays,
    Bench,
    Comparison,
    Outcome,
    Split,
    Trial,
    Variant,
    claimed,
)
from algorithms.training.samples import MarkedScan

QUICK_IMAGES, QUICK_STEPS = 1500, 80
# A candidate within a nodule's radius, or this near its middle, has found it.
NEAR_MM = 3.0
WHOLE = "All stages"
RECIPES = {
    WHOLE: Recipe(),
    "Without improved LBP": Recipe(patterns=False),
    "Without selection": Recipe(optimizer=None),
    "Random search": Recipe(optimizer="random"),
    "Sooty tern as printed": Recipe(optimizer="sooty-tern"),
    "Without the GRU": Recipe(recurrent=False),
}
SCAN_STAGES = (WHOLE, "Without Otsu", "Without ASSRG", "Without NHBCC", "Without mining rules")

_BY_CLASS = "mcc specificity accuracy precision recall f_measure"
CLASS_CLAIMS = {
    "normal": claimed(_BY_CLASS, 92.34, 100.00, 90.28, 96.18, 98.16, 85.45),
    "benign": claimed(_BY_CLASS, 98.78, 98.15, 91.19, 100.00, 74.94, 86.71),
    "malignant": claimed(_BY_CLASS, 96.15, 97.88, 93.56, 88.29, 90.58, 89.42),
}
AVERAGE_CLAIM = claimed(_BY_CLASS, 95.79, 98.38, 91.67, 88.44, 87.89, 87.93)
WHOLE_CLAIM = claimed("accuracy precision recall specificity f_measure", 99.13, 98.84, 98.64, 99.32, 98.72)
FOLD_CLAIMS = [
    claimed("accuracy recall specificity mcc", *row)
    for row in (
        *((93, 95.82, 90.10, 91), (90, 98.35, 88.56, 87), (96, 97.01, 92.14, 94)),
        *((91, 89.25, 100.00, 88), (93, 91.55, 96.33, 92), (92, 94.39, 93.42, 91)),
    )
]


def comparisons(bench: Bench) -> list[Comparison]:
    if bench.quick:
        bench.narrow(QUICK_IMAGES)

    def trial(split: Split, name: str = WHOLE) -> Trial:
        return Trial(f"{split.name}: {name}", partial(_patches, bench, split, name))

    own = [trial(SEVENTY_THIRTY)]
    classes = [Variant(NODULE.classes[name], own, claim, [name]) for name, claim in CLASS_CLAIMS.items()]
    classes += [
        Variant("All three", own, AVERAGE_CLAIM),
        Variant("All three, split by patch", [trial(SEVENTY_THIRTY.by_image())]),
    ]
    folds = [
        Variant(fold.name, [trial(fold)], claim) for fold, claim in zip(FIVE_FOLDS, FOLD_CLAIMS, strict=False)
    ]
    folds.append(Variant("All folds", [trial(fold) for fold in FIVE_FOLDS], FOLD_CLAIMS[-1]))
    stages = [
        Variant(name, [trial(SEVENTY_THIRTY, name)], WHOLE_CLAIM if name == WHOLE else {}) for name in RECIPES
    ]
    found = [
        Comparison(
            "classes-70-30",
            "By class, 70:30",
            "The paper's table 1. Each class is set against the other two. For all three, the accuracy is "
            "that of the likeliest class and the rest are means. In the last row a patient is on both sides.",
            classes,
            is_headline=True,
        ),
        Comparison("folds", "Five folds", "The paper's table 3.", folds, is_headline=True),
        Comparison(
            "stages-70-30",
            "Stages that judge a patch, 70:30",
            "Each is trained anew for the same steps, and each search has the same evaluations. "
            "The claim is that of the paper's table 2.",
            stages,
            WHOLE,
            is_headline=True,
        ),
    ]
    if not bench.scans:
        return found
    marks = _digest_of_scans(bench)
    searches = [
        Variant(
            name,
            [Trial(f"Whole scans {marks}: {name}", partial(_scans, bench, name), 0.1)],
            classes=["benign"],
        )
        for name in SCAN_STAGES
    ]
    about = (
        "The 70:30 classifier on the candidates of whole scans, which are the images here. A nodule that is "
    )
    about += (
        "no candidate counts as called no nodule. Without Otsu the threshold is fixed; without ASSRG all air "
    )
    about += "in the body is lung; without the rules every dense piece is a candidate."
    return [
        *found,
        Comparison("stages-scans", "Stages that search a scan", about, searches, is_headline=True),
    ]


def _digest_of_scans(bench: Bench) -> str:
    described = [(scan.image().fingerprint, scan.marks.tolist(), scan.doubtful) for scan in bench.scans]
    return hashlib.sha256(repr(described).encode()).hexdigest()[:8]


def _rows(bench: Bench) -> np.ndarray:
    def describe() -> Arrays:
        return {"rows": described_rows(bench.samples, bench.compute, SILENT).astype(np.float16)}

    return bench.kept("described", describe)["rows"]


def _network(bench: Bench, split: Split, name: str, progress: Progress) -> tuple[CnnGru, Arrays]:
    recipe, fitting = RECIPES[name], bench.rows(split)[0]

    def train() -> Arrays:
        features, started = _rows(bench)[fitting, paper.MAP_VALUES :].astype(np.float32), time.perf_counter()
        network, search = fitted_network(
            bench.some(fitting), features, recipe, bench.options(QUICK_STEPS), bench.compute, progress
        )
        return to_arrays(network) | {
            "seconds": np.array(time.perf_counter() - started),
            "search": np.array(search.history),
        }

    arrays = bench.kept(f"network {split.name}: {name}", train)
    return channels_last(load_arrays(recipe.network(), arrays)).eval(), arrays


def _patches(bench: Bench, split: Split, name: str, progress: Progress) -> Outcome:
    (network, stored), scoring = _network(bench, split, name, progress), bench.rows(split)[1]
    rows = _rows(bench)[scoring]
    outcome = bench.outcome(
        scoring, float(stored["seconds"]), lambda: paper.probabilities(network, rows, bench.compute), None
    )
    return replace(outcome, progress=stored["search"], kept=stored["selected"])


def _scans(bench: Bench, stage: str, progress: Progress) -> Outcome:
    network, started = _network(bench, SEVENTY_THIRTY, WHOLE, SILENT)[0], time.perf_counter()

    def classify(patches: np.ndarray) -> np.ndarray:
        return paper.probabilities(
            network, bench.compute.batched(paper.described, patches, 64), bench.compute
        )

    found = [_scan(scan, stage, classify) for scan in progress.over(bench.scans)]
    is_nodule, probabilities = (np.concatenate(parts) for parts in zip(*found, strict=True))
    labels = np.eye(len(NOTHING))[is_nodule.astype(int)]
    patients = np.repeat(np.arange(len(found)), [len(each[0]) for each in found])
    seconds = np.array([0, time.perf_counter() - started])
    return Outcome(labels, probabilities, patients, seconds, np.empty((0, 2)), np.zeros(0, bool))


def _scan(
    scan: MarkedScan, stage: str, classify: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """A row for each nodule, with its likeliest candidate, and one for each false candidate."""
    chest = Chest.of(scan.image())
    threshold = AIR_HU if stage == "Without Otsu" else seeded_lungs.otsu(chest.hu)
    lungs = seeded_lungs.grow_lungs(chest.hu, threshold)[0]
    if stage == "Without ASSRG":
        sides = np.where(np.arange(lungs.shape[2]) < midline(chest.hu), RIGHT, LEFT)
        lungs = (inner_air(chest.hu, threshold) * sides).astype(np.uint8)
    chest.lungs = lungs if stage == "Without NHBCC" else seeded_lungs.close_borders(lungs)
    grid = chest.fine_grid
    pieces = paper.pieces_of(chest, grid, SMALLEST_MM, SILENT, stage != "Without mining rules")
    said = (
        classify(np.array([paper.patch_of(chest, each, grid) for each in pieces]))
        if pieces
        else np.empty((0, 3))
    )
    places = np.array([paper.middle_of(each, grid) for each in pieces]).reshape(-1, 1, 3)
    marks = np.array([chest.upright.to_place(mark[:3]) for mark in scan.marks]).reshape(-1, 3)
    hits = np.linalg.norm(places - marks, axis=2) <= np.maximum(scan.marks[:, 3] / 2, NEAR_MM)
    nodules = [
        min([NOTHING, *said[hit]], key=lambda each: each[0]) for hit in hits.T[: len(marks) - scan.doubtful]
    ]
    rows = np.array([*nodules, *said[~hits.any(1)]]).reshape(-1, 3)
    # One class against the rest is decided by the likeliest, so all nodules go under the first kind.
    return np.arange(len(rows)) < len(nodules), np.column_stack([rows[:, 0], 1 - rows[:, 0], 0 * rows[:, 0]])
