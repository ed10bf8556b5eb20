"""One view: which cut of which series it shows, and where that lies on the screen."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from psygnal import Signal

from algorithms.imaging.cut import Cut, Slab
from algorithms.imaging.orientation import PLANES, acquired_plane, letters
from algorithms.imaging.stack import Stack, acquired_directions
from algorithms.imaging.windows import Window
from viewer.model.document import Document

ACQUIRED, OBLIQUE = "acquired", "oblique"
# Each takes (down, across) to the new (down, across).
FLIP_ACROSS, FLIP_DOWN, CLOCKWISE = np.diag([1, -1]), np.diag([-1, 1]), np.array([[0, 1], [-1, 0]])
ZOOM_RANGE = (0.2, 64.0)
FIT = 0.98


class Pane:
    changed = Signal()
    turning = Signal()
    """Just before it shows another plane or series."""

    def __init__(self) -> None:
        self.document: Document | None = None
        self.plane = ACQUIRED
        self.size = np.array([512.0, 512.0])
        """Width and height, in the pixels that mouse positions are given in."""
        self.window = Window(0.5, 1)
        self.inverted = False
        self.slab: Slab | None = None
        self.zoom = 1.0
        self.pan = np.zeros(3)
        """From the middle of the cut to the point in the middle of the view, in LPS."""
        self.stack: Stack
        self._name = ""
        """In place of the plane's own."""
        self._cut: tuple[np.ndarray, Cut, np.ndarray] | None = None

    def show(self, document: Document | None, plane: str = ACQUIRED) -> None:
        self.turning.emit()
        self.document, self.slab, self._cut = document, None, None
        if document:
            self.window, self.inverted = document.window, False
            self.set_plane(plane)
        else:
            vars(self).pop("stack", None)
            self.changed.emit()

    def set_plane(self, plane: str) -> None:
        """An oblique plane starts as the one that is shown."""
        assert self.document
        geometry = self.document.geometry
        if plane == OBLIQUE:
            self.plane = plane
            self.changed.emit()
            return
        self.turning.emit()
        self.plane, self.zoom, self.pan = plane, 1.0, np.zeros(3)
        self.set_directions(acquired_directions(geometry) if plane == ACQUIRED else PLANES[plane][1:])

    def set_directions(
        self, directions: np.ndarray, through: np.ndarray | None = None, name: str = ""
    ) -> None:
        assert self.document
        self.turning.emit()
        self.stack, self._cut = Stack(self.document.geometry, directions, through), None
        self._name = name
        if self.stack.axis is None:
            self.document.prepare_reslicing()
        self.changed.emit()

    def follow(self, leader: Pane) -> None:
        """Show the anatomical planes that a pane of another series in the same space steps through."""
        assert self.document and leader.document
        ours = np.linalg.inv(self.document.to_space) @ leader.document.to_space
        turn, stack = ours[:3, :3].T, leader.stack
        through = np.outer(stack.depths, stack.normal) @ turn + ours[:3, 3]
        self.plane = OBLIQUE
        self.set_directions(stack.directions @ turn, through, f"{leader.title.partition(',')[0]}, matched")

    @property
    def is_outside(self) -> bool:
        """Whether the crosshair lies beyond the last cut, where another series has led it."""
        assert self.document
        if (axis := self.stack.axis) is not None:
            return not -1 < self.document.geometry.to_index(self.document.cursor)[axis] < len(self.stack)
        ends = self.document.geometry.corners() @ self.stack.normal
        return not ends.min() <= self.document.cursor @ self.stack.normal <= ends.max()

    def face(self, directions: np.ndarray) -> None:
        """Show the plane that these span, under its own name if it has one."""
        assert self.document
        named = {ACQUIRED: acquired_directions(self.document.geometry)} | {
            name: axes[1:] for name, axes in PLANES.items()
        }
        normal = np.cross(*directions)
        self.set_plane(
            next((name for name, each in named.items() if abs(np.cross(*each) @ normal) > 0.9999), OBLIQUE)
        )
        if self.plane == OBLIQUE:
            self.set_directions(directions)

    def turn(self, matrix: np.ndarray) -> None:
        self.set_directions(matrix @ self.stack.directions)

    def tilt(self, axis: np.ndarray, radians: float) -> None:
        """Rotate the plane about the crosshair, which keeps its place and its scale on the screen."""
        assert self.document
        cursor, scale = self.document.cursor, self.scale
        place, old = self.to_screen(cursor), self.stack.directions
        along = np.outer(old @ axis, axis)
        self.plane = OBLIQUE
        self.set_directions(along + (old - along) * np.cos(radians) + np.cross(axis, old) * np.sin(radians))
        self.zoom *= scale / self.scale
        self.pan_by(place - self.to_screen(cursor))

    @property
    def title(self) -> str:
        assert self.document
        geometry = self.document.geometry
        if not geometry.has_orientation:
            return ""
        return self._name or (
            f"{acquired_plane(geometry)}, as acquired".capitalize()
            if self.plane == ACQUIRED
            else self.plane.capitalize()
        )

    @property
    def edge_letters(self) -> tuple[str, ...]:
        """For the top, right, bottom and left edges."""
        if not (self.document and self.document.geometry.has_orientation):
            return ()
        down, across = self.stack.directions
        return tuple(letters(direction) for direction in (-down, across, down, -across))

    @property
    def cut(self) -> Cut:
        return self._current()[1]

    @property
    def index(self) -> int:
        assert self.document
        return self.stack.index_of(self.document.cursor)

    @property
    def is_drawable(self) -> bool:
        """Whether the voxels that the cut needs have arrived."""
        if not (document := self.document):
            return False
        if self.stack.axis == 0 and not self.slab:
            return bool(document.ready[self.index])
        return bool(document.ready.all()) and (self.stack.axis is not None or document.can_reslice)

    def go_to(self, index: int) -> None:
        assert self.document
        self.document.move_cursor(self.stack.moved(self.document.cursor, index))

    @property
    def up(self) -> int:
        """The change of index for a step up the slider: toward the head, if the stack runs that way."""
        normal = self.stack.normal
        return 1 if np.abs(normal).argmax() == 2 and normal[2] > 0 else -1

    def step(self, upward: int) -> None:
        self.go_to(self.index + upward * self.up)

    @property
    def scale(self) -> float:
        """Screen pixels for a millimetre."""
        return self.zoom * FIT * float((self.size / self.stack.size_mm[::-1]).min())

    @property
    def centre(self) -> np.ndarray:
        return self._current()[2] + self.pan

    def to_screen(self, points: ArrayLike) -> np.ndarray:
        """LPS to (x, y)."""
        return self.size / 2 + (np.asarray(points) - self.centre) @ self.stack.directions[::-1].T * self.scale

    def to_patient(self, place: ArrayLike) -> np.ndarray:
        """(x, y) to the LPS point on the cut."""
        point = self.centre + (np.asarray(place) - self.size / 2) / self.scale @ self.stack.directions[::-1]
        return point - self.cut.distance(point) * self.cut.normal

    def pan_by(self, pixels: ArrayLike) -> None:
        self.pan = self.pan - np.asarray(pixels) / self.scale @ self.stack.directions[::-1]
        self.changed.emit()

    def zoom_by(self, factor: float, about: ArrayLike | None = None) -> None:
        place = self.size / 2 if about is None else np.asarray(about)
        anchor = self.to_patient(place)
        self.zoom = float(np.clip(self.zoom * factor, *ZOOM_RANGE))
        self.pan_by(place - self.to_screen(anchor))

    def bring_into_view(self, point: np.ndarray) -> None:
        place = self.to_screen(point)
        if (np.abs(place - self.size / 2) > 0.4 * self.size).any() and self.zoom > 1:
            self.pan_by(self.size / 2 - place)

    def visible_part(self, pixel_ratio: float = 1) -> Cut:
        """The pixels of the cut that are on the screen, and no more of them than the screen can show."""
        cut = self.cut
        box = cut.box_around([self.to_patient((0, 0)), self.to_patient(self.size)])
        strides = np.maximum(np.rint(1 / (cut.pixel_mm * self.scale * pixel_ratio)), 1).astype(int).tolist()
        # Always the same pixels, or panning would shimmer.
        return cut.part(*(slice(s.start - s.start % n, s.stop, n) for s, n in zip(box, strides, strict=True)))

    def _current(self) -> tuple[np.ndarray, Cut, np.ndarray]:
        assert self.document
        cursor = self.document.cursor
        if self._cut is None or self._cut[0] is not cursor:
            self._cut = cursor, self.stack.cut(cursor), self.stack.centre(cursor)
        return self._cut
