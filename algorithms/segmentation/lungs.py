"""The lungs, on an upright chest CT of cubic voxels of about 2.5 mm.

The axes run toward the head, the back and the patient's left.
"""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from algorithms.imaging.region import between, bounding_box

STEP_MM = 2.5
RIGHT, LEFT = 1, 2
AIR_HU = -500
# Lung holds vessels, which lift it above the air around the body and in the bowel.
TEXTURED_HU, GAS_HU = -930, -975
# An airway's wall is thinner than a voxel, and only parts it from the lung at a low threshold.
LUMEN_HU, AIRWAY_HU = -780, -870
WIDEST_AIRWAY_MM2, SHORTEST_AIRWAY_MM, AIRWAY_OFFSET_MM = 900, 30, 30
# Within this of the midline, a voxel may belong to either lung.
JUNCTION_MM = 35
CLOSING_STEPS, LARGEST_HOLE_MM2 = 5, 700
_IN_SLICE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))


def find_lungs(hu: np.ndarray) -> np.ndarray:
    """RIGHT and LEFT, with vessels and what grows from the wall inside."""
    air, middle = inner_air(hu, AIR_HU), midline(hu)
    sides = _by_side(_lung_pieces(air & ~_airways(air & (hu < LUMEN_HU), hu, middle), hu), hu, middle)
    return mended(sides, CLOSING_STEPS)


def midline(hu: np.ndarray) -> float:
    """The column of the spine and the ribs' middle, or else of the body's."""
    counts = next(each for level in (200, -200, -np.inf) if (each := (hu > level).sum((0, 1))).any())
    return float(np.searchsorted(counts.cumsum(), counts.sum() / 2))


def inner_air(hu: np.ndarray, threshold: float) -> np.ndarray:
    """Air in the body. Touching the image's edge does not tell, since a field of view may cut the lungs."""
    air = hu < threshold
    if len(hu) > 1:
        air &= (np.ptp(hu, axis=0) > 1) | (hu[0] > GAS_HU)
    body = dilated(eroded(hu >= threshold, 1), 1)
    enclosed = between(body, 1) | between(body, 2)
    pieces, count = ndimage.label(air, _IN_SLICE)
    numbers = pieces[air]
    sizes, shares, means = (np.bincount(numbers, each, count + 1) for each in (None, enclosed[air], hu[air]))
    shares, means = shares / sizes.clip(1), means / sizes.clip(1)
    return ((shares > 0.7) | ((shares > 0.25) & (means > TEXTURED_HU)))[pieces]


def mended(sides: np.ndarray, steps: int) -> np.ndarray:
    """Each lung is closed by itself, so that the heart between them stays out."""
    result = sides.copy()
    for side in (RIGHT, LEFT):
        if (lung := sides == side).any():
            box = bounding_box(lung)
            lung = np.pad(lung[box], steps + 1)
            closed, medial = eroded(dilated(lung, steps), steps), 1 if side == RIGHT else -1
            # Closing cuts a dent off from the vessels that join it to the hilum, but flattens a small one.
            lung = closed | _holes(closed) | _wall_bays(closed, medial) | _wall_bays(lung, medial)
            added = lung[(slice(steps + 1, -steps - 1),) * 3] & (result[box] == 0)
            result[box][added] = side
    return result


def dilated(mask: np.ndarray, steps: int) -> np.ndarray:
    """By a near ball: crosses, and a cube as every third step. Shifts are far faster than filters."""
    for step in range(steps):
        source, mask = mask, mask.copy()
        for axis in range(3):
            lower, upper = ((slice(None),) * axis + (side,) for side in (np.s_[:-1], np.s_[1:]))
            source = mask.copy() if step % 3 == 1 else source
            mask[lower] |= source[upper]
            mask[upper] |= source[lower]
    return mask


def eroded(mask: np.ndarray, steps: int) -> np.ndarray:
    return ~dilated(~mask, steps)


def _airways(air: np.ndarray, hu: np.ndarray, middle: float) -> np.ndarray:
    """What stays narrow and near the midline for a long way: the trachea, the main bronchi, the gullet."""
    sections, _ = ndimage.label(air, _IN_SLICE)
    narrow = air & (np.bincount(sections.ravel()) * STEP_MM**2 < WIDEST_AIRWAY_MM2)[sections]
    tubes, count = ndimage.label(narrow)
    means = np.bincount(tubes[narrow], hu[narrow], count + 1) / np.bincount(
        tubes[narrow], None, count + 1
    ).clip(1)
    chosen = np.zeros(count + 1, bool)
    for number, (depth, _, across) in enumerate(ndimage.find_objects(tubes), 1):
        offset = abs((across.start + across.stop) / 2 - middle) * STEP_MM
        chosen[number] = (
            depth.stop - depth.start
        ) * STEP_MM >= SHORTEST_AIRWAY_MM and offset < AIRWAY_OFFSET_MM
    return dilated((chosen & (means < AIRWAY_HU))[tubes], 2)


