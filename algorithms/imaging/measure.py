"""Sizes and places of regions, in the patient's millimetres."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume

# Parts of a slice that lie this close are measured as one, as the fragments of a thin bleed should be.
ONE_LESION_MM = 5.0


def volume_ml(region: Region, geometry: Geometry) -> float:
    counts = np.array([np.count_nonzero(image) for image in region.mask])
    return float(counts @ geometry.voxel_volumes[region.box[0]]) / 1000


def ball_radius_mm(region: Region, geometry: Geometry) -> float:
    """That of a ball of the same volume."""
    return float((750 / np.pi * volume_ml(region, geometry)) ** (1 / 3))


def centroid(region: Region, geometry: Geometry) -> np.ndarray:
    """The centre of mass in LPS. Thick slices weigh more than thin ones."""
    by_row, by_column = region.mask.sum(2), region.mask.sum(1)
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
    """The longest diameter of one piece in any slice across `axis`, and its width at right angles to that.

    Calipers are set on the lesion's edge, not on voxel centres, so each figure includes one voxel.
    """
    steps = np.delete(geometry.affine[:3, :3].T, axis, axis=0)
    pixel = np.linalg.norm(steps, axis=1)
    sections = [section for section in np.moveaxis(region.mask, axis, 0) if section.any()]
    spans, best = [_calipers(section, steps) for section in sections], (-1.0, 0.0)
    for span, section in sorted(zip(spans, sections, strict=True), key=lambda pair: -pair[0][0]):
        # No piece is longer than all of its slice's together.
        if span[0] <= best[0]:
            break
        for piece in _pieces(section, pixel):
            # Nor is it longer than its box is high and wide together, which rules out most specks.
            if pixel @ piece.shape > best[0]:
                best = max(best, span if piece is section else _calipers(piece, steps))
    return (best[0] + float(pixel.min()), best[1] + float(pixel.min())) if sections else (0.0, 0.0)


def _calipers(section: np.ndarray, steps: np.ndarray) -> tuple[float, float]:
    rows = np.flatnonzero(section.any(1))
    # Only a row's two ends can be the ends of a diameter.
    first, last = section[rows].argmax(1), section.shape[1] - 1 - section[rows, ::-1].argmax(1)
    ends = np.column_stack([np.tile(rows, 2), np.concatenate([first, last])]) @ steps
    ends -= ends.mean(0)
    squares = np.square(ends).sum(1)
    distances = squares[:, None] + squares - 2 * ends @ ends.T
    a, b = np.unravel_index(distances.argmax(), distances.shape)
    sideways = np.cross(np.cross(*steps), ends[a] - ends[b])
    return float(np.linalg.norm(ends[a] - ends[b])), float(
        np.ptp(ends @ sideways) / (np.linalg.norm(sideways) or 1)
    )


def _pieces(section: np.ndarray, pixel: np.ndarray) -> Iterator[np.ndarray]:
    runs, links = (
        np.count_nonzero(np.diff(section, prepend=False)[section]),
        (section[1:] & section[:-1]).any(1),
    )
    # One run a row, each touching the next, is one piece. That usual case need not wait for SciPy to load.
    if runs == links.sum() + 1 == section.any(1).sum():
        yield section
        return
    from scipy import ndimage

    near = ndimage.maximum_filter(section, (1 + ONE_LESION_MM // pixel).astype(int))
    pieces, count = ndimage.label(near, np.ones((3, 3)))
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        yield section if count == 1 else (pieces[box] == number) & section[box]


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
        if (values := volume.measured(image[mask]).astype(np.float64)).size:
            parts.append((values.size, values.mean(), values.var(), values.min(), values.max()))
    if not parts:
        return None
    counts, means, variances, lows, highs = np.array(parts).T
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
