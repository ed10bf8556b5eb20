"""The published pipeline's image stages: fuzzy c-means, then HoG, LBP and LTP of what it segmented."""

from functools import cache

import numpy as np
import torch
from scipy import ndimage

from algorithms.features.hog import hog_blocks
from algorithms.features.patterns import UNIFORM_BINS, lbp_codes, ltp_codes, uniform_histograms
from algorithms.pipelines.hemorrhage.pipeline import Slices
from algorithms.pipelines.hemorrhage.slabs import SIZE
from algorithms.progress import Progress
from algorithms.segmentation.fcm import cluster_histograms, memberships

WINDOW_TOP_HU = 80
CLUSTERS, FUZZINESS = 4, 2.0
SMOOTHING_PIXELS = 1.0
# Grey matter reaches about 40 HU. Scanners differ by a few HU, so blood must also stand out.
BLOOD_HU, BLOOD_CONTRAST_HU = 44, 12
# A calcification can take the brightest cluster for itself, and push its border above the blood.
HIGHEST_BORDER_HU = 48

CELL, HOG_BINS, LTP_THRESHOLD_HU = 32, 9, 3.0
GRID = SIZE // CELL - 1
CELL_FEATURES = 4 * HOG_BINS + 3 * UNIFORM_BINS


def segment(slices: Slices, progress: Progress) -> None:
    brains = np.where(slices.brains, slices.images.clip(0, WINDOW_TOP_HU), np.nan)
    found = slices.compute.batched(_cluster, brains, 16, progress)
    slices.segmented = np.array([_centred(*pair) for pair in zip(found[:, 0], slices.brains, strict=True)])
    # Opening removes the falx and the rim of the skull, which are as dense as blood but thin.
    slices.blood = ndimage.grey_opening(found[:, 1] > 0, (1, 3, 3)) & slices.brains


def describe(slices: Slices, progress: Progress) -> None:
    slices.features = slices.compute.batched(_describe, slices.segmented, 4, progress)


def _cluster(images: torch.Tensor) -> torch.Tensor:
    """Brains, NaN outside, to two maps each: the segmented image and the blood candidate."""
    inside = images.isfinite().float()
    smooth = _blur(images.nan_to_num()) / _blur(inside).clamp(min=1e-3)
    places = smooth.round_().clamp_(0, WINDOW_TOP_HU).long().flatten(1)
    levels = torch.arange(WINDOW_TOP_HU + 1.0, device=images.device)
    counts = images.new_zeros(len(images), len(levels)).scatter_add_(1, places, inside.flatten(1))

    centers = cluster_histograms(levels, counts, CLUSTERS, FUZZINESS)
    brightest = memberships(levels, centers, FUZZINESS)[:, -1]
    median = (counts.cumsum(1) < counts.sum(1, keepdim=True) / 2).sum(1, keepdim=True)
    # The brightest cluster, by how far it is above the rest of this brain, whatever the scanner's offset.
    segmented = brightest * (levels - median).clamp(min=0)
    dense = (median + BLOOD_CONTRAST_HU).clamp(min=BLOOD_HU)
    # A small bleed shares that cluster with grey matter, so its centre alone would not tell.
    border = centers[:, -2:].mean(1, keepdim=True).clamp(max=HIGHEST_BORDER_HU)
    blood = (levels >= dense) & (levels >= border)
    return torch.stack([table.gather(1, places).view_as(images) * inside for table in (segmented, blood)], 1)


def _describe(images: torch.Tensor) -> torch.Tensor:
    """(n, cells, features). Pattern cells are centred on HoG's blocks, so all describe one place."""
    inner = images[:, CELL // 2 : -CELL // 2, CELL // 2 : -CELL // 2].contiguous()
    codes = lbp_codes(inner), *ltp_codes(inner, LTP_THRESHOLD_HU)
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
