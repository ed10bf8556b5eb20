"""Telling a chest CT quickly enough for the window's own thread."""

from algorithms.imaging.volume import Volume
from algorithms.pipelines.admission import ct_sections, enclosed

# A head's sinuses stay well below this.
SMALLEST_LUNGS_MM2 = 4000


def looks_like_chest_ct(volume: Volume) -> float:
    """The share of some slices that cut through lungs."""
    sections, pixel_mm2 = ct_sections(volume)
    lung = enclosed(sections > -300) & (sections > -960) & (sections < -500)
    return float((lung.sum((1, 2)) * pixel_mm2 >= SMALLEST_LUNGS_MM2).sum() / max(len(sections), 1))
