import json
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from algorithms.errors import InputError
from algorithms.imaging.region import Region
from algorithms.imaging.voxel_set import BLOCK_BYTES, VoxelSet
from algorithms.imaging.windows import Window
from tests.dicom_files import ramp, write_series
from tests.phantoms import grid
from viewer.formats.masks.layer import Label
from viewer.model import painting, pointers
from viewer.model.autosave import Autosave
from viewer.model.history import History
from viewer.model.settings import Settings
from viewer.model.stored_work import Stored, read_work, write_work
from viewer.model.work import Segment, Work
from viewer.model.workspace import Workspace

SHAPE = (10, 40, 70)
GEOMETRY = grid(SHAPE)
RELEASED = Path(__file__).parent / "released"


def random_box(random):
    mask = np.zeros(SHAPE, bool)
    mask[tuple(slice(*sorted(random.integers(0, size + 1, 2))) for size in SHAPE)] = True
    return mask


def of(mask):
    return VoxelSet.of(Region.of(mask))


def opened(folder):
    workspace = Workspace("cpu")
    workspace.navigator.open([folder])
    workspace.jobs.wait()
    return workspace


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_undos_and_reopenings_agree_with_plain_arrays(tmp_path, seed):
    """The model here is a list of (mask, locked), with whole copies for its history."""
    write_series(tmp_path, ramp(*SHAPE))
    random, workspace = np.random.default_rng(seed), opened(tmp_path)
    state, past, future = [], [], []
    for _ in range(120):
        editor, document = workspace.editor, workspace.document
        action = random.choice(
            ["new", "paint", "erase", "lock", "delete", "undo", "redo", "reopen"],
            p=[0.1, 0.35, 0.15, 0.06, 0.04, 0.15, 0.1, 0.05],
        )
        new, box, n = list(state), random_box(random), random.integers(len(state) or 1)
        if state:
            document.select(document.work.segments[n].id)
        if action == "new":
            editor.add_empty()
            new.append((np.zeros(SHAPE, bool), False))
        elif action in ("undo", "redo"):
            getattr(document, action)()
            source, target = (past, future) if action == "undo" else (future, past)
            if source:
                target.append(state)
                state = new = source.pop()
        elif action == "reopen":
            workspace.close()
            workspace, past, future = opened(tmp_path), [], []
        elif state and action == "lock":
            editor.toggle("locked")
            new[n] = state[n][0], not state[n][1]
        elif state and action == "delete":
            editor.delete()
            new = [each for m, each in enumerate(state) if m != n or each[1]]
        elif state:
            mode = random.choice(list(painting.Mode)[:3])
            editor.rule = painting.Rule(painting.Mode(mode))
            editor.paint("Paint", of(box), erase=action == "erase")
            if not state[n][1]:
                new = erased(state, n, box) if action == "erase" else painted(state, n, box, mode)
        if not same(new, state):
            past, state, future = [*past, state], new, []
        assert same(
            [(s.voxels.region().dense(SHAPE), s.locked) for s in workspace.document.work.segments], state
        )
    workspace.close()


def same(first, second):
    return len(first) == len(second) and all(
        np.array_equal(a[0], b[0]) and a[1] == b[1] for a, b in zip(first, second, strict=True)
    )


def erased(state, n, box):
    return [(mask & ~box if m == n else mask, locked) for m, (mask, locked) in enumerate(state)]


def painted(state, n, box, mode):
    for m, (mask, locked) in enumerate(state):
        if m != n and (mode == painting.Mode.SPARE or (locked and mode == painting.Mode.OVERWRITE)):
            box = box & ~mask
    takes = mode == painting.Mode.OVERWRITE
    return [
        (mask | box if m == n else mask & ~box if takes and not locked else mask, locked)
        for m, (mask, locked) in enumerate(state)
    ]


def test_history_is_bounded_by_memory_and_not_by_steps():
    random = np.random.default_rng(0)
    segment = Segment("A", "#ffffff", 1, of(random.random(SHAPE) < 0.5))
    history = History(Work((segment,)), memory=200 * BLOCK_BYTES)
    for step in range(500):
        history.record("Rename", Work((replace(segment, name=str(step)),)))
    assert len(history.past) == 500
    for _ in range(100):
        history.record("Paint", Work((replace(segment, voxels=of(random.random(SHAPE) < 0.5)),)))
    assert 25 < len(history.past) < 200 / 6 + 2


