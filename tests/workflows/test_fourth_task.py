import subprocess
import sys
from pathlib import Path

# In a process of its own, since a task is registered before anything of the viewer is imported.
SCRIPT = """
import shutil, sys
from dataclasses import replace
from pathlib import Path

import resources
from tests.fourth_task import MODEL

folder = Path(sys.argv[1])
resources.FOLDER = shutil.copytree(resources.FOLDER, folder / "own", ignore=shutil.ignore_patterns("models"))

from PySide6.QtWidgets import QApplication
from tests import phantoms
from tests.desk import Desk
from viewer.cli.main import main
from viewer.reports.model_files import write_model

write_model(resources.FOLDER / "models" / "metal" / "level", MODEL)
geometry = phantoms.grid((9, 40, 40), (2, 2, 2))
voxels = (3000 * phantoms.ball(geometry, (10, 0, 0), 6)).astype("int16")
study = phantoms.save(phantoms.Volume(voxels, geometry, phantoms.CT), folder / "study")

desk = Desk().open(study)
desk.press("F5", "A", "Ctrl+Shift+P", "F6")
print(QApplication.clipboard().text(), desk.window.walk.model.columns[0].steps[0].title)
desk.close()
desk = Desk().open(study)
print(desk.window.side.results.task.currentText(), "is back with", desk.segments[0].category)
desk.close()
main(["analyze", "metal", str(study), "--out", str(folder / "out"), "--report", "pdf,dicom"])
"""


def test_a_fourth_task_needs_no_change_in_the_viewer(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    for said in (
        "1. Implant:",
        "Accepted",
        "Marking metal",
        "Metal on CT is back with implant",
        "Flagged. Findings: 1",
    ):
        assert said in done.stdout
    assert {"mask.nii.gz", "report.pdf", "report-seg.dcm"} <= {
        path.name for path in (tmp_path / "out").iterdir()
    }
