"""Drawing solids into a volume, in LPS millimetres from its middle."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from algorithms.imaging.geometry import Geometry

Triple = Sequence[float]


class Space:
    def __init__(self, size_mm: Triple, spacing: Triple, seed: int) -> None:
        """Both are (slices, rows, columns)."""
        self.spacing, self.random = np.array(spacing), np.random.default_rng(seed)
        self.shape = tuple(round(size / step) for size, step in zip(size_mm, spacing, strict=True))
        axes = [
            ((np.arange(n) - (n - 1) / 2) * step).astype(np.float32)
            for n, step in zip(self.shape, spacing, strict=True)
        ]
        self.z, self.y, self.x = np.meshgrid(*axes, indexing="ij", sparse=True)
        affine = np.array(
            [[0, 0, spacing[2], axes[2][0]], [0, spacing[1], 0, axes[1][0]], [spacing[0], 0, 0, axes[0][0]]]
        )
        self.geometry = Geometry.from_affine(affine, self.shape)

    def depth(
        self, centre: Triple, radii: Triple, x: np.ndarray | None = None, power: float = 2
    ) -> np.ndarray:
        """About how deep in an ellipsoid each voxel is. A higher power is squarer. `x` may be bent."""
        places = self.x if x is None else x, self.y, self.z
        terms = [np.abs((place - c) / r) ** power for place, c, r in zip(places, centre, radii, strict=True)]
        return (1 - (terms[1] + terms[2] + terms[0]) ** np.float32(1 / power)) * min(radii)

    def noise(self, grain_mm: float) -> np.ndarray:
        """Smooth, with a deviation of 1."""
        values: np.ndarray = self.random.standard_normal(
            np.ceil(self.spacing * self.shape / grain_mm * 2).astype(int) + 3, np.float32
        )
        values = ndimage.gaussian_filter(values, 1)
        for axis, count in enumerate(self.shape):
            places = np.arange(count) * self.spacing[axis] / grain_mm * 2
            weights = (1 - np.abs(np.arange(values.shape[axis]) - places[:, None])).clip(0).astype(np.float32)
            values = np.moveaxis(np.tensordot(weights, values, (1, axis)), 0, axis)
        return values / values[::3, ::3, ::3].std()

    def tube(self, shares: np.ndarray, start: np.ndarray, end: np.ndarray, radius: float) -> None:
        """Adds to `shares`, near the tube alone. One thinner than a voxel fills it in part."""
        width = max(radius, 0.6 * self.spacing[1])
        ends = self.geometry.to_index(
            [np.minimum(start, end) - width - 2, np.maximum(start, end) + width + 2]
        )
        box = tuple(slice(max(0, int(low)), max(0, int(high) + 2)) for low, high in ends.T)
        offsets = self.x[:, :, box[2]] - start[0], self.y[:, box[1]] - start[1], self.z[box[0]] - start[2]
        course = end - start
        along = (
            sum(each * part for each, part in zip(offsets, course, strict=True)) / (course @ course)
        ).clip(0, 1)
        distance = np.sqrt(
            sum((each - along * part) ** 2 for each, part in zip(offsets, course, strict=True))
        )
        np.maximum(shares[box], (width - distance + 0.5).clip(0, 1) * radius / width, out=shares[box])

    def grain(self, deviation: float) -> np.ndarray:
        """A scanner's noise."""
        values = ndimage.uniform_filter(self.random.standard_normal(self.shape, np.float32), (1, 2, 2))
        return values * np.float32(2 * deviation)


def paint(image: np.ndarray, depth: np.ndarray, value: float | np.ndarray) -> None:
    """Wherever the depth is positive, with an edge of a millimetre."""
    image += (depth + 0.5).clip(0, 1) * (value - image)
