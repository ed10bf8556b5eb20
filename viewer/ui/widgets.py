"""Short ways to make ordinary widgets. Their text is always plain, and they leave the keys to the views."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QPoint, QSignalBlocker, Qt
from PySide6.QtGui import QAction, QCursor, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from viewer.ui.fields import NumberField

Part = QWidget | QLayout | None
"""None is a stretch."""
Q = TypeVar("Q", bound=QObject)


def having(target: Q, **properties: Any) -> Q:
    """Qt's constructors take inherited properties too, but its type stubs deny it."""
    for name, value in properties.items():
        getattr(target, f"set{name[0].upper()}{name[1:]}")(value)
    return target


class _Choice(QComboBox):
    """The wheel is for scrolling. Passing over a field must not change it."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class ElidedLabel(QLabel):
    """One line, which ends in dots where the room does."""

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room.width())
            painter.drawText(room, self.alignment(), text)


def fit_to_screen(window: QWidget, width: int, height: int) -> None:
    room = window.screen().availableSize()
    window.resize(min(width, room.width()), min(height, room.height() - 60))


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    widget = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    widget.setProperty("role", role)
    return widget


def button(text: str, clicked: Callable[[], object], role: str = "", tip: str = "") -> QPushButton:
    widget = unfocused(QPushButton(literal(text), autoDefault=False))
    widget.setProperty("role", role)
    widget.setToolTip(tip)
    widget.clicked.connect(lambda: clicked())
    return widget


def action_button(action: QAction, text: str = "") -> QToolButton:
    widget = unfocused(QToolButton())
    if text:
        action.setIconText(text)
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    widget.setDefaultAction(action)
    return widget


def check(text: str, toggled: Callable[[bool], object]) -> QCheckBox:
    widget = unfocused(QCheckBox(literal(text)))
    widget.clicked.connect(lambda: toggled(widget.isChecked()))
    return widget


def choice(items: Iterable[str], chosen: Callable[[int], object]) -> QComboBox:
    widget = unfocused(
        _Choice(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    )
    widget.addItems(list(items))
    widget.activated.connect(chosen)
    return widget


def number(
    low: float, high: float, decimals: int, changed: Callable[[float], object], step: float = 1
) -> QDoubleSpinBox:
    widget = having(NumberField(low, high, decimals, step), minimumWidth=72)
    widget.valueChanged.connect(changed)
    return widget


def slider(low: int, high: int, changed: Callable[[int], object]) -> QSlider:
    widget = unfocused(QSlider(Qt.Orientation.Horizontal))
    widget.setRange(low, high)
    widget.valueChanged.connect(changed)
    return widget


def show_value(widget: QDoubleSpinBox | QSlider, value: Any, **properties: Any) -> None:
    """Without reporting it as the user's. Like the value, a suffix or a limit would wipe their typing."""
    if not widget.hasFocus():
        with QSignalBlocker(widget):
            having(widget, **properties, value=value)


def show_items(widget: QComboBox, items: list[str], current: int) -> None:
    if items != [widget.itemText(n) for n in range(widget.count())]:
        widget.clear()
        widget.addItems(items)
    if not widget.view().isVisible():
        widget.setCurrentIndex(current)


def show_text(widget: QLabel, text: str) -> None:
    widget.setText(text)
    widget.setVisible(bool(text))


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def row(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _fill(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _fill(QVBoxLayout(), parts, margin, spacing)


def frame(layout: QLayout, role: str = "") -> QFrame:
    widget = QFrame()
    widget.setProperty("role", role)
    widget.setLayout(layout)
    return widget


def popup(
    parent: QWidget,
    choices: Mapping[str, Callable[[], object]],
    place: QPoint | None = None,
    heading: str = "",
) -> None:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if heading:
        menu.addAction(literal(heading)).setEnabled(False)
    for title, call in choices.items():
        menu.addAction(literal(title), call)
    menu.popup(place or QCursor.pos())


def literal(text: str) -> str:
    """For a menu or a button, where & marks a key."""
    return text.replace("&", "&&")


def tooltip(text: str) -> str:
    """Tooltips take markup, and have no plain mode."""
    return f"<span style='white-space: pre-wrap'>{html.escape(text)}</span>"


def _fill(layout: QBoxLayout, parts: Iterable[Part], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def unfocused(widget: Q) -> Q:
    return having(widget, focusPolicy=Qt.FocusPolicy.NoFocus)
