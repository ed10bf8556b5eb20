"""What is written comes back: voxels, values, names and colours."""

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests import dicom_files
from tests.viewer.formats.masks.scenes import (
    GEOMETRIES,
    SHAPE,
    box,
    dense,
    dicom_series,
    export,
    layer,
    ring,
    round_trip,
)
from viewer.formats.masks.layer import Label
from viewer.formats.masks.read import read_mask
from viewer.formats.masks.write import MASK_FORMATS, export_cautions, formats_for, write_mask
from viewer.formats.scan import scan

PLACED = [format for format in MASK_FORMATS if format != "png"]
WITH_OVERLAPS = [format for format in PLACED if MASK_FORMATS[format].keeps_overlaps]
DICOM = [format for format in PLACED if MASK_FORMATS[format].is_dicom]


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    return {name: dicom_series(tmp_path_factory.mktemp("series"), name) for name in GEOMETRIES}


@pytest.mark.parametrize("format", PLACED)
@pytest.mark.parametrize("geometry", GEOMETRIES)
@settings(max_examples=4)
@given(seed=st.integers(0, 2**32), values=st.sets(st.integers(1, 60_000), min_size=1, max_size=3))
def test_random_segments_come_back_exactly(stacks, tmp_path_factory, format, geometry, seed, values):
    random, series, kind = np.random.default_rng(seed), stacks[geometry], MASK_FORMATS[format]
    layers, taken = [], np.zeros(SHAPE, bool)
    for value in sorted(values):
        mask = (random.random(SHAPE) < random.random()) & (random.random((SHAPE[0], 1, 1)) < 0.7)
        mask &= kind.keeps_overlaps | ~taken
        taken |= mask
        layers.append(layer(mask, value, f"Segment {value}", f"#{random.integers(2**24):06x}"))

    imported = round_trip(tmp_path_factory.mktemp("out"), format, layers, series)

    assert imported.layers == layers
    assert imported.same_grid == (kind.is_dicom or series.geometry.is_regular or not taken.any())
    assert not imported.doubtful


@pytest.mark.parametrize("format", WITH_OVERLAPS)
def test_eight_shared_voxels_stay_in_both_segments(stacks, tmp_path, format):
    layers = [layer(box((1, 4), (1, 4), (1, 4))), layer(box((2, 7), (2, 7), (2, 7)), 2)]

    first, second = round_trip(tmp_path, format, layers, stacks["axial"]).layers

    assert (first.voxels & second.voxels).count == 8
    assert [first, second] == layers
    assert not any("overlap" in caution for caution in export_cautions(format, layers, stacks["axial"]))


@pytest.mark.parametrize("format", sorted({*PLACED} - {*WITH_OVERLAPS}))
def test_one_label_a_voxel_warns_first_and_keeps_the_smaller_segment(stacks, tmp_path, format):
    small, large = box((1, 4), (1, 4), (1, 4)), box((2, 7), (2, 7), (2, 7))
    layers = [layer(small, 1, "Cyst"), layer(large, 2, "Liver")]

    assert "overlap in 8 voxels ('Cyst', 'Liver')" in export_cautions(format, layers, stacks["axial"])[0]
    first, second = round_trip(tmp_path, format, layers, stacks["axial"]).layers
    assert np.array_equal(dense(first), small)
    assert np.array_equal(dense(second), large & ~small)


@pytest.mark.parametrize("format", PLACED)
def test_empty_segments_are_kept(stacks, tmp_path, format):
    nothing = layer(np.zeros(SHAPE, bool), 2, "Not drawn yet")

    for layers in ([nothing], [layer(ring()), nothing]):
        assert round_trip(tmp_path, format, layers, stacks["axial"]).layers == layers


