import numpy as np
import pytest
from scipy import ndimage

from algorithms.imaging import morphology
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.measure import diameters_mm, volume_ml
from algorithms.imaging.region import Region
from algorithms.imaging.surface import surface
from algorithms.training.metrics import dice
from tests.phantoms import ball, grid

ORIGIN = np.zeros(3)


def test_growing_and_shrinking_agree_with_a_distance_transform():
    geometry = grid((14, 40, 50), (3, 1, 0.5))
    mask = ball(geometry, (2, 1, 0), 8) | ball(geometry, (-9, -9, 9), 3)
    grown = ndimage.distance_transform_edt(~mask, geometry.spacing) <= 3.2
    shrunk = ndimage.distance_transform_edt(mask, geometry.spacing) > 3.2
    assert np.array_equal(morphology.grow(Region.of(mask), geometry, 3.2).dense(mask.shape), grown)
    assert np.array_equal(morphology.shrink(Region.of(mask), geometry, 3.2).dense(mask.shape), shrunk)


def test_growing_stays_round_under_tilt():
    geometry = grid((31, 81, 61), (1, 0.5, 0.5), tilt=30)
    grown = morphology.grow(Region.of(ball(geometry, ORIGIN, 0.1)), geometry, 10)
    assert dice(grown.dense(geometry.shape), ball(geometry, ORIGIN, 10)) > 0.98


def test_smoothing_removes_specks_and_keeps_the_shape():
    geometry = grid((30, 30, 30))
    mask = ball(geometry, ORIGIN, 10)
    rough = mask ^ (np.random.default_rng(0).random(mask.shape) < 0.05)
    assert dice(morphology.smooth(Region.of(rough), geometry, 2).dense(mask.shape), mask) > 0.97


def test_holes_are_filled_by_slice_or_in_three_dimensions():
    tube = np.ones((4, 5, 5), bool)
    tube[:, 2, 2] = False
    assert morphology.fill_holes(Region.of(tube), axis=0).mask.all()
    assert np.array_equal(morphology.fill_holes(Region.of(tube), axis=1).mask, tube)
    assert np.array_equal(morphology.fill_holes(Region.of(tube)).mask, tube)


def test_islands_are_ranked_by_volume():
    geometry = grid((20, 30, 30))
    small, large = ball(geometry, (-9, -9, 0), 2), ball(geometry, (5, 5, 0), 6)
    islands = morphology.Islands(Region.of(small | large), geometry)
    assert islands.volumes_ml == pytest.approx([large.sum() / 1000, small.sum() / 1000])
    assert np.array_equal(islands.keep(slice(1)).dense(geometry.shape), large)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_filling_between_slices_follows_a_shape_that_moves_and_grows(axis):
    k, r, c = np.indices((9, 60, 60))
    cone = np.moveaxis(np.hypot(r - 12 - 4 * k, c - 30) <= 5 + k, 0, axis)
    drawn = cone & np.moveaxis(k % 8 == 0, 0, axis)
    filled = morphology.fill_between(Region.of(drawn), grid(cone.shape), axis).dense(cone.shape)
    assert dice(filled, cone) > 0.95
    assert np.array_equal(filled.take([0, 8], axis), cone.take([0, 8], axis))


def test_a_surface_lies_on_its_region_with_normals_outward():
    geometry, centre = grid((30, 60, 40), (1.5, 0.6, 1), tilt=15), np.array([2.0, 1.0, -3.0])
    region = Region.of(ball(geometry, centre, 12))
    vertices, normals, faces = surface(region, geometry)
    radii = np.linalg.norm(vertices - centre, axis=1)
    assert np.abs(radii - 12).max() < 1
    assert (np.einsum("ij,ij->i", normals, vertices - centre) / radii).min() > 0.9
    enclosed = abs(np.linalg.det(vertices[faces] - centre).sum()) / 6000
    assert enclosed == pytest.approx(volume_ml(region, geometry), rel=0.05)


def test_a_stray_stroke_does_not_stretch_a_diameter():
    mask, geometry = np.zeros((2, 60, 90), bool), grid((2, 60, 90))
    mask[0, 10, 10:20] = mask[0, 10, 23:30] = mask[1, 5, 10:22] = True
    assert diameters_mm(Region.of(mask), geometry) == pytest.approx((20, 1))
    mask[0, 50, 80] = mask[1, 55, 3] = True
    assert diameters_mm(Region.of(mask), geometry) == pytest.approx((20, 1))


@pytest.mark.parametrize("seed", range(8))
def test_the_diameter_of_a_large_ragged_shape_is_that_of_its_farthest_voxels(seed):
    from scipy.spatial.distance import pdist

    random = np.random.default_rng(seed)
    rows, columns = np.mgrid[-50:50, -30:30]
    mask = (np.hypot(rows / 48 + columns / 200, columns / 25) + 0.1 * random.random(rows.shape) < 1)[None]
    geometry = Geometry.from_affine([[0, 0.2, 0.7, 0], [0, 0.5, 0, 0], [3, 0.1, 0, 0]], mask.shape)
    farthest = pdist(geometry.to_patient(np.argwhere(mask))).max()
    assert diameters_mm(Region.of(mask), geometry)[0] == pytest.approx(farthest + geometry.spacing[1:].min())


def test_the_short_axis_is_a_line_inside_the_shape():
    rows, columns = np.mgrid[-100:100, -100:100] * 0.5
    bar = (np.abs(rows + 0.25) < 4) & (np.abs(columns + 0.25) < 20)
    crescent = (np.hypot(rows, columns) < 40) & (np.hypot(rows, columns + 6) > 42) & (columns > 10)
    geometry = Geometry.from_affine([[0, 0, 0.5, 0], [0, 0.5, 0, 0], [1, 0, 0, 0]], (1, 200, 200))
    assert diameters_mm(Region.of(bar[None]), geometry) == pytest.approx((40.8, 8.2), abs=0.3)
    assert diameters_mm(Region.of(crescent[None]), geometry)[1] == pytest.approx(4, abs=0.6)
