"""A chest CT with a tree of vessels in each lung, and a nodule."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy import ndimage

from algorithms.imaging.volume import Acquisition, Volume
from algorithms.phantoms.space import Space, Triple, paint

NODULE_CENTRE, NODULE_RADIUS = (-88.0, 22.0, 48.0), 8.0
AIR, LUNG, FAT, MUSCLE, BLOOD, BONE = -1000, -860, -100, 45, 40, 450
TIPS, THINNEST_MM = 420, 0.45
AORTA = (
    (-6, -26, -10),
    (-10, -28, 45),
    (0, -16, 70),
    (16, 12, 72),
    (22, 34, 48),
    (20, 36, -60),
    (8, 30, -170),
)


def chest_ct(lesion: bool = True, spacing: Triple = (2, 1, 1), seed: int = 0) -> Volume:
    space = Space((290, 260, 360), spacing, seed)
    side, y, z = np.abs(space.x), space.y, space.z
    body = space.depth((0, 0, 0), (168, 115, 900), power=2.6)
    cage = space.depth((0, 3, -70), (135, 90, 225), power=2.6)
    heart = space.depth((18, -26, -66), (60, 50, 78), space.x + 0.35 * (y + 26))
    below = np.maximum(
        space.depth((-58, -12, -150), (86, 92, 82)), space.depth((62, -12, -162), (80, 90, 78))
    )
    spine = space.depth((0, 58, 0), (20, 18, 900))
    walls = [
        cage,
        space.depth((62, 6, -60), (85, 105, 188), side),
        -heart - 3,
        -below,
        -spine - 5,
    ]
    walls += [
        side - 9 - (15 + 14 * np.exp(-((z / 55) ** 2))) * np.exp(-(((y + 5) / 42) ** 2)),
        z + 135 - (60 - y).clip(0) / 4,
    ]
    lungs = walls[0]
    for wall in walls[1:]:
        lungs = np.minimum(lungs, wall)

    image = np.full(space.shape, AIR, np.float32)
    paint(image, body, FAT)
    paint(image, np.minimum(body - 11, 7 - cage), MUSCLE)
    ribs = 4.5 - np.hypot(cage + 6, ((z - 0.45 * y) % 27 - 13.5) * 0.7)
    paint(image, ribs, BONE)
    for organ, value in (
        (np.minimum(below, cage), 55),
        (heart, BLOOD),
        (spine, BONE),
        (spine - 2, 190),
    ):
        paint(image, organ, value)
    paint(image, lungs, LUNG + 0.25 * y + 14 * space.noise(5))

    vessels, airways = np.zeros(space.shape, np.float32), np.zeros(space.shape, np.float32)
    for start, end in pairwise(np.array(AORTA, float)):
        space.tube(vessels, start, end, 13)
    for sign in (-1, 1):
        voxels = np.argwhere((lungs[::2, ::3, ::3] > 3) & (sign * space.x[:, :, ::3] > 0))
        tips = space.geometry.to_patient(space.random.choice(voxels, 4 * TIPS) * (2, 3, 3))
        # The upper and the lower lobes each get an artery and a vein.
        for lobe in np.array_split(tips[tips[:, 2].argsort()], 2):
            _branch(space, vessels, np.array([sign * 18.0, -6, 20]), lobe[::2])
            _branch(space, vessels, np.array([sign * 18.0, 6, -14]), lobe[1::2])
        for start, end in pairwise(np.array([[0, 6, 160], [0, 8, 42], [sign * 34.0, 16, 12]])):
            space.tube(airways, start, end, 8 if start[2] > 100 else 5.5)
    image += vessels * (BLOOD - image).clip(0)
    image += airways * (AIR - image)
    if lesion:
        paint(image, space.depth(NODULE_CENTRE, (NODULE_RADIUS,) * 3) + 0.8 * space.noise(5), 30)
    image = ndimage.gaussian_filter(image, 0.55 / space.spacing) + space.grain(12)
    return Volume(
        np.rint(image).astype(np.int16), space.geometry, Acquisition("CT", "HU", "CHEST", window=(-600, 1500))
    )


def _branch(space: Space, shares: np.ndarray, start: np.ndarray, tips: np.ndarray) -> None:
    """Toward the middle of the points that it feeds, which it then shares between two branches."""
    middle = tips.mean(0)
    end = start + (middle - start) * (1 if len(tips) == 1 else 0.5) + space.random.normal(0, 0.3, 3)
    space.tube(shares, start, end, THINNEST_MM * len(tips) ** 0.36)
    if len(tips) > 1:
        order = ((tips - middle) @ np.linalg.svd(tips - middle, full_matrices=False)[2][0]).argsort()
        for half in np.array_split(tips[order], 2):
            _branch(space, shares, end, half)
