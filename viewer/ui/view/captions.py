"""What is written on a pane: who and what it shows, which way it lies, its scale and its window."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen

from algorithms.imaging.orientation import letters
from viewer.model.listing import who
from viewer.model.pane import Pane
from viewer.model.tools.tool import Pointer
from viewer.model.views import Views
from viewer.model.wording import number, value_text
from viewer.ui.theme import colour

MARGIN, NARROW_PIXELS = 9, 270
SCALE_BAR_MM = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)
Line = tuple[str, str]
"""Text and colour."""


def write(
    painter: QPainter,
    lines: Sequence[Line],
    x: float,
    y: float,
    align: tuple[float, float] = (0, 0),
    width: float = 1e4,
) -> None:
    """`align` says which share of the block's width and height lies left of and above the place."""
    metrics = painter.fontMetrics()
    lines = [
        (metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(width)), tint)
        for text, tint in lines
        if text
    ]
    y += metrics.ascent() - align[1] * metrics.height() * len(lines)
    for text, tint in lines:
        left = x - align[0] * metrics.horizontalAdvance(text)
        # Unseen on black, and enough to read by on bone.
        backing = QRectF(
            round(left) - 2,
            round(y) - metrics.ascent(),
            metrics.horizontalAdvance(text) + 4,
            metrics.height(),
        )
        painter.fillRect(backing, QColor(0, 0, 0, 175))
        painter.setPen(colour(tint))
        painter.drawText(QPointF(round(left), round(y)), text)
        y += metrics.height()


def paint_captions(
    painter: QPainter, pane: Pane, views: Views, identity: bool, pointer: Pointer | None
) -> None:
    """Letters and warnings stay when the rest is switched off: an image must not mislead without them."""
    width, height = pane.size
    line = painter.fontMetrics().height()
    top = _paint_corners(painter, pane, views, identity, pointer) if views.settings.show_annotations else 0
    letters_a_line = max(10, int((width - 6 * MARGIN) / painter.fontMetrics().averageCharWidth()))
    borrowed = ["Shown in place of this view's own series."] * (pane not in views.all_panes)
    warnings = [
        (line, "warning")
        for text in borrowed + warnings_of(pane)
        for line in textwrap.wrap(text, letters_a_line)
    ]
    write(painter, warnings, width / 2, MARGIN + (max(top, 3) + 0.4) * line, (0.5, 0), width - 2 * MARGIN)
    painter.save()
    font = painter.font()
    font.setPixelSize(15)
    font.setWeight(QFont.Weight.DemiBold)
    painter.setFont(font)
    for text, (across, down) in zip(
        pane.edge_letters, ((0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)), strict=False
    ):
        x, y = MARGIN + across * (width - 2 * MARGIN), MARGIN + down * (height - 2 * MARGIN)
        write(painter, [(text, "#f2e6a7")], x, y, (across, down))
    painter.restore()


def _paint_corners(
    painter: QPainter, pane: Pane, views: Views, identity: bool, pointer: Pointer | None
) -> float:
    """Returns how many lines are taken at the top."""
    width, height = pane.size
    names, what, where, shading = (
        _who(pane, views, identity),
        _what(pane),
        _where(pane),
        _shading(pane, pointer),
    )
    if width < NARROW_PIXELS:
        # Half of the width would hold a word or two, so they go below each other, clear of the letters.
        # The lesser lines need spare height, or they would hide the image.
        clear, room = MARGIN + 1.2 * painter.fontMetrics().height(), width - 2 * MARGIN
        above, below = (
            [(text, tint) for text, tint in lines if text and (tint != "muted" or height > width + 150)]
            for lines in (names + what, shading + where)
        )
        write(painter, above, MARGIN, clear, width=room)
        write(painter, below, MARGIN, height - clear, (0, 1), room)
        return 1.2 + len(above)
    half = width / 2 - MARGIN - 16
    write(painter, names, MARGIN, MARGIN, width=half)
    write(painter, what, width - MARGIN, MARGIN, (1, 0), half)
    write(painter, where, MARGIN, height - MARGIN, (0, 1), half)
    write(painter, shading, width - MARGIN, height - MARGIN, (1, 1), half)
    _paint_scale_bar(painter, pane)
    return sum(bool(text) for text, _ in what)