def autosave():
    return Autosave(
        SimpleNamespace(key="series", stamp="stamp", likeness="likeness", geometry=GEOMETRY), "f" * 32
    )


def test_what_two_windows_changed_and_deleted_is_merged():
    kept, deleted, changed, contested = (
        Segment(name, "#ffffff", 1) for name in ("kept", "deleted", "changed", "contested")
    )
    autosave().save(Work((kept, deleted, changed, contested)))
    left, right = autosave(), autosave()
    left.save(Work((kept, changed, replace(contested, value=2))))
    right.save(Work((kept, deleted, replace(changed, value=5), replace(contested, value=3))))
    third = autosave()
    assert [(s.name, s.value) for s in third.restored.segments] == [
        ("kept", 1),
        ("changed", 5),
        ("contested", 3),
        ("contested (other copy)", 2),
    ]
    third.save(third.restored)
    assert (autosave().restored, autosave().notes) == (third.restored, [])


def test_a_damaged_autosave_is_reported_and_never_deleted(home):
    autosave().save(Work((Segment("A", "#ffffff", 1),)))
    (file,) = home.rglob("*.tomolens")
    file.write_bytes(file.read_bytes()[:40])
    again = autosave()
    again.save(Work())
    assert ("could not be opened" in again.notes[0], file.exists()) == (True, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 3}, "newer version"),
        ({"segments": [{"name": "A"}]}, "not a whole"),
        ({"state": "lost"}, "not a whole"),
    ],
)
def test_a_faulty_project_names_its_cause(tmp_path, change, cause):
    write_work(path := tmp_path / "a.tomolens", Stored("f", Work()))
    content = json.loads(zipfile.ZipFile(path).read("work.json")) | change
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("work.json", json.dumps(content))
    with pytest.raises(InputError, match=cause):
        read_work(path, "f", GEOMETRY)


def test_a_project_of_format_1_opens_whole():
    work = read_work(RELEASED / "format-1.tomolens", "f" * 32, GEOMETRY).work
    (segment,), (measurement,), (result,) = work.segments, work.measurements, work.results
    assert (segment.name, segment.colour, segment.value, segment.locked, work.state) == (
        "血腫",
        "#ff6b5e",
        3,
        True,
        "done",
    )
    assert segment.voxels.region().box == np.s_[2:5, 30:36, 31:40]
    assert (segment.voxels.count, segment.proposal.voxels.count, segment.proposal.review) == (
        162,
        1,
        "accepted",
    )
    assert (measurement.kind, measurement.points) == ("length", ((0, 0, 0.5), (3, 4, 0.5)))
    assert (result.status, result.probabilities["any"], len(result.slices)) == ("flagged", 0.75, 10)


def test_a_project_of_format_2_opens_whole():
    work = read_work(RELEASED / "format-2.tomolens", "f" * 32, GEOMETRY).work
    shortlist, said = work.shortlist("nodule"), work.segments[0].proposal
    assert (said.name, said.details) == ("Solid nodule", {"side": "left", "mean_hu": 210})
    assert (shortlist.cutoff, [each.voxels.count for each in shortlist.proposals]) == (0.5, [12, 30])


def test_settings_of_format_1_open_whole(home):
    (home / "settings").mkdir()
    (home / "settings" / "settings.json").write_bytes((RELEASED / "settings-1.json").read_bytes())
    expected = Settings(
        {"Liver": Window(60, 150)},
        {"invert": "B"},
        {"CT HEAD stack": "planes"},
        [Label("肝臓", 7, "#102030")],
        0.5,
        False,
    )
    assert Settings.load() == expected


def test_unreadable_settings_are_set_aside(home):
    Settings(opacity=0.9).save()
    (home / "settings" / "settings.json").write_text('{"format": 1, "presets": 3}')
    assert Settings.load() == Settings()
    assert (home / "settings" / "settings.unreadable").exists()


def test_a_worklist_entry_of_format_1_still_gives_its_state(home):
    (home / "worklist").mkdir()
    (home / "worklist" / "series.json").write_text('{"format": 1, "fingerprint": "abc", "state": "done"}')
    series = SimpleNamespace(key="series", stamp="stamp", likeness="likeness")
    assert (pointers.saved_state(series), pointers.saved_fingerprint(series)) == ("done", "abc")
