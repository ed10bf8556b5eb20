"""Window and level: from values to shades of grey."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from algorithms.imaging.volume import Volume


class Window(NamedTuple):
    level: float
    width: float

    @property
    def low(self) -> float:
        return self.level - self.width / 2

    @property
    def high(self) -> float:
        return self.level + self.width / 2


PRESETS = {
    "Brain": Window(40, 80),
    "Subdural": Window(75, 215),
    "Stroke": Window(35, 30),
    "Bone": Window(500, 2000),
    "Lung": Window(-600, 1500),
    "Mediastinum": Window(50, 350),
    "Abdomen": Window(40, 400),
}


def first_window(volume: Volume, image: np.ndarray) -> Window:
    """The header's, unless it would show `image` as one flat shade; else one that suits the image."""
    if volume.is_colour and volume.voxels.dtype == np.uint8:
        return Window(127.5, 255)
    stated = volume.acquisition.window
    if stated and stated[1] > 0:
        shades = to_grey(image, Window(*stated))
        if shades.min() != shades.max() or image.min() == image.max():
            return Window(*stated)
    return automatic_window(volume, image)


def automatic_window(volume: Volume, image: np.ndarray) -> Window:
    values = volume.measured(image.ravel()[:: 1 + image.size // 100_003])
    if not values.size:
        return Window(0.5, 1)
    low, high = np.quantile(values.astype(np.float64), [0.005, 0.995])
    if low == high:
        low, high = float(values.min()), float(values.max())
    return Window(float(low + high) / 2, float(high - low) or 1.0)


def to_grey(values: np.ndarray, window: Window, inverted: bool = False) -> np.ndarray:
    """0 to 255. What has no value is black."""
    if values.dtype in (np.int16, np.uint16) and values.size > 1 << 16:
        return _table(values.dtype.char, window, inverted).take(values.view(np.uint16), mode="wrap")
    start, gain = (window.high, -255 / window.width) if inverted else (window.low, 255 / window.width)
    shades = np.subtract(values, start - 0.5 / gain, dtype=np.float32, order="C")
    shades *= gain
    return np.fmin(np.fmax(shades, 0, out=shades), 255, out=shades).astype(np.uint8)


@lru_cache(maxsize=8)
def _table(kind: str, window: Window, inverted: bool) -> np.ndarray:
    return to_grey(np.arange(1 << 16, dtype=np.uint16).view(kind), window, inverted)
