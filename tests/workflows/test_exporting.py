"""The masks of all studies, at once."""

import nibabel
import numpy as np
import pytest

from tests.archives import MARKER, head_study
from viewer.formats.masks.layer import Label
from viewer.formats.table import read_table
from viewer.ui.dialogs.export_all import ExportAllDialog


@pytest.fixture
def reviewed(desk, tmp_path):
    """One study is done with a segment, one is done with none, one is in progress and one is untouched."""
    for number in range(4):
        head_study(tmp_path / "in", number, bleed=number % 2)
    desk.open(tmp_path / "in").press("B")
    desk.drag(desk.document.cursor)
    desk.editor.rename(desk.editor.segment.id, "=1+1")
    desk.drawn = desk.editor.segment.voxels.count
    desk.press("Ctrl+Return", "Ctrl+Return", "Ctrl+N")
    return desk


def export(desk, monkeypatch, save_as, out, choose=lambda dialog: None):
    monkeypatch.setattr(ExportAllDialog, "exec", lambda dialog: choose(dialog) or True)
    save_as(out)
    desk.press("Ctrl+Shift+E")


def test_the_done_studies_leave_with_their_images_and_no_identity(reviewed, monkeypatch, save_as, tmp_path):
    export(reviewed, monkeypatch, save_as, tmp_path)
    folder = tmp_path / "masks"
    rows = read_table(folder / "segments.csv", "mask")
    assert [(row.text("segment"), row.text("state")) for row in rows] == [("'=1+1", "done"), ("", "done")]
    for row, count in zip(rows, (reviewed.drawn, 0), strict=True):
        mask, image = (nibabel.load(folder / row.text(name)) for name in ("mask", "image"))
        assert np.count_nonzero(mask.dataobj) == count and np.allclose(mask.affine, image.affine)
    written = [path for path in folder.rglob("*") if path.is_file()]
    assert not any(MARKER in str(p.relative_to(folder)) or MARKER.encode() in p.read_bytes() for p in written)
    assert "Exported 2 masks" in reviewed.messages[-1]


def test_a_second_export_has_a_folder_of_its_own(reviewed, monkeypatch, save_as, tmp_path):
    def choose(dialog):
        dialog.format.setCurrentText("DICOM SEG")
        for box in (dialog.unfinished, dialog.images, dialog.sources):
            box.click()

    (tmp_path / "masks").mkdir()
    export(reviewed, monkeypatch, save_as, tmp_path, choose)
    rows = read_table(tmp_path / "masks-2" / "segments.csv", "mask")
    assert [row.text("state") for row in rows] == ["done", "done", "in progress"]
    assert not rows[1].text("mask") and rows[1].text("note").startswith("There are no segments")
    assert all(row.text("source").startswith(str(tmp_path / "in")) and not row.text("image") for row in rows)
    assert "1 series got no mask" in reviewed.messages[-1]


def test_findings_that_came_after_a_study_was_done_stay_out(reviewed, monkeypatch, save_as, tmp_path):
    reviewed.press("Ctrl+F5")
    export(reviewed, monkeypatch, save_as, tmp_path)
    rows = read_table(tmp_path / "masks" / "segments.csv", "mask")
    counts = [np.count_nonzero(nibabel.load(tmp_path / "masks" / row.text("mask")).dataobj) for row in rows]
    assert sorted(counts) == [0, reviewed.drawn] and "nobody has reviewed" in reviewed.messages[-1]


def test_a_value_means_one_thing_in_every_mask(desk, monkeypatch, save_as, tmp_path):
    for number in range(2):
        head_study(tmp_path / "in", number)
    desk.open(tmp_path / "in").press("B")
    for names in (["Catheter", "Subdural", "Subdural 2"], ["Subdural", "Drain", "Catheter"]):
        for number, name in enumerate(names):
            desk.press("Ctrl+N")
            desk.drag(desk.document.cursor + np.array([20 * number, 0, 0]))
            desk.editor.rename(desk.editor.segment.id, name)
        desk.press("Ctrl+Return")
    desk.workspace.settings.labels = [Label("Drain", 1, "#ffffff"), Label("Subdural", 5, "#ff0000")]
    export(desk, monkeypatch, save_as, tmp_path)
    rows = read_table(tmp_path / "masks" / "segments.csv", "mask")
    assert [row.number("value") for row in rows] == [2, 5, 5, 5, 1, 2]
    for mask in {row.text("mask") for row in rows}:
        labels = np.asarray(nibabel.load(tmp_path / "masks" / mask).dataobj)
        for value in (1, 2, 5):
            own = (r.number("voxels") for r in rows if (r.text("mask"), r.number("value")) == (mask, value))
            assert np.count_nonzero(labels == value) == sum(own)
