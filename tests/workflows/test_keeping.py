import csv
import errno
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from algorithms.pipelines.registry import TASKS
from tests import phantoms
from tests.dicom_files import new_uid
from tests.phantoms import ball, grid
from viewer.formats.dataset import read_dataset
from viewer.formats.write import write_labels
from viewer.model import autosave
from viewer.model.stored_work import read_work


def annotate(desk):
    desk.press("B")
    desk.drag((-20, 0, 0), (20, 10, 0))
    desk.press("M")
    desk.drag((-10, -20, 0), (0, -20, 0))
    return desk.document.work


def test_reopening_brings_back_segments_measurements_and_review(new_desk, head_folder, home):
    first = new_desk().open(head_folder)
    first.press("F5", "A")
    work = annotate(first)
    assert first.window.status.saving.text() == "Saved"

    again = new_desk().open(head_folder)
    assert replace(again.document.work, results=()) == replace(work, results=())
    assert again.window.side.results.tables["hemorrhage"].study["any"].value == pytest.approx(
        work.results[0].probabilities["any"], abs=1e-6
    )
    (saved,) = (home / "work").rglob("*.tomolens")
    assert b"MARKER" not in saved.read_bytes() + b"".join(
        path.read_bytes() for path in (home / "worklist").iterdir()
    )


def test_two_windows_on_one_study_do_not_overwrite_each_other(new_desk, balls_folder):
    left, right = new_desk().open(balls_folder), new_desk().open(balls_folder)
    for desk, name in ((left, "Left"), (right, "Right"), (left, "Left again")):
        desk.editor.add_empty()
        desk.editor.rename(desk.editor.segment.id, name)
        desk.settle()
    both = new_desk().open(balls_folder)
    assert sorted(segment.name for segment in both.segments) == ["Left", "Left again", "Right"]
    assert "two windows" in both.messages[0]


