"""A DICOM mask goes only onto its own patient and study, whatever state the UIDs are in."""

import shutil

import pydicom
import pytest

from algorithms.errors import InputError
from tests.dicom_files import new_uid, ramp
from tests.viewer.formats.masks.scenes import (
    ANONYMOUS,
    BLANK_UIDS,
    SHAPE,
    box,
    dicom_series,
    export,
    layer,
    ring,
    round_trip,
)
from viewer.formats.masks.read import read_mask
from viewer.formats.masks.write import export_cautions
from viewer.formats.scan import scan

pytestmark = pytest.mark.parametrize("format", ["seg", "rtstruct"])
LAYERS = [layer(ring())]
OTHER_PIXELS = ramp(*SHAPE)[::-1]
OTHER_FRAME = {"FrameOfReferenceUID": new_uid("other frame")}
OTHER_STUDY = {"StudyInstanceUID": new_uid("other study")}


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"PatientID": "P2"}, "another patient: its patient ID"),
        ({"PatientName": "Someone^Else"}, "another patient: its patient name"),
        ({"PatientBirthDate": "19990101"}, "another patient: its birth date"),
        ({"series": "b", **OTHER_STUDY}, "another study"),
        ({"series": "b", **OTHER_FRAME}, "another frame of reference"),
        (OTHER_STUDY | OTHER_FRAME, "another study"),
        ({"voxels": OTHER_PIXELS}, "same UIDs but other pixels"),
    ],
)
def test_a_mask_of_another_image_is_refused_with_the_reason(tmp_path, format, other, cause):
    born = {"PatientBirthDate": "19700101"}
    path = export(tmp_path, format, LAYERS, dicom_series(tmp_path / "own", **born))

    with pytest.raises(InputError, match=cause) as refusal:
        read_mask(path, dicom_series(tmp_path / "other", **born | other))

    assert not any(
        text in str(refusal.value).replace(str(path), "") for text in ("P1", "P2", "Test", "Else", "19")
    )


def test_another_series_with_the_same_coordinates_takes_the_mask(tmp_path, format):
    path = export(tmp_path, format, LAYERS, dicom_series(tmp_path / "own"))

    imported = read_mask(path, dicom_series(tmp_path / "other", voxels=OTHER_PIXELS, series="b"))

    assert imported.layers == LAYERS
    assert imported.notes == ["The mask was drawn on another series with the same coordinates."]


def test_a_name_in_another_spelling_is_the_same_patient(tmp_path, format):
    own = dicom_series(tmp_path / "own", SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Zoe")

    imported = read_mask(
        export(tmp_path, format, LAYERS, own), dicom_series(tmp_path / "copy", PatientName="M?LLER^ZOE^^")
    )

    assert imported.layers == LAYERS


@pytest.mark.parametrize(
    "uids",
    [
        BLANK_UIDS,
        dict.fromkeys(BLANK_UIDS) | {"SOPClassUID": None},
        {"StudyInstanceUID": "ID_1", "SeriesInstanceUID": "1.02.3", "FrameOfReferenceUID": None},
        {},
    ],
    ids=["blank", "absent", "invalid", "reused"],
)
def test_without_an_id_the_content_decides(tmp_path, format, uids):
    own = dicom_series(tmp_path / "own", **ANONYMOUS, **uids)
    path = export(tmp_path, format, LAYERS, own)

    assert all(one.value.is_valid for one in pydicom.dcmread(path).iterall() if one.VR == "UI")
    assert any("blank or invalid" in text for text in export_cautions(format, LAYERS, own)) == bool(uids)
    shutil.move(tmp_path / "own", tmp_path / "moved")
    imported = read_mask(path, scan(tmp_path / "moved").series[0])
    assert (imported.layers, imported.notes, imported.doubtful) == (LAYERS, [], False)
    for name, other in {"pixels": {"voxels": OTHER_PIXELS}, "place": {"start": (-31.25, 13, -140)}}.items():
        with pytest.raises(InputError, match="drawn on another image"):
            read_mask(path, dicom_series(tmp_path / name, **ANONYMOUS, **uids, **other))


def test_derived_uids_are_the_same_for_one_image_and_differ_for_another(tmp_path, format):
    def study_uid(name, **other):
        path = export(tmp_path, format, LAYERS, dicom_series(tmp_path / name, **BLANK_UIDS, **other))
        return pydicom.dcmread(path).StudyInstanceUID

    assert study_uid("a") == study_uid("copy") != study_uid("b", voxels=OTHER_PIXELS)


@pytest.mark.parametrize(("slices", "doubtful"), [(7, False), (3, True)])
def test_a_part_of_the_series_takes_its_part_of_the_mask(tmp_path, format, slices, doubtful):
    mask = box((1, 9), (2, 5), (3, 4))
    path = export(tmp_path, format, [layer(mask)], dicom_series(tmp_path / "own"))

    imported = read_mask(path, dicom_series(tmp_path / "part", voxels=ramp(*SHAPE)[:slices]))

    assert imported.layers == [layer(mask[:slices])]
    assert (imported.same_grid, imported.doubtful) == (False, doubtful)


def test_a_copy_that_was_compressed_with_loss_takes_the_mask_with_a_doubt(tmp_path, format):
    path = export(tmp_path, format, LAYERS, dicom_series(tmp_path / "own"))

    imported = read_mask(
        path, dicom_series(tmp_path / "copy", voxels=ramp(*SHAPE) | 1, LossyImageCompression="01")
    )

    assert imported.layers == LAYERS
    assert imported.doubtful


def test_a_damaged_slice_stops_neither_saving_nor_loading(tmp_path, format):
    earlier = export(tmp_path / "earlier", format, LAYERS, dicom_series(tmp_path / "own"))
    middle = tmp_path / "own" / "a005.dcm"
    middle.write_bytes(middle.read_bytes()[:-100])
    (series,) = scan(tmp_path / "own").series

    assert read_mask(earlier, series).layers == round_trip(tmp_path, format, LAYERS, series).layers == LAYERS


def test_blank_ids_and_uids_are_no_match_for_another_programs_mask(tmp_path, format):
    path = export(tmp_path, format, LAYERS, dicom_series(tmp_path / "own", **ANONYMOUS))
    mask = pydicom.dcmread(path)
    mask.remove_private_tags()
    mask.save_as(path)

    imported = read_mask(path, dicom_series(tmp_path / "blank", **ANONYMOUS, **BLANK_UIDS))

    assert imported.layers == LAYERS
    assert imported.doubtful
    assert "Nothing in the files shows" in imported.notes[0]
