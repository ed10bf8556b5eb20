"""Whether a series shows a head as the models know it, and all of one."""

import numpy as np

from algorithms.pipelines.admission import has_gaps
from algorithms.pipelines.tumor.frame import Frame

WIDEST_HEAD_MM, SHORTEST_BRAIN_MM = 290, 100
# The head's cross-section at an end of the stack, against its largest, above which the brain goes on.
OPEN_END_SHARE = 0.6


def refusal_by_pixels(frame: Frame) -> str | None:
    if not frame.head.any():
        return "The image is blank."
    # Shoulders may be in view, so it is the top that must be no wider than a head.
    top = frame.survey[0] >= frame.survey[0][frame.head.any((1, 2))].max() - 80
    across = frame.survey[2][frame.head[top].any((0, 1))]
    if frame.upright.volume.geometry.has_scale and np.ptp(across) > WIDEST_HEAD_MM:
        return "This model is for the brain, and what the series shows is too wide for a head."
    return None


def doubts(frame: Frame) -> list[str]:
    volume = frame.upright.volume
    found = []
    if volume.acquisition.sequence in ("", "T1"):
        found.append(
            "Nothing says that this is a T1 with contrast. On other sequences the model misses tumors."
        )
    if not volume.geometry.has_orientation:
        found.append("The image has no orientation, so it was taken to be upright.")
    return found


def blindness(frame: Frame) -> str | None:
    sequence = frame.upright.volume.acquisition.sequence
    if sequence in ("", "T1", "contrast T1"):
        return None
    return f"The sequence is {sequence}. The model knows only T1 with contrast, and would miss tumors here."


def omissions(frame: Frame) -> list[str]:
    """Why finding nothing here would not speak for the whole brain."""
    volume, axis = frame.upright.volume, frame.acquired
    if volume.geometry.shape[0] == 1:
        return ["This is a single slice, not the whole brain."]
    if not volume.geometry.has_scale:
        return ["The images have no scale, so it is not known how much of the brain they cover."]
    found = ["Slices are missing or unreadable, so part of the brain was not seen."] * has_gaps(volume)
    areas = np.moveaxis(frame.head, axis, 0).sum((1, 2))
    # An axial stack always ends in the neck.
    ends = areas[-1] if axis == 0 else max(areas[0], areas[-1])
    if ends > OPEN_END_SHARE * areas.max() or frame.extents.min() < SHORTEST_BRAIN_MM:
        found.append("The series does not cover the whole brain.")
    return found
