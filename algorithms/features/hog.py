"""Histograms of oriented gradients (Dalal and Triggs 2005)."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike

from algorithms.features.cells import cell_histograms, describe


def hog(
    images: ArrayLike, bins: int = 9, cell: int = 16, block: int = 2, *, device: str = "auto"
) -> np.ndarray:
    """(n, h, w) images to (n, k) descriptors, with scikit-image's values and order (L2-Hys)."""
    return describe(lambda batch: hog_blocks(batch, bins, cell, block), images, cell * block, device)


def hog_blocks(images: torch.Tensor, bins: int, cell: int, block: int) -> torch.Tensor:
    """(n, h, w) to (n, block rows, block columns, block × block × bins)."""
    grid = images.shape[1] // cell, images.shape[2] // cell
    down, across = torch.zeros_like(images), torch.zeros_like(images)
    torch.sub(images[:, 2:], images[:, :-2], out=down[:, 1:-1])
    torch.sub(images[:, :, 2:], images[:, :, :-2], out=across[:, :, 1:-1])
    down, across = (g[:, : grid[0] * cell, : grid[1] * cell] for g in (down, across))

    # Angles from -90° to 90° fill two turns of bins, folded together below: cheaper than a remainder
    # for each pixel. The nudge puts an angle that is exactly on an edge in the upper bin.
    angles = (down / across).nan_to_num_(0.0).atan_().mul_(bins / math.pi).add_(bins + 1e-6)
    strengths = down.square_().addcmul_(across, across).sqrt_()
    cells = cell_histograms(angles, 2 * bins, grid, strengths).unflatten(-1, (2, bins)).sum(-2) / cell**2
    blocks = cells.unfold(1, block, 1).unfold(2, block, 1).permute(0, 1, 2, 4, 5, 3).flatten(3)
    return _unit_length(_unit_length(blocks).clamp_(max=0.2))


def _unit_length(blocks: torch.Tensor) -> torch.Tensor:
    return blocks / (blocks.square().sum(-1, keepdim=True) + 1e-10).sqrt_()
