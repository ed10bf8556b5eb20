"""Sizes and places of regions, in the patient's millimetres."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region, bounding_box
from algorithms.imaging.volume import Volume

# Parts of a slice that lie this close are measured as one, as the fragments of a thin bleed should be.
ONE_LESION_MM = 5.0
_FEW_POINTS = 48


def volume_ml(region: Region, geometry: Geometry) -> float:
    counts = np.array([np.count_nonzero(image) for image in region.mask])
    return float(counts @ geometry.voxel_volumes[region.box[0]]) / 1000


def ball_radius_mm(region: Region, geometry: Geometry) -> float:
    """That of a ball of the same volume."""
    return float((750 / np.pi * volume_ml(region, geometry)) ** (1 / 3))


def centroid(region: Region, geometry: Geometry) -> np.ndarray:
    """The centre of mass in LPS. Thick slices weigh more than thin ones."""
    narrow = np.min_scalar_type(max(region.mask.shape))
    by_row, by_column = (region.mask.view(np.uint8).sum(axis, narrow).astype(np.int64) for axis in (2, 1))
    counts = by_row.sum(1)
    used = np.flatnonzero(counts)
    rows, columns = (sums[used] @ np.arange(sums.shape[1]) / counts[used] for sums in (by_row, by_column))
    centres = geometry.to_patient(np.column_stack([used, rows, columns]) + region.corner)
    return np.average(centres, axis=0, weights=(counts * geometry.voxel_volumes[region.box[0]])[used])


def widest_voxel(region: Region, axis: int = 0) -> np.ndarray:
    """A voxel to jump to: in the region's largest cross-section, as near its middle as the shape allows."""
    sections = np.moveaxis(region.mask, axis, 0)
    widest = int(np.argmax([np.count_nonzero(section) for section in sections]))
    inside = np.argwhere(sections[widest])
    nearest = inside[np.square(inside - inside.mean(0)).sum(1).argmin()]
    return np.insert(nearest, axis, widest) + region.corner


def diameters_mm(region: Region, geometry: Geometry, axis: int = 0) -> tuple[float, float]:
    """The longest diameter of one piece in any slice across `axis`, and its longest at right angles to that.

    Calipers are set on the lesion's edge, not on voxel centres, so each figure includes one voxel.
    """
    steps = np.delete(geometry.affine[:3, :3].T, axis, axis=0)
    pixel = np.linalg.norm(steps, axis=1)
    # The same two steps, in coordinates of their own plane.
    steps = np.linalg.qr(steps.T).R.T
    sections = [section for section in np.moveaxis(region.mask, axis, 0) if section.any()]
    spans = [float(np.hypot(*_longest_line(section, steps))) for section in sections]
    length, longest = -1.0, None
    for span, section in sorted(zip(spans, sections, strict=True), key=lambda pair: -pair[0]):
        # No piece is longer than all of its slice's together.
        if span <= length:
            break
        for piece in _pieces(section, pixel, length):
            if (own := float(np.hypot(*_longest_line(piece, steps)))) > length:
                length, longest = own, piece
    if longest is None:
        return 0.0, 0.0
    return length + float(pixel.min()), _widest_across(longest, steps) + float(pixel.min())


