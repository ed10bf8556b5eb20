"""Telling a head CT, and its best series, quickly enough for the window's own thread."""

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Acquisition, Volume
from algorithms.pipelines import admission
from algorithms.pipelines.task import Preference

SMALLEST_BRAIN_MM2 = 3000
USUAL_THICKNESS_MM = 5


def looks_like_head_ct(volume: Volume) -> float:
    """The share of some slices in which most of the soft tissue is as dense as brain and inside bone."""
    sections, pixel_mm2 = admission.ct_sections(volume)
    brain = (admission.enclosed(sections > 200) & (sections > 5) & (sections < 70)).sum((1, 2))
    soft = ((sections > -200) & (sections < 200)).sum((1, 2))
    cranial = (brain * pixel_mm2 >= SMALLEST_BRAIN_MM2) & (brain > 0.4 * soft)
    return float(cranial.sum() / max(len(sections), 1))


def preference(acquisition: Acquisition, geometry: Geometry) -> Preference:
    if unusable := admission.unusable_as_ct(acquisition):
        return unusable
    wants = {
        "has a soft kernel": not admission.has_sharp_kernel(acquisition),
        "is unenhanced": not admission.has_contrast(acquisition),
        "is axial as acquired": admission.is_original(acquisition, geometry),
    }
    score = 1 + sum(weight * met for weight, met in zip((4, 2, 1), wants.values(), strict=True))
    reason = "As far as its header says, it is unenhanced, with a soft kernel."
    if lacking := [want for want, met in wants.items() if not met]:
        reason = f"It is the best there is, though no such series {lacking[0]}."
    return Preference(
        score + round(0.9 / (1 + abs(float(geometry.spacing[0]) - USUAL_THICKNESS_MM)), 2), reason
    )
