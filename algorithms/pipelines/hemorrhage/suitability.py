"""Whether a series is a head CT that the models were made for, and whether all of the head is there."""

from __future__ import annotations

import numpy as np

from algorithms.pipelines.admission import has_contrast, has_gaps, has_sharp_kernel, is_reformat
from algorithms.pipelines.hemorrhage.slabs import PIXEL_MM, Slabs
from algorithms.segmentation.brain import fill_holes

CRANIAL_AREA_MM2 = 2000
# Ribs can enclose as much soft tissue as a skull, but a trunk is larger. Any head has smaller slices too.
LARGEST_BRAIN_MM2, LARGEST_HEAD_MM2 = 27_000, 40_000
# Only the skull is mostly filled by what its bone encloses; the spine and the pelvis are not.
CRANIAL_SHARE = 0.25
BRAIN_HU = (15, 55)
# The brain's two ends are too small to pass for cranial, and lie within this of what does.
REACH_MM = 50
SHORTEST_BRAIN_MM = 80
# The mean difference between neighbouring brain pixels. Soft kernels give 2 to 5.
NOISY_HU = 10


def cranial_slabs(slabs: Slabs, brains: np.ndarray) -> np.ndarray:
    """Which slabs clearly cut through a brain in its skull."""

    def is_cranial(image: np.ndarray, brain: np.ndarray) -> bool:
        area, whole = np.count_nonzero(brain), np.count_nonzero(fill_holes(image > 0))
        return bool(
            CRANIAL_AREA_MM2 <= area * PIXEL_MM**2 <= LARGEST_BRAIN_MM2
            and whole * PIXEL_MM**2 <= LARGEST_HEAD_MM2
            and BRAIN_HU[0] <= np.median(image[brain]) <= BRAIN_HU[1]
            and area >= CRANIAL_SHARE * whole
        )

    return np.array([is_cranial(image, brain) for image, brain in zip(slabs.images, brains, strict=True)])


def near_head(slabs: Slabs, cranial: np.ndarray) -> np.ndarray:
    """The slabs to judge. A scan may run on through the neck and the chest."""
    if not cranial.any():
        return np.ones_like(cranial)
    depths = slabs.widths.cumsum()
    return (depths >= depths[cranial].min() - REACH_MM) & (depths <= depths[cranial].max() + REACH_MM)


def doubts(slabs: Slabs, brains: np.ndarray) -> list[str]:
    acquisition, geometry = slabs.volume.acquisition, slabs.volume.geometry
    found = []
    if has_contrast(acquisition):
        found.append("A contrast agent was given. Enhancing vessels can be taken for blood.")
    differences = np.abs(np.diff(slabs.images[::3], axis=2))[brains[::3, :, 1:]]
    if has_sharp_kernel(acquisition) or (differences.size and np.median(differences) > NOISY_HU):
        found.append(
            "The series has a sharp kernel or much noise. Use the soft-tissue series if there is one."
        )
    if is_reformat(acquisition) or (
        slabs.turn.axes[0] != 0 and (acquisition.modality or geometry.spacing[0] > 2)
    ):
        found.append("The series is a reformat. The model was trained on axial slices as acquired.")
    if not geometry.has_scale:
        found.append("The image has no scale, so it was taken to be about 25 cm wide.")
    return found


def omissions(slabs: Slabs, brains: np.ndarray) -> list[str]:
    """Why finding nothing here would not speak for the whole head."""
    volume = slabs.volume
    if volume.geometry.shape[0] == 1:
        return ["This is a single slice, not the whole head."]
    found = []
    if has_gaps(volume):
        found.append("Slices are missing or unreadable, so part of the head was not seen.")
    areas = np.count_nonzero(brains, axis=(1, 2))
    cut_off = max(areas[0], areas[-1]) > 0.3 * areas.max() or _cut_at_the_sides(slabs, brains)
    if cut_off or slabs.widths[areas > 0].sum() < SHORTEST_BRAIN_MM:
        found.append("The series does not cover the whole brain.")
    return found


def _cut_at_the_sides(slabs: Slabs, brains: np.ndarray) -> bool:
    """Whether brain reaches the edge of the field of view."""
    top, left = (max(-offset, 0) for offset in slabs.corner)
    field = brains[:, top : top + slabs.scaled[0], left : left + slabs.scaled[1]]
    return bool(field[:, :3].any() or field[:, -3:].any() or field[:, :, :3].any() or field[:, :, -3:].any())
