"""Between the pixels of a slice and closed polygons, in (row, column) with whole numbers at pixel centres."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.region import Box

# A corner this near a pixel centre is on it: the rest is the rounding of the file's decimals.
_SNAP = 0.01
_MOST_CROSSINGS = 2**23


def trace(mask: np.ndarray) -> list[np.ndarray]:
    """A polygon for each island, along the edges of its pixels, so that area and pixels are both exact.

    A hole is joined to the outline by a channel of no width. Such a keyhole means the same to programs
    that unite the contours of a slice as to those that take one inside another for a hole.
    """
    inside = np.pad(mask, 1)
    # The four pixels around each corner.
    above_left, above_right = inside[:-1, :-1], inside[:-1, 1:]
    below_left, below_right = inside[1:, :-1], inside[1:, 1:]
    channels = _channels(inside)
    # The edges that leave each corner with the inside on their right: east, south, west and north.
    leaves = np.stack(
        [
            below_right & ~above_right,
            below_left & ~below_right | channels[1:],
            above_left & ~below_left,
            above_right & ~above_left | channels[:-1],
        ]
    )
    width, corners = leaves.shape[2], leaves[0].size
    edges = np.flatnonzero(leaves)
    heading, start = np.divmod(edges, corners)
    end = start + np.array([1, width, -1, -width])[heading]
    # Turning right where that is possible keeps pixels that touch only at a corner apart.
    options = (heading + np.array([[1], [0], [3]])) % 4 * corners + end
    following = np.searchsorted(edges, np.choose(leaves.ravel()[options].argmax(0), options))
    turns = heading[following] != heading
    polygons = []
    for loop in _loops(following.tolist()):
        polygons.append(np.column_stack(np.divmod(end[loop][turns[loop]], width)) - 0.5)
    return polygons


def fill(polygons: Sequence[np.ndarray], exclusive: bool, shape: tuple[int, int]) -> tuple[np.ndarray, Box]:
    """The pixels whose centres are inside, in a box of the slice.

    If `exclusive`, each polygon inverts what it covers. If not, only one that lies inside the others
    does, and is a hole; polygons that merely overlap are united.
    """
    snapped = [np.where(np.abs(one - np.rint(one)) < _SNAP, np.rint(one), one) for one in polygons]
    box = _box(np.concatenate(snapped), shape)
    mask = np.zeros([side.stop - side.start for side in box], bool)
    if not exclusive:
        snapped = sorted({one.tobytes(): one for one in snapped}.values(), key=area, reverse=True)
    for polygon in snapped:
        own = _box(polygon, shape)
        pixels = _inside(polygon, own)
        place = mask[tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(own, box, strict=True))]
        if exclusive:
            place ^= pixels
        elif np.count_nonzero(place & pixels) >= 0.9 * np.count_nonzero(pixels):
            place &= ~pixels
        else:
            place |= pixels
    return mask, box


def area(polygon: np.ndarray) -> float:
    rows, columns = polygon.T
    return abs(float(rows @ np.roll(columns, 1) - columns @ np.roll(rows, 1))) / 2


def _channels(inside: np.ndarray) -> np.ndarray:
    """Flags the edges between columns that lead from each hole's first corner up to the next opening."""
    from scipy import ndimage

    solid = inside[:, :-1] & inside[:, 1:]
    channels = np.zeros_like(solid)
    openings, count = ndimage.label(~inside, np.ones((3, 3)))
    # The first opening is the outside.
    for number, (rows, columns) in enumerate(ndimage.find_objects(openings)[1:] if count > 1 else (), 2):
        edge = columns.start + int(np.argmax(openings[rows.start, columns] == number)) - 1
        length = int(np.argmin(solid[rows.start - 1 :: -1, edge]))
        channels[rows.start - length : rows.start, edge] = True
    return channels


def _loops(following: list[int]) -> list[list[int]]:
    loops = []
    for at in range(len(following)):
        loop = []
        while (after := following[at]) >= 0:
            loop.append(at)
            following[at], at = -1, after
        if loop:
            loops.append(loop)
    return loops


def _box(points: np.ndarray, shape: tuple[int, int]) -> Box:
    low, high = (np.ceil(end).clip(0, shape).astype(int).tolist() for end in (points.min(0), points.max(0)))
    return tuple(map(slice, low, high))


def _inside(polygon: np.ndarray, box: Box) -> np.ndarray:
    """By the even-odd rule. A centre on the outline is inside at the top and left, so that areas are fair."""
    height, width = (side.stop - side.start for side in box)
    start = polygon - [box[0].start, box[1].start]
    end = np.roll(start, -1, axis=0)
    first, last = np.sort(np.ceil([start[:, 0], end[:, 0]]).clip(0, height).astype(np.intp), axis=0)
    counts = last - first
    if counts.sum() > _MOST_CROSSINGS:
        raise InputError(
            f"A contour crosses rows of pixels more than the limit of {_MOST_CROSSINGS:,} times."
        )
    edges = np.repeat(np.arange(len(start)), counts)
    rows = first[edges] + np.arange(len(edges)) - (np.cumsum(counts) - counts)[edges]
    # From its upper end, so that both sides of a keyhole's channel cross at exactly one place.
    rises = (start[:, 0] > end[:, 0])[:, None]
    upper, lower = np.where(rises, end, start)[edges].T, np.where(rises, start, end)[edges].T
    columns = upper[1] + (rows - upper[0]) * (lower[1] - upper[1]) / (lower[0] - upper[0])
    crossings = np.zeros((height, width + 1), np.uint8)
    np.bitwise_xor.at(crossings, (rows, np.ceil(columns).clip(0, width).astype(np.intp)), 1)
    return np.bitwise_xor.accumulate(crossings[:, :-1], axis=1).view(bool)
