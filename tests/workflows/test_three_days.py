"""A day's work of each of the three people whom Tomolens is for, by keys and mouse as the manual has them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pypdf
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from algorithms.pipelines.model import Model
from algorithms.pipelines.registry import TASKS
from algorithms.progress import SILENT
from tests import phantoms
from tests.archives import head_study, mixed_archive
from tests.phantoms import BLEED_CENTRE
from viewer.cli.main import main
from viewer.formats.demo_studies import demo_folders
from viewer.model.work import State


def test_a_radiologist_triages_reads_compares_measures_and_reports(desk, tmp_path, save_as):
    folder = mixed_archive(tmp_path / "archive")
    same = {"PatientName": "MARKERNAME^2", "PatientID": "MARKERNAME2", "StudyInstanceUID": "1.9"}
    phantoms.save(phantoms.head(bleed=False), folder / "prior", StudyDate="20200101", **same)
    desk.open(folder).press("Ctrl+F5")
    browser = desk.window.browser
    desk.click_on(browser.order)
    rows = [item for item in browser.items.values() if item.entry.kind == "study"]
    desk.click_row(
        browser.tree,
        next(item for item in rows if browser.rows.verdict(item.entry)[0].startswith("Hemorrhage")),
    )
    assert np.linalg.norm(desk.document.cursor - BLEED_CENTRE) < 6

    desk.press("A", "M")
    level = [0, 0, desk.document.cursor[2]]
    desk.drag(np.add(level, (12, -12, 0)), np.add(level, (44, -12, 0)))
    desk.press("Esc", "Ctrl+3")
    assert len(desk.views.documents) == 2 and not desk.views.mixes_patients
    save_as(tmp_path / "report")
    desk.press("Ctrl+P")
    text = pypdf.PdfReader(tmp_path / "report.pdf").pages[0].extract_text()
    assert "32.0 mm" in text and "1 accepted" in text


CRASHING = """
import os, sys
from pathlib import Path
from tests.desk import Desk
from tests.workflows.test_three_days import correct

desk = Desk().open(Path(sys.argv[1]))
desk.workspace.analysis.choose_method("paper")
for _ in range(4):
    correct(desk)
    desk.press("Ctrl+Return")
correct(desk)
os._exit(9)
"""


def correct(desk):
    desk.press("F5")
    if desk.segments:
        desk.press("E")
        desk.drag(desk.document.cursor)
        desk.press("Esc", "A")


def test_an_annotator_corrects_ten_studies_through_a_crash_and_fine_tunes(new_desk, tmp_path, save_as):
    for number in range(10):
        head_study(tmp_path / "studies", number, bleed=number % 2 == 0)
    crashed = subprocess.run(
        [sys.executable, "-c", CRASHING, tmp_path / "studies"], cwd=Path(__file__).parents[2]
    )
    assert crashed.returncode == 9

    desk = new_desk().open(tmp_path / "studies")
    library = desk.workspace.library
    assert [library.worklist.state_of(study) for study in library.studies()][3:6] == [
        State.DONE,
        State.IN_PROGRESS,
        State.TO_DO,
    ]
    (finding,) = desk.segments
    assert finding.voxels.count < finding.proposal.voxels.count and not finding.undecided
    desk.press("Ctrl+Return")
    for _ in range(5):
        correct(desk)
        desk.press("Ctrl+Return")
    save_as(tmp_path / "data")
    desk.choose("export_training")
    assert "Exported 10 series" in desk.messages[-1]

    with pytest.raises(SystemExit) as stopped:
        main(
            f"train hemorrhage --from enhanced --iterations 2 --out {tmp_path}/model {tmp_path}/data".split()
        )
    assert not stopped.value.code
    save_as(tmp_path / "model")
    desk.choose("load_model")
    desk.press("F5")
    assert desk.document.work.results[0].model == Model.read(tmp_path / "model").id


def test_a_presenter_gives_all_three_demos_offline(desk, monkeypatch):
    monkeypatch.setattr("socket.socket", None)

    desk.workspace.analysis.choose_method(None)
    desk.open(*demo_folders(TASKS.values(), SILENT))
    shown = set()
    for _ in TASKS:
        desk.press("F5", "F6")
        walk = desk.window.walk
        assert desk.window.side.results.status.text() == "Flagged"
        QTest.keyClick(walk, Qt.Key.Key_F11)
        for _ in walk.model.columns[0].steps:
            QTest.keyClick(walk, Qt.Key.Key_Right)
            desk.settle()
        column = walk.model.columns[0]
        assert column.steps[column.index].title == "The paper's tables, rerun"
        shown.add(walk.model.task)
        for _ in range(2):
            QTest.keyClick(walk, Qt.Key.Key_Escape)
        desk.window.activateWindow()
        desk.settle().press("Ctrl+PgDown")
    assert shown == set(TASKS)
