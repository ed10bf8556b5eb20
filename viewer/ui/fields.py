"""Fields that are typed in. Buttons never take the focus, so a field must give it up by itself."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QFocusEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget


class _ClickAway(QObject):
    """Ends the typing before a click elsewhere does anything, so that the click acts on what was typed."""

    def __init__(self, field: QWidget) -> None:
        super().__init__(field)
        self._field = field

    def watch(self) -> None:
        if handle := self._field.window().windowHandle():
            handle.installEventFilter(self)

    def eventFilter(self, window: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseButtonPress:
            place = self._field.mapFromGlobal(event.globalPosition().toPoint())
            if not self._field.rect().contains(place):
                self._field.clearFocus()
                window.removeEventFilter(self)
        return False


class SearchField(QLineEdit):
    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder, clearButtonEnabled=True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.returnPressed.connect(self.clearFocus)
        self._away = _ClickAway(self)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self._away.watch()


class NumberField(QDoubleSpinBox):
    def __init__(self, low: float, high: float, decimals: int, step: float) -> None:
        super().__init__(decimals=decimals, minimum=low, maximum=high, singleStep=step)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.editingFinished.connect(self.clearFocus)
        self._away = _ClickAway(self)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self._away.watch()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Tab goes round the numbers of its form. Anywhere else, the digits that follow would be commands."""
        fields = [
            each
            for each in (self.parentWidget() or self).findChildren(NumberField)
            if each.isVisible() and each.isEnabled()
        ]
        fields.sort(key=lambda each: each.mapToGlobal(QPoint()).toTuple()[::-1])
        if self in fields:
            self.interpretText()
            following = fields[(fields.index(self) + (1 if forward else -1)) % len(fields)]
            following.setFocus(Qt.FocusReason.TabFocusReason)
        return True

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
