import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.midline import Midline
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume

CENTRE = np.array([35.0, -20, 300])
GRIDS = {
    "axial": [[0, 0, 4], [0, 4, 0], [5, 0, 0]],
    "mirrored and tilted": [[0, 0, -4], [0, 3.8, 0], [-5, 1.2, 0]],
    "sagittal": [[4, 0, 0], [0, 0, 4], [0, -4, 0]],
}


def scene(grid, turn=0, tip=0, slices=60):
    """The geometry, and each voxel's place in the head's own left, back and up."""
    steps, shape = np.array(GRIDS[grid], float), (slices, 60, 60)
    geometry = Geometry.from_affine(np.column_stack([steps, CENTRE - steps @ shape / 2]), shape)
    points = geometry.to_patient(np.indices(shape).reshape(3, -1).T) - CENTRE
    places = Rotation.from_euler("yz", [tip, turn], degrees=True).inv().apply(points).reshape(*shape, 3)
    return geometry, places, np.linalg.norm(places / (68, 90, 55), axis=-1) < 1


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize(("turn", "tip"), [(0, 0), (25, 0), (-20, 12)])
def test_sides_are_the_heads_own_however_it_lies(grid, turn, tip):
    geometry, places, head = scene(grid, turn, tip)
    midline = Midline.of(Volume(head.astype(np.float32), geometry))

    def side(*centres):
        mask = np.any([np.linalg.norm(places - centre, axis=-1) < 8 for centre in centres], 0)
        return midline.side_of(Region.of(mask), geometry)

    # Far forward or back, a turn of the head takes these across the scanner's midline.
    assert side((16, -65, 0)) == side((16, 65, 0)) == "left side"
    assert side((-16, -65, 0)) == side((-16, 65, 0)) == "right side"
    assert side((0, 60, 20)) == "near the midline"
    assert side((40, 0, 0), (-40, 0, 0)) == "both sides"


def test_a_part_of_the_heads_width_has_no_midline():
    geometry, _, head = scene("sagittal", slices=22)
    assert Midline.of(Volume(head.astype(np.float32), geometry)) is None
