"""The size and shape of the dense piece in the middle of each patch."""

import torch
from torch.nn.functional import avg_pool2d, max_pool2d, pad

SHAPE_FEATURES = 9
REACH = 16


def shape_features(hu: torch.Tensor) -> torch.Tensor:
    """(n, h, w) HU to (n, 9). The piece is what is joined to the middle and over half as dense as that."""
    size = hu.shape[-1]
    middle = slice(size // 2 - 2, size // 2 + 2)
    peak = hu[:, middle, middle].amax((1, 2), keepdim=True)
    dense = (hu > (peak.clamp(max=50) - 850) / 2)[:, None].float()
    piece = torch.zeros_like(dense)
    piece[..., middle, middle] = dense[..., middle, middle]
    for _ in range(REACH):
        wide = pad(piece, (1, 1, 1, 1))
        piece = (
            piece + wide[..., 1:-1, :-2] + wide[..., 1:-1, 2:] + wide[..., :-2, 1:-1] + wide[..., 2:, 1:-1]
        ).clamp_(max=1) * dense
    rim = max_pool2d(piece, 3, 1, 1) - piece
    area = piece.sum((1, 2, 3)) + 1

    def mean(values: torch.Tensor) -> torch.Tensor:
        return (values * piece[:, 0]).sum((1, 2)) / area

    places = torch.arange(size, device=hu.device) - (size - 1) / 2
    down, across = (each - mean(each)[:, None, None] for each in (places[:, None], places))
    spread, skew = (
        mean(down**2 + across**2) + 0.2,
        torch.hypot(mean(down**2 - across**2), 2 * mean(down * across)),
    )
    density = mean(hu)
    values = [
        area.log(),
        (rim.sum((1, 2, 3)) + 1).log() - area.log() / 2,
        skew / spread,
        (area / spread).log(),
        (rim * dense).sum((1, 2, 3)) / (rim.sum((1, 2, 3)) + 1),
        density / 1000,
        mean((hu - density[:, None, None]) ** 2).sqrt() / 1000,
        peak[:, 0, 0] / 1000,
        avg_pool2d(dense, size).flatten(),
    ]
    return torch.stack(values, 1)
