"""Rigid registration of two volumes, by mutual information, and a check of it by their edges."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from algorithms.errors import InputError
from algorithms.imaging import reslice
from algorithms.imaging.volume import Volume
from algorithms.imaging.windows import automatic_window
from algorithms.progress import SILENT, Progress

LONGEST_SIDE, FEWEST_VOXELS = 128, 16
ROUGH_SAMPLES, SAMPLES = 3000, 20_000
ITERATIONS = 120
# Scans differ most in how far up the body they reach. These are shares of the two scans' mean height.
START_HEIGHTS = (0, 0.3, -0.3, 0.6, -0.6)
# Different organs mostly have an `_agreement` under a half, and the same organ of two people over 0.6.
LEAST_AGREEMENT, LEAST_OVERLAP = 0.6, 0.15
EDGE_BLUR, FAINT_EDGE = 1.5, 0.3
UNLIKE = "The two series have too little in common to be aligned. Align them by hand."


class _Scan(NamedTuple):
    shades: sitk.Image
    seen: sitk.Image
    """Where the grid has data."""

    def halved(self) -> "_Scan":
        return _Scan(sitk.BinShrink(self.shades, [2] * 3), sitk.BinShrink(self.seen * 255, [2] * 3) == 255)


def register(fixed: Volume, moving: Volume, progress: Progress = SILENT) -> np.ndarray:
    """The 4×4 matrix that takes a point of `fixed` to the same anatomy in `moving`."""
    for volume in (fixed, moving):
        if volume.is_colour or min(volume.geometry.shape) < 4 or not volume.geometry.has_scale:
            raise InputError("Automatic alignment needs two grey stacks with a scale. Align them by hand.")
    first, second = _coarse(fixed), _coarse(moving)
    height = np.mean([np.ptp(volume.geometry.corners()[:, 2]) for volume in (fixed, moving)])
    rough = first.halved(), second.halved()
    fits = []
    for share in progress.part(0, 0.6).over(START_HEIGHTS):
        # The library's word for scans that come to lie apart, or for a blank one.
        with suppress(RuntimeError):
            fits.append(_fit(*rough, _start(*rough, share * height), ROUGH_SAMPLES, (2, 1)))
    if not fits:
        raise InputError(UNLIKE)
    finalists = [max(fits, key=partial(_agreement, *rough))]
    progress.report(0.7)
    with suppress(RuntimeError):
        # Refining can also slide away along the body, so the rough fit stays in the running.
        finalists.append(_fit(first, second, sitk.Euler3DTransform(finalists[0]), SAMPLES, (1,)))
    agreements = [_agreement(first, second, each) for each in finalists]
    progress.report(1)
    if max(agreements) < LEAST_AGREEMENT:
        raise InputError(UNLIKE)
    best = finalists[np.argmax(agreements)]
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.reshape(best.GetMatrix(), (3, 3)), best.TransformPoint((0, 0, 0))
    return matrix


def _start(first: _Scan, second: _Scan, raised_mm: float) -> sitk.Euler3DTransform:
    """From one centre of mass to a point above the other."""
    moments = sitk.CenteredTransformInitializerFilter.MOMENTS
    transform = sitk.Euler3DTransform(
        sitk.CenteredTransformInitializer(first.shades, second.shades, sitk.Euler3DTransform(), moments)
    )
    transform.SetTranslation(np.add(transform.GetTranslation(), (0, 0, raised_mm)).tolist())
    return transform


def _fit(
    first: _Scan, second: _Scan, transform: sitk.Euler3DTransform, samples: int, shrinks: tuple[int, ...]
) -> sitk.Euler3DTransform:
    """Improves the transform in place."""
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricFixedMask(first.seen)
    method.SetMetricMovingMask(second.seen)
    method.SetMetricSamplingStrategy(method.RANDOM)
    shares = [min(1.0, samples * factor**3 / first.shades.GetNumberOfPixels()) for factor in shrinks]
    method.SetMetricSamplingPercentagePerLevel(shares, 1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.005, ITERATIONS, 0.8, 1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel(shrinks)
    method.SetSmoothingSigmasPerLevel([factor / 2 for factor in shrinks])
    method.SmoothingSigmasAreSpecifiedInPhysicalUnitsOff()
    method.SetInitialTransform(transform, inPlace=True)
    method.Execute(first.shades, second.shades)
    return transform


def _agreement(first: _Scan, second: _Scan, transform: sitk.Transform) -> float:
    """The mean squared cosine between their edges: 1 for the same anatomy in any shades, a third by chance.

    Mutual information has no such scale, and a search finds some maximum of it in any two images.
    """
    moved = sitk.Resample(second.shades, first.shades, transform)
    seen = first.seen & sitk.Resample(second.seen, first.shades, transform, sitk.sitkNearestNeighbor)
    if _size(seen) < LEAST_OVERLAP * min(_size(first.seen), _size(second.seen)):
        return 0
    both = sitk.GetArrayFromImage(seen).astype(np.float32)
    inner, weights = ndimage.binary_erosion(both), ndimage.gaussian_filter(both, EDGE_BLUR) + 1e-6

    def edges(image: sitk.Image) -> np.ndarray:
        """Of about unit length where they are clear. The end of a scan is none."""
        blurred = ndimage.gaussian_filter(sitk.GetArrayViewFromImage(image) * both, EDGE_BLUR) / weights
        slopes = np.array([slope[inner] for slope in np.gradient(blurred)])
        squares = np.square(slopes).sum(0)
        return slopes / np.sqrt(squares + FAINT_EDGE * squares.sum() / max(len(squares), 1) + 1e-9)

    ours, theirs = edges(first.shades), edges(moved)
    possible = np.square(ours).sum(0) @ np.square(theirs).sum(0)
    return float(np.square((ours * theirs).sum(0)).sum() / (possible + 1))


def _size(mask: sitk.Image) -> float:
    return np.count_nonzero(sitk.GetArrayViewFromImage(mask)) * mask.GetSpacing()[0] ** 3


def _coarse(volume: Volume) -> _Scan:
    """On an even grid along the patient's axes, which the library needs."""
    corners = volume.geometry.corners()
    origin, extent = corners.min(0), np.ptp(corners, axis=0)
    step = float(extent.max() / LONGEST_SIDE)
    across, down, deep = np.maximum(np.ceil(extent / step).astype(int), FEWEST_VOXELS).tolist()
    planes = (np.array([np.add(origin, (0, 0, k * step)), (0, step, 0), (step, 0, 0)]) for k in range(deep))
    values = np.array(
        [reslice.interpolate(volume, reslice.locate(volume.geometry, p, (down, across))) for p in planes]
    )
    window, seen = automatic_window(volume, values), volume.scanned(values)
    shades = np.where(seen, (values - window.low) / window.width, 0).clip(0, 1).astype(np.float32)
    images = sitk.GetImageFromArray(shades), sitk.GetImageFromArray(seen.astype(np.uint8))
    for image in images:
        image.SetOrigin(origin.tolist())
        image.SetSpacing([step] * 3)
    return _Scan(*images)
