"""The nodule paper's candidates: dense pieces of the lungs, less vessels, fat and bone."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from algorithms.imaging.region import Region
from algorithms.progress import Progress
from algorithms.segmentation.lungs import dilated, eroded

# A threshold, and an opening in voxels of 1 mm that frees a nodule from vessels thinner than that.
PASSES = ((-500, 5), (-500, 3), (-700, 3), (-500, 2), (-500, 1))
SMALLEST_MM, LARGEST_MM, LONGEST_RATIO = 3.5, 100, 2.2
FAT_HU, BONE_HU, SMALLEST_FAT_MM = (-130, -60), 300, 15


def mine_candidates(
    hu: np.ndarray, lungs: np.ndarray, smallest: float, progress: Progress, rules: bool = True
) -> list[Region]:
    """On cubic voxels of 1 mm. A piece that a coarser pass has taken is not taken again.

    Without the `rules` on shape and density, only size counts.
    """
    taken, found = np.zeros(hu.shape, bool), []
    for threshold, steps in progress.over(PASSES):
        dense = lungs & (hu > threshold)
        for region in _pieces(dilated(eroded(dense, steps), steps)):
            if taken[region.box][region.mask].mean() < 0.3 and _may_be_nodule(region, hu, smallest, rules):
                taken[region.box] |= region.mask
                found.append(region)
    return found


def _pieces(mask: np.ndarray) -> Iterator[Region]:
    pieces, _ = ndimage.label(mask)
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        yield Region(tuple(side.start for side in box), pieces[box] == number)


def _may_be_nodule(region: Region, hu: np.ndarray, smallest: float, rules: bool) -> bool:
    diameter = (6 / np.pi * np.count_nonzero(region.mask)) ** (1 / 3)
    if not ((fits := smallest <= diameter <= LARGEST_MM) and rules):
        return bool(fits)
    spreads = np.sqrt(np.linalg.eigvalsh(np.cov(np.argwhere(region.mask).T)) + 1 / 12)
    density = float(np.median(hu[region.box][region.mask]))
    is_other = diameter >= SMALLEST_FAT_MM and (FAT_HU[0] < density < FAT_HU[1] or density > BONE_HU)
    return bool(spreads[2] < LONGEST_RATIO * spreads[0]) and not is_other
