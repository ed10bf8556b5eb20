from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from algorithms.pipelines import analysis
from tests import phantoms
from tests.desk import LEFT
from tests.phantoms import BLEED_CENTRE
from viewer.reports.model_files import write_model


@pytest.fixture
def slow_model(monkeypatch):
    """The real model, behind a stage that lasts until `go` is set or the job is cancelled."""
    real, go = analysis.analyze, Event()

    def slow(*arguments, progress, **options):
        while not go.wait(0.005):
            progress.part(0, 1, "Thinking").report(0.4)
        return real(*arguments, progress=progress, **options)

    monkeypatch.setattr(analysis, "analyze", slow)
    return go


def start(desk):
    panel = desk.window.side.results
    QTest.mouseClick(panel.run, LEFT)
    desk.until(lambda: panel.stage.text() == "Thinking" and panel.cancel.isVisible())
    return panel


def is_tinted(colour):
    return max(colour) - min(colour) > 20


def test_the_main_job(desk, head_folder, slow_model):
    desk.workspace.analysis.choose_method(None)
    desk.workspace.warm_up()
    desk.open(head_folder)
    assert desk.window.status.device.text() == "Device: CPU"
    panel, before = start(desk), desk.picture()
    desk.wheel(-6)
    assert desk.pane.index == 10
    assert not np.array_equal(desk.picture(), before)
    assert (panel.progress.value(), desk.window.status.stage.text()) == (400, "Thinking")

    slow_model.set()
    desk.settle()
    table, bar = panel.tables["hemorrhage"], desk.window.area.active.bar
    assert (panel.status.text(), desk.pane.index) == ("Flagged", 10)
    assert len(table.study) == len(table.slice) == 6
    assert table.study["any"].value > 0.8

    worst = int(bar.probabilities.argmax())
    desk.click_on(bar, QPoint(10, round(bar.place_of(worst))))
    assert desk.pane.index == worst
    assert table.slice["any"].value == bar.probabilities.max() > bar.probabilities[10]
    assert is_tinted(desk.colour_at(BLEED_CENTRE))
    QTest.keyPress(desk.view, Qt.Key.Key_H)
    assert not is_tinted(desk.colour_at(BLEED_CENTRE))
    QTest.keyRelease(desk.view, Qt.Key.Key_H)
    assert is_tinted(desk.colour_at(BLEED_CENTRE))
    desk.window.side.opacity.setValue(0)
    assert not is_tinted(desk.colour_at(BLEED_CENTRE))


def test_a_cancel_leaves_the_work_untouched_and_the_next_run_works(desk, head_folder, slow_model):
    panel = start(desk.open(head_folder))
    desk.click_on(panel.cancel)
    assert (desk.segments, desk.document.work.results, desk.messages) == ((), (), [])
    slow_model.set()
    desk.click_on(panel.run)
    assert panel.status.text() == "Flagged"


def test_a_failed_job_gives_a_message_and_the_next_one_works(desk, head_folder, monkeypatch):
    panel = desk.open(head_folder).window.side.results
    with monkeypatch.context() as patch:
        patch.setattr(analysis, "analyze", lambda *_, **__: np.empty(1 << 60, np.uint8))
        desk.click_on(panel.run)
    assert desk.messages == ["The analysis failed. There is not enough memory for this."]
    assert panel.status.text() == "Not assessed"
    desk.press("F5")
    assert panel.status.text() == "Flagged"


def test_closing_during_a_job_is_clean(desk, head_folder, slow_model):
    start(desk.open(head_folder))
    assert desk.window.close()
    assert desk.workspace.jobs.active == []


def test_a_result_lands_on_the_series_that_it_was_started_on(desk, head_folder, balls_folder, slow_model):
    desk.open(head_folder, balls_folder)
    head, other = sorted(desk.workspace.library.series, key=lambda series: -series.slices)
    desk.workspace.shelf.show(head)
    document = desk.settle().document
    start(desk)
    desk.workspace.shelf.show(other)
    desk.until(lambda: desk.document is not document and desk.document.is_open)
    slow_model.set()
    desk.settle()
    assert (len(document.work.findings()), desk.document.work.results, desk.segments) == (1, (), ())


