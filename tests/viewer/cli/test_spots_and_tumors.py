"""The nodule and tumor tasks on the command line."""

import csv
import json

import nibabel
import numpy as np
import pytest
from PIL import Image

from algorithms.errors import InputError
from algorithms.phantoms.chest import NODULE_CENTRE
from algorithms.pipelines.model import Model
from algorithms.pipelines.registry import TASKS
from tests import phantoms
from viewer.formats.dataset import read_dataset
from viewer.formats.marked_scans import read_marked_scans


def test_analyze_writes_each_nodule_with_its_description(tomolens, chest, tmp_path):
    run = tomolens("analyze", "nodule", chest, "--out", tmp_path)
    stored = json.loads((tmp_path / "result.json").read_text())
    first, mask = stored["findings"][0], nibabel.load(tmp_path / "mask.nii.gz")
    assert (run.status, stored["status"], stored["slices"]) == (0, "flagged", [])
    assert "ratings, not from pathology" in run.out and "ratings, not from pathology" in stored["notice"]
    assert (first["side"], first["texture"], set(first["probabilities"])) == (
        "right",
        "solid",
        set(TASKS["nodule"].classes),
    )
    assert -150 < first["mean_hu"] < 60 and first["short_axis_mm"] > 12
    centre = nibabel.affines.apply_affine(mask.affine, np.argwhere(np.asarray(mask.dataobj) == 1).mean(0))
    assert centre * (-1, -1, 1) == pytest.approx(NODULE_CENTRE, abs=2)


def test_segment_lungs_numbers_right_and_left(tomolens, chest, tmp_path):
    run = tomolens("segment", "lungs", chest, "--out", tmp_path / "lungs.nii.gz")
    mask = nibabel.load(tmp_path / "lungs.nii.gz")
    right, left = (
        nibabel.affines.apply_affine(mask.affine, np.argwhere(np.asarray(mask.dataobj) == n).mean(0))
        for n in (1, 2)
    )
    assert right[0] > 40 and left[0] < -40
    assert "1: Right lung" in run.out
    refused = tomolens(
        "segment", "lungs", phantoms.save(phantoms.head(), tmp_path / "h.nii"), "--out", tmp_path / "no.nii"
    )
    assert refused.status == 1 and "h.nii" in refused.error and not (tmp_path / "no.nii").exists()


def test_a_picture_of_a_tumor_is_analyzed(tomolens, slices, tmp_path):
    assert tomolens("analyze", "tumor", slices / "4.jpg", "--out", tmp_path).status == 0
    stored = json.loads((tmp_path / "result.json").read_text())
    assert (stored["status"], len(stored["slices"]), stored["findings"][0]["volume_ml"]) == (
        "flagged",
        1,
        None,
    )


def test_labels_are_read_as_one_class_each(patches, tmp_path):
    labels = np.array([sample.labels for sample in read_dataset(patches, TASKS["nodule"])[:4]])
    np.testing.assert_array_equal(labels, [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, np.nan, np.nan]])
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    for text, cause in (
        ("label\na.png,metastasis", "one of glioma"),
        ("label,glioma\na.png,pituitary,1", "only be one"),
    ):
        (tmp_path / "index.csv").write_text(f"file,{text}")
        with pytest.raises(InputError, match=f"line 2.*{cause}"):
            read_dataset(tmp_path, TASKS["tumor"])


def test_evaluate_scores_the_questions_of_each_task(tomolens, patches, slices, tmp_path):
    tomolens("evaluate", "nodule", patches, "--out", tmp_path / "nodule")
    scores = json.loads((tmp_path / "nodule" / "metrics.json").read_text())
    between = scores["between"]["malignant against benign"]
    assert (between["positives"], between["negatives"], between["auc"]) == (8, 8, 1)
    assert (scores["classes"]["normal"]["negatives"], scores["classes"]["normal"]["auc"]) == (24, 1)

    tomolens("evaluate", "tumor", slices, "--out", tmp_path / "tumor")
    scores = json.loads((tmp_path / "tumor" / "metrics.json").read_text())
    assert (scores["confusion"][3], np.sum(scores["confusion"])) == ([0, 0, 0, 8], 16)
    assert scores["dice"]["mean"] > 0.7
    assert Image.open(tmp_path / "tumor" / "masks" / "0.png").size == (256, 256)
    with (tmp_path / "tumor" / "predictions.csv").open() as file:
        assert next(csv.reader(file)) == ["file", "glioma", "meningioma", "pituitary", "no_tumor"]


@pytest.mark.parametrize(
    ("task", "options"),
    [("nodule", "--from enhanced"), ("nodule", "--method paper"), ("tumor", "--from enhanced")],
)
def test_training_repeats_from_its_seed_and_gives_a_model_that_runs(
    tomolens, patches, slices, task, options, tmp_path
):
    data = patches if task == "nodule" else slices
    for name in ("model", "again"):
        assert (
            tomolens(
                "train", task, data, "--out", tmp_path / name, "--iterations", 2, *options.split()
            ).error.count("tomolens:")
            == 0
        )
    assert Model.read(tmp_path / "model").id == Model.read(tmp_path / "again").id
    assert sorted(path.name for path in (tmp_path / "model").iterdir()) == [
        "card.md",
        "model.json",
        "weights.safetensors",
    ]
    run = tomolens("evaluate", task, data, "--model", tmp_path / "model", "--out", tmp_path / "scores")
    assert run.status == 0 and "flatter" in run.error


def test_the_published_tumor_pipeline_trains_every_stage(tomolens, slices, tmp_path, monkeypatch):
    monkeypatch.setattr("algorithms.networks.dense_net.imagenet_weights", lambda _: {})
    assert (
        tomolens("train", "tumor", slices, "--method", "paper", "--iterations", 1, "--out", tmp_path).status
        == 0
    )
    record = Model.read(tmp_path).card.validation
    assert record["selection"]["optimizer"] == "fire-hawk"
    assert 0 < record["selection"]["kept"] < 1024
    assert 2 <= record["tuning"]["max_depth"] <= 8


@pytest.mark.parametrize(
    ("rows", "cause"), [("", "no row has"), ("A,1,2,3,", "needs a diameter"), ("A,1,,3,5", "needs x_mm")]
)
def test_an_incomplete_list_of_nodules_is_refused(tmp_path, rows, cause):
    (tmp_path / "A.nii").touch()
    (tmp_path / "nodules.csv").write_text(f"patient_id,x_mm,y_mm,z_mm,diameter_mm\n{rows}")
    with pytest.raises(InputError, match=cause):
        read_marked_scans(tmp_path)


def test_the_search_trains_on_marked_scans(tomolens, patches, chest, tmp_path):
    for name in "ABC":
        (tmp_path / f"{name}.nii").write_bytes(chest.read_bytes())
    marks = "".join(f"{name};{';'.join(map(str, NODULE_CENTRE))};16\n" for name in "ABC")
    (tmp_path / "nodules.csv").write_text(f"Patient ID;x_mm;y_mm;z_mm;diameter_mm\n{marks}")
    assert read_marked_scans(tmp_path)[2].marks.tolist() == [[*NODULE_CENTRE, 16]]
    options = "--from", "enhanced", "--iterations", 2, "--scans", tmp_path
    assert tomolens("train", "nodule", patches, *options, "--out", tmp_path / "model").status == 0
    assert Model.read(tmp_path / "model").card.validation["scans"] == 3
    (tmp_path / "C.nii").unlink()
    assert "line 4" in tomolens("train", "nodule", patches, *options, "--out", tmp_path / "other").error
