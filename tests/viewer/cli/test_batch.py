import csv
import io
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import psutil
import pytest
from PIL import Image

import tomolens as api
from algorithms.progress import SILENT
from tests import phantoms
from tests.archives import MARKER, head_study, mixed_archive
from tests.phantoms import acquired_as, grid
from viewer.jobs import workers
from viewer.jobs.triage import Choice, Triage, Verdict, preference
from viewer.model.batch import Batch


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heads")
    for number in range(6):
        head_study(folder, number, bleed=number % 2 == 0)
    return folder


def summary(out):
    with (out / "summary.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def results(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("[!.]*/result.json")}


def here(work):
    return ((number, piece()) for number, piece in enumerate(work))


def start(*arguments):
    command = [sys.executable, api.__file__, "batch", "hemorrhage", *map(str, arguments), "--method", "paper"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_every_input_gets_a_row_and_each_study_its_task_and_series(tomolens, tmp_path):
    out = mixed_archive(tmp_path) / "results"
    assert tomolens("batch", "auto", tmp_path, "--out", out).status == 0
    rows = {Path(row["input"]).name.removeprefix(MARKER): row for row in summary(out)}
    assert {name: (row["status"], row["task"]) for name, row in rows.items()} == {
        "2-3": ("flagged", "hemorrhage"),
        "brain_t1_post.nii": ("flagged", "tumor"),
        "legs.nii.gz": ("not_assessed", ""),
        "1-1": ("nothing_flagged", "hemorrhage"),
        **dict.fromkeys(("2-1", "2-2", "=notes.txt", "cut.nii"), ("skipped", "")),
    }
    assert [row["status"] for row in rows.values()][:4] == [
        "flagged",
        "flagged",
        "not_assessed",
        "nothing_flagged",
    ]
    assert all(row["reason"] for row in rows.values())
    assert (
        "unenhanced, with a soft kernel" in rows["2-3"]["reason"]
        and "contrast T1" in rows["brain_t1_post.nii"]["reason"]
    )

    folder = out / rows["2-3"]["folder"]
    alone = api.analyze("hemorrhage", api.scan(tmp_path / f"{MARKER}2-3").series[0].load())
    assert json.loads((folder / "result.json").read_text())["probabilities"] == pytest.approx(
        alone.probabilities, abs=1e-4
    )
    assert np.count_nonzero(nibabel.load(folder / "mask.nii.gz").dataobj) == pytest.approx(
        np.count_nonzero(alone.mask), rel=0.01
    )
    for path in out.rglob("*"):
        if path.name != "summary.csv":
            assert MARKER not in path.name and (path.is_dir() or MARKER.encode() not in path.read_bytes())

    first, before = summary(out), results(out)
    Batch(out, dict.fromkeys(("hemorrhage", "nodule", "tumor"), Choice())).run(tmp_path, here, SILENT)
    assert (summary(out), results(out)) == (first, before)


def test_a_changed_model_or_file_is_analyzed_again(tmp_path):
    data, out = tmp_path / "in", tmp_path / "out"
    phantoms.save(phantoms.head(), data / "a.nii")
    seen = []
    for method, bleed in (("paper", None), ("enhanced", None), ("enhanced", False)):
        if bleed is not None:
            phantoms.save(phantoms.head(bleed=bleed), data / "a.nii")
        Batch(out, {"hemorrhage": Choice(method)}).run(data, here, SILENT)
        seen += [
            (each["method"], each["status"])
            for each in (json.loads(path.read_text()) for path in results(out))
        ]
    assert seen == [("paper", "flagged"), ("enhanced", "flagged"), ("enhanced", "nothing_flagged")]


def test_a_study_that_fails_or_is_refused_says_why_and_stops_nothing(tmp_path):
    data, out = tmp_path / "in", tmp_path / "out"
    for name, volume in (("a.nii", phantoms.head()), ("b.nii", phantoms.chest()), ("c.nii", phantoms.head())):
        phantoms.save(volume, data / name)

    def losing_one(work):
        (data / "a.nii").unlink()
        return here(work)

    Batch(out, {"hemorrhage": Choice("paper")}).run(data, losing_one, SILENT)
    rows = sorted(summary(out), key=lambda row: row["input"])
    assert [row["status"] for row in rows] == ["failed", "not_assessed", "flagged"]
    assert "No such file" in rows[0]["reason"] and "head CT" in rows[1]["reason"]


@pytest.mark.parametrize("name", ["a.nii", "dicom"])
def test_the_reason_for_a_failure_names_no_file_however_it_is_called(tmp_path, name):
    path = phantoms.save(phantoms.head(), tmp_path / f"{MARKER}: {MARKER}" / name)
    triage = Triage(api.scan(path).series, {"hemorrhage": Choice("paper")}, "cpu", lambda _: [])
    shutil.rmtree(path.parent)
    assert [each.verdict.reason for each in triage.outcomes(SILENT)] == ["No such file or directory."]


def test_numbered_pictures_are_not_taken_for_one_patient(tmp_path):
    (tmp_path / "in").mkdir()
    for number in (1, 2):
        Image.fromarray((phantoms.brain(number == 1).voxels[29] // 5).astype(np.uint8)).save(
            tmp_path / "in" / f"{number}.png"
        )
    Batch(tmp_path / "out", {"tumor": Choice()}).run(tmp_path / "in", here, SILENT)
    assert [(Path(row["input"]).name, row["status"]) for row in summary(tmp_path / "out")] == [
        ("1.png", "flagged"),
        ("2.png", "incomplete"),
    ]


def test_a_crash_costs_only_its_own_piece():
    assert list(workers.in_child([partial(abs, -1), partial(os._exit, 9), partial(abs, -3)])) == [
        (0, 1),
        (1, None),
        (2, 3),
    ]


def test_a_killed_run_leaves_whole_results_and_goes_on_from_them(heads, tmp_path):
    run = start(heads, "--out", tmp_path)
    wait_for(lambda: results(tmp_path))
    children = psutil.Process(run.pid).children()
    run.kill()
    run.communicate()
    wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))
    before = results(tmp_path)
    assert 0 < len(before) < 6 and "waiting" in {row["status"] for row in summary(tmp_path)}
    assert all(
        json.loads(path.read_text()) and nibabel.load(path.with_name("mask.nii.gz")).shape for path in before
    )

    Batch(tmp_path, {"hemorrhage": Choice("paper")}).run(heads, here, SILENT)
    assert len(results(tmp_path)) == 6 and before.items() <= results(tmp_path).items()
    assert len(list(tmp_path.iterdir())) == 7


def test_a_cluster_finishes_when_one_of_its_two_workers_is_killed(heads, tmp_path):
    distributed = pytest.importorskip("distributed")
    with workers._local_cluster(2) as cluster, distributed.Client(cluster) as client:
        processes = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
        listening = [
            c
            for each in (psutil.Process(), *processes)
            for c in each.net_connections()
            if c.status == "LISTEN"
        ]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        for nanny in cluster.workers.values():
            nanny.auto_restart = False
        run = start(heads, "--out", tmp_path, "--scheduler", cluster.scheduler_address)
        wait_for(lambda: results(tmp_path))
        busiest = max(client.processing().items(), key=lambda pair: len(pair[1]))[0]
        os.kill(client.run(os.getpid, workers=[busiest])[busiest], signal.SIGTERM)
        assert (run.communicate(timeout=120)[1], run.returncode) == ("", 0)
    assert sorted(row["status"] for row in summary(tmp_path)) == ["flagged"] * 3 + ["nothing_flagged"] * 3


def test_the_log_of_somebody_elses_cluster_stays_off_the_terminal():
    pytest.importorskip("distributed")
    log, terminal = logging.getLogger("distributed"), logging.StreamHandler(io.StringIO())

    def work():
        logging.getLogger("distributed.client").warning("Couldn't gather 1 keys, rescheduling")
        yield partial(abs, -1)

    with workers._local_cluster(1) as cluster, ExitStack() as stack:
        log.addHandler(terminal)
        stack.callback(log.removeHandler, terminal)
        assert list(workers.on_cluster(None, cluster.scheduler_address, work())) == [(0, 1)]
        assert "gather" not in terminal.stream.getvalue()


def test_each_worker_of_a_machine_takes_a_gpu_of_its_own(monkeypatch):
    pytest.importorskip("distributed")
    taken = []
    for name, value in {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "set_device": taken.append,
    }.items():
        monkeypatch.setattr(f"torch.cuda.{name}", value)
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)
    seats = workers._seats([{"name": name, "host": name[0]} for name in ("a1", "b1", "a2", "a3")])
    for name in ("a1", "a2", "a3", "b1"):
        workers.take_seat(*seats[name])
    assert taken == [0, 1, 0, 0]


