"""Bad input gets a clear error, a failed save loses nothing, and identity stays where it belongs."""

import errno
import gzip
import os
import subprocess
import sys
import threading

import numpy as np
import pydicom
import pytest

from algorithms.errors import InputError
from algorithms.progress import Cancelled, Progress
from tests import dicom_files
from tests.viewer.formats.masks.scenes import (
    dicom_series,
    export,
    label_map,
    layer,
    round_trip,
)
from viewer.formats.masks.read import read_mask
from viewer.formats.masks.write import MASK_FORMATS, export_cautions, format_for, write_mask
from viewer.formats.scan import scan
from viewer.formats.write import write_image

PLACED = [format for format in MASK_FORMATS if format != "png"]
LAYERS = [layer(label_map() == 1), layer(label_map() == 7, 7, "Box")]


@pytest.fixture
def series(tmp_path):
    return dicom_series(tmp_path / "image")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def cancelling_at(fraction):
    stop = threading.Event()
    return Progress(lambda _, done: stop.set() if done >= fraction else None, stop)


@pytest.mark.parametrize("format", PLACED)
def test_only_dicom_carries_identity_and_says_so(tmp_path, format):
    markers = {"PatientName": "Zqxname", "PatientID": "ZQXID", "PatientBirthDate": "19370508"}
    series = dicom_series(tmp_path / "zqxfolder", **markers, InstitutionName="Zqxclinic")

    path = export(tmp_path / "out", format, LAYERS, series)

    written = b"".join(
        gzip.decompress(data) if name.endswith(".gz") else data
        for name, data in contents(path.parent).items()
    )
    cautions = " ".join(export_cautions(format, LAYERS, series))
    is_dicom = MASK_FORMATS[format].is_dicom
    assert [marker.encode() in written for marker in (*markers.values(), series.uid)] == [is_dicom] * 4
    assert b"zqxfolder" not in written and b"Zqxclinic" not in written
    assert ("patient's name, ID, birth date" in cautions) == is_dicom
    assert "zqx" not in cautions.lower()


@pytest.mark.parametrize("format", PLACED)
def test_a_full_disk_or_a_cancel_leaves_the_old_files_whole(series, tmp_path, format, monkeypatch):
    path = export(tmp_path / "out", format, LAYERS, series)
    before = contents(path.parent)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(Cancelled):
        write_mask(path, format, LAYERS[:1] * 2, series, cancelling_at(0.1))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left") as failure:
        write_mask(path, format, LAYERS[:1], series)

    assert failure.value.filename == str(path)
    assert contents(path.parent) == before


@pytest.mark.parametrize("format", PLACED)
def test_progress_only_rises_and_reading_can_be_cancelled(series, tmp_path, format):
    path = tmp_path / f"m{MASK_FORMATS[format].suffix}"
    written, read = [], []

    write_mask(path, format, LAYERS, series, Progress(lambda _, done: written.append(done)))
    read_mask(path, series, Progress(lambda _, done: read.append(done)))

    for fractions in (written, read):
        assert np.diff(fractions).min() > -1e-9
        assert 0 == fractions[0] < fractions[-1] <= 1
    with pytest.raises(Cancelled):
        read_mask(path, series, cancelling_at(0.3))


def test_source_files_are_never_replaced(series, tmp_path):
    write_image(tmp_path / "ct.nii", series.load())
    (converted,) = scan(tmp_path / "ct.nii").series
    (tmp_path / "link.nii").hardlink_to(tmp_path / "ct.nii")
    other = dicom_series(tmp_path / "other", series="b")
    before = contents(tmp_path / "image")

    with pytest.raises(InputError, match="source file"):
        write_mask(series.files[3], "seg", LAYERS, series)
    with pytest.raises(InputError, match="It is an image"):
        write_mask(series.files[3], "rtstruct", LAYERS, other)
    with pytest.raises(InputError, match="source file"):
        write_mask(tmp_path / "link.nii", "nifti", LAYERS, converted)

    assert contents(tmp_path / "image") == before


