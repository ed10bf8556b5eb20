import numpy as np
import pytest
from hypothesis import given

from algorithms.imaging.upright import Upright, resampled
from algorithms.imaging.volume import Volume
from tests.phantoms import geometries, grid, places


def numbered(geometry):
    return Upright(
        Volume(np.arange(np.prod(geometry.shape), dtype=np.float32).reshape(geometry.shape), geometry)
    )


@given(geometries())
def test_a_place_is_where_its_voxel_is_and_a_mask_returns_to_it(geometry):
    upright = numbered(geometry)
    turned = tuple(size * 2 // 3 for size in upright.voxels.shape)
    place = np.array([known[index] for known, index in zip(upright.places, turned, strict=True)])
    native = np.unravel_index(int(upright.voxels[turned]), geometry.shape)
    assert upright.to_patient(place) == pytest.approx(geometry.to_patient(native), abs=1e-6)
    assert upright.to_place(geometry.to_patient(native)) == pytest.approx(place, abs=1e-6)
    assert upright.sampled(place[:, None]).item() == pytest.approx(upright.voxels[turned], abs=0.01)
    assert upright.region(np.ones((1, 1, 1), bool), upright.box(place[:, None])).corner == native


@pytest.mark.parametrize("rotation", [(0, 0, 0), (90, 0, 0), (0, 180, 90), (0, 90, 180)])
def test_the_axes_run_to_the_head_the_back_and_the_left(rotation):
    upright = numbered(grid((5, 6, 7), (3, 1, 2), rotation=rotation))
    assert upright.to_patient(np.eye(3)) - upright.to_patient(np.zeros(3)) == pytest.approx(np.eye(3)[::-1])


@pytest.mark.parametrize(
    "options", [{"tilt": 20}, {"rotation": (90, 0, 180)}, {"depths": np.arange(20) ** 1.3}]
)
def test_values_on_a_grid_are_placed_where_they_came_from(options):
    geometry = grid((20, 30, 30), (2, 1, 1), **options)
    upright = Upright(Volume(places(geometry) @ [1.0, 2, 3], geometry))
    inner = upright.grid(1.0, upright.size * 0.3, upright.size * 0.7)
    placed = upright.placed(upright.sampled(inner), inner)
    assert placed.voxels == pytest.approx(places(placed.geometry) @ [1.0, 2, 3], abs=0.01)


def test_a_coarser_grid_averages_and_does_not_alias():
    stripes = np.broadcast_to(np.arange(64) % 2, (1, 1, 64))
    wanted = [np.zeros(1), np.zeros(1), np.arange(8.0, 56, 4)]
    assert resampled(stripes, [np.zeros(1), np.zeros(1), np.arange(64.0)], wanted) == pytest.approx(0.5)