@pytest.mark.parametrize("format", PLACED)
def test_names_stay_text_in_any_script_and_any_folder(tmp_path, format):
    folder = tmp_path / "病例 études 1"
    series = dicom_series(folder / "影像", SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Zoë")
    names = ["肝臓の腫瘍", "كبد", '=1+1 "big" #2', "a\\n|b:=c", "0012", "長い名前" * 30]
    layers = [layer(box((n, n + 1)), n + 1, name) for n, name in enumerate(names)]

    path = export(folder, format, layers, series)

    assert [one.label.name for one in read_mask(path, series).layers] == names
    if format in DICOM:
        written = pydicom.dcmread(path)
        assert written.PatientName == "Müller^Zoë"
        shown = [one.ROIName for one in written.get("StructureSetROISequence", [])]
        assert names[0] in shown + [one.SegmentLabel for one in written.get("SegmentSequence", [])]


def test_a_line_break_in_a_name_does_not_end_a_header(stacks, tmp_path):
    layers = [layer(ring(), 1, "one\n\nencoding: raw")]

    assert round_trip(tmp_path, "nrrd", layers, stacks["axial"]).layers == layers
    assert round_trip(tmp_path, "nifti", layers, stacks["axial"]).layers[0].label.name == "one  encoding: raw"


@pytest.mark.parametrize("format", ["nrrd", *DICOM])
def test_who_drew_a_segment_is_kept(stacks, tmp_path, format):
    layers = [
        layer(box((0, 1)), 1),
        layer(box((1, 2)), 2, made_by="Hemorrhage: enhanced"),
        layer(box((2, 3)), 3, made_by="Region growing", edited=True),
    ]

    assert round_trip(tmp_path, format, layers, stacks["axial"]).layers == layers


@pytest.mark.parametrize("format", PLACED)
def test_segments_that_share_a_value_are_never_merged(stacks, tmp_path, format):
    layers = [
        layer(box((n, n + 1)), value, name)
        for n, (value, name) in enumerate(zip((1, 2, 1), "abc", strict=True))
    ]
    keeps_them = MASK_FORMATS[format].highest_value is None

    back = round_trip(tmp_path, format, layers, stacks["axial"]).layers

    assert [one.voxels for one in back] == [one.voxels for one in layers]
    assert [one.label.value for one in back] == [1, 2, 1 if keeps_them else 3]
    cautions = export_cautions(format, layers, stacks["axial"])
    assert any("'c' will be stored as 3" in caution for caution in cautions) != keeps_them


@pytest.mark.parametrize("format", PLACED)
@pytest.mark.parametrize("shape", [(1, 13, 17), (3, 1, 5), (2, 70, 40)])
def test_a_full_mask_of_a_thin_or_wide_image_comes_back(tmp_path, format, shape):
    series = dicom_series(tmp_path / "image", "oblique", dicom_files.ramp(*shape))
    layers = [layer(np.ones(shape, bool))]

    imported = round_trip(tmp_path, format, layers, series)

    assert imported.layers == layers
    assert imported.same_grid


@pytest.mark.parametrize("format", DICOM)
def test_an_enhanced_image_is_referred_to_by_frame(tmp_path, format):
    order = [3, 0, 9, 2, 5, 1, 8, 4, 7, 6]
    image = dicom_files.enhanced(dicom_files.ramp(*SHAPE), [(0, 0, 2 * at) for at in order])
    (series,) = scan(dicom_files.save(image, tmp_path / "image")).series

    path = export(tmp_path, format, [layer(ring())], series)

    assert read_mask(path, series).layers == [layer(ring())]
    frames = [one.value for one in pydicom.dcmread(path).iterall() if one.keyword == "ReferencedFrameNumber"]
    assert frames == [order.index(2) + 1, order.index(3) + 1]


@pytest.mark.parametrize("seed", range(12))
def test_no_slice_of_a_nearly_even_stack_is_dropped(tmp_path, seed):
    depths = np.cumsum(np.sort(np.random.default_rng(seed).choice([4, 4.5, 5], 30)))
    dicom_files.write_series(
        tmp_path / "image", dicom_files.ramp(30, 4, 30), origins=np.outer(depths, (0, 0, 1))
    )
    (series,) = scan(tmp_path / "image").series
    mask = np.eye(30, dtype=bool)[:, None].repeat(4, 1)

    for format in ("nrrd", "nifti"):
        (back,) = round_trip(tmp_path, format, [layer(mask)], series).layers
        assert np.array_equal(dense(back, mask.shape), mask)
    (caution,) = export_cautions("nifti", [layer(mask)], series)
    assert "uneven slices (4 to 5 mm apart)" in caution and "of them take" not in caution


@pytest.mark.parametrize("count", [1, 3])
def test_masks_of_pictures_come_back_in_every_format_that_can_hold_them(tmp_path, count):
    for number in range(count):
        Image.fromarray(dicom_files.ramp(1, 13, 17)[0].astype(np.uint8)).save(tmp_path / f"slice{number}.png")
    (series,) = scan(tmp_path).series
    layers = [
        layer(ring()[3 : 3 + count], 4),
        layer(box((0, 3), (11, 13), shape=(count, 13, 17)), 300, "Edge"),
    ]

    assert formats_for(series) == ["nifti", "nrrd", "metaimage", "png"]
    for format in formats_for(series):
        path = export(tmp_path / "masks", format, layers, series)
        imported = read_mask(path if path.exists() else path.with_stem("png_0002"), series)
        assert imported.layers == layers
        assert imported.same_grid and not imported.doubtful
    overlapping = [*layers, layer(ring()[2 : 2 + count], 5)]
    assert round_trip(tmp_path / "masks", "nrrd", overlapping, series).layers == overlapping


def test_an_old_file_of_names_does_not_outlive_its_mask(stacks, tmp_path):
    write_mask(tmp_path / "m.nii", "nifti", [layer(ring(), 1, "Old name")], stacks["axial"])
    write_mask(tmp_path / "m.nii", "nifti", [layer(ring(), 1, "", "")], stacks["axial"])

    (back,) = read_mask(tmp_path / "m.nii", stacks["axial"]).layers

    assert back.label == Label("", 1, back.label.colour)


@pytest.mark.parametrize("format", PLACED)
def test_a_real_tilted_head_with_invalid_uids(shared_data, tmp_path, format):
    (series,) = scan(shared_data / "studies" / "head_ct_hemorrhage").series
    voxels = series.load().voxels
    layers = [layer((voxels > 400) & box((14, 20), shape=voxels.shape), 3, "Bone")]

    imported = round_trip(tmp_path, format, layers, series)

    assert imported.layers == layers
    assert imported.same_grid and not imported.doubtful
