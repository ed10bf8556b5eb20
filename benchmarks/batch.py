"""A batch beside a call of `analyze` for each study, and beside the same batch on Dask; and starting up.

python -m benchmarks.batch HEAD_CT [--studies 200] [--calls 10]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

import tomolens
from benchmarks.timing import best_of, duration, row, table
from tests import phantoms
from viewer.formats.choose import load_volume

COMMAND = [sys.executable, tomolens.__file__]


def make_archive(volume, folder, count):
    """Each study is another patient, moved by a few pixels, so that nothing can be reused."""
    for number in range(count):
        moved = replace(volume, voxels=np.roll(volume.voxels, (number % 15 - 7, number // 15 - 7), (1, 2)))
        uids = {"StudyInstanceUID": f"1.2.3.{number}", "SeriesInstanceUID": f"1.2.4.{number}"}
        phantoms.save(moved, folder / str(number), PatientID=f"P{number}", **uids)


def call(*arguments):
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)


def watched(*arguments):
    """The seconds, and the peak memory of all its processes in the second and the last quarter."""
    started, sizes = time.perf_counter(), []
    process = psutil.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            sizes.append(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.25)
    assert process.returncode == 0
    quarters = np.array_split(sizes, 4)
    return time.perf_counter() - started, f"{max(quarters[1]) >> 20:,} and {max(quarters[3]) >> 20:,} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--calls", type=int, default=10, help="Of `analyze`, which takes as long each time.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        archive, out = Path(name, "in"), Path(name, "out")
        make_archive(load_volume(given.study), archive, given.studies)
        table("Starting", "Time")
        row("`tomolens --help`", duration(best_of(lambda: call("--help"))[0]))
        row("`tomolens info`, one series", duration(best_of(lambda: call("info", archive / "0"))[0]))

        table(f"{given.studies} head CTs", "Studies a minute", "Against `analyze`", "Memory, early and late")
        each = np.mean(
            [
                best_of(lambda n=n: call("analyze", "hemorrhage", archive / str(n), "--out", out), 1)[0]
                for n in range(given.calls)
            ]
        )
        row(f"`analyze` on each, from {given.calls} calls", f"{60 / each:.1f}", "", "")
        for options in ([], ["--workers", os.cpu_count()]):
            shutil.rmtree(out)
            seconds, memory = watched("batch", "hemorrhage", archive, "--out", out, *options)
            assert len(list(out.glob("*/mask.nii.gz"))) == given.studies
            rate = 60 * given.studies / seconds
            row(
                f"`{' '.join(map(str, ['batch', *options]))}`",
                f"{rate:.1f}",
                f"{rate * each / 60:.1f}×",
                memory,
            )
        row(
            "`batch` again, with nothing left to do",
            duration(watched("batch", "hemorrhage", archive, "--out", out)[0]),
            "",
            "",
        )


if __name__ == "__main__":
    main()
