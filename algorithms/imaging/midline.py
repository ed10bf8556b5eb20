"""The plane about which a head is most nearly symmetric, and the side of it that a region is on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume

# How far a head may be turned and tipped from the way that its header says.
TURNS, TIPS = np.radians(np.arange(-36, 37, 2)), np.radians(np.arange(-24, 25, 2))
NARROWEST_HEAD_MM = 80
# The plane is an estimate, and a mass pushes the brain's own midline about this far.
MARGIN_MM = 8
BOTH_SIDES_SHARE = 0.2
MOST_POINTS = 3000


@dataclass(frozen=True, eq=False)
class Midline:
    point: np.ndarray
    leftward: np.ndarray

    @classmethod
    def of(cls, head: Volume) -> Midline | None:
        """From a coarse mask. None unless all of the head's width is in it."""
        geometry, inside = head.geometry, head.voxels > 0.5
        across = int(np.abs(geometry.affine[0, :3] / geometry.spacing).argmax())
        areas = np.moveaxis(inside, across, 0).sum((1, 2))
        if not areas.any() or max(areas[0], areas[-1]) > areas.max() / 2:
            return None
        points = _some_points(Region((0, 0, 0), inside), geometry)
        if np.ptp(points[:, 0]) < NARROWEST_HEAD_MM:
            return None
        centre = points.mean(0)

        def symmetry(turn: float, tip: float) -> int:
            normal = _direction(turn, tip)
            mirrored = points - 2 * np.outer((points - centre) @ normal, normal)
            voxels = np.rint(geometry.to_index(mirrored)).astype(int)
            return int(inside[*voxels[((voxels >= 0) & (voxels < inside.shape)).all(1)].T].sum())

        # The smallest angle comes first, and so wins a tie.
        turns, tips = sorted(TURNS, key=abs), sorted(TIPS, key=abs)
        turn = tip = 0.0
        for _ in range(2):
            turn = turns[np.argmax([symmetry(each, tip) for each in turns])]
            tip = tips[np.argmax([symmetry(turn, each) for each in tips])]
        return cls(centre, _direction(turn, tip))

    def side_of(self, region: Region, geometry: Geometry) -> str:
        leftward = (_some_points(region, geometry) - self.point) @ self.leftward
        if min(np.mean(leftward > MARGIN_MM), np.mean(leftward < -MARGIN_MM)) >= BOTH_SIDES_SHARE:
            return "both sides"
        if abs(middle := leftward.mean()) < MARGIN_MM:
            return "near the midline"
        return "left side" if middle > 0 else "right side"


def _direction(turn: float, tip: float) -> np.ndarray:
    return np.array([np.cos(turn) * np.cos(tip), np.sin(turn) * np.cos(tip), np.sin(tip)])


def _some_points(region: Region, geometry: Geometry) -> np.ndarray:
    inside = np.flatnonzero(region.mask)
    chosen = np.random.default_rng(0).choice(inside, min(len(inside), MOST_POINTS), replace=False)
    return geometry.to_patient(np.column_stack(np.unravel_index(chosen, region.mask.shape)) + region.corner)
