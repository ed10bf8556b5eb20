"""A small picture of each listed series, read when it is first asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from psygnal import Signal

from algorithms.imaging.stack import Stack, acquired_directions
from algorithms.imaging.windows import first_window, to_grey
from viewer.formats.series import Series
from viewer.jobs.lanes import Job, Jobs

THUMBNAIL_PIXELS = 128


@dataclass(frozen=True, eq=False)
class Thumbnail:
    shades: np.ndarray
    aspect: float
    """Width over height."""


class Thumbnails:
    arrived = Signal()

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self.known: dict[str, Thumbnail | None] = {}

    def of(self, series: Series) -> Thumbnail | None:
        """None until it has been read."""
        if series.key not in self.known:
            self.known[series.key] = None

            def keep(thumbnail: Thumbnail) -> None:
                self.known[series.key] = thumbnail
                self.arrived.emit()

            # A series that can't be read says so when it is opened.
            self._jobs.measuring.submit(
                Job("Thumbnail", lambda _: _thumbnail(series), keep, lambda _: None, quiet=True)
            )
        return self.known[series.key]

    def keep_only(self, listed: Sequence[Series]) -> None:
        self.known = {series.key: self.known[series.key] for series in listed if series.key in self.known}


def _thumbnail(series: Series) -> Thumbnail:
    volume = series.preview()
    stack = Stack(volume.geometry, acquired_directions(volume.geometry))
    cut = stack.cut(volume.geometry.origins[0])
    image = cut.part(*(slice(None, None, max(1, size // THUMBNAIL_PIXELS)) for size in cut.shape)).values(
        volume
    )
    shades = to_grey(image, first_window(volume, image), volume.acquisition.inverted)
    return Thumbnail(shades, float(stack.size_mm[1] / stack.size_mm[0]))
