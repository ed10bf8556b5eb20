import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from algorithms.compute import Compute
from algorithms.pipelines.analysis import load_pipeline
from algorithms.pipelines.figures import Picture
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.walk import Walk
from algorithms.progress import SILENT
from tests import phantoms
from tests.desk import pixels
from tomolens import analyze, scan
from viewer.formats.demo_studies import demo_folders
from viewer.model.demonstration import demonstrate
from viewer.ui.walk.page import cards

STUDIES = {"hemorrhage": phantoms.head, "nodule": phantoms.lungs, "tumor": phantoms.brain}


def key(desk, code):
    QTest.keyClick(desk.window.walk, code)
    desk.settle()


def first_pictures(steps):
    return [figure.image for step in steps for figure in step.figures if isinstance(figure, Picture)]


@pytest.mark.parametrize("method", ["paper", "enhanced"])
@pytest.mark.parametrize("task", TASKS)
def test_every_stage_is_shown_and_every_parameter_can_be_changed_and_changed_back(task, method):
    volume = STUDIES[task]()
    walk = Walk.of(load_pipeline(task, method), volume, Compute("cpu"), False, SILENT)
    point = np.array((walk.result.findings + walk.result.weaker)[0].centroid_lps)
    steps = walk.steps(point, SILENT)
    assert all(step.about and step.figures and not step.notes for step in steps)
    assert len(walk.steps(volume.geometry.corners()[0], SILENT)) == len(steps)

    settings = {
        each.key: each.high if each.key != "trees" else each.low
        for step in steps
        for each, _ in step.parameters
    }
    changed = walk.with_settings(settings, SILENT)
    assert changed.states[1] is walk.states[1]
    assert changed.result.threshold == 0.98 != walk.result.threshold
    assert any(step.notes for step in changed.steps(point, SILENT)) == (
        method == "paper" and task != "nodule"
    )
    back = changed.with_settings({}, SILENT)
    assert back.result.probabilities == walk.result.probabilities
    assert back.result.warnings == walk.result.warnings
    assert all(map(np.array_equal, first_pictures(back.steps(point, SILENT)), first_pictures(steps)))


def test_a_presenter_walks_changes_compares_and_exports(desk, head_folder, save_as, tmp_path):
    desk.open(head_folder).press("F6")
    walk = desk.window.walk
    side, (column,) = walk.sides[0], walk.model.columns
    assert (column.method, len(column.steps)) == ("paper", 7)
    first = pixels(side.page.grab().toImage())
    QTest.keyClick(walk, Qt.Key.Key_Right)
    assert (column.index, desk.workspace.jobs.active, side.titles[0].text()) == (1, [], "Clusters")
    assert not np.array_equal(pixels(side.page.grab().toImage()), first)

    side.fields[0].setValue(6)
    desk.settle()
    assert len(column.steps[1].figures[2].lines) == 6
    assert column.steps[-2].notes == ["Clusters is 6, and the classifier was trained with 4."]
    assert (desk.document.work.results, desk.segments) == ((), ())
    desk.workspace.analysis.run()
    usual = desk.settle().document.work.results[0].probabilities
    assert usual != column.walk.result.probabilities
    desk.click_on(side.reset)
    assert usual == column.walk.result.probabilities

    slab = column.steps[0].figures[0].image
    key(desk, Qt.Key.Key_Up)
    assert not np.array_equal(column.steps[0].figures[0].image, slab)
    card = cards(side.page.width() / side.page.zoom, 7)[3].center() * side.page.zoom
    desk.click_on(side.page, QPoint(round(card.x()), round(card.y())))
    assert column.index == 3

    walk.method.activated.emit(2)
    desk.settle()
    key(desk, Qt.Key.Key_End)
    assert [(each.method, each.index) for each in walk.model.columns] == [("paper", 6), ("enhanced", 2)]
    for name in ("walk.pdf", "walk.png"):
        suggested = save_as(tmp_path / name)
        desk.click_on(walk.export)
    document = (tmp_path / "walk.pdf").read_bytes()
    assert document.count(b"/Type /Page\n") == 10 and b"MARKER" not in document + "".join(suggested).encode()
    assert Image.open(tmp_path / "walk.png").size == (2 * 1920, 5 * 1080)

    key(desk, Qt.Key.Key_F11)
    assert walk.isFullScreen() and not walk.bar.isVisible()
    key(desk, Qt.Key.Key_Escape)
    assert walk.isVisible() and not walk.isFullScreen()
    key(desk, Qt.Key.Key_Escape)
    assert not (walk.isVisible() or walk.model.columns)


def test_a_refused_series_says_why_and_can_be_forced(balls):
    balls.press("F6")
    walk = balls.window.walk
    assert "no slice shows a brain" in walk.model.columns[0].problem
    balls.click_on(walk.sides[0].force)
    assert walk.model.columns[0].walk.result.forced


def test_the_demo_s_studies_are_marked_read_and_flagged(desk):
    folders = demo_folders(TASKS.values(), SILENT)
    for task, folder in zip(TASKS, folders, strict=True):
        volume = scan(folder).series[0].load()
        assert not volume.warnings
        assert (volume.voxels[:, -14:].max((1, 2)) > volume.acquisition.window[0]).all()
        assert task == "nodule" or analyze(task, volume).status == "flagged"
    desk.open(*folders)
    demonstrate(desk.workspace, "nodule")
    assert [result.task for result in desk.settle().document.work.results] == ["nodule"]
    assert desk.segments[0].name == "Solid nodule"
