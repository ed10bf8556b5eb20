"""Thousands of blobs, sifted by their shape in 3D and then by their look in three planes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
import torch
from scipy.spatial.distance import cdist

from algorithms.compute import Compute
from algorithms.networks.blob_net import BlobNet
from algorithms.networks.lesion_net import NoduleNet
from algorithms.pipelines.nodule.chest import Chest
from algorithms.pipelines.nodule.outline import SIZE, zoom_for
from algorithms.pipelines.nodule.patches import cut_patch, rounded
from algorithms.pipelines.nodule.pyramid import ANATOMICAL, LEVELS, Pyramid, candidates, cubes
from algorithms.progress import SILENT, Progress

# How many go on to the first 3D network at each level, to the others, and to the 2D network.
MOST_BLOBS, MOST_JUDGED, MOST_VIEWED = 6000, 400, 120
HOPELESS, NEAR_VOXELS = -4.0, 16
WINDOWS = ((-1000, 400), (-1000, -300), (-200, 400))
# Of the logits: the shape's, the axial plane's, and each other plane's.
SHAPE_WEIGHT, PLANE_WEIGHTS = 0.6, (0.36, 0.12, 0.12)
# No single view is trusted beyond this.
SUREST = 7.0


@dataclass(frozen=True, eq=False)
class Candidates:
    levels: np.ndarray
    blobs: np.ndarray
    places: np.ndarray
    logits: np.ndarray

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def radii(self) -> np.ndarray:
        return self.blobs[:, 3] * 2.0**self.levels

    def taken(self, rows: np.ndarray) -> Candidates:
        return Candidates(*(getattr(self, each.name)[rows] for each in fields(self)))

    def best(self, count: int) -> Candidates:
        """In order, and at least one if there is any."""
        return self.taken(
            np.argsort(-self.logits)[: np.clip(np.count_nonzero(self.logits > HOPELESS), 1, count)]
        )

    def apart(self) -> Candidates:
        """Of those in order, without any that is a better one again."""
        same = cdist(self.places, self.places) < np.minimum.outer(self.radii, self.radii).clip(2.5)
        same &= np.abs(np.subtract.outer(*[np.log2(self.radii)] * 2)) < 1.2
        return self.taken(np.flatnonzero(~np.tril(same, -1).any(1)))


def find_candidates(
    chest: Chest, pyramid: Pyramid, progress: Progress, around: np.ndarray | None = None
) -> Candidates:
    """Everywhere, or only near one place."""

    def distances(level: int, corner: np.ndarray, voxels: np.ndarray) -> np.ndarray:
        return chest.distances(pyramid.to_places(level, voxels + corner))

    parts = []
    for level in progress.over(range(LEVELS)):
        values, corner = pyramid.levels[level], np.zeros(3, int)
        if around is not None:
            middle = np.rint((around - pyramid.to_places(level, corner)) / 2**level).astype(int)
            corner = np.clip(middle - NEAR_VOXELS, 0, np.array(values.shape) - 1)
            values = values[tuple(map(slice, corner, corner + 2 * NEAR_VOXELS + 1))]
        blobs = candidates(values, level, partial(distances, level, corner))
        blobs = blobs[np.argsort(-blobs[:, 4])[:MOST_BLOBS]]
        blobs[:, :3] += corner
        parts.append(
            (np.full(len(blobs), level), blobs, pyramid.to_places(level, blobs[:, :3]), np.zeros(len(blobs)))
        )
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))


def judge_shapes(
    found: Candidates, pyramid: Pyramid, judges: Sequence[BlobNet], compute: Compute, progress: Progress
) -> Candidates:
    def logits(judge: BlobNet, among: Candidates, during: Progress) -> np.ndarray:
        scores = np.zeros(len(among))
        for level in np.unique(among.levels).tolist():
            rows = among.levels == level
            span = during if level == 0 else replace(during, listener=None)
            scores[rows] = shape_logits(
                judge, cubes(pyramid.levels[level], among.blobs[rows]), level, compute, span
            )
        return scores

    found = replace(found, logits=logits(judges[0], found, progress.part(0, 0.8))).best(MOST_JUDGED)
    others = [logits(judge, found, progress.part(0.8, 0.8)) for judge in judges[1:]]
    return (
        replace(found, logits=np.mean([found.logits, *others], 0)).best(MOST_JUDGED).apart().best(MOST_VIEWED)
    )


def judge_planes(
    found: Candidates,
    chest: Chest,
    network: NoduleNet,
    offset: float,
    compute: Compute,
    progress: Progress,
) -> Candidates:
    """The logits become those of shape and planes together."""
    if not len(found):
        return found
    patches = [
        cut_patch(chest.upright, place, axis, SIZE, zoom_for(radius))
        for place, radius in zip(found.places, found.radii, strict=True)
        for axis in range(3)
    ]
    planes = verdicts(network, np.array(patches), 1, compute, progress)[:, 0].reshape(-1, 3)
    # From afar, every plane is as sharp as the axial one.
    weights = np.where(found.levels[:, None] < ANATOMICAL, PLANE_WEIGHTS, np.mean(PLANE_WEIGHTS))
    logits = SHAPE_WEIGHT * found.logits.clip(None, 1.5 * SUREST)
    logits += (planes.clip(-SUREST, SUREST) * weights).sum(1) + offset
    return replace(found, logits=logits).taken(np.argsort(-logits))


def channels(patches: torch.Tensor) -> torch.Tensor:
    views = [(patches.clamp(low, high) - low) * (4 / (high - low)) - 1.5 for low, high in WINDOWS]
    return rounded(torch.stack(views, 1), 0.0)


def verdicts(
    network: NoduleNet, patches: np.ndarray, turns: int, compute: Compute, progress: Progress = SILENT
) -> np.ndarray:
    """The network's three outputs, averaged over quarter turns, every other one mirrored."""

    def work(batch: torch.Tensor) -> torch.Tensor:
        seen = channels(batch)
        views = [
            seen.rot90(turn, (2, 3)).flip(3) if turn % 2 else seen.rot90(turn, (2, 3))
            for turn in range(turns)
        ]
        return network.to(batch.device)(torch.cat(views))[0].view(turns, len(batch), -1).mean(0)

    return compute.batched(work, patches, max(1, 32 // turns), progress)


def outlines(network: NoduleNet, compute: Compute, patches: np.ndarray) -> np.ndarray:
    return compute.batched(lambda batch: network.to(batch.device)(channels(batch))[1].sigmoid(), patches, 32)


def shape_logits(
    judge: BlobNet, cubes: np.ndarray, level: int, compute: Compute, progress: Progress = SILENT
) -> np.ndarray:
    def work(batch: torch.Tensor) -> torch.Tensor:
        return judge.to(batch.device)(batch, torch.full((len(batch),), level, device=batch.device))

    return compute.batched(work, cubes, 32, progress)
