import shutil
from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from scipy.spatial.transform import Rotation

from tests import phantoms
from tests.desk import LEFT, PLAIN, SHIFT
from tests.dicom_files import new_uid, ramp, write_series
from tests.phantoms import BLEED_CENTRE, grid
from viewer.formats.loading import SliceLoading
from viewer.formats.scan import scan
from viewer.jobs.triage import Verdict
from viewer.ui.dialogs.tags import TagsDialog
from viewer.ui.view.captions import warnings_of


@pytest.fixture
def archive(tmp_path):
    ann = {"PatientName": "Müller^Ann", "PatientID": "MARKERID", "SpecificCharacterSet": "ISO_IR 100"}
    thin = [(0, 0, z) for z in range(20)]
    write_series(tmp_path / "ann", SeriesDescription="Thick", SeriesNumber=1, **ann)
    write_series(
        tmp_path / "ann", ramp(20), origins=thin, series="b", SeriesDescription="Thin", SeriesNumber=2, **ann
    )
    write_series(
        tmp_path / "zed",
        ramp() + 1,
        series="c",
        SeriesDescription="<b>Chest</b>",
        PatientName="Zed",
        PatientID="2",
        StudyInstanceUID=new_uid("other"),
    )
    (tmp_path / "empty.dcm").touch()
    return tmp_path


def rows(desk, kind):
    return {item.entry.title: item for item in desk.window.browser.items.values() if item.entry.kind == kind}


def test_a_mixed_folder_is_listed_searched_and_opened(desk, archive):
    browser = desk.open(archive).window.browser
    assert browser.isVisible()
    assert (list(rows(desk, "series")), desk.document.series.description) == (
        ["Thick", "Thin", "<b>Chest</b>"],
        "Thick",
    )
    assert rows(desk, "file")["empty.dcm"].entry.detail == "The file is empty."
    assert all(thumbnail.shades.any() for thumbnail in desk.workspace.library.thumbnails.known.values())
    assert len(desk.workspace.library.thumbnails.known) == 3

    desk.press("PgDown", "PgDown")
    assert (desk.document.series.description, desk.hint) == ("Thin", "This is the last series of this study.")
    desk.click_row(browser.tree, rows(desk, "series")["<b>Chest</b>"])
    assert desk.document.series.patient.name == "Zed"
    desk.click_on(browser.search)
    QTest.keyClicks(browser.search, "muller thi N")
    assert (sorted(rows(desk, "series")), desk.tools.name) == (["Thick", "Thin"], "read")


def test_the_header_can_be_searched(desk, archive):
    desk.open(archive).press("Ctrl+T")
    dialog = desk.window.findChild(TagsDialog)
    dialog.search.setText("series desc")
    assert [dialog.rows.index(0, column).data() for column in (0, 2)] == ["Series Description", "Thick"]


def test_a_drop_opens_and_bad_input_loses_nothing(desk, archive):
    def drop(path):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path)])
        desk.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, PLAIN))
        desk.settle()

    drop(archive / "zed")
    drop(archive / "empty.dcm")
    assert desk.messages == [f"{archive / 'empty.dcm'}: The file is empty."]
    assert (desk.document.series.patient.name, len(desk.workspace.library.series)) == ("Zed", 1)


def test_the_middle_slice_shows_while_the_rest_is_read(desk, balls_folder, monkeypatch):
    go, finish = Event(), SliceLoading.finish
    monkeypatch.setattr(SliceLoading, "finish", lambda *arguments: go.wait(30) and finish(*arguments))
    desk.workspace.navigator.open([balls_folder])
    desk.until(lambda: desk.document and desk.view.shows_image)
    assert (desk.colour_at((20, 0, 0)), desk.document.ready.sum()) == ([255] * 3, 1)
    desk.wheel(1)
    assert (desk.pane.index, desk.pane.is_drawable) == (11, False)
    go.set()
    assert desk.settle().colour_at((20, 0, 3)) == [255] * 3


