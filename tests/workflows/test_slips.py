"""Things done in an odd order, or by a slip of the hand, must not cost work or give a wrong file."""

import shutil

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QLabel

from tests import phantoms
from tests.desk import PLAIN
from tests.phantoms import ball, grid
from viewer.formats.masks.read import read_mask
from viewer.formats.write import write_labels
from viewer.model.painting import Mode, Rule

ORIGIN = (0, 0, 0)


def dot(desk, point=ORIGIN):
    desk.press("B")
    desk.drag(point)
    return desk.editor.segment


def test_the_review_buttons_never_cover_the_findings(desk, head_folder):
    desk.open(head_folder).window.resize(1366, 600)
    desk.press("F5")
    findings = desk.window.side.results.findings.list
    others = [
        child for child in findings.parent().children() if child.isWidgetType() and child is not findings
    ]
    assert len(others) >= 4
    assert not any(findings.geometry().intersects(other.geometry()) for other in others)


def test_undoing_a_review_returns_to_its_finding_and_renaming_takes_its_class(desk, head_folder):
    desk.open(head_folder).press("F5")
    desk.choose("split_here")
    first = desk.editor.segment
    desk.press("R", "Ctrl+Z")
    assert (desk.editor.segment, desk.hint) == (first, "Undid: reject finding.")
    desk.editor.rename(first.id, "Calcification")
    assert (first.category, desk.editor.segment.category) == ("intraparenchymal", "")


def test_an_export_holds_the_segments_as_they_are_when_it_is_confirmed(balls, save_as, tmp_path):
    balls.editor.add([(None, dot(balls).voxels)])
    save_as(tmp_path / "mask.nii")
    balls.press("Ctrl+E", "Del")
    balls.answer("Export")
    assert [layer.label.name for layer in read_mask(tmp_path / "mask.nii", balls.document.series).layers] == [
        "Segment 1"
    ]


def test_a_question_about_a_series_goes_when_the_series_does(balls, head_folder, tmp_path):
    other, document = grid((30, 30, 30), (1.3, 1.3, 1.3)), balls.document
    write_labels(tmp_path / "mask.nii", ball(other, (0, 0, 12), 4).view(np.uint8), other)
    balls.open(tmp_path / "mask.nii")
    assert (len(balls.messages), round(document.cursor[2])) == (1, 12)
    balls.open(head_folder)
    assert (balls.messages, document.preview, document.work.segments) == ([], None, ())


def test_the_same_mask_again_does_not_cover_its_corrections(balls, tmp_path):
    geometry = balls.document.geometry
    write_labels(tmp_path / "mask.nii", ball(geometry, ORIGIN, 10).view(np.uint8), geometry)
    balls.open(tmp_path / "mask.nii").press("E")
    balls.drag(ORIGIN)
    corrected = balls.segments
    assert (len(corrected), balls.open(tmp_path / "mask.nii").segments) == (1, corrected)


def test_an_older_project_asks_before_it_joins_newer_work(balls, save_as, tmp_path):
    old = dot(balls)
    save_as(tmp_path / "old.tomolens")
    balls.press("Ctrl+S")
    new = dot(balls, (15, 0, 0))
    balls.press("Ctrl+I")
    assert balls.segments == (new,)
    balls.answer("Keep both")
    assert [(s.name, s.value, s.voxels) for s in balls.segments] == [
        ("Segment 1", 1, new.voxels),
        ("Segment 1 (other copy)", 2, old.voxels),
    ]


def test_delete_takes_only_what_was_handled_last(balls):
    segment = dot(balls)
    balls.press("L")
    for corner in ((5, 5, 0), (15, 5, 0), (15, 15, 0)):
        balls.drag(corner)
    balls.press("Backspace", "Return", "M")
    balls.drag((-10, -20, 0), (0, -20, 0))
    balls.press("Del", "Del")
    assert (balls.segments, balls.document.work.measurements) == ((segment,), ())
    balls.press("Ctrl+Z")
    dot(balls, (15, 0, 0))
    balls.press("Del")
    assert (balls.segments, len(balls.document.work.measurements)) == ((), 1)


