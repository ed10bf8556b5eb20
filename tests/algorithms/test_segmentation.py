from threading import Event

import numpy as np
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume
from algorithms.progress import Cancelled, Progress
from algorithms.segmentation.brain import brain_mask
from algorithms.segmentation.seeds import range_around
from algorithms.training.metrics import dice
from tests.phantoms import grid, head, places
from tomolens import InputError, fuzzy_c_means, grow_region


def tissues(seed=0):
    random = np.random.default_rng(seed)
    return random.normal(random.choice([-80, 10, 40, 200], (6, 30, 30), p=[0.2, 0.3, 0.4, 0.1]), 7)


@pytest.mark.parametrize("fuzziness", [1.3, 2.0, 3.0])
@pytest.mark.parametrize("kind", [np.int16, np.float32])
def test_fcm_agrees_with_scikit_fuzzy(kind, fuzziness):
    image = tissues().astype(kind)
    found = fuzzy_c_means(image, 4, fuzziness)
    start = np.eye(4)[np.digitize(image.ravel(), [-30, 25, 100])].T
    centers, shares, *_ = skfuzzy.cmeans(
        image.reshape(1, -1).astype(float), 4, fuzziness, 1e-7, 1000, init=start
    )
    np.testing.assert_allclose(found.centers, centers.ravel(), atol=0.01)
    assert np.mean(found.labels.ravel() == shares.argmax(0)) > 0.9995
    np.testing.assert_allclose(found.membership(2).ravel(), shares[2], atol=2e-3)


@pytest.mark.parametrize("kind", [np.uint8, np.int8, np.uint16, np.int64, np.float64, ">i2"])
def test_fcm_takes_any_type_and_number_of_axes(kind):
    found = fuzzy_c_means(np.array([0, 0, 100, 100, 127, 127]).astype(kind).reshape(1, 2, 3, 1), 3)
    assert found.centers == pytest.approx([0, 100, 127], abs=0.01)
    assert found.labels.ravel().tolist() == [0, 0, 1, 1, 2, 2]


def test_fcm_leaves_out_nan_and_what_is_not_within():
    found = fuzzy_c_means([1, 1, 5, 5, np.nan, 900], 2, within=np.arange(6) < 5)
    assert found.centers == pytest.approx([1, 5], abs=1e-3)
    assert found.labels.tolist() == [0, 0, 1, 1, -1, -1]


def test_fcm_parts_tissues_when_most_of_the_image_is_one_value():
    image = np.concatenate([np.zeros(100_000), tissues().ravel() + 400]).astype(np.int16)
    assert fuzzy_c_means(image, 5).centers == pytest.approx([0, 320, 410, 440, 600], abs=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(([1, 2, 3], 1), "clusters"), (([1, 2, 3], 2, 1), "fuzziness"), (([7, 7, 7], 2), "distinct")],
)
def test_fcm_says_what_is_wrong(arguments, cause):
    with pytest.raises(InputError, match=cause):
        fuzzy_c_means(*arguments)


@given(
    st.lists(st.integers(1, 24), min_size=1, max_size=3),
    st.integers(0, 999),
    st.sampled_from(["u1", "i2", "f4"]),
)
def test_growing_agrees_with_labelling(shape, seed, kind):
    random = np.random.default_rng(seed)
    image, start = random.integers(0, 10, shape).astype(kind), tuple(random.integers(shape))
    labels, _ = ndimage.label((image >= 2) & (image <= 8))
    assert np.array_equal(grow_region(image, start, 1.5, 8), (labels == labels[start]) & (labels > 0))


def test_growing_a_large_maze_needs_no_fixed_room():
    image = (np.random.default_rng(0).random((30, 150, 150)) < 0.45).astype(np.uint8)
    labels, _ = ndimage.label(image)
    largest = labels == np.bincount(labels.ravel())[1:].argmax() + 1
    assert np.array_equal(grow_region(image, np.argwhere(largest)[0], 1, 1), largest)


def test_growing_takes_bounds_beyond_the_type():
    assert grow_region(np.full((2, 2), 200, np.uint8), (0, 0), -1000, np.inf).all()
    assert grow_region(np.full((2, 2), 200, np.uint8), (0, 0), -1000, 3000).all()


def test_growing_refuses_a_seed_outside_and_can_be_cancelled():
    with pytest.raises(InputError, match="outside"):
        grow_region(np.zeros((3, 3)), (-1, 0), 0, 1)
    (stop := Event()).set()
    with pytest.raises(Cancelled):
        grow_region(np.zeros((3, 3)), (0, 0), 0, 1, progress=Progress(cancelled=stop))


@pytest.mark.parametrize("ceiling", [76, 100, 3000])
def test_the_brain_is_found_however_the_slice_was_clipped(ceiling):
    geometry = grid((1, 256, 256))
    x, y, _ = np.moveaxis(places(geometry)[0], -1, 0)
    found = brain_mask(head(geometry).voxels[0].clip(-20, ceiling).astype(np.float32))
    assert dice(found, (x / 64) ** 2 + (y / 82) ** 2 <= 1) > 0.99


def test_a_seed_on_an_edge_gets_the_range_of_its_own_tissue():
    image = np.where(np.indices((1, 20, 20)).sum(0) > 20, 500, 200) + np.random.default_rng(0).normal(
        0, 8, (1, 20, 20)
    )
    volume = Volume(image, Geometry.unplaced(image.shape))
    low, high = range_around(volume, (0, 10, 10))
    assert low < 180 and 220 < high < 300
