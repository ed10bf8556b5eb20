from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from algorithms.errors import InputError
from algorithms.imaging.registration import register
from algorithms.phantoms.chest import chest_ct
from tests.phantoms import chest, cut_to, grid, head, moved

TURN, SHIFT = Rotation.from_euler("xyz", (4, -3, 9), degrees=True), np.array([12.0, -30.0, 140.0])


def error_mm(fixed, other):
    matrix = register(fixed, moved(other, TURN, SHIFT))
    points = np.array([[28.0, -12, 10], [-40, 50, -20], [0, 0, 45]])
    errors = points @ matrix[:3, :3].T + matrix[:3, 3] - (TURN.apply(points) + SHIFT)
    return np.linalg.norm(errors, axis=1).max()


def test_a_known_movement_is_found():
    fixed = head(grid((36, 100, 100), (4.5, 2.2, 2.2), tilt=8))
    assert error_mm(fixed, head(grid((54, 100, 100), (3, 2.2, 2.2)), seed=1)) < 4.5


def test_scans_of_overlapping_parts_of_a_chest_meet_at_the_right_ribs():
    body = chest_ct()
    assert error_mm(cut_to(body, np.s_[:101, :, :]), cut_to(body, np.s_[44:, :, :])) < 3


@pytest.mark.parametrize("other", [chest, lambda: replace(head(), voxels=head().voxels * 0)])
def test_another_organ_or_a_blank_is_refused(other):
    with pytest.raises(InputError, match="too little in common"):
        register(head(), other())
