"""Drawing measurements, and moving them afterwards."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count

import numpy as np

from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.measurement import Kind, Measurement, as_points
from viewer.model.pane import Pane
from viewer.model.tools.outlining import Outlining
from viewer.model.tools.tool import REACH, Pointer, Sketch, Tool
from viewer.model.work import new_id

TITLES = {
    Kind.LENGTH: "Length",
    Kind.DIAMETERS: "Diameters",
    Kind.ANGLE: "Angle",
    Kind.ELLIPSE: "Ellipse",
    Kind.POLYGON: "Region",
}


@dataclass(frozen=True, eq=False)
class Grip:
    """A hold on one of a measurement's handles, or on all of it."""

    document: Document
    measurement: Measurement
    handle: int | None
    start: np.ndarray

    @classmethod
    def at(cls, pointer: Pointer, whole: bool) -> Grip | None:
        if not (document := pointer.pane.document):
            return None
        for each in reversed(document.work.measurements):
            if not each.lies_on(pointer.pane.cut):
                continue
            handle = next((n for n, point in enumerate(each.handles) if pointer.is_near(point)), None)
            if handle is not None or (whole and any(_touches(pointer, line) for line in each.lines)):
                document.select_measurement(each.id)
                return cls(document, each, handle, pointer.point)
        return None

    def drag(self, pointer: Pointer) -> None:
        before = self.measurement
        offset = pointer.point - self.start
        offset -= (offset @ before.normal) * before.normal
        after = (
            before.moved(offset)
            if self.handle is None
            else before.with_handle(self.handle, before.handles[self.handle] + offset)
        )
        self.document.edit("Move measurement", lambda work: work.with_measurements(after), self)


class Measuring(Tool):
    """Drag, or click each point."""

    def __init__(self, editor: Editor, kind: Kind, hint: str) -> None:
        super().__init__(editor)
        self.kind, self.hint = kind, hint
        self._grip: Grip | None = None
        self._pane: Pane | None = None
        self._points: list[np.ndarray] = []

    def pressed(self, pointer: Pointer) -> None:
        if pointer.pane is not self._pane:
            self.abandon()
        if not self._points:
            self._grip = Grip.at(pointer, whole=False)
            self._pane, self._points = pointer.pane, [] if self._grip else [pointer.point]

    def moved(self, pointer: Pointer, before: Pointer) -> None:
        if self._grip:
            self._grip.drag(pointer)

    def released(self, pointer: Pointer) -> None:
        if grip := self._grip:
            self._grip = None
            grip.document.settle()
        elif self._points and not pointer.is_near(self._points[-1]):
            self._points.append(pointer.point)
            if len(self._points) == (3 if self.kind == Kind.ANGLE else 2):
                add_measurement(pointer.pane, self.kind, self._handles(pointer.pane, self._points))
                self.abandon()

    def abandon(self) -> bool:
        had, self._points = bool(self._points), []
        return had

    def retract(self) -> bool:
        return self.abandon()

    def cursor_moved(self) -> None:
        if self._points and self._pane and abs(self._pane.cut.distance(self._points[0])) > 1e-6:
            self.abandon()

    def draft(self, pane: Pane) -> Measurement | None:
        """What would be measured if the pointer stopped here."""
        if not (self._points and self.last and self.last.pane is pane is self._pane):
            return None
        points = [*self._points, self.last.point]
        kind = Kind.LENGTH if self.kind == Kind.ANGLE and len(points) < 3 else self.kind
        return Measurement(
            "", kind, "", as_points(self._handles(pane, points)), as_points(pane.stack.directions)
        )

    def sketches(self, pane: Pane) -> list[Sketch]:
        return [Sketch(line) for line in draft.lines] if (draft := self.draft(pane)) else []

    def _handles(self, pane: Pane, points: list[np.ndarray]) -> np.ndarray:
        if self.kind != Kind.DIAMETERS:
            return np.array(points)
        middle, half = np.mean(points, axis=0), np.cross(pane.cut.normal, points[1] - points[0]) / 4
        return np.array([*points, middle - half, middle + half])


class MeasuringPolygon(Outlining):
    hint = "Click the corners, or drag around the region. Double-click or Enter closes it."

    def closed(self, pane: Pane, points: np.ndarray, ctrl: bool) -> None:
        add_measurement(pane, Kind.POLYGON, points)


def add_measurement(pane: Pane, kind: Kind, points: np.ndarray) -> None:
    if not (document := pane.document):
        return
    names = {measurement.name for measurement in document.work.measurements}
    name = next(name for n in count(1) if (name := f"{TITLES[kind]} {n}") not in names)
    new = Measurement(new_id(), kind, name, as_points(points), as_points(pane.stack.directions))
    document.selected_measurement = new.id
    document.edit(TITLES[kind], lambda work: work.with_measurements(new))


def _touches(pointer: Pointer, line: np.ndarray) -> bool:
    ends = pointer.pane.to_screen(line) - pointer.place
    starts, courses = ends[:-1], np.diff(ends, axis=0)
    shares = np.clip(-(starts * courses).sum(1) / np.square(courses).sum(1).clip(1e-9), 0, 1)
    return bool(np.linalg.norm(starts + shares[:, None] * courses, axis=1).min() <= REACH / 2 + 1)
