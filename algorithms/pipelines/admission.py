"""What a series' header and values say of the models that it suits, whatever the organ."""

import re

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.orientation import acquired_plane
from algorithms.imaging.region import between
from algorithms.imaging.upright import Upright
from algorithms.imaging.volume import Acquisition, Volume
from algorithms.pipelines.task import Preference

SECTIONS, SECTION_PIXELS = 9, 128
_SHARP_KERNEL = re.compile(
    r"bone|edge|lung|sharp|\b[BHJU][a-z]?[6-9]\d|\bFC(3\d|8\d)|\bY[A-F]\b", re.IGNORECASE
)
_NO_CONTRAST = re.compile(r"(no|none|non|without|native|nil|n/?a|0)\b|$", re.IGNORECASE)


def refusal_unless_ct(volume: Volume, made_for: str) -> str | None:
    if reason := refusal_by_header(volume, "CT", made_for):
        return reason
    if volume.acquisition.is_capture or volume.is_colour:
        return "This is a screen capture or a picture, and the model needs CT values."
    if not volume.acquisition.modality and not holds_air(volume):
        return (
            f"This model is for {made_for}, and the values are not Hounsfield units: there is no air in them."
        )
    return None


def refusal_by_header(volume: Volume, modality: str, made_for: str) -> str | None:
    if volume.acquisition.modality not in ("", modality):
        return f"This model is for {made_for}, and the series is {volume.acquisition.modality}."
    if volume.acquisition.is_projection:
        return "This is a scout or a projection, and the model needs cross-sections."
    return None


def unusable_as_ct(acquisition: Acquisition) -> Preference | None:
    is_other = acquisition.modality not in ("", "CT") or acquisition.is_projection or acquisition.is_capture
    return Preference(0, "It is no CT cross-section.") if is_other else None


def is_original(acquisition: Acquisition, geometry: Geometry) -> bool:
    """Axial, as the scanner reconstructed it. The axes of a file without a header say nothing."""
    is_axial = not acquisition.modality or acquired_plane(geometry) == "axial"
    return is_axial and not is_reformat(acquisition)


def is_reformat(acquisition: Acquisition) -> bool:
    return bool({"REFORMATTED", "MPR"} & set(acquisition.image_type))


def has_sharp_kernel(acquisition: Acquisition) -> bool:
    return bool(_SHARP_KERNEL.search(acquisition.kernel))


def has_contrast(acquisition: Acquisition) -> bool:
    return not _NO_CONTRAST.match(acquisition.contrast_agent.strip())


def holds_air(volume: Volume) -> bool:
    """As Hounsfield units have it, where nearly everything else lies in a narrow band."""
    sample = volume.voxels[:: max(1, len(volume.voxels) // 8), ::4, ::4]
    return bool(np.mean(sample < -500) >= 0.01)


def ct_sections(volume: Volume) -> tuple[np.ndarray, float]:
    """A few coarse axial slices and their pixels' area in mm². There are none of what is no CT."""
    if refusal_unless_ct(volume, ""):
        return np.empty((0, 1, 1)), 0.0
    upright = Upright(volume)
    down, across = (max(1, size // SECTION_PIXELS) for size in upright.voxels.shape[1:])
    chosen = np.linspace(0, len(upright.voxels) - 1, SECTIONS + 2)[1:-1].round().astype(int)
    return upright.voxels[chosen, ::down, ::across], float(upright.spacing[1:].prod() * down * across)


def enclosed(walls: np.ndarray) -> np.ndarray:
    """In (n, h, w) slices, what has a wall on all four sides."""
    return between(walls, 1) & between(walls, 2)


def has_gaps(volume: Volume) -> bool:
    return bool(len(volume.geometry.gaps) or volume.unreadable)