def test_a_refusal_says_why_and_can_be_overridden(desk, tmp_path):
    panel = desk.open(phantoms.save(phantoms.chest(), tmp_path)).window.side.results
    desk.workspace.analysis.choose_task("hemorrhage")
    desk.click_on(panel.run)
    assert (panel.status.text(), "no slice shows a brain" in panel.meaning.text()) == ("Not assessed", True)
    desk.click_on(panel.force)
    assert panel.status.text() == "Not assessed (forced)"


def test_undo_takes_back_the_model_and_leaves_the_strokes(desk, head_folder):
    desk.open(head_folder).press("B")
    desk.drag((-30, 0, 0), (-30, 20, 0))
    desk.drag((-40, 0, 0), (-40, 20, 0))
    (painted,) = desk.segments
    desk.press("F5")
    assert (len(desk.segments), desk.segments[0], desk.editor.segment) == (2, painted, painted)
    desk.press("Ctrl+Z")
    assert (desk.segments, desk.document.work.results) == ((painted,), ())


def test_running_again_never_overwrites_a_persons_edits(desk, head_folder):
    desk.open(head_folder).press("F5", "F5")
    (finding,) = desk.segments
    desk.click_row(desk.window.side.results.findings.list, 0)
    desk.press("E")
    desk.drag(desk.document.cursor)
    edited = desk.editor.segment
    assert edited.voxels.count < finding.voxels.count == edited.proposal.voxels.count
    assert "Against the model: Dice 0.99" in desk.window.side.segments.figures.text()
    desk.press("F5")
    assert desk.segments == (edited,)
    desk.choose("restore")
    assert desk.editor.segment.voxels == finding.voxels


def test_findings_are_split_relabelled_reviewed_by_one_key_and_merged(desk, head_folder):
    desk.open(head_folder).press("F5")
    whole = desk.editor.segment.voxels
    desk.choose("split_here")
    first, second = desk.segments
    assert (first.voxels | second.voxels, bool(first.voxels & second.voxels)) == (whole, False)
    desk.editor.relabel("hemorrhage", "subdural")
    desk.press("A")
    assert desk.editor.segment.id == second.id
    assert desk.document.geometry.voxel_at(desk.document.cursor) in second.voxels
    desk.press("R")
    assert [(s.name, s.proposal.review) for s in desk.segments] == [
        ("Subdural", "accepted"),
        ("Intraparenchymal 2", "rejected"),
    ]
    assert desk.window.side.results.meaning.text() == "Reviewed: 1 accepted, 1 rejected."
    desk.press("F5")
    assert len(desk.segments) == 2

    desk.choose("reopen")
    desk.editor.merge(first.id)
    assert [(s.voxels, s.proposal.voxels) for s in desk.segments] == [(whole, whole)]


def test_the_heat_map_shows_and_comes_back_with_the_work(new_desk, head_folder):
    first = new_desk().open(head_folder)
    first.workspace.analysis.choose_method("enhanced")
    first.press("F5")
    desk = new_desk().open(head_folder)
    desk.press("V")
    desk.go_to(BLEED_CENTRE)
    assert not is_tinted(desk.colour_at(BLEED_CENTRE))
    desk.press("Shift+A")
    assert (is_tinted(desk.colour_at(BLEED_CENTRE)), is_tinted(desk.colour_at((-40, 40, 10)))) == (
        True,
        False,
    )


def test_a_users_model_folder_can_be_loaded(desk, head_folder, save_as, tmp_path):
    save_as(tmp_path)
    desk.open(head_folder).choose("load_model")
    assert "model.json" in desk.messages[0]
    write_model(tmp_path, mine := replace(analysis.load_pipeline("hemorrhage", "paper").model, threshold=0.6))
    desk.choose("load_model")
    desk.press("F5")
    assert (desk.window.side.results.method.currentText(), desk.document.work.results[0].model) == (
        f"Yours: {tmp_path.name}",
        mine.id,
    )
