"""What lies inside the skull on an axial CT slice of about 1 mm pixels.

It uses nothing outside the brain window, because labelled slices often hold no more.
"""

import numpy as np
from scipy import ndimage

BONE_HU = 95.0
# An arc of scalp has bone on one side and air on the other; a brain has bone nearly all round.
ENCLOSED = 0.62
# A skull that is open, at its base or after surgery, still holds far more than any muscle.
LARGE_PIXELS, ENCLOSED_IF_LARGE = 4500, 0.3
SMALLEST_PIXELS = 60


def brain_mask(hu: np.ndarray) -> np.ndarray:
    # In a slice that was clipped below bone, whatever reaches the top stands for bone.
    bone = hu >= np.clip(hu.max() - 3, 65, BONE_HU)
    soft = (ndimage.uniform_filter(np.clip(hu, 0, 60), 3) > 6) & ~bone
    # Shrinking cuts the thin bridges through sutures, fractures and foramina.
    pieces, _ = ndimage.label(ndimage.minimum_filter(soft, 5))
    sizes = np.bincount(pieces.ravel())
    near_bone = ndimage.maximum_filter(bone, 7)

    brain = np.zeros(hu.shape, bool)
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        if sizes[number] < SMALLEST_PIXELS:
            continue
        around = tuple(slice(max(side.start - 5, 0), side.stop + 5) for side in box)
        piece = fill_holes(ndimage.maximum_filter(pieces[around] == number, 5))
        edge = piece & ~ndimage.minimum_filter(piece, 3, mode="constant")
        needed = ENCLOSED_IF_LARGE if sizes[number] > LARGE_PIXELS else ENCLOSED
        if near_bone[around][edge].mean() >= needed and not _is_ring(piece, bone[around]):
            brain[around] |= piece
    # The pixel next to the skull is part bone, and as bright as blood.
    return ndimage.minimum_filter(brain, 3)


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """Several times faster than SciPy's, which dilates until nothing changes."""
    background, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return (background != background[0, 0])[1:-1, 1:-1]


def _is_ring(filled: np.ndarray, bone: np.ndarray) -> bool:
    """Scalp that runs all round the skull, or muscle round a vertebra, is mostly bone once filled."""
    return bool(bone[filled].mean() > 0.3)
