"""Icons from the Material Design font that QtAwesome ships.

QtAwesome itself is not imported: with all its fonts it would add a fifth to the time to the first image.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QApplication

from viewer.ui.theme import colour

SIZES = (16, 20)


@cache
def icon(name: str, tint: str = "text") -> QIcon:
    shades = (
        (QIcon.Mode.Normal, QIcon.State.Off, tint),
        (QIcon.Mode.Selected, QIcon.State.Off, tint),
        (QIcon.Mode.Normal, QIcon.State.On, "accent"),
        (QIcon.Mode.Disabled, QIcon.State.Off, "faint"),
    )
    made = QIcon()
    for ratio in {screen.devicePixelRatio() for screen in QApplication.screens()}:
        for size in SIZES:
            for mode, state, shade in shades:
                made.addPixmap(_glyph(name, round(size * ratio), shade), mode, state)
    return made


def _glyph(name: str, pixels: int, tint: str) -> QPixmap:
    font, codes = _font()
    font.setPixelSize(pixels)
    pixmap = QPixmap(pixels, pixels)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setFont(font)
        painter.setPen(colour(tint))
        painter.drawText(pixmap.rect(), Qt.AlignmentFlag.AlignCenter, chr(int(codes[name], 16)))
    return pixmap


@cache
def _font() -> tuple[QFont, dict[str, str]]:
    spec = find_spec("qtawesome")
    assert spec and spec.origin
    files = {file.suffix: file for file in Path(spec.origin).parent.glob("fonts/materialdesignicons6*")}
    font = QFont(QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFont(str(files[".ttf"]))))
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font, json.loads(files[".json"].read_bytes())
