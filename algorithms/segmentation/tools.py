"""Fuzzy c-means and region growing on a volume, as the window and the command line both offer them."""

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.region import Box, Region
from algorithms.imaging.volume import Volume
from algorithms.progress import SILENT, Progress
from algorithms.segmentation.fcm import Clustering, fuzzy_c_means


def cluster_volume(
    volume: Volume,
    box: Box,
    clusters: int,
    fuzziness: float,
    lower: float | None = None,
    upper: float | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
) -> Clustering:
    """Cluster the measured values inside a box that lie between the bounds."""
    values = _grey(volume)[box]
    within = np.empty(values.shape, bool)
    for image, chosen in zip(values, within, strict=True):
        progress.check()
        chosen[:] = volume.scanned(image)
        if lower is not None:
            chosen &= image >= lower
        if upper is not None:
            chosen &= image <= upper
    mask = None if within.all() else within
    return fuzzy_c_means(values, clusters, fuzziness, within=mask, device=device, progress=progress)


def grow_in_volume(
    volume: Volume,
    seed: tuple[int, ...],
    lower: float,
    upper: float,
    flat_axis: int | None = None,
    progress: Progress = SILENT,
) -> Region:
    """Through the whole volume, or only in the seed's slice across `flat_axis`."""
    from algorithms.segmentation.grow import grow_region

    corner = tuple(index if axis == flat_axis else 0 for axis, index in enumerate(seed))
    box = tuple(slice(low, low + 1 if axis == flat_axis else None) for axis, low in enumerate(corner))
    start = [index - low for index, low in zip(seed, corner, strict=True)]
    return Region.of(grow_region(_grey(volume)[box], start, lower, upper, progress=progress), corner)


def range_around(volume: Volume, seed: tuple[int, ...]) -> tuple[float, float]:
    """A first range for growing: the tissue at the seed, with its noise."""
    image = _grey(volume)[seed[0]]
    near = image[max(seed[1] - 3, 0) : seed[1] + 4, max(seed[2] - 3, 0) : seed[2] + 4].astype(np.float64)
    if not np.isfinite(value := float(image[seed[1:]])):
        raise InputError("The image has no value at the seed.")
    # Medians, so that another tissue in a corner of the neighbourhood does not widen the range.
    middle = np.nanmedian(near)
    reach = max(4 * float(np.nanmedian(np.abs(near - middle))), 0.15 * abs(middle))
    low, high = min(middle - reach, value), max(middle + reach, value)
    return (float(np.floor(low)), float(np.ceil(high))) if image.dtype.kind in "iu" else (low, high)


def _grey(volume: Volume) -> np.ndarray:
    if volume.is_colour:
        raise InputError("This tool needs a grey image, and this one is in colour.")
    return volume.voxels