def test_a_threshold_obeys_the_rule_and_enter_overwrites_nothing(balls):
    segment = dot(balls, (9, 0, 0))
    expected = balls.mask() & ball(balls.document.geometry, ORIGIN, 10)
    balls.editor.rule = Rule(Mode.INSIDE, segment.id)
    balls.press("T")
    assert len(set(balls.colour_at((-3, 3, 0)))) == 1
    balls.press("Return")
    assert (balls.segments[0], np.array_equal(balls.mask(balls.segments[1]), expected)) == (segment, True)


@pytest.mark.parametrize("tool", ["B", "M"])
def test_changing_plane_ends_a_gesture_where_it_was(balls, tool):
    balls.press(tool)
    balls.drag((-10, 5, 0), (0, 5, 0), release=False)
    balls.press("Alt+4")
    work = balls.document.work
    for kind in (QEvent.Type.MouseMove, QEvent.Type.MouseButtonRelease):
        balls.mouse(kind, (300, 100))
    assert balls.document.work is work
    if tool == "B":
        assert work.segments[0].voxels.region().box[0] == slice(10, 11)
    else:
        assert work.measurements[0].figures(balls.document.volume) == {"length": pytest.approx(10)}


def test_forgetting_finds_work_that_was_saved_before_a_move(desk, balls_folder, tmp_path):
    dot(desk.open(phantoms.save(phantoms.chest(), tmp_path / "old.nii")), (0, 0, 4))
    shutil.move(tmp_path / "old.nii", tmp_path / "new.nii")
    asked = []
    desk.window.prompts.confirm = lambda *question: asked.append(question) or True
    desk.open(balls_folder, tmp_path / "new.nii").window.requests.forget(desk.workspace.library.series[1:])
    desk.settle()
    assert (len(asked), desk.open(tmp_path / "new.nii").segments) == (1, ())


def test_the_wheel_does_not_change_the_status(balls):
    box, at = balls.window.side.state, QPointF(5, 5)
    QApplication.sendEvent(
        box,
        QWheelEvent(
            at,
            at,
            QPoint(),
            QPoint(0, -120),
            Qt.MouseButton.NoButton,
            PLAIN,
            Qt.ScrollPhase.NoScrollPhase,
            False,
        ),
    )
    assert balls.settle().document.work.state == "to do"


def test_drawing_or_escape_stops_the_cine(balls):
    balls.press("S", "Esc")
    assert not balls.window.cine.playing
    balls.press("B", "S")
    balls.drag(ORIGIN, (9, 0, 0))
    assert not balls.window.cine.playing


def test_a_comparison_comes_back_after_a_look_at_three_planes(desk, head_folder, tmp_path):
    desk.open(head_folder, phantoms.save(phantoms.chest(), tmp_path / "chest.nii"))
    desk.workspace.navigator.show_beside(desk.workspace.library.series[1])
    pair = desk.settle().views.documents
    desk.press("Ctrl+2", "Ctrl+3")
    assert (len(pair), desk.views.documents) == (2, pair)


@pytest.mark.parametrize("name", ["SMITH: John", "SMITH holds x. y", "SMITH"])
def test_with_details_hidden_a_message_names_no_file(balls, tmp_path, name):
    (folder := tmp_path / name).mkdir()
    for file in ("a.nii", "b.tomolens"):
        (folder / f"{name}{file}").write_text("broken")
        balls.workspace.exchange.import_file(folder / f"{name}{file}")
    balls.open(folder)
    assert [name in text for text in balls.messages] == [True] * 3
    balls.press("Shift+P")
    shown = " ".join(label.text() for label in balls.window.messages.findChildren(QLabel))
    assert "SMITH" not in shown and "John" not in shown
    assert "not a whole Tomolens project" in shown and "holds no image" in shown


def test_a_failed_import_goes_with_its_series_and_a_failed_save_stays(balls, head_folder, tmp_path):
    dot(balls)
    (broken := tmp_path / "mask.nii").write_text("broken")
    balls.workspace.exchange.import_file(broken)
    balls.workspace.exchange.save_project(broken / "a.tomolens")
    assert len(balls.settle().messages) == 2
    assert [text.split(".")[0] for text in balls.open(head_folder).messages] == ["Saving the project failed"]


def test_a_finding_does_not_take_the_colour_of_what_was_drawn_before(desk, head_folder):
    drawn = dot(desk.open(head_folder))
    desk.press("F5")
    assert len(desk.segments) > 1 and drawn.colour not in [each.colour for each in desk.segments[1:]]
