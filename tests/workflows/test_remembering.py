"""What comes back in the next run, or after files have moved: states, results, models and alignments."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from algorithms.pipelines import analysis
from algorithms.progress import SILENT
from tests import phantoms
from tests.dicom_files import new_uid
from tests.phantoms import BLEED_CENTRE, grid
from viewer.jobs.triage import Choice
from viewer.model.batch import Batch
from viewer.reports.model_files import write_model


def states(desk):
    library = desk.workspace.library
    return [library.worklist.state_of(study) for study in library.studies()]


def heads(folder, shift=0):
    folder.mkdir(exist_ok=True)
    for number in range(3):
        volume = phantoms.head(grid((16, 96, 96), (9, 2.4, 2.4)))
        phantoms.save(replace(volume, voxels=volume.voxels + (number + shift)), folder / f"{number}.nii")
    return folder


def run_batch(folder, out, task, method=None):
    Batch(out, {task: Choice(method)}).run(folder, lambda work: enumerate(each() for each in work), SILENT)


def test_states_follow_the_pixels_and_not_the_place(new_desk, tmp_path):
    desk = new_desk().open(heads(tmp_path / "a"))
    desk.press("Ctrl+PgDown", "Ctrl+Return", "Ctrl+N")
    assert states(desk) == (before := ["to do", "done", "in progress"])
    desk.close()
    assert states(new_desk().open(shutil.copytree(tmp_path / "a", tmp_path / "copy"))) == before
    # Other patients under the same names, and of the same sizes.
    assert states(new_desk().open(heads(tmp_path / "a", shift=5))) == ["to do"] * 3
    assert states(new_desk().open(tmp_path / "copy")) == before


def test_a_batchs_results_are_listed_after_its_folder_was_renamed(desk, tmp_path):
    run_batch(heads(tmp_path / "a"), tmp_path / "out", "hemorrhage", "paper")
    library = desk.open(tmp_path / "out", (tmp_path / "a").rename(tmp_path / "b")).workspace.library
    assert [library.worklist.verdict_of(study).method for study in library.studies()] == ["paper"] * 3


def test_a_batch_of_numbered_pictures_opens_as_it_was_analyzed(desk, tmp_path):
    (tmp_path / "in").mkdir()
    voxels = phantoms.brain().voxels
    for number in (0, 1):
        image = voxels[len(voxels) // 2 + number]
        Image.fromarray((image / image.max() * 255).clip(0).astype(np.uint8)).save(
            tmp_path / f"in/{number}.png"
        )
    run_batch(tmp_path / "in", tmp_path / "out", "tumor")
    library = desk.open(tmp_path / "out").workspace.library
    assert [library.worklist.verdict_of(study).task for study in library.studies()] == ["tumor"] * 2
    assert desk.document.work.results


def test_a_loaded_model_is_used_in_the_next_run_while_it_is_there(new_desk, save_as, tmp_path):
    from viewer.model.workspace import Workspace

    write_model(folder := tmp_path / "mine", analysis.load_pipeline("hemorrhage", "paper").model)
    save_as(folder)
    (desk := new_desk()).choose("load_model")
    desk.close()

    def next_run():
        workspace, told = Workspace("cpu"), []
        workspace.told.connect(told.append)
        workspace.jobs.deliver()
        workspace.close()
        return workspace.analysis.choice("hemorrhage").folder, [message.text for message in told]

    assert next_run() == (folder, [])
    shutil.rmtree(folder)
    used, told = next_run()
    assert used is None and "no longer" in told[0]


def test_an_alignment_holds_through_planes_and_runs_until_it_is_undone(new_desk, tmp_path, home):
    now = phantoms.head(grid((36, 100, 100), (4.5, 2.2, 2.2)))
    turn, shift = Rotation.from_euler("z", 10, degrees=True), np.array([10.0, -20, 90])
    then = phantoms.moved(now, turn, shift)
    phantoms.save(now, tmp_path / "now", StudyDate="20250601")
    uids = {"StudyInstanceUID": new_uid("old"), "FrameOfReferenceUID": new_uid("old frame")}
    phantoms.save(then, tmp_path / "then", series="b", **uids)

    def is_aligned(desk):
        current, prior = desk.views.panes
        prior.document.move_cursor(shift)
        desk.workspace.views.jump(current.document, np.array(BLEED_CENTRE, float))
        follows = prior.document.cursor == pytest.approx(turn.apply(BLEED_CENTRE) + shift, abs=2)
        return follows and np.allclose(
            prior.stack.directions, turn.apply(current.stack.directions.copy()), atol=0.05
        )

    desk = new_desk().open(tmp_path)
    desk.press("Ctrl+3")
    assert "View > Compare" in desk.hint
    desk.choose("align")
    assert is_aligned(desk)
    for keys in (["Alt+3"], ["Ctrl+0"], ["Ctrl+4", "Ctrl+2", "Ctrl+3"]):
        desk.press(*keys)
        assert is_aligned(desk) and desk.views.panes[1].scale == pytest.approx(desk.views.panes[0].scale)
    desk.press("Shift+W", "4")
    assert desk.views.panes[0].window == desk.views.panes[1].window
    desk.close()

    desk = new_desk().open(tmp_path)
    assert is_aligned(desk)
    desk.choose("unalign")
    assert not is_aligned(desk) and not list(home.glob("alignments/*"))
    desk.choose("align")
    desk.workspace.forget(desk.workspace.library.series[1:])
    assert desk.settle() and not list(home.glob("alignments/*"))
