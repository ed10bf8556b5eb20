import numpy as np
import pytest
from scipy import ndimage

from algorithms.pipelines.hemorrhage.slabs import Slabs
from algorithms.pipelines.hemorrhage.synthetic import grafted, with_bleed
from algorithms.segmentation.brain import brain_mask
from tests.phantoms import BLEED_CENTRE, grid, head


@pytest.mark.parametrize(
    ("kind", "nearest", "deepest"),
    [("epidural", 2, 24), ("subdural", 2, 20), ("intraparenchymal", 70, 70), ("intraventricular", 70, 70)],
)
def test_a_drawn_bleed_is_dense_and_lies_where_its_kind_does(kind, nearest, deepest):
    image = Slabs.of(head(grid((1, 256, 256)), bleed=False)).images[0]
    brain, random = brain_mask(image), np.random.default_rng(0)
    depth = ndimage.distance_transform_edt(brain)
    for drawn, outline in [
        each for _ in range(8) if (each := with_bleed(image, brain, kind, random))
    ] or pytest.fail():
        assert np.median((drawn - image)[outline & (image < 62)]) > 5
        assert depth[outline].min() <= nearest
        assert depth[outline].max() <= deepest
        assert drawn[image >= 99].min() >= 99
        assert kind != "intraventricular" or np.median(image[outline]) < 20


def test_a_grafted_bleed_keeps_its_outline_in_a_head_of_another_size():
    donor = Slabs.of(head(grid((3, 256, 256), (10, 1, 1)))).images[2]
    host = ndimage.zoom(
        np.pad(Slabs.of(head(grid((1, 256, 256)), bleed=False)).images[0], 32, "edge"), 0.8, order=1
    )
    bleed = ndimage.binary_opening(np.abs(donor - 68) < 12, np.ones((5, 5)))
    pairs = (donor, brain_mask(donor)), (host, brain_mask(host))
    image, outline = grafted(pairs[0], bleed, pairs[1], np.random.default_rng(0))
    assert outline.sum() == pytest.approx(0.64 * bleed.sum(), rel=0.1)
    assert np.quantile(image[outline], 0.1) > 55 > host[outline].max()


@pytest.mark.parametrize(
    "options", [{"tilt": 15}, {"rotation": (0, 180, 0)}, {"rotation": (0, 0, 90)}, {"rotation": (90, 0, 0)}]
)
def test_a_coarse_map_is_placed_on_its_anatomy(options):
    slabs = Slabs.of(head(grid((80, 140, 110), (2.5, 2, 2.1), **options)))
    blood = ndimage.binary_opening(np.abs(slabs.images - 68) < 10, np.ones((1, 7, 7)))
    placed = slabs.to_volume(blood.reshape(-1, 32, 8, 32, 8).mean((2, 4)))
    assert placed.geometry.to_patient(ndimage.center_of_mass(placed.voxels)) == pytest.approx(
        BLEED_CENTRE, abs=1.5
    )
