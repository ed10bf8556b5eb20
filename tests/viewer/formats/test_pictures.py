import numpy as np
import pytest
from PIL import Image

from algorithms.errors import InputError
from viewer.formats.choose import load_volume
from viewer.formats.pictures import read_picture
from viewer.formats.scan import scan

GREY = np.arange(48, dtype=np.uint8).reshape(6, 8) * 5


def saved(values, path, mode=None, **options):
    image = Image.fromarray(values)
    (image.convert(mode) if mode else image).save(path, **options)
    return path


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P"])
def test_grey_is_grey_however_it_is_stored(tmp_path, mode):
    assert np.array_equal(read_picture(saved(GREY, tmp_path / "a.png", mode)), GREY)


@pytest.mark.parametrize("name", ["a.JPG", "a.webp", "a.bmp", "a.tif"])
def test_other_formats(tmp_path, name):
    volume = load_volume(saved(GREY, tmp_path / name, "RGB", **({} if name == "a.tif" else {"quality": 95})))

    assert np.abs(volume.voxels[0].astype(int) - GREY).max() <= 6
    assert not volume.geometry.has_scale and not volume.geometry.has_orientation
    assert volume.acquisition.is_capture and volume.acquisition.may_show_text


def test_one_coloured_mark_keeps_a_picture_in_colour(tmp_path):
    marked = np.stack([GREY] * 3, axis=-1)
    marked[1, 2] = (255, 0, 0)

    assert np.array_equal(read_picture(saved(marked, tmp_path / "a.png")), marked)


def test_16_bit_png(tmp_path):
    deep = GREY.astype(np.uint16) * 257

    assert np.array_equal(load_volume(saved(deep, tmp_path / "a.png")).voxels[0], deep)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.webp", "a.tif"])
def test_exif_rotation_is_applied(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6

    voxels = load_volume(
        saved(GREY, tmp_path / name, exif=exif, **({} if name == "a.tif" else {"quality": 95}))
    ).voxels

    assert np.abs(voxels[0].astype(int) - np.rot90(GREY, -1)).max() <= 6


def test_numbered_pictures_stack_and_others_do_not(tmp_path):
    for number in (8, 9, 10):
        saved(GREY + number, tmp_path / f"slice{number}.png")
    for name in ("case3.png", "case7.png", "other.png"):
        saved(GREY, tmp_path / name)

    found = scan(tmp_path).series

    assert [series.slices for series in found] == [1, 1, 1, 3]
    assert found[3].load().voxels[:, 0, 0].tolist() == [8, 9, 10]
    assert "may not be of one scan" in found[3].warnings[0]
    assert len({series.patient.key for series in found}) == 4


def test_a_cut_off_picture_is_named(tmp_path):
    path = saved(np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8), tmp_path / "a.png")
    path.write_bytes(path.read_bytes()[:-500])

    with pytest.raises(InputError, match=r"a\.png: .*truncated"):
        read_picture(path)
