"""NIfTI, NRRD and MetaImage masks as other libraries write them, placed by their coordinates."""

import gzip
import itertools
import zipfile

import nibabel
import numpy as np
import pytest
import SimpleITK
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from tests import dicom_files
from tests.viewer.formats.masks.scenes import (
    SHAPE,
    as_label_map,
    box,
    dicom_series,
    export,
    label_map,
    layer,
    ring,
)
from viewer.formats.masks.layer import Label
from viewer.formats.masks.read import read_mask
from viewer.formats.scan import scan

TO_RAS = np.diag([-1.0, -1, 1, 1])


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    return dicom_series(tmp_path_factory.mktemp("series"), "oblique")


def nifti(path, voxels, affine, **options):
    """The file's axes are the array's, in the array's order."""
    nibabel.save(nibabel.Nifti1Image(voxels, TO_RAS @ affine, **options), path)
    return path


def itk(path, voxels, affine, **options):
    image = SimpleITK.GetImageFromArray(voxels, **options)
    steps = affine[:3, 2::-1]
    image.SetSpacing(np.linalg.norm(steps, axis=0))
    image.SetDirection((steps / np.linalg.norm(steps, axis=0)).ravel())
    image.SetOrigin(affine[:3, 3])
    SimpleITK.WriteImage(image, path, useCompression=True)
    return path


def moved(affine, voxels):
    return nibabel.affines.from_matvec(affine[:3, :3], nibabel.affines.apply_affine(affine, voxels))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_any_order_and_direction_of_axes_lands_on_the_same_voxels(series, tmp_path, order):
    for signs in itertools.product((1, -1), repeat=3):
        turn = np.column_stack([order, signs])
        voxels = nibabel.orientations.apply_orientation(label_map(), turn)
        affine = series.geometry.affine @ nibabel.orientations.inv_ornt_aff(turn, SHAPE)
        for write, name in ((nifti, "m.nii.gz"), (itk, "m.nrrd"), (itk, "m.mha")):
            imported = read_mask(write(tmp_path / name, voxels, affine), series)

            assert np.array_equal(as_label_map(imported.layers), label_map())
            assert imported.same_grid and imported.notes == []


def test_a_cropped_or_padded_copy_is_the_same_grid(series, tmp_path):
    affine = series.geometry.affine
    cropped = nifti(tmp_path / "cropped.nii", label_map()[2:9, 1:12, 2:16], moved(affine, (2, 1, 2)))
    padded = nifti(tmp_path / "padded.nii", np.pad(label_map(), 40), moved(affine, (-40, -40, -40)))

    for path in (cropped, padded):
        imported = read_mask(path, series)
        assert np.array_equal(as_label_map(imported.layers), label_map())
        assert imported.same_grid


def test_an_equal_size_is_no_proof_of_place(series, tmp_path):
    imported = read_mask(
        nifti(tmp_path / "m.nii", label_map(), moved(series.geometry.affine, (3, 0, 0))), series
    )

    assert np.array_equal(as_label_map(imported.layers)[3:], label_map()[:-3])
    assert not imported.same_grid
    share = 100 * np.count_nonzero(label_map()[-3:]) / np.count_nonzero(label_map())
    assert imported.notes == [f"{share:.1f}% of the mask lies outside the image and was left out."]


@pytest.mark.parametrize("away", [(30, 0, 0), (-30, 0, 0), (0, 0, -40), (30.5, 0.5, 0), (0, -90.5, 0)])
def test_a_mask_that_misses_the_image_is_refused(series, tmp_path, away):
    path = nifti(tmp_path / "far.nii", label_map(), moved(series.geometry.affine, away))

    with pytest.raises(InputError, match=r"far\.nii: .*wholly outside"):
        read_mask(path, series)