def test_only_a_cluster_needs_dask(tomolens, heads, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    run = tomolens("batch", "auto", heads, "--out", tmp_path, "--workers", 2)
    assert run.status == 1 and "tomolens[cluster]" in run.error
    assert tomolens("batch", "auto", heads, "--out", tmp_path, "--workers", 2, "--scheduler", "x").status == 2
    assert tomolens("batch", "auto", heads, "--out", heads).status == 1


def test_the_chest_takes_the_thinnest_original_and_a_head_in_two_parts_takes_both(tmp_path):
    def series(name, volume, **header):
        return api.scan(phantoms.save(volume, tmp_path / name, FrameOfReferenceUID="1.2", **header)).series[0]

    thin, thick = (phantoms.head(grid((4, 16, 16), (mm, 9, 9))) for mm in (1, 5))
    reformat = series("c", thin, ImageType=["DERIVED", "SECONDARY", "REFORMATTED"])
    scores = [preference("nodule", each).score for each in (series("a", thin), series("b", thick), reformat)]
    assert scores == sorted(scores, reverse=True) and len(set(scores)) == 3
    assert not preference("nodule", series("d", acquired_as(thin, modality="MR"))).score

    head = phantoms.head()
    parts = [
        series(name, phantoms.cut_to(head, np.s_[cut, :, :]))
        for name, cut in (("base", np.s_[:14]), ("top", np.s_[14::2]), ("again", np.s_[:14:2]))
    ]
    found = Triage(parts, {"hemorrhage": Choice("paper")}, "cpu", lambda _: []).outcomes(SILENT)
    assert {each.series: bool(each.result) for each in found} == dict(
        zip(parts, (True, True, False), strict=True)
    )


def test_what_no_model_saw_never_sorts_as_low_suspicion():
    quiet = Verdict("nothing_flagged", probability=0.4)
    assert all(
        replace(quiet, status=kind, probability=None).urgency > quiet.urgency
        for kind in ("incomplete", "not_assessed", "failed")
    )


def test_doctor_says_why_no_gpu_is_in_use_and_what_is_broken(tomolens, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.cuda.is_built", lambda: False)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("shutil.which", lambda name: name)
    run = tomolens("doctor")
    assert run.status == 0 and "install the CUDA build" in run.out
    assert (run.out.count("works"), run.out.count(", loads")) == (5, 6)
    monkeypatch.setattr("imagecodecs.jpegls_decode", None)
    monkeypatch.setattr("viewer.cli.doctor._model", lambda *_: "")
    assert (run := tomolens("doctor")).status == 1 and run.out.count("BROKEN") == 1
