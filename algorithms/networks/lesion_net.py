"""ResNet-18 with a feature pyramid, which says both whether there is a lesion and where."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import nn
from torch.nn.functional import interpolate, max_pool2d, relu

from algorithms.errors import InputError

IMAGENET = "timm/resnet18.tv_in1k"
# The strongest outline pixels, at half size, that speak for a slice: about a small lesion's worth.
PEAK_PIXELS = 8


class Evidence(NamedTuple):
    classes: torch.Tensor
    """(n, classes) logits."""
    peak: torch.Tensor
    """(n,) the outline's own logit that there is a lesion."""
    outline: torch.Tensor
    """(n, h / 2, w / 2) logits."""


class _Block(nn.Module):
    """Its parts have the names that ImageNet weights use."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shortcut = (
            (nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)) if stride > 1 else ()
        )
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (
            self.bn2(self.conv2(relu(self.bn1(self.conv1(x)), inplace=True))) + self.downsample(x)
        ).relu_()


class _Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs))
            for inputs, outputs in ((64, 64), (64, 128), (128, 256), (256, 512))
        )

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        """The features at a quarter of the size, an eighth, and so on."""
        levels = [max_pool2d(relu(self.bn1(self.conv1(x)), inplace=True), 3, 2, 1)]
        for layer in (self.layer1, self.layer2, self.layer3, self.layer4):
            levels.append(layer(levels[-1]))
        return levels[1:]


def _unit(inputs: int, outputs: int, size: int = 3) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class LesionNet(nn.Module):
    """For (n, 3, h, w) images whose sides are multiples of 32."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = _Backbone()
        self.narrow32, self.merge16 = _unit(512, 128, 1), _unit(128 + 256, 128)
        self.narrow16, self.merge8 = _unit(128, 64, 1), _unit(64 + 128, 64)
        self.narrow8, self.merge4 = _unit(64, 32, 1), _unit(32 + 64, 32)
        self.maps, self.outline = nn.Conv2d(128, classes, 1), nn.Conv2d(32, 4, 3, padding=1)
        for head, rarity in ((self.maps, -2.0), (self.outline, -5.0)):
            assert head.bias is not None
            nn.init.constant_(head.bias, rarity)

    def forward(self, images: torch.Tensor) -> Evidence:
        at4, at8, at16, at32 = self.backbone(images.contiguous(memory_format=torch.channels_last))
        at16 = self.merge16(_joined(self.narrow32(at32), at16))
        at8 = self.merge8(_joined(self.narrow16(at16), at8))
        at4 = self.merge4(_joined(self.narrow8(at8), at4))
        maps = self.maps(nn.functional.dropout2d(at16, 0.15, self.training)).float()
        outline = nn.functional.pixel_shuffle(self.outline(at4).float(), 2)[:, 0]
        classes = maps.flatten(2).logsumexp(2) - math.log(maps[0, 0].numel())
        return Evidence(classes, outline.flatten(1).topk(PEAK_PIXELS).values.mean(1), outline)

    def load_imagenet(self) -> None:
        """The one download that Tomolens ever makes, and only to train from scratch."""
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        try:
            weights = load_file(hf_hub_download(IMAGENET, "model.safetensors"))
        except Exception as error:
            raise InputError(
                f"The ImageNet weights {IMAGENET} could not be fetched from huggingface.co. "
                "Training with --from needs no network."
            ) from error
        self.backbone.load_state_dict(
            {name: values for name, values in weights.items() if not name.startswith("fc.")}
        )


def _joined(coarse: torch.Tensor, fine: torch.Tensor) -> torch.Tensor:
    return torch.cat([interpolate(coarse, scale_factor=2), fine], 1)
