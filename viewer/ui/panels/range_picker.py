"""A range of values, set by typing or by dragging it over the slice's histogram."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyqtgraph
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from viewer.model.pane import Pane
from viewer.ui import widgets as w
from viewer.ui.theme import COLOURS

BINS = 96
LIMIT = 1e9


class RangePicker(QWidget):
    def __init__(self, changed: Callable[[float, float], object]) -> None:
        super().__init__()
        self._changed, self._whole = changed, True
        self._shown: object = None
        self.low = w.number(-LIMIT, LIMIT, 0, lambda low: changed(low, max(low, self.high.value())))
        self.high = w.number(-LIMIT, LIMIT, 0, lambda high: changed(min(high, self.low.value()), high))
        self._plot = pyqtgraph.PlotWidget(background=COLOURS["base"], enableMenu=False)
        self._plot.setFixedHeight(84)
        self._plot.setMouseEnabled(False, False)
        self._plot.hideButtons()
        self._plot.hideAxis("left")
        self._plot.getAxis("bottom").setTextPen(COLOURS["muted"])
        self._curve = self._plot.plot(stepMode="center", fillLevel=0, brush=COLOURS["faint"], pen=None)
        self.region = pyqtgraph.LinearRegionItem(
            brush=(255, 225, 77, 45), pen=pyqtgraph.mkPen("#ffe14d", width=2)
        )
        self.region.sigRegionChanged.connect(self._dragged)
        self._plot.addItem(self.region, ignoreBounds=True)
        self.setLayout(w.column(self._plot, w.row(w.label("From"), self.low, w.label("to"), self.high)))

    def show_range(self, pane: Pane, lower: float, upper: float) -> None:
        if not (pane.document and pane.is_drawable):
            return
        self._whole = pane.document.volume.voxels.dtype.kind != "f" or pane.window.width > 50
        decimals, step = (0, 1) if self._whole else (4, pane.window.width / 100)
        for box, value in ((self.low, lower), (self.high, upper)):
            w.show_value(box, value, decimals=decimals, singleStep=step)
        if self.region.moving or any(line.moving for line in self.region.lines):
            return
        margin = max(pane.window.width, upper - lower) / 4
        span = min(pane.window.low, lower) - margin, max(pane.window.high, upper) + margin
        with QSignalBlocker(self.region):
            self.region.setRegion((lower, upper))
        if (shown := (span, pane.cut.plane.tolist())) != self._shown:
            self._shown, volume = shown, pane.document.volume
            values = volume.measured(pane.visible_part(0.25).values(volume))
            # Bins narrower than a whole number would alternate between full and empty.
            step = (span[1] - span[0]) / BINS
            step = float(np.ceil(step)) if self._whole else step
            counts, edges = np.histogram(values, np.arange(span[0], span[1] + step, step))
            self._curve.setData(edges, np.sqrt(counts))
            self._plot.setXRange(*span, padding=0)

    def _dragged(self) -> None:
        lower, upper = (float(round(value) if self._whole else value) for value in self.region.getRegion())
        self._changed(lower, upper)
