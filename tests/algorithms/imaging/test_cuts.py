import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms.imaging.cut import Patch, Slab
from algorithms.imaging.orientation import PLANES
from algorithms.imaging.region import Region
from algorithms.imaging.stack import Stack, acquired_directions
from algorithms.imaging.strokes import ball_stroke, disc_stroke, inside_polygon
from algorithms.imaging.volume import Acquisition, Volume
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.imaging.windows import Window, first_window, to_grey
from tests.phantoms import ball, geometries, grid, places

ORIGIN = np.zeros(3)
planes = st.sampled_from(["acquired", *PLANES])


def stack_of(geometry, plane):
    return Stack(geometry, acquired_directions(geometry) if plane == "acquired" else PLANES[plane][1:])


def pixel_places(cut):
    return cut.to_patient(np.moveaxis(np.indices(cut.shape), 0, -1))


@given(geometries(), planes)
def test_each_pixel_shows_the_value_at_its_place(geometry, plane):
    slope = np.array([1.0, -2.0, 0.5])
    volume = Volume((places(geometry) @ slope).astype(np.float32), geometry)
    cut = stack_of(geometry, plane).cut(geometry.to_patient(np.array(geometry.shape) // 2))
    indices = geometry.to_index(pixel_places(cut))
    interior = ((indices > -1e-6) & (indices < np.array(geometry.shape) - 1 + 1e-6)).all(-1)
    np.testing.assert_allclose(cut.values(volume)[interior], (pixel_places(cut) @ slope)[interior], atol=1e-3)


@given(geometries(), planes, st.integers(1, 3))
def test_a_mask_lies_on_the_pixels_of_its_voxels(geometry, plane, stride):
    mask = np.random.default_rng(1).random(geometry.shape) < 0.5
    whole = stack_of(geometry, plane).cut(geometry.to_patient(np.array(geometry.shape) // 2))
    cut = whole.part(slice(0, None, stride), slice(whole.shape[1] // 3, None, stride))
    shown = cut.mask(VoxelSet.of(Region.of(mask)))
    for pixel in np.ndindex(cut.shape):
        index = geometry.to_index(cut.to_patient(pixel))
        if np.abs(index % 1 - 0.5).min() > 1e-3:
            voxel = geometry.voxel_at(cut.to_patient(pixel))
            assert shown[pixel] == bool(voxel and mask[voxel])


@given(geometries(), planes)
def test_what_is_painted_is_what_is_shown(geometry, plane):
    cut = stack_of(geometry, plane).cut(geometry.to_patient(np.array(geometry.shape) // 2))
    painted = np.random.default_rng(2).random(cut.shape) < 0.2
    on_image = cut.mask(VoxelSet.of(Region.of(np.ones(geometry.shape, bool))))
    assert cut.mask(VoxelSet.of(cut.region(Patch(painted))))[painted & on_image].all()


@pytest.mark.parametrize("plane", ["acquired", *PLANES])
@pytest.mark.parametrize(
    "options", [{"tilt": 20}, {"rotation": (20, 30, 10)}, {"depths": np.cumsum([1, 1, 2] * 14)}]
)
def test_a_sphere_is_round_in_every_view(plane, options):
    geometry = grid((42, 100, 64), (1.2, 0.5, 0.8), **options)
    cut = stack_of(geometry, plane).cut(ORIGIN)
    inside = cut.values(Volume(ball(geometry, ORIGIN, 15).astype(np.uint8) * 100, geometry)) > 50
    radii = np.linalg.norm(pixel_places(cut), axis=-1)
    assert inside[radii < 14].all()
    assert not inside[radii > 16].any()


def test_the_acquired_plane_of_a_tilted_stack_is_its_native_pixels():
    geometry = grid((4, 5, 6), (5, 1, 1), tilt=20)
    voxels = np.arange(120, dtype=np.int16).reshape(4, 5, 6)
    stack = stack_of(geometry, "acquired")
    assert np.array_equal(stack.cut(stack.moved(ORIGIN, 3)).values(Volume(voxels, geometry)), voxels[3])


@pytest.mark.parametrize("rotation", [(0, 0, 0), (0, 0, 30)])
def test_slabs_reach_as_far_as_their_thickness(rotation):
    geometry = grid((21, 41, 41), rotation=rotation)
    volume = Volume((100 + 10 * places(geometry)[..., 1]).astype(np.float32), geometry)
    cut = stack_of(geometry, "coronal").cut(ORIGIN)
    middle = tuple(np.rint(cut.to_pixel(ORIGIN)).astype(int))
    found = [cut.values(volume, Slab(kind, 10))[middle] for kind in ("MIP", "MinIP", "Average")]
    assert found == pytest.approx([150, 50, 100], abs=0.1)


def test_padding_is_not_blended_into_tissue():
    geometry = grid((6, 20, 20), rotation=(10, 20, 30))
    voxels = np.where(places(geometry)[..., 0] > 0, 40, -2000).astype(np.int16)
    values = (
        stack_of(geometry, "axial")
        .cut(ORIGIN)
        .values(Volume(voxels, geometry, Acquisition(padding=(-2000, -2000))))
    )
    assert set(values[np.isfinite(values)].tolist()) == {40, -2000}


@pytest.mark.parametrize("plane", PLANES)
def test_a_brush_is_round_in_millimetres(plane):
    geometry = grid((15, 41, 61), (3, 1, 0.5))
    cut = stack_of(geometry, plane).cut(ORIGIN)
    disc = disc_stroke(cut, ORIGIN, ORIGIN, 5).dense(geometry.shape)
    assert np.array_equal(disc, ball(geometry, ORIGIN, 5) & (np.abs(cut.distance(places(geometry))) < 0.01))


@given(geometries())
def test_a_ball_covers_the_voxels_near_its_path(geometry):
    start, end = np.array([0.3, -0.2, 0.1]), np.array([2.1, 1.4, -1.2])
    points = places(geometry) - start
    share = np.clip(points @ (end - start) / np.square(end - start).sum(), 0, 1)
    distance = np.linalg.norm(points - share[..., None] * (end - start), axis=-1)
    sure = np.abs(distance - 2.5) > 1e-3
    assert np.array_equal(
        ball_stroke(geometry, start, end, 2.5).dense(geometry.shape)[sure], (distance < 2.5)[sure]
    )


def test_a_tiny_brush_still_leaves_an_unbroken_line():
    geometry = grid((1, 10, 10))
    cut = stack_of(geometry, "axial").cut(ORIGIN)
    line = disc_stroke(cut, cut.to_patient([2.4, 1.4]), cut.to_patient([2.4, 7.4]), 0.05).dense(
        geometry.shape
    )
    assert np.argwhere(line).tolist() == [[0, 2, column] for column in range(1, 8)]


def test_polygons_agree_with_scikit_image():
    from skimage.draw import polygon2mask

    cut = stack_of(grid((1, 30, 40)), "axial").cut(ORIGIN)
    corners = np.array([[-3.2, 4.1], [8.3, 20.2], [2.2, 44.3], [27.1, 30.4], [21.7, 2.6]])
    found = cut.region(inside_polygon(cut, cut.to_patient(corners))).dense((1, 30, 40))[0]
    assert np.array_equal(found, polygon2mask((30, 40), corners))


@pytest.mark.parametrize("kind", [np.int16, np.float32])
@pytest.mark.parametrize("repeats", [1, 20000])
def test_a_window_maps_values_to_shades(kind, repeats):
    values = np.tile(np.array([-1000, 0, 20, 80, 3000], kind), (repeats, 1))
    assert to_grey(values, Window(40, 80))[-1].tolist() == [0, 0, 64, 255, 255]
    assert to_grey(values, Window(40, 80), inverted=True)[-1].tolist() == [255, 255, 191, 0, 0]


def test_the_first_window_is_the_headers_unless_that_shows_nothing():
    image = np.concatenate([np.full(500, -2000), np.arange(1000)]).astype(np.int16).reshape(1, 30, 50)

    def window(stated):
        return first_window(
            Volume(image, grid(image.shape), Acquisition(window=stated, padding=(-2000, -2000))), image[0]
        )

    assert window((40, 80)) == (40, 80)
    assert window(None) == window((9000, 10)) == pytest.approx((499.5, 989), abs=1)
