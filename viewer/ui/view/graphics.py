"""The lines on a pane: crosshair, measurements, and what a tool is drawing."""

from __future__ import annotations

from functools import lru_cache
from weakref import ref

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from algorithms.imaging.volume import Volume
from viewer.model.measurement import Measurement
from viewer.model.pane import Pane
from viewer.model.tools.measuring import Measuring
from viewer.model.tools.tool import Tool
from viewer.model.views import Views
from viewer.model.wording import measurement_lines
from viewer.ui.theme import colour
from viewer.ui.view.captions import write

PANE_COLOURS = ("#5aa7ff", "#5fd38d", "#f0b44c", "#c77dff")
MEASUREMENT, SELECTED = "#7ee8c7", "#ffe14d"
# The crosshair leaves the spot itself clear.
GAP_PIXELS = 14


def paint_reference_lines(painter: QPainter, pane: Pane, views: Views) -> None:
    if not (lines := views.reference_lines(pane)) and len(views.documents) > 1:
        _paint_crosshair(painter, pane, PANE_COLOURS[views.all_panes.index(pane)])
    for other, point, direction in lines:
        tint = QColor(PANE_COLOURS[views.all_panes.index(other)])
        tint.setAlpha(170)
        painter.setPen(QPen(tint, 1))
        centre, ahead = pane.to_screen([point, point + direction])
        way = (ahead - centre) / np.linalg.norm(ahead - centre)
        if is_upright := np.abs(way).max() > 0.99999:
            centre = np.floor(centre) + 0.5
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, not is_upright)
        reach = float(np.abs(centre).sum() + pane.size.sum())
        for side in (way, -way):
            painter.drawLine(QLineF(*(centre + side * GAP_PIXELS), *(centre + side * reach)))


def paint_measurements(painter: QPainter, pane: Pane) -> None:
    assert pane.document
    document, taken = pane.document, list[QRectF]()
    for measurement in document.work.measurements:
        if measurement.lies_on(pane.cut):
            tint = SELECTED if measurement.id == document.selected_measurement else MEASUREMENT
            for line in measurement.lines:
                _polyline(painter, pane.to_screen(line), tint)
            for x, y in pane.to_screen(measurement.handles) if len(measurement.handles) < 25 else []:
                painter.fillRect(QRectF(x - 2, y - 2, 4, 4), colour(tint))
            _label(painter, pane, measurement, tint, taken)


def paint_tool(painter: QPainter, pane: Pane, tool: Tool, tint: str) -> None:
    for sketch in tool.sketches(pane):
        _polyline(painter, pane.to_screen(sketch.points), tint, sketch.dashed)
    if isinstance(tool, Measuring) and (draft := tool.draft(pane)):
        _label(painter, pane, draft, tint, [])


def _paint_crosshair(painter: QPainter, pane: Pane, tint: str) -> None:
    assert pane.document
    centre = pane.to_screen(pane.document.cursor)
    for arm in (*np.eye(2), *-np.eye(2)):
        _polyline(painter, centre + np.outer([0.5, 1.3], arm) * GAP_PIXELS, tint)


def figures_of(measurement: Measurement, volume: Volume) -> list[str]:
    return _figures(measurement, ref(volume))


@lru_cache(maxsize=1024)
def _figures(measurement: Measurement, weak_volume: ref[Volume]) -> list[str]:
    volume = weak_volume()
    return measurement_lines(measurement, volume) if volume else []


def _label(painter: QPainter, pane: Pane, measurement: Measurement, tint: str, taken: list[QRectF]) -> None:
    """Beside it, and as near as the labels that are there already allow."""
    assert pane.document
    places = pane.to_screen(np.vstack(measurement.lines))
    if (places.max(0) < 0).any() or (places.min(0) > pane.size).any():
        return
    lines = [
        (measurement.name, tint),
        *((text, tint) for text in figures_of(measurement, pane.document.volume)),
    ]
    metrics = painter.fontMetrics()
    width = min(max(metrics.horizontalAdvance(text) for text, _ in lines), 220)
    x, y = places[places[:, 0].argmax()]
    x = x + 10 if x + 10 + width < pane.size[0] else max(places[:, 0].min() - 10 - width, 4)
    height = metrics.height() * sum(bool(text) for text, _ in lines)
    tops = y - height / 2 + metrics.height() * np.array(sorted(range(-12, 13), key=abs))
    boxes = [QRectF(x, top, width + 2, height) for top in tops.clip(4, max(4, pane.size[1] - height - 4))]
    taken.append(next((box for box in boxes if not any(map(box.intersects, taken))), boxes[0]))
    write(painter, lines, x, taken[-1].top(), width=width + 2)


def _polyline(painter: QPainter, places: np.ndarray, tint: str, dashed: bool = False) -> None:
    points = [QPointF(x, y) for x, y in places.tolist()]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(0, 0, 0, 130), 3))
    painter.drawPolyline(points)
    painter.setPen(QPen(colour(tint), 1.3, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
    painter.drawPolyline(points)