@pytest.mark.parametrize("geometry", ["axial", "tilted and uneven"])
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_on_another_grid_each_voxel_takes_the_label_at_its_centre(tmp_path_factory, geometry, seed):
    folder, random = tmp_path_factory.mktemp("grid"), np.random.default_rng(seed)
    series = dicom_series(folder / "image", geometry)
    labels = random.integers(0, 4, (9, 8, 7), np.uint8)
    steps = Rotation.random(random_state=random).as_matrix() * random.uniform(0.7, 3, 3)
    middle = series.geometry.to_patient((4, 6, 8))
    path = nifti(folder / "m.nii", labels, nibabel.affines.from_matvec(steps, middle - steps @ (4, 4, 3)))
    grid = Geometry.from_affine(TO_RAS @ nibabel.load(path).affine, labels.shape)

    imported = read_mask(path, series)

    places = grid.to_index(series.geometry.to_patient(np.moveaxis(np.indices(SHAPE), 0, -1)))
    nearest = np.rint(places).astype(int).clip(-1, labels.shape) + 1
    expected = np.pad(labels, 1)[tuple(np.moveaxis(nearest, -1, 0))]
    is_clear = (np.abs(places % 1 - 0.5) > 1e-4).all(-1)
    assert np.array_equal(as_label_map(imported.layers)[is_clear], expected[is_clear])
    assert not imported.same_grid
    assert "another grid" in imported.notes[0]


def test_a_mask_that_lost_the_tilt_says_so(tmp_path):
    series = dicom_series(tmp_path / "image", "tilted")
    affine = series.geometry.affine.copy()
    affine[:3, 0] = series.geometry.normal * series.geometry.spacing[0]

    imported = read_mask(nifti(tmp_path / "m.nii", label_map(), affine), series)

    assert not imported.same_grid
    assert any("not its tilt of 20.0°" in note for note in imported.notes)


def test_the_sform_wins_over_the_qform_with_a_warning(series, tmp_path):
    image = nibabel.Nifti1Image(label_map(), TO_RAS @ series.geometry.affine)
    image.set_qform(TO_RAS @ moved(series.geometry.affine, (10, 0, 0)), 1)
    nibabel.save(image, tmp_path / "m.nii")

    imported = read_mask(tmp_path / "m.nii", series)

    assert np.array_equal(as_label_map(imported.layers), label_map())
    assert imported.notes == ["The file's qform and sform are up to 20.0 mm apart. The sform is used."]


def test_a_mask_with_no_coordinates_is_refused_despite_its_size(series, tmp_path):
    nibabel.save(nibabel.Nifti1Image(label_map().T, None), tmp_path / "m.nii")

    with pytest.raises(InputError, match="no patient coordinates"):
        read_mask(tmp_path / "m.nii", series)


@pytest.mark.parametrize("stored", ["f4", "f8", "i2", "i8", "u1"])
def test_whole_numbers_are_labels_in_any_type(series, tmp_path, stored):
    """nibabel scales floats over the whole range of an integer type, which makes them inexact."""
    path = nifti(tmp_path / "m.nii", label_map().astype(float), series.geometry.affine, dtype=stored)

    assert np.array_equal(as_label_map(read_mask(path, series).layers), label_map())


def test_very_high_values_are_kept_and_ignored_voxels_are_not(series, tmp_path):
    labels = label_map().astype(np.int32) * 300_000_000
    labels[0] = -1

    imported = read_mask(nifti(tmp_path / "m.nii", labels, series.geometry.affine), series)

    assert np.array_equal(as_label_map(imported.layers), labels.clip(0))
    assert "-1" in imported.notes[0]


def test_probabilities_are_cut_at_a_half(series, tmp_path):
    chances = np.random.default_rng(0).random(SHAPE, np.float32)
    chances[0, 0, :3], chances[1] = (0.5, np.nextafter(np.float32(0.5), 0), np.nan), 1

    imported = read_mask(nifti(tmp_path / "m.nii", chances, series.geometry.affine), series)

    assert np.array_equal(as_label_map(imported.layers), chances >= 0.5)
    assert "0.5 or more" in imported.notes[0]


@pytest.mark.parametrize("name", ["m.nii.gz", "m.nrrd", "m.mha"])
@pytest.mark.parametrize("kind", ["one-hot", "softmax", "no background"])
def test_channels_are_segments(series, tmp_path, name, kind):
    masks = [label_map() == 1, np.zeros(SHAPE, bool), label_map() == 7]
    channels = np.stack([label_map() == 0] * (kind != "no background") + masks, -1).astype(np.uint8)
    channels = channels * np.float32(0.8) + np.float32(0.05) if kind == "softmax" else channels
    options = {} if "nii" in name else {"isVector": True}
    path = (itk if options else nifti)(tmp_path / name, channels, series.geometry.affine, **options)

    assert np.array_equal(as_label_map(read_mask(path, series).layers), masks[0] * 1 + masks[2] * 3)


