"""Each class's probability as a bar, for the study and for the slice in view."""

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

    def show_value(self, value: float | None, threshold: float | None) -> None:
        if value != self.value:
            self.value, self._high = value, value is not None and threshold is not None and value >= threshold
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
        for column, title in enumerate(("Study", "This slice"), 1):
            grid.addWidget(w.label(title, "small"), 0, column, Qt.AlignmentFlag.AlignRight)
            grid.setColumnStretch(column, 1)
        for row, name in enumerate(sorted(task.classes, key=lambda name: name != task.headline), 1):
            for column, widget in enumerate((self._titles[name], self.study[name], self.slice[name])):
                grid.addWidget(widget, row, column)
        self._titles[task.headline].setStyleSheet("font-weight: 600")

    def show_result(self, result: Result, here: Probabilities) -> None:
        for name, title in self._task.classes.items():
            self._titles[name].setText(title + " *" * (name in result.unreliable))
            self.study[name].show_value(result.probabilities.get(name), result.threshold)
            self.slice[name].show_value(here.get(name), result.threshold)
