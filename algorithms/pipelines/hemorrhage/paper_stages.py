"""The published pipeline's image stages: fuzzy c-means, then HoG, LBP and LTP of what it segmented."""

from functools import cache, partial

import numpy as np
import torch
from scipy import ndimage

from algorithms.features.hog import hog_blocks
from algorithms.features.patterns import UNIFORM_BINS, lbp_codes, ltp_codes, uniform_histograms
from algorithms.pipelines.hemorrhage.pipeline import Slices
from algorithms.pipelines.hemorrhage.slabs import SIZE
from algorithms.pipelines.stage import Parameter
from algorithms.progress import Progress
from algorithms.segmentation.fcm import cluster_histograms, memberships

WINDOW_TOP_HU = 80
CLUSTERS = Parameter("clusters", "Clusters", 4, 2, 9, 1, shapes_training=True)
FUZZINESS = Parameter("fuzziness", "Fuzziness", 2.0, 1.2, 5, 0.2, shapes_training=True)
SMOOTHING_PIXELS = 1.0
# Grey matter reaches about 40 HU. Scanners differ by a few HU, so blood must also stand out.
BLOOD_HU, BLOOD_CONTRAST_HU = 44, 12
# A calcification can take the brightest cluster for itself, and push its border above the blood.
HIGHEST_BORDER_HU = 48

CELL, HOG_BINS = 32, 9
LTP_THRESHOLD = Parameter("ltp", "LTP threshold, HU", 3.0, 0.5, 20, 0.5, shapes_training=True)
GRID = SIZE // CELL - 1
CELL_FEATURES = 4 * HOG_BINS + 3 * UNIFORM_BINS


def segment(slices: Slices, progress: Progress) -> None:
    work = partial(_cluster, round(CLUSTERS.of(slices.settings)), FUZZINESS.of(slices.settings))
    found = slices.compute.batched(work, brains_only(slices), 16, progress)
    slices.segmented = np.array([_centred(*pair) for pair in zip(found[:, 0], slices.brains, strict=True)])
    # Opening removes the falx and the rim of the skull, which are as dense as blood but thin.
    slices.blood = ndimage.grey_opening(found[:, 1] > 0, (1, 3, 3)) & slices.brains


def describe(slices: Slices, progress: Progress) -> None:
    work = partial(_describe, LTP_THRESHOLD.of(slices.settings))
    slices.features = slices.compute.batched(work, slices.segmented, 4, progress)


def brains_only(slices: Slices) -> np.ndarray:
    return np.where(slices.brains, slices.images.clip(0, WINDOW_TOP_HU), np.nan)


def histograms(images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Of brains with NaN outside: each pixel's level once smoothed, the levels, and their counts."""
    inside = images.isfinite().float()
    smooth = _blur(images.nan_to_num()) / _blur(inside).clamp(min=1e-3)
    places = smooth.round_().clamp_(0, WINDOW_TOP_HU).long().flatten(1)
    levels = torch.arange(WINDOW_TOP_HU + 1.0, device=images.device)
    return (
        places,
        levels,
        images.new_zeros(len(images), len(levels)).scatter_add_(1, places, inside.flatten(1)),
    )


def _cluster(clusters: int, fuzziness: float, images: torch.Tensor) -> torch.Tensor:
    """Brains to two maps each: the segmented image and the blood candidate."""
    places, levels, counts = histograms(images)
    centers = cluster_histograms(levels, counts, clusters, fuzziness)
    brightest = memberships(levels, centers, fuzziness)[:, -1]
    median = (counts.cumsum(1) < counts.sum(1, keepdim=True) / 2).sum(1, keepdim=True)
    # The brightest cluster, by how far it is above the rest of this brain, whatever the scanner's offset.
    segmented = brightest * (levels - median).clamp(min=0)
    dense = (median + BLOOD_CONTRAST_HU).clamp(min=BLOOD_HU)
    # A small bleed shares that cluster with grey matter, so its centre alone would not tell.
    border = centers[:, -2:].mean(1, keepdim=True).clamp(max=HIGHEST_BORDER_HU)
    blood = (levels >= dense) & (levels >= border)
    return torch.stack(
        [table.gather(1, places).view_as(images) * images.isfinite() for table in (segmented, blood)], 1
    )


def _describe(threshold: float, images: torch.Tensor) -> torch.Tensor:
    """(n, cells, features). Pattern cells are centred on HoG's blocks, so all describe one place."""
    inner = images[:, CELL // 2 : -CELL // 2, CELL // 2 : -CELL // 2].contiguous()
    codes = lbp_codes(inner), *ltp_codes(inner, threshold)
    # Square roots keep the flat background's bin from drowning the others.
    patterns = [uniform_histograms(each, GRID).sqrt_() for each in codes]
    return torch.cat([hog_blocks(images, HOG_BINS, CELL, 2), *patterns], -1).flatten(1, 2)


def _blur(images: torch.Tensor) -> torch.Tensor:
    gaussian = _gaussian_matrix(images.device)
    return gaussian @ images @ gaussian


@cache
def _gaussian_matrix(device: torch.device) -> torch.Tensor:
    blurred = ndimage.gaussian_filter1d(np.eye(SIZE, dtype=np.float32), SMOOTHING_PIXELS, mode="constant")
    return torch.from_numpy(blurred).to(device)


def _centred(image: np.ndarray, brain: np.ndarray) -> np.ndarray:
    """So that a cell covers the same anatomy wherever the head lay in the scanner."""
    if not brain.any():
        return image
    centre = [np.average(np.arange(SIZE), weights=brain.sum(other)) for other in (1, 0)]
    return np.roll(image, [round(SIZE / 2 - place) for place in centre], (0, 1))
