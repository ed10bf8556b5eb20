"""Telling a brain MRI, and its best series, quickly enough for the window's own thread."""

import re

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Acquisition, Volume
from algorithms.pipelines.admission import holds_air, refusal_by_header
from algorithms.pipelines.task import Preference

# In a brain window, bone is white and takes over this share of the head. On MR only fat may be, and less.
WHITE, TISSUE, WHITE_SHARE = 0.96, 0.12, 0.1
_HEAD = re.compile("BRAIN|HEAD|SKULL|CRANI|CEREB|PITUIT|SELLA|ORBIT|IAC|NEURO|OTHER|WHOLE|KOPF|TETE|CRANE|^$")
_OTHER_PARTS = re.compile(
    "SPINE|ABDOM|PELV|CHEST|THORA|BREAST|HEART|CARDI|LIVER|KIDN|PROST|KNEE|HIP|SHOULD|ANKLE|FOOT|HAND|WRIST|ELBOW|LEG|ARM"
)
_PREFERENCES = {
    "contrast T1": Preference(3, "It is the contrast T1."),
    "T1": Preference(2, "It is a T1, though the header names no contrast agent."),
}


def refusal_by_kind(volume: Volume) -> str | None:
    acquisition = volume.acquisition
    if reason := refusal_by_header(volume, "MR", "brain MRI"):
        return reason
    if volume.is_colour or (acquisition.is_capture and acquisition.modality):
        return "This is a screen capture or a colour picture, and the model needs a plain MR slice."
    if not acquisition.modality and holds_air(volume):
        return "This model is for brain MRI, and the values are those of a CT."
    if acquisition.is_capture and _has_white_skull(volume):
        return "This model is for brain MRI, and the picture has as much plain white as a CT of a skull."
    if _OTHER_PARTS.search(acquisition.body_part) and not _HEAD.search(acquisition.body_part):
        return f"This model is for the brain, and the series is of the {acquisition.body_part.lower()}."
    return None


def _has_white_skull(volume: Volume) -> bool:
    image = volume.voxels[len(volume.voxels) // 2]
    step = max(1, min(image.shape) // 128)
    shades = image[::step, ::step].astype(float)
    shades = (shades - shades.min()) / (np.ptp(shades) or 1)
    return bool(np.count_nonzero(shades >= WHITE) > WHITE_SHARE * np.count_nonzero(shades > TISSUE))


def looks_like_brain_mri(volume: Volume) -> float:
    return float(refusal_by_kind(volume) is None)


def preference(acquisition: Acquisition, geometry: Geometry) -> Preference:
    if acquisition.modality not in ("", "MR") or acquisition.is_projection:
        return Preference(0, "It is no MR cross-section.")
    score, reason = _PREFERENCES.get(
        acquisition.sequence,
        Preference(1, "No series is known to be a contrast T1, and this is the largest."),
    )
    return Preference(score + min(geometry.shape[0], 200) / 400, reason)
