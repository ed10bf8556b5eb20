"""Every control of the panels, worked as the mouse and the keyboard work it."""

from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox, QLineEdit, QPushButton, QToolButton

from tests.phantoms import places
from viewer.jobs.lanes import Job
from viewer.model.painting import Mode
from viewer.ui.dialogs.tables import PresetsDialog
from viewer.ui.panels.tool_options import FORMS


def form(desk, name):
    return desk.window.side.segments.options.forms[name]


def ball_segment(desk):
    desk.press("G")
    desk.drag((0, 0, 0))
    desk.press("Return", "Esc")
    return desk.editor.segment


@pytest.mark.parametrize("tool", FORMS)
def test_no_control_of_a_tool_raises(balls, tool):
    """pytest-qt fails the test for an exception in a slot."""
    ball_segment(balls)
    balls.choose(f"tool.{tool}")
    panel, worked = balls.window.side.segments, 0
    for control in (
        each for kind in (QCheckBox, QComboBox, QPushButton) for each in panel.findChildren(kind)
    ):
        balls.choose(f"tool.{tool}")
        if tool == "grow":
            balls.drag((0, 0, 0))
        if control.isVisible() and control.isEnabled():
            worked += 1
            if isinstance(control, QComboBox):
                for index in reversed(range(control.count())):
                    control.activated.emit(index)
            else:
                control.click()
            balls.settle()
    assert worked >= 4 and not balls.messages


def test_only_the_ticked_clusters_are_kept(balls):
    balls.tools.clusters.count = 3
    balls.press("C")
    for box in form(balls, "fcm").kept[:2]:
        QTest.mouseClick(box, Qt.MouseButton.LeftButton, pos=box.rect().adjusted(6, 8, 0, 0).topLeft())
    balls.settle().press("Return")
    assert len(balls.segments) == 1 and np.array_equal(balls.mask(), balls.document.volume.voxels == 200)


def test_a_typed_number_counts_without_enter(balls):
    balls.press("T")
    window, picker = balls.pane.window, form(balls, "threshold").range
    balls.type_in(picker.low, "61\t79")
    assert (picker.low.text(), picker.high.text()) == ("61", "79")
    balls.click_through_window(form(balls, "threshold").new)
    assert np.array_equal(balls.mask(), balls.document.volume.voxels == 70) and balls.pane.window == window

    panel = balls.window.side.segments
    balls.type_in(panel.distance, "6")
    balls.click_through_window(next(b for b in panel.findChildren(QPushButton) if b.text() == "Grow"))
    assert places(balls.document.geometry)[balls.mask()][:, 1].max() == pytest.approx(16, abs=1)
    balls.press("T")
    assert (balls.tools.name, picker.low.value(), picker.high.value()) == ("threshold", 61, 79)


def test_a_name_that_is_being_typed_outlasts_changes_to_its_list(balls):
    segment, rows = ball_segment(balls), balls.window.side.segments.list
    balls.press("F2")
    QTest.keyClicks(balls.window.focusWidget(), "Left ")
    # As when its volume has been measured, and then when findings arrive.
    balls.editor.toggle("filled", segment)
    balls.settle()
    balls.document.edit("Add", lambda work: work.with_segments(replace(segment, id="other", value=9)))
    QTest.keyClicks(balls.settle().window.focusWidget(), "kidney")
    balls.press("Return")
    assert [each.name for each in balls.segments] == ["Left kidney", segment.name]
    assert [rows.topLevelItem(n).text(0) for n in (0, 1)] == ["Left kidney", segment.name]


def test_a_small_window_keeps_its_size_and_shows_the_name_that_is_typed(balls):
    ball_segment(balls)
    done = Event()
    balls.window.resize(*(size := (910, 480)))
    balls.press("T", "F2")
    assert not balls.window.focusWidget().visibleRegion().isEmpty()
    assert form(balls, "threshold").add.text() == "Add to Grown region"
    balls.press("Esc")
    balls.drag((0, 0, 0))
    balls.workspace.jobs.tools.submit(Job("A job with a long title " * 3, lambda _: done.wait(30)))
    balls.until(balls.window.status.cancel.isVisible)
    QApplication.processEvents()
    grown = balls.window.size().toTuple()
    done.set()
    assert grown == size


def test_putting_a_tool_down_takes_its_hint_along(balls):
    balls.press("M")
    balls.drag((-10, 0, 0), (10, 0, 0))
    balls.press("Esc")
    assert balls.hint == balls.tools.all["read"].hint


