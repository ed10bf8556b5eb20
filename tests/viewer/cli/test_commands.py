import json
import subprocess
import sys

import nibabel
import numpy as np
import pytest

import tomolens as api
from tests import phantoms
from tests.phantoms import BLEED_CENTRE, BLEED_RADIUS, ball, grid

SEED = ",".join(map(str, BLEED_CENTRE))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    volume = phantoms.head(grid((32, 192, 192), (5, 1.2, 1.2), tilt=12))
    return phantoms.save(
        volume, tmp_path_factory.mktemp("MARKERFOLDER"), PatientName="MARKERNAME", PatientID="MARKERID"
    )


def labels_and_centre(path, value):
    image = nibabel.load(path)
    labels = np.asarray(image.dataobj)
    return labels, nibabel.affines.apply_affine(image.affine, np.argwhere(labels == value).mean(0)) * [
        -1,
        -1,
        1,
    ]


def test_analyze_writes_what_python_gives_and_no_identity(tomolens, study, tmp_path):
    assert tomolens("analyze", "hemorrhage", study, "--out", tmp_path).status == 0
    written = json.loads((tmp_path / "result.json").read_text())
    expected = api.analyze("hemorrhage", api.scan(study).series[0].load())
    assert (written["format"], written["status"], len(written["slices"])) == (1, "flagged", 32)
    assert written["probabilities"] == pytest.approx(expected.probabilities, abs=1e-6)
    _, centre = labels_and_centre(tmp_path / "mask.nii.gz", written["findings"][0]["id"])
    assert centre == pytest.approx(written["findings"][0]["centroid_lps"], abs=0.01)
    assert "MARKER" not in (tmp_path / "result.json").read_text()


def test_a_refusal_replaces_an_earlier_result_and_force_overrides_it(tomolens, study, tmp_path):
    chest = phantoms.save(phantoms.chest(), tmp_path / "chest.nii")
    tomolens("analyze", "hemorrhage", study, "--out", tmp_path)
    refused = tomolens("analyze", "hemorrhage", chest, "--out", tmp_path)
    assert (refused.status, "chest.nii: not assessed" in refused.error) == (1, True)
    assert json.loads((tmp_path / "result.json").read_text())["status"] == "not_assessed"
    assert not (tmp_path / "mask.nii.gz").exists()
    assert tomolens("analyze", "hemorrhage", chest, "--out", tmp_path, "--force").status == 0
    assert json.loads((tmp_path / "result.json").read_text())["forced"]


def test_segment_grow(tomolens, study, tmp_path):
    done = tomolens(
        "segment", "grow", study, "--out", tmp_path / "m.nii.gz", "--seed", SEED, "--lower", 52, "--upper", 90
    )
    labels, centre = labels_and_centre(tmp_path / "m.nii.gz", 1)
    assert done.status == 0
    assert centre == pytest.approx(BLEED_CENTRE, abs=0.5)
    assert labels.sum() == ball(api.scan(study).series[0].geometry, BLEED_CENTRE, BLEED_RADIUS).sum()
    tomolens("segment", "grow", study, "--out", tmp_path / "m.nii.gz", "--seed", SEED, "--2d")
    assert labels_and_centre(tmp_path / "m.nii.gz", 1)[0].any((0, 1)).sum() == 1


def test_segment_fcm(tomolens, study, tmp_path):
    assert tomolens("segment", "fcm", study, "--out", tmp_path / "m.nii", "--clusters", 3).status == 0
    voxels = api.scan(study).series[0].load().voxels
    assert np.array_equal(labels_and_centre(tmp_path / "m.nii", 1)[0].T, np.digitize(voxels, [-500, 600]) + 1)


def test_a_mask_never_replaces_its_image(tomolens, tmp_path):
    image = phantoms.save(phantoms.chest(), tmp_path / "chest.nii")
    before = image.read_bytes()
    assert tomolens("segment", "fcm", image, "--out", image).status == 1
    assert tomolens("segment", "fcm", tmp_path, "--out", image).status == 1
    assert image.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("analyze hemorrhage nowhere --out OUT", 1, "nowhere"),
        ("nowhere", 1, "nowhere"),
        ("analyze fracture STUDY --out OUT", 2, "no task"),
        ("analyze hemorrhage STUDY", 2, "--out"),
        ("analyze hemorrhage STUDY --out OUT --method best", 2, "paper"),
        ("analyze hemorrhage STUDY --out OUT --device abacus", 2, "abacus"),
        ("analyze hemorrhage STUDY --out OUT --model STUDY", 1, "model.json"),
        ("segment grow STUDY --out OUT.nii --seed 1,2", 2, "three numbers"),
        ("segment grow STUDY --out OUT.nii --seed 900,0,0", 1, "outside the image"),
        ("segment grow STUDY --out OUT.nii --seed -20,0,0 --lower 500 --upper 600", 1, "seed's value"),
        ("segment fcm STUDY --out OUT.txt", 1, ".nii"),
        ("evaluate hemorrhage STUDY --out OUT", 1, "index.csv"),
        ("train hemorrhage STUDY --out OUT --folds one", 2, "0,1,2"),
        ("convert STUDY OUT.dcm --format seg", 2, "--image"),
    ],
)
def test_errors_are_sentences_with_the_right_status(tomolens, study, tmp_path, arguments, status, cause):
    words = [
        word.replace("STUDY", str(study)).replace("OUT", str(tmp_path / "out")) for word in arguments.split()
    ]
    failed = tomolens(*words)
    assert (failed.status, cause in failed.error, "Unexpected" in failed.error) == (status, True, False)


@pytest.mark.parametrize(
    "code",
    [
        "from viewer.cli.main import main; main(['--help'])",
        "import tomolens; tomolens.scan(STUDY).series[0].load()",
    ],
)
def test_the_slow_libraries_stay_unloaded(study, code):
    slow = "{'torch', 'numba', 'SimpleITK', 'skimage', 'scipy', 'PySide6'} & set(sys.modules)"
    script = f"import atexit, sys; atexit.register(lambda: print('LOADED', {slow})); "
    script += f"STUDY = {str(study)!r}; {code}"
    assert (
        "LOADED set()"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    )