@pytest.mark.parametrize(
    ("voxels", "cause"),
    [
        (dicom_files.ramp(*SHAPE) - 1000, "negative values"),
        (dicom_files.ramp(*SHAPE), "change from one voxel to the next"),
        (label_map() * np.float32(0.75), "neither whole numbers nor probabilities"),
    ],
)
def test_an_image_is_not_taken_for_a_mask(series, tmp_path, voxels, cause):
    with pytest.raises(InputError, match=cause):
        read_mask(nifti(tmp_path / "m.nii", voxels, series.geometry.affine), series)


def test_too_many_labels_are_refused(tmp_path):
    labels = np.arange(12_000, dtype=np.int16).reshape(10, 20, 60).repeat(3, 1)
    wide = dicom_series(tmp_path / "image", voxels=labels)

    with pytest.raises(InputError, match="limit of 10,000 segments"):
        read_mask(nifti(tmp_path / "m.nii", labels, wide.geometry.affine), wide)


def slicer_file(path, layers, origin, fields):
    """On the axial series' pixels, in RAS as Slicer wrote them before 4.11."""
    header = [
        "NRRD0004",
        "type: unsigned char",
        "dimension: 4",
        "space: right-anterior-superior",
        f"sizes: {' '.join(map(str, layers.shape[::-1]))}",
        "space directions: none (-1,0,0) (0,-0.5,0) (0,0,2)",
        "kinds: list domain domain domain",
        "encoding: gzip",
        f"space origin: ({-origin[0]},{-origin[1]},{origin[2]})",
        *(f"{key}:={text}" for key, text in fields.items()),
    ]
    path.write_bytes("\n".join([*header, "", ""]).encode() + gzip.compress(layers.astype(np.uint8).tobytes()))
    return path


def test_an_old_cropped_slicer_file_has_a_layer_for_each_segment(tmp_path):
    series = dicom_series(tmp_path / "image")
    masks = [ring(), box((3, 5), (2, 4), (3, 9))]
    fields = {
        "Segment0_ID": "a",
        "Segment0_Name": "Rim",
        "Segment0_Color": "1 0.2 0",
        "Segment1_Name": "Core",
    }
    layers = np.stack(masks, -1)[2:5, 1:9, 2:11] * 255
    path = slicer_file(tmp_path / "m.seg.nrrd", layers, series.geometry.to_patient((2, 1, 2)), fields)

    imported = read_mask(path, series)

    assert imported.layers == [layer(masks[0], 1, "Rim", "#ff3300"), layer(masks[1], 2, "Core", "")]
    assert imported.same_grid


def test_voxels_that_a_slicer_header_does_not_describe_are_kept(tmp_path):
    series = dicom_series(tmp_path / "image")
    fields = {"Segment0_Name": "Box", "Segment0_LabelValue": 7, "Segment0_Layer": 0}
    path = slicer_file(tmp_path / "m.seg.nrrd", label_map()[..., None], series.geometry.origins[0], fields)

    assert read_mask(path, series).layers == [layer(label_map() == 7, 7, "Box", ""), layer(ring(), 1, "", "")]


def test_a_label_file_beside_a_mask_names_it(series, tmp_path):
    path = nifti(tmp_path / "case.nii.gz", label_map(), series.geometry.affine)
    (tmp_path / "case.label").write_text('7 0 128 255 1 1 1 "Box"\n9 1 2 3 1 1 1 "Not in the mask"\n')

    assert [one.label for one in read_mask(path, series).layers] == [Label("", 1), Label("Box", 7, "#0080ff")]
    (tmp_path / "case.label").write_text("Notes on the case")
    assert "No names were taken" in read_mask(path, series).notes[0]


def test_a_mask_is_read_inside_a_zip_archive(series, tmp_path):
    with zipfile.ZipFile(tmp_path / "case.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for format in ("nifti", "seg", "rtstruct"):
            path = export(tmp_path, format, [layer(ring())], series)
            archive.write(path, f"masks/{path.name}")
    masks = scan(tmp_path / "case.zip").masks

    assert [read_mask(mask.path, series).layers[0].voxels for mask in masks] == [layer(ring()).voxels] * 3
