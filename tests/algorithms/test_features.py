import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage import feature

from algorithms.features.patterns import improved_codes
from algorithms.features.shape import shape_features
from tomolens import InputError, hog, lbp, ltp


def images(shape=(3, 48, 64), kind=np.uint8):
    noise = np.random.default_rng(0).random(shape)
    return (ndimage.gaussian_filter(noise, (0, 1, 1)) * 255).astype(kind)


@pytest.mark.parametrize("settings", [(9, 16, 2), (8, 8, 3), (6, 10, 1)])
@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_hog_agrees_with_scikit_image(settings, kind):
    bins, cell, block = settings
    stack = images((3, 50, 67), kind)
    expected = [feature.hog(image, bins, (cell, cell), (block, block)) for image in stack]
    np.testing.assert_allclose(hog(stack, *settings), expected, atol=1e-4)


def by_cell(codes):
    cells = codes.reshape(4, len(codes) // 4, 4, -1).swapaxes(1, 2).reshape(16, -1).astype(int)
    return np.concatenate([np.bincount(cell, minlength=59) / cell.size for cell in cells])


def test_lbp_agrees_with_scikit_image():
    expected = [by_cell(feature.local_binary_pattern(image, 8, 1, "nri_uniform")) for image in images()]
    np.testing.assert_allclose(lbp(images()), expected, atol=1e-6)


def uniform_bin(bits):
    """Written from the definition, apart from the table that the product uses."""
    if sum(bits[n] != bits[n - 1] for n in range(8)) > 2:
        return 58
    if sum(bits) in (0, 8):
        return 57 * bits[0]
    start = next(n for n in range(8) if bits[n] and not bits[n - 1])
    return 1 + 8 * (sum(bits) - 1) + -start % 8


def test_ltp_agrees_with_sampling_each_neighbour():
    image = images((1, 16, 20))[0].astype(float)
    rows, columns = np.indices(image.shape)
    angles = np.arange(8) * np.pi / 4
    around = [[rows - np.sin(angle), columns + np.cos(angle)] for angle in angles]
    differences = (
        np.array([ndimage.map_coordinates(image, at, order=1, mode="grid-constant") for at in around]) - image
    )
    halves = [
        np.apply_along_axis(uniform_bin, 0, bits.astype(int))
        for bits in (differences > 4.5, differences < -4.5)
    ]
    np.testing.assert_allclose(
        ltp(image[None], 4.5)[0], np.concatenate([by_cell(half) for half in halves]), atol=1e-6
    )


@pytest.mark.parametrize("descriptor", [hog, lbp, ltp])
def test_descriptors_take_flat_images_and_empty_batches_and_refuse_one_image(descriptor):
    flat = descriptor(np.zeros((1, 32, 32)))
    assert np.isfinite(flat).all()
    assert descriptor(np.zeros((0, 32, 32))).shape == (0, flat.shape[1])
    with pytest.raises(InputError, match=r"\(n, h, w\)"):
        descriptor(np.zeros((32, 32)))


def test_the_improved_codes_follow_contrast_and_direction():
    ramp = torch.arange(5.0).expand(1, 5, 5)
    for gain in (1, 1000):
        adaptive, directional = (int(codes[0, 2, 2]) for codes in improved_codes(ramp * gain))
        # Only left and right differ by more than the deviation, and only the vertical does not change.
        assert adaptive & 0b01010101 == 0b00010001
        assert directional == 0b10111011
    assert not any(codes[0, 1:-1, 1:-1].any() for codes in improved_codes(torch.ones(1, 5, 5)))


def test_shape_features_tell_a_disc_from_a_line():
    down, across = torch.from_numpy(np.indices((50, 50)) - 24.5)
    disc, line = shape_features(torch.stack([down.hypot(across) < 6, down.abs() < 2]) * 880.0 - 850)
    assert disc[0].exp() == pytest.approx(np.pi * 36, rel=0.05)
    assert disc[2] < 0.05 < 0.9 < line[2]
