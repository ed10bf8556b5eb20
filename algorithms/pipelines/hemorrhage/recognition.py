"""Telling a head CT quickly enough for the window's own thread."""

from algorithms.imaging.volume import Volume
from algorithms.pipelines.admission import ct_sections, enclosed

SMALLEST_BRAIN_MM2 = 3000


def looks_like_head_ct(volume: Volume) -> float:
    """The share of some slices in which most of the soft tissue is as dense as brain and inside bone."""
    sections, pixel_mm2 = ct_sections(volume)
    brain = (enclosed(sections > 200) & (sections > 5) & (sections < 70)).sum((1, 2))
    soft = ((sections > -200) & (sections < 200)).sum((1, 2))
    cranial = (brain * pixel_mm2 >= SMALLEST_BRAIN_MM2) & (brain > 0.4 * soft)
    return float(cranial.sum() / max(len(sections), 1))
