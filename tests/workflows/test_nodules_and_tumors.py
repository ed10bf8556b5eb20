import numpy as np
import pytest

from algorithms.phantoms.chest import NODULE_CENTRE
from algorithms.pipelines.registry import TASKS
from algorithms.progress import SILENT
from tests import phantoms
from viewer.formats.dataset import read_dataset
from viewer.model.training_data import export_training_data
from viewer.model.work import State

FAINT = (85.0, 35.0, -10.0)


@pytest.fixture(scope="module")
def chest(tmp_path_factory):
    volume, _ = phantoms.with_ball(phantoms.lungs(), FAINT, 3)
    return phantoms.save(volume, tmp_path_factory.mktemp("chest"))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for number, name in enumerate(("AX T2", "AX T1 POST"), 1):
        shared = {"PatientID": "A", "StudyInstanceUID": "1.2.3", "SeriesInstanceUID": f"1.2.3.{number}"}
        phantoms.save(
            phantoms.brain(number == 2), folder / name, SeriesDescription=name, SeriesNumber=number, **shared
        )
    return folder


def names(desk):
    return [segment.name for segment in desk.segments]


def test_nodules_are_reviewed_slid_and_kept(new_desk, chest, tmp_path):
    desk = new_desk().open(chest)
    panel = desk.window.side.results
    assert panel.task.currentText() == TASKS["nodule"].title
    desk.click_on(panel.run)
    assert names(desk)[0] == "Solid nodule"
    assert desk.document.cursor == pytest.approx(NODULE_CENTRE, abs=3)
    assert desk.pane.window == (-600, 1500)
    assert "Solid, right" in panel.findings.details.text()
    assert (
        panel.tables["nodule"].slice["malignant"].value
        == desk.segments[0].proposal.probabilities["malignant"]
    )
    desk.press("A")

    usual = len(desk.segments)
    desk.workspace.analysis.set_cutoff(0.9999)
    assert names(desk) == ["Solid nodule"]
    panel.findings.sensitivity.setValue(panel.findings.sensitivity.maximum())
    most = len(desk.settle().segments)
    assert most == len(desk.document.work.shortlist("nodule").proposals) >= usual >= 2
    assert "0 weaker candidates hidden" in panel.findings.cutoff.text()
    desk.workspace.analysis.set_cutoff(0.9999)
    desk.close()

    again = new_desk().open(chest)
    again.workspace.analysis.set_cutoff(0.01)
    assert len(again.segments) == most
    again.editor.jump(again.segments[1].id)
    again.press("R")
    again.workspace.finish_saving()
    export_training_data(tmp_path, "nodule", [again.document.series], SILENT)
    rows = read_dataset(tmp_path, TASKS["nodule"])
    assert sorted(row.labels[0] for row in rows) == [0, 1]
    accepted = next(row for row in rows if row.mask)
    assert np.isnan(accepted.labels[1:]).all()
    assert np.median(accepted.image().voxels[0][accepted.mask()]) == pytest.approx(30, abs=30)


def test_a_click_examines_a_spot_and_the_lungs_become_segments(desk, chest):
    desk.open(chest).go_to(FAINT)
    desk.click_on(desk.window.side.results.examine)
    desk.drag(FAINT)
    assert desk.document.geometry.voxel_at(FAINT) in desk.editor.segment.voxels
    assert desk.editor.segment.proposal.details["side"] == "left"
    desk.drag(FAINT)
    assert (len(desk.segments), "listed already" in desk.hint) == (1, True)
    desk.click_on(desk.window.side.results.organs)
    assert names(desk)[1:] == ["Right lung", "Left lung"]
    desk.press("Ctrl+Z")
    assert len(desk.segments) == 1


def test_the_contrast_t1_is_offered_and_another_sequence_is_not_cleared(desk, study, tmp_path):
    panel = desk.open(study).window.side.results
    assert (desk.document.series.description, panel.task.currentText()) == ("AX T2", TASKS["tumor"].title)
    desk.click_on(panel.run)
    assert (panel.status.text(), "The sequence is T2" in panel.warnings.text()) == ("Not assessed", True)
    desk.click_on(panel.offer)
    assert (desk.document.series.description, panel.status.text()) == ("AX T1 POST", "Flagged")
    assert not panel.offer.isVisible()
    assert desk.window.area.active.bar.probabilities[desk.pane.index] > 0.8

    desk.press("A")
    desk.editor.relabel("tumor", "meningioma")
    desk.editor.set_state(State.DONE)
    desk.workspace.finish_saving()
    export_training_data(tmp_path, "tumor", [desk.document.series], SILENT)
    rows = read_dataset(tmp_path, TASKS["tumor"])
    assert {int(row.labels.argmax()) for row in rows} == {1, 3}
    assert all(bool(row.mask) == (row.labels[1] == 1) for row in rows)


def test_each_series_keeps_its_own_task(desk, head_folder, chest):
    analysis = desk.open(head_folder).workspace.analysis
    assert (analysis.task, analysis.method) == ("hemorrhage", "paper")
    desk.open(chest)
    assert (analysis.task, analysis.method) == ("nodule", None)
    desk.window.side.results.task.activated.emit(2)
    desk.press("F5")
    assert "brain MRI, and the series is CT" in desk.window.side.results.meaning.text()
