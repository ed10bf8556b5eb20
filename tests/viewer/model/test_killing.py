"""Kills a process that is editing and saving, at seeded moments, and looks at what it left."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from algorithms.imaging.region import Region
from algorithms.imaging.voxel_set import VoxelSet
from tests.dicom_files import ramp, write_series
from viewer.formats.choose import load_volume
from viewer.formats.scan import scan
from viewer.model.autosave import Autosave
from viewer.model.stored_work import read_work
from viewer.model.workspace import Workspace

SHAPE, KILLS = (8, 128, 128), 100


def edit_until_killed(folder, project, log):
    """Edit n sets voxel n, so the count of voxels says which edits a file holds."""
    workspace = Workspace("cpu")
    workspace.navigator.open([folder])
    workspace.jobs.wait()
    segment = workspace.editor.target(create=True)
    for count in range(segment.voxels.count, int(np.prod(SHAPE))):
        voxel = tuple(map(int, np.unravel_index(count, SHAPE)))
        workspace.editor.paint("Paint", VoxelSet.of(Region(voxel, np.ones((1, 1, 1), bool))))
        os.write(log, f"{count + 1} {time.monotonic()}\n".encode())
        if count % 5 == 0:
            workspace.exchange.save_project(project)
        time.sleep(0.001)
        workspace.jobs.deliver()


def is_a_prefix(work):
    mask = work.segments[0].voxels.region().dense(SHAPE).ravel()
    return bool(mask[: mask.sum()].all())


def kill_repeatedly(folder, project):
    """Runs in a process of its own, which has no threads and so can fork a hundred times quickly."""
    random, volume, report = np.random.default_rng(0), load_volume(folder), []
    for kill in range(KILLS):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                edit_until_killed(folder, project, writing)
            finally:
                os._exit(1)
        os.close(writing)
        with os.fdopen(reading) as log:
            first = log.readline()
            time.sleep(random.uniform(0, 0.06) + (1.1 if kill % 10 == 0 else 0))
            killed_at = time.monotonic()
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            edits = [line.split() for line in [first, *log]]
        found = Autosave(scan(folder).series[0], volume.fingerprint)
        works = [found.restored, read_work(project, volume.fingerprint, volume.geometry).work]
        saved = found.restored.segments[0].voxels.count
        ages = [killed_at - float(at) for count, at in edits if int(count) > saved]
        whole = not found.notes and all(len(work.segments) == 1 and is_a_prefix(work) for work in works)
        report.append({"whole": whole, "saved": saved, "oldest_lost": max(ages, default=0)})
    sys.stdout.write(json.dumps(report))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_no_kill_corrupts_a_file_or_loses_an_edit_older_than_a_second(tmp_path):
    write_series(tmp_path / "study", ramp(*SHAPE))
    arguments = f"Path({str(tmp_path / 'study')!r}), Path({str(tmp_path / 'a.tomolens')!r})"
    script = f"from tests.viewer.model.test_killing import *; kill_repeatedly({arguments})"
    run = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
        timeout=600,
    )
    report = json.loads(run.stdout or pytest.fail(run.stderr))
    saved = [kill["saved"] for kill in report]
    assert [kill["whole"] for kill in report] == [True] * KILLS
    assert max(kill["oldest_lost"] for kill in report) < 1
    assert saved == sorted(saved)
    assert saved[-1] > KILLS
