"""From stored bits to real values."""

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate

from algorithms.errors import InputError
from tests.dicom_files import encode, enhanced, image, item, ramp, save, write_series
from viewer.formats.scan import scan

PLAIN = [
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
]
COMPRESSED = [uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless]
COLOURS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)


def load(path):
    (series,) = scan(path).series
    return series.load()


def read_back(tmp_path, data_set):
    return load(save(data_set, tmp_path / "image")).voxels[0]


@pytest.mark.parametrize("syntax", PLAIN + COMPRESSED, ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize("dtype", ["int16", "uint16", "uint8"])
def test_every_lossless_syntax_gives_the_same_pixels(tmp_path, syntax, dtype):
    limits = np.iinfo(dtype)
    voxels = np.random.default_rng(0).integers(limits.min, limits.max, (3, 33, 35), dtype, endpoint=True)
    voxels[:, :20] = limits.min
    write_series(tmp_path / "files", voxels, syntax=syntax)
    save(enhanced(voxels, [(0, 0, z) for z in range(3)], syntax=syntax), tmp_path / "frames")

    for path in ("files", "frames"):
        loaded = load(tmp_path / path).voxels
        assert np.array_equal(loaded, voxels)
        assert loaded.dtype == dtype and loaded.dtype.isnative and loaded.flags.c_contiguous


@pytest.mark.parametrize("has_table", [False, True])
def test_frames_in_several_fragments_are_joined(tmp_path, has_table):
    data = encapsulate([encode(frame, uid.JPEGLSLossless) for frame in ramp(3)], 3, has_table)
    save(
        enhanced(ramp(3), np.eye(3)[2] * [[0], [1], [2]], syntax=uid.JPEGLSLossless, PixelData=data),
        tmp_path / "a",
    )

    assert np.array_equal(load(tmp_path).voxels, ramp(3))


def test_a_missing_decoder_is_named(tmp_path):
    save(image(ramp(1)[0], syntax=uid.MPEG2MPML, PixelData=encapsulate([b"video!"])), tmp_path / "a")

    (skipped,) = scan(tmp_path).skipped

    assert skipped.reason == "There is no decoder for its compression, MPEG2 Main Profile / Main Level."


def test_a_decoder_left_out_of_a_bundle_is_named(tmp_path, monkeypatch):
    def absent(data):
        raise ImportError

    write_series(tmp_path, syntax=uid.JPEGLSLossless)
    monkeypatch.setattr(imagecodecs, "jpegls_decode", absent)

    with pytest.raises(InputError, match=r"a005\.dcm: The decoder for JPEG-LS"):
        load(tmp_path)


def test_each_slice_has_its_own_rescale(tmp_path):
    write_series(
        tmp_path, np.full((2, 2, 2), 9, np.int16), each=lambda index: {"RescaleSlope": [1, 0.5][index]}
    )

    assert load(tmp_path).voxels[:, 0, 0].tolist() == [9, 4.5]


@given(
    st.lists(st.integers(0, 65535), min_size=1, max_size=5),
    st.sampled_from(["int16", "uint16"]),
    st.sampled_from([1, 2, -1]),
    st.sampled_from([0, -1024, -32768, 40000]),
)
def test_whole_values_are_exact_in_the_narrowest_type(tmp_path_factory, values, dtype, slope, intercept):
    folder = tmp_path_factory.mktemp("rescale")
    stored = np.array(values).astype(dtype).reshape(-1, 1, 1)
    write_series(folder, stored, RescaleSlope=slope, RescaleIntercept=intercept)
    truth = stored.astype(int) * slope + intercept

    voxels = load(folder).voxels

    assert np.array_equal(voxels, truth)
    assert voxels.dtype == next(
        kind for kind in ("i2", "u2", "i4") if np.array_equal(truth.astype(kind), truth)
    )


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless]
)
def test_twelve_signed_bits_under_four_zeros_are_negative(tmp_path, syntax):
    stored = (np.array([[-1000, 1000]] * 2) & 0xFFF).astype(np.uint16)

    pixels = read_back(tmp_path, image(stored, syntax=syntax, BitsStored=12, PixelRepresentation=1))

    assert pixels[0].tolist() == [-1000, 1000]


@pytest.mark.parametrize(("stored", "high_bit"), [(0xF123, 11), (0x123F, 15)])
def test_bits_outside_the_stored_ones_are_dropped(tmp_path, stored, high_bit):
    data_set = image(np.array([[stored]], np.uint16), BitsStored=12, HighBit=high_bit)

    assert read_back(tmp_path, data_set).item() == 0x123


