"""Lengths, angles and regions drawn on a plane. They are kept in LPS, so no view can change their values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from algorithms.imaging.cut import Cut, voxel_depth
from algorithms.imaging.measure import statistics
from algorithms.imaging.stack import Stack
from algorithms.imaging.strokes import inside_polygon
from algorithms.imaging.volume import Volume

Points = tuple[tuple[float, ...], ...]


class Kind(StrEnum):
    LENGTH = "length"
    DIAMETERS = "diameters"
    ANGLE = "angle"
    ELLIPSE = "ellipse"
    POLYGON = "polygon"


HANDLES = {Kind.LENGTH: 2, Kind.DIAMETERS: 4, Kind.ANGLE: 3, Kind.ELLIPSE: 2}


def as_points(points: np.ndarray) -> Points:
    return tuple(map(tuple, np.asarray(points, dtype=float).tolist()))


@dataclass(frozen=True)
class Measurement:
    id: str
    kind: Kind
    name: str
    points: Points
    """The handles. An ellipse has two opposite corners of its box; an angle has its vertex second."""
    directions: Points
    """Down and across the plane that it was drawn on."""

    @cached_property
    def handles(self) -> np.ndarray:
        return np.array(self.points)

    @cached_property
    def normal(self) -> np.ndarray:
        return np.cross(self.directions[0], self.directions[1])

    @cached_property
    def lines(self) -> list[np.ndarray]:
        handles = self.handles
        if self.kind == Kind.DIAMETERS:
            return [handles[:2], handles[2:]]
        if self.kind == Kind.ELLIPSE:
            turn = np.linspace(0, 2 * np.pi, 181)
            circle = np.column_stack([np.sin(turn), np.cos(turn)])
            return [handles.mean(0) + circle * self._radii @ np.array(self.directions)]
        return [np.vstack([handles, handles[:1]]) if self.kind == Kind.POLYGON else handles]

    def is_parallel(self, cut: Cut) -> bool:
        return bool(abs(self.normal @ cut.normal) > 0.9999)

    def lies_on(self, cut: Cut) -> bool:
        if not self.is_parallel(cut):
            return False
        # A native slice shows only its own, however thin it is beside the series' others.
        reach = min(voxel_depth(cut.geometry, cut.normal), float(cut.geometry.slice_widths.min()))
        return bool(abs(cut.distance(self.handles.mean(0))) <= reach / 2)

    def moved(self, offset: np.ndarray) -> Measurement:
        return replace(self, points=as_points(self.handles + offset))

    def with_handle(self, index: int, point: np.ndarray) -> Measurement:
        handles = self.handles.copy()
        handles[index] = point
        if self.kind == Kind.DIAMETERS:
            handles[2:] = self._second_diameter(handles, max(index, 2))
        return replace(self, points=as_points(handles))

    def figures(self, volume: Volume) -> dict[str, float]:
        """In millimetres, or in pixels if the image has no scale."""
        handles = self.handles
        if self.kind == Kind.LENGTH:
            return {"length": _length(handles)}
        if self.kind == Kind.DIAMETERS:
            short, long = sorted(map(_length, self.lines))
            return {"length": long, "width": short}
        if self.kind == Kind.ANGLE:
            first, second = handles[[0, 2]] - handles[1]
            return {
                "angle": float(
                    np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second)), first @ second))
                )
            }
        cut = Stack(volume.geometry, np.array(self.directions)).cut(handles.mean(0))
        found = statistics(cut.region(inside_polygon(cut, self.lines[0])), volume)
        return {"area": self._area} | (vars(found) if found else {})

    @property
    def _radii(self) -> np.ndarray:
        return np.array(self.directions) @ (self.handles[1] - self.handles[0]) / 2

    @property
    def _area(self) -> float:
        if self.kind == Kind.ELLIPSE:
            return float(np.pi * abs(self._radii.prod()))
        around = self.lines[0] - self.handles[0]
        return float(abs(np.cross(around[:-1], around[1:]).sum(0) @ self.normal) / 2)

    def _second_diameter(self, handles: np.ndarray, leading: int) -> np.ndarray:
        """At right angles to the first, wherever either is dragged."""
        old, new = self.handles[1] - self.handles[0], handles[1] - handles[0]
        if not old.any() or not new.any():
            return self.handles[2:]
        old_side, new_side = (np.cross(self.normal, axis / np.linalg.norm(axis)) for axis in (old, new))
        along = np.clip((handles[leading] - self.handles[0]) @ old / (old @ old), 0, 1)
        return handles[0] + along * new + np.outer((handles[2:] - self.handles[0]) @ old_side, new_side)


def _length(ends: np.ndarray) -> float:
    return float(np.linalg.norm(ends[1] - ends[0]))
