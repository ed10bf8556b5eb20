"""Each class's probability as a bar, for the study and for the slice or finding in view."""

from __future__ import annotations

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from algorithms.pipelines.result import Probabilities, Result
from algorithms.pipelines.task import Task
from viewer.model.wording import percent
from viewer.ui import widgets as w
from viewer.ui.theme import colour


class Bar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.value: float | None = None
        self._high = False
        self.setFixedHeight(20)
        self.setMinimumWidth(54)

    def show_value(self, value: float | None, high: bool) -> None:
        if (value, high) != (self.value, self._high):
            self.value, self._high = value, high
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("base"))
            painter.drawRoundedRect(self.rect(), 3, 3)
            painter.setBrush(QColor("#b8443a" if self._high else "#3b4b63"))
            painter.drawRoundedRect(QRectF(0, 0, self.width() * (self.value or 0), self.height()), 3, 3)
            painter.setPen(colour("text"))
            text = "–" if self.value is None else percent(self.value)
            painter.drawText(
                self.rect().adjusted(0, 0, -5, 0),
                Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                text,
            )


class ProbabilityTable(QWidget):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self._task = task
        self.study, self.slice = ({name: Bar() for name in task.classes} for _ in range(2))
        self._titles: dict[str, QLabel] = {name: w.label(title) for name, title in task.classes.items()}
        grid = w.having(QGridLayout(self), horizontalSpacing=6, verticalSpacing=4)
        grid.setContentsMargins(0, 0, 0, 0)
        for column, title in enumerate(("Study", "This slice" if task.by_slice else "This finding"), 1):
            grid.addWidget(w.label(title, "small"), 0, column, Qt.AlignmentFlag.AlignRight)
            grid.setColumnStretch(column, 1)
        for row, name in enumerate(
            sorted(task.classes, key=lambda name: (name == task.headline) == task.exclusive), 1
        ):
            for column, widget in enumerate((self._titles[name], self.study[name], self.slice[name])):
                grid.addWidget(widget, row, column)
        if not task.exclusive:
            self._titles[task.headline].setStyleSheet("font-weight: 600")

    def show_result(self, result: Result, here: Probabilities) -> None:
        for name, title in self._task.classes.items():
            self._titles[name].setText(title + " *" * (name in result.unreliable))
            for bars, values in ((self.study, result.probabilities), (self.slice, here)):
                bars[name].show_value(values.get(name), self._is_high(name, values, result.threshold))

    def _is_high(self, name: str, values: Probabilities, threshold: float | None) -> bool:
        """Where one class holds, it is the likeliest kind of a lesion that is flagged."""
        task = self._task
        if not values or threshold is None:
            return False
        if task.exclusive:
            return task.suspicion(values) >= threshold and name == max(task.kinds, key=values.__getitem__)
        return values[name] >= threshold
