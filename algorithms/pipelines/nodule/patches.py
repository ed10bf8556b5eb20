"""The round patches in which the 2D networks see a spot."""

from __future__ import annotations

from functools import cache

import numpy as np
import torch

from algorithms.imaging.upright import Grid, Upright
from algorithms.imaging.volume import Volume
from algorithms.pipelines.nodule.chest import LIMITS_HU

FIELD_MM = 35.0
USUAL_PIXEL_MM = 0.7


def patch_grid(place: np.ndarray, axis: int, size: int, zoom: float = 1.0) -> Grid:
    offsets = ((np.arange(size) + 0.5) / size - 0.5) * FIELD_MM * zoom
    return [place[a : a + 1] if a == axis else place[a] + offsets for a in range(3)]


def cut_patch(upright: Upright, place: np.ndarray, axis: int, size: int, zoom: float = 1.0) -> np.ndarray:
    """Across an axis, `zoom` times the usual field wide."""
    return upright.sampled(patch_grid(place, axis, size, zoom), LIMITS_HU, depth=zoom).reshape(size, size)


def middle_patch(image: Volume, size: int) -> np.ndarray:
    """Of a data set's image, whose spot is in its middle."""
    upright = Upright(image)
    zoom = 1 if image.geometry.has_scale else 1 / USUAL_PIXEL_MM
    return cut_patch(upright, upright.size / 2, upright.turn.axes.index(0), size, zoom)


def rounded(patches: torch.Tensor, outside: float) -> torch.Tensor:
    """Some labelled patches end within the corners, so no network may look there."""
    return torch.where(_disc(patches.shape[-1], patches.device), patches, outside)


@cache
def _disc(size: int, device: torch.device) -> torch.Tensor:
    offsets = torch.arange(size, device=device) - (size - 1) / 2
    return offsets[:, None] ** 2 + offsets**2 <= (size / 2) ** 2
