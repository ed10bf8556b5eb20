"""Dense blobs: where an image of cubic voxels curves down every way, as a tube or a wall does not."""

from __future__ import annotations

from functools import lru_cache

import numba
import numpy as np
from scipy import ndimage

# In voxels, half an octave apart. A ball answers most at a radius of √3 times the scale.
SCALES = (1.2, 1.7)
# A voxel is itself about this blurred.
OWN_BLUR = 0.55


def find_blobs(values: np.ndarray, weakest: float, margin: int) -> np.ndarray:
    """(n, 5): a voxel, a radius in voxels, and a strength of about a third of the contrast."""
    found = []
    for scale in SCALES:
        strengths = _strengths(blurred(values, float(np.sqrt(scale**2 - OWN_BLUR**2))), np.float32(scale**2))
        peaks = np.argwhere(_peaks(strengths, np.float32(weakest**3), margin))
        cubes = strengths[tuple(peaks.T)]
        found.append(np.column_stack([peaks, np.full(len(peaks), scale * np.sqrt(3)), np.cbrt(cubes)]))
    return np.vstack(found)


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """As three matrix products, which on whole scans is several times faster than filtering."""
    depth, height, width = values.shape
    across = (values.reshape(-1, width) @ _gaussian(width, sigma).T).reshape(values.shape)
    down = _gaussian(height, sigma) @ across
    return np.matmul(_gaussian(depth, sigma), down.reshape(depth, -1), out=across.reshape(depth, -1)).reshape(
        values.shape
    )


def halved(values: np.ndarray) -> np.ndarray:
    even = np.pad(values, [(0, size % 2) for size in values.shape], "edge")
    for _ in range(3):
        even = np.moveaxis(even[::2] + even[1::2], 0, -1)
    return np.ascontiguousarray(even / 8)


@lru_cache(maxsize=32)
def _gaussian(size: int, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, 0, mode="nearest")


@numba.njit(nogil=True, cache=True, fastmath=True)
def _strengths(v: np.ndarray, weight: np.float32) -> np.ndarray:
    """The determinant of the negated Hessian, where that is positive definite."""
    result = np.zeros(v.shape, np.float32)
    quarter = np.float32(0.25)
    for k in range(1, v.shape[0] - 1):
        for r in range(1, v.shape[1] - 1):
            for c in range(1, v.shape[2] - 1):
                twice = v[k, r, c] + v[k, r, c]
                kk, rr = twice - v[k - 1, r, c] - v[k + 1, r, c], twice - v[k, r - 1, c] - v[k, r + 1, c]
                cc = twice - v[k, r, c - 1] - v[k, r, c + 1]
                kr = quarter * (
                    v[k - 1, r + 1, c] + v[k + 1, r - 1, c] - v[k - 1, r - 1, c] - v[k + 1, r + 1, c]
                )
                kc = quarter * (
                    v[k - 1, r, c + 1] + v[k + 1, r, c - 1] - v[k - 1, r, c - 1] - v[k + 1, r, c + 1]
                )
                rc = quarter * (
                    v[k, r - 1, c + 1] + v[k, r + 1, c - 1] - v[k, r - 1, c - 1] - v[k, r + 1, c + 1]
                )
                minor = kk * rr - kr * kr
                whole = cc * minor - rc * (kk * rc - kr * kc) + kc * (kr * rc - rr * kc)
                result[k, r, c] = whole * weight * weight * weight if (kk > 0) & (minor > 0) else 0
    return result


@numba.njit(nogil=True, cache=True)
def _peaks(strengths: np.ndarray, weakest: np.float32, margin: int) -> np.ndarray:
    peaks = np.zeros(strengths.shape, np.bool_)
    for k in range(margin, strengths.shape[0] - margin):
        for r in range(margin, strengths.shape[1] - margin):
            for c in range(margin, strengths.shape[2] - margin):
                value = strengths[k, r, c]
                if value >= weakest:
                    peaks[k, r, c] = value >= strengths[k - 1 : k + 2, r - 1 : r + 2, c - 1 : c + 2].max()
    return peaks
