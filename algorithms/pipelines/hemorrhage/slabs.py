"""Any head CT as the models know it: axial, upright, 5 mm thick, 256 pixels over 250 mm."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import interpolate

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.orientation import Turn
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume
from algorithms.progress import SILENT, Progress

SIZE = 256
PIXEL_MM = 250 / SIZE
THICKNESS_MM = 5.0
# The labelled slices hold no more than this, so a model must not be shown more.
LOWEST_HU, HIGHEST_HU = -20.0, 100.0
WIDEST_PIXELS = 4 * SIZE


@dataclass(frozen=True, eq=False)
class Slabs:
    volume: Volume
    turn: Turn
    members: list[range]
    """The slices of the turned volume that each slab averages."""
    widths: np.ndarray
    """Each slab's thickness in millimetres."""
    scaled: tuple[int, int]
    """The size of a whole slice at the models' pixel size."""
    corner: tuple[int, int]
    """Where the models' square begins in that. Negative if the slice is the smaller."""
    images: np.ndarray

    @classmethod
    def of(cls, volume: Volume, progress: Progress = SILENT) -> Slabs:
        geometry = volume.geometry
        turn = Turn.toward("axial", geometry)
        voxels, spacing = turn.apply(volume.voxels), geometry.spacing[list(turn.axes)]
        widths = geometry.slice_widths if turn.axes[0] == 0 else np.full(len(voxels), spacing[0])
        plane = np.array(voxels.shape[1:3])
        if geometry.has_scale:
            members, size = _group(widths), plane * spacing[1:] / PIXEL_MM
        else:
            members, size = [range(k, k + 1) for k in range(len(voxels))], plane * SIZE / plane.max()
            widths = np.full(len(voxels), THICKNESS_MM)
        scaled = tuple(np.clip(np.rint(size), 1, WIDEST_PIXELS).astype(int).tolist())

        whole = np.empty((len(members), *scaled), np.float32)
        for index, slab in enumerate(progress.over(members)):
            mean = voxels[slab.start : slab.stop].mean((0, 3) if volume.is_colour else 0, dtype=np.float32)
            whole[index] = _resize(np.nan_to_num(mean, nan=LOWEST_HU).clip(LOWEST_HU, HIGHEST_HU), scaled)
        corner = _corner_around_head(whole)
        images = _crop(whole, corner, (SIZE, SIZE), LOWEST_HU)
        return cls(
            volume, turn, members, np.array([widths[m].sum() for m in members]), scaled, corner, images
        )

    def to_region(self, maps: np.ndarray, first: int = 0) -> Region:
        """The native voxels where maps on the models' grid, for the slabs from `first` on, pass one half."""
        native = np.zeros(self.volume.geometry.shape, bool)
        turned = self.turn.apply(native)
        whole = _crop(maps.astype(np.float32), (-self.corner[0], -self.corner[1]), self.scaled, 0)
        for image, slab in zip(whole, self.members[first:], strict=False):
            turned[slab.start : slab.stop] = _resize(image, turned.shape[1:]) >= 0.5
        return Region.of(native)

    def to_volume(self, maps: np.ndarray) -> Volume:
        """Coarse maps of the models' square, one for each slab, placed in the patient."""
        geometry, (slices, *in_plane) = self.volume.geometry, self.turn.axes
        cell, sizes = SIZE / maps.shape[1], np.array(geometry.shape)[in_plane]
        zoom, flipped = sizes / self.scaled, np.array(self.turn.flipped[1:])
        first = (np.array(self.corner) + cell / 2) * zoom - 0.5
        corners = np.empty((len(maps), 3))
        corners[:, slices], corners[:, in_plane] = (
            [np.mean(m) for m in self.members],
            np.where(flipped, sizes - 1 - first, first),
        )
        down, across = geometry.affine[:3, in_plane].T * (np.where(flipped, -cell, cell) * zoom)[:, None]
        placed = Geometry(
            geometry.to_patient(corners), down, across, maps.shape[1], maps.shape[2], self.widths
        )
        return Volume(maps.astype(np.float32), placed)

    def from_mask(self, mask: np.ndarray) -> np.ndarray:
        """A native mask on the models' grid, as the share of each pixel that it covers."""
        turned = self.turn.apply(mask)
        whole = [
            _resize(turned[m.start : m.stop].mean(0, dtype=np.float32), self.scaled) for m in self.members
        ]
        return _crop(np.array(whole), self.corner, (SIZE, SIZE), 0)


def _group(widths: np.ndarray) -> list[range]:
    """Neighbouring slices, joined as long as that brings a slab nearer to the wanted thickness."""
    groups, start, depth = [], 0, 0.0
    for index, width in enumerate(widths):
        if index > start and depth + width / 2 > THICKNESS_MM:
            groups.append(range(start, index))
            start, depth = index, 0.0
        depth += width
    # A thin remainder would be noisier than anything the models have seen.
    if groups and depth < THICKNESS_MM / 2:
        start = groups.pop().start
    return [*groups, range(start, len(widths))]


def _resize(image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    if image.shape == size:
        return image
    batch = torch.from_numpy(np.ascontiguousarray(image))[None, None]
    return interpolate(batch, size, mode="bilinear", antialias=size[0] < len(image))[0, 0].numpy()


def _corner_around_head(images: np.ndarray) -> tuple[int, int]:
    """Centre the square on what is as dense as brain, as far as that keeps it inside the slice."""
    brainlike = np.count_nonzero((images > 15) & (images < 45), axis=0) + 1e-9
    corner = []
    for axis, size in enumerate(brainlike.shape):
        centre = np.average(np.arange(size), weights=brainlike.sum(1 - axis))
        corner.append(int(np.clip(centre - SIZE / 2, 0, size - SIZE)) if size > SIZE else (size - SIZE) // 2)
    return corner[0], corner[1]


def _crop(images: np.ndarray, corner: tuple[int, int], size: tuple[int, ...], fill: float) -> np.ndarray:
    (top, left), (height, width) = corner, images.shape[1:]
    margins = (-left, left + size[1] - width, -top, top + size[0] - height)
    return torch.nn.functional.pad(torch.from_numpy(images), margins, value=fill).numpy()