def test_a_full_disk_is_reported_and_the_work_stays_unsaved_until_it_is_kept(
    balls, monkeypatch, save_as, tmp_path
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(autosave, "write_work", full)
    annotate(balls)
    assert (balls.window.status.saving.text(), len(balls.messages)) == ("Not saved", 1)
    assert "No space left on device" in balls.messages[0]
    balls.window.prompts.confirm = lambda *_: False
    assert not balls.window.close()

    (tmp_path / "file").touch()
    save_as(tmp_path / "file" / "project.tomolens")
    balls.press("Ctrl+S")
    assert (balls.document.is_at_risk, "Saving the project failed" in balls.messages[-1]) == (True, True)
    save_as(tmp_path / "project.tomolens")
    balls.press("Ctrl+S")
    assert balls.window.close()


def test_saving_again_asks_only_if_the_file_is_no_longer_that_series_own(
    balls, balls_folder, head_folder, save_as, tmp_path
):
    asked = save_as(project := tmp_path / "a.tomolens")
    balls.press("Ctrl+S")
    work, document = annotate(balls), balls.document
    balls.press("Ctrl+S")
    assert (len(asked), read_work(project, document.fingerprint, document.geometry).work) == (1, work)
    balls.press("Ctrl+Shift+S")
    balls.open(head_folder).press("Ctrl+S")
    assert len(asked) == 3
    of_the_head = project.read_bytes()
    save_as(tmp_path / "b.tomolens")
    balls.open(balls_folder).press("Ctrl+S")
    assert (len(asked), project.read_bytes()) == (4, of_the_head)


def test_a_project_carries_the_work_to_a_colleague_and_to_no_other_series(
    new_desk, balls_folder, head_folder, save_as, tmp_path, monkeypatch
):
    mine = new_desk().open(balls_folder)
    work, suggested = annotate(mine), save_as(tmp_path / "プロジェクト")
    mine.press("Ctrl+S")
    project = tmp_path / "プロジェクト.tomolens"
    assert "MARKER" not in suggested[0] + zipfile.ZipFile(project).read("work.json").decode()

    monkeypatch.setenv("TOMOLENS_HOME", str(tmp_path / "colleague"))
    theirs = new_desk().open(balls_folder, project)
    assert theirs.document.work == work
    assert theirs.open(project).document.work == work
    theirs.open(head_folder).open(project)
    assert ("another series" in theirs.messages[0], theirs.segments) == (True, ())


@pytest.mark.parametrize("name", ["mask.nii.gz", "mask.seg.nrrd", "mask.dcm"])
def test_segments_go_out_and_come_back(balls, save_as, tmp_path, name):
    (segment,) = annotate(balls).segments
    save_as(tmp_path / name)
    balls.press("Ctrl+E")
    if name.endswith(".dcm"):
        assert ("name" in balls.messages[0], (tmp_path / name).exists()) == (True, False)
        balls.answer("Export")
    balls.press("Del", "Del")
    balls.open(tmp_path / name).open(tmp_path / name)
    assert [(each.name, each.voxels) for each in balls.segments] == [(segment.name, segment.voxels)]


def test_an_export_that_would_lose_overlaps_asks_first(balls, save_as, tmp_path):
    (segment,) = annotate(balls).segments
    balls.editor.add([(None, segment.voxels)])
    save_as(tmp_path / "mask.nii")
    balls.press("Ctrl+E")
    assert "overlap" in balls.messages[0]
    balls.answer("Cancel")
    assert not (tmp_path / "mask.nii").exists()


def test_a_mask_on_another_grid_is_previewed_first(balls, tmp_path):
    other = grid((30, 30, 30), (1.3, 1.3, 1.3), rotation=(0, 0, 20))
    write_labels(tmp_path / "mask.nii", ball(other, (0, 0, 0), 10).view(np.uint8), other)
    balls.workspace.exchange.import_file(tmp_path / "mask.nii")
    assert (balls.settle().segments, len(set(balls.colour_at((3, 3, 0)))) > 1) == ((), True)
    balls.answer("Import")
    assert balls.editor.segment.voxels.count == pytest.approx(
        ball(balls.document.geometry, (0, 0, 0), 10).sum(), rel=0.05
    )


def test_only_a_finished_study_yields_negatives_for_training(desk, head_folder, save_as, tmp_path):
    healthy = phantoms.save(
        phantoms.head(bleed=False),
        tmp_path / "healthy",
        series="b",
        PatientName="Zed",
        PatientID="2",
        StudyInstanceUID=new_uid(2),
    )
    desk.open(head_folder, healthy).press("F5")
    save_as(tmp_path / "set")

    def export():
        desk.choose("export_training")
        if not (tmp_path / "set" / "index.csv").exists():
            return []
        with (tmp_path / "set" / "index.csv").open() as file:
            return list(csv.DictReader(file))

    desk.choose("state.done")
    assert export() == []
    desk.choose("state.in_progress")
    desk.press("A")
    positives = export()
    assert {(row["any"], row["intraparenchymal"], row["subdural"]) for row in positives} == {("1", "1", "")}

    desk.press("Ctrl+Return", "Ctrl+Return")
    rows = export()
    assert (len(rows), sum(row["any"] == "1" for row in rows), {row["subdural"] for row in rows}) == (
        64,
        len(positives),
        {"0"},
    )
    assert (positives[0]["patient_id"], positives[0]["fold"]) in {
        (row["patient_id"], row["fold"]) for row in rows
    }
    assert not any(
        b"MARKER" in str(path.relative_to(tmp_path)).encode() + path.read_bytes()
        for path in (tmp_path / "set").rglob("*.*")
    )
    largest = max(
        (s for s in read_dataset(tmp_path / "set", TASKS["hemorrhage"]) if s.mask),
        key=lambda s: s.mask().sum(),
    )
    assert np.median(largest.image().voxels[0][largest.mask()]) == pytest.approx(68, abs=1)