def test_a_backspace_too_many_deletes_nothing(balls):
    segment = ball_segment(balls)
    balls.press("L")
    balls.drag((15, 15, 0))
    balls.press("Backspace", "Backspace", "Esc", "Backspace")
    assert balls.segments == (segment,)


@pytest.mark.parametrize("degrees", [0, 35])
def test_a_split_follows_the_plane_in_view(balls, degrees):
    whole = ball_segment(balls).voxels
    balls.go_to((0, 0, 0))
    if degrees:
        balls.pane.tilt(np.array([0.0, 1, 0]), np.radians(degrees))
    balls.settle().choose("split_here")
    first, second = (
        places(balls.document.geometry)[balls.mask(s)] @ balls.pane.stack.normal for s in balls.segments
    )
    assert first.max() < second.min() and 0 <= first.max() < 1.5
    assert balls.segments[0].voxels | balls.segments[1].voxels == whole
    balls.choose("between")
    assert ("own planes" in balls.hint) == bool(degrees)


def test_an_export_that_is_not_answered_says_so(balls, head_folder, tmp_path):
    ball_segment(balls)
    balls.workspace.exchange.export_mask(tmp_path / "a.dcm", "seg")
    assert balls.settle().messages[0].startswith("Not exported yet")
    balls.press("Ctrl+N")
    balls.answer("Export")
    assert (tmp_path / "a.dcm").exists()
    balls.workspace.exchange.export_mask(tmp_path / "b.dcm", "seg")
    balls.settle().open(head_folder)
    assert "not exported" in balls.hint and not (tmp_path / "b.dcm").exists()


def test_the_next_run_goes_on_where_the_last_was(new_desk, balls_folder, save_as, tmp_path):
    desk = new_desk().open(balls_folder)
    desk.press("B", "]", "Up", "Up", "Up", "Up")
    desk.drag((0, 0, 12))
    index, diameter = desk.pane.index, desk.tools.tip.diameter
    desk.window.side.segments.rule.activated.emit(1)
    save_as(tmp_path / "out" / "a.nii.gz")
    desk.press("Ctrl+E")
    desk.close()

    desk, suggested = new_desk().open(balls_folder), save_as("")
    assert (desk.pane.index, desk.tools.tip.diameter, desk.editor.rule.mode) == (index, diameter, Mode.SPARE)
    desk.press("Ctrl+E")
    assert suggested[-1].startswith(str(tmp_path / "out"))
    desk.choose("clear_history")
    desk.press("Ctrl+E")
    assert not suggested[-1].startswith(str(tmp_path))


def test_a_narrow_window_keeps_every_drawing_tool_in_reach(balls):
    def shown():
        buttons = balls.window.toolbar.findChildren(QToolButton)
        return {button.defaultAction() for button in buttons if button.isVisible()}

    actions = balls.window.menus.actions
    balls.window.resize(910, 512)
    balls.settle()
    assert {actions["tool.brush"], actions["tool.fcm"]} <= shown() and actions["tool.pan"] not in shown()
    balls.window.resize(1360, 800)
    balls.settle()
    assert actions["tool.pan"] in shown()


def test_what_is_typed_after_add_names_the_new_row(balls):
    balls.choose("presets")
    dialog = balls.window.findChild(PresetsDialog)
    before = dialog.rows()
    balls.click_on(next(b for b in dialog.findChildren(QPushButton) if b.text().startswith("Add")))
    QTest.keyClicks(dialog.table.findChild(QLineEdit), "Angio")
    assert dialog.rows()[:-1] == before and dialog.rows()[-1][0] == "Angio"


def test_clusters_that_are_confirmed_while_they_are_computed_are_kept(balls):
    balls.tools.clusters.count = 3
    balls.press("C")
    form(balls, "fcm").fuzziness.setValue(2.5)
    form(balls, "fcm").new.click()
    assert len(balls.settle().segments) == 3


def test_a_folder_that_is_typed_is_the_one_chosen(balls, tmp_path):
    (wanted := tmp_path / "a" / "out").mkdir(parents=True)

    def type_path():
        dialog = QApplication.activeModalWidget()
        dialog.activateWindow()
        QTest.qWaitForWindowActive(dialog)
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setFocus()
        QTest.keyClicks(field, str(wanted), delay=3)
        dialog.accept()

    QTimer.singleShot(100, type_path)
    assert balls.window.prompts.folder("Choose") == wanted
