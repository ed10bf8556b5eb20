"""What is drawn over a cut in colour."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from algorithms.imaging.cut import Cut, Patch, ResampledCut
from algorithms.imaging.volume import Volume
from algorithms.imaging.voxel_set import VoxelSet

PREVIEW_COLOUR = "#ffe14d"
HEAT_COLOUR, HEAT_OPACITY = "#ff9f1a", 0.65


class Tint(NamedTuple):
    patch: Patch
    """Its mask holds flags, or strengths from 0 to 1."""
    colour: str
    filled: bool = True
    outlined: bool = True


Preview = Callable[[Cut, np.ndarray], list[Tint]]
"""Gets a cut and its values. It shows what a tool would do, and is no part of the work."""


def heat_on(cut: Cut, heat: Volume) -> Tint:
    strengths = ResampledCut(heat.geometry, cut.plane, cut.shape).values(heat)
    return Tint(Patch(np.nan_to_num(strengths).clip(0, 1) * HEAT_OPACITY), HEAT_COLOUR)


def preview_of(layers: Sequence[tuple[VoxelSet, str]], filled: bool = True) -> Preview:
    return lambda cut, _: [
        Tint(patch, colour, filled) for voxels, colour in layers if (patch := cut.patch(voxels))
    ]
