"""What `features.py` runs for each feature, through each interface and with its peer."""

from typing import NamedTuple

DATA = "slices"
"""Stands for a study where a feature takes a data set."""
PYTHON_START = "import tomolens\nvolume = tomolens.scan('{study}').series[0].load()\n"
PEER_START = """import SimpleITK as sitk
image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames('{study}'))
"""
WINDOW_START = """
from pathlib import Path
from tests.desk import Desk
desk = Desk().open(Path('{study}'))
workspace, tools = desk.workspace, desk.tools

def with_mask():
    workspace.exchange.import_file(Path('mask.nii.gz'))
    if desk.settle().messages:
        desk.answer('Import')

"""
WINDOW_END = """
desk.settle()
assert not [each.text for each in desk.window.messages.shown.values() if each.is_problem]
desk.close()
"""
FLOOR_START = """import numpy, typer
def main(path: str = "") -> None: ...
command = typer.Typer(add_completion=False)
command.command()(main)
command(["--path", "a"], standalone_mode=False)
"""
NUMBA = "import nibabel, tomolens\ntomolens.grow_region([[0]], (0, 0), 0, 0)"
ANALYZE = "desk.press('F5')\nassert desk.document.work.results\n"


class Feature(NamedTuple):
    name: str
    study: str
    command: str = ""
    window: str = ""
    python: str = ""
    peer: str = ""
    floor: str = ""
    """What its command has to load before it can do any work."""
    needs_opengl: bool = False


def analysis(task, study):
    return Feature(
        f"Analyze, `{task}`",
        study,
        f"analyze {task} {study} --out out",
        ANALYZE,
        f"tomolens.analyze('{task}', volume)",
    )


FEATURES = (
    Feature("Open", "chest", "info chest", "pass", "pass", "pass", "pass"),
    Feature(
        "Convert to NIfTI",
        "chest",
        "convert chest out.nii.gz",
        peer="sitk.WriteImage(image, 'out.nii.gz', True, 1)",
        floor="import nibabel",
    ),
    Feature(
        "Fuzzy c-means",
        "chest",
        "segment fcm chest --out out.nii.gz",
        "desk.press('C', 'Return')\nassert desk.segments",
        "tomolens.fuzzy_c_means(volume.voxels).labels",
    ),
    Feature(
        "Region growing",
        "chest",
        "segment grow chest --seed {lps} --lower -1000 --upper -500 --out out.nii.gz",
        "desk.go_to(p := ({lps}))\ndesk.press('G')\ndesk.drag(p)\ndesk.press('Enter')\nassert desk.segments",
        "tomolens.grow_region(volume.voxels, {seed}, -1000, -500)",
        "sitk.WriteImage(sitk.ConnectedThreshold(image, [{seed}[::-1]], -1000, -500), 'out.nii.gz', True, 1)",
        NUMBA,
    ),
    Feature(
        "Threshold",
        "chest",
        window="desk.press('T')\ntools.current.lower, tools.current.upper = -1000, -500\n"
        "desk.press('Return')\nassert desk.segments",
        peer="sitk.WriteImage(sitk.BinaryThreshold(image, -1000, -500), 'out.nii.gz', True, 1)",
    ),
    Feature(
        "Lungs",
        "chest",
        "segment lungs chest --out out.nii.gz",
        "desk.choose('organs')\nassert desk.segments",
    ),
    Feature(
        "Measure a mask",
        "chest",
        "measure mask.nii.gz --image chest",
        "with_mask()",
        peer="sitk.LabelIntensityStatisticsImageFilter().Execute(sitk.ReadImage('mask.nii.gz'), image)",
        floor="import nibabel",
    ),
    Feature(
        "Export a SEG",
        "chest",
        "convert mask.nii.gz out.dcm --image chest --format seg",
        "with_mask()\nworkspace.exchange.export_mask(Path('out.dcm'), 'seg')\ndesk.settle().answer('Export')",
    ),
    Feature("Grow a mask by 2 mm", "chest", window="with_mask()\nworkspace.operations.grow()"),
    Feature(
        "Surfaces in 3D",
        "chest",
        window="with_mask()\ndesk.press('Ctrl+5')\nfrom viewer.ui.dialogs.surfaces import SurfaceWindow\n"
        "desk.until(lambda: len(desk.window.findChild(SurfaceWindow).scene.surfaces) == 2, 600)",
        needs_opengl=True,
    ),
    Feature(
        "Export all masks",
        "chest",
        window="with_mask()\nfrom viewer.model.mask_set import Options\n"
        "workspace.exchange.export_all(Path('sets'), Options(), workspace.library.series)",
    ),
    Feature(
        "Align a prior",
        "head",
        window="workspace.navigator.open([Path('prior')], True)\ndesk.settle().press('Ctrl+3')\n"
        "desk.choose('align')\nassert workspace.alignment.can_undo",
    ),
    analysis("hemorrhage", "head"),
    analysis("nodule", "chest"),
    analysis("tumor", "brain"),
    Feature(
        "Analyze and report",
        "head",
        "analyze hemorrhage head --out out --report pdf,text,csv,dicom",
        ANALYZE + "workspace.reporter.save(Path('out.pdf'), 'pdf', None)",
    ),
    Feature(
        "Pipeline view", "head", window="desk.press('F6')\nassert desk.window.walk.model.columns[0].steps"
    ),
    Feature("Evaluate", DATA, f"evaluate hemorrhage {DATA} --out scores"),
    Feature(
        "Fine-tune, 50 steps", DATA, f"train hemorrhage {DATA} --from enhanced --iterations 50 --out model"
    ),
)
