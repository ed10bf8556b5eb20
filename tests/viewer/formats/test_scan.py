"""Folders, archives, patients, and a scan's progress."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from pydicom import uid

from algorithms.errors import InputError
from algorithms.progress import Cancelled, Progress
from tests.dicom_files import enhanced, image, ramp, save, write_series
from viewer.formats import scan as scanning
from viewer.formats.choose import choose_series, load_volume
from viewer.formats.dicom import codecs
from viewer.formats.scan import scan
from viewer.formats.sources import Source

BLANK_UIDS = dict.fromkeys(
    ["StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID"], ""
)


def test_three_series_are_listed_and_the_user_chooses(tmp_path):
    for number in (3, 1, 2):
        write_series(tmp_path, ramp(number + 1), series=f"s{4 - number}", SeriesNumber=number)

    found = scan(tmp_path)

    assert [series.number for series in found.series] == [1, 2, 3]
    assert len({series.study.key for series in found.series}) == 1
    assert np.array_equal(load_volume(tmp_path, 2).voxels, ramp(4))
    with pytest.raises(InputError, match=r"(?s)--series.*0: CT, axial, 8×6, 2 slices") as raised:
        choose_series(found, "study")
    assert "Test" not in str(raised.value) and "P1" not in str(raised.value)
    with pytest.raises(InputError, match="has no series 3"):
        choose_series(found, "study", 3)


def test_the_only_stack_is_chosen_over_captures(tmp_path):
    write_series(tmp_path, SeriesNumber=5)
    write_series(
        tmp_path,
        ramp(2),
        series="dose",
        SOPClassUID=uid.SecondaryCaptureImageStorage,
        ImagePositionPatient=None,
    )

    found = scan(tmp_path)

    assert choose_series(found, tmp_path).slices == 10
    assert found.series[1].acquisition.is_capture and found.series[1].acquisition.may_show_text


def test_naming_one_file_gives_just_that_file(tmp_path):
    paths = write_series(tmp_path)

    (series,) = scan(str(paths[0])).series

    assert list(series.files) == [paths[0]]
    assert series.key != scan(tmp_path).series[0].key
    assert scan(paths[:4]).series[0].slices == 4


def test_paths_that_overlap_give_each_file_once(tmp_path):
    paths = write_series(tmp_path / "a")

    found = scan([paths[3], tmp_path, tmp_path / "a"])

    assert ([series.slices for series in found.series], found.skipped) == ([10], [])


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(InputError, match="nowhere: There is no such file or folder"):
        scan(tmp_path / "nowhere")


def test_two_patients_that_share_uids_never_mix(tmp_path):
    for index, person in enumerate("AB"):
        write_series(tmp_path, ramp(3) + index, names=[f"{k}{person}" for k in range(3)], PatientID=person)

    first, second = scan(tmp_path).series

    assert np.array_equal(second.load().voxels, ramp(3) + 1)
    assert first.patient.key != second.patient.key and first.study.key != second.study.key


@pytest.mark.parametrize("uids", [{}, BLANK_UIDS])
@pytest.mark.parametrize("placeholder", ["", "Anonymous"])
@pytest.mark.parametrize("start", [0, 101])
def test_blank_ids_in_two_folders_are_not_a_match(tmp_path, uids, placeholder, start):
    for index in range(2):
        origins = [(0, 0, start * index + 2 * k) for k in range(3)]
        write_series(
            tmp_path / str(index),
            ramp(3) + index,
            origins=origins,
            PatientID=placeholder,
            PatientName="",
            **uids,
        )

    found = scan(tmp_path).series

    assert sorted(series.load().voxels[0, 0, 0] for series in found) == [0, 1]
    assert found[0].patient.key != found[1].patient.key


def test_a_series_spread_over_folders_is_one(tmp_path):
    write_series(tmp_path, names=[f"{index // 4}/{index}" for index in range(10)])

    assert np.array_equal(load_volume(tmp_path).voxels, ramp())


def test_clutter_is_passed_over_and_odd_names_open(tmp_path):
    folder = tmp_path / "患者 données" / "deep"
    write_series(folder, names=[f"影像 é {index}.DCM" for index in range(10)])
    write_series(tmp_path / "__MACOSX", series="fork")
    (folder / "._影像").write_bytes(b"\0\5\x16\7")

    found = scan(tmp_path)

    assert found.skipped == []
    assert np.array_equal(choose_series(found, tmp_path).load().voxels, ramp())


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
def test_link_loops_and_pipes_do_not_hang_a_scan(tmp_path):
    write_series(tmp_path / "a")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    (tmp_path / "dangling").symlink_to(tmp_path / "gone")
    os.mkfifo(tmp_path / "pipe")

    found = scan(tmp_path)

    assert [series.slices for series in found.series] == [10]
    assert [file.path.name for file in found.skipped] == ["dangling"]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLSLossless])
def test_a_zip_is_read_in_place_and_no_entry_leaves_it(tmp_path, method, syntax):
    paths = write_series(tmp_path / "loose", syntax=syntax)
    origins = [(0, 0, z) for z in range(10)]
    paths.append(save(enhanced(ramp(), origins, series="b", syntax=syntax), tmp_path / "loose" / "frames"))
    archive = tmp_path / "inbox" / "Study.ZIP"
    archive.parent.mkdir()
    with zipfile.ZipFile(archive, "w", method) as writing:
        for index, path in enumerate(paths):
            writing.writestr(["../", "/", "..\\"][index % 3] + path.name, path.read_bytes())
    before = set(tmp_path.rglob("*"))

    for path in (archive, archive.parent):
        found = scan(path)
        assert [np.array_equal(series.load().voxels, ramp()) for series in found.series] == [True, True]
        assert all(file.parent == archive for series in found.series for file in series.files)
        assert any(tag.value == "P1" for tag in found.series[0].tags(2))
    assert set(tmp_path.rglob("*")) == before


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """80 series in 2,000 files."""
    folder = tmp_path_factory.mktemp("archive")
    paths = write_series(folder / "0", ramp(25), syntax=uid.JPEGLSLossless, SeriesInstanceUID="1.2.999100")
    for series in range(1, 80):
        (folder / str(series)).mkdir()
        for path in paths:
            data = path.read_bytes().replace(b"1.2.999100", b"1.2.999%d" % (100 + series))
            (folder / str(series) / path.name).write_bytes(data)
    return folder


def test_listing_opens_each_file_once_and_decodes_nothing(archive, monkeypatch):
    opened, fractions = [], []
    original = Source.open
    monkeypatch.setattr(
        Source, "open", lambda source, **options: opened.append(source) or original(source, **options)
    )
    monkeypatch.setattr(codecs, "decode", None)

    found = scan(archive, Progress(lambda stage, fraction: fractions.append(fraction)))

    assert [series.slices for series in found.series] == [25] * 80
    assert len(opened) == len(set(opened)) == 2000
    assert fractions == sorted(fractions) and (fractions[0], fractions[-1]) == (0, 1)


def test_a_scan_can_be_cancelled(archive, monkeypatch):
    monkeypatch.setattr(scanning, "_SNAPSHOT_SECONDS", 0)
    progress, snapshots = Progress(), []

    with pytest.raises(Cancelled):
        scan(archive, progress, on_found=lambda found: (snapshots.append(found), progress.cancelled.set()))

    assert len(snapshots) == 1


def test_snapshots_grow_and_keep_their_keys(archive, monkeypatch):
    monkeypatch.setattr(scanning, "_SNAPSHOT_SECONDS", 0)
    snapshots = []

    found = scan(archive, on_found=snapshots.append)

    keys = [{series.key for series in snapshot.series} for snapshot in snapshots]
    assert len(keys) > 2 and snapshots[-1] is found
    assert all(keys[index] <= keys[index + 1] for index in range(len(keys) - 1))
    assert keys[-1] == {series.key for series in scan(archive).series}


def test_plain_files_are_read_without_pydicom(tmp_path):
    script = "import sys, tomolens; tomolens.scan(sys.argv[1]).series[0].load(); print(*sys.modules)"
    command = [sys.executable, "-c", script, save(image(ramp(1)[0]), tmp_path / "a")]
    loaded = subprocess.check_output(command, text=True, cwd=Path(__file__).parents[3]).split()
    assert "numpy" in loaded
    assert "pydicom" not in loaded


def test_the_tags_that_are_spelled_out_are_the_standards():
    from pydicom.datadict import keyword_for_tag

    from viewer.formats.dicom.elements import ENTERED, WANTED

    public = {tag: keyword for tag, keyword in (WANTED | ENTERED).items() if not tag >> 16 & 1}
    assert public == {tag: keyword_for_tag(tag) for tag in public}


def test_the_first_image_needs_no_heavy_library_and_prints_nothing(tmp_path):
    path = save(
        image(ramp(1)[0], syntax=uid.JPEG2000Lossless, SpecificCharacterSet="ISO_IR 100", PatientName="Zoë"),
        tmp_path / "a",
    )
    path.write_bytes(path.read_bytes().replace(b"ISO_IR 100", b"ISO_XX 100"))
    script = """
import sys
from viewer.formats.scan import scan
series = scan(sys.argv[1]).series[0]
series.begin(), series.tags()
print({"torch", "SimpleITK", "numba", "scipy", "skimage"} & sys.modules.keys())
"""

    done = subprocess.run(
        [sys.executable, "-c", script, path], capture_output=True, text=True, cwd=Path(__file__).parents[3]
    )

    assert (done.stdout, done.stderr) == ("set()\n", "")
