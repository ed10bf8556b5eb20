import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms.imaging.region import Region
from algorithms.imaging.voxel_set import BLOCK_BYTES, VoxelSet

SHAPE = (40, 70, 67)


@st.composite
def masks(draw):
    random, mask = np.random.default_rng(draw(st.integers(0, 1000))), np.zeros(SHAPE, bool)
    for _ in range(draw(st.integers(0, 3))):
        box = tuple(slice(*sorted(random.integers(0, size + 1, 2))) for size in SHAPE)
        mask[box] = random.random(mask[box].shape) < draw(st.sampled_from([0.3, 1.0]))
    return mask


def of(mask):
    return VoxelSet.of(Region.of(mask))


@given(masks(), masks())
def test_set_operations_agree_with_arrays(a, b):
    for found, expected in ((of(a) | of(b), a | b), (of(a) - of(b), a & ~b), (of(a) & of(b), a & b)):
        assert np.array_equal(found.region().dense(SHAPE), expected)
        assert found == of(expected)
        assert (found.count, bool(found)) == (expected.sum(), expected.any())


@given(masks(), st.integers(0, 2), st.integers(0, 39))
def test_a_section_is_that_slice(mask, axis, index):
    whole, expected = np.zeros((96, 96), bool), mask.take(index, axis)
    if section := of(mask).section(axis, index):
        image, (top, left) = section
        whole[top : top + image.shape[0], left : left + image.shape[1]] = image
    assert np.array_equal(whole[: expected.shape[0], : expected.shape[1]], expected)


@given(masks())
def test_it_comes_back_from_its_stored_form(mask):
    assert VoxelSet.from_stored(of(mask).stored, SHAPE) == of(mask)


def test_a_stored_set_must_be_whole_and_fit():
    stored = of(np.ones(SHAPE, bool)).stored
    for data, shape in ((stored[:-9], SHAPE), (stored, (4, 4, 4))):
        with pytest.raises(ValueError, match="mask"):
            VoxelSet.from_stored(data, shape)


def test_an_edit_shares_what_it_did_not_touch():
    before = of(np.random.default_rng(0).random(SHAPE) < 0.5)
    after = before - VoxelSet.of(Region((1, 1, 1), np.ones((3, 3, 3), bool)))
    assert BLOCK_BYTES <= before.bytes_beyond(after) < 2 * BLOCK_BYTES
    assert before | after is before


@given(masks(), st.integers(0, 1000))
def test_any_box_reads_as_that_part_and_the_region_is_tight(mask, seed):
    random = np.random.default_rng(seed)
    box = tuple(slice(*sorted(random.integers(0, size + 1, 2).tolist())) for size in SHAPE)
    assert np.array_equal(of(mask).read(box), mask[box])
    assert of(mask).region().box == Region.of(mask).box
