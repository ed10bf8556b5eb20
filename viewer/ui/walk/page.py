"""One stage as a page: the strip of all stages, its figures, and what it does. It names no one."""

from __future__ import annotations

import math
from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from algorithms.pipelines.figures import Table
from algorithms.pipelines.walk import Step
from viewer.ui.theme import colour
from viewer.ui.walk.figures import CENTRE, LEFT, RIGHT, draw, write

# Pages are laid out at this height and then scaled, so that a projector gets larger words and not more.
HEIGHT = 720
MARGIN, GAP, HEADING, STRIP, WORDS, CAPTION = 14, 8, 26, 122, 112, 24
WIDEST_CARD, TABLE_ASPECT = 190, 2.6
TOP = Qt.AlignmentFlag.AlignTop


def cards(width: float, count: int) -> list[QRectF]:
    each = min(WIDEST_CARD, (width - 2 * MARGIN + GAP) / max(count, 1))
    return [QRectF(MARGIN + number * each, MARGIN + HEADING, each - GAP, STRIP) for number in range(count)]


def draw_page(
    painter: QPainter, width: float, heading: str, notice: str, steps: Sequence[Step], index: int
) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.fillRect(QRectF(0, 0, width, HEIGHT), colour("panel"))
    inner = QRectF(MARGIN, MARGIN - 6, width - 2 * MARGIN, HEADING)
    write(painter, inner, heading, LEFT, size=16, bold=True)
    for number, (card, each) in enumerate(zip(cards(width, len(steps)), steps, strict=True)):
        _card(painter, card, each, number == index)

    step, top, wide = steps[index], MARGIN + HEADING + STRIP + GAP, width > 900
    words = QRectF(MARGIN, HEIGHT - WORDS - 30 * (not wide), inner.width(), WORDS + 30 * (not wide))
    _figures(painter, QRectF(MARGIN, top, inner.width(), words.top() - top - GAP), step)
    write(
        painter,
        QRectF(MARGIN, words.top(), inner.width(), 26),
        f"{index + 1}. {step.title}",
        size=18,
        bold=True,
    )
    write(painter, words.adjusted(0, 29, 0, -20), step.about, TOP, size=16 if wide else 14)
    foot = QRectF(MARGIN, HEIGHT - 36, inner.width(), 18)
    write(painter, foot, " ".join(step.notes[:2]), LEFT, "warning", 13 if wide else 11)
    write(painter, foot.translated(0, 17), notice, RIGHT, "muted", 11)


def _card(painter: QPainter, card: QRectF, step: Step, current: bool) -> None:
    painter.setPen(QPen(colour("accent" if current else "line"), 2 if current else 1))
    painter.setBrush(colour("selected" if current else "base"))
    painter.drawRoundedRect(card, 6, 6)
    roomy = card.width() > 105
    if step.figures:
        draw(painter, card.adjusted(4, 4, -4, -48 if roomy else -58), step.figures[0], small=True)
    write(
        painter,
        card.adjusted(2, STRIP - (47 if roomy else 58), -2, -15),
        step.title,
        CENTRE,
        size=12 if roomy and len(step.title) * 4.4 < card.width() else 9 + roomy,
    )
    if step.seconds is not None:
        time = f"{step.seconds:.1f} s" if step.seconds >= 1 else f"{max(1, step.seconds * 1000):.0f} ms"
        write(painter, card.adjusted(0, STRIP - 18, 0, -2), time, CENTRE, "muted", 11)


def _figures(painter: QPainter, room: QRectF, step: Step) -> None:
    """In the rows and columns that make them largest."""
    count = len(step.figures)
    aspect = TABLE_ASPECT if any(isinstance(figure, Table) for figure in step.figures) else 1
    columns = max(
        range(1, count + 1),
        key=lambda n: min(room.width() / n / aspect, room.height() / math.ceil(count / n) - CAPTION),
        default=1,
    )
    width, height = (room.width() + GAP) / columns, (room.height() + GAP) / max(1, math.ceil(count / columns))
    for number, figure in enumerate(step.figures):
        cell = QRectF(
            room.left() + number % columns * width,
            room.top() + number // columns * height,
            width - GAP,
            height - GAP,
        )
        painter.fillRect(cell, colour("base"))
        size = 14 if len(figure.title) * 7.6 < cell.width() else 11
        write(
            painter,
            QRectF(cell.left(), cell.top() + 1, cell.width(), CAPTION + 3),
            figure.title,
            CENTRE,
            "muted",
            size,
        )
        draw(painter, cell.adjusted(4, CAPTION + 4, -4, -4), figure)
