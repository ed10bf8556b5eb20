"""The nodule paper's classifier: four convolutions, three poolings, a GRU and three dense layers."""

import torch
from torch import nn

SIZE = 50
MAPS, UNITS, DROPOUT = (128, 64, 96, 96), 512, 0.25


class CnnGru(nn.Module):
    """The rows of the last feature map are the sequence. Selected features join before the dense layers."""

    selected: torch.Tensor
    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for number, (inputs, outputs) in enumerate(zip((3, *MAPS), MAPS, strict=False)):
            pooling = [nn.MaxPool2d(2)] * (number < 3)
            # Without normalisation, the paper's learning rate diverges.
            layers += [
                nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
                *pooling,
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
            ]
        self.convolutions, self.gru = (
            nn.Sequential(*layers),
            nn.GRU(MAPS[-1] * (SIZE // 8), UNITS, batch_first=True),
        )
        self.dense = nn.Sequential(
            *(nn.Dropout(DROPOUT), nn.Linear(UNITS + features, 256), nn.ReLU()),
            *(nn.Dropout(DROPOUT), nn.Linear(256, 64), nn.ReLU()),
            nn.Linear(64, classes),
        )
        self.register_buffer("selected", torch.ones(features, dtype=torch.bool))
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def forward(self, images: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        maps = self.convolutions(images.contiguous(memory_format=torch.channels_last))
        with torch.autocast(images.device.type, enabled=False):
            last = self.gru(maps.float().permute(0, 2, 3, 1).flatten(2))[1][0]
        standard = ((features - self.mean) / self.scale).clamp(-4, 4) * self.selected
        return self.dense(torch.cat([last, standard / 2], 1)).float()