def test_formats_that_cannot_hold_the_mask_say_why(series, tmp_path):
    write_image(tmp_path / "ct.nii", series.load())
    (converted,) = scan(tmp_path / "ct.nii").series

    for format in ("seg", "rtstruct"):
        with pytest.raises(InputError, match=r"m\.dcm: .*not DICOM"):
            write_mask(tmp_path / "m.dcm", format, LAYERS, converted)
        with pytest.raises(InputError, match="no segments"):
            write_mask(tmp_path / "m.dcm", format, [], series)
    with pytest.raises(InputError, match="no patient coordinates"):
        write_mask(tmp_path / "m.png", "png", LAYERS, series)
    assert read_mask(export(tmp_path, "seg", LAYERS, series), converted).layers == LAYERS


@pytest.mark.parametrize("format", ["nifti", "nrrd", "metaimage"])
def test_no_segments_make_an_empty_mask(series, tmp_path, format):
    imported = round_trip(tmp_path, format, [], series)

    assert (imported.layers, imported.notes) == ([], ["The mask is empty."])


@pytest.mark.parametrize(
    ("name", "asked", "format"),
    [
        ("a.NII.GZ", None, "nifti"),
        ("a.seg.nrrd", None, "nrrd"),
        ("a.dcm", "rtstruct", "rtstruct"),
        ("SEG1", "seg", "seg"),
    ],
)
def test_the_name_or_the_user_picks_the_format(name, asked, format):
    assert format_for(name, asked) == format


@pytest.mark.parametrize(
    ("name", "asked"),
    [("a.dcm", None), ("a.txt", None), ("a.nii", "seg"), ("a.dcm", "nifti"), ("a.dcm", "stl")],
)
def test_an_unclear_format_is_refused(name, asked):
    with pytest.raises(InputError):
        format_for(name, asked)


@pytest.mark.parametrize("format", PLACED)
@pytest.mark.parametrize("undefined", [False, True])
def test_a_file_that_is_cut_off_never_gives_part_of_a_mask(series, tmp_path, format, undefined):
    path = export(tmp_path, format, LAYERS, series)
    if undefined and MASK_FORMATS[format].is_dicom:
        mask = pydicom.dcmread(path)
        for element in mask.iterall():
            element.is_undefined_length = element.VR == "SQ"
        mask.save_as(path)
    whole, refusals = path.read_bytes(), 0

    for length in np.linspace(undefined, len(whole) - 1, 60).astype(int):
        path.write_bytes(whole[:length])
        try:
            assert read_mask(path, series).layers == LAYERS
        except InputError as error:
            assert str(error).startswith(f"{path}: ")
            refusals += 1

    assert refusals > 45


def test_what_is_no_mask_is_named_with_the_cause(series, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a mask at all, but long enough to be one.")
    causes = {
        tmp_path / "missing.nii": "no such file",
        tmp_path / "image": "a folder",
        tmp_path / "notes.txt": "not a mask in NIfTI",
        series.files[0]: "neither a SEG nor an RTSTRUCT",
    }

    for path, cause in causes.items():
        with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
            read_mask(path, series)


@pytest.mark.parametrize("claims", [{"NumberOfFrames": 10**9}, {"Rows": 60_000, "Columns": 60_000}])
def test_a_header_that_claims_too_much_is_refused(series, tmp_path, claims):
    path = export(tmp_path, "seg", LAYERS, series)
    dicom_files.set_elements(pydicom.dcmread(path), claims).save_as(path)

    with pytest.raises(InputError, match="over the limit"):
        read_mask(path, series)


def test_importing_the_formats_loads_nothing_heavy():
    script = "import sys, viewer.formats.masks.choose, viewer.formats.masks.write; print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout

    assert {"scipy", "skimage", "nibabel", "torch", "SimpleITK"}.isdisjoint(loaded.split())
