"""Synthetic volumes, defined in patient space so that any geometry shows the same object."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Acquisition, Volume
from algorithms.phantoms.chest import chest_ct
from algorithms.phantoms.head import brain_mri
from tests.dicom_files import write_series
from viewer.formats.write import write_image

CT = Acquisition(modality="CT", units="HU", window=(40, 80))
BLEED_CENTRE, BLEED_RADIUS = np.array([28.0, -12.0, 10.0]), 16.0


def grid(shape, spacing=(1.0, 1.0, 1.0), tilt=0.0, rotation=(0, 0, 0), depths=None):
    """Centred on the origin. `tilt` is the gantry's, and `rotation` turns all of it, both in degrees."""
    depths = np.arange(shape[0]) * spacing[0] if depths is None else np.asarray(depths, float)
    down = np.array([0, np.cos(np.radians(tilt)), -np.sin(np.radians(tilt))]) * spacing[1]
    across = np.array([spacing[2], 0, 0])
    corner = -(shape[1] - 1) / 2 * down - (shape[2] - 1) / 2 * across
    origins = corner + np.outer(depths - (depths[0] + depths[-1]) / 2, [0, 0, 1])
    turn = Rotation.from_euler("xyz", rotation, degrees=True)
    return Geometry(turn.apply(origins), turn.apply(down), turn.apply(across), *shape[1:], spacing[0])


@st.composite
def geometries(draw, largest=12):
    shape = [draw(st.integers(1, largest)) for _ in range(3)]
    spacing = [draw(st.sampled_from([0.5, 0.8, 1.0, 3.0])) for _ in range(3)]
    gaps = draw(st.lists(st.sampled_from([1.0, 1.0, 2.5]), min_size=shape[0], max_size=shape[0]))
    depths = draw(st.sampled_from([None, np.cumsum(gaps) * spacing[0]]))
    rotation = draw(st.sampled_from([(0, 0, 0), (90, 0, 0), (0, 180, 90), (17, -33, 71)]))
    return grid(shape, spacing, draw(st.sampled_from([0, 8, -25])), rotation, depths)


def places(geometry):
    return geometry.to_patient(np.moveaxis(np.indices(geometry.shape), 0, -1))


def ball(geometry, centre, radius):
    return np.linalg.norm(places(geometry) - centre, axis=-1) <= radius


def head(geometry=None, bleed=True, seed=0):
    """Scalp, skull, cortex, white matter and ventricles, with a bleed on the patient's left."""
    geometry = geometry or grid((32, 192, 192), (5, 1.2, 1.2))
    points = places(geometry).astype(np.float32)

    def inside(centre, radii):
        return np.square((points - np.float32(centre)) / np.float32(radii)).sum(-1) <= 1

    hu = np.full(geometry.shape, -1000.0)
    for radii, value in (((76, 94, 76), 20), ((72, 90, 72), 1200), ((65, 83, 65), 29)):
        hu[inside((0, 0, 0), radii)] = value
    # Sulci reach the skull. A smooth cortex all round would be the picture of a subdural collection.
    outer = (hu == 29) & ~inside((0, 0, 0), (53, 71, 53))
    folds = np.abs(np.sin(13 * np.arctan2(points[..., 1], points[..., 0]) + 2 * np.sin(points[..., 2] / 9)))
    hu[outer] = np.select([folds < 0.22, folds < 0.8], [14, 35], 29)[outer]
    for side in (-9, 9):
        hu[inside((side, 0, 5), (5, 26, 12))] = 6
    if bleed:
        hu[inside(BLEED_CENTRE, (BLEED_RADIUS,) * 3)] = 68
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(0, 6, hu.shape), (0, 0.7, 0.7))
    return Volume(np.rint(hu + noise).astype(np.int16), geometry, CT)


def chest():
    geometry = grid((20, 160, 160), (8, 2.2, 2.2))
    x, y, _ = np.moveaxis(places(geometry), -1, 0)
    hu = np.where((x / 160) ** 2 + (y / 110) ** 2 < 1, 40, -1000)
    hu[((np.abs(x) - 75) / 55) ** 2 + (y / 80) ** 2 < 1] = -850
    hu[x**2 + (y - 70) ** 2 < 20**2] = 500
    return Volume(hu.astype(np.int16), geometry, CT)


def acquired_as(volume, **changes):
    return replace(volume, acquisition=replace(volume.acquisition, **changes))


def save(volume, path, **elements):
    """As NIfTI if the name says so, and else as a folder of DICOM files."""
    path, geometry = Path(path), volume.geometry
    if ".nii" in path.name:
        write_image(path, volume)
        return path
    spacing = geometry.spacing
    orientation = (*geometry.column_step / spacing[2], *geometry.row_step / spacing[1])
    header = {
        "PixelSpacing": list(spacing[1:].round(6)),
        "SliceThickness": float(np.mean(geometry.thickness)),
    }
    header |= {"WindowCenter": 40, "WindowWidth": 80, "Modality": volume.acquisition.modality}
    write_series(path, volume.voxels, origins=geometry.origins, orientation=orientation, **header | elements)
    return path


@cache
def lungs(lesion=True):
    """The demo's chest, with a nodule in the right lung."""
    return chest_ct(lesion, (2, 1.2, 1.2))


@cache
def brain(lesion=True, spacing=(4, 0.9, 0.9)):
    """The demo's contrast T1, with a tumor on the right."""
    return brain_mri(lesion, spacing)


def with_ball(volume, centre, radius, value=35):
    """It replaces only what is less dense, as a mass does."""
    voxels, geometry = volume.voxels.copy(), volume.geometry
    low, high = np.sort(geometry.to_index([np.subtract(centre, radius + 3), np.add(centre, radius + 3)]), 0)
    box = tuple(slice(max(0, int(a)), int(b) + 1) for a, b in zip(low, high, strict=True))
    indices = np.moveaxis(np.indices(voxels[box].shape), 0, -1) + [side.start for side in box]
    shares = (radius + 0.5 - np.linalg.norm(geometry.to_patient(indices) - centre, axis=-1)).clip(0, 1)
    added = np.zeros(voxels.shape, bool)
    added[box] = (shares > 0.5) & (voxels[box] < -300)
    noise = np.random.default_rng(0).normal(0, 12, shares.shape)
    voxels[box] += (shares * (value + noise - voxels[box]) * (voxels[box] < -150)).astype(voxels.dtype)
    return replace(volume, voxels=voxels), added


def stored_otherwise(volume, order, flipped=()):
    """The same patient, with the array's axes in another order and direction."""
    affine, voxels = volume.geometry.affine.copy(), np.flip(volume.voxels, flipped)
    for axis in flipped:
        affine[:, 3] += affine[:, axis] * (voxels.shape[axis] - 1)
        affine[:, axis] *= -1
    voxels = np.ascontiguousarray(voxels.transpose(order))
    return replace(volume, voxels=voxels, geometry=Geometry.from_affine(affine[:, [*order, 3]], voxels.shape))


def moved(volume, rotation, shift):
    """The same voxels at another place."""
    old = volume.geometry
    steps = {name: rotation.apply(getattr(old, name).copy()) for name in ("row_step", "column_step")}
    return replace(volume, geometry=replace(old, origins=rotation.apply(old.origins.copy()) + shift, **steps))


def cut_to(volume, box):
    affine = volume.geometry.affine.copy()
    affine[:3, 3] = volume.geometry.to_patient([side.start or 0 for side in box])
    affine[:3, :3] *= [side.step or 1 for side in box]
    return replace(
        volume, voxels=volume.voxels[box], geometry=Geometry.from_affine(affine, volume.voxels[box].shape)
    )
