"""The options of the tool in hand. Each form is built when its tool is first chosen."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFrame, QPushButton, QWidget

from viewer.model.tools.brush import DIAMETER_RANGE
from viewer.model.tools.by_value import Growing, ValueTool
from viewer.model.tools.clustering import cluster_colour
from viewer.model.wording import value_text
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.panels.item_list import swatch

MAX_CLUSTERS = 12


class Form(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, self.tools = workspace, workspace.tools

    def refresh(self) -> None: ...

    def setter(
        self, target: object, name: str, convert: Callable = lambda value: value
    ) -> Callable[[object], None]:
        def apply(value: object) -> None:
            setattr(target, name, convert(value))
            if isinstance(target, ValueTool):
                target.update()
            self.tools.changed.emit()

        return apply


class BrushForm(Form):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        tip = self.tools.tip
        self.diameter = w.number(*DIAMETER_RANGE, 1, self.setter(tip, "diameter"))
        self.shape = w.choice(["Disc", "Ball (3D)"], self.setter(tip, "ball", bool))
        self.limited = w.check("Only within a range of values", self.setter(tip, "limited"))
        self.low, self.high = (w.number(-1e9, 1e9, 1, self.setter(tip, name)) for name in ("lower", "upper"))
        self._range = w.frame(w.row(w.label("From"), self.low, w.label("to"), self.high))
        self.setLayout(w.column(w.row(w.label("Size"), self.diameter, self.shape), self.limited, self._range))

    def refresh(self) -> None:
        tip = self.tools.tip
        w.show_value(self.diameter, tip.diameter, suffix=f" {self.workspace.editor.unit}")
        w.show_value(self.low, tip.lower)
        w.show_value(self.high, tip.upper)
        self._range.setVisible(tip.limited)


class LassoForm(Form):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.mode = w.choice(
            ["Add to the segment", "Cut from the segment"], self.setter(self.tools.lasso, "cuts", bool)
        )
        self.setLayout(w.column(self.mode))


class ValueForm(Form):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        tool = self.tools.current
        assert isinstance(tool, ValueTool)
        self.tool = tool
        self.scope = w.choice(["Whole volume (3D)", "This slice (2D)"], self.setter(tool, "flat", bool))
        self.add = w.button("Add to selected", partial(tool.apply, new=False))
        self.new = w.button("New segment", partial(tool.apply, new=True), "primary")
        self.note = w.label(role="muted", wrap=True)

    def enable(self, ready: bool) -> None:
        self.new.setEnabled(ready)
        segment = self.workspace.editor.segment
        self.add.setEnabled(ready and segment is not None)
        # On a small screen the list is out of sight, so the button names its target.
        name = self.fontMetrics().elidedText(
            segment.name if segment else "selected", Qt.TextElideMode.ElideMiddle, 90
        )
        self.add.setText(w.literal(f"Add to {name}"))


class RangeForm(ValueForm):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        # pyqtgraph takes a quarter of a second to load, which the first image must not wait for.
        from viewer.ui.panels.range_picker import RangePicker

        self.range = RangePicker(self._set_range)
        self.setLayout(w.column(self.scope, self.range, self.note, w.row(self.new, self.add)))

    def refresh(self) -> None:
        tool = self.tool
        ready = tool.document is not None and (not isinstance(tool, Growing) or tool.seed is not None)
        self.range.setVisible(ready)
        if ready:
            self.range.show_range(self.workspace.views.active, tool.lower, tool.upper)
        w.show_text(self.note, tool.size if isinstance(tool, Growing) else "")
        self.enable(ready)

    def _set_range(self, lower: float, upper: float) -> None:
        self.tool.lower, self.tool.upper = lower, upper
        self.tool.update()


class ClustersForm(ValueForm):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        tool = self.tools.clusters
        self.count = w.number(2, MAX_CLUSTERS, 0, self.setter(tool, "count", int))
        self.fuzziness = w.number(1.1, 5, 1, self.setter(tool, "fuzziness"), step=0.1)
        self.in_window = w.check("Only values inside the window", self.setter(tool, "in_window"))
        self.kept: list[QCheckBox] = []
        self.soft: list[QPushButton] = []
        self._rows: list[QFrame] = []
        for n in range(MAX_CLUSTERS):
            self.kept.append(w.check("", partial(self._keep, n)))
            self.kept[n].setIcon(swatch(cluster_colour(n)))
            self.soft.append(w.button("", partial(self._show_membership, n), "link"))
            self._rows.append(w.frame(w.row(self.kept[n], None, self.soft[n])))
        self.count.setMinimumWidth(48)
        self.fuzziness.setMinimumWidth(54)
        numbers = w.row(w.label("Clusters"), self.count, w.label("Fuzziness"), self.fuzziness)
        parts = self.scope, numbers, self.in_window, w.column(*self._rows, spacing=0), self.note
        self.setLayout(w.column(*parts, w.row(self.new, self.add)))

    def refresh(self) -> None:
        tool = self.tools.clusters
        w.show_value(self.count, tool.count)
        w.show_value(self.fuzziness, tool.fuzziness)
        centers = tool.clustering.centers if tool.clustering and tool.document else np.empty(0)
        for n, row in enumerate(self._rows):
            row.setVisible(n < len(centers))
            if n < len(centers) and tool.document:
                self.kept[n].setText(w.literal(value_text(float(centers[n]), tool.document.volume)))
                self.kept[n].setChecked(n in tool.kept)
                self.soft[n].setText("Show all" if tool.soft == n else "Membership")
        w.show_text(self.note, tool.problem or "Computing…" * bool(tool.document and not len(centers)))
        self.new.setText("New segments" if len(tool.kept) > 1 else "New segment")
        self.enable(bool(len(centers) and tool.kept))

    def _keep(self, cluster: int, _: bool) -> None:
        self.tools.clusters.kept ^= {cluster}
        self.tools.clusters.redraw()

    def _show_membership(self, cluster: int) -> None:
        tool = self.tools.clusters
        tool.soft = None if tool.soft == cluster else cluster
        tool.redraw()


FORMS: dict[str, type[Form]] = {
    "brush": BrushForm,
    "eraser": BrushForm,
    "lasso": LassoForm,
    "fill": Form,
    "island": Form,
    "grow": RangeForm,
    "threshold": RangeForm,
    "fcm": ClustersForm,
}


class ToolOptions(QFrame):
    def __init__(self, workspace: Workspace, titles: Callable[[str], str]) -> None:
        super().__init__()
        self._workspace, self._titles = workspace, titles
        self.forms: dict[str, Form] = {}
        self._title, self._hint = w.label(), w.label(role="small", wrap=True)
        self._title.setStyleSheet("font-weight: 600")
        self._column = w.column(self._title, self._hint, margin=10)
        self.setProperty("role", "card")
        self.setLayout(self._column)

    def refresh(self) -> None:
        tools = self._workspace.tools
        self.setVisible(tools.name in FORMS)
        # The eraser shares the brush's options, and so its form.
        name = "brush" if tools.name == "eraser" else tools.name
        if name in FORMS and name not in self.forms:
            self.forms[name] = FORMS[name](self._workspace)
            self._column.addWidget(self.forms[name])
        for each, form in self.forms.items():
            form.setVisible(each == name and form.layout() is not None)
        if name in FORMS:
            self._title.setText(self._titles(tools.name))
            self._hint.setText(tools.current.hint)
            self.forms[name].refresh()
