"""Local binary patterns (Ojala et al. 2002) and local ternary patterns (Tan and Triggs 2010).

The eight neighbours lie on a circle of one pixel's radius, counter-clockwise from the right. The
diagonal ones are interpolated, and outside the image all is zero.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch.nn.functional import pad

from algorithms.features.cells import cell_histograms, describe

UNIFORM_BINS = 59
_SIDES = ((0, 1), (-1, 0), (0, -1), (1, 0))
_CORNER_WEIGHT = 0.5
_SIDE_WEIGHT = math.sqrt(0.5) - 0.5


def lbp(images: ArrayLike, grid: int = 4, *, device: str = "auto") -> np.ndarray:
    """(n, h, w) images to (n, grid × grid × 59): each cell's histogram, which sums to 1."""
    return describe(lambda batch: uniform_histograms(lbp_codes(batch), grid), images, grid, device)


def ltp(images: ArrayLike, threshold: float = 5.0, grid: int = 4, *, device: str = "auto") -> np.ndarray:
    """As `lbp`, twice: for neighbours more than `threshold` above the centre, then for those below."""

    def both(batch: torch.Tensor) -> torch.Tensor:
        return torch.stack([uniform_histograms(codes, grid) for codes in ltp_codes(batch, threshold)], dim=1)

    return describe(both, images, grid, device)


def lbp_codes(images: torch.Tensor) -> torch.Tensor:
    codes, bit = torch.zeros_like(images), torch.empty_like(images)
    for weight, difference in _differences(images):
        codes.add_(torch.ge(difference, 0, out=bit), alpha=weight)
    return codes


def ltp_codes(images: torch.Tensor, threshold: float) -> tuple[torch.Tensor, torch.Tensor]:
    upper, lower, bit = torch.zeros_like(images), torch.zeros_like(images), torch.empty_like(images)
    for weight, difference in _differences(images):
        upper.add_(torch.gt(difference, threshold, out=bit), alpha=weight)
        lower.add_(torch.lt(difference, -threshold, out=bit), alpha=weight)
    return upper, lower


def improved_codes(images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The nodule paper's two codes.

    The first marks the neighbours that differ from the centre by more than the neighbourhood's standard
    deviation. The second has two bits for each of four directions: whether the values keep rising or
    falling through the centre, and whether they change by more than that deviation from end to end.
    """
    differences = torch.stack([difference for _, difference in _differences(images)])
    deviation = (differences.square().sum(0) / 9 - (differences.sum(0) / 9) ** 2).clamp(min=0).sqrt()
    adaptive, directional = torch.zeros_like(images), torch.zeros_like(images)
    for bit, difference in enumerate(differences):
        adaptive.add_(difference.abs() > deviation, alpha=1 << bit)
    for bit, (ahead, behind) in enumerate(zip(differences[:4], differences[4:], strict=True)):
        directional.add_(ahead * behind < 0, alpha=1 << bit)
        directional.add_((ahead - behind).abs() > deviation, alpha=16 << bit)
    return adaptive, directional


def uniform_histograms(codes: torch.Tensor, grid: int) -> torch.Tensor:
    """(n, h, w) codes to (n, grid, grid, 59) shares."""
    counts = cell_histograms(codes, 256, (grid, grid)) @ _uniform_bins(codes.device)
    return counts / counts.sum(-1, keepdim=True)


def _differences(images: torch.Tensor) -> Iterator[tuple[int, torch.Tensor]]:
    """Each neighbour's bit and how far it is above the centre. Differences keep flat areas exactly 0."""
    height, width = images.shape[1:]
    padded = pad(images, (1, 1, 1, 1))

    def toward(down: int, across: int) -> torch.Tensor:
        return padded[:, 1 + down : 1 + down + height, 1 + across : 1 + across + width] - images

    sides = [toward(*side) for side in _SIDES]
    for turn, side in enumerate(_SIDES):
        following = (turn + 1) % 4
        corner = toward(side[0] + _SIDES[following][0], side[1] + _SIDES[following][1])
        between = (sides[turn] + sides[following]).mul_(_SIDE_WEIGHT).add_(corner, alpha=_CORNER_WEIGHT)
        yield 1 << 2 * turn, sides[turn]
        yield 2 << 2 * turn, between


@cache
def _uniform_bins(device: torch.device) -> torch.Tensor:
    """A (256, 59) table: no bit set; one arc of bits, by length and turn; all set; everything else."""
    bins = torch.full((256,), UNIFORM_BINS - 1)
    bins[0], bins[255] = 0, UNIFORM_BINS - 2
    for length in range(1, 8):
        for turn in range(8):
            arc = ((1 << length) - 1) << (-turn % 8)
            bins[(arc | arc >> 8) & 255] = 1 + 8 * (length - 1) + turn
    return torch.eye(UNIFORM_BINS)[bins].to(device)
