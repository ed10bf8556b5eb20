"""`tomolens convert MASK OUT --image PATH`."""

import pytest
import typer
from typer.testing import CliRunner

from algorithms.errors import InputError
from tests.viewer.formats.masks.scenes import (
    box,
    dicom_series,
    export,
    label_map,
    layer,
    ring,
)
from viewer.cli.convert_mask import convert_mask
from viewer.formats.masks.read import read_mask


def run(*arguments):
    app = typer.Typer()
    app.command()(convert_mask)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_a_chain_of_conversions_changes_nothing(tmp_path):
    series = dicom_series(tmp_path, "tilted")
    layers = [layer(label_map() == 1, 3, "Ring"), layer(label_map() == 7, 7, "箱", "#00ff7f")]
    path = export(tmp_path, "nifti", layers, series)

    for name, *options in (
        ["a.dcm", "--format", "seg"],
        ["b.dcm", "--format", "RTSTRUCT"],
        ["c.seg.nrrd"],
        ["d.nii"],
    ):
        result = run(path, path := tmp_path / name, "--image", tmp_path, *options)
        assert result.exit_code == 0
        assert ("patient's name" in result.stderr) == bool(options)

    assert read_mask(path, series).layers == layers


def test_overlaps_are_lost_only_on_request(tmp_path):
    series, out = dicom_series(tmp_path / "image"), tmp_path / "out.nii.gz"
    path = export(
        tmp_path, "seg", [layer(box((1, 4), (1, 4), (1, 4))), layer(box((2, 7), (2, 7), (2, 7)), 2)], series
    )

    with pytest.raises(InputError, match=r"overlap in 8 voxels.*--flatten"):
        run(path, out, "--image", tmp_path / "image")
    assert not out.exists()

    assert "overlap in 8 voxels" in run(path, out, "--image", tmp_path / "image", "--flatten").stderr
    assert [one.voxels.count for one in read_mask(out, series).layers] == [27, 125 - 8]


@pytest.mark.parametrize(
    "call", [["out.dcm"], ["out.stl"], ["out.nii", "--format", "seg"], ["out.dcm", "--format", "x"]]
)
def test_an_unclear_format_is_a_wrong_call(tmp_path, call):
    assert run(tmp_path / "mask.nii", tmp_path / call[0], "--image", tmp_path, *call[1:]).exit_code == 2


def test_the_mask_itself_is_not_overwritten(tmp_path):
    path = export(tmp_path, "seg", [layer(ring())], dicom_series(tmp_path))

    with pytest.raises(InputError, match="being converted"):
        run(path, path, "--image", tmp_path, "--format", "rtstruct")
