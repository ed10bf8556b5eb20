"""Drawing a closed outline: by its corners, freehand, or both."""

from __future__ import annotations

import numpy as np

from algorithms.imaging.strokes import inside_polygon
from algorithms.imaging.voxel_set import VoxelSet
from viewer.model.editor import Editor
from viewer.model.pane import Pane
from viewer.model.tools.tool import Pointer, Sketch, Tool

FREEHAND_STEP_PIXELS = 3


class Outlining(Tool):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._pane: Pane | None = None
        self._points: list[np.ndarray] = []
        self._freehand = False

    def closed(self, pane: Pane, points: np.ndarray, ctrl: bool) -> None:
        raise NotImplementedError

    def pressed(self, pointer: Pointer) -> None:
        if pointer.pane is not self._pane:
            self.abandon()
        self._pane, self._freehand = pointer.pane, not self._points
        if len(self._points) > 2 and pointer.is_near(self._points[0]):
            self.confirm()
        else:
            self._points.append(pointer.point)

    def moved(self, pointer: Pointer, before: Pointer) -> None:
        if self._points and self.dragged:
            step = np.linalg.norm(pointer.pane.to_screen(self._points[-1]) - pointer.place)
            if step >= FREEHAND_STEP_PIXELS:
                self._points.append(pointer.point)

    def released(self, pointer: Pointer) -> None:
        if self._freehand and self.dragged and len(self._points) > 2:
            self.confirm()

    def double_click(self, pointer: Pointer) -> bool:
        self.confirm()
        return True

    def confirm(self) -> None:
        if self._pane and len(self._points) > 2:
            points, self._points = np.array(self._points), []
            self.closed(self._pane, points, bool(self.last and self.last.ctrl))
            self.changed.emit()

    def abandon(self) -> bool:
        had, self._points = bool(self._points), []
        return had

    def retract(self) -> bool:
        had, self._points = bool(self._points), self._points[:-1]
        return had

    def cursor_moved(self) -> None:
        """An unfinished outline follows to the new slice, so that a slip of the wheel loses nothing."""
        if self._points and self._pane and self._pane.document:
            cut = self._pane.cut
            self._points = [point - cut.distance(point) * cut.normal for point in self._points]

    def sketches(self, pane: Pane) -> list[Sketch]:
        if not self._points or pane is not self._pane:
            return []
        points = [*self._points, self.last.point] if self.last and self.last.pane is pane else self._points
        return [Sketch(np.array(points)), Sketch(np.array([points[-1], points[0]]), dashed=True)]


class Lasso(Outlining):
    hint = "Drag around an area, or click its corners and double-click. Ctrl swaps adding and cutting."
    cuts = False

    def closed(self, pane: Pane, points: np.ndarray, ctrl: bool) -> None:
        erase, gesture = self.cuts != ctrl, object()
        title = "Cut outline" if erase else "Add outline"
        if self.editor.target(title, gesture, create=not erase) and pane.document:
            self.editor.paint(
                title, VoxelSet.of(pane.cut.region(inside_polygon(pane.cut, points))), erase, gesture
            )
            pane.document.settle()
