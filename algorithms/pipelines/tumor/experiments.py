"""The tumor paper's pipeline, built up part by part. Our copy of it has no results to compare with."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from algorithms.optimizers.selection import to_bits
from algorithms.pipelines.tumor import paper_training as training
from algorithms.pipelines.tumor.frame import Frame
from algorithms.pipelines.tumor.paper import describe
from algorithms.progress import Progress
from algorithms.training.experiments import (
    EIGHTY_TWENTY,
    Arrays,
    Bench,
    Comparison,
    Outcome,
    Split,
    Trial,
    Variant,
)

QUICK_IMAGES, QUICK_STEPS = 550, 30
WHOLE = "Add Fire Hawk tuning"
# Whether each has self-calibrated convolutions, and squeeze-and-excitation.
NETWORKS = {"DenseNet": (False, False), "Add SC": (True, False), "Add SE": (True, True)}
# The optimizers of each one's selection and tuning.
TREES: dict[str, tuple[str | None, str | None]] = {
    "Add XGBoost": (None, None),
    "Add Fire Hawk selection": ("fire-hawk", None),
    WHOLE: ("fire-hawk", "fire-hawk"),
    "Random search for both": ("random", "random"),
    "All features, tuned": (None, "fire-hawk"),
}


def comparisons(bench: Bench) -> list[Comparison]:
    if bench.quick:
        bench.narrow(QUICK_IMAGES)
    split, leaking = EIGHTY_TWENTY, EIGHTY_TWENTY.by_image()
    variants = [
        Variant(name, [Trial(name, partial(_network_alone, bench, split, name))]) for name in NETWORKS
    ]
    variants += [
        Variant(name, [Trial(name, partial(_with_trees, bench, split, name), 0.15)]) for name in TREES
    ]
    leak = Trial("Split by slice", partial(_with_trees, bench, leaking, WHOLE), 1.15)
    variants.append(Variant("Whole, split by slice", [leak]))
    about = (
        "Each row adds to the one above, down to the tuning. Every network has the same steps, and every "
        "search the same evaluations. Untuned trees have XGBoost's own rate and depth. The last row lets "
        "slices of one patient fall on both sides."
    )
    only = (
        "The same models on the slices that show a tumor, since the healthy sets are easy to tell. A tumor "
    )
    only += "that is not found counts as wrong."
    return [
        Comparison(
            "parts-80-20", "Part by part, all slices, 80:20", about, variants, WHOLE, is_headline=True
        ),
        Comparison("tumors-80-20", "Part by part, tumors only, 80:20", only, variants, WHOLE, True, True),
    ]


def _described(bench: Bench, split: Split, name: str, progress: Progress) -> Arrays:
    """All that the rows need of one network, so that the network itself need not be kept."""

    def train() -> Arrays:
        (fitting, scoring), started = bench.rows(split), time.perf_counter()
        samples, options = bench.some(fitting), bench.options(QUICK_STEPS)
        if not split.by_patient:
            # Whoever splits by slice does so for the tuning too.
            samples = [replace(sample, patient=str(number)) for number, sample in enumerate(samples)]
        network, seen = training.fitted_network(samples, options, bench.compute, progress, NETWORKS[name])
        trained, frames = time.perf_counter(), (Frame.of(each.image()) for each in bench.some(scoring))
        scored = describe(
            network, np.concatenate([frame.slabs(frame.acquired) for frame in frames]), bench.compute
        )[0]
        with torch.no_grad():
            own = network.head.cpu()(torch.from_numpy(scored)[..., None, None]).flatten(1).softmax(1).numpy()
        seconds = np.array([trained - started, time.perf_counter() - trained])
        # Which data set an image is from is only for a model's card.
        return seen._replace(sources=np.empty(0))._asdict() | {
            "scored": scored,
            "own": own,
            "seconds": seconds,
        }

    return bench.kept(f"network {split.name}: {name}", train)


def _network_alone(bench: Bench, split: Split, name: str, progress: Progress) -> Outcome:
    stored = _described(bench, split, name, progress)
    return replace(
        bench.outcome(bench.rows(split)[1], 0, lambda: stored["own"], None), seconds=stored["seconds"]
    )


def _with_trees(bench: Bench, split: Split, name: str, progress: Progress) -> Outcome:
    stored = _described(bench, split, "Add SE", progress.part(0, 0.8))
    seen, started = training.Seen(*(stored[field] for field in training.Seen._fields)), time.perf_counter()
    trees, selection, _ = training.fitted_trees(
        seen, *TREES[name], bench.options(QUICK_STEPS), bench.compute, progress.part(0.8, 1)
    )
    kept = stored["scored"][:, to_bits(selection.best)]
    outcome = bench.outcome(
        bench.rows(split)[1], time.perf_counter() - started, lambda: trees.inplace_predict(kept), selection
    )
    return replace(outcome, seconds=outcome.seconds + stored["seconds"])
