"""Growing from a seed in a volume, as the window and the command line both offer it."""

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume
from algorithms.progress import SILENT, Progress


def grow_in_volume(
    volume: Volume,
    seed: tuple[int, ...],
    lower: float,
    upper: float,
    flat_axis: int | None = None,
    progress: Progress = SILENT,
) -> Region:
    """Through the whole volume, or only in the seed's slice across `flat_axis`."""
    # numba is slow to load, and `range_around` is called from the UI thread.
    from algorithms.segmentation.grow import grow_region

    corner = tuple(index if axis == flat_axis else 0 for axis, index in enumerate(seed))
    box = tuple(slice(low, low + 1 if axis == flat_axis else None) for axis, low in enumerate(corner))
    start = [index - low for index, low in zip(seed, corner, strict=True)]
    return Region.of(grow_region(volume.grey[box], start, lower, upper, progress=progress), corner)


def range_around(volume: Volume, seed: tuple[int, ...]) -> tuple[float, float]:
    """A first range for growing: the tissue at the seed, with its noise."""
    image = volume.grey[seed[0]]
    near = image[max(seed[1] - 3, 0) : seed[1] + 4, max(seed[2] - 3, 0) : seed[2] + 4].astype(np.float64)
    if not np.isfinite(value := float(image[seed[1:]])):
        raise InputError("The image has no value at the seed.")
    # On an edge, half of the neighbours are another tissue. The noise is told from steps between pixels
    # along whichever direction is the smoother, and the level from the half that is most like the seed.
    steps = [np.abs(np.diff(near, axis=axis)).ravel() for axis in (0, 1)]
    noise = min((float(np.nanmedian(each)) for each in steps if np.isfinite(each).any()), default=0.0)
    apart = np.abs(near - value)
    middle = np.median(near[apart <= max(np.nanmedian(apart), 4 * noise)])
    reach = max(3.5 * noise, 0.15 * abs(middle))
    low, high = min(middle - reach, value), max(middle + reach, value)
    return (float(np.floor(low)), float(np.ceil(high))) if image.dtype.kind in "iu" else (low, high)
