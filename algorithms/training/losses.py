"""What several networks are trained by."""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits


def outline_loss(logits: torch.Tensor, truth: torch.Tensor, pixel_weight: float) -> torch.Tensor:
    """Cross-entropy of the pixels, and Dice where there is a lesion, summed over (n, h, w) images."""
    pixels = binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((1, 2)).sum()
    shares, areas = logits.sigmoid(), truth.sum((1, 2))
    dice = (2 * (shares * truth).sum((1, 2)) + 1) / (shares.sum((1, 2)) + areas + 1)
    return pixel_weight * pixels + 2 * ((1 - dice) * (areas > 0)).sum()


def one_of_loss(logits: torch.Tensor, possible: torch.Tensor) -> torch.Tensor:
    """Cross-entropy along the second axis, where a label only says which classes it may be."""
    return -(logits.softmax(1) * possible).sum(1).clamp(min=1e-6).log()
