"""`tomolens measure`."""

import json

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from algorithms.errors import InputError
from tests import dicom_files
from tests.viewer.formats.masks.scenes import (
    SHAPE,
    box,
    dicom_series,
    export,
    layer,
)
from viewer.cli.measure import measure
from viewer.formats.scan import scan

MASK = box((2, 5), (4, 8), (3, 13))


def run(*arguments):
    app = typer.Typer()
    app.command()(measure)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def segments(mask, image, *more):
    return json.loads(run(mask, "--image", image, "--json", *more).stdout)["segments"]


@pytest.mark.parametrize("format", ["nifti", "nrrd", "seg", "rtstruct"])
def test_a_box_is_measured_in_millimetres(tmp_path, format):
    layers = [layer(MASK, 5, "肝臓"), layer(np.zeros(SHAPE, bool), 6, "Empty")]
    path = export(tmp_path, format, layers, dicom_series(tmp_path, start=(10, 20, 30)))

    found, empty = segments(path, tmp_path)

    assert (found["name"], found["value"], found["voxels"]) == ("肝臓", 5, 120)
    assert found["volume_ml"] == pytest.approx(6 * 2 * 10 / 1000)
    assert found["centroid_lps"] == [17.5, 22.75, 36]
    assert found["mean"] == pytest.approx(dicom_files.ramp(*SHAPE)[MASK].mean())
    assert (empty["volume_ml"], empty["centroid_lps"], empty["mean"]) == (0, None, None)


def test_the_table_shows_the_same_and_no_control_characters(tmp_path):
    path = export(
        tmp_path, "nrrd", [layer(MASK, 5, "Red\x1b[31m")], dicom_series(tmp_path, start=(10, 20, 30))
    )

    heading, row = run(path, "--image", tmp_path).stdout.splitlines()

    assert "Volume ml" in heading
    assert row.split()[:3] == ["5", "120", "0.120"]
    assert row.endswith("17.5, 22.8, 36.0  Red [31m")


def test_a_picture_has_no_volume_or_place(tmp_path):
    Image.new("L", (17, 13), 90).save(tmp_path / "scan.png")
    Image.fromarray(MASK[2]).save(tmp_path / "mask.png")

    (found,) = segments(tmp_path / "mask.png", tmp_path)

    assert [found[key] for key in ("voxels", "mean", "volume_ml", "centroid_lps")] == [40, 90, None, None]


def test_the_series_that_the_mask_is_of_is_picked_among_several(tmp_path):
    for number, (name, start) in enumerate({"a": (0, 0, 0), "b": (0, 0, 0), "c": (0.3, 0, 1)}.items()):
        voxels = np.full(SHAPE, 100 * number, np.int16)
        dicom_series(tmp_path / name, voxels=voxels, start=start, series=name, SeriesNumber=number)
    _, second, third = scan(tmp_path).series

    for format, series, mean in (("seg", second, 100), ("rtstruct", second, 100), ("nifti", third, 200)):
        assert segments(export(tmp_path, format, [layer(MASK)], series), tmp_path)[0]["mean"] == mean
    fits_two = export(tmp_path, "nifti", [layer(MASK)], second)
    with pytest.raises(InputError, match="Choose one with --series"):
        segments(fits_two, tmp_path)
    assert segments(fits_two, tmp_path, "--series", 1)[0]["mean"] == 100
