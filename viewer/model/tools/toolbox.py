"""All the tools, and which one is in hand."""

from __future__ import annotations

from psygnal import Signal

from viewer.jobs.lanes import Job
from viewer.jobs.warm_up import load_tools
from viewer.model.analysis import Analysis
from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.measurement import Kind
from viewer.model.operations import Operations
from viewer.model.tools.brush import Brush, Tip
from viewer.model.tools.by_value import Growing, Thresholding, ValueTool
from viewer.model.tools.clustering import Clusters
from viewer.model.tools.examining import Examining
from viewer.model.tools.filling import Fill, Island
from viewer.model.tools.measuring import Measuring, MeasuringPolygon
from viewer.model.tools.navigation import Panning, Pointing, Reading, Tilting, Windowing, Zooming
from viewer.model.tools.outlining import Lasso
from viewer.model.tools.tool import Tool

DEFAULT = "read"


class Toolbox:
    changed = Signal()

    def __init__(self, editor: Editor, operations: Operations, analysis: Analysis) -> None:
        self.tip = Tip(editor.views.settings.brush_diameter)
        # This brings a stored size into range.
        self.tip.resize(1)
        self.lasso, self.growing = Lasso(editor), Growing(editor)
        self.thresholding, self.clusters = Thresholding(editor), Clusters(editor, analysis.device)
        self.all: dict[str, Tool] = {
            DEFAULT: Reading(editor),
            "crosshair": Pointing(editor),
            "pan": Panning(editor),
            "zoom": Zooming(editor),
            "tilt": Tilting(editor),
            "length": Measuring(editor, Kind.LENGTH, "Drag from one end to the other."),
            "diameters": Measuring(
                editor, Kind.DIAMETERS, "Drag the long axis, then move the short one's ends."
            ),
            "angle": Measuring(
                editor, Kind.ANGLE, "Click one arm's end, the vertex, and the other arm's end."
            ),
            "ellipse": Measuring(editor, Kind.ELLIPSE, "Drag from corner to corner."),
            "region": MeasuringPolygon(editor),
            "brush": Brush(editor, self.tip, erases=False),
            "eraser": Brush(editor, self.tip, erases=True),
            "lasso": self.lasso,
            "fill": Fill(editor),
            "island": Island(editor, operations),
            "grow": self.growing,
            "threshold": self.thresholding,
            "fcm": self.clusters,
            "examine": Examining(editor, analysis),
        }
        self.held: dict[str, Tool] = {
            "window": Windowing(editor),
            "pan": Panning(editor),
            "zoom": Zooming(editor),
            "crosshair": Pointing(editor),
        }
        """For the other buttons and for held keys, which work whatever is in hand."""
        self.name = DEFAULT
        self.borrowed = ""
        """Which of `held` a key is holding."""
        self._document: Document | None = None
        self._prepared = False
        for tool in self.all.values():
            tool.changed.connect(self._announce)
            tool.finished.connect(self.put_down)
        for pane in editor.views.all_panes:
            pane.turning.connect(self._interrupt)

    @property
    def current(self) -> Tool:
        return self.all[self.name]

    def choose(self, name: str) -> None:
        if name != self.name:
            self.current.leave()
            self.name = name
            self.current.enter()
        if name in ("grow", "fill", "island") and not self._prepared:
            self._prepared = True
            self.current.editor.jobs.tools.submit(Job("Preparing the tool", load_tools, quiet=True))
        self.changed.emit()

    def put_down(self) -> None:
        self.choose(DEFAULT)

    def escape(self) -> None:
        """Drop what is half done, or else the tool."""
        if self.current.abandon():
            self.changed.emit()
        else:
            self.put_down()

    def travel(self, by: int) -> None:
        """Undo or redo. A stroke that is under way ends first, so that it is one whole step."""
        self.current.release_all()
        self.current.editor.travel(by)

    def delete(self) -> None:
        if self.current.retract():
            self.changed.emit()
        else:
            self.current.editor.delete()

    def retract(self) -> None:
        self.current.retract()
        self.changed.emit()

    def add_preview(self) -> None:
        if isinstance(self.current, ValueTool):
            self.current.apply(new=False)

    def borrow(self, name: str) -> None:
        self.borrowed = name
        self.changed.emit()

    def resize_tip(self, factor: float) -> None:
        self.tip.resize(factor)
        self.changed.emit()

    def follow(self, document: Document | None) -> None:
        """Nothing that a tool has begun on one series may land on another."""
        if document is not self._document:
            self._document = document
            if self.current.edits or isinstance(self.current, ValueTool):
                self.current.leave()
                self.current.enter()

    def _interrupt(self) -> None:
        if self.current.edits:
            self.current.interrupt()

    def _announce(self) -> None:
        self.changed.emit()
