"""DICOM SEG, both ways, against highdicom."""

import highdicom
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.sr.codedict import codes

from algorithms.errors import InputError
from tests import dicom_files
from tests.viewer.formats.masks.scenes import (
    box,
    dense,
    dicom_series,
    export,
    label_map,
    layer,
    ring,
)
from viewer.formats.masks.layer import Label
from viewer.formats.masks.read import read_mask

MASKS = np.stack([label_map() == 1, label_map() == 7], -1)


def sources(folder):
    return [pydicom.dcmread(path) for path in sorted(folder.iterdir())]


def by_highdicom(path, images, pixels, kind, **options):
    colour = highdicom.color.CIELabColor.from_rgb(30, 144, 255)
    described = [
        highdicom.seg.SegmentDescription(
            n, name, codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL", display_color=colour
        )
        for n, name in ((1, "Ring"), (2, "Box"))
    ]
    uids = (dicom_files.new_uid("seg series"), 2, dicom_files.new_uid("seg"), 1)
    highdicom.seg.Segmentation(images, pixels, kind, described, *uids, "a", "b", "1", "1", **options).save_as(
        path
    )
    return path


def changed(path, change):
    mask = pydicom.dcmread(path)
    change(mask)
    mask.save_as(path)
    return path


@pytest.mark.parametrize("geometry", ["oblique", "tilted and uneven"])
@pytest.mark.parametrize(
    ("kind", "syntax"),
    [
        ("BINARY", uid.ExplicitVRLittleEndian),
        ("BINARY", uid.ImplicitVRLittleEndian),
        ("FRACTIONAL", uid.RLELossless),
        ("LABELMAP", uid.ExplicitVRLittleEndian),
        ("LABELMAP", uid.JPEGLSLossless),
    ],
)
def test_highdicoms_files_are_read(tmp_path, geometry, kind, syntax):
    series = dicom_series(tmp_path / "image", geometry)
    path = by_highdicom(
        tmp_path / "m.dcm", sources(tmp_path / "image"), MASKS, kind, transfer_syntax_uid=syntax
    )

    imported = read_mask(path, series)

    assert imported.layers == [
        layer(MASKS[..., 0], 1, "Ring", "#1e90ff"),
        layer(MASKS[..., 1], 2, "Box", "#1e90ff"),
    ]
    assert imported.same_grid and imported.notes == []


def test_fractions_are_cut_at_half_of_their_maximum(tmp_path):
    series = dicom_series(tmp_path / "image")
    chances = np.where(MASKS, 0.5, 0.49)
    path = by_highdicom(
        tmp_path / "m.dcm", sources(tmp_path / "image"), chances, "FRACTIONAL", max_fractional_value=100
    )

    imported = read_mask(path, series)

    assert np.array_equal(np.stack([dense(one) for one in imported.layers], -1), MASKS)
    assert "a half or more" in imported.notes[0]


def test_a_label_map_with_a_palette_gives_its_values(tmp_path):
    series = dicom_series(tmp_path / "image")
    path = export(tmp_path, "seg-labelmap", [layer(ring(), 9)], series)

    changed(path, lambda mask: setattr(mask, "PhotometricInterpretation", "PALETTE COLOR"))

    assert read_mask(path, series).layers == [layer(ring(), 9)]


@pytest.mark.parametrize("format", ["seg", "seg-fractional", "seg-labelmap"])
@pytest.mark.parametrize("geometry", ["prone", "tilted and uneven"])
def test_highdicom_reads_each_frame_on_its_source_image(tmp_path, format, geometry):
    series = dicom_series(tmp_path / "image", geometry, names=[f"{9 - index}.dcm" for index in range(10)])
    images = sources(tmp_path / "image")[::-1]
    path = export(tmp_path, format, [layer(MASKS[..., 0], 1, "Ring"), layer(MASKS[..., 1], 2, "Box")], series)

    theirs = highdicom.seg.segread(path)

    instances = [image.SOPInstanceUID for image in images]
    assert np.array_equal(
        theirs.get_pixels_by_source_instance(instances, assert_missing_frames_are_empty=True), MASKS
    )
    assert theirs.get_segment_description(2).segment_label == "Box"
    for frame in theirs.PerFrameFunctionalGroupsSequence:
        source = frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID
        assert (
            frame.PlanePositionSequence[0].ImagePositionPatient
            == images[instances.index(source)].ImagePositionPatient
        )


