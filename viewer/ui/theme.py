"""Colours. Dark, so that the image is the brightest thing in the room."""

from functools import cache
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

import resources

COLOURS = {
    "base": "#14171c",
    "panel": "#1b1f26",
    "raised": "#262c36",
    "line": "#2a303a",
    "border": "#3a4250",
    "selected": "#28405f",
    "text": "#dbe0e8",
    "muted": "#97a1b1",
    "faint": "#5c6675",
    "accent": "#5aa7ff",
    "action": "#2f74d0",
    "warning": "#f0b44c",
    "alarm": "#ff6b5e",
    "good": "#5fd38d",
}
_ROLES = {
    "Window": "panel",
    "Base": "base",
    "AlternateBase": "panel",
    "Button": "raised",
    "Highlight": "action",
    "Link": "accent",
    "PlaceholderText": "muted",
    **dict.fromkeys(("WindowText", "Text", "ButtonText", "HighlightedText", "ToolTipText"), "text"),
}


@cache
def colour(name: str) -> QColor:
    return QColor(COLOURS.get(name, name))


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    application.styleHints().setColorScheme(Qt.ColorScheme.Dark)
    palette = QPalette(colour("raised"), colour("panel"))
    for role, name in _ROLES.items():
        palette.setColor(QPalette.ColorRole[role], colour(name))
        if name == "text":
            palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], colour("faint"))
    application.setPalette(palette)
    application.setStyleSheet(
        Template((resources.FOLDER / "theme.qss").read_text("utf-8")).substitute(
            COLOURS, folder=resources.FOLDER.as_posix()
        )
    )
    application.setWindowIcon(QIcon(str(resources.FOLDER / "icon.svg")))
