"""Training the 3D networks on whole scans. Each leaves out a third, which then set the threshold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch.nn.functional import binary_cross_entropy_with_logits

from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.networks.blob_net import BlobNet
from algorithms.networks.lesion_net import NoduleNet
from algorithms.networks.weights import to_arrays
from algorithms.pipelines.model import hash_patient
from algorithms.pipelines.nodule import search
from algorithms.pipelines.nodule.enhanced import JUDGES, judges_of
from algorithms.pipelines.nodule.episodes import Examples, Source
from algorithms.pipelines.nodule.pyramid import ANATOMICAL, LEVELS
from algorithms.pipelines.nodule.stamps import Stamps
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.progress import SILENT, Progress
from algorithms.training.augment import choose
from algorithms.training.fitting import Schedule, fast_precision, fit, seeded

STEPS, LEARNING_RATE = 1800, 3e-3
POSITIVES, NEGATIVES = 24, 40
LEVEL_SHARES = np.array([0.33, 0.23, 0.2, 0.16, 0.08])
# Halfway, the negatives that the network finds hardest begin to fill this share of their places.
HARD_SHARE, HARD_OF_ALL = 0.4, 0.06
FALSE_MARKS_A_SCAN = 1.0
NEAREST_MISS_MM = 5.0


def train_search(
    network: NoduleNet, stamps: Stamps, options: TrainingOptions, compute: Compute, progress: Progress
) -> tuple[dict[str, np.ndarray], dict[str, object]]:
    """The judges' weights and the offset of the search's logits, and a record for the card."""
    steps, scans = min(options.iterations or STEPS, STEPS), options.scans
    # However many scans there are, together they give about as many examples as three.
    share, examples = steps / STEPS * JUDGES / len(scans), []
    for number, scan in enumerate(scans):
        during = progress.part(
            0.3 * number / len(scans), 0.3 * (number + 1) / len(scans), "Setting nodules into the scans"
        )
        if reason := (source := Source(scan)).chest.refusal():
            raise InputError(f"Scan {number + 1}: {reason}")
        examples.append(source.examples(stamps, share, np.random.default_rng([options.seed, number]), during))

    weights, false_marks = dict[str, np.ndarray](), []
    for number in range(JUDGES):
        during = progress.part(
            0.3 + 0.7 * number / JUDGES, 0.3 + 0.7 * (number + 1) / JUDGES, "Training on shapes"
        )
        own = [each for n, each in enumerate(examples) if n % JUDGES != number]
        judge = _fitted(
            Examples(*map(np.concatenate, zip(*own, strict=True))), number, steps, options, compute, during
        )
        weights |= to_arrays(judge, f"judge{number}.")
        false_marks += [_false_marks(Source(scan), judge, network, compute) for scan in scans[number::JUDGES]]
    left_out = [[hash_patient(scan.patient) for scan in scans[number::JUDGES]] for number in range(JUDGES)]
    weights["offset"] = np.array([-_threshold(false_marks)], np.float32)
    return weights, {"scans": len(scans), "scans_left_out_by_judge": left_out}


def _fitted(
    examples: Examples,
    number: int,
    steps: int,
    options: TrainingOptions,
    compute: Compute,
    progress: Progress,
) -> BlobNet:
    groups = 2 * examples.levels + examples.truth
    chances = LEVEL_SHARES[examples.levels] / np.bincount(groups)[groups]
    positive, negative = chances * examples.truth, chances * ~examples.truth
    with seeded(options.seed + number):
        judge = (judges_of(options.base)[number] if options.base else BlobNet(LEVELS)).to(compute.device)

        def loss(random: np.random.Generator) -> torch.Tensor:
            rows = choose(positive, POSITIVES, random) + choose(negative, NEGATIVES, random)
            cubes = torch.from_numpy(_varied(examples.cubes[rows], examples.levels[rows], random)).to(
                compute.device
            )
            levels, truth = (torch.from_numpy(each[rows]).to(compute.device) for each in examples[1:])
            with fast_precision(compute.device):
                logits = judge(cubes, levels)
            return binary_cross_entropy_with_logits(logits, truth.float())

        for half in range(2):
            name = f"checkpoint-judge-{number}-{half}"
            own = replace(
                options,
                iterations=None,
                seed=options.seed + half,
                checkpoint=options.checkpoint and options.checkpoint.with_stem(name),
            )
            rate = LEARNING_RATE / (1 + half) / (1 + bool(options.base))
            fit(
                judge,
                loss,
                Schedule.of(own, max(1, steps * (2 + half) // 5), rate, examples.cubes[::16]),
                progress.part(half / 2, (half + 1) / 2),
            )
            if half == 0 and negative.any():
                negative = _with_hardest(negative, examples, judge, compute)
    return judge


def _with_hardest(chances: np.ndarray, examples: Examples, judge: BlobNet, compute: Compute) -> np.ndarray:
    result = chances * (1 - HARD_SHARE)
    for level in np.unique(examples.levels[chances > 0]).tolist():
        rows = np.flatnonzero((chances > 0) & (examples.levels == level))
        logits = search.shape_logits(judge, examples.cubes[rows], level, compute)
        hardest = rows[np.argsort(-logits)[: 1 + int(HARD_OF_ALL * len(rows))]]
        result[hardest] += HARD_SHARE * chances[rows].sum() / len(hardest)
    return result


def _varied(cubes: np.ndarray, levels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    varied = cubes.astype(np.float32)
    for row in np.flatnonzero(levels < ANATOMICAL).tolist():
        cube = np.flip(varied[row], tuple(np.flatnonzero(random.random(3) < 0.5)))
        varied[row] = (cube.transpose(0, 2, 1) if random.random() < 0.5 else cube).copy()
    return varied + random.normal(0, 12, (len(cubes), 1, 1, 1)).astype(np.float32)


def _false_marks(source: Source, judge: BlobNet, network: NoduleNet, compute: Compute) -> np.ndarray:
    """The logits of the candidates that cover no mark."""
    found = search.find_candidates(source.chest, source.pyramid, SILENT)
    found = search.judge_shapes(found, source.pyramid, [judge], compute, SILENT)
    found = search.judge_planes(found, source.chest, network, 0.0, compute, SILENT)
    reach = np.maximum(source.marks[:, 3] + found.radii[:, None] / 2, NEAREST_MISS_MM)
    return found.logits[(cdist(found.places, source.marks[:, :3]) > reach).all(1)]


def _threshold(false_marks: Sequence[np.ndarray]) -> float:
    """Between the last false mark that is allowed and the first that is not."""
    logits, allowed = np.sort(np.concatenate(false_marks))[::-1], round(FALSE_MARKS_A_SCAN * len(false_marks))
    return float(logits[allowed - 1 : allowed + 1].mean()) if len(logits) > allowed else 0.0