@pytest.mark.parametrize("format", ["seg", "rtstruct"])
@pytest.mark.parametrize(
    "syntax", [uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
)
def test_other_encodings_and_sequences_of_undefined_length(tmp_path, format, syntax):
    series = dicom_series(tmp_path / "image")
    layers = [layer(MASKS[..., 0], 4, "輪"), layer(MASKS[..., 1], 9)]

    def recode(mask):
        mask.file_meta.TransferSyntaxUID = syntax
        for element in mask.iterall():
            element.is_undefined_length = element.VR == "SQ"
            for inner in element.value if element.VR == "SQ" else ():
                inner.is_undefined_length_sequence_item = True

    assert read_mask(changed(export(tmp_path, format, layers, series), recode), series).layers == layers


def test_frames_that_are_cropped_turned_and_shuffled_go_by_their_positions(tmp_path):
    series = dicom_series(tmp_path / "image")
    path = export(tmp_path, "seg-fractional", [layer(ring() | box((7, 8), (3, 5), (3, 5)))], series)

    def turn(mask):
        order = [2, 0, 1]
        pixels = mask.pixel_array[order, 1:10, 11:1:-1].transpose(0, 2, 1)
        mask.PixelData, (mask.Rows, mask.Columns) = pixels.tobytes(), pixels.shape[1:]
        mask.PerFrameFunctionalGroupsSequence = [mask.PerFrameFunctionalGroupsSequence[at] for at in order]
        shared = mask.SharedFunctionalGroupsSequence[0]
        shared.PlaneOrientationSequence[0].ImageOrientationPatient = [0, 1, 0, -1, 0, 0]
        shared.PixelMeasuresSequence[0].PixelSpacing = [1, 0.5]
        for frame in mask.PerFrameFunctionalGroupsSequence:
            plane = frame.PlanePositionSequence[0]
            plane.ImagePositionPatient = np.add(plane.ImagePositionPatient, (11, 0.5, 0)).tolist()

    imported = read_mask(changed(path, turn), series)

    assert imported.layers == [layer(ring() | box((7, 8), (3, 5), (3, 5)))]
    assert imported.same_grid


def test_frames_with_no_position_go_on_the_images_that_they_name(tmp_path):
    series = dicom_series(tmp_path / "image")

    def unplace(mask):
        for frame in mask.PerFrameFunctionalGroupsSequence:
            del frame.PlanePositionSequence

    path = changed(export(tmp_path, "seg", [layer(ring())], series), unplace)

    assert read_mask(path, series).layers == [layer(ring())]
    with pytest.raises(InputError, match="no positions"):
        read_mask(path, dicom_series(tmp_path / "other", series="b"))


def test_a_segment_number_may_be_shared_by_all_frames(tmp_path):
    series = dicom_series(tmp_path / "image")
    layers = [layer(np.zeros_like(ring()), 1), layer(ring(), 2)]

    def share(mask):
        for frame in mask.PerFrameFunctionalGroupsSequence:
            mask.SharedFunctionalGroupsSequence[0].add(frame.pop("SegmentIdentificationSequence"))

    assert read_mask(changed(export(tmp_path, "seg", layers, series), share), series).layers == layers


def test_a_segment_that_another_program_renamed_takes_its_new_name(tmp_path):
    series = dicom_series(tmp_path / "image")
    path = export(tmp_path, "seg", [layer(ring(), 40, "Long " * 20)], series)

    changed(path, lambda mask: setattr(mask.SegmentSequence[0], "SegmentLabel", "Renamed"))

    assert read_mask(path, series).layers[0].label == Label("Renamed", 1, "#e04030")
