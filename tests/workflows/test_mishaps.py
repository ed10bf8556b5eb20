"""Whatever goes wrong, and whenever: nothing hangs, nothing is lost, and nothing lands on another study."""

import errno
import gc
import gzip
import shutil
import time
import weakref
import zipfile

import numpy as np
import psutil
import pypdf
import pytest
from PySide6.QtTest import QTest

from algorithms.imaging.volume import Volume
from tests import phantoms
from tests.archives import head_study
from tests.phantoms import CT, grid
from viewer.model.mask_set import Options
from viewer.model.shelf import SPARE_SERIES


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("MARKERFOLDER")
    for number in (1, 2):
        head_study(folder, number, bleed=number == 1)
    return folder


def paint(desk):
    desk.tools.choose("brush")
    desk.drag(*(desk.document.cursor + np.array([[-40, 30, 0], [-20, 30, 0]])))
    desk.tools.put_down()
    return desk.editor.segment


def writers(desk, folder):
    exchange, reporter = desk.workspace.exchange, desk.workspace.reporter
    return [
        lambda: exchange.export_mask(folder / "mask.nii.gz", "nifti"),
        lambda: exchange.export_mask(folder / "mask.seg.nrrd", "nrrd"),
        lambda: exchange.save_project(folder / "a.tomolens"),
        lambda: exchange.export_measurements(folder / "rulers.csv"),
        lambda: exchange.export_training(folder / "data", "hemorrhage", desk.workspace.library.series),
        *(
            lambda kind=kind: reporter.save(folder / f"report.{kind}", kind, None)
            for kind in ("pdf", "csv", "text")
        ),
    ]


def test_200_studies_leave_memory_flat_without_the_collectors_help(desk, tmp_path, request):
    geometry = grid((16, 256, 256))
    noise = np.random.default_rng(0).integers(-1000, 1000, geometry.shape, np.int16)
    path = phantoms.save(Volume(noise, geometry, CT), tmp_path / "0.nii")
    sizes, voxels = [], []
    gc.disable()
    request.addfinalizer(gc.enable)
    for number in range(1, 201):
        path = path.rename(tmp_path / f"{number}.nii")
        desk.workspace.navigator.open([path])
        desk.until(lambda path=path: desk.editor.document and desk.document.series.files[0] == path)
        voxels.append(weakref.ref(desk.document.volume.voxels))
        if number in (50, 200):
            desk.settle()
            sizes.append(psutil.Process().memory_info().rss)
    assert sum(each() is not None for each in voxels) <= 1 + SPARE_SERIES
    # Each is 2 MB, so keeping them would add 300.
    assert sizes[1] - sizes[0] < 40 << 20


def test_any_job_can_be_cancelled_or_left_behind_at_any_moment(new_desk, heads, tmp_path):
    desk, random = new_desk().open(heads), np.random.default_rng(0)
    workspace, stroke = desk.workspace, paint(desk)
    bleeding, healthy = workspace.library.series
    starts = [
        workspace.analysis.run,
        workspace.backlog.start,
        workspace.operations.grow,
        workspace.operations.fill_holes,
        lambda: desk.tools.choose("fcm"),
        lambda: desk.tools.choose("threshold"),
        lambda: workspace.navigator.open([heads]),
        desk.window.show_walk,
        *writers(desk, tmp_path),
    ]
    for start in random.permutation(starts * 3):
        start()
        time.sleep(random.choice([0, 0.002, 0.02, 0.1]))
        QTest.qWait(1)
        if random.random() < 0.5:
            workspace.navigator.step_study(int(random.choice([-1, 1])))
        for job in workspace.jobs.active:
            if not job.quiet and random.random() < 0.6:
                job.cancel()
        desk.settle()
        desk.tools.put_down()
        if desk.window.walk:
            desk.window.walk.close()
        assert not [text for text in desk.messages if "Unexpected" in text]
    desk.close()

    assert not list(tmp_path.rglob(".*"))
    desk = new_desk().open(heads)
    assert desk.document.series.key == bleeding.key
    assert not stroke.voxels - desk.document.work.segment(stroke.id).voxels
    desk.press("Ctrl+PgDown")
    assert desk.document.series.key == healthy.key and not desk.segments
    assert all(each.fingerprint == desk.document.fingerprint for each in desk.document.work.results)


