import gzip

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from algorithms.errors import InputError
from tests.dicom_files import ramp, write_series
from viewer.cli.convert import convert
from viewer.formats.choose import load_volume


def run(*arguments):
    app = typer.Typer()
    app.command()(convert)
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).stderr


@pytest.mark.parametrize("name", ["out.nii", "out.nii.gz", "out.nrrd"])
def test_the_image_is_kept_and_the_identity_is_not(tmp_path, name):
    identity = {"PatientName": "MARKER", "PatientID": "MARKER", "PatientBirthDate": "19010203"}
    write_series(tmp_path / "MARKER", RescaleIntercept=-1024, **identity)
    out = tmp_path / "新 folder" / name

    assert run(tmp_path / "MARKER", out) == ""

    assert load_volume(out).fingerprint == load_volume(tmp_path / "MARKER").fingerprint
    data = gzip.decompress(out.read_bytes()) if name.endswith(".gz") else out.read_bytes()
    assert b"MARKER" not in data and b"19010203" not in data


def test_gaps_and_resampling_are_noted(tmp_path):
    write_series(tmp_path / "in", ramp(4), origins=[(0, 0, z) for z in (0, 2, 6, 8)])

    notes = run(tmp_path / "in", tmp_path / "out.nii")

    assert "gap of 4 mm" in notes and "resampled to 5" in notes


def test_a_series_and_a_phase_are_chosen_by_number(tmp_path):
    write_series(tmp_path / "in")
    origins = [(0, 0, z % 2) for z in range(4)]
    write_series(tmp_path / "in", ramp(4), origins=origins, series="b", SeriesNumber=2)
    paths = tmp_path / "in", tmp_path / "out.nii"

    with pytest.raises(InputError, match="--series"):
        run(*paths)
    assert "2 phases" in run(*paths, "--series", 1)
    assert run(*paths, "--series", 1, "--phase", 1) == ""
    assert np.array_equal(load_volume(paths[1]).voxels, ramp(4)[2:])


def test_a_source_file_is_never_overwritten(tmp_path):
    write_series(tmp_path / "in")
    out = tmp_path / "a.nii"
    run(tmp_path / "in", out)
    before = out.stat().st_mtime_ns

    with pytest.raises(InputError, match="source file"):
        run(out, tmp_path / "in" / ".." / "a.nii")

    assert out.stat().st_mtime_ns == before


def test_a_wrong_suffix_is_refused_before_anything_is_read(tmp_path):
    with pytest.raises(InputError, match="must end in"):
        run(tmp_path / "missing", tmp_path / "out.png")
