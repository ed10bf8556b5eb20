"""A report as a PDF of one or two pages."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Image, Paragraph, SimpleDocTemplate, Spacer, Table

from algorithms.atomic import write_bytes
from algorithms.pipelines.result import NOTICE, Status
from viewer.reports.key_images import KeyImage
from viewer.reports.report import Report

MOST_PAGES, MOST_ROWS, LONGEST_CELL, LONGEST_TEXT = 2, 32, 150, 500
MARGIN, IMAGES_ACROSS = 44, 3
WIDTH = A4[0] - 2 * MARGIN - 12
PLAIN, BOLD = "DejaVuSans", "DejaVuSans-Bold"
# PDF readers supply these fonts themselves. A text with kana is Japanese, and else Chinese.
_HANGUL, _KANA, _WIDE = "\uac00-\ud7af", "\u3040-\u30ff", "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
KOREAN, JAPANESE, CHINESE = "HYGothic-Medium", "HeiseiKakuGo-W5", "STSong-Light"
INK, MUTED, RULE = HexColor("#1c2430"), HexColor("#5b6675"), HexColor("#ccd2dc")
_TINTS = {Status.FLAGGED: "#fbe3e0", Status.NOTHING_FLAGGED: "#eef1f5"}


def write_pdf(path: Path, report: Report, images: Sequence[KeyImage], identity: bool) -> None:
    """Long lists are cut short, and say so, until it fits."""
    _register_fonts()
    rows = MOST_ROWS
    while True:
        document = SimpleDocTemplate(
            data := io.BytesIO(),
            pagesize=A4,
            title=report.title,
            author="",
            creator="Tomolens",
            initialFontName=PLAIN,
            **dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), MARGIN),
        )
        document.build(_story(report, images, identity, rows), _foot, _foot)
        if document.page <= MOST_PAGES or rows == 1:
            break
        rows = rows * 2 // 3
    write_bytes(path, data.getvalue())


def _story(report: Report, images: Sequence[KeyImage], identity: bool, most: int) -> list[Flowable]:
    tint = HexColor(_TINTS.get(report.result.status, "#fdf1d6") if report.result else "#eef1f5")
    verdict = [_text(report.verdict, 10.5, BOLD), _text(report.review)]
    story = [
        _text(report.title, 17, BOLD),
        _text(report.identity * identity, 10, BOLD),
        _text(report.subject, colour=MUTED),
        Spacer(0, 8),
        Table([[verdict]], [WIDTH], style=[("BACKGROUND", (0, 0), (-1, -1), tint)]),
        *(_text(f"Note: {warning}", 8.5) for warning in report.warnings[:most]),
        _rest(report.warnings, most, "the text"),
    ]
    if chances := report.probabilities:
        story += _table(
            "The model's probabilities for the study",
            [1] * len(chances),
            list(chances),
            [[*chances.values()]],
        )
    if report.outlined:
        rows = [
            [f"{n}. {o.name}", o.size, str(o.slice), o.opinion, o.review]
            for n, o in enumerate(report.outlined[:most], 1)
        ]
        header = ["Name", "Size, as outlined now", "Slice", "The model said", "Review"]
        story += [
            *_table("Findings and segments", [21, 37, 6, 22, 14], header, rows),
            _rest(report.outlined, most, "the CSV"),
        ]
    if report.ruled:
        rows = [[each.name, each.text, str(each.slice)] for each in report.ruled[:most]]
        story += [
            *_table("Measurements", [23, 70, 7], ["Name", "Value", "Slice"], rows),
            _rest(report.ruled, most, "the CSV"),
        ]
    story += [Spacer(0, 12), *_pictures(images), Spacer(0, 6)]
    return [*story, _text(report.model, 8, colour=MUTED), _text(report.notice, 8, colour=MUTED)]


def _table(title: str, widths: Sequence[int], header: list[str], rows: list[list[str]]) -> list[Flowable]:
    cells = [[_text(cell, 7.5, colour=MUTED) for cell in header]]
    cells += [[_text(cell, 8, longest=LONGEST_CELL) for cell in row] for row in rows]
    style = [
        ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LEFTPADDING", (0, 0), (-1, -1), 0),
        ("RIGHTPADDING", (0, 0), (-1, -1), 3),
    ]
    heading = _text(title, 10.5, BOLD)
    heading.style.spaceBefore, heading.style.keepWithNext = 12, not rows[3:]
    return [heading, Table(cells, [WIDTH * each / sum(widths) for each in widths], style=style, repeatRows=1)]


def _rest(items: Sequence[object], most: int, where: str) -> Flowable:
    return _text(f"And {len(items) - most} more, which {where} lists." * (len(items) > most), 8.5, BOLD)


def _pictures(images: Sequence[KeyImage]) -> list[Flowable]:
    if not images:
        return [_text("The images are left out, since they may show the patient's details.", 8.5)]
    across = 2 if len(images) < IMAGES_ACROSS else IMAGES_ACROSS
    side, cells = WIDTH / across, []
    for caption, image in images:
        image.save(data := io.BytesIO(), "PNG", compress_level=1)
        cells.append([Image(data, side - 6, side - 6), Spacer(0, 2), _text(caption, 8, longest=70)])
    style = [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        *((f"{edge}PADDING", (0, 0), (-1, -1), 0) for edge in ("LEFT", "RIGHT")),
    ]
    rows = [cells[start : start + across] for start in range(0, len(cells), across)]
    return [Table([row + [[]] * (across - len(row))], [side] * across, style=style) for row in rows]


def _text(
    text: str, size: float = 9.5, font: str = PLAIN, colour: Any = INK, longest: int = LONGEST_TEXT
) -> Paragraph:
    """Paragraphs take markup, which no one's text may become."""
    text, wide = (
        text[:longest] + "…" * (len(text) > longest),
        JAPANESE if re.search(f"[{_KANA}]", text) else CHINESE,
    )
    marked = escape(text)
    for characters, name in ((_HANGUL, KOREAN), (_WIDE, wide)):
        marked = re.sub(f"[{characters}]+", rf'<font name="{name}">\g<0></font>', marked)
    return Paragraph(
        marked, ParagraphStyle("", fontName=font, fontSize=size, leading=1.35 * size, textColor=colour)
    )


def _foot(canvas: Any, document: Any) -> None:
    canvas.setFont(BOLD, 8)
    canvas.setFillColor(MUTED)
    canvas.drawString(MARGIN + 6, MARGIN / 2, NOTICE)
    canvas.drawRightString(MARGIN + 6 + WIDTH, MARGIN / 2, str(document.page))


@cache
def _register_fonts() -> None:
    for name in (PLAIN, BOLD):
        pdfmetrics.registerFont(
            TTFont(name, str(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")))
        )
    for name in (KOREAN, JAPANESE, CHINESE):
        pdfmetrics.registerFont(UnicodeCIDFont(name))
