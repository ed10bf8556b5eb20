"""Voxels, where they lie, and how they were acquired."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry

# Nothing is much less dense than air. Scanners mark what is outside their field with lower values, and
# often do not declare them.
LOWEST_MEASURED_HU = -1400


@dataclass(frozen=True)
class Acquisition:
    """What a header says that display and models need. It holds no identity; blank means unknown."""

    modality: str = ""
    units: str = ""
    body_part: str = ""
    image_type: tuple[str, ...] = ()
    kernel: str = ""
    contrast_agent: str = ""
    age_years: float | None = None
    window: tuple[float, float] | None = None
    """(level, width), in rescaled values."""
    inverted: bool = False
    """MONOCHROME1: low values are drawn white. The voxels themselves are not inverted."""
    padding: tuple[float, float] | None = None
    """The rescaled values, bounds included, that mark voxels outside the scanned field."""
    is_projection: bool = False
    """A scout or an X-ray, as opposed to a cross-section."""
    is_capture: bool = False
    """A screen capture or a picture file, whose values have no physical meaning."""
    may_show_text: bool = False
    """Identity may be burned into the pixels."""
    sequence: str = ""
    """Of an MR image: "contrast T1", "unenhanced T1", "T1" if that is not known, "T2" and so on."""


@dataclass(frozen=True, eq=False)
class Volume:
    voxels: np.ndarray
    """[slice, row, column(, rgb)], rescaled, on the native grid."""
    geometry: Geometry
    acquisition: Acquisition = Acquisition()
    warnings: tuple[str, ...] = ()
    """Sentences that the user should see with the image, such as that a slice is missing."""
    unreadable: tuple[int, ...] = ()
    """Slices whose pixels could not be read. They keep their place, and are blank."""

    def __post_init__(self) -> None:
        if self.voxels.shape[:3] != self.geometry.shape:
            raise ValueError(f"Voxels of {self.voxels.shape} do not fit a geometry of {self.geometry.shape}.")

    @property
    def is_colour(self) -> bool:
        return self.voxels.ndim == 4

    @property
    def grey(self) -> np.ndarray:
        if self.is_colour:
            raise InputError("This tool needs a grey image, and this one is in colour.")
        return self.voxels

    def scanned(self, values: np.ndarray) -> np.ndarray:
        """Which of these values of the volume are measurements, as opposed to padding or NaN."""
        scanned = np.isfinite(values)
        if padding := self.acquisition.padding:
            scanned &= (values < padding[0]) | (values > padding[1])
        if self.acquisition.units == "HU":
            scanned &= values >= LOWEST_MEASURED_HU
        return scanned

    def measured(self, values: np.ndarray) -> np.ndarray:
        """Those of these values that statistics may use, as a flat array."""
        return values[self.scanned(values)]

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the series by pixels and geometry, since UIDs are often blank or reused.

        Saved work is found by it, so it must never change for the same image.
        """
        geometry = self.geometry
        digest = hashlib.sha256(f"{self.voxels.shape}".encode())
        placement = np.vstack([geometry.origins, geometry.row_step, geometry.column_step])
        digest.update(np.rint(placement * 1000).astype("<i8").tobytes())
        for image in self.voxels:
            # The values choose the type, so that how a reader happens to hold them changes nothing.
            with np.errstate(invalid="ignore"):
                narrow = np.ascontiguousarray(image, dtype="<i2")
            fits = image.dtype == narrow.dtype or np.array_equal(narrow, image)
            digest.update((narrow if fits else np.ascontiguousarray(image, dtype="<f4")).data)
        return digest.hexdigest()[:32]