def test_a_file_that_has_changed_is_read_again(desk, tmp_path):
    for volume in (phantoms.chest(), replace(phantoms.chest(), voxels=phantoms.chest().voxels + 7)):
        assert (
            desk.open(phantoms.save(volume, tmp_path / "a.nii")).document.volume.voxels.max()
            == volume.voxels.max()
        )


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_series_is_never_edited_before_its_folder_is_listed_whole(desk, tmp_path, monkeypatch, cancelled):
    files, go = write_series(tmp_path), Event()

    def slow_scan(paths, progress, on_found, remember):
        on_found(scan(files[:4]))
        while not go.wait(0.005):
            progress.check()
        return scan(paths, progress, on_found=on_found)

    monkeypatch.setattr("viewer.model.library.scan", slow_scan)
    desk.workspace.navigator.open([tmp_path])
    desk.until(lambda: desk.workspace.library.series)
    desk.workspace.shelf.show(desk.workspace.library.series[0])
    desk.until(lambda: desk.document and desk.document.is_open and desk.window.status.cancel.isVisible())
    assert (desk.editor.document, "may lack slices" in warnings_of(desk.pane)[0]) == (None, True)
    if cancelled:
        desk.click_on(desk.window.status.cancel)
        assert desk.editor.document is None
    go.set()
    desk.open(tmp_path) if cancelled else desk.settle()
    assert desk.editor.document.geometry.shape[0] == 10


def test_a_missing_slice_is_said_on_the_image(desk, tmp_path):
    write_series(tmp_path)[4].unlink()
    assert "gap" in " ".join(warnings_of(desk.open(tmp_path).pane))


def test_recent_studies_reopen_and_forgetting_asks_before_it_deletes_edits(new_desk, archive, home):
    first = new_desk().open(archive / "ann")
    first.press("Ctrl+N")
    first.close()
    desk = new_desk()
    desk.click_on(desk.window.welcome.recent[0])
    assert len(desk.segments) == 1

    desk.window.prompts.confirm = lambda *_: False
    desk.choose("forget")
    assert len(desk.segments) == 1
    desk.window.prompts.confirm = lambda *_: True
    desk.choose("forget")
    assert (desk.document, desk.workspace.library.recent.entries) == (None, [])
    assert not any(
        b"MARKERID" in path.read_bytes() or "ann" in path.read_text()
        for path in home.rglob("*.json")
        if path.name != "settings.json"
    )
    assert desk.open(archive / "ann").segments == ()


def test_series_of_one_frame_scroll_together_by_position(desk, archive):
    desk.open(archive).press("Ctrl+3", "Shift+Y", "+")
    thick, thin = desk.views.panes
    desk.wheel(2)
    assert (thick.index, thin.index, desk.window.banner.isVisible()) == (7, 14, False)
    assert thin.scale == pytest.approx(thick.scale)

    desk.activate(1)
    desk.click_row(desk.window.browser.tree, rows(desk, "series")["<b>Chest</b>"])
    desk.wheel(1)
    assert (thick.index, desk.window.banner.isVisible()) == (7, True)


def test_a_prior_is_labelled_and_aligned(desk, tmp_path):
    now, shift = phantoms.head(grid((36, 100, 100), (4.5, 2.2, 2.2))), np.array([10.0, -20.0, 90.0])
    phantoms.save(now, tmp_path / "now", StudyDate="20250601")
    then = replace(now, geometry=replace(now.geometry, origins=now.geometry.origins + shift))
    phantoms.save(
        then,
        tmp_path / "then",
        series="b",
        StudyInstanceUID=new_uid("old"),
        FrameOfReferenceUID=new_uid("old frame"),
    )
    desk.open(tmp_path).press("Ctrl+3")
    current, prior = desk.views.documents
    assert (current.series.study.date, desk.views.is_prior(prior), desk.views.is_prior(current)) == (
        "2025-06-01",
        True,
        False,
    )

    desk.choose("align")
    desk.go_to(BLEED_CENTRE)
    assert prior.cursor == pytest.approx(BLEED_CENTRE + shift, abs=1)
    desk.press("Y")
    prior.move_cursor(BLEED_CENTRE + shift + (0, 0, 9))
    desk.choose("align_by_hand")
    desk.go_to((0, 0, 0))
    assert prior.cursor == pytest.approx(np.add(shift, (0, 0, 9)))