def test_the_work_outlives_its_source_folder(new_desk, heads, tmp_path):
    folder = shutil.copytree(heads, tmp_path / "in")
    desk = new_desk().open(folder)
    shutil.rmtree(folder)
    stroke = paint(desk)
    desk.press("F5")
    for write in writers(desk, tmp_path):
        write()
    desk.settle()
    assert (
        len(desk.segments) == 2 and (tmp_path / "mask.nii.gz").exists() and (tmp_path / "report.pdf").exists()
    )
    desk.workspace.reporter.save(tmp_path / "a.dcm", "dicom", None)
    desk.settle().answer("Save")
    desk.choose("analyze_all")
    desk.press("Ctrl+PgDown")
    assert "No such file" in desk.messages[-1] and not [
        text for text in desk.messages if "Unexpected" in text
    ]
    assert desk.workspace.library.worklist.verdict_of(desk.workspace.library.series[1:]).status == "failed"
    desk.close()
    assert new_desk().open(heads).document.work.segment(stroke.id) == stroke


def test_a_full_disk_is_said_of_every_export_and_spoils_no_earlier_one(desk, heads, tmp_path, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    desk.open(heads).press("F5", "A")
    for write in writers(desk, tmp_path):
        write()
    before, told = (desk.settle(), contents())[1], []
    paint(desk)
    desk.workspace.told.connect(told.append)
    monkeypatch.setattr("os.fsync", full)
    for write in writers(desk, tmp_path):
        write()
        desk.settle()
        assert "No space left" in told.pop().text
    desk.choose("analyze_all")
    assert contents() == before and "No space left" in told[-1].text


@pytest.mark.parametrize(
    "where",
    [
        "viewer.formats.loading.Stored.rescale_into",
        "algorithms.imaging.morphology.grow",
        "algorithms.compute.Compute.batched",
    ],
)
def test_running_out_of_memory_is_said_and_loses_nothing(desk, heads, monkeypatch, where):
    def exhausted(*_):
        raise MemoryError

    desk.open(heads)
    stroke, first = paint(desk), desk.document
    with monkeypatch.context() as patch:
        patch.setattr(where, exhausted)
        desk.workspace.operations.grow()
        desk.press("F5", "Ctrl+PgDown")
    assert any("not enough memory" in text for text in desk.messages)
    desk.workspace.shelf.show(first.series)
    desk.settle().press("F5")
    assert desk.document.work.results and not stroke.voxels - desk.document.work.segment(stroke.id).voxels


def unpacked(path):
    if path.suffix == ".pdf":
        return (
            "".join(page.extract_text() for page in pypdf.PdfReader(path).pages).encode() + path.read_bytes()
        )
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def test_no_file_that_the_window_writes_names_the_patient_but_the_private_index(
    desk, heads, home, tmp_path, save_as
):
    folder = shutil.copytree(heads, tmp_path / "MARKERCOPY")
    desk.open(folder).press("F5", "A")
    next(folder.glob("*2-1")).rename(folder / "gone")
    desk.choose("analyze_all")
    out = tmp_path / "out"
    for write in writers(desk, out):
        write()
    desk.workspace.exchange.export_all(out, Options(), desk.workspace.library.series)
    save_as(out / "view.png")
    desk.press("Ctrl+Shift+C", "F6")
    save_as(out / "walk.pdf")
    desk.click_on(desk.window.walk.export)
    desk.close()
    written = [path for root in (home, out) for path in root.rglob("*") if path.is_file()]
    assert len(written) > 20 and any(path.parent.name == "images" for path in written)
    assert {path.parent.name for path in written if b"MARKER" in unpacked(path) or "MARKER" in path.name} == {
        "index",
        "recent",
    }
