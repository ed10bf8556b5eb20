"""Masks that are pictures."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

from algorithms.errors import InputError
from tests.viewer.formats.masks.scenes import as_label_map, dense, dicom_series
from viewer.formats.masks.read import read_mask
from viewer.formats.scan import scan

MASK = np.hypot(*(np.indices((60, 80)) - np.array([22, 50])[:, None, None])) < 15


@pytest.fixture
def picture(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (60, 80), np.uint8)).save(tmp_path / "x.png")
    return scan(tmp_path / "x.png").series[0]


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "RGBA", "LA", "I;16"])
def test_white_on_black(picture, tmp_path, mode):
    Image.fromarray(MASK * np.uint8(255)).convert(mode).save(tmp_path / "m.png")

    (found,) = read_mask(tmp_path / "m.png", picture).layers

    assert np.array_equal(dense(found, (1, 60, 80))[0], MASK)


@pytest.mark.parametrize(("mode", "values"), [("P", [1, 2]), ("RGB", [2, 1])])
def test_colours_are_segments(picture, tmp_path, mode, values):
    image = Image.fromarray((MASK + 2 * MASK[::-1, ::-1] * ~MASK).astype(np.uint8))
    image.putpalette([0, 0, 0, 255, 0, 0, 0, 0, 1])
    image.convert(mode).save(tmp_path / "m.png")

    found = {one.label.colour: one for one in read_mask(tmp_path / "m.png", picture).layers}

    assert [found[colour].label.value for colour in ("#ff0000", "#000001")] == values
    assert np.array_equal(dense(found["#ff0000"], (1, 60, 80))[0], MASK)


@pytest.mark.parametrize("name", ["m.png", "m.jpg"])
def test_soft_edges_are_cut_at_a_half(picture, tmp_path, name):
    Image.fromarray(MASK * np.uint8(255)).filter(ImageFilter.GaussianBlur(1)).save(tmp_path / name)

    imported = read_mask(tmp_path / name, picture)

    assert np.count_nonzero(as_label_map(imported.layers, (1, 60, 80))[0] != MASK) < 0.02 * MASK.sum()
    assert "soft edges" in imported.notes[0]


def test_what_cannot_be_its_mask_is_refused(picture, tmp_path):
    Image.fromarray(MASK.T).save(tmp_path / "turned.png")

    with pytest.raises(InputError, match=r"80×60\. This one is 60×80"):
        read_mask(tmp_path / "turned.png", picture)
    with pytest.raises(InputError, match="an image, not a mask"):
        read_mask(tmp_path / "x.png", picture)
    with pytest.raises(InputError, match="no patient coordinates"):
        read_mask(tmp_path / "turned.png", dicom_series(tmp_path / "image"))


def test_some_slices_of_a_stack_are_matched_by_number(tmp_path):
    for number in range(8, 12):
        Image.new("L", (80, 60), number).save(tmp_path / f"slice{number}.png")
    (stack,) = scan(tmp_path).series
    Image.fromarray(MASK).save(tmp_path / "slice10_mask.png")

    (found,) = read_mask(tmp_path / "slice10_mask.png", stack).layers

    assert dense(found, (4, 60, 80)).sum((1, 2)).tolist() == [0, 0, MASK.sum(), 0]
