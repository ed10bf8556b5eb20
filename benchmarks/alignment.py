"""How often automatic alignment is right, wrong or refused, and how long it takes, beside SimpleITK.

python -m benchmarks.alignment --heads STUDY... --chests STUDY... [--seeds 2]

Each real study is set against itself as if scanned again: moved, on another grid and with noise, and in
most cases with less of the body or with other shades. Each head is set against each chest as well.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from algorithms.errors import InputError
from algorithms.imaging import reslice
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.registration import register
from algorithms.imaging.windows import automatic_window
from benchmarks.timing import duration, row, table
from viewer.formats.choose import load_volume

DEGREES, MILLIMETRES, NOISE, RIGHT_MM = 12, 200, 0.02, 3
# The share of the study's height that each scan covers, from its foot or from its top.
CASES = {
    "The same part": (1, 1, False),
    "Other shades": (1, 1, True),
    "Half of the other": (1, 0.5, False),
    "Opposite two thirds": (2 / 3, 2 / 3, False),
}


def scanned(volume, motion, share, from_top, random, other_shades=False):
    """On a grid along the scanner's axes, after the patient has moved."""
    corners = volume.geometry.corners()
    centre, size = corners.mean(0), np.ptp(corners, axis=0)
    steps = np.array([*[random.uniform(0.7, 1.1)] * 2, random.choice([1.25, 2.5, 5])])
    low = motion[:3, :3] @ centre + motion[:3, 3] - size / 2
    low[2] += size[2] * (1 - share) * from_top
    across, down, deep = (size * (1, 1, share) / steps).astype(int).tolist()
    back = np.linalg.inv(motion)
    directions = np.diag(steps)[1::-1] @ back[:3, :3].T
    planes = ([(back @ [*low[:2], low[2] + k * steps[2], 1])[:3], *directions] for k in range(deep))
    values = np.array(
        [
            reslice.interpolate(volume, reslice.locate(volume.geometry, np.array(plane), (down, across)))
            for plane in planes
        ]
    )
    window = automatic_window(volume, values)
    shades = np.where(volume.scanned(values), (values - window.low) / window.width, 0).clip(0, 1)
    if other_shades:
        # As from T1 to T2: the air stays dark, and the order of the tissues turns round.
        shades = np.interp(shades, [0, 0.08, 0.2, 1], [0, 0.05, 1, 0.2])
    voxels = (1000 * (shades + NOISE * random.standard_normal(shades.shape, np.float32))).astype(np.int16)
    affine = np.column_stack([np.diag(steps)[:, ::-1], low])
    plain = replace(volume.acquisition, padding=None, units="")
    return replace(
        volume, voxels=voxels, geometry=Geometry.from_affine(affine, voxels.shape), acquisition=plain
    )


def movement(random):
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_euler("xyz", random.uniform(-DEGREES, DEGREES, 3), True).as_matrix()
    motion[:3, 3] = random.uniform(-MILLIMETRES, MILLIMETRES, 3)
    return motion


def pairs(heads, chests, seeds):
    """The case, both scans, and the true motion if there is one."""
    for (number, volume), (case, (first, second, other_shades)), seed in product(
        enumerate(heads + chests), CASES.items(), seeds
    ):
        random = np.random.default_rng([number, seed, list(CASES).index(case)])
        motion, from_top = movement(random), random.random() < 0.5
        fixed = scanned(volume, np.eye(4), first, not from_top, random)
        moving = scanned(volume, motion, second, from_top, random, other_shades)
        yield (case, fixed, moving, motion) if seed % 2 else (case, moving, fixed, np.linalg.inv(motion))
    random = np.random.default_rng(list(seeds))
    for number, pair in enumerate(product(heads, chests)):
        first, second = (scanned(each, np.eye(4), 1, False, random) for each in pair[:: (-1) ** number])
        yield "A head and a chest", first, second, None


def by_peer(fixed, moving):
    """With the settings of SimpleITK's introduction to registration."""
    images = []
    for volume in (fixed, moving):
        images.append(image := sitk.GetImageFromArray(volume.voxels.astype(np.float32)))
        image.SetOrigin(volume.geometry.origins[0].tolist())
        image.SetSpacing(volume.geometry.spacing[::-1].tolist())
    centred = sitk.CenteredTransformInitializerFilter.GEOMETRY
    transform = sitk.Euler3DTransform(
        sitk.CenteredTransformInitializer(*images, sitk.Euler3DTransform(), centred)
    )
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(50)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(0.01, 1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsGradientDescent(1.0, 100, 1e-6, 10)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([4, 2, 1])
    method.SetSmoothingSigmasPerLevel([2, 1, 0])
    method.SetInitialTransform(transform, inPlace=True)
    method.Execute(*images)
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    matrix[:3, 3] = transform.TransformPoint((0, 0, 0))
    return matrix


def error_mm(matrix, truth, fixed):
    """The worst, halfway from the scan's centre to its corners."""
    corners = fixed.geometry.corners()
    points = np.column_stack([(corners + corners.mean(0)) / 2, np.ones(len(corners))])
    return np.linalg.norm(points @ (matrix - truth).T, axis=1).max()


def verdict(align, fixed, moving, truth):
    try:
        matrix = align(fixed, moving)
    except (InputError, RuntimeError):
        return "Refused"
    return "Right" if truth is not None and error_mm(matrix, truth, fixed) <= RIGHT_MM else "Wrong"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--heads", "--chests"):
        parser.add_argument(name, type=lambda path: load_volume(Path(path)), nargs="+", default=[])
    parser.add_argument("--seeds", type=int, default=2)
    given = parser.parse_args()
    counts, seconds = {}, {}
    for case, *pair in pairs(given.heads, given.chests, range(given.seeds)):
        for name, align in (("Tomolens", register), ("SimpleITK", by_peer)):
            started = time.perf_counter()
            counts.setdefault((case, name), Counter())[verdict(align, *pair)] += 1
            seconds.setdefault((case, name), []).append(time.perf_counter() - started)
    table("Case", "By", *(verdicts := ("Right", "Wrong", "Refused")), "Median time")
    for key, count in counts.items():
        row(*key, *(count[each] for each in verdicts), duration(np.median(seconds[key])))


if __name__ == "__main__":
    main()
