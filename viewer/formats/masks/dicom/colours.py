"""A SEG's colours: CIELab in 16 bits. The white is D65, as dcmqi, Slicer and highdicom take it."""

from collections.abc import Sequence

import numpy as np

from viewer.formats.masks.layer import colour_of

_LOWEST, _SPAN = np.array([0, -128, -128]), np.array([100, 255, 255])


def to_cielab(rgb: Sequence[int]) -> list[int]:
    from skimage import color

    lab = color.rgb2lab(np.array(rgb) / 255)
    return list(np.rint((lab - _LOWEST) / _SPAN * 0xFFFF).clip(0, 0xFFFF).astype(int).tolist())


def from_cielab(stored: Sequence[int]) -> str:
    from skimage import color

    if np.shape(stored) != (3,):
        return ""
    return colour_of(color.lab2rgb(np.array(stored) / 0xFFFF * _SPAN + _LOWEST).tolist(), 1)
