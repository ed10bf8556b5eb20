"""A whole walk as a PDF with a page for each stage, or as one PNG of them all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter, QTransform

from algorithms.atomic import write_bytes
from algorithms.pipelines.walk import Step
from viewer.ui.pictures import save_picture
from viewer.ui.theme import colour
from viewer.ui.walk.page import HEIGHT, draw_page

WIDTH, PNG_ZOOM, PNG_COLUMNS = 1280, 1.5, 2


def export_walk(path: Path, walks: Sequence[tuple[str, Sequence[Step]]], notice: str) -> None:
    """Each walk has its heading. It draws on no widget, so any thread may call it."""
    pages = [(heading, steps, index) for heading, steps in walks for index in range(len(steps))]
    if path.suffix.lower() == ".png":
        rows = math.ceil(len(pages) / PNG_COLUMNS)
        image = QImage(
            round(WIDTH * PNG_ZOOM) * PNG_COLUMNS, round(HEIGHT * PNG_ZOOM) * rows, QImage.Format.Format_RGB32
        )
        image.fill(colour("panel"))
        with QPainter(image) as painter:
            for number, (heading, steps, index) in enumerate(pages):
                painter.setTransform(QTransform.fromScale(PNG_ZOOM, PNG_ZOOM))
                painter.translate(number % PNG_COLUMNS * WIDTH, number // PNG_COLUMNS * HEIGHT)
                draw_page(painter, WIDTH, heading, notice, steps, index)
        save_picture(image, path)
        return
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QSizeF(WIDTH, HEIGHT) * 0.75, QPageSize.Unit.Point))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        painter.scale(writer.width() / WIDTH, writer.height() / HEIGHT)
        for number, (heading, steps, index) in enumerate(pages):
            if number:
                writer.newPage()
            draw_page(painter, WIDTH, heading, notice, steps, index)
    write_bytes(path, buffer.data().data())
