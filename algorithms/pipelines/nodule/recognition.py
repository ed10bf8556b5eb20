"""Telling a chest CT, and its best series, quickly enough for the window's own thread."""

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Acquisition, Volume
from algorithms.pipelines import admission
from algorithms.pipelines.task import Preference

# A head's sinuses stay well below this.
SMALLEST_LUNGS_MM2 = 4000
THICK_MM = 3.0


def looks_like_chest_ct(volume: Volume) -> float:
    """The share of some slices that cut through lungs."""
    sections, pixel_mm2 = admission.ct_sections(volume)
    lung = admission.enclosed(sections > -300) & (sections > -960) & (sections < -500)
    return float((lung.sum((1, 2)) * pixel_mm2 >= SMALLEST_LUNGS_MM2).sum() / max(len(sections), 1))


def preference(acquisition: Acquisition, geometry: Geometry) -> Preference:
    """Of two that are as thin, the one with less noise."""
    if unusable := admission.unusable_as_ct(acquisition):
        return unusable
    thickness = round(max(float(geometry.spacing[0]), float(np.max(geometry.thickness))), 2)
    original = admission.is_original(acquisition, geometry)
    fraction = 0.9 / (1 + thickness) + 1e-5 * (not admission.has_sharp_kernel(acquisition))
    which = "original series" if original else "there is, though a reformat"
    reason = f"It is the thinnest {which}, at {thickness:g} mm."
    return Preference(1 + 2 * original + (thickness <= THICK_MM) + fraction, reason)
