import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from tests.desk import CTRL
from tests.phantoms import ball, places
from viewer.ui.dialogs.tables import LabelsDialog
from viewer.ui.panels.segments import LOCKED, VISIBLE

ORIGIN = (0, 0, 0)
SQUARE = [(-5.2, -5.2, 0), (5.2, -5.2, 0), (5.2, 5.2, 0), (-5.2, 5.2, 0)]


def form(desk, name):
    return desk.window.side.segments.options.forms[name]


def pick(combo, index):
    combo.setCurrentIndex(index)
    combo.activated.emit(index)


def near(desk, centre, radius):
    return ball(desk.document.geometry, centre, radius)


def on_cut(desk):
    return np.abs(desk.pane.cut.distance(places(desk.document.geometry))) < 0.01


@pytest.mark.parametrize("plane", ["Alt+2", "Alt+3", "Alt+4"])
def test_the_brush_is_round_in_millimetres_and_matches_its_outline(balls, plane):
    balls.press(plane, "B")
    form(balls, "brush").diameter.setValue(10.2)
    balls.drag(ORIGIN)
    assert np.array_equal(balls.mask(), near(balls, ORIGIN, 5.1) & on_cut(balls))
    assert np.linalg.norm(balls.tools.current.sketches(balls.pane)[0].points, axis=1) == pytest.approx(5.1)
    pick(form(balls, "brush").shape, 1)
    balls.drag(ORIGIN)
    assert np.array_equal(balls.mask(), near(balls, ORIGIN, 5.1))


def test_a_stroke_is_one_step_and_escape_takes_back_one_under_way(balls):
    balls.press("B", "]", "[")
    balls.drag((-20, 0, 0), (0, 10, 0), (20, 0, 0))
    painted = balls.mask()
    balls.drag((0, -20, 0), (9, -20, 0), release=False)
    balls.press("Esc")
    assert np.array_equal(balls.mask(), painted)
    balls.press("E")
    balls.drag((0.1, 10.1, 0))
    assert np.array_equal(balls.mask(), painted & ~near(balls, (0.1, 10.1, 0), 4))
    balls.press("Del", "Ctrl+Z", "Ctrl+Z")
    assert np.array_equal(balls.mask(), painted)
    balls.press("Ctrl+Z")
    assert balls.segments == ()
    balls.press("Ctrl+Y")
    assert np.array_equal(balls.mask(), painted)


def test_the_brush_can_keep_to_a_range(balls):
    balls.press("B")
    form(balls, "brush").diameter.setValue(60)
    balls.click_on(form(balls, "brush").limited)
    balls.drag(ORIGIN)
    assert np.array_equal(balls.mask(), near(balls, ORIGIN, 10) & on_cut(balls))


def test_painting_rules_and_protected_segments(balls):
    panel = balls.window.side.segments
    balls.press("B")
    balls.drag(ORIGIN)
    first = balls.mask()
    balls.press("Ctrl+N")

    def paint_beside():
        balls.drag((3, 0, 0))
        masks = [balls.mask(segment) for segment in balls.segments]
        balls.press("Ctrl+Z")
        return [mask.tolist() for mask in masks]

    pick(panel.rule, 2)
    stroke = np.array(paint_beside()[1])
    expected = [(first & ~stroke, stroke), (first, stroke & ~first), (first, stroke), (first, stroke & first)]
    for index, masks in enumerate(expected):
        pick(panel.rule, index)
        assert paint_beside() == np.array(masks).tolist()
    pick(panel.rule, 0)
    for column in (VISIBLE, LOCKED):
        balls.click_row(panel.list, 0, column)
        assert paint_beside()[0] == first.tolist()
        balls.click_row(panel.list, 0, column)

    balls.click_row(panel.list, 0, LOCKED)
    balls.click_row(panel.list, 0)
    before = balls.segments
    balls.drag((20, 20, 0))
    balls.press("Del")
    assert (balls.segments, "locked" in balls.hint) == (before, True)


def test_lasso_polygon_and_fill(balls):
    x, y, _ = np.moveaxis(np.abs(places(balls.document.geometry)), -1, 0)
    inner, outer = ((np.maximum(x, y) < size) & on_cut(balls) for size in (5.2, 10.4))
    balls.press("L")
    balls.drag(*2 * np.array(SQUARE))
    for corner in SQUARE[:3]:
        balls.drag(corner)
    balls.drag(SQUARE[3], modifier=CTRL)
    balls.press("Return")
    assert np.array_equal(balls.mask(), outer & ~inner)
    balls.press("F")
    balls.drag((20, 20, 0))
    assert "does not enclose" in balls.hint
    balls.drag(ORIGIN)
    assert np.array_equal(balls.mask(), outer)


