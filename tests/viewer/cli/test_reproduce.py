import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as reference

from algorithms.compute import Compute
from algorithms.phantoms.chest import NODULE_CENTRE
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.reproduced import as_markdown, in_brief, shipped_tables
from algorithms.progress import Cancelled, Progress
from algorithms.training import experiments
from algorithms.training.experiments import Bench, Comparison, Outcome, Trial, Variant
from algorithms.training.samples import Sample
from algorithms.training.tables import score
from tests import phantoms


@pytest.fixture(autouse=True)
def no_plots(request, monkeypatch):
    """They are most of the time of a run this small, so one test looks at them."""
    if "report" not in request.node.name:
        monkeypatch.setattr("viewer.reports.reproduction_files._page", lambda *_: "")


def table(folder, name):
    with (folder / f"{name}.csv").open(encoding="utf-8") as file:
        return {row["variant"]: row for row in csv.DictReader(file)}


def mixed(folder, out, copies=3):
    """Ten patients or more, each with images of every kind."""
    header, *rows = (folder / "index.csv").read_text().splitlines()
    place = header.split(",").index("patient_id")
    lines = []
    for number, row in enumerate(rows * copies):
        cells = [str(folder / cell) if cell.endswith((".png", ".jpg")) else cell for cell in row.split(",")]
        cells[place] = f"P{number // 4}"
        lines.append(",".join(cells))
    out.mkdir()
    (out / "index.csv").write_text("\n".join([header.replace("fold", "unused"), *lines]))
    return out


def test_the_hemorrhage_tables_have_every_variant_beside_its_claim(tomolens, dataset, tmp_path, monkeypatch):
    call = (
        "reproduce",
        "hemorrhage",
        mixed(dataset, tmp_path / "data", 2),
        "--out",
        tmp_path,
        "--iterations",
        1,
    )
    monkeypatch.setattr("algorithms.networks.rivals.UNLABELLED_EPOCHS", 1)
    assert tomolens(*call).status == 0
    assert len(list(tmp_path.glob("*.csv"))) == 7
    classifiers, optimizers = table(tmp_path, "classifiers-80-20"), table(tmp_path, "optimizers-50-50")
    assert list(classifiers)[-4:] == ["GRU", "OGRU", "Random search", "All features"]
    assert (classifiers["OGRU"]["claimed_accuracy"], optimizers["ACO"]["claimed_recall"]) == (
        "0.9936",
        "0.801",
    )
    assert len({row["evaluations"] for name, row in optimizers.items() if name != "All features"}) == 1
    assert optimizers["All features"]["features_kept"] == "10437"
    assert int(table(tmp_path, "features-80-20")["HoG"]["features_kept"]) < 49 * 36
    assert table(tmp_path, "folds")["All folds"]["images"] == "96"

    before = (tmp_path / "folds.csv").read_text()
    monkeypatch.setattr("algorithms.networks.ogru.fit", None)
    assert tomolens(*call).status == 0
    assert (tmp_path / "folds.csv").read_text() == before


def test_the_nodule_tables_leave_out_each_stage(tomolens, patches, chest, tmp_path):
    (tmp_path / "A.nii").write_bytes(chest.read_bytes())
    (tmp_path / "nodules.csv").write_text(
        f"patient_id,x_mm,y_mm,z_mm,diameter_mm\nA,{str(NODULE_CENTRE)[1:-1]},16"
    )
    data, out = mixed(patches, tmp_path / "data", 2), tmp_path / "out"
    assert (
        tomolens("reproduce", "nodule", data, "--out", out, "--iterations", 1, "--scans", tmp_path).status
        == 0
    )
    assert table(out, "classes-70-30")["Benign"]["claimed_recall"] == "0.7494"
    stages, scans = table(out, "stages-70-30"), table(out, "stages-scans")
    assert (
        int(stages["Without improved LBP"]["features_kept"]) < 20 < int(stages["All stages"]["features_kept"])
    )
    assert int(scans["Without mining rules"]["images"]) > int(scans["All stages"]["images"])
    assert scans["All stages"]["positives"] == "1"


