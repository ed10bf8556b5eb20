"""Compiled sampling of a stack on any plane. It follows each slice's own origin, as Geometry does."""

import numba
import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume
from algorithms.imaging.voxel_set import SIDE, VoxelSet


def locate(geometry: Geometry, plane: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The (3, h, w) indices of a grid given as its origin and two steps. Outside, the slice is NaN."""
    indices = np.empty((3, *shape), np.float32)
    _locate(geometry.knots @ geometry.to_frame, plane @ geometry.to_frame, geometry.shape, indices)
    return indices


def interpolate(volume: Volume, indices: np.ndarray) -> np.ndarray:
    """Linear, but the nearest voxel next to padding. NaN outside the image."""
    voxels = np.ascontiguousarray(volume.voxels if volume.is_colour else volume.voxels[..., None])
    values = np.empty((*indices.shape[1:], voxels.shape[3]), np.float32)
    low, high = volume.acquisition.padding or (np.inf, -np.inf)
    _interpolate(voxels, indices, float(np.float32(low)), float(np.float32(high)), values)
    return values if volume.is_colour else values[..., 0]


def contained(voxels: VoxelSet, indices: np.ndarray) -> np.ndarray:
    inside = np.zeros(indices.shape[1:], bool)
    corner = tuple(side.start for side in voxels.bounds)
    _contained(*voxels.lookup(), corner, np.ascontiguousarray(indices), inside)
    return inside


def prepare(volume: Volume) -> None:
    """Compile for this volume's type, or load what was compiled before, so that drawing need not."""
    indices = locate(volume.geometry, np.zeros((3, 3)), (2, 2))
    interpolate(volume, indices)
    contained(VoxelSet.of(Region((0, 0, 0), np.ones((1, 1, 1), bool))), indices)


@numba.njit(nogil=True, cache=True)
def _locate(knots: np.ndarray, plane: np.ndarray, shape: tuple[int, int, int], out: np.ndarray) -> None:
    below = 0
    for y in range(out.shape[1]):
        for x in range(out.shape[2]):
            depth = plane[0, 0] + y * plane[1, 0] + x * plane[2, 0]
            while below > 0 and depth < knots[below, 0]:
                below -= 1
            while below < len(knots) - 2 and depth > knots[below + 1, 0]:
                below += 1
            part = (depth - knots[below, 0]) / (knots[below + 1, 0] - knots[below, 0])
            r = plane[0, 1] + y * plane[1, 1] + x * plane[2, 1]
            c = plane[0, 2] + y * plane[1, 2] + x * plane[2, 2]
            r -= knots[below, 1] + part * (knots[below + 1, 1] - knots[below, 1])
            c -= knots[below, 2] + part * (knots[below + 1, 2] - knots[below, 2])
            k = below + part
            inside = -0.5 <= k < shape[0] - 0.5 and -0.5 <= r < shape[1] - 0.5 and -0.5 <= c < shape[2] - 0.5
            out[0, y, x] = min(max(k, 0.0), shape[0] - 1.0) if inside else np.nan
            out[1, y, x] = min(max(r, 0.0), shape[1] - 1.0)
            out[2, y, x] = min(max(c, 0.0), shape[2] - 1.0)


@numba.njit(nogil=True, cache=True)
def _interpolate(
    voxels: np.ndarray, at: np.ndarray, pad_low: float, pad_high: float, out: np.ndarray
) -> None:
    slices, rows, columns, channels = voxels.shape
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            k, r, c = at[0, y, x], at[1, y, x], at[2, y, x]
            if np.isnan(k):
                out[y, x] = np.nan
                continue
            k0, r0, c0 = np.uintp(k), np.uintp(r), np.uintp(c)
            k1, r1 = np.uintp(min(int(k) + 1, slices - 1)), np.uintp(min(int(r) + 1, rows - 1))
            c1 = np.uintp(min(int(c) + 1, columns - 1))
            dk, dr, dc = k - np.float32(k0), r - np.float32(r0), c - np.float32(c0)
            for channel in range(channels):
                a, b = np.float32(voxels[k0, r0, c0, channel]), np.float32(voxels[k0, r0, c1, channel])
                d, e = np.float32(voxels[k0, r1, c0, channel]), np.float32(voxels[k0, r1, c1, channel])
                f, g = np.float32(voxels[k1, r0, c0, channel]), np.float32(voxels[k1, r0, c1, channel])
                h, i = np.float32(voxels[k1, r1, c0, channel]), np.float32(voxels[k1, r1, c1, channel])
                top, bottom, far_top, far_bottom = (
                    a + dc * (b - a),
                    d + dc * (e - d),
                    f + dc * (g - f),
                    h + dc * (i - h),
                )
                near, far = top + dr * (bottom - top), far_top + dr * (far_bottom - far_top)
                value = near + dk * (far - near)
                unmeasured = np.isnan(value)
                if pad_low <= pad_high:
                    for corner in (a, b, d, e, f, g, h, i):
                        unmeasured |= pad_low <= corner <= pad_high
                if unmeasured:
                    value = np.float32(voxels[int(k + 0.5), int(r + 0.5), int(c + 0.5), channel])
                out[y, x, channel] = value


@numba.njit(nogil=True, cache=True)
def _contained(
    numbers: np.ndarray, blocks: np.ndarray, corner: tuple[int, int, int], at: np.ndarray, out: np.ndarray
) -> None:
    slices, rows, columns = numbers.shape[0] * SIDE, numbers.shape[1] * SIDE, numbers.shape[2] * SIDE
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            if np.isnan(at[0, y, x]):
                continue
            k, r = int(at[0, y, x] + 0.5) - corner[0], int(at[1, y, x] + 0.5) - corner[1]
            c = int(at[2, y, x] + 0.5) - corner[2]
            if 0 <= k < slices and 0 <= r < rows and 0 <= c < columns:
                number = numbers[k // SIDE, r // SIDE, c // SIDE]
                if number >= 0:
                    out[y, x] = blocks[number, k % SIDE, r % SIDE, c % SIDE // 8] >> (7 - c % 8) & 1
