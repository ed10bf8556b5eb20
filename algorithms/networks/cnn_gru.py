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

    def __init__(self, features: int, classes: int, channels: int = 3, recurrent: bool = True) -> None:
        """The last two leave a part out, to measure what it adds. A dense layer stands in for the GRU."""
        super().__init__()
        self._channels, row = channels, MAPS[-1] * (SIZE // 8)
        layers: list[nn.Module] = []
        for number, (inputs, outputs) in enumerate(zip((channels, *MAPS), MAPS, strict=False)):
            pooling = [nn.MaxPool2d(2)] * (number < 3)
            # Without normalisation, the paper's learning rate diverges.
            layers += [
                nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
                *pooling,
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
            ]
        self.convolutions = nn.Sequential(*layers)
        self.gru = nn.GRU(row, UNITS, batch_first=True) if recurrent else None
        self.flat = nn.Sequential(
            *(() if recurrent else (nn.Flatten(), nn.Linear(row * (SIZE // 8), UNITS), nn.Tanh()))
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
        maps = self.convolutions(images[:, : self._channels].contiguous(memory_format=torch.channels_last))
        with torch.autocast(images.device.type, enabled=False):
            rows = maps.float().permute(0, 2, 3, 1).flatten(2)
            last = self.gru(rows)[1][0] if self.gru else self.flat(rows)
        standard = ((features - self.mean) / self.scale).clamp(-4, 4) * self.selected
        return self.dense(torch.cat([last, standard / 2], 1)).float()
