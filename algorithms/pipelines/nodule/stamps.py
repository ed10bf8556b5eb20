"""Real nodules' patches, lifted into three dimensions and set into other lungs."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from algorithms.pipelines.nodule.batches import Batches

SIZE, REACH = 40, 2.0
"""A stamp's pixels, and its half-width in radii."""
TISSUE_HU = 40.0
SMALLEST_MASS_RADIUS_MM = 14.0


class Stamps:
    """Each is the share of tissue in and just around one nodule, at a common size."""

    def __init__(self, batches: Batches) -> None:
        rows = np.flatnonzero(batches.outlined)
        self._radii, self._shares, self._shapes = batches.radii[rows], [], []
        steps = np.linspace(-REACH, REACH, SIZE)
        for image, mask, radius in zip(
            batches.images[rows], batches.masks[rows], self._radii / batches.pixel_mm[rows], strict=True
        ):
            hu, near = image.astype(np.float32), ndimage.maximum_filter(mask, 3)
            lung = min(float(np.quantile(hu[ndimage.maximum_filter(mask, 11)], 0.15)), -650)
            shares = ((hu - lung) / (TISSUE_HU - lung)).clip(0, 1.4) * ndimage.gaussian_filter(
                1.0 * near, 0.6
            )
            places = np.array(
                np.meshgrid(*(centre + steps * radius for centre in np.argwhere(mask).mean(0)), indexing="ij")
            )
            self._shares.append(ndimage.map_coordinates(shares, places, order=1))
            self._shapes.append(
                ndimage.map_coordinates(ndimage.gaussian_filter(1.0 * mask, 1), places, order=1)
            )

    def drawn(
        self, radius_mm: float, spacing: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The share of tissue in a box of voxels, odd along each axis, and the share that is nodule."""
        misfit = np.square(np.log(self._radii / min(radius_mm, 10)) / 0.25)
        chances = np.exp((misfit.min() - misfit) / 2)
        index = random.choice(len(chances), p=chances / chances.sum())
        shape = self._shapes[index]
        # A mass is solid and sharp, where a nodule that had been blown up would be hazy.
        shares = (
            ((shape - 0.5) * 5 + 0.5).clip(0, 1)
            if radius_mm >= SMALLEST_MASS_RADIUS_MM
            else self._shares[index]
        )

        halves = np.ceil(1.7 * radius_mm / spacing).astype(int)
        finer = np.ceil(5 * spacing / radius_mm).clip(1, 4).astype(int)
        axes = [(np.arange((2 * h + 1) * f) + 0.5) / f - h - 0.5 for h, f in zip(halves, finer, strict=True)]
        places = np.stack(np.meshgrid(*axes, indexing="ij"), -1) * (spacing / radius_mm)
        turn = Rotation.from_rotvec([random.uniform(0, 2 * np.pi), 0, 0]) * Rotation.from_rotvec(
            random.normal(0, 0.5, 3)
        )
        height, down, across = np.moveaxis(places @ turn.as_matrix(), -1, 0)
        height = height / random.uniform(0.7, 1.25)
        # Each section is the stamp: smaller toward the poles, and twisted and shifted not to repeat.
        flat = (down + 1j * across + height**2 * complex(*random.normal(0, 0.2, 2))) * np.exp(
            1j * height * random.normal(0, 0.8)
        )
        flat = (flat / np.sqrt((1 - height**2).clip(1e-3)) / REACH + 1 + 1j) * (SIZE - 1) / 2
        blocks = [size for pair in zip(2 * halves + 1, finer, strict=True) for size in pair]
        tissue, nodule = (
            (ndimage.map_coordinates(each, [flat.real, flat.imag], order=1) * (np.abs(height) < 1))
            .reshape(blocks)
            .mean((1, 3, 5))
            for each in (shares, 1.0 * (shape > 0.5))
        )
        return tissue, nodule


def insert(
    hu: np.ndarray,
    voxel: np.ndarray,
    shares: np.ndarray,
    noise_hu: float,
    random: np.random.Generator,
    invades: bool = False,
) -> float:
    """In place, only over lung unless it invades. Returns how much of it shows, or 0 if it does not fit."""
    corner = voxel - np.array(shares.shape) // 2
    if (corner < 0).any() or (corner + shares.shape > hu.shape).any():
        return 0.0
    around = hu[tuple(slice(low, low + size) for low, size in zip(corner, shares.shape, strict=True))]
    tissue = TISSUE_HU + random.normal(0, 20)
    room = (tissue - around).clip(0) * (around < -150)
    shown = float((shares * room).sum() / (shares.sum() * 850 + 1e-9))
    around += invades * shares.clip(0, 1) * (room == 0) * (tissue - around)
    around += shares * (room + (room > 0) * random.normal(0, noise_hu, shares.shape))
    return shown
