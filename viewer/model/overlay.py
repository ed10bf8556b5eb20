"""What is drawn over a cut in colour."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from algorithms.imaging.cut import Cut, Patch
from algorithms.imaging.voxel_set import VoxelSet

PREVIEW_COLOUR = "#ffe14d"


class Tint(NamedTuple):
    patch: Patch
    """Its mask holds flags, or strengths from 0 to 1."""
    colour: str
    filled: bool = True
    outlined: bool = True


Preview = Callable[[Cut, np.ndarray], list[Tint]]
"""Gets a cut and its values. It shows what a tool would do, and is no part of the work."""


def preview_of(layers: Sequence[tuple[VoxelSet, str]], filled: bool = True) -> Preview:
    return lambda cut, _: [
        Tint(patch, colour, filled) for voxels, colour in layers if (patch := cut.patch(voxels))
    ]
