"""The time and memory of whole chest and brain studies, through Python and the command line.

python -m benchmarks.studies CHEST_CT BRAIN_MRI

Each real study is first resampled to the sizes in the table, the chest with air around it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.upright import Upright
from algorithms.pipelines.nodule.chest import outline_lungs
from benchmarks.timing import best_of, duration, row, table
from tomolens import analyze
from viewer.formats.choose import load_volume
from viewer.formats.write import write_image


def resized(volume, shape, field_mm, outside):
    upright = Upright(volume)
    spans = [upright.size[0], field_mm, field_mm]
    grid = [
        size / 2 + np.linspace(-span, span, count) / 2
        for size, span, count in zip(upright.size, spans, shape, strict=True)
    ]
    voxels = upright.sampled(grid).astype(np.int16)
    for axis in (1, 2):
        np.moveaxis(voxels, axis, 0)[np.abs(grid[axis] - upright.size[axis] / 2) > upright.size[axis] / 2] = (
            outside
        )
    down, across, deep = (places[1] - places[0] for places in (grid[1], grid[2], grid[0]))
    affine = [[0, 0, across, 0], [0, down, 0, 0], [deep, 0, 0, 0]]
    return replace(volume, voxels=voxels, geometry=Geometry.from_affine(affine, shape))


def command(*words):
    """Seconds and peak megabytes. A bare interpreter starts it, since a child inherits its parent's peak."""
    starter = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    started = time.perf_counter()
    peak = subprocess.check_output(
        [sys.executable, "-c", starter, sys.executable, "tomolens.py", *map(os.fspath, words)]
    )
    return duration(time.perf_counter() - started), f"{int(peak) >> 10} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("chest", "brain"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    chest, brain = load_volume(given.chest), load_volume(given.brain)
    table("What", "Python, model loaded", "Command line, from start to end", "Its peak memory")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "study.nii")
        for task, study, shape, methods in (
            ("nodule", chest, (300, 512, 512), ("enhanced", "paper")),
            ("nodule", chest, (1200, 512, 512), ("enhanced",)),
            ("tumor", brain, (160, 256, 256), ("enhanced", "paper")),
            ("tumor", brain, (24, 512, 512), ("enhanced",)),
        ):
            volume, size = (
                resized(study, shape, *((360, -1000) if task == "nodule" else (240, 0))),
                "×".join(map(str, shape[::-1])),
            )
            write_image(path, volume)
            if task == "nodule":
                timed = best_of(lambda volume=volume: outline_lungs(volume), 2)[0]
                row(
                    f"Lungs, {size}",
                    duration(timed),
                    *command("segment", "lungs", path, "--out", Path(folder, "lungs.nii.gz")),
                )
            for method in methods:
                timed = best_of(lambda run=(task, volume, method): analyze(*run), 2)[0]
                row(
                    f"`{task}`, `{method}`, {size}",
                    duration(timed),
                    *command("analyze", task, path, "--method", method, "--out", folder),
                )


if __name__ == "__main__":
    main()
