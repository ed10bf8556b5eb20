"""Fields that are typed in. Buttons never take the focus, so a field must give it up by itself."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QDoubleSpinBox, QWidget


class ClickAway(QObject):
    """Ends the typing before a click elsewhere does anything, so that the click acts on what was typed."""

    def __init__(self, field: QWidget) -> None:
        super().__init__(field)
        self._field = field
        field.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind in (QEvent.Type.FocusIn, QEvent.Type.FocusOut) and watched is self._field:
            # The window is watched only while the field is typed in, since all its events pass here.
            if window := self._field.window().windowHandle():
                (window.installEventFilter if kind == QEvent.Type.FocusIn else window.removeEventFilter)(self)
        elif kind == QEvent.Type.MouseButtonPress and isinstance(event, QMouseEvent):
            place = self._field.mapFromGlobal(event.globalPosition().toPoint())
            if not self._field.rect().contains(place):
                self._field.clearFocus()
        return False


class NumberField(QDoubleSpinBox):
    def __init__(self, low: float, high: float, decimals: int, step: float) -> None:
        super().__init__(decimals=decimals, minimum=low, maximum=high, singleStep=step)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.editingFinished.connect(self.clearFocus)
        ClickAway(self)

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