def _lung_pieces(air: np.ndarray, hu: np.ndarray) -> np.ndarray:
    """Numbered. Shrinking first cuts them from bowel that a thick slice has joined to them."""
    cores, count = ndimage.label(eroded(air, 1))
    sizes, kept, boxes = (
        np.bincount(cores.ravel()),
        np.zeros(count + 1, np.uint8),
        ndimage.find_objects(cores),
    )
    largest, middle = 0, 0.0
    for number in (1 + np.argsort(-sizes[1:])[:12]).tolist():
        box = boxes[number - 1]
        if np.median(hu[box][cores[box] == number]) < GAS_HU:
            continue
        if not largest:
            largest, middle = sizes[number], (box[0].start + box[0].stop) / 2
        if sizes[number] >= (0.02 if box[0].stop > middle else 0.3) * largest:
            kept[number] = kept.max() + 1
    pieces = kept[cores]
    for number in range(1, kept.max() + 1):
        piece = pieces == number
        for _ in range(3):
            piece = dilated(piece, 1) & air
        pieces[piece & (pieces == 0)] = number
    return pieces


def _by_side(pieces: np.ndarray, hu: np.ndarray, middle: float) -> np.ndarray:
    """Lungs that touch are parted along the denser line between them."""
    offsets = (np.arange(hu.shape[2]) - middle) * STEP_MM
    outer = np.select([offsets < -JUNCTION_MM, offsets > JUNCTION_MM], [RIGHT, LEFT]).astype(np.uint8)
    sides = np.zeros(hu.shape, np.uint8)
    for number in range(1, pieces.max() + 1):
        piece = pieces == number
        columns = piece.sum((0, 1))
        shares = np.bincount(outer, columns, 3)[1:] / columns.sum()
        if shares.min() < 0.05:
            sides[piece] = RIGHT if offsets @ columns < 0 else LEFT
            continue
        from skimage.segmentation import watershed

        split, band = (
            piece * outer,
            np.s_[:, :, np.flatnonzero(outer == 0)[0] - 1 : np.flatnonzero(outer == 0)[-1] + 2],
        )
        split[band] = watershed(hu[band], split[band], mask=piece[band])
        sides[piece] = split[piece]
    return sides


def _holes(lung: np.ndarray) -> np.ndarray:
    """The dome of the diaphragm is a hole in its slices too, but a large one."""
    sections, _ = ndimage.label(~lung, _IN_SLICE)
    background, _ = ndimage.label(~lung)
    small = (np.bincount(sections.ravel()) * STEP_MM**2 < LARGEST_HOLE_MM2)[sections]
    return ~lung & ((small & _has_lung_below(lung)) | (background != background[0, 0, 0]))


def _has_lung_below(lung: np.ndarray) -> np.ndarray:
    return lung.any(0) & (np.arange(len(lung))[:, None, None] > lung.argmax(0))


def _wall_bays(lung: np.ndarray, medial: int) -> np.ndarray:
    """Dents in each slice's convex hull that open toward the ribs, and that are not the diaphragm."""
    bays, below = np.zeros_like(lung), _has_lung_below(lung)
    for index in np.flatnonzero(lung.sum((1, 2)) > 100).tolist():
        hull, centre = _hull(lung[index]), np.argwhere(lung[index]).mean(0)
        rim = hull & ~ndimage.minimum_filter(hull, 3)
        dents, _ = ndimage.label(ndimage.grey_opening(hull & ~lung[index], 3))
        for number, box in enumerate(ndimage.find_objects(dents), 1):
            dent = dents[box] == number
            mouth = np.argwhere(dent & rim[box])
            toward = (
                mouth.mean(0) + np.array([box[0].start, box[1].start]) - centre if len(mouth) else np.zeros(2)
            )
            if toward[1] * medial <= 0.15 * np.linalg.norm(toward) and below[index][box][dent].mean() > 0.5:
                bays[index][box] |= dent
    return eroded(dilated(lung | bays, 1), 1)


def _hull(mask: np.ndarray) -> np.ndarray:
    """From the rows' ends alone, which is many times faster than scikit-image's."""
    rows, width = np.flatnonzero(mask.any(1)), mask.shape[1]
    ends = np.concatenate([mask[rows].argmax(1) - 0.4, width - 0.6 - mask[rows, ::-1].argmax(1)])
    points = np.column_stack([np.tile(rows, 2), ends])
    sides = ConvexHull(np.vstack([points + np.array([side, 0]) for side in (-0.1, 0.1)])).equations
    slanted = sides[np.abs(sides[:, 1]) > 1e-9]
    bounds = -(np.arange(len(mask))[:, None] * slanted[:, 0] + slanted[:, 2]) / slanted[:, 1]
    low, high = bounds[:, slanted[:, 1] < 0].max(1), bounds[:, slanted[:, 1] > 0].min(1)
    hull = (np.arange(width) >= low[:, None]) & (np.arange(width) <= high[:, None])
    hull[: rows[0]] = hull[rows[-1] + 1 :] = False
    return hull