def test_the_tumor_report_is_one_file(tomolens, slices, tmp_path, monkeypatch):
    monkeypatch.setattr("algorithms.networks.dense_net.imagenet_weights", lambda _: {})
    monkeypatch.setattr("algorithms.networks.dense_net.BLOCKS", (1, 1, 1, 1))
    monkeypatch.setattr("algorithms.networks.dense_net.FEATURES", 68)
    data = mixed(slices, tmp_path / "<b>data", 3)
    assert tomolens("reproduce", "tumor", data, "--out", tmp_path, "--iterations", 1).status == 0
    assert list(table(tmp_path, "parts-80-20"))[:3] == ["DenseNet", "Add SC", "Add SE"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * 4
    assert "&lt;b&gt;data" in page and str(tmp_path) not in page
    assert json.loads((tmp_path / "tables.json").read_text())["patients"] == 12


def test_too_few_patients_are_refused(tomolens, patches, tmp_path):
    run = tomolens("reproduce", "tumor", patches, "--out", tmp_path)
    assert run.status == 1 and "Traceback" not in run.error


def bench_of(folder, image=None):
    image = image or phantoms.head(phantoms.grid((1, 8, 8)))
    samples = [
        Sample(
            f"{n}",
            "set",
            f"P{n // 5}",
            None if n < 20 else 0,
            None,
            np.full(6, n % 2.0),
            lambda: image,
            columns={"fold": ""},
        )
        for n in range(200)
    ]
    return Bench(TASKS["hemorrhage"], samples, folder, Compute("cpu"))


def test_splits_keep_patients_whole_and_score_each_row_with_a_fold_once(tmp_path):
    bench = bench_of(tmp_path)
    sides = [bench.rows(fold) for fold in experiments.FIVE_FOLDS]
    assert all(not set(fitted // 5) & set(scored // 5) for fitted, scored in sides)
    assert sorted(np.concatenate([scored for _, scored in sides])) == list(range(20, 200))
    fitted, scored = bench.rows(experiments.EIGHTY_TWENTY.by_image())
    assert set(fitted // 5) & set(scored // 5)


def outcome_of(truth, scores):
    wide = [np.tile(each[:, None], 6) for each in (truth, scores)]
    return Outcome(*wide, np.arange(len(truth)) // 4, np.ones(2), np.empty((0, 2)), np.zeros(0, bool))


def test_a_stopped_run_goes_on_where_it_was_unless_the_images_have_changed(tmp_path):
    ran, progress = [], Progress()

    def trial(name):
        def run(_):
            ran.append(name)
            progress.cancelled.set()
            return outcome_of(np.ones(4), np.ones(4))

        return Variant(name, [Trial(name, run)])

    tables = [Comparison("", "", "", [trial("first"), trial("second")])]
    with pytest.raises(Cancelled):
        bench_of(tmp_path).run(tables, progress)
    assert list(bench_of(tmp_path).run(tables, Progress())) == ran == ["first", "second"]
    bench_of(tmp_path, phantoms.head(phantoms.grid((1, 8, 8)), seed=1)).run(tables, Progress())
    assert len(ran) == 4


def test_rows_agree_with_scikit_learn_and_mark_only_clear_differences():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=400).astype(float)
    good = (0.4 * truth + 0.7 * random.random(400)).clip(0, 1)
    scores = {"own": good, "alike": good + random.normal(0, 0.01, 400), "worse": random.random(400)}
    variants = [Variant(name, [Trial(name, None)]) for name in scores]
    outcomes = {name: outcome_of(truth, each) for name, each in scores.items()}
    rows = [
        each.row for each in score(TASKS["hemorrhage"], Comparison("", "", "", variants, "own"), outcomes)
    ]
    assert rows[0]["auc"] == pytest.approx(reference.roc_auc_score(truth, good))
    assert rows[0]["mcc"] == pytest.approx(reference.matthews_corrcoef(truth, good >= 0.5))
    assert rows[0]["accuracy_low"] < reference.accuracy_score(truth, good >= 0.5) == rows[0]["accuracy"]
    assert [row[1][-1] for row in in_brief("", rows).rows] == [")", ")", "▼"]


@pytest.mark.parametrize("task", TASKS)
def test_the_manual_has_the_figures_that_the_pipeline_view_shows(task):
    manual = (Path(__file__).parents[3] / "docs" / "reproducing.md").read_text(encoding="utf-8")
    assert shipped_tables(task)
    for each in shipped_tables(task):
        assert as_markdown(in_brief("", each["rows"])) in manual
