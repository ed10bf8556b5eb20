"""A small 3D network that tells a lump from a vessel, a fork, a fold or an organ by its shape."""

import torch
from torch import nn

SIDE = 20


def _unit(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    convolution = nn.Conv3d(inputs, outputs, size, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class BlobNet(nn.Module):
    """For cubes of HU, SIDE voxels wide, each from one of several levels of coarseness."""

    def __init__(self, levels: int) -> None:
        super().__init__()
        self.first, self.level = _unit(2, 16, 4, 2), nn.Embedding(levels, 16)
        nn.init.zeros_(self.level.weight)
        self.rest = nn.Sequential(
            _unit(16, 32, 3, 1),
            _unit(32, 48, 3, 2),
            _unit(48, 48, 3, 1),
            _unit(48, 64, 3, 2),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(64 * 3**3, 64),
            nn.ReLU(inplace=True),
            nn.Linear(64, 1),
        )

    def forward(self, cubes: torch.Tensor, levels: torch.Tensor) -> torch.Tensor:
        windows = torch.stack([(cubes.clamp(max=100) + 600) / 400, cubes.clamp(-150, 300) / 200], -1)
        early = self.first(windows.permute(0, 4, 1, 2, 3))
        return self.rest(early + self.level(levels).to(early.dtype)[..., None, None, None])[:, 0].float()
