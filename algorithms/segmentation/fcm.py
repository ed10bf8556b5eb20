"""Fuzzy c-means on intensity (Bezdek 1981).

Voxels of one value have one membership, so iterating on the histogram gives the same centres as
iterating on the voxels.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike

from algorithms.compute import choose_device
from algorithms.errors import InputError
from algorithms.imaging.histogram import CHUNK, histogram
from algorithms.imaging.ranges import in_range
from algorithms.imaging.region import Box
from algorithms.imaging.volume import Volume
from algorithms.progress import SILENT, Progress

MAX_CLUSTERS = 32
MAX_ITERATIONS = 500
TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Clustering:
    values: np.ndarray
    within: np.ndarray | None
    centers: np.ndarray
    """Ascending."""
    fuzziness: float

    @cached_property
    def labels(self) -> np.ndarray:
        """The index of each voxel's nearest centre, or -1 where it was left out."""
        labels = np.empty(self.values.shape, np.int8)
        values, flat = self.values.reshape(-1), labels.reshape(-1)
        within = None if self.within is None else self.within.reshape(-1)
        # In parts that stay in the cache for all of the comparisons.
        for part in (slice(start, start + CHUNK) for start in range(0, values.size, CHUNK)):
            flat[part] = self.label(values[part])
            if within is not None:
                np.copyto(flat[part], -1, where=~within[part])
        return labels

    def label(self, values: np.ndarray) -> np.ndarray:
        labels = np.zeros(values.shape, np.int8)
        for border in (self.centers[:-1] + self.centers[1:]) / 2:
            # Integers compare several times faster with an integer.
            above = values > (int(np.floor(border)) if values.dtype.kind in "iu" else border)
            labels += above.view(np.int8)
        return labels

    def membership(self, cluster: int, values: np.ndarray | None = None) -> np.ndarray:
        """How far each voxel, or each of `values`, belongs to a cluster: from 0 to 1."""
        chosen = np.array(self.values if values is None else values, dtype=np.float32, order="C")
        centers = torch.from_numpy(self.centers).float()
        parts = torch.from_numpy(chosen).view(-1).split(1 << 16)
        for part in parts:
            part.copy_(memberships(part, centers, self.fuzziness)[cluster])
        if values is None and self.within is not None:
            chosen[~self.within] = 0
        return chosen


def fuzzy_c_means(
    array: ArrayLike,
    clusters: int = 4,
    fuzziness: float = 2.0,
    *,
    within: np.ndarray | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
) -> Clustering:
    """Cluster the values of an array with any number of axes. NaN, and all outside `within`, is left out."""
    if not 2 <= clusters <= MAX_CLUSTERS:
        raise InputError(f"The number of clusters must be from 2 to {MAX_CLUSTERS}, not {clusters}.")
    if not 1 < fuzziness <= 10:
        raise InputError(f"The fuzziness must be above 1 and at most 10, not {fuzziness}.")
    values = np.asarray(array)
    within = None if within is None else np.asarray(within, dtype=bool)
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        within = finite if within is None else within & finite
    levels, counts = histogram(values, within, progress.part(0, 0.7))
    if len(levels) < clusters:
        raise InputError(f"The image has {len(levels)} distinct values, too few for {clusters} clusters.")

    # In the unit interval single precision, which is all that some GPUs have, is enough.
    low, span = levels[0], levels[-1] - levels[0]
    on = choose_device(device)
    unit, weights = (torch.tensor(x, dtype=torch.float32, device=on) for x in ((levels - low) / span, counts))
    centers = cluster_histograms(unit, weights[None], clusters, fuzziness, progress.part(0.7, 1))[0]
    return Clustering(values, within, low + span * centers.cpu().numpy().astype(np.float64), fuzziness)


def cluster_volume(
    volume: Volume,
    box: Box,
    clusters: int,
    fuzziness: float,
    lower: float = -np.inf,
    upper: float = np.inf,
    device: str = "auto",
    progress: Progress = SILENT,
) -> Clustering:
    """Cluster the measured values inside a box that lie between the bounds."""
    values = volume.grey[box]
    within = np.empty(values.shape, bool)
    for image, chosen in zip(values, within, strict=True):
        progress.check()
        chosen[:] = volume.scanned(image) & in_range(image, lower, upper)
    mask = None if within.all() else within
    return fuzzy_c_means(values, clusters, fuzziness, within=mask, device=device, progress=progress)


def memberships(values: torch.Tensor, centers: torch.Tensor, fuzziness: float) -> torch.Tensor:
    """(..., n) values and (..., c) centres to (..., c, n) memberships."""
    distances = (values[..., None, :] - centers[..., None]).abs_().clamp_(min=1e-12)
    # Relative to the nearest centre, so that the power can't overflow.
    closeness = (distances.amin(-2, keepdim=True) / distances).pow_(2 / (fuzziness - 1))
    return closeness.div_(closeness.sum(-2, keepdim=True))


def cluster_histograms(
    levels: torch.Tensor,
    counts: torch.Tensor,
    clusters: int,
    fuzziness: float,
    progress: Progress = SILENT,
    history: list[torch.Tensor] | None = None,
) -> torch.Tensor:
    """Ascending centres, (b, clusters), for (b, n) histograms over the same n ascending levels.

    Each histogram stops on its own, when no membership moves by more than the tolerance, so its
    answer does not depend on the rest of the batch. `history` collects both starts' centres.
    """
    weights = (counts / counts.sum(-1, keepdim=True).clamp(min=1))[:, None, None]
    centers = _starts(levels, weights[:, 0, 0], clusters)
    shares = memberships(levels, centers, fuzziness)
    moving = torch.ones_like(centers[..., :1], dtype=torch.bool)
    for _ in range(MAX_ITERATIONS):
        progress.check()
        if history is not None:
            history.append(centers)
        pull = shares.pow(fuzziness).mul_(weights)
        total = pull.sum(-1)
        centers = torch.where(moving & (total > 0), pull @ levels / total, centers)
        before, shares = shares, memberships(levels, centers, fuzziness)
        moving &= before.sub_(shares).abs_().amax((-2, -1))[..., None] > TOLERANCE
        if not moving.any():
            break
    cost = (shares.pow(fuzziness) * weights * (levels - centers[..., None]).square()).sum((-2, -1))
    return centers[torch.arange(len(centers)), cost.argmin(1)].sort(-1).values


def _starts(levels: torch.Tensor, weights: torch.Tensor, clusters: int) -> torch.Tensor:
    """Two starts for each histogram, (b, 2, clusters), since the cost has local minima.

    Quantiles favour the common tissues; an even spread over the range finds small, distant ones.
    """
    fractions = (torch.arange(clusters, device=levels.device) + 0.5) / clusters
    marks = torch.cat([fractions, fractions.new_tensor([1e-4, 1 - 1e-4])]).repeat(len(weights), 1)
    found = levels[torch.searchsorted(weights.cumsum(-1), marks).clamp_(max=len(levels) - 1)]
    quantiles, low, high = found.split([clusters, 1, 1], dim=-1)
    spread = low + torch.where(high > low, high - low, levels[-1] - levels[0]) * fractions
    # Centres that start equal never part, so the quantiles get a little of the spread.
    return torch.stack([quantiles.lerp(spread, 0.02), spread], dim=1)
