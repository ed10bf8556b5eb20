"""The middle of the window: the panes in their layout, or the welcome when nothing is open."""

from __future__ import annotations

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QGridLayout, QStackedWidget, QWidget

from viewer.model.pane import Pane
from viewer.model.views import Layout
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.view.slice_bar import SliceBar
from viewer.ui.view.slice_view import SliceView

# Each pane's row, column and height in cells, and then the columns' shares of the width.
_CELLS = {
    Layout.ONE: ([(0, 0, 2)], (1, 0)),
    Layout.PLANES: ([(0, 0, 2), (0, 1, 1), (1, 1, 1)], (3, 2)),
    Layout.PAIR: ([(0, 0, 2), (0, 1, 2)], (1, 1)),
    Layout.GRID: ([(0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 1)], (1, 1)),
}
READING_REDRAW_MS = 40


class PaneFrame(QWidget):
    def __init__(self, pane: Pane, workspace: Workspace) -> None:
        super().__init__()
        self.pane = pane
        self.view = SliceView(pane, workspace)
        self.bar = SliceBar(pane, workspace, self.view)
        self.phases = w.slider(0, 0, self._choose_phase)
        self._phase_row = w.frame(w.row(w.label("Phase", "muted"), self.phases, margin=5))
        self._phase_row.hide()
        layout = w.column(w.row(self.view, self.bar, spacing=0), self._phase_row, spacing=0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        pane.changed.connect(self.refresh)

    def refresh(self) -> None:
        document = self.pane.document
        has_phases = bool(document and document.series.phases > 1)
        self._phase_row.setVisible(has_phases)
        if document and has_phases:
            self.phases.blockSignals(True)
            self.phases.setMaximum(document.series.phases - 1)
            self.phases.setValue(document.phase)
            self.phases.blockSignals(False)
        self.view.refresh()
        self.bar.refresh()

    def _choose_phase(self, phase: int) -> None:
        if self.pane.document:
            self.pane.document.set_phase(phase)


class ViewArea(QStackedWidget):
    def __init__(self, workspace: Workspace, welcome: QWidget) -> None:
        super().__init__()
        self._workspace, self._views = workspace, workspace.views
        self.frames = [PaneFrame(pane, workspace) for pane in self._views.all_panes]
        self._grid = w.having(QGridLayout(), spacing=2)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._arrangement: object = None
        self.addWidget(welcome)
        self.addWidget(w.frame(self._grid))
        # Slices arrive on other threads and announce nothing.
        self._reading = QTimer(self, interval=READING_REDRAW_MS)
        self._reading.timeout.connect(self._show_arrivals)
        self._views.arranged.connect(self.arrange)
        self._views.changed.connect(self.refresh)
        workspace.tools.changed.connect(self._show_tool)
        workspace.jobs.changed.connect(self._watch_reading)
        self.arrange()

    @property
    def active(self) -> PaneFrame:
        return self.frames[self._views.all_panes.index(self._views.active)]

    def arrange(self) -> None:
        views = self._views
        shown = [self.active] if views.maximised else self.frames[: len(views.panes)]
        cells, shares = _CELLS[Layout.ONE if views.maximised else views.layout]
        if (shown, cells) != self._arrangement:
            self._arrangement = shown, cells
            for frame in self.frames:
                self._grid.addWidget(frame, 0, 0)
                frame.setVisible(frame in shown)
            for frame, (row, column, height) in zip(shown, cells, strict=True):
                self._grid.addWidget(frame, row, column, height, 1)
            for index, share in enumerate(shares):
                self._grid.setColumnStretch(index, share)
                self._grid.setRowStretch(index, 1)
        self._watch_reading()
        self.refresh()

    def refresh(self) -> None:
        for frame in self.frames:
            frame.refresh()

    def _show_tool(self) -> None:
        for frame in self.frames:
            frame.view.show_cursor()
            frame.view.update()

    def _watch_reading(self) -> None:
        jobs = self._workspace.jobs
        reading = any(job.lane is jobs.reading for job in jobs.active)
        self.setCurrentIndex(int(reading or bool(self._views.documents)))
        if reading and not self._reading.isActive():
            self._reading.start()
        elif self._reading.isActive() and not reading:
            self._reading.stop()
            self.refresh()

    def _show_arrivals(self) -> None:
        for frame in self.frames:
            frame.bar.update()
            if frame.pane.document and not frame.view.shows_image:
                frame.view.update()
