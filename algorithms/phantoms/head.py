"""One head, as a CT with a bleed or as a contrast T1 with a tumor."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from algorithms.imaging.volume import Acquisition, Volume
from algorithms.phantoms.space import Space, Triple, paint

BLEED_CENTRE, BLEED_RADII = (26.0, -8.0, 18.0), (12.0, 19.0, 14.0)
TUMOR_CENTRE, TUMOR_RADII = (-33.0, 22.0, 30.0), (17.0, 20.0, 17.0)


class Tissues(NamedTuple):
    air: float
    fat: float
    muscle: float
    bone: float
    marrow: float
    fluid: float
    grey: float
    white: float
    vein: float
    oedema: float


CT = Tissues(-1000, -70, 45, 1400, 600, 6, 33, 27, 39, 19)
CONTRAST_T1 = Tissues(0, 1050, 400, 60, 520, 150, 400, 480, 950, 340)


def head_ct(lesion: bool = True, spacing: Triple = (5, 0.8, 0.8), seed: int = 0) -> Volume:
    space = Space((180, 230, 230), spacing, seed)
    image, brain = _head(space, CT)
    if lesion:
        clot = _lesion(space, image, brain, BLEED_CENTRE, BLEED_RADII, CT.oedema, 4)
        paint(image, clot, 66 + 4 * space.noise(5))
    image = ndimage.gaussian_filter(image, (0, 0.5, 0.5)) + space.grain(2.5)
    return Volume(
        np.rint(image).astype(np.int16), space.geometry, Acquisition("CT", "HU", "HEAD", window=(40, 80))
    )


def brain_mri(lesion: bool = True, spacing: Triple = (4, 0.9, 0.9), seed: int = 0) -> Volume:
    space = Space((180, 230, 230), spacing, seed)
    image, brain = _head(space, CONTRAST_T1)
    if lesion:
        tumor = _lesion(space, image, brain, TUMOR_CENTRE, TUMOR_RADII, CONTRAST_T1.oedema, 9)
        paint(image, tumor, 860 + 90 * space.noise(4))
        paint(image, tumor - 5 + 1.8 * space.noise(6), 290 + 35 * space.noise(4))
    image = np.abs(ndimage.gaussian_filter(image, (0, 0.6, 0.6)) + space.grain(10))
    acquisition = Acquisition(
        "MR", body_part="BRAIN", contrast_agent="Gadolinium", sequence="contrast T1", window=(550, 1100)
    )
    return Volume(np.rint(image).astype(np.int16), space.geometry, acquisition)


def _head(space: Space, of: Tissues) -> tuple[np.ndarray, np.ndarray]:
    """The image, and the depth below the brain's surface."""
    side, y, z = np.abs(space.x), space.y, space.z
    # A head is narrower at the front.
    tapered = space.x * (1 - y / 900)
    cerebrum = np.minimum(space.depth((0, 0, 12), (65, 82, 64), tapered, 2.2), z + 22 + 0.22 * y)
    cerebellum = space.depth((0, 40, -32), (47, 32, 24))
    stem, canal = (
        space.depth((0, 6, -28), (14, 14, 32)),
        np.minimum(space.depth((0, 12, -70), (10, 8, 400)), -z - 45),
    )
    inside = np.maximum(np.maximum(cerebrum, cerebellum), stem)
    vault = space.depth((0, 0, 10), (65, 82, 66), tapered, 2.2)
    skin = np.maximum(
        vault + 12,
        np.maximum(space.depth((0, -35, -55), (56, 55, 60)), space.depth((0, 15, -90), (56, 55, 70))),
    )

    image = np.full(space.shape, of.air, np.float32)
    paint(image, skin, of.muscle)
    paint(image, np.minimum(skin - 1.2, 5.5 - skin), of.fat)
    # Fat lies in thin planes between the muscles, alike on both sides.
    planes = space.noise(22)
    paint(
        image,
        np.minimum(np.minimum(skin - 4, -inside - 6), 0.6 - 6 * np.abs(planes + planes[..., ::-1])),
        of.fat,
    )
    paint(image, inside + 6.5, of.bone)
    paint(image, np.minimum(inside + 4.5, -inside - 2.5), of.marrow)
    paint(image, np.minimum(space.depth((31, -60, -28), (18, 25, 16), side), -inside - 3), of.fat)
    paint(image, np.minimum(space.depth((31, -70, -28), (11.5, 11.5, 11.5), side), -inside - 3), of.fluid + 8)
    paint(image, np.minimum(space.depth((22, -58, -60), (14, 17, 15), side), skin - 6), of.air)
    for centre, radii in (((5, -58, -58), (3, 30, 22)), ((0, -24, -74), (11, 6, 36))):
        paint(image, np.minimum(space.depth(centre, radii, side), -inside - 6), of.air)
    paint(image, np.minimum(space.depth((0, -8, -70), (13, 8, 400)), -z - 62), of.marrow)
    paint(image, np.maximum(inside, canal), of.fluid)
    paint(image, canal - 3.5, of.white)

    # Sulci are where a smooth noise crosses zero, and the cortex follows them in.
    folds = 9 * (stem > -1) + np.abs(space.noise(11)) * 5 + ((inside - 13) / 3).clip(0)
    fissure = side + ((np.minimum(space.depth((0, 0, 0), (90, 42, 36)), 9) + 2) / 2).clip(0) + 9 * (stem > -3)
    crease = np.minimum(np.minimum(folds + 0.25, fissure - 0.4), inside - 0.2)
    paint(image, crease - 0.7, of.grey)
    paint(image, crease - 3.4, of.white + 0.02 * (of.white - of.fluid) * space.noise(8))
    for centre, radii in (((11, 12, 10), (9, 15, 10)), ((24, -8, 8), (7, 17, 11))):
        paint(image, space.depth(centre, radii, side) / 2, (of.grey * 2 + of.white) / 3)
    arched = side - 4 - (y / 13) ** 2
    paint(image, space.depth((3, 2, 26), (5, 36, 10), arched), of.fluid)
    paint(image, space.depth((0, 2, 6), (2, 14, 10)), of.fluid)
    paint(image, space.depth((0, 24, -30), (7, 4, 9)), of.fluid)
    paint(image, np.minimum(2.6 + y / 40 - side - inside / 1.5, cerebrum), of.vein)
    return image, inside


def _lesion(
    space: Space,
    image: np.ndarray,
    brain: np.ndarray,
    centre: Triple,
    radii: Triple,
    oedema: float,
    reach: float,
) -> np.ndarray:
    """Paints the swelling around it, and returns its depth."""
    depth = space.depth(centre, radii) + 1.2 * space.noise(11)
    paint(image, np.minimum((depth + reach + reach / 4 * space.noise(10)) / 3, brain - 3), oedema)
    return depth
