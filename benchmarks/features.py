"""Every feature's time and peak memory, through each interface and at three sizes, beside any peer.

python -m benchmarks.features HEAD_CT CHEST_CT BRAIN_MRI HEMORRHAGE_DATASET [--only WORD] [--sizes 0,1,2]

Each real study is resampled to the sizes and written as DICOM. Every cell is a process of its own, from its
start to its end, so it holds the imports, the reading and the first call. Short ones are the best of three.
It times the Tomolens that it imports, so copies of `benchmarks` and `tests` time an installed wheel.
"""

import argparse
import compileall
import csv
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import tomolens
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.upright import Upright
from benchmarks.feature_calls import (
    DATA,
    FEATURES,
    FLOOR_START,
    PEER_START,
    PYTHON_START,
    WINDOW_END,
    WINDOW_START,
)
from benchmarks.timing import row, table
from tests import phantoms
from tests.dicom_files import new_uid
from viewer.formats.choose import load_volume
from viewer.formats.write import write_labels

ROOT, PROGRAM = Path(__file__).parents[1], Path(tomolens.__file__)
# Slices and their side, small, usual and ten times that; the field in millimetres; and what lies outside.
STUDIES = {
    "head": (((16, 256), (36, 512), (360, 512)), 250, -1000),
    "chest": (((60, 256), (300, 512), (3000, 512)), 360, -1000),
    "brain": (((20, 256), (160, 256), (400, 512)), 240, 0),
}
DATA_ROWS = (60, 200, 2000)
SLICES_AT_ONCE = 100
RUNS, LONG_SECONDS = 3, 3
# A bare interpreter starts each, since a child inherits its parent's peak.
STARTER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def resized(volume, slices, side, field_mm, outside):
    upright = Upright(volume)
    spans = zip(upright.size, (upright.size[0], field_mm, field_mm), (slices, side, side), strict=True)
    grid = [size / 2 + np.linspace(-span, span, count) / 2 for size, span, count in spans]
    parts = np.array_split(grid[0], max(1, slices // SLICES_AT_ONCE))
    voxels = np.concatenate([upright.sampled([part, *grid[1:]]).astype(np.int16) for part in parts])
    for axis in (1, 2):
        beyond = np.abs(grid[axis] - upright.size[axis] / 2) > upright.size[axis] / 2
        np.moveaxis(voxels, axis, 0)[beyond] = outside
    deep, down, across = (round(places[1] - places[0], 4) for places in grid)
    affine = [[0, 0, across, 0], [0, down, 0, 0], [deep, 0, 0, 0]]
    return replace(volume, voxels=voxels, geometry=Geometry.from_affine(affine, voxels.shape))


def write_inputs(folder, name, volume):
    """Returns the voxel to grow from, in the lung, and where it is."""
    window = {"WindowCenter": None, "WindowWidth": None}
    phantoms.save(
        phantoms.acquired_as(volume, modality="MR" if name == "brain" else "CT"), folder / name, **window
    )
    if name == "head":
        prior = phantoms.moved(volume, Rotation.from_euler("xyz", (4, -3, 9), degrees=True), (12, -30, 140))
        uids = {"StudyInstanceUID": new_uid("prior"), "FrameOfReferenceUID": new_uid("prior frame")}
        phantoms.save(
            phantoms.acquired_as(prior, modality="CT"), folder / "prior", series="b", **uids, **window
        )
    if name != "chest":
        return {}
    middle, labels = len(volume.voxels) // 2, np.zeros(volume.geometry.shape, np.uint8)
    side = volume.geometry.rows
    inner = np.s_[side // 4 : -side // 4, side // 4 : side // 2]
    labels[middle // 2 : -middle // 2, *inner] = 1
    labels[middle : middle + 9, side // 2 : side // 2 + 9, side // 2 + 9 : side // 2 + 18] = 2
    write_labels(folder / "mask.nii.gz", labels, volume.geometry)
    lung = np.argwhere(np.abs(volume.voxels[middle][inner] + 850) < 30) + side // 4
    seed = (middle, *lung[len(lung) // 2].tolist())
    return {"seed": seed, "lps": ",".join(map(str, volume.geometry.to_patient(seed).round(4)))}


def write_dataset(folder, source, count):
    """Rows from all through the set, so that a few still hold enough patients."""
    shutil.copytree(source, folder)
    with (source / "index.csv").open() as file:
        header, *rows = csv.reader(file)
    with (folder / "index.csv").open("w") as file:
        csv.writer(file).writerows([header, *(rows[n * len(rows) // count] for n in range(count))])


def measured(folder, command, on_screen):
    home = folder / "home"
    shutil.rmtree(home, ignore_errors=True)
    variables = os.environ | {
        "TOMOLENS_HOME": str(home),
        "PYTHONPATH": os.pathsep.join(map(str, [PROGRAM.parent, ROOT])),
        "QT_QPA_PLATFORM": "xcb" if on_screen else "offscreen",
    }
    done = subprocess.run(
        [*["xvfb-run", "-a"] * on_screen, sys.executable, "-c", STARTER, sys.executable, *command],
        cwd=folder,
        env=variables,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr)
    return tuple(map(float, done.stdout.split()))


def best_of_runs(*how):
    runs = [measured(*how)]
    while len(runs) < RUNS and runs[0][0] < LONG_SECONDS:
        runs.append(measured(*how))
    seconds, kilobytes = min(runs)
    return f"{seconds:.{1 + (seconds < 1)}f} s, {kilobytes / 1000:,.0f} MB"


def commands(feature, given):
    """By interface."""
    given = given | {"study": feature.study}
    scripts = {
        "Window": feature.window and WINDOW_START + feature.window + WINDOW_END,
        "Python": feature.python and PYTHON_START + feature.python,
        "SimpleITK": feature.peer and PEER_START + feature.peer,
        "Our libraries alone": feature.floor and FLOOR_START + feature.floor,
    }
    found = {"Command line": [PROGRAM, *feature.command.format(**given).split()]} if feature.command else {}
    return found | {name: ["-c", script.format(**given)] for name, script in scripts.items() if script}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in (*STUDIES, DATA):
        parser.add_argument(name, type=Path)
    parser.add_argument(
        "--only", default="", help="Features with one of these comma-separated words in their name."
    )
    parser.add_argument("--sizes", default="0,1,2")
    given = parser.parse_args()
    chosen = [each for each in FEATURES if any(word in each.name for word in given.only.split(","))]
    sizes, cells = [int(size) for size in given.sizes.split(",")], {}
    for package in ("viewer", "algorithms"):
        compileall.compile_dir(PROGRAM.parent / package, quiet=1)
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder, places = Path(name), {}
            for study in {feature.study for feature in chosen}:
                if study == DATA:
                    write_dataset(folder / DATA, getattr(given, DATA), DATA_ROWS[size])
                    continue
                shapes, *field = STUDIES[study]
                places |= write_inputs(
                    folder, study, resized(load_volume(getattr(given, study)), *shapes[size], *field)
                )
            for feature in chosen:
                for interface, command in commands(feature, places).items():
                    cell = best_of_runs(folder, command, feature.needs_opengl)
                    cells.setdefault((feature.name, interface), []).append(cell)
    table("Feature", "Through", *(("Small", "Usual", "Ten times")[size] for size in sizes))
    last = None
    for (name, interface), found in cells.items():
        row(name * (name != last), interface, *found)
        last = name


if __name__ == "__main__":
    main()
