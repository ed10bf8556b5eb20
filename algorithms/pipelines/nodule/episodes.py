"""What the 3D network learns from: pieces of real scans, with nodules set in, searched as a study is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from torch.nn.functional import affine_grid, grid_sample, interpolate

from algorithms.networks.blob_net import SIDE
from algorithms.pipelines.nodule.chest import LIMITS_HU, Chest
from algorithms.pipelines.nodule.pyramid import ANATOMICAL, LEVELS, Pyramid, candidates, cubes
from algorithms.pipelines.nodule.stamps import Stamps, insert
from algorithms.progress import Progress
from algorithms.segmentation.lungs import STEP_MM
from algorithms.training.samples import MarkedScan

# For each level: a piece's voxels, the nodules set into it, and how many pieces a scan gives.
SIDES, INSERTED, PIECES = (76, 64, 64, 60, 42), (12, 8, 5, 2, 1), (130, 140, 220, 340, 260)
RADII_VOXELS = (1.7, 3.9)
MOST_NEGATIVES = (45, 40, 30, 14, 6)
LEAST_SHOWN = 0.3
HILA_MM = (45, 35, 65)
INVADING_SHARE = 0.3


class Examples(NamedTuple):
    cubes: np.ndarray
    levels: np.ndarray
    truth: np.ndarray


class Source:
    def __init__(self, scan: MarkedScan) -> None:
        self.chest = Chest.with_lungs(scan.image())
        self.pyramid = Pyramid.of(self.chest)
        self.marks = np.array(
            [[*self.chest.upright.to_place(mark[:3]), mark[3] / 2] for mark in scan.marks]
        ).reshape(-1, 4)
        self._in_lungs = np.argwhere(self.chest.lungs) * STEP_MM
        self._middle = self._in_lungs.mean(0) if len(self._in_lungs) else np.zeros(3)

    def examples(
        self, stamps: Stamps, share: float, random: np.random.Generator, progress: Progress
    ) -> Examples:
        levels = [level for level in range(LEVELS) for _ in range(max(2, round(share * PIECES[level])))]
        parts = [self._episode(level, stamps, random) for level in progress.over(levels)]
        return Examples(*map(np.concatenate, zip(*parts, strict=True)))

    def _episode(self, level: int, stamps: Stamps, random: np.random.Generator) -> Examples:
        hu, places = self._piece(level, random)
        depths = interpolate(
            torch.from_numpy(self.chest.distances(places[::2, ::2, ::2]))[None, None],
            hu.shape,
            mode="trilinear",
        )[0, 0].numpy()
        inserted = np.array([*self._insert(hu, places, depths, level, stamps, random)]).reshape(-1, 4)
        hu = _rescanned(hu, level, random)
        blobs = candidates(hu, level, lambda voxels: depths[tuple(voxels.T.astype(int))])

        apart = cdist(blobs[:, :3], inserted[:, :3])
        hit = (apart < (0.75 * inserted[:, 3]).clip(1.5)).any(1)
        found_at = places[tuple(blobs[:, :3].T.astype(int))]
        marked = (cdist(found_at, self.marks[:, :3]) < self.marks[:, 3] + 2 + 2**level).any(1)
        clear = np.flatnonzero(~(apart < np.abs(inserted[:, 3]) + 2).any(1) & ~marked)
        # The strongest are the likeliest to be mistaken.
        clear = clear[
            np.argsort(-blobs[clear, 4] * random.uniform(0.2, 1, len(clear)))[: MOST_NEGATIVES[level]]
        ]
        chosen = np.concatenate([np.flatnonzero(hit), clear])
        return Examples(cubes(hu, blobs[chosen]).astype(np.float16), np.full(len(chosen), level), hit[chosen])

    def _piece(self, level: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """HU, and the place in the scan that each voxel came from."""
        side, step, finer = SIDES[level], 2**level, level if level in (0, ANATOMICAL) else level - 1
        centre = (
            random.choice(self._in_lungs) if level <= ANATOMICAL else self._middle + random.normal(0, step, 3)
        )
        matrix = Rotation.from_rotvec(random.normal(0, 0.1, 3)).as_matrix() * np.exp(
            random.normal(0, 0.08, 3) + random.normal(0, 0.08)
        )
        if level < ANATOMICAL:
            matrix = (
                matrix
                @ Rotation.from_rotvec([random.uniform(0, 2 * np.pi), 0, 0]).as_matrix()
                * random.choice([-1, 1], 3)
            )
        # Torch counts a grid's axes from the last.
        theta = np.column_stack([matrix[::-1, ::-1] * step * (side - 1) / 2, centre[::-1]])
        places = affine_grid(torch.tensor(theta[None], dtype=torch.float32), [1, 1, side, side, side], True)
        bends = (
            torch.from_numpy(random.standard_normal((1, 3, 5, 5, 5), np.float32))
            * step
            * random.uniform(0, 1.2)
        )
        places += interpolate(bends, side, mode="trilinear").permute(0, 2, 3, 4, 1)
        source = torch.from_numpy(self.pyramid.levels[finer])
        first, last = (
            self.pyramid.to_places(finer, each)[::-1].copy()
            for each in (np.zeros(3), np.array(source.shape) - 1)
        )
        grid = (places - torch.tensor(first).float()) * torch.tensor(2 / (last - first)).float() - 1
        hu = grid_sample(source[None, None], grid, padding_mode="border", align_corners=True)[0, 0].numpy()
        return hu, places[0].numpy()[..., ::-1]

    def _insert(
        self,
        hu: np.ndarray,
        places: np.ndarray,
        depths: np.ndarray,
        level: int,
        stamps: Stamps,
        random: np.random.Generator,
    ) -> Iterator[list[float]]:
        """Each one's voxel and radius in voxels, which is negative for one that hardly shows."""
        step, taken = 2**level, [np.full(3, -99)]
        voxels = random.integers(SIDE // 2, len(hu) - SIDE // 2, (4000, 3))
        depth, density = depths[tuple(voxels.T)], hu[tuple(voxels.T)]
        central = (np.abs(places[tuple(voxels.T)] - self._middle) < HILA_MM).all(1)
        for _ in range(INSERTED[level]):
            radius = float(np.exp(random.uniform(*np.log(RADII_VOXELS))))
            on_wall, on_vessel = (
                (depth > -radius * step) & (depth < 0.3 * radius * step),
                (depth < -4) & (density > -600),
            )
            sites = depth < 0, on_wall, on_vessel if level < ANATOMICAL else on_wall & central
            site = sites[random.choice(3, p=[0.45, 0.35, 0.2] if level < ANATOMICAL else [0.2, 0.5, 0.3])]
            if not len(free := voxels[site & (cdist(voxels, taken).min(1) > 3 * RADII_VOXELS[1])]):
                continue
            shares = stamps.drawn(radius * step, np.full(3, float(step)), random)[0]
            own_blur = 0.3 * self.chest.thickness / step
            shares = ndimage.gaussian_filter1d(shares, own_blur, 0) * random.uniform(1, 1 + own_blur / 2)
            taken.append(free[0])
            invades = level >= ANATOMICAL and random.random() < INVADING_SHARE
            shown = insert(hu, free[0], shares, 25 / step, random, invades)
            yield [*free[0], radius if shown >= LEAST_SHOWN else -radius]


def _rescanned(hu: np.ndarray, level: int, random: np.random.Generator) -> np.ndarray:
    """Another thickness, kernel, dose, depth of breath and contrast."""
    step = 2**level
    if random.random() < 0.25:
        hu = ndimage.gaussian_filter1d(hu, random.uniform(0.5, 2.8) / step, 0)
    sharpening = random.uniform(0, 1.2) if level in (0, ANATOMICAL) else random.uniform(-0.5, 0.4)
    hu = hu + sharpening * (hu - ndimage.uniform_filter(hu, 3))
    hu += random.uniform(0, 1) ** 2 * 45 / step * random.standard_normal(hu.shape, np.float32)
    hu = np.where(hu > 40, 40 + (hu - 40) * random.uniform(0.3, 1.4), hu * random.uniform(0.88, 1.06))
    return hu.clip(*LIMITS_HU).astype(np.float32)
