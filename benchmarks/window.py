"""The window beside napari and a plain pyqtgraph script, on one CT with 20 segments. Needs an X display.

    xvfb-run -a -s "-screen 0 1600x1000x24" python -m benchmarks.window --peers PYTHON [--head HEAD_CT]

PYTHON is an interpreter that has napari, PySide6, pyqtgraph and SimpleITK. Each program runs in a
process of its own, one after the other. A frame is timed from the input until it has been painted.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import duration, row, table

HERE = Path(__file__).parent
SLICES, SEGMENTS = 300, 20
PLAIN_SCRIPT = """
import sys, SimpleITK as sitk, pyqtgraph as pg
app = pg.mkQApp()
voxels = sitk.GetArrayFromImage(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(sys.argv[1])))
view = pg.ImageView(); view.resize(1360, 860); view.show(); view.setImage(voxels)
app.processEvents()
view.grab().save(sys.argv[2])
"""


def write_study(folder):
    from algorithms.imaging.volume import Volume
    from benchmarks.reading import phantom
    from tests import phantoms
    from viewer.formats.write import write_labels

    geometry = phantoms.grid((SLICES, 512, 512), (1, 0.6, 0.6))
    voxels = np.array([phantom(index, 512) for index in range(SLICES)]).astype(np.int16) - 1024
    phantoms.save(Volume(voxels, geometry, phantoms.CT), folder / "ct")
    labels, random = np.zeros(geometry.shape, np.uint8), np.random.default_rng(0)
    ball = np.square(np.indices((61, 61, 61)) - 30).sum(0) <= 900
    for value in range(1, SEGMENTS + 1):
        # Near the middle, so that every timed slice has several of them.
        corner = random.integers((90, 150, 150), (150, 300, 300))
        labels[tuple(slice(low, low + 61) for low in corner)][ball] = value
    write_labels(folder / "mask.nii.gz", labels, geometry)


def run(folder, *command):
    """The seconds to the end, and what the program reported. Each starts with nothing remembered."""
    with tempfile.TemporaryDirectory() as home:
        started = time.time()
        variables = os.environ | {
            "TOMOLENS_HOME": home,
            "STARTED": str(started),
            "PYTHONPATH": str(HERE.parent),
        }
        done = subprocess.run(
            list(map(str, command)), env=variables, cwd=folder, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)
        return time.time() - started, json.loads(done.stdout.splitlines()[-1]) if done.stdout else {}


def frames(times):
    return f"{duration(np.median(times))} ({duration(np.quantile(times, 0.95))})" if times else "–"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True)
    parser.add_argument("--head", type=Path)
    arguments = parser.parse_args()
    ours, theirs = (
        [sys.executable, "-m", "benchmarks.window_ours"],
        [arguments.peers, "-m", "benchmarks.window_napari"],
    )
    # As installing does, and has done for the peers.
    compileall.compile_dir(HERE.parent / "viewer", quiet=1)
    compileall.compile_dir(HERE.parent / "algorithms", quiet=1)
    with tempfile.TemporaryDirectory() as name:
        write_study(folder := Path(name))

        def least(command, key=None):
            return min(
                found[key] if key else seconds for seconds, found in (run(folder, *command) for _ in range(4))
            )

        table("What", "Tomolens", "Peer", "Ratio")
        a, b = (least([*program, "first"], "first") for program in (ours, theirs))
        row("Launch to first image", duration(a), f"napari {duration(b)}", f"{b / a:.1f}×")
        a = least([sys.executable, HERE.parent / "tomolens.py", "ct", "--screenshot", "ours.png"])
        b = least([arguments.peers, "-c", PLAIN_SCRIPT, "ct", "theirs.png"])
        row("Launch to all loaded, drawn and saved", duration(a), f"script {duration(b)}", f"{b / a:.2f}×")

        a, b = (run(folder, *program, "frames")[1] for program in (ours, theirs))
        row(
            "Peak memory",
            f"{a['memory']:.0f} MB",
            f"napari {b['memory']:.0f} MB",
            f"{b['memory'] / a['memory']:.1f}×",
        )
        row(
            "Peak memory, with the models loaded",
            f"{a['warm']:.0f} MB",
            "",
            f"{b['memory'] / a['warm']:.1f}×",
        )
        row(
            f"Memory of {SEGMENTS} segments",
            f"{a['segments']:.1f} MB",
            f"dense {SLICES * 512**2 / 1e6:.0f} MB",
            "",
        )
        long = run(folder, *ours, "long")[1]
        table("Frame: median (95th percentile)", "Tomolens", "napari", "Ratio", "Tomolens, 3,000 slices")
        for what, times in a["frames"].items():
            peer = b["frames"].get(what)
            row(
                what,
                frames(times),
                frames(peer),
                f"{np.median(peer) / np.median(times):.1f}×" if peer else "–",
                frames(long["frames"].get(what)),
            )

        if arguments.head:
            table("While the user scrolls", "Longest stall of the UI thread")
            for what, seconds in run(folder, *ours, "stalls", arguments.head.resolve())[1].items():
                row(what, duration(seconds))


if __name__ == "__main__":
    main()
