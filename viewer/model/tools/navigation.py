"""Tools that change only the view."""

from __future__ import annotations

import numpy as np

from algorithms.imaging.windows import Window
from viewer.model.pane import OBLIQUE
from viewer.model.tools.measuring import Grip
from viewer.model.tools.tool import Pointer, Tool
from viewer.model.views import Layout

# Screen pixels for a change by a factor of e.
WINDOW_PIXELS, ZOOM_PIXELS = 250, 200


class ViewTool(Tool):
    edits = False

    def double_click(self, pointer: Pointer) -> bool:
        return False


class Windowing(ViewTool):
    def moved(self, pointer: Pointer, before: Pointer) -> None:
        (across, down), (level, width) = (pointer.place - before.place) / WINDOW_PIXELS, pointer.pane.window
        narrowest = pointer.pane.document.first_window.width / 1e4 if pointer.pane.document else 0
        window = Window(float(level + down * width), float(np.clip(width * np.exp(across), narrowest, 1e30)))
        self.views.set_window(pointer.pane, window)


class Panning(ViewTool):
    hint = "Drag to move the image."

    def moved(self, pointer: Pointer, before: Pointer) -> None:
        pointer.pane.pan_by(pointer.place - before.place)
        self.views.follow_zoom(pointer.pane)


class Zooming(ViewTool):
    hint = "Drag up to zoom in."

    def moved(self, pointer: Pointer, before: Pointer) -> None:
        assert self.start
        pointer.pane.zoom_by(np.exp((before.place[1] - pointer.place[1]) / ZOOM_PIXELS), self.start.place)
        self.views.follow_zoom(pointer.pane)


class Pointing(ViewTool):
    hint = "Click or drag to move the crosshair."

    def pressed(self, pointer: Pointer) -> None:
        if pointer.pane.document and pointer.voxel:
            pointer.pane.document.move_cursor(pointer.point)

    def moved(self, pointer: Pointer, before: Pointer) -> None:
        self.pressed(pointer)


class Reading(Windowing):
    """The tool in hand when no other is."""

    hint = "Drag for window and level. Click to place the crosshair or pick a segment."
    _grip: Grip | None = None
    _pointing = False

    def pressed(self, pointer: Pointer) -> None:
        document = pointer.pane.document
        self._grip = Grip.at(pointer, whole=True)
        shows_crosshair = self.views.layout == Layout.PLANES and self.views.settings.show_crosshair
        self._pointing = bool(document and shows_crosshair and pointer.is_near(document.cursor))

    def moved(self, pointer: Pointer, before: Pointer) -> None:
        if self._grip:
            self._grip.drag(pointer)
        elif self._pointing and pointer.pane.document and pointer.voxel:
            pointer.pane.document.move_cursor(pointer.point)
        elif self.dragged and not self._pointing:
            super().moved(pointer, before)

    def released(self, pointer: Pointer) -> None:
        if self._grip:
            self._grip.document.settle()
        elif not self.dragged and (voxel := pointer.voxel) and pointer.pane.document:
            pointer.pane.document.move_cursor(pointer.point)
            self.editor.pick(voxel)
        self._grip = None


class Tilting(ViewTool):
    hint = (
        "Drag in a view to tilt its plane. With an oblique plane shown, drag around the crosshair in another."
    )

    def moved(self, pointer: Pointer, before: Pointer) -> None:
        pane = pointer.pane
        if not (pane.document and pane.document.has_planes and self.dragged):
            return
        oblique = [p for p in self.views.panes if p.plane == OBLIQUE and p.document is pane.document]
        if oblique and pane not in oblique:
            first, second = (each.point - pane.document.cursor for each in (before, pointer))
            normal = pane.cut.normal
            oblique[0].tilt(normal, float(np.arctan2(np.cross(first, second) @ normal, first @ second)))
        elif distance := float(np.linalg.norm(moved := pointer.place - before.place)):
            axis = np.cross(pane.cut.normal, moved / distance @ pane.stack.directions[::-1])
            pane.tilt(axis, np.radians(distance / 4))
        self.views.changed.emit()
