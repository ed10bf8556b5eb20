"""Drawing training images, and changing their pose and shape so that their labels stay true."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn.functional import affine_grid, grid_sample, interpolate

BEND_KNOTS = 5


def choose(chances: np.ndarray, count: int, random: np.random.Generator) -> list[int]:
    """None at all if none has a chance."""
    return random.choice(len(chances), count, p=chances / chances.sum()).tolist() if chances.any() else []


def moved(
    layers: np.ndarray,
    size: int,
    centres: np.ndarray,
    angles: np.ndarray,
    scales: np.ndarray,
    bend: float,
    random: np.random.Generator,
) -> np.ndarray:
    """Squares cut from (n, layers, h, w) images, turned, scaled and smoothly bent. Outside is 0.

    `centres` and `scales` are (x, y), with the image running from -1 to 1. A negative scale mirrors.
    """
    count = len(layers)
    turns = np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]]).transpose(2, 0, 1)
    matrices = np.concatenate([turns * scales[:, None], centres[..., None]], 2)
    grid = affine_grid(torch.tensor(matrices, dtype=torch.float32), [count, 1, size, size], False)
    knots = random.normal(0, bend, (count, 2, BEND_KNOTS, BEND_KNOTS)) * random.random((count, 1, 1, 1))
    shifts = interpolate(torch.tensor(knots, dtype=torch.float32), 4 * BEND_KNOTS, mode="bicubic")
    grid += interpolate(shifts, size, mode="bilinear").permute(0, 2, 3, 1)
    return grid_sample(torch.as_tensor(layers, dtype=torch.float32), grid, align_corners=False).numpy()


def smooth_noise(shape: tuple[int, ...], grain: float, random: np.random.Generator) -> np.ndarray:
    """With a deviation of about 1, and blobs about `grain` pixels apart."""
    coarse = random.standard_normal(np.ceil(np.array(shape) / grain).astype(int) + 2, np.float32)
    mode = "bilinear" if len(shape) == 2 else "trilinear"
    return (
        1.25 ** len(shape) * interpolate(torch.from_numpy(coarse)[None, None], shape, mode=mode)[0, 0].numpy()
    )
