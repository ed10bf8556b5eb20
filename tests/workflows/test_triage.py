"""A folder is analyzed behind the reader's back, sorted, reviewed and reported."""

import shutil
import threading

import pypdf
import pytest
from PySide6.QtWidgets import QApplication

from algorithms.progress import SILENT
from tests import phantoms
from tests.archives import MARKER, head_study, mixed_archive
from viewer.formats.write import write_labels
from viewer.jobs.lanes import Job
from viewer.jobs.triage import Choice
from viewer.model.batch import Batch


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return mixed_archive(tmp_path_factory.mktemp("archive"))


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heads")
    for number in (1, 2):
        head_study(folder, number, bleed=number == 2)
    return folder


def listed(desk):
    """What each study's row says, from the top."""
    browser = desk.window.browser
    patients = (browser.tree.topLevelItem(n) for n in range(browser.tree.topLevelItemCount()))
    return [
        browser.rows.verdict(item.child(0).entry)[0].split(" ")[0]
        for item in patients
        if item.entry.kind == "patient"
    ]


def test_a_folder_is_triaged_sorted_and_kept(new_desk, archive, monkeypatch):
    desk = new_desk().open(archive)
    desk.click_on(desk.window.browser.analyze_all)
    assert listed(desk) == ["Nothing", "Hemorrhage", "Tumor", "Not"]
    assert desk.window.side.results.status.text() == "Nothing flagged" and "2 results flagged" in desk.hint
    rows = {
        item.entry.title: desk.window.browser.rows.explanation(item.entry)
        for item in desk.window.browser.items.values()
    }
    assert "soft kernel" in rows["Plain"] and "Another series suits better" in rows["Bone"]
    desk.click_on(desk.window.browser.order)
    assert listed(desk)[2:] == ["Not", "Nothing"]
    desk.click_on(desk.window.browser.order)
    desk.close()

    monkeypatch.setattr("algorithms.pipelines.analysis.analyze", None)
    desk = new_desk().open(archive)
    desk.click_on(desk.window.browser.analyze_all)
    assert listed(desk) == ["Nothing", "Hemorrhage", "Tumor", "Not"]
    desk.click_row(desk.window.browser.tree, desk.window.browser.tree.topLevelItem(1).child(0))
    assert desk.document.series.description == "Plain" and desk.editor.segment.undecided
    assert desk.document.geometry.voxel_at(desk.document.cursor) in desk.editor.segment.voxels

    desk.workspace.forget(desk.workspace.library.study_of(desk.document.series))
    desk.settle().open(archive)
    assert listed(desk)[1] == ""


def test_results_of_another_model_are_stale_and_run_again(new_desk, heads, monkeypatch):
    desk = new_desk().open(heads)
    desk.choose("analyze_all")
    desk.close()
    monkeypatch.setattr("viewer.model.analysis.model_id", lambda *_: "newer")
    desk = new_desk().open(heads)
    assert listed(desk) == ["Stale:"] * 2 and "stale" in desk.window.side.results.warnings.text()
    before = desk.document.work.results
    desk.choose("analyze_all")
    assert desk.document.work.results != before


def test_the_users_own_job_goes_first_and_cancel_stops_the_rest(desk, heads, monkeypatch):
    from algorithms.pipelines import analysis

    real, order, gate = analysis.analyze, [], threading.Event()

    def held(*arguments, progress, **options):
        order.append("study")
        while not gate.wait(0.002):
            progress.check()
        return real(*arguments, progress=progress, **options)

    monkeypatch.setattr(analysis, "analyze", held)
    desk.open(heads).workspace.backlog.start()
    desk.until(lambda: order and desk.window.status.cancel.isVisible())
    desk.click_on(desk.window.status.cancel)
    assert not desk.workspace.backlog.is_running and listed(desk) == ["", ""]

    desk.workspace.backlog.start()
    desk.until(lambda: len(order) == 2)
    desk.workspace.jobs.algorithms.submit(Job("Mine", lambda _: (order.append("mine"), gate.set())))
    desk.settle()
    assert order[1:] == ["study", "mine", "study", "study"] and listed(desk) == ["Nothing", "Hemorrhage"]


def test_a_batch_opens_for_review_even_after_its_images_have_moved(new_desk, heads, tmp_path):
    data, out = shutil.copytree(heads, tmp_path / "in"), tmp_path / "out"
    Batch(out, {"hemorrhage": Choice("paper")}).run(
        data, lambda work: enumerate(piece() for piece in work), SILENT
    )
    moved = data.rename(tmp_path / "moved")
    desk = new_desk().open(out)
    assert "have moved" in desk.messages[0]
    desk.open(out, moved)
    assert listed(desk) == ["Hemorrhage", "Nothing"] and desk.editor.segment.undecided
    desk.press("A")
    desk.close()

    moved.rename(data)
    desk = new_desk().open(out)
    assert [segment.undecided for segment in desk.segments] == [False]


def test_reports_leave_the_window_as_text_pdf_and_dicom(desk, head_folder, save_as, tmp_path):
    desk.open(head_folder).press("F5", "A", "Ctrl+Shift+P")
    assert "1 accepted" in QApplication.clipboard().text() and "MARKER" not in QApplication.clipboard().text()
    suggested = save_as(tmp_path / "a")
    desk.press("Ctrl+P")
    (page,) = pypdf.PdfReader(tmp_path / "a.pdf").pages
    assert len(page.images) == 1 and MARKER not in page.extract_text() + suggested[0]
    save_as(tmp_path / "b.dcm")
    desk.press("Ctrl+P")
    assert "identity" in desk.messages[-1] and not (tmp_path / "b.dcm").exists()
    desk.answer("Save")
    assert (tmp_path / "b.dcm").exists() and (tmp_path / "b-seg.dcm").exists()


def test_a_review_shows_in_the_list_and_the_report_and_comes_before_done(desk, heads):
    desk.open(heads).press("Ctrl+F5", "Ctrl+PgDown", "Ctrl+Return")
    assert "accept or reject" in desk.hint and desk.document.work.state == "to do"
    desk.press("R", "Ctrl+Shift+P")
    assert (
        listed(desk) == ["Nothing", "Findings"]
        and "but the user rejected all" in QApplication.clipboard().text()
    )

    desk.press("Ctrl+PgUp", "B")
    desk.drag(desk.document.cursor)
    desk.editor.relabel("hemorrhage", "subdural")
    assert listed(desk.settle())[0] == "Marked"


def test_a_batch_asks_before_it_replaces_the_result_of_another_model(desk, heads, tmp_path):
    Batch(tmp_path, {"hemorrhage": Choice()}).run(
        heads, lambda work: enumerate(each() for each in work), SILENT
    )
    desk.open(heads).press("Ctrl+PgDown", "F5", "Ctrl+PgUp")
    desk.open(tmp_path)
    assert desk.document.work.results[0].method == "paper"
    desk.answer("Use the batch's")
    assert desk.document.work.results[0].method == "enhanced"


def test_a_listed_mask_goes_to_the_series_that_it_fits(desk, tmp_path):
    for name, size in (("a.nii", 40), ("b.nii", 50)):
        volume = phantoms.head(phantoms.grid((8, size, size), (5, 200 / size, 200 / size)))
        phantoms.save(volume, tmp_path / name)
    write_labels(tmp_path / "mask.nii", phantoms.ball(volume.geometry, (0, 0, 0), 30), volume.geometry)
    browser = desk.open(tmp_path).window.browser
    desk.click_row(browser.tree, browser.items["mask", 0])
    assert (desk.document.series.files[0].name, len(desk.segments)) == ("b.nii", 1)
