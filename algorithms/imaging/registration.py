"""Rigid registration of two volumes, by mutual information."""

import numpy as np
import SimpleITK as sitk

from algorithms.errors import InputError
from algorithms.imaging import reslice
from algorithms.imaging.volume import Volume
from algorithms.imaging.windows import automatic_window
from algorithms.progress import SILENT, Progress

LONGEST_SIDE = 128
SAMPLES = 30_000
SHRINK_FACTORS = (4, 2, 1)
ITERATIONS = 120


def register(fixed: Volume, moving: Volume, progress: Progress = SILENT) -> np.ndarray:
    """The 4×4 matrix that takes a point of `fixed` to the same anatomy in `moving`."""
    for volume in (fixed, moving):
        if volume.is_colour or min(volume.geometry.shape) < 4 or not volume.geometry.has_scale:
            raise InputError("Automatic alignment needs two grey stacks with a scale. Align them by hand.")
    (first, first_seen), (second, second_seen) = _coarse(fixed), _coarse(moving)
    start = sitk.CenteredTransformInitializerFilter.MOMENTS
    transform = sitk.Euler3DTransform(
        sitk.CenteredTransformInitializer(first, second, sitk.Euler3DTransform(), start)
    )

    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricFixedMask(first_seen)
    method.SetMetricMovingMask(second_seen)
    method.SetMetricSamplingStrategy(method.RANDOM)
    shares = [min(1.0, SAMPLES * factor**3 / first.GetNumberOfPixels()) for factor in SHRINK_FACTORS]
    method.SetMetricSamplingPercentagePerLevel(shares, 1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.005, ITERATIONS, 0.7, 1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel(SHRINK_FACTORS)
    method.SetSmoothingSigmasPerLevel([factor / 2 for factor in SHRINK_FACTORS])
    method.SmoothingSigmasAreSpecifiedInPhysicalUnitsOff()
    method.SetInitialTransform(transform, inPlace=True)

    def step() -> None:
        # An exception can't cross the library, so a cancel stops it here and is raised below.
        if progress.cancelled.is_set():
            method.StopRegistration()
        elif progress.listener:
            done = method.GetCurrentLevel() + method.GetOptimizerIteration() / ITERATIONS
            progress.listener(progress.stage, done / len(SHRINK_FACTORS))

    method.AddCommand(sitk.sitkIterationEvent, step)
    try:
        method.Execute(first, second)
    except RuntimeError:
        raise InputError(
            "The two series have too little in common to be aligned. Align them by hand."
        ) from None
    progress.report(1)

    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = (
        np.reshape(transform.GetMatrix(), (3, 3)),
        transform.TransformPoint((0, 0, 0)),
    )
    return matrix


def _coarse(volume: Volume) -> tuple[sitk.Image, sitk.Image]:
    """On an even grid along the patient's axes, which the library needs; and where that grid has data."""
    corners = volume.geometry.corners()
    origin, extent = corners.min(0), np.ptp(corners, axis=0)
    step = float(extent.max() / LONGEST_SIDE)
    across, down, deep = np.maximum(np.ceil(extent / step).astype(int), 4 * max(SHRINK_FACTORS)).tolist()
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
    return images