def warnings_of(pane: Pane) -> list[str]:
    assert pane.document
    document = pane.document
    found = list(document.volume.warnings[:3])
    if document.provisional:
        found.append("The folder has not been listed to its end, so this series may lack slices.")
    if not (document.is_open or document.is_loading):
        found.append("Reading was stopped. Click the series in the study list to go on.")
    if pane.is_outside:
        found.append("The linked position lies outside this series.")
    return found


def value_under(pointer: Pointer) -> str:
    document, voxel = pointer.pane.document, pointer.voxel
    if not (document and voxel and document.ready[voxel[0]]) or voxel[0] in document.volume.unreadable:
        return ""
    volume = document.volume
    value = volume.voxels[voxel]
    if volume.is_colour:
        return "RGB " + " ".join(number(float(part)) for part in value)
    return (
        value_text(float(value), volume) if volume.scanned(np.asarray(value)) else "Outside the scanned field"
    )


def _who(pane: Pane, views: Views, identity: bool) -> list[Line]:
    assert pane.document
    series = pane.document.series
    date = series.study.date
    lines = list(zip(who(series), ("text", "muted"), strict=True)) if identity else []
    if views.is_prior(pane.document):
        return [*lines, (f"PRIOR {date * identity}", "warning")]
    return [*lines, (date * identity, "muted")]


def _what(pane: Pane) -> list[Line]:
    assert pane.document
    document, slab = pane.document, pane.slab
    series, geometry = document.series, document.geometry
    tilt = (
        f" · tilt {geometry.tilt_degrees:.0f}°"
        if geometry.tilt_degrees >= 0.5 and pane.stack.axis == 0
        else ""
    )
    return [
        (" · ".join(filter(None, [series.modality, series.description])), "text"),
        (f"{pane.title}{tilt}", "muted"),
        ("Aligned" * document.is_aligned, "accent"),
        (f"{slab.projection} {number(slab.thickness)} mm" if slab else "", "accent"),
    ]


def _where(pane: Pane) -> list[Line]:
    assert pane.document
    document, stack, index = pane.document, pane.stack, pane.index
    geometry, phases = document.geometry, document.series.phases
    lines = [(f"Phase {document.shown_phase + 1} of {phases}" * (phases > 1), "text")]
    lines.append((f"Slice {index + 1} of {len(stack)}" * (len(stack) > 1), "text"))
    if geometry.has_scale and geometry.has_orientation:
        axis = int(np.abs(stack.normal).argmax())
        position = stack.centre(document.cursor)[axis]
        side = letters(np.eye(3)[axis] * (position or 1))
        thickness = np.broadcast_to(geometry.thickness, geometry.shape[0])[index] if stack.axis == 0 else 0
        lines.append(
            (
                f"{side} {abs(position):.1f} mm"
                + f" · {number(round(thickness, 2))} mm thick" * bool(thickness),
                "muted",
            )
        )
    return lines


def _shading(pane: Pane, pointer: Pointer | None) -> list[Line]:
    level, width = pane.window
    value = value_under(pointer) if pointer else ""
    digits = 0 if width >= 20 else 6
    window = (
        f"W {number(round(width, digits))}  L {number(round(level, digits) + 0.0)}"
        + " · inverted" * pane.inverted
    )
    return [(value, "text"), (window, "muted")]


def _paint_scale_bar(painter: QPainter, pane: Pane) -> None:
    if not (pane.document and pane.document.geometry.has_scale):
        return
    width, height = pane.size
    length = max((mm for mm in SCALE_BAR_MM if mm * pane.scale <= height / 5), default=SCALE_BAR_MM[0])
    x, bottom = width - MARGIN - 1, height - MARGIN - 3 * painter.fontMetrics().height()
    top = bottom - length * pane.scale
    painter.setPen(QPen(colour("muted"), 1))
    painter.drawLines(
        [QLineF(x, top, x, bottom), QLineF(x - 5, top, x, top), QLineF(x - 5, bottom, x, bottom)]
    )
    write(painter, [(f"{length:g} mm", "muted")], x - 6, (top + bottom) / 2, (1, 0.5))