def _longest_line(section: np.ndarray, steps: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(section.any(1))
    # Only the corners of the convex hull can be the ends of a diameter.
    first, last = section.argmax(1)[rows], section.shape[1] - 1 - section[:, ::-1].argmax(1)[rows]
    ends = np.concatenate([_corners(rows, first, -1), _corners(rows, last, 1)]) @ steps
    distances = np.add(*(np.square(np.subtract.outer(along, along)) for along in ends.T))
    a, b = np.unravel_index(distances.argmax(), distances.shape)
    return ends[a] - ends[b]


def _widest_across(section: np.ndarray, steps: np.ndarray) -> float:
    """The longest line from edge to edge at right angles to the longest of all, as a reader would draw it."""
    down, across = (line := _longest_line(section, steps)) / (np.hypot(*line) or 1)
    along, sideways = (np.argwhere(section) @ steps @ [[down, across], [across, -down]]).T
    # Strips as wide as a pixel is long, so that none slips between the centres.
    strips = np.rint((along - along.min()) / np.linalg.norm(steps, axis=1).max()).astype(int)
    low, high = np.full(strips.max() + 1, np.inf), np.full(strips.max() + 1, -np.inf)
    np.minimum.at(low, strips, sideways)
    np.maximum.at(high, strips, sideways)
    return float((high - low).max())


def _corners(rows: np.ndarray, columns: np.ndarray, outward: int) -> np.ndarray:
    """Of one side of an outline. A point that does not stand out between its neighbours is none."""
    while len(rows) > _FEW_POINTS:
        down, across = np.diff(rows), np.diff(columns) * outward
        kept = np.concatenate([[True], across[:-1] * down[1:] > across[1:] * down[:-1], [True]])
        if kept.all():
            break
        rows, columns = rows[kept], columns[kept]
    return np.column_stack([rows, columns])


def _pieces(section: np.ndarray, pixel: np.ndarray, longer_than: float) -> Iterator[np.ndarray]:
    runs = np.count_nonzero(section[:, 0]) + np.count_nonzero(section[:, 1:] > section[:, :-1])
    links = (section[1:] & section[:-1]).any(1)
    # One run a row, each touching the next, is one piece. That usual case need not wait for SciPy to load.
    if runs == links.sum() + 1 == section.any(1).sum():
        yield section
        return
    from scipy import ndimage

    section = section[bounding_box(section)]
    near = section.copy()
    for lines, reach in zip((near, near.T), (ONE_LESION_MM // pixel).astype(int), strict=True):
        done = 0
        while step := min(done + 1, reach - done):
            lines[step:] |= lines[:-step].copy(order="K")
            done += step
    pieces, count = ndimage.label(near, np.ones((3, 3)))
    if count == 1:
        yield section
        return
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        # No piece is longer than its box is high and wide together, which rules out most specks.
        if sum((side.stop - side.start) * size for side, size in zip(box, pixel, strict=True)) > longer_than:
            yield (pieces[box] == number) & section[box]


@dataclass(frozen=True)
class Statistics:
    mean: float
    deviation: float
    minimum: float
    maximum: float


def statistics(region: Region, volume: Volume) -> Statistics | None:
    """Of the native voxels, padding left out. None if there are none, or they are in colour."""
    if volume.is_colour:
        return None
    parts = []
    for image, mask in zip(volume.voxels[region.box], region.mask, strict=True):
        if (values := image[mask & volume.scanned(image)]).size:
            offsets = values.astype(np.float64)
            offsets -= (middle := offsets.mean())
            spread = np.einsum("i,i", offsets, offsets) / values.size
            parts.append((values.size, middle, spread, values.min(), values.max()))
    if not parts:
        return None
    counts, means, variances, lows, highs = np.array(parts, np.float64).T
    mean = np.average(means, weights=counts)
    variance = np.average(variances + np.square(means - mean), weights=counts)
    return Statistics(float(mean), float(np.sqrt(variance)), float(lows.min()), float(highs.max()))


@dataclass(frozen=True)
class Summary:
    voxels: int
    centroid_lps: np.ndarray | None
    volume_ml: float | None
    """None, like the diameters, if the image has no scale."""
    diameters_mm: tuple[float, float] | None
    values: Statistics | None


def summarize(region: Region, volume: Volume) -> Summary:
    """The diameters are those in the acquired slices."""
    geometry, count = volume.geometry, int(np.count_nonzero(region.mask))
    return Summary(
        count,
        centroid(region, geometry) if count else None,
        volume_ml(region, geometry) if geometry.has_scale else None,
        diameters_mm(region, geometry) if geometry.has_scale else None,
        statistics(region, volume),
    )
