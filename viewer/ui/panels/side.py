"""The tabs beside the panes, and what they all share."""

from __future__ import annotations

from PySide6.QtWidgets import QScrollArea, QTabWidget, QWidget

from viewer.model.tools.measuring import Measuring, MeasuringPolygon
from viewer.model.work import State
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.menus import Menus
from viewer.ui.panels.item_list import ItemList
from viewer.ui.panels.measurements import MeasurementsPanel
from viewer.ui.panels.results import ResultsPanel
from viewer.ui.panels.segments import SegmentsPanel
from viewer.ui.panels.tool_options import FORMS

WIDTH = 344


class SidePanel(QWidget):
    def __init__(self, workspace: Workspace, menus: Menus) -> None:
        super().__init__()
        actions = menus.actions
        self._workspace, self._tool = workspace, workspace.tools.name
        self.results = ResultsPanel(workspace, actions)
        self.segments = SegmentsPanel(workspace, menus)
        self.measurements = MeasurementsPanel(workspace, actions)
        self._panels = self.results, self.segments, self.measurements
        self.tabs = w.unfocused(QTabWidget(documentMode=True))
        self.tabs.tabBar().setExpanding(True)
        self.tabs.tabBar().setDrawBase(False)
        for panel, title in zip(self._panels, ("Analyze", "Segments", "Measure"), strict=True):
            scroller = w.unfocused(QScrollArea(widgetResizable=True))
            scroller.setWidget(panel)
            self.tabs.addTab(scroller, title)
        self.tabs.currentChanged.connect(self.refresh)

        self.opacity = w.slider(0, 100, self._set_opacity)
        self.opacity.setToolTip("How strongly overlays are filled")
        self.state = w.choice(
            [state.capitalize() for state in State], lambda n: workspace.editor.set_state(list(State)[n])
        )
        self.state.setToolTip("This study's place in the worklist")
        steps = [w.action_button(actions[name]) for name in ("previous_study", "next_study")]
        worklist = w.row(w.label("Status", "muted"), self.state, *steps)
        worklist.setStretchFactor(self.state, 1)
        self.setLayout(
            w.column(
                self.tabs,
                w.column(w.row(w.label("Overlay", "muted"), self.opacity), worklist, margin=12),
                spacing=0,
            )
        )
        self.setMinimumWidth(WIDTH)

    @property
    def current(self) -> ResultsPanel | SegmentsPanel | MeasurementsPanel:
        return self._panels[self.tabs.currentIndex()]

    def bring_forward(self, panel: QWidget) -> None:
        self.tabs.setCurrentIndex(self._panels.index(panel))

    def reveal(self, rows: ItemList) -> None:
        """Its current row, which a tool's options may have pushed out of sight."""
        if isinstance(scroller := self.tabs.currentWidget(), QScrollArea):
            row = rows.visualRect(rows.currentIndex())
            place = rows.viewport().mapTo(self.current, row.center())
            scroller.ensureVisible(0, place.y(), 0, row.height())

    def refresh(self) -> None:
        tools, document = self._workspace.tools, self._workspace.editor.document
        if tools.name != self._tool:
            self._tool = tools.name
            if tools.name in FORMS:
                self.bring_forward(self.segments)
            elif isinstance(tools.current, Measuring | MeasuringPolygon):
                self.bring_forward(self.measurements)
        self.current.refresh()
        w.show_value(self.opacity, round(100 * self._workspace.settings.opacity))
        self.state.setEnabled(document is not None)
        w.show_items(
            self.state,
            [state.capitalize() for state in State],
            list(State).index(document.work.state) if document else 0,
        )

    def _set_opacity(self, percent: int) -> None:
        self._workspace.settings.opacity = percent / 100
        self._workspace.save_settings()
