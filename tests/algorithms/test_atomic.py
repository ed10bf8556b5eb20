import errno
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from algorithms import atomic
from algorithms.pipelines.model import Model
from viewer.reports.model_files import write_model

WRITER = """
import platform, sys
from pathlib import Path
from algorithms.atomic import replacing

path, kind = Path(sys.argv[1]), sys.argv[2]
if kind == "elsewhere":
    platform.node = lambda: "another machine"
with replacing(path) as draft:
    if kind == "folder":
        draft.mkdir()
        draft /= "inside"
    draft.write_text("theirs")
    print(flush=True)
    input()
"""


@contextmanager
def writing(path, kind="file"):
    """Another process, halfway through a write."""
    command = [sys.executable, "-c", WRITER, str(path), kind]
    with subprocess.Popen(
        command, cwd=Path(__file__).parents[2], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        assert writer.stdout.readline()
        yield writer


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("kind", ["file", "folder"])
def test_the_next_write_in_a_folder_removes_what_a_killed_one_left_and_nothing_else(tmp_path, kind):
    own = [".tomolens-notes.part", "a.csv", "download.part"]
    for name in own:
        (tmp_path / name).write_text("old")
        os.utime(tmp_path / name, (0, 0))
    with writing(tmp_path / "a.csv", kind) as writer:
        writer.kill()
    assert len(names(tmp_path)) == 4
    atomic.write_text(tmp_path / "z.csv", "new")
    assert names(tmp_path) == [*own, "z.csv"] and (tmp_path / "a.csv").read_text() == "old"


def test_a_write_that_another_process_is_busy_with_is_left_to_finish(tmp_path):
    with writing(path := tmp_path / "a.csv") as writer:
        atomic.write_text(path, "ours")
        writer.communicate(b"\n")
    assert (writer.returncode, names(tmp_path), path.read_text()) == (0, ["a.csv"], "theirs")


@pytest.mark.parametrize(("hours", "left"), [(23, 2), (25, 1)])
def test_the_draft_of_another_machine_is_left_for_a_day(tmp_path, hours, left):
    with writing(tmp_path / "a.csv", "elsewhere") as writer:
        writer.kill()
    os.utime(next(tmp_path.iterdir()), (time.time() - hours * 3600,) * 2)
    atomic.write_text(tmp_path / "a.csv", "new")
    assert len(names(tmp_path)) == left


def test_the_longest_name_that_a_disk_takes_can_be_written(tmp_path):
    atomic.write_text(path := tmp_path / ("a" * 255), "new")
    assert path.read_text() == "new"


def test_a_model_that_does_not_fit_on_the_disk_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    write_model(tmp_path, earlier := Model("tumor", "enhanced", 0.5, {"a": np.zeros(2)}))
    room, write = [1], Path.write_bytes

    def filling(path, content):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", filling)
    with pytest.raises(OSError, match="No space"):
        write_model(tmp_path, Model("tumor", "enhanced", 0.3, {"a": np.ones(2)}))
    assert Model.read(tmp_path).id == earlier.id and len(names(tmp_path)) == 3
