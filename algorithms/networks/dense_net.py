"""DenseNet-121 with self-calibrated convolutions and squeeze-and-excitation, as the tumor paper has it."""

from __future__ import annotations

from collections import OrderedDict

import torch
from torch import nn
from torch.nn.functional import relu

from algorithms.networks.weights import imagenet_weights

IMAGENET = "timm/densenet121.ra_in1k"
BLOCKS, GROWTH, FEATURES = (6, 12, 24, 16), 32, 1024
SQUEEZE = 16


class _Layer(nn.Module):
    """Its parts have the names that ImageNet weights use."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.norm1, self.conv1 = nn.BatchNorm2d(inputs), nn.Conv2d(inputs, 4 * GROWTH, 1, bias=False)
        self.norm2 = nn.BatchNorm2d(4 * GROWTH)
        self.conv2 = nn.Conv2d(4 * GROWTH, GROWTH, 3, padding=1, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        narrow = self.conv1(relu(self.norm1(x), inplace=True))
        return torch.cat([x, self.conv2(relu(self.norm2(narrow), inplace=True))], 1)


class SelfCalibrated(nn.Module):
    """conv(X) + X · sigmoid(W · GAP(X)). Each path starts as half of X, to spare the ImageNet weights."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv, self.gate = (
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.Conv2d(channels, channels, 1, bias=False),
        )
        for parameter in self.parameters():
            nn.init.zeros_(parameter)
        with torch.no_grad():
            self.conv.weight[:, :, 1, 1] = torch.eye(channels) / 2

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.conv(x) + x * self.gate(x.mean((2, 3), keepdim=True)).sigmoid()


class SqueezeExcitation(nn.Module):
    """Its gates start nearly open."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.squeeze, self.excite = (
            nn.Linear(channels, channels // SQUEEZE),
            nn.Linear(channels // SQUEEZE, channels),
        )
        nn.init.zeros_(self.excite.weight)
        nn.init.constant_(self.excite.bias, 3.0)

    def gates(self, x: torch.Tensor) -> torch.Tensor:
        return self.excite(relu(self.squeeze(x.mean((2, 3))))).sigmoid()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.gates(x)[..., None, None]


class ScSeDenseNet(nn.Module):
    """Each dense block ends in excitation, and each transition in a self-calibrated convolution."""

    def __init__(self, classes: int, calibrated: bool = True, excited: bool = True) -> None:
        super().__init__()
        parts: dict[str, nn.Module] = {
            "conv0": nn.Conv2d(3, 64, 7, 2, 3, bias=False),
            "norm0": nn.BatchNorm2d(64),
            "relu0": nn.ReLU(inplace=True),
            "pool0": nn.MaxPool2d(3, 2, 1),
        }
        width = 64
        for number, count in enumerate(BLOCKS, 1):
            layers = {f"denselayer{n + 1}": _Layer(width + n * GROWTH) for n in range(count)}
            parts[f"denseblock{number}"], width = nn.Sequential(OrderedDict(layers)), width + count * GROWTH
            if number == 1:
                # The first block is a third of the work, and as good for MRI as ImageNet left it.
                nn.Sequential(*parts.values()).requires_grad_(False)
            parts[f"excitation{number}"] = SqueezeExcitation(width) if excited else nn.Identity()
            if number < len(BLOCKS):
                parts[f"transition{number}"], width = _transition(width), width // 2
                parts[f"calibration{number}"] = SelfCalibrated(width) if calibrated else nn.Identity()
        self.features = nn.Sequential(
            OrderedDict(parts | {"norm5": nn.BatchNorm2d(width), "relu5": nn.ReLU()})
        )
        self.head = nn.Conv2d(FEATURES, classes, 1)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The pooled features, and (n, classes, h / 32, w / 32) maps whose means are the network's logits."""
        maps = self.features(images.contiguous(memory_format=torch.channels_last))
        return maps.mean((2, 3)).float(), self.head(maps).float()

    def load_imagenet(self) -> None:
        weights = imagenet_weights(IMAGENET)
        self.load_state_dict({name: weights.get(name, own) for name, own in self.state_dict().items()})


def _transition(width: int) -> nn.Module:
    """Pooling before the 1×1 convolution gives the same as after it, for a quarter of the work."""
    parts = {"norm": nn.BatchNorm2d(width), "relu": nn.ReLU(inplace=True), "pool": nn.AvgPool2d(2)}
    return nn.Sequential(OrderedDict(parts | {"conv": nn.Conv2d(width, width // 2, 1, bias=False)}))