@pytest.mark.parametrize("keys", [[], ["Shift+H", "+"], ["Alt+3", "Shift+R"]])
def test_a_held_key_puts_the_prior_on_the_same_pixels_and_no_stroke_lands_behind_it(desk, tmp_path, keys):
    now, turn = phantoms.head(grid((54, 100, 100), (3, 2.2, 2.2))), Rotation.from_euler("xz", (6, 20), True)
    phantoms.save(now, tmp_path / "now", StudyDate="20250601")
    then = phantoms.moved(phantoms.head(now.geometry, bleed=False), turn, (10, -20, 90))
    uids = {"StudyInstanceUID": new_uid("old"), "FrameOfReferenceUID": new_uid("old frame")}
    phantoms.save(then, tmp_path / "then", series="b", **uids)
    desk.open(tmp_path).press("Ctrl+3")
    assert not desk.window.menus.actions["swap"].isEnabled()
    desk.choose("align")
    desk.activate(0)
    desk.go_to(BLEED_CENTRE)
    desk.press(*keys, "Shift+T", "Shift+X", "B")
    own, bleed = desk.picture(), desk.colour_at(BLEED_CENTRE)

    QTest.keyPress(desk.view, Qt.Key.Key_C, SHIFT)
    assert desk.settle().colour_at(BLEED_CENTRE)[0] < bleed[0] - 50
    assert np.corrcoef(own.ravel(), desk.picture().ravel())[0, 1] > 0.9
    # Shift comes up first, and the key repeats without it.
    QTest.keyPress(desk.window.windowHandle(), Qt.Key.Key_C)
    QTest.keyRelease(desk.view, Qt.Key.Key_C)
    assert np.array_equal(desk.settle().picture(), own) and desk.tools.name == "brush"

    desk.choose("swap")
    desk.drag(BLEED_CENTRE)
    assert not desk.views.swapped and not any(each.work.segments for each in desk.views.documents)


def test_an_aligned_prior_steps_through_the_same_planes_and_says_where_it_ends(desk, tmp_path):
    now, turn = phantoms.head(grid((36, 100, 100), (4.5, 2.2, 2.2))), Rotation.from_euler("x", 12, True)
    phantoms.save(now, tmp_path / "now", StudyDate="20250601")
    then = phantoms.head(grid((20, 100, 100), (4.5, 2.2, 2.2), tilt=10))
    uids = {"StudyInstanceUID": new_uid("old"), "FrameOfReferenceUID": new_uid("old frame")}
    phantoms.save(phantoms.moved(then, turn, (0, 0, 50)), tmp_path / "then", series="b", **uids)
    desk.open(tmp_path).press("Ctrl+3")
    desk.choose("align")
    current, prior = desk.views.panes
    desk.activate(1)
    first = current.index
    for steps in (1, 2, 3):
        desk.press("Up")
        assert (current.index - first, current.cut.distance(current.document.cursor)) == pytest.approx(
            (steps, 0), abs=1e-6
        )
    assert (prior.title, warnings_of(prior)) == ("Axial, matched", [])
    desk.activate(0)
    desk.press("End")
    assert "outside this series" in warnings_of(prior)[0]
    desk.choose("unalign")
    assert not warnings_of(prior)


def test_the_worklist(desk, archive):
    library = desk.open(archive).workspace.library

    def states():
        return [library.worklist.state_of(study) for study in library.studies()]

    desk.press("Ctrl+N")
    assert states() == ["in progress", "to do"]
    desk.press("PgDown", "Ctrl+Return")
    assert (states(), desk.document.series.patient.name) == (["done", "to do"], "Zed")
    desk.press("Ctrl+PgUp")
    assert desk.window.side.state.currentText() == "Done"


def test_work_comes_back_after_the_folder_has_moved(new_desk, archive):
    first = new_desk().open(archive / "zed")
    first.press("Ctrl+N")
    work = first.document.work
    first.close()
    shutil.move(archive / "zed", archive / "新しい folder")
    assert new_desk().open(archive / "新しい folder").document.work == work


def test_a_long_list_keeps_its_order_and_folds_through_results_and_searches(desk, tmp_path):
    phantoms.save(phantoms.head(grid((4, 16, 16), (5, 9, 9))), tmp_path / "0.nii")
    for number in range(1, 60):
        shutil.copy(tmp_path / "0.nii", tmp_path / f"{number}.nii")
    library, browser = desk.open(tmp_path).workspace.library, desk.window.browser

    def shown():
        return [browser.tree.topLevelItem(n) for n in range(browser.tree.topLevelItemCount())]

    desk.choose("by_suspicion")
    (folded := shown()[40]).setExpanded(False)
    for series, status in ((library.series[40], "flagged"), (library.series[0], "nothing_flagged")):
        library.worklist.note_verdict(series, Verdict(status, task="hemorrhage", probability=0.5))
        desk.settle()
    assert [row.entry.key[1] for row in shown()] == [series.patient.key for series in library.series]
    assert shown()[0] is folded and [row.isExpanded() for row in shown()[:2]] == [False, True]
    for search, count in (("17", 1), ("", 60)):
        browser.search.setText(search)
        assert len(shown()) == count and len(browser.items) == 3 * count
