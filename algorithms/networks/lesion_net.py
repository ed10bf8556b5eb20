"""ResNet-18 with a feature pyramid that outlines lesions, and the heads that each task puts on it."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import nn
from torch.nn.functional import avg_pool2d, dropout, dropout2d, interpolate, max_pool2d, pixel_shuffle, relu

from algorithms.networks.weights import imagenet_weights

IMAGENET = "timm/resnet18.tv_in1k"
# The strongest outline pixels, at half size, that speak for a slice: about a small lesion's worth.
PEAK_PIXELS = 8
# In training, a block is left out for this share of the images, against learning them by heart.
SKIPPED_SHARE = 0.1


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
        branch = self.bn2(self.conv2(relu(self.bn1(self.conv1(x)), inplace=True)))
        if self.training and not self.downsample:
            branch = branch * dropout(branch.new_ones(len(x), 1, 1, 1), SKIPPED_SHARE)
        return (branch + self.downsample(x)).relu_()


class _Backbone(nn.Module):
    def __init__(self, deep: bool) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        # Edges are edges in any image, and not relearning them saves a fifth of each step.
        self.requires_grad_(False)
        widths = ((64, 64), (64, 128), (128, 256), (256, 512))[: 3 + deep]
        for number, (inputs, outputs) in enumerate(widths, 1):
            self.add_module(
                f"layer{number}", nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs))
            )

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        """The features at a quarter of the size, an eighth, and so on."""
        levels = [max_pool2d(relu(self.bn1(self.conv1(x)), inplace=True), 3, 2, 1)]
        for layer in list(self.children())[2:]:
            levels.append(layer(levels[-1]))
        return levels[1:]


def _unit(inputs: int, outputs: int, size: int = 3) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _head(inputs: int, outputs: int, size: int, bias: float) -> nn.Conv2d:
    head = nn.Conv2d(inputs, outputs, size, padding=size // 2)
    assert head.bias is not None
    nn.init.constant_(head.bias, bias)
    return head


class OutlineNet(nn.Module):
    """For (n, 3, h, w) images whose sides are multiples of 32, or of 16 if it is not `deep`."""

    def __init__(self, deep: bool = True) -> None:
        super().__init__()
        self.backbone = _Backbone(deep)
        self.narrow32, self.merge16 = _unit(512, 128, 1) if deep else None, _unit(128 * deep + 256, 128)
        self.narrow16, self.merge8 = _unit(128, 64, 1), _unit(64 + 128, 64)
        self.narrow8, self.merge4 = _unit(64, 32, 1), _unit(32 + 64, 32)
        self.outline = _head(32, 4, 3, -5.0)

    def features(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(n, 128, h / 16, w / 16) features, and the outline's (n, h / 2, w / 2) logits."""
        at4, at8, at16, *at32 = self.backbone(images.contiguous(memory_format=torch.channels_last))
        at16 = self.merge16(_joined(self.narrow32(*at32), at16) if self.narrow32 else at16)
        at8 = self.merge8(_joined(self.narrow16(at16), at8))
        at4 = self.merge4(_joined(self.narrow8(at8), at4))
        return dropout2d(at16, 0.15, self.training), pixel_shuffle(self.outline(at4).float(), 2)[:, 0]

    def load_imagenet(self) -> None:
        weights = imagenet_weights(IMAGENET)
        self.backbone.load_state_dict({name: weights[name] for name in self.backbone.state_dict()})


class Evidence(NamedTuple):
    classes: torch.Tensor
    """(n, classes) logits."""
    peak: torch.Tensor
    """(n,) the outline's own logit that there is a lesion."""
    outline: torch.Tensor
    kinds: torch.Tensor
    """(n, kinds, h / 16, w / 16) logits of which kind a lesion would be, if there were one here."""


class BleedNet(OutlineNet):
    """Its classes are the kinds, which may occur together, and last any of them."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.maps, self.kinds = _head(128, classes, 1, -2.0), _head(128, classes - 1, 1, 0.0)
        nn.init.zeros_(self.kinds.weight)

    def forward(self, images: torch.Tensor) -> Evidence:
        features, outline = self.features(images)
        maps = self.maps(features).float()
        classes = maps.flatten(2).logsumexp(2) - math.log(maps[0, 0].numel())
        return Evidence(classes, peak_of(outline), outline, self.kinds(features).float())


class TumorNet(OutlineNet):
    """Only the outline says whether there is a lesion. Its classes are the kinds of what was outlined."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.kinds = _head(128, kinds, 1, 0.0)

    def forward(self, images: torch.Tensor) -> Evidence:
        features, outline = self.features(images)
        kinds = self.kinds(features).float()
        return Evidence(mean_under(kinds, outline.detach().sigmoid()), peak_of(outline), outline, kinds)


class NoduleNet(OutlineNet):
    """It speaks of the middle of a patch: is it a nodule, is it malignant, and how would readers rate it."""

    def __init__(self) -> None:
        super().__init__(deep=False)
        self.verdict = nn.Linear(2 * 128 + 1, 3)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features, outline = self.features(images)
        middle = features[:, :, features.shape[2] // 2, features.shape[3] // 2]
        size = (outline.detach().sigmoid().sum((1, 2))[:, None] + 4).log() - 4
        return self.verdict(torch.cat([middle, features.mean((2, 3)), 3 * size], 1)).float(), outline


def peak_of(outline: torch.Tensor) -> torch.Tensor:
    return outline.flatten(1).topk(PEAK_PIXELS).values.mean(1)


def mean_under(maps: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """(n, k) means of coarse (n, k, h, w) maps, weighted by a finer (n, h', w') outline."""
    weights = avg_pool2d(shares.square()[:, None], shares.shape[-1] // maps.shape[-1]) + 1e-12
    return (maps * weights).sum((2, 3)) / weights.sum((2, 3))


def _joined(coarse: torch.Tensor, fine: torch.Tensor) -> torch.Tensor:
    return torch.cat([interpolate(coarse, scale_factor=2), fine], 1)
