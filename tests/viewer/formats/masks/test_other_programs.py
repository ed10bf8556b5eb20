"""Exports as programs that we did not write see them."""

import shutil
import subprocess

import nibabel
import numpy as np
import pytest
import SimpleITK

from tests.viewer.formats.masks.scenes import (
    ANONYMOUS,
    BLANK_UIDS,
    SHAPE,
    dicom_series,
    export,
    label_map,
    layer,
    ring,
)
from viewer.formats.masks.read import read_mask

LAYERS = [layer(label_map() == 1, 1, "Ring"), layer(label_map() == 7, 7, "Box", made_by="Threshold")]


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    return subprocess.run(
        [program, *arguments], capture_output=True, errors="replace", timeout=60, check=False
    )


def labels_at_voxels(image, series):
    """What an ITK image holds at each voxel centre of the series."""
    points = series.geometry.to_patient(np.moveaxis(np.indices(SHAPE), 0, -1)).reshape(-1, 3)
    return np.array([image[image.TransformPhysicalPointToIndex(point)] for point in points]).reshape(
        *SHAPE, -1
    )


@pytest.mark.parametrize(
    ("format", "kind"),
    [("seg", "Segmentation"), ("seg-fractional", "Segmentation"), ("rtstruct", "RTStructureSet")],
)
@pytest.mark.parametrize(
    "image",
    [
        {},
        {"geometry": "tilted and uneven", "each": lambda index: {"SliceThickness": 2 + index // 5}},
        {"geometry": "oblique", **BLANK_UIDS, **ANONYMOUS},
        {
            "StudyID": "x" * 17,
            "PatientSex": "male",
            "PatientBirthDate": "1970.01.31",
            "LossyImageCompression": "01",
        },
    ],
    ids=["plain", "uneven", "blank", "sloppy"],
)
def test_dciodvfy_finds_no_error(tmp_path, format, kind, image):
    layers = [*LAYERS, layer(ring(), 8, "肝臓\\" * 30), layer(np.zeros(SHAPE, bool), 9, "")]

    report = run(
        "dciodvfy", export(tmp_path, format, layers, dicom_series(tmp_path / "image", **image))
    ).stderr

    assert kind in report.splitlines()
    assert [line for line in report.splitlines() if "Error" in line] == []


@pytest.mark.parametrize("geometry", ["axial", "prone"])
def test_plastimatch_fills_our_contours_to_the_same_voxels(tmp_path, geometry):
    series = dicom_series(tmp_path / "image", geometry)
    path, grid = (export(tmp_path, format, LAYERS, series) for format in ("rtstruct", "metaimage"))

    run("plastimatch", "convert", "--input", path, "--fixed", grid, "--output-prefix", tmp_path / "out")

    for name, value in (("Ring", 1), ("Box", 7)):
        theirs = SimpleITK.ReadImage(tmp_path / "out" / f"{name}.mha")
        assert np.array_equal(labels_at_voxels(theirs, series)[..., 0] > 0, label_map() == value)


def test_plastimatchs_contours_are_read(tmp_path):
    series = dicom_series(tmp_path / "image")
    mask = export(tmp_path, "metaimage", LAYERS[:1], series)

    run(
        "plastimatch",
        "convert",
        "--input-ss-img",
        mask,
        "--referenced-ct",
        tmp_path / "image",
        "--output-dicom",
        tmp_path / "out",
    )

    (path,) = (tmp_path / "out").iterdir()
    assert [one.voxels for one in read_mask(path, series).layers] == [LAYERS[0].voxels]


@pytest.mark.parametrize("geometry", ["prone", "oblique", "tilted", "tilted and uneven"])
def test_nibabel_finds_each_label_at_its_place(tmp_path, geometry):
    series = dicom_series(tmp_path / "image", geometry)

    theirs = nibabel.load(export(tmp_path, "nifti", LAYERS, series))

    ras = series.geometry.to_patient(np.moveaxis(np.indices(SHAPE), 0, -1)) * (-1, -1, 1)
    indices = np.rint(nibabel.affines.apply_affine(np.linalg.inv(theirs.affine), ras)).astype(int)
    assert np.array_equal(np.asarray(theirs.dataobj)[tuple(np.moveaxis(indices, -1, 0))], label_map())


@pytest.mark.parametrize("format", ["nifti", "nrrd", "metaimage"])
@pytest.mark.parametrize("geometry", ["prone", "oblique", "uneven"])
def test_simpleitk_finds_each_label_at_its_place(tmp_path, format, geometry):
    series = dicom_series(tmp_path / "image", geometry)

    theirs = SimpleITK.ReadImage(export(tmp_path, format, LAYERS, series))

    assert np.array_equal(labels_at_voxels(theirs, series)[..., 0], label_map())


def test_simpleitk_sees_slicers_layers_and_names(tmp_path):
    series = dicom_series(tmp_path / "image", "oblique")

    theirs = SimpleITK.ReadImage(
        export(tmp_path, "nrrd", [*LAYERS, layer(ring(), 3, "肝臓", "#ff0033")], series)
    )

    assert np.array_equal(labels_at_voxels(theirs, series), np.stack([label_map(), ring() * 3], -1))
    fields = [theirs.GetMetaData(f"Segment2_{key}") for key in ("Name", "Layer", "LabelValue", "Color")]
    assert fields == ["肝臓", "1", "3", "1 0 0.2"]
