"""The voxels under a brush stroke or inside a drawn outline, on any plane."""

import numpy as np

from algorithms.imaging.cut import Cut, Patch
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region


def disc_stroke(cut: Cut, start: np.ndarray, end: np.ndarray, radius: float) -> Region:
    """What a disc covers on its way between two points of a cut. It always marks the pixels it points at."""
    rows, columns = cut.box_around([start, end], radius)
    first, last = cut.to_pixel([start, end])
    down, across = np.ogrid[rows, columns]
    offsets = (down - first[0]) * cut.pixel_mm[0], (across - first[1]) * cut.pixel_mm[1]
    mask = _within_reach(offsets, (last - first) * cut.pixel_mm, radius)
    path = np.rint(np.linspace(first, last, int(np.abs(last - first).max()) + 2)).astype(int)
    path -= (rows.start, columns.start)
    mask[tuple(path[((path >= 0) & (path < mask.shape)).all(1)].T)] = True
    return cut.region(Patch(mask, rows.start, columns.start))


def ball_stroke(geometry: Geometry, start: np.ndarray, end: np.ndarray, radius: float) -> Region:
    """The voxels whose centres a ball covers on its way between two points."""
    ends = np.array([start, end])
    depths = ends @ geometry.normal
    first, stop = np.searchsorted(geometry.positions, [depths.min() - radius, depths.max() + radius + 1e-9])
    if first == stop:
        return Region.of_indices(np.empty((3, 0), int))
    origins = geometry.origins[first:stop]
    pixels = ((ends[:, None] - origins) @ geometry.to_frame[:, 1:]).reshape(-1, 2)
    reach = radius * np.linalg.norm(geometry.to_frame[:, 1:], axis=0)
    low = np.clip(np.floor(pixels.min(0) - reach), 0, geometry.shape[1:]).astype(int)
    high = np.clip(np.ceil(pixels.max(0) + reach) + 1, 0, geometry.shape[1:]).astype(int)

    # In a frame whose axes follow the voxels', most offsets vary along one array axis and stay small.
    across = geometry.column_step / np.linalg.norm(geometry.column_step)
    frame = np.array([geometry.normal, np.cross(geometry.normal, across), across]).T
    base, down, along = (origins - start) @ frame, geometry.row_step @ frame, geometry.column_step @ frame
    rows, columns = np.arange(low[0], high[0])[:, None], np.arange(low[1], high[1])
    base = base.T[:, :, None, None]
    offsets = base[0], base[1] + rows * down[1], base[2] + rows * down[2] + columns * along[2]
    return Region.of(_within_reach(offsets, (end - start) @ frame, radius), (first, *low))


def inside_polygon(cut: Cut, points: np.ndarray) -> Patch:
    """The pixels whose centres lie inside an outline. Where it crosses itself, loops stay filled."""
    rows, columns = cut.box_around(points)
    corners = cut.to_pixel(points) - (rows.start, columns.start)
    (y0, x0), (y1, x1) = corners.T, np.roll(corners, -1, axis=0).T
    height, width = rows.stop - rows.start, columns.stop - columns.start
    lines = np.arange(height)[:, None]
    line, edge = np.nonzero((y0 <= lines) != (y1 <= lines))
    crossing = x0[edge] + (line - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    winding = np.zeros((height, width + 1), np.int16)
    np.add.at(
        winding, (line, np.clip(np.ceil(crossing), 0, width).astype(int)), np.where(y1 > y0, 1, -1)[edge]
    )
    return Patch(winding.cumsum(1)[:, :-1] != 0, rows.start, columns.start)


def _within_reach(offsets: tuple[np.ndarray, ...], course: np.ndarray, radius: float) -> np.ndarray:
    """Which points, given by axis as offsets from a line's start, are within `radius` of the line."""
    parts = [offset.astype(np.float32) for offset in offsets]
    squared = sum(part * part for part in parts)
    if length := float(course @ course):
        along = sum(part * float(step) for part, step in zip(parts, course, strict=True))
        share = np.clip(along / length, 0, 1)
        squared = squared + share * (share * length - 2 * along)
    return np.asarray(squared <= radius * radius)
