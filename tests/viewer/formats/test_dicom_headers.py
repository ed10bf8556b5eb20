"""Headers in every layout, and what is taken from them."""

import struct

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.fileset import FileSet

from algorithms.imaging.volume import Acquisition
from tests.dicom_files import image, item, ramp, save, write_series
from viewer.formats.dicom.header import HeaderReader
from viewer.formats.scan import scan
from viewer.formats.sources import source_of

PIXELS = ramp(1)[0]
SYNTAXES = [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian]


def only(path):
    (series,) = scan(path).series
    return series


def data_set_start(data):
    return 144 + struct.unpack_from("<I", data, 140)[0]


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("start", [lambda data: 128, lambda data: 132, data_set_start])
def test_files_without_preamble_or_meta_group(tmp_path, syntax, start):
    path = save(image(PIXELS, syntax=syntax), tmp_path / "a")
    data = path.read_bytes()
    path.write_bytes(data[start(data) :])

    assert np.array_equal(only(path).load().voxels[0], PIXELS)


def test_an_implicit_file_that_says_it_is_explicit(tmp_path):
    explicit = save(image(PIXELS), tmp_path / "a").read_bytes()
    implicit = save(image(PIXELS, syntax=uid.ImplicitVRLittleEndian), tmp_path / "a").read_bytes()
    (tmp_path / "a").write_bytes(explicit[: data_set_start(explicit)] + implicit[data_set_start(implicit) :])

    assert np.array_equal(only(tmp_path).load().voxels[0], PIXELS)


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("undefined", [False, True])
def test_elements_inside_sequences_are_not_taken_for_the_images_own(tmp_path, syntax, undefined):
    icon = item(Rows=2, Columns=2, BitsAllocated=8, ReferencedImageSequence=[item(PatientID="other")])
    icon.add_new("PixelData", "OB", b"icon")
    data_set = image(PIXELS, syntax=syntax, IconImageSequence=[icon])
    block = data_set.private_block(0x0071, "VENDOR", create=True)
    block.add_new(1, "SQ", [item(RescaleSlope=9), item(ImagePositionPatient=[9, 9, 9])])
    block.add_new(2, "OB", bytes(100_000))
    for element in data_set.iterall():
        if element.VR == "SQ":
            element.is_undefined_length = undefined
            for inner in element.value:
                inner.is_undefined_length_sequence_item = undefined

    series = only(save(data_set, tmp_path / "a"))

    assert np.array_equal(series.load().voxels[0], PIXELS)
    assert (series.patient.id, series.geometry.origins.tolist()) == ("P1", [[0, 0, 0]])


def test_an_unknown_sequence_of_undefined_length_is_stepped_over(tmp_path):
    path = save(image(PIXELS), tmp_path / "a")
    undefined = b"\xff" * 4
    inner = struct.pack("<HHI", 0x0028, 0x1053, 2) + b"9 "
    entry = b"\xfe\xff\x00\xe0" + undefined + inner + b"\xfe\xff\x0d\xe0" + bytes(4)
    unknown = b"\x71\x00\x01\x10UN\0\0" + undefined + entry + b"\xfe\xff\xdd\xe0" + bytes(4)
    path.write_bytes(path.read_bytes().replace(b"\xe0\x7f\x10\x00", unknown + b"\xe0\x7f\x10\x00"))

    assert np.array_equal(only(path).load().voxels[0], PIXELS)


def test_skipping_repeated_elements_changes_no_header(tmp_path):
    random = np.random.default_rng(0)

    def now_and_then(index):
        changes = {"RescaleSlope": index, "PatientID": "x" * index, "SliceThickness": None, "EchoTime": 5}
        return {keyword: value for keyword, value in changes.items() if random.random() < 0.1}

    sources = [source_of(path) for path in write_series(tmp_path, ramp(60), each=now_and_then)]
    reader = HeaderReader()

    assert [reader.read(source) for source in sources] == [HeaderReader().read(source) for source in sources]


