import csv
import json

import numpy as np
import pytest
from PIL import Image

import tomolens as api
from algorithms.pipelines.analysis import load_pipeline
from algorithms.pipelines.model import Model
from algorithms.pipelines.registry import TASKS
from tests import phantoms
from tests.phantoms import grid
from viewer.formats.dataset import read_dataset

TASK = TASKS["hemorrhage"]


def test_a_trained_model_is_repeatable_scored_and_used(tomolens, dataset, tmp_path):
    for name in ("model", "again"):
        assert (
            tomolens(
                "train",
                "hemorrhage",
                dataset,
                "--out",
                tmp_path / name,
                "--folds",
                "0,1",
                "--method",
                "paper",
                "--iterations",
                8,
            ).status
            == 0
        )
    model = tmp_path / "model"
    assert (model / "weights.safetensors").read_bytes() == (
        tmp_path / "again" / "weights.safetensors"
    ).read_bytes()
    described = (model / "model.json").read_text() + (model / "card.md").read_text()
    assert str(dataset.parent) not in described
    assert '"P1"' not in described

    tomolens("evaluate", "hemorrhage", dataset, "--out", tmp_path / "unseen", "--model", model, "--folds", 2)
    scores = json.loads((tmp_path / "unseen" / "metrics.json").read_text())
    assert (scores["rows"], scores["includes_training_patients"]) == (16, False)
    assert scores["classes"]["any"]["auc"] > 0.95
    assert scores["classes"]["subdural"]["auc"] is None
    assert scores["dice"]["mean"] > 0.7
    assert Image.open(tmp_path / "unseen" / "masks" / "9-2.png").size == (128, 128)
    assert (tmp_path / "unseen" / "roc.png").exists()

    seen = tomolens("evaluate", "hemorrhage", dataset, "--out", tmp_path / "all", "--model", model)
    assert "trained on 8 of these patients" in seen.error
    assert api.analyze("hemorrhage", phantoms.head(), model=model).model == scores["model"]


def test_the_shipped_model_is_fine_tuned_offline_and_repeatably(tomolens, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    for name in ("a", "b"):
        done = tomolens(
            "train", "hemorrhage", dataset, "--from", "enhanced", "--iterations", 2, "--out", tmp_path / name
        )
        assert done.status == 0
    shipped, tuned, again = (
        load_pipeline("hemorrhage").model,
        Model.read(tmp_path / "a"),
        Model.read(tmp_path / "b"),
    )
    assert shipped.id == tuned.card.base != tuned.id == again.id
    assert (tuned.threshold, tuned.card.licence) == (shipped.threshold, shipped.card.licence)
    assert len(tuned.card.patients) == len(shipped.card.patients) + 12
    assert sorted(file.name for file in (tmp_path / "a").iterdir()) == [
        "card.md",
        "model.json",
        "weights.safetensors",
    ]
    assert "huggingface.co" in tomolens("train", "hemorrhage", dataset, "--out", tmp_path / "c").error
    assert (
        "can't be fine-tuned"
        in tomolens("train", "hemorrhage", dataset, "--from", "paper", "--out", tmp_path / "c").error
    )


def test_unlabelled_dicom_rows_get_the_probabilities_of_their_study(tomolens, tmp_path):
    phantoms.save(phantoms.head(grid((8, 192, 192), (5, 1.2, 1.2))), tmp_path / "set" / "study")
    (tmp_path / "set" / "index.csv").write_text(
        "file,patient_id,slice_order\n" + "".join(f"study/a{n:03}.dcm,1,{n}\n" for n in range(8))
    )
    assert tomolens("evaluate", "hemorrhage", tmp_path / "set", "--out", tmp_path / "out").status == 0
    with (tmp_path / "out" / "predictions.csv").open() as file:
        rows = list(csv.DictReader(file))
    expected = api.analyze("hemorrhage", api.scan(tmp_path / "set" / "study").series[0].load())
    assert list(rows[0]) == ["file", *TASK.classes]
    assert [float(row["any"]) for row in rows] == pytest.approx(
        [s.probabilities["any"] for s in expected.slices], abs=1e-5
    )
    assert (tmp_path / "out" / "masks" / "study" / "a000.png").exists()


def test_evaluating_into_the_data_set_is_refused(tomolens, dataset):
    assert "overwritten" in tomolens("evaluate", "hemorrhage", dataset, "--out", dataset).error


def test_too_little_data_is_named(tomolens, dataset, tmp_path):
    assert (
        "at least 3 patients"
        in tomolens("train", "hemorrhage", dataset, "--out", tmp_path, "--folds", 0).error
    )


@pytest.mark.parametrize(
    "text",
    [
        "file,patient_id,fold,slope,intercept,subdural,any\na.png,007,1,0.5,-20,,1\n",
        "\ufeffFile;Patient ID;FOLD;Slope;Intercept;Subdural;Any\r\n;;;;;;\r\n"
        " a.png ;007;1,0;0,5;−20;;TRUE\r\n\r\n",
        "Our slices\n\nfile\tpatient_id\tfold\tslope\tintercept\tsubdural\tany\t\n"
        ".\\a.png\t007\t1\t5e-1\t-20\tindeterminate\t1.0\t\n",
    ],
)
def test_an_index_reads_the_same_however_it_was_saved(tmp_path, text):
    Image.fromarray(np.full((2, 2), 100, np.uint8)).save(tmp_path / "a.png")
    (tmp_path / "index.csv").write_text(text, encoding="utf-8", newline="")
    (sample,) = read_dataset(tmp_path, TASK)
    assert (sample.patient, sample.fold, sample.image().voxels.max()) == ("007", 1, 30)
    np.testing.assert_array_equal(sample.labels, [np.nan] * 5 + [1])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("b.png,1,0,1,0,0,0", "line 2: the file 'b.png' does not exist"),
        ("a.png,1,0,1,0,0,2", "line 2: any is '2'"),
        ("a.png,1,0,1,0,1,0", "although 'any' is 0"),
        ("a.png,1,0,,,0,0", "needs a slope"),
        ("a.png,1,0,0,5,0,0,1", "more cells"),
        ("a.png,1,0,1,0,0,0\na.png,1,1,1,0,0,0", "must stay in one fold"),
        ("", "no rows"),
    ],
)
def test_a_faulty_index_names_the_cause(tmp_path, rows, cause):
    (tmp_path / "a.png").touch()
    (tmp_path / "index.csv").write_text(f"file,patient_id,fold,slope,intercept,subdural,any\n{rows}")
    with pytest.raises(api.InputError, match=cause):
        read_dataset(tmp_path, TASK)


def test_a_licence_adds_to_the_inherited_one(tomolens, dataset, tmp_path):
    words = ["--from", "enhanced", "--iterations", "1", "--licence", "MIT"]
    assert tomolens("train", "hemorrhage", dataset, "--out", tmp_path, *words).status == 0
    licence = Model.read(tmp_path).card.licence
    assert licence.startswith("MIT") and load_pipeline("hemorrhage").model.card.licence in licence
