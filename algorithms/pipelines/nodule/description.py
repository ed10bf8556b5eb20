"""What a report says of a nodule: its size, its density, what it holds, and its side."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from algorithms.imaging import measure
from algorithms.imaging.region import Region
from algorithms.pipelines.nodule.chest import Chest
from algorithms.pipelines.nodule.task import NODULE
from algorithms.pipelines.result import Finding

LUNG_HU, SOLID_HU = -850, -300
# Of its core, the share that is solid in a solid nodule, and in a part-solid one.
SOLID_SHARE, PART_SOLID_SHARE = 0.6, 0.08
CALCIUM_HU, CALCIUM_SHARE = 200, 0.04
# Nearer the edge than this, lung and tissue in one voxel are as dense as fat.
FAT_HU, FAT_SHARE, FAT_DEPTH_MM, SMALLEST_FAT_MM3 = (-130, -40), 0.25, 3.0, 20
MASS_MM = 30


def describe(chest: Chest, probabilities: np.ndarray, region: Region) -> Finding:
    volume, axis = chest.upright.volume, chest.upright.turn.axes[0]
    geometry = volume.geometry
    # Smoothing takes out the noise, and the bright rims that sharp kernels draw.
    around = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in region.box)
    inner = tuple(
        slice(side.start - wide.start, side.stop - wide.start)
        for side, wide in zip(region.box, around, strict=True)
    )
    values = np.nan_to_num(volume.voxels[around].astype(np.float32), nan=LUNG_HU)
    hu = ndimage.gaussian_filter(values, 0.6 / geometry.spacing)[inner][region.mask]
    depths = ndimage.distance_transform_edt(np.pad(region.mask, 1), geometry.spacing)[1:-1, 1:-1, 1:-1][
        region.mask
    ]
    core = hu[depths >= np.quantile(depths, 0.6)]

    diameter = 2 * measure.ball_radius_mm(region, geometry)
    texture = _texture(core, diameter, chest.thickness)
    deep = hu[depths >= FAT_DEPTH_MM + chest.thickness / 2]
    fat = np.count_nonzero((deep > FAT_HU[0]) & (deep < FAT_HU[1]))
    holds = {
        "calcium": np.mean(core > CALCIUM_HU) >= CALCIUM_SHARE,
        "fat": texture == "solid"
        and fat * geometry.spacing.prod() >= SMALLEST_FAT_MM3
        and fat >= FAT_SHARE * len(deep),
    }
    centre = chest.upright.to_place(measure.centroid(region, geometry))
    details = {
        "mean_hu": round(float(values[inner][region.mask].mean())),
        "texture": texture,
        "side": chest.side_of(centre),
    }
    is_mass = measure.diameters_mm(region, geometry, axis)[0] > MASS_MM
    name = f"{texture.capitalize()} {'mass' if is_mass else 'nodule'}"
    tags = tuple(f"holds {what}" for what, found in holds.items() if found)
    return Finding.measured(
        NODULE, probabilities, region, geometry, axis, name=name, tags=tags, details=details
    )


def _texture(core: np.ndarray, diameter: float, thickness: float) -> str:
    """A small solid nodule shares its voxels with lung, so it is held to a lower density."""
    filled = min(1, diameter / np.hypot(0.8 * diameter, 1.5 * np.hypot(thickness, 2.5)))
    share = np.mean(core > LUNG_HU + filled * (SOLID_HU - LUNG_HU))
    return "solid" if share >= SOLID_SHARE else "part-solid" if share >= PART_SOLID_SHARE else "ground-glass"
