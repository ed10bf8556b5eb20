import json

import pytest
import typer
from typer.testing import CliRunner

from algorithms.errors import InputError
from tests.dicom_files import ramp, write_series
from viewer.cli.info import info


def run(*arguments):
    app = typer.Typer()
    app.command()(info)
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def study(tmp_path):
    write_series(tmp_path, SeriesDescription="Brain", PatientName="Marker^Name", PatientID="MARKER-ID")
    origins = [(0, 0, z) for z in (0, 2, 6, 8)]
    write_series(tmp_path, ramp(4), origins=origins, series="b", PatientName="Other", PatientID="2")
    (tmp_path / "notes.txt").write_text("notes")
    return tmp_path


def test_the_listing(study):
    assert run(study).splitlines() == [
        "Patient 1, study 1 2024-01-31",
        "   0: CT Brain, axial, 8×6, 10 slices, pixels of 1×0.5 mm, 2 mm apart",
        "Patient 2, study 2 2024-01-31",
        "   1: CT, axial, 8×6, 4 slices, pixels of 1×0.5 mm, 2 to 4 mm apart",
        "      Warning: Slices seem to be missing: there is a gap of 4 mm after slice 2.",
        f"Skipped {study / 'notes.txt'}: It is not in a format that can be opened.",
    ]


def test_json(study):
    report = json.loads(run(study, "--json"))

    facts = [(row["index"], row["modality"], row["slices"], row["even"]) for row in report["series"]]
    assert facts == [(0, "CT", 10, True), (1, "CT", 4, False)]
    assert report["series"][0]["spacing_mm"] == [2, 0.5, 1]
    assert report["skipped"][0]["path"] == str(study / "notes.txt")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_identity_is_printed_only_when_asked_for(study, options):
    assert "marker" not in run(study, *options).lower()
    assert "Marker^Name" in run(study, *options, "--identity")


def test_an_image_with_no_scale_shows_no_millimetres(tmp_path):
    write_series(tmp_path, PixelSpacing=None, origins=[(0, 0, z * z) for z in range(10)])

    assert " mm" not in run(tmp_path)
    assert json.loads(run(tmp_path, "--json"))["series"][0]["spacing_mm"] is None


def test_a_folder_with_nothing_usable_is_an_error(tmp_path):
    (tmp_path / "a.dcm").touch()

    with pytest.raises(InputError, match=r"(?s)holds no image.*a\.dcm: The file is empty"):
        run(tmp_path)
