"""The brush and the eraser."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from algorithms.imaging.region import Region
from algorithms.imaging.strokes import ball_stroke, disc_stroke
from algorithms.imaging.voxel_set import VoxelSet
from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.pane import Pane
from viewer.model.tools.tool import Pointer, Sketch, Tool

DIAMETER_RANGE = (0.1, 100.0)
_TURN = np.linspace(0, 2 * np.pi, 65)
_CIRCLE = np.column_stack([np.sin(_TURN), np.cos(_TURN)])


@dataclass
class Tip:
    """Shared by the brush and the eraser."""

    diameter: float
    ball: bool = False
    limited: bool = False
    lower: float = 50.0
    upper: float = 100.0

    def resize(self, factor: float) -> None:
        self.diameter = float(np.clip(self.diameter * factor, *DIAMETER_RANGE))


@dataclass(eq=False)
class Stroke:
    document: Document
    erases: bool
    point: np.ndarray


class Brush(Tool):
    def __init__(self, editor: Editor, tip: Tip, erases: bool) -> None:
        super().__init__(editor)
        self.tip, self.erases = tip, erases
        self.hint = f"[ and ] change the size. Ctrl {'paints' if erases else 'erases'}."
        self._stroke: Stroke | None = None

    def pressed(self, pointer: Pointer) -> None:
        assert pointer.pane.document
        stroke = Stroke(pointer.pane.document, self.erases != pointer.ctrl, pointer.point)
        if self.editor.target("Paint", stroke, create=not stroke.erases):
            self._stroke = stroke
            self.moved(pointer, pointer)

    def moved(self, pointer: Pointer, before: Pointer) -> None:
        if not (stroke := self._stroke) or stroke.document is not self.editor.document:
            return
        cut, radius, volume = pointer.pane.cut, self.tip.diameter / 2, stroke.document.volume
        # If the wheel has turned meanwhile, the stroke goes on from the same place on this slice.
        start, stroke.point = stroke.point - cut.distance(stroke.point) * cut.normal, pointer.point
        regions = [disc_stroke(cut, start, stroke.point, radius)]
        if self.tip.ball:
            regions.append(ball_stroke(cut.geometry, start, stroke.point, radius))
        voxels = VoxelSet()
        for region in regions:
            if self.tip.limited and not volume.is_colour:
                values = volume.voxels[region.box]
                region = Region(
                    region.corner, region.mask & (values >= self.tip.lower) & (values <= self.tip.upper)
                )
            voxels |= VoxelSet.of(region)
        self.editor.paint("Erase" if stroke.erases else "Paint", voxels, stroke.erases, stroke)

    def released(self, pointer: Pointer) -> None:
        if stroke := self._stroke:
            self._stroke = None
            stroke.document.settle()

    def abandon(self) -> bool:
        if stroke := self._stroke:
            self._stroke = None
            stroke.document.cancel(stroke)
        return stroke is not None

    def sketches(self, pane: Pane) -> list[Sketch]:
        if not self.last or self.last.pane is not pane:
            return []
        circle = self.last.point + _CIRCLE @ pane.stack.directions * self.tip.diameter / 2
        return [Sketch(circle, dashed=self.erases != self.last.ctrl)]