def test_region_growing_follows_the_range(balls):
    balls.press("G")
    balls.drag(ORIGIN)
    growing = form(balls, "grow")
    assert (balls.segments, balls.tools.growing.grown.count) == ((), near(balls, ORIGIN, 10).sum())
    assert len(set(balls.colour_at((3, 3, 0)))) > 1
    growing.range.low.setValue(0)
    assert balls.settle().tools.growing.grown.count == (~near(balls, (20, 0, 0), 4)).sum()
    growing.range.region.setRegion((50, 90))
    pick(growing.scope, 1)
    QTest.mouseClick(growing.new, Qt.MouseButton.LeftButton)
    assert np.array_equal(balls.settle().mask(), near(balls, ORIGIN, 10) & on_cut(balls))

    balls.drag(ORIGIN, (25, 0, 0))
    balls.press("Shift+Return")
    assert np.array_equal(balls.mask(), on_cut(balls))


def test_fuzzy_c_means_shows_clusters_and_memberships_and_keeps_the_chosen(balls):
    balls.press("C")
    clusters = form(balls, "fcm")
    assert "too few for 4 clusters" in clusters.note.text()
    clusters.count.setValue(3)
    balls.settle()
    assert [box.text() for box in clusters.kept[:3]] == ["20 HU", "70 HU", "200 HU"]
    balls.click_on(clusters.soft[1])
    assert [len(set(balls.colour_at(point))) > 1 for point in ((3, 3, 0), (20, 0, 0))] == [True, False]
    balls.drag((-20, 20, 0))
    balls.click_on(clusters.new)
    assert [segment.name for segment in balls.segments] == ["Cluster 2", "Cluster 3"]
    assert np.array_equal(balls.mask(balls.segments[1]), near(balls, (20, 0, 0), 4))
    assert (balls.tools.name, balls.document.preview) == ("read", None)


def test_threshold_islands_and_set_operations(balls):
    large, small = near(balls, ORIGIN, 10), near(balls, (20, 0, 0), 4)
    balls.press("T")
    form(balls, "threshold").range.high.setValue(500)
    balls.press("Return")
    assert np.array_equal(balls.mask(), large | small)
    assert "70 to 200 HU" in balls.window.side.segments.figures.text()
    balls.choose("keep_largest")
    assert np.array_equal(balls.mask(), large)
    balls.press("Ctrl+Z", "Shift+F")
    balls.drag(ORIGIN)
    assert np.array_equal(balls.mask(), small)
    balls.press("Ctrl+Z", "Esc")
    balls.choose("split_islands")
    balls.drag((20, 0, 0))
    assert np.array_equal(balls.mask(), small)

    other = balls.segments[0].id
    for name, expected in (("Union", large | small), ("Intersect", large), ("Subtract", large & False)):
        balls.workspace.operations.combine(name, other)
        assert np.array_equal(balls.mask(), expected)


def test_copying_filling_between_and_reshaping(balls):
    balls.press("B")
    balls.drag(ORIGIN)
    disc = balls.mask()[10]
    balls.press("Shift+Up", "Up", "Up", "Up")
    balls.drag(balls.document.cursor)
    balls.press("Ctrl+G")
    assert [np.array_equal(image, disc) for image in balls.mask()[9:16]] == [False, *[True] * 5, False]
    counts = [balls.editor.segment.voxels.count]
    for action in ("grow", "shrink", "shrink"):
        balls.choose(action)
        counts.append(balls.editor.segment.voxels.count)
    assert counts[1] > counts[2] >= counts[0] > counts[3]


def test_the_label_list_fixes_names_colours_and_values(balls):
    balls.choose("labels")
    dialog = balls.window.findChild(LabelsDialog)
    dialog.add("肝臓", 7, "#102030")
    dialog.add("Kidney", 3, "red")
    dialog.save()
    balls.window.activateWindow()
    QTest.qWaitForWindowActive(balls.window)
    balls.press("Ctrl+N", "Ctrl+N", "Ctrl+N")
    assert [(s.name, s.value) for s in balls.segments] == [("肝臓", 7), ("Kidney", 3), ("Segment 1", 1)]
    balls.press("F2")
    field = balls.window.side.segments.list.findChild(QLineEdit)
    QTest.keyClicks(field, "kidney")
    balls.press("Return")
    assert (balls.editor.segment.name, balls.editor.segment.colour, balls.editor.segment.value) == (
        "kidney",
        "#ff0000",
        3,
    )
