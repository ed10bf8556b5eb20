"""Slices made from other slices, so that only a tumor tells the positives from the negatives.

The labelled tumors all have contrast and the healthy heads none, which a network would sooner learn.
"""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from algorithms.segmentation.brain import fill_holes
from algorithms.training.augment import smooth_noise

LEAST_SYMMETRY, CLEAR_OF_MIDLINE_PIXELS = 0.8, 3
# From T1 values, where the brain is 1, to how other sequences show the same tissue.
T1_VALUES = (0.0, 0.3, 0.6, 0.85, 1.1, 1.6)
OTHER_SEQUENCES = ((2.6, 2.5, 1.6, 1.1, 0.8, 0.7), (0.1, 0.25, 1.0, 1.15, 0.9, 0.85))


def tissue_level(image: np.ndarray) -> float:
    quarter = len(image) // 4
    middle = image[quarter:-quarter:3, quarter:-quarter:3]
    tissue = middle[middle > 0.1 * middle.max()]
    return float(np.median(tissue)) if tissue.size else 1.0


def midline(image: np.ndarray) -> tuple[float, float] | None:
    """Its column in the middle row and its slope, if the slice is nearly symmetric about a line."""
    small, size = ndimage.gaussian_filter(np.sqrt(image), 1.5)[::4, ::4], len(image) // 4
    rows, most, line = np.arange(size)[:, None], LEAST_SYMMETRY, None
    reach = np.arange(1, size // 2 - 3)
    for slope in np.arange(-0.18, 0.19, 0.03):
        sheared = ndimage.affine_transform(
            small, [[1, -slope], [slope, 1]], [slope * size / 2, -slope * size / 2], order=1
        )
        for column in range(size - 7, size + 6):
            left, right = (
                sheared[rows, each.clip(0, size - 1)]
                for each in ((column + 1) // 2 - reach, column // 2 + reach)
            )
            if (likeness := 1 - np.square(left - right).mean() / (left.var() + right.var() + 1e-9)) > most:
                most, line = likeness, (2.0 * column, float(slope))
    return line


def beside(line: tuple[float, float], size: int) -> np.ndarray:
    """Each pixel's signed distance from a midline."""
    rows, columns = np.indices((size, size), np.float32)
    return (columns - line[0] - line[1] * (rows - size / 2)) / np.hypot(1, line[1])


def healthy_side(line: tuple[float, float] | None, tumor: np.ndarray) -> int:
    """1 or -1, or 0 if the tumor is not all on the other."""
    distances = beside(line, len(tumor))[tumor] if line else np.zeros(1)
    return int(distances.max() < -CLEAR_OF_MIDLINE_PIXELS) - int(distances.min() > CLEAR_OF_MIDLINE_PIXELS)


def mirrored(
    image: np.ndarray, line: tuple[float, float], side: int, random: np.random.Generator
) -> np.ndarray:
    """One half on both sides, the copy bent so that symmetry does not give it away."""
    distance, places = beside(line, len(image)), np.indices(image.shape, np.float32)
    depth = (-side * distance).clip(0)
    normal = np.array([-line[1], 1])[:, None, None] / np.hypot(1, line[1])
    bends = np.array([smooth_noise(image.shape, 30, random) for _ in range(2)]) * (depth / 10).clip(0, 1.5)
    return ndimage.map_coordinates(image, places + 2 * side * depth * normal + bends, order=1)


def patched(image: np.ndarray, donor: np.ndarray, where: np.ndarray, margin: float) -> np.ndarray:
    """With another head's tissue over a region and a margin around it."""
    share = _around(where, margin + 8, 8)
    rim = (share > 0) & (share < 1)
    gain = np.median(image[rim]) / max(np.median(donor[rim]), 1e-3) if rim.any() else 1
    return image + share * (donor * np.clip(gain, 0.8, 1.25) - image)


def with_tumor(host: np.ndarray, donor: np.ndarray, tumor: np.ndarray, margin: float) -> np.ndarray:
    """The donor's tumor where it lies, with a margin that fades into the host."""
    return host + _around(tumor, margin + 1.5, margin) * (donor - host)


def displaced(
    donor: np.ndarray, tumor: np.ndarray, host: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray] | None:
    """The donor, turned and shrunk so that its tumor lies anywhere in the host's brain, as others do."""
    radius = random.uniform(4, 20)
    zoom = np.clip(radius_of(tumor) / radius, 0.8, 2.5)
    brainlike = np.abs(ndimage.uniform_filter(host, 7) - 1) < 0.25
    room = ndimage.minimum_filter(brainlike, 11) & (_depth(host) > 12 + radius)
    room[int(0.68 * len(room)) :] = False
    if not room.any():
        return None
    angle, target = (
        random.uniform(0, 2 * np.pi),
        np.unravel_index(random.choice(np.flatnonzero(room)), room.shape),
    )
    matrix = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    offset = np.argwhere(tumor).mean(0) - matrix @ target
    image, shares = (
        ndimage.affine_transform(each, matrix, offset, order=1) for each in (donor, tumor.astype(np.float32))
    )
    return (image, shares > 0.5) if (shares > 0.5).any() else None


def resized(image: np.ndarray, tumor: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """With its tumor shrunk or swollen to a radius, and the tissue around drawn along."""
    centre, before = np.argwhere(tumor).mean(0).astype(np.float32)[:, None, None], radius_of(tumor)
    offsets = np.indices(image.shape, np.float32) - centre
    distances, still = np.hypot(*offsets).clip(1e-3), 2 * max(before, radius) + 12
    sources = np.interp(distances, [0, 1.2 * radius, still, 1e4], [0, 1.2 * before, still, 1e4])
    places = centre + offsets * (sources / distances)
    image, shares = (
        ndimage.map_coordinates(each, places, order=1) for each in (image, tumor.astype(np.float32))
    )
    return image, shares > 0.5


def radius_of(tumor: np.ndarray) -> float:
    return float(np.sqrt(np.count_nonzero(tumor) / np.pi))


def enhanced_at(image: np.ndarray, where: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Brighter in the middle of a region, as a healthy gland is after contrast."""
    offsets = np.indices(image.shape, np.float32) - np.argwhere(where).mean(0)[:, None, None]
    spreads = random.uniform(2, [4, 7])[:, None, None]
    return (image * (1 + random.uniform(0, 0.9) * np.exp(-np.square(offsets / spreads).sum(0) / 2))).astype(
        np.float32
    )


def restyled(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A healthy volunteer's slice as a clinic might have it: another sequence, or with contrast."""
    if random.random() >= 0.3:
        return with_contrast(image, random)
    other = np.array(OTHER_SEQUENCES[random.random() < 0.4]) * random.uniform(0.9, 1.1, len(T1_VALUES))
    inside = ((_depth(image) - random.uniform(8, 13)) / 4).clip(0, 1)
    return (image + inside * (np.interp(image, T1_VALUES, other) - image)).astype(np.float32)


def with_contrast(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A flatter brain with bright vessels. Around it, fat, marrow and mucosa shine, as deep as any tumor."""
    brain = _brain(image)
    level = image / max(float(np.median(image[brain > 0.5])), 0.5) if (brain > 0.5).any() else image
    flattened = np.where(
        level > 0.5, 1 + (level - 1) * random.uniform(0.4, 1), level * random.uniform(1, 1.3)
    )
    flattened += random.uniform(0, 1.6) * (level - 1.3).clip(0)
    sulci = (ndimage.gaussian_filter(level, 2) - level - 0.08).clip(0, 0.15) / 0.15
    vessels = sulci * (smooth_noise(image.shape, 5, random) - 1.2).clip(0, 1) * random.uniform(0, 3)
    patches = 1 + random.uniform(0, 0.5) * (1 + smooth_noise(image.shape, 16, random)).clip(0, 2)
    fat = level * (1 + random.uniform(0, 1.6) * (level - 0.4).clip(0, 1)) * patches
    return brain * (flattened + vessels) + (1 - brain) * np.minimum(fat, random.uniform(2.2, 3.2))


def with_clivus(image: np.ndarray, sella: np.ndarray, random: np.random.Generator) -> np.ndarray | None:
    """A healthy axial slice with contrast and fatty marrow near the sella, if it passes under the brain."""
    row, column = np.argwhere(sella).mean(0).astype(int)
    brain, rows = _brain(image), np.arange(row - 12, min(row + 22, len(image)))
    bony = rows[brain[rows, column - 5 : column + 6].max(1) < 0.5]
    if len(bony) < 12 or _depth(image)[row, column] < 35:
        return None
    middle = np.array([bony[-1] - random.uniform(3, 9), len(image) / 2 + random.normal(0, 1)])
    offsets = np.indices(image.shape, np.float32) - middle[:, None, None]
    reach = np.sum((offsets / random.uniform([5, 7], [11, 13])[:, None, None]) ** 4, 0)
    share = (1.4 - reach + 0.3 * smooth_noise(image.shape, 8, random)).clip(0, 1) * (1 - brain)
    marrow = random.uniform(1.7, 2.8) * (1 + 0.1 * smooth_noise(image.shape, 4, random))
    image = with_contrast(image, random)
    return (image + share * (marrow - image).clip(0)).astype(np.float32)


def rescanned(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Another resolution, coil, contrast, noise and export."""
    if (choice := random.random()) < 0.35:
        image = ndimage.gaussian_filter(image, random.uniform(0.2, 1.3, 2))
    elif choice < 0.85:
        image = (image + random.uniform(0, 1.5) * (image - ndimage.gaussian_filter(image, 1))).clip(0)
    image = image ** np.float32(np.exp(random.normal(0, 0.18)))
    image = image * np.exp(random.uniform(0, 0.14) * smooth_noise(image.shape, 90, random))
    if random.random() < 0.6:
        image = np.abs(image + random.uniform(0, 0.09) * random.standard_normal(image.shape, np.float32))
    # Pictures are often windowed, so that their darks and brights are cut off.
    floor, ceiling = (
        (random.uniform(0, 0.25), random.uniform(1.8, 3.5)) if random.random() < 0.3 else (0, np.inf)
    )
    return (image.clip(floor, ceiling) - floor).astype(np.float32)


def _around(region: np.ndarray, reach: float, fade: float) -> np.ndarray:
    return ((reach - _distance(~region)) / fade).clip(0, 1)


def _brain(image: np.ndarray) -> np.ndarray:
    """Shares, on a T1 without contrast: what is thick and bright, with the folds between."""
    small, deep = image[::2, ::2], _depth(image)[::2, ::2] > 9
    bright = small > 0.62 * np.quantile(small[deep], 0.92) if deep.any() else deep
    core = ndimage.minimum_filter(bright & deep, 4)
    pieces, _ = ndimage.label(ndimage.maximum_filter(core, 4))
    large = np.bincount(pieces.ravel()) > 120
    large[0] = False
    closed = fill_holes(ndimage.minimum_filter(ndimage.maximum_filter(large[pieces], 7), 5))
    return ndimage.uniform_filter(closed.repeat(2, 0).repeat(2, 1).astype(np.float32), 3)


def _depth(image: np.ndarray) -> np.ndarray:
    """Below the skin."""
    tissue = np.pad(ndimage.maximum_filter(image > 0.25, 5)[:-1], ((0, 1), (0, 0)), constant_values=True)
    return _distance(fill_holes(tissue)) - 2


def _distance(inside: np.ndarray) -> np.ndarray:
    """At half the size, which is four times as fast and exact enough to blend by."""
    coarse = ndimage.distance_transform_edt(inside[::2, ::2] & inside[1::2, 1::2], 2).astype(np.float32)
    return ndimage.uniform_filter(coarse.repeat(2, 0).repeat(2, 1), 3)
