"""Drawing a stage's pictures, curves, bars and tables, alike on the screen and on paper."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from algorithms.pipelines.figures import Bars, Curves, Figure, Picture, Table, Tone
from viewer.model.wording import percent
from viewer.model.work import PALETTE
from viewer.ui.theme import colour

TONES = {
    Tone.FOUND: "alarm",
    Tone.KEPT: "good",
    Tone.DROPPED: "muted",
    Tone.FIRST: "accent",
    Tone.SECOND: "#ffd23f",
}
TEXT, LINE = 14, 22
SMOOTH_FROM_PIXELS = 100
LEFT, CENTRE, RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter
    for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight)
)


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    flags: int = LEFT,
    tint: str = "text",
    size: int = TEXT,
    bold: bool = False,
) -> None:
    font = painter.font()
    font.setPixelSize(size)
    font.setBold(bold)
    painter.setFont(font)
    painter.setPen(colour(tint))
    painter.drawText(box, flags | Qt.TextFlag.TextWordWrap, text)


def draw(painter: QPainter, box: QRectF, figure: Figure, small: bool = False) -> None:
    """A small one has no words."""
    painter.save()
    if isinstance(figure, Picture):
        _picture(painter, box, figure)
    elif isinstance(figure, Curves):
        _curves(painter, box, figure, small)
    elif isinstance(figure, Table):
        _table(painter, box, figure, small)
    else:
        _bars(painter, box, figure, small)
    painter.restore()


@lru_cache(maxsize=96)
def _image(picture: Picture) -> QImage:
    values = picture.image.astype(np.float32)
    low, high = picture.limits or (values.min(), values.max())
    rgb = np.repeat(((values - low) * (255 / (high - low or 1))).clip(0, 255)[..., None], 3, -1)
    for mask, tone in picture.masks:
        wide = np.pad(mask, 1, "edge")
        inner = wide[:-2, 1:-1] & wide[2:, 1:-1] & wide[1:-1, :-2] & wide[1:-1, 2:]
        rgb += (mask * np.where(inner, 0.22, 0.9))[..., None] * (_rgb(TONES[tone]) - rgb)
    return _as_image(np.dstack([rgb, np.full(values.shape, 255)]))


def _rgb(tint: str) -> np.ndarray:
    return np.array([colour(tint).red(), colour(tint).green(), colour(tint).blue()])


def _as_image(rgba: np.ndarray) -> QImage:
    data = np.ascontiguousarray(rgba, np.uint8)
    return QImage(data.data, data.shape[1], data.shape[0], QImage.Format.Format_RGBA8888).copy()


def _picture(painter: QPainter, box: QRectF, picture: Picture) -> None:
    image = _image(picture)
    target = QRectF(QPointF(), QSizeF(image.size()).scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio))
    target.moveCenter(box.center())
    painter.setClipRect(target)
    # Few pixels are data, and are shown as squares.
    painter.setRenderHint(
        QPainter.RenderHint.SmoothPixmapTransform, min(picture.image.shape) >= SMOOTH_FROM_PIXELS
    )
    painter.drawImage(target, image)
    if picture.heat is not None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        heat = picture.heat.clip(0, 1)
        painter.drawImage(
            target, _as_image(np.dstack([255 + 0 * heat, 70 + 130 * heat, 30 + 0 * heat, 170 * heat]))
        )
    zoom = target.width() / image.width()

    def at(row: float, column: float) -> QPointF:
        return target.topLeft() + QPointF(column + 0.5, row + 0.5) * zoom

    painter.setBrush(Qt.BrushStyle.NoBrush)
    for row, column, radius, tone in picture.rings:
        painter.setPen(QPen(colour(TONES[tone]), min(zoom, 0.8 if tone == Tone.DROPPED else 1.8)))
        painter.drawEllipse(at(row, column), radius * zoom, radius * zoom)
    if picture.strokes is not None:
        painter.setPen(QPen(colour("#ffd23f"), min(zoom, 1.3)))
        painter.drawLines([QLineF(at(*start), at(*end)) for start, end in picture.strokes.tolist()])


def _curves(painter: QPainter, box: QRectF, curves: Curves, small: bool) -> None:
    plot = box.adjusted(4, 6, -4, -6) if small else box.adjusted(54, 2 * LINE, -14, -2 * LINE)
    values = np.array(list(curves.lines.values()), float)
    (left, right), (low, high) = ((each.min(), each.max()) for each in (curves.x, values))
    low, high = curves.limits or (low, high)

    def at(x: float, y: float) -> QPointF:
        across, up = (x - left) / (right - left or 1), (y - low) / (high - low or 1)
        return QPointF(plot.left() + across * plot.width(), plot.bottom() - up * plot.height())

    painter.setPen(QPen(colour("border"), 1))
    painter.drawPolyline([plot.topLeft(), plot.bottomLeft(), plot.bottomRight()])
    if curves.mark is not None:
        painter.setPen(QPen(colour("muted"), 1, Qt.PenStyle.DashLine))
        x = at(np.clip(curves.mark, left, right), 0).x()
        painter.drawLine(QLineF(x, plot.top(), x, plot.bottom()))
    in_a_row = 5 if box.width() > 280 or len(values) > 8 else 4
    width = box.width() / min(max(len(values), 2), in_a_row)
    for number, (name, line) in enumerate(zip(curves.lines, values, strict=True)):
        tint = PALETTE[number % len(PALETTE)]
        painter.setPen(QPen(QColor(tint), 1 if small else 2))
        painter.drawPolyline(
            points := [at(x, y) for x, y in zip(curves.x.tolist(), line.tolist(), strict=True)]
        )
        painter.drawEllipse(points[-1], 1.5, 1.5)
        if not small:
            write(
                painter,
                QRectF(
                    box.left() + number % in_a_row * width, box.top() + number // in_a_row * 16 + 4, width, 16
                ),
                name,
                CENTRE,
                tint,
                12,
            )
    if not small:
        for value, y in ((low, plot.bottom()), (high, plot.top())):
            write(
                painter,
                QRectF(box.left(), y - 10, 49, 20),
                f"{value:.{3 if high > 2 * low else 4}g}" if abs(value) > 1e-3 else "0",
                RIGHT,
                "muted",
                12,
            )
        below = QRectF(plot.left(), plot.bottom() + 2, plot.width(), LINE)
        for text, side in ((f"{left:,.0f}", LEFT), (f"{right:,.0f}", RIGHT)):
            write(painter, below, text, side, "muted", 12)
        write(painter, below.translated(0, 16), curves.across, CENTRE, "muted", 12)


def _table(painter: QPainter, box: QRectF, table: Table, small: bool) -> None:
    rows = [table.header, *table.rows]
    letters = np.array([[len(cell) + 2 for cell in row] for row in rows]).max(0)
    height = min(30, box.height() / len(rows))
    size = int(min(TEXT + 2, 0.85 * height, 1.75 * box.width() / letters.sum()))
    edges = box.left() + 4 + np.append(0, letters.cumsum()) * (box.width() - 8) / letters.sum()
    for number, row in enumerate(rows):
        top = box.top() + number * height
        if number % 2:
            painter.fillRect(QRectF(box.left(), top, box.width(), height), colour("raised"))
        for column, cell in enumerate(() if small else row):
            place = QRectF(edges[column], top, edges[column + 1] - edges[column], height)
            write(painter, place, cell, RIGHT if column > 1 else LEFT, "text" if number else "muted", size)


def _bars(painter: QPainter, box: QRectF, bars: Bars, small: bool) -> None:
    count, most = len(bars.values), max(bars.values.values(), default=1)
    height, full = min(36, (box.height() - 8) / max(count, 1)), 1 if bars.are_shares else most or 1
    for number, (name, value) in enumerate(bars.values.items()):
        row = QRectF(
            box.left() + 8, box.center().y() + (number - count / 2) * height, box.width() - 16, 0.8 * height
        )
        painter.fillRect(row, colour("raised"))
        painter.fillRect(
            QRectF(row.topLeft(), QSizeF(row.width() * value / full, row.height())), colour("action")
        )
        if not small:
            size = int(min(TEXT, 0.62 * height, 1.55 * (row.width() - 14) / (5 + max(map(len, bars.values)))))
            write(painter, row.adjusted(7, 0, -7, 0), name, LEFT, size=size)
            write(
                painter,
                row.adjusted(7, 0, -7, 0),
                percent(value) if bars.are_shares else f"{value:,.0f}",
                RIGHT,
                size=size,
            )
