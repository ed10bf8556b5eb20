"""The nodule paper's way to the lungs: one seed a side, grown (ASSRG), and the border closed (NHBCC)."""

import numpy as np
from scipy import ndimage

from algorithms.segmentation.grow import grow_region
from algorithms.segmentation.lungs import LEFT, RIGHT, dilated, eroded, inner_air, mended, midline

LOWEST_HU, HIGHEST_HU = -1000, 400
# The paper's 40 of 255, in that range.
SEED_HU = LOWEST_HU + 40 / 255 * (HIGHEST_HU - LOWEST_HU)
LINE_WIDTH = 4


def otsu(hu: np.ndarray) -> float:
    from skimage.filters import threshold_otsu

    return float(threshold_otsu(hu[::2, ::2, ::2].clip(LOWEST_HU, HIGHEST_HU)))


def grow_lungs(hu: np.ndarray, threshold: float) -> tuple[np.ndarray, list[tuple[int, ...]]]:
    """RIGHT and LEFT, and the seeds. Each side is grown within its own half of the chest."""
    air, middle = inner_air(hu, threshold), round(midline(hu))
    sides, seeds = np.zeros(hu.shape, np.uint8), []
    for side, half in ((RIGHT, np.s_[:, :, :middle]), (LEFT, np.s_[:, :, middle:])):
        dark = air[half] & (hu[half] < SEED_HU)
        places = np.argwhere(eroded(dark, 2))
        if len(places) or len(places := np.argwhere(eroded(air[half], 2))):
            seed = places[np.square(places - np.median(places, 0)).sum(1).argmin()]
            sides[half][grow_region(air[half].view(np.uint8), tuple(seed), 1, 1)] = side
            seeds.append(tuple((seed + np.array([0, 0, half[2].start or 0])).tolist()))
    return sides, seeds


def close_borders(sides: np.ndarray, line_width: int = LINE_WIDTH) -> np.ndarray:
    """Opened, the largest part kept, holes filled, and dents closed by the line and by the hull."""
    kept = np.zeros_like(sides)
    for side in (RIGHT, LEFT):
        parts, count = ndimage.label(dilated(eroded(sides == side, 1), 1))
        if count:
            kept[parts == 1 + np.bincount(parts.ravel())[1:].argmax()] = side
    return mended(kept, line_width // 2)