@pytest.mark.parametrize(
    ("charset", "name"),
    [
        ("ISO_IR 100", "Müller^Zoë"),
        ("ISO_IR 192", "王^小东"),
        ("GB18030", "Wang=王^小东"),
        ("ISO_IR 144", "Иванов^Пётр"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동"),
    ],
)
def test_character_sets(tmp_path, charset, name):
    series = only(save(image(PIXELS, SpecificCharacterSet=charset, PatientName=name), tmp_path / "a"))

    assert series.patient.name == name
    assert [tag.value for tag in series.tags() if tag.code == "(0010,0010)"] == [name]


def test_the_acquisition_is_filled_in(tmp_path):
    write_series(
        tmp_path,
        BodyPartExamined="HEAD",
        ConvolutionKernel="H70h",
        ContrastBolusAgent="Iohexol",
        PatientAge="018M",
        WindowCenter=[40, 600],
        WindowWidth=[80, 3000],
        each=lambda index: {"BurnedInAnnotation": "YES" if index == 0 else "NO"},
    )

    assert only(tmp_path).acquisition == Acquisition(
        "CT",
        "HU",
        "HEAD",
        ("ORIGINAL", "PRIMARY", "AXIAL"),
        "H70h",
        "Iohexol",
        1.5,
        (40, 80),
        may_show_text=True,
    )


@pytest.mark.parametrize(
    ("elements", "age"),
    [
        ({"PatientBirthDate": "19740131"}, 50),
        ({"PatientAge": "000Y"}, None),
        ({"PatientBirthDate": "20240131"}, None),
    ],
)
def test_age_comes_from_dates_but_not_from_an_anonymisers_placeholders(tmp_path, elements, age):
    series = only(save(image(PIXELS, **elements), tmp_path / "a"))

    assert series.acquisition.age_years == pytest.approx(age, abs=0.01)


@pytest.mark.parametrize(
    ("elements", "units"),
    [
        ({"RescaleType": "US"}, "HU"),
        ({"RescaleType": "MGML"}, "MGML"),
        ({"Modality": "MR"}, ""),
        ({"Modality": "PT", "Units": "BQML"}, "Bq/ml"),
    ],
)
def test_units(tmp_path, elements, units):
    assert only(save(image(PIXELS, **elements), tmp_path / "a")).acquisition.units == units


def test_tags_show_nesting_and_spare_the_reader_binary_data(tmp_path):
    data_set = image(PIXELS, ReferencedImageSequence=[item(ReferencedFrameNumber=3)])
    data_set.private_block(0x0071, "VENDOR", create=True).add_new(1, "OB", bytes(range(200)))

    rows = {tag.code: (tag.value, tag.depth) for tag in only(save(data_set, tmp_path / "a")).tags()}

    assert rows["(0008,1140)"] == ("1 item", 0)
    assert rows["(0008,1160)"] == ("3", 1)
    assert rows["(0028,0030)"] == ("0.5\\1.0", 0)
    assert rows["(0071,1001)"] == ("200 bytes", 0)


def test_reports_and_masks_are_not_series(tmp_path):
    write_series(tmp_path)
    kinds = {"SR": uid.BasicTextSRStorage, "RTSTRUCT": uid.RTStructureSetStorage}
    for modality, kind in kinds.items():
        save(image(PIXELS, SOPClassUID=kind, Modality=modality, PixelData=None), tmp_path / modality)
    save(image(PIXELS, SOPClassUID=uid.SegmentationStorage, Modality="SEG"), tmp_path / "SEG")

    found = scan(tmp_path)

    assert [series.slices for series in found.series] == [10]
    assert [(mask.path.name, mask.format) for mask in found.masks] == [("RTSTRUCT",) * 2, ("SEG",) * 2]
    assert [file.reason for file in found.skipped] == ["It is a DICOM object with no image (Basic Text SR)."]


def test_a_dicomdir_opens_its_files(tmp_path):
    files = FileSet()
    for path in write_series(tmp_path / "loose", StudyTime="1200", StudyID="1"):
        files.add(pydicom.dcmread(path))
    files.write(tmp_path / "disc")

    found = scan(tmp_path / "disc" / "DICOMDIR")

    assert np.array_equal(found.series[0].load().voxels, ramp())
    assert found.skipped == []