@pytest.mark.parametrize(
    ("dtype", "value"), [("i4", -(2**31)), ("u4", 2**32 - 1), ("f4", 0.25), ("f8", -1.5)]
)
def test_wide_and_float_pixels(tmp_path, dtype, value):
    assert read_back(tmp_path, image(np.array([[value, 1]], dtype))).tolist() == [[value, 1]]


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless])
def test_an_old_overlay_is_dropped_from_compressed_pixels_too(tmp_path, syntax):
    data_set = image(np.full((4, 4), 0x8123, np.uint16), syntax=syntax)
    data_set.BitsStored, data_set.HighBit = 12, 11

    assert read_back(tmp_path, data_set).tolist() == [[0x123] * 4] * 4


def test_one_bit_frames_that_begin_inside_a_byte(tmp_path):
    bits = np.random.default_rng(0).integers(0, 2, (3, 3, 5), dtype=np.uint8)
    packed = np.packbits(bits, bitorder="little").tobytes()
    save(image(bits, NumberOfFrames=3, BitsAllocated=1, BitsStored=1, PixelData=packed), tmp_path / "a")

    assert np.array_equal(load(tmp_path).voxels, bits)


def test_bytes_in_big_endian_words_are_swapped_back(tmp_path):
    data_set = image(np.array([[2, 1, 4, 3]], np.uint8), syntax=uid.ExplicitVRBigEndian)
    data_set["PixelData"].VR = "OW"

    assert read_back(tmp_path, data_set).tolist() == [[1, 2, 3, 4]]


@pytest.mark.parametrize("slopes", [(1, 1), (1, 2), (0.3, 0.3), (0.3, 0.7)])
def test_padding_is_known_after_any_rescale(tmp_path, slopes):
    for index, slope in enumerate(slopes):
        data_set = image(
            np.array([[-2000, 50]], np.int16), (0, 0, index), RescaleSlope=slope, RescaleIntercept=-24
        )
        data_set.add_new("PixelPaddingValue", "SS", -2000)
        save(data_set, tmp_path / str(index))

    volume = load(tmp_path)

    assert volume.scanned(volume.voxels).tolist() == [[[False, True]]] * 2
    assert volume.voxels[:, 0, 1] == pytest.approx(np.multiply(slopes, 50) - 24)


def test_monochrome1_keeps_its_values(tmp_path):
    write_series(tmp_path, PhotometricInterpretation="MONOCHROME1")

    volume = load(tmp_path)

    assert volume.acquisition.inverted
    assert np.array_equal(volume.voxels, ramp())


def test_a_modality_lut_replaces_the_rescale(tmp_path):
    table = item()
    table.add_new("LUTDescriptor", "SS", [3, -1, 16])
    table.add_new("LUTData", "US", [100, 200, 60000])
    data_set = image(np.array([[-5, -1, 0, 1, 32767]], np.int16), ModalityLUTSequence=[table])

    assert read_back(tmp_path, data_set).tolist() == [[100, 100, 200, 60000, 60000]]


def test_a_palette_gives_colours(tmp_path):
    data_set = image(np.array([[0, 1]], np.uint8), PhotometricInterpretation="PALETTE COLOR")
    for colour, entries in {"Red": [0xFF00, 0], "Green": [0, 0x8000], "Blue": [0x1000, 0x2000]}.items():
        data_set.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [2, 0, 16])
        data_set.add_new(f"{colour}PaletteColorLookupTableData", "OW", np.array(entries, "<u2").tobytes())

    assert read_back(tmp_path, data_set).tolist() == [[[255, 0, 16], [0, 128, 32]]]


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless]
)
def test_rgb(tmp_path, syntax):
    assert np.array_equal(read_back(tmp_path, image(COLOURS, syntax=syntax)), COLOURS)


def test_rgb_in_planes(tmp_path):
    data_set = image(COLOURS, PlanarConfiguration=1, PixelData=COLOURS.transpose(2, 0, 1).tobytes())

    assert np.array_equal(read_back(tmp_path, data_set), COLOURS)


@pytest.mark.parametrize(
    ("name", "data"), [("YBR_FULL", [76, 85, 255] * 2), ("YBR_FULL_422", [76, 76, 85, 255])]
)
def test_ybr_becomes_rgb(tmp_path, name, data):
    data_set = image(COLOURS[:1, :2], PhotometricInterpretation=name, PixelData=bytes(data))

    assert read_back(tmp_path, data_set) == pytest.approx(np.array([[[255, 0, 0]] * 2]), abs=1)


@pytest.mark.parametrize("name", ["YBR_FULL_422", "RGB"])
def test_a_jpeg_streams_own_colour_space_is_believed(tmp_path, name):
    orange = np.full((16, 16, 3), (200, 100, 20), np.uint8)

    pixels = read_back(tmp_path, image(orange, syntax=uid.JPEGBaseline8Bit, PhotometricInterpretation=name))

    assert np.abs(pixels.astype(int) - orange).max() <= 2
