"""What the descriptors share: a checked batch of images, and histograms on a grid of cells."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import ArrayLike

from algorithms.compute import Compute
from algorithms.errors import InputError

CPU_BATCH_PIXELS = 1 << 18


def describe(
    work: Callable[[torch.Tensor], torch.Tensor], images: ArrayLike, smallest: int, device: str
) -> np.ndarray:
    """Run a descriptor over (n, h, w) images, and flatten each one's result."""
    stack = np.asarray(images)
    if stack.ndim != 3 or min(stack.shape[1:]) < smallest:
        raise InputError(
            f"Expected (n, h, w) images of at least {smallest} pixels a side, not {stack.shape}."
        )
    batch = max(1, CPU_BATCH_PIXELS // (stack.shape[1] * stack.shape[2]))
    return Compute(device).batched(lambda part: work(part).flatten(1), stack, batch)


def cell_histograms(
    codes: torch.Tensor, bins: int, grid: tuple[int, int], weights: torch.Tensor | None = None
) -> torch.Tensor:
    """(n, h, w) float codes, rounded down to `bins`, to (n, *grid, bins) sums over even cells."""
    count, height, width = codes.shape
    places = codes.int().add_(_cell_offsets(height, width, grid, bins, codes.device)).long().flatten(1)
    amounts = codes.new_ones(1).expand(places.shape) if weights is None else weights.flatten(1)
    sums = codes.new_zeros(count, grid[0] * grid[1] * bins)
    return sums.scatter_add_(1, places, amounts).view(count, *grid, bins)


@lru_cache(maxsize=8)
def _cell_offsets(
    height: int, width: int, grid: tuple[int, int], bins: int, on: torch.device
) -> torch.Tensor:
    down = torch.arange(height, device=on) * grid[0] // height
    across = torch.arange(width, device=on) * grid[1] // width
    return ((down[:, None] * grid[1] + across) * bins).int()
