from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from algorithms.errors import InputError
from algorithms.imaging import measure
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.orientation import letters
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Acquisition, Volume
from tests.phantoms import ball, geometries, grid


@given(geometries())
def test_indices_come_back_from_patient_space_even_past_the_ends(geometry):
    indices = np.random.default_rng(0).uniform(-5, 20, (50, 3))
    np.testing.assert_allclose(geometry.to_index(geometry.to_patient(indices)), indices, atol=1e-7)


@given(geometries())
def test_a_voxel_is_at_its_slices_own_origin(geometry):
    k, r, c = np.array(geometry.shape) - 1
    expected = geometry.origins[k] + r * geometry.row_step + c * geometry.column_step
    np.testing.assert_allclose(geometry.to_patient([k, r, c]), expected, atol=1e-9)
    assert geometry.voxel_at(expected) == (k, r, c)
    assert geometry.voxel_at(geometry.to_patient([k, r, c + 0.6])) is None


def test_tilt_is_kept():
    geometry = grid((5, 4, 4), (5, 1, 1), tilt=8)
    assert geometry.tilt_degrees == pytest.approx(8)
    assert geometry.slice_widths == pytest.approx(5 * np.cos(np.radians(8)))


@pytest.mark.parametrize(
    ("depths", "thickness", "gaps"),
    [([0, 2, 6, 8], 2, [1]), ([0, 2, 4, 6], 1, []), ([0, 2, 4, 6, 11, 16], [2, 2, 2, 2, 5, 5], [])],
)
def test_gaps_are_told_from_a_change_of_thickness(depths, thickness, gaps):
    geometry = replace(grid((len(depths), 2, 2), depths=depths), thickness=thickness)
    assert geometry.gaps.tolist() == gaps


def test_impossible_geometry_is_refused():
    with pytest.raises(InputError, match="no size"):
        Geometry.from_affine(np.diag([1, 0, 1, 1]), (2, 2, 2))
    with pytest.raises(InputError, match="one direction"):
        grid((3, 2, 2), depths=[0, 4, 2])


@pytest.mark.parametrize("options", [{}, {"tilt": 20}, {"depths": np.cumsum([1, 1, 2.5] * 14)}])
def test_a_ball_measures_the_same_on_any_stack(options):
    geometry, centre = grid((42, 110, 70), (1.5, 0.5, 0.8), **options), np.array([3.0, -2.0, 1.0])
    region = Region.of(ball(geometry, centre, 15))
    assert measure.volume_ml(region, geometry) == pytest.approx(4 / 3 * np.pi * 1.5**3, rel=0.01)
    np.testing.assert_allclose(measure.centroid(region, geometry), centre, atol=0.1)
    assert measure.diameters_mm(region, geometry) == pytest.approx((30, 30), abs=0.8)


def test_statistics_leave_out_padding():
    voxels = np.array([[[10, 20], [-2000, 0]], [[30, 40], [-2000, 0]]], np.int16)
    volume = Volume(voxels, grid((2, 2, 2)), Acquisition(padding=(-2000, -2000)))
    found = measure.statistics(Region.of(voxels != 0), volume)
    assert (found.mean, found.deviation, found.minimum, found.maximum) == (
        25,
        np.std([10, 20, 30, 40]),
        10,
        40,
    )


def test_letters():
    assert [letters(np.array(way)) for way in ([1, 0, 0], [0, -1, 0.1], [0, 0.8, -0.6])] == ["L", "A", "PI"]


def test_the_fingerprint_follows_content_and_never_changes():
    voxels, geometry = np.arange(24, dtype=np.int16).reshape(2, 3, 4), grid((2, 3, 4))
    fingerprint = Volume(voxels, geometry).fingerprint
    assert fingerprint == "bf30147c38f73d0643f64a41ce9199e8"
    assert Volume(voxels.astype(np.float32), geometry).fingerprint == fingerprint
    assert Volume(voxels + 0.5, geometry).fingerprint != fingerprint
    assert Volume(voxels, grid((2, 3, 4), tilt=1)).fingerprint != fingerprint
