"""The slider beside a pane, with a strip that shows where a model is suspicious."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import Result
from viewer.model.findings import slices_along
from viewer.model.pane import Pane
from viewer.model.workspace import Workspace
from viewer.ui.theme import colour
from viewer.ui.view.layers import Memo

TRACK, STRIP, PADDING = 14, 26, 6


class SliceBar(QWidget):
    def __init__(self, pane: Pane, workspace: Workspace, view: QWidget) -> None:
        super().__init__()
        self.pane, self._workspace, self._view = pane, workspace, view
        self._strip = Memo[np.ndarray | None]()
        self._boxes = Memo[dict[str, list[QRectF]]]()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFixedWidth(TRACK)

    @property
    def _result(self) -> Result | None:
        document = self.pane.document
        return document.work.result(self._workspace.analysis.task_of(document)) if document else None

    @property
    def probabilities(self) -> np.ndarray | None:
        """One for each cut of the pane, if it looks along the slices that the model judged."""
        if not (result := self._result):
            self._strip = Memo()
            return None
        stack, suspicion = self.pane.stack, TASKS[result.task].suspicion

        def along() -> np.ndarray | None:
            indices = slices_along(stack, result)
            return (
                None
                if indices is None
                else np.array([suspicion(s.probabilities) for s in result.slices])[indices]
            )

        return self._strip.get((result, stack), (), along)

    def refresh(self) -> None:
        if (width := TRACK + STRIP * (self.probabilities is not None)) != self.width():
            self.setFixedWidth(width)
            self.setToolTip("The model's probability for each slice. Click to go there." * (width > TRACK))
        self.update()

    def place_of(self, index: float) -> float:
        """The height of a slice's middle."""
        share = (index + 0.5) / len(self.pane.stack)
        return PADDING + (1 - share if self.pane.up > 0 else share) * (self.height() - 2 * PADDING)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour("base"))
            if not (document := self.pane.document):
                return
            count, left = len(self.pane.stack), self.width() - TRACK
            if (strip := self.probabilities) is not None:
                for tint, boxes in self._boxes.get(
                    (strip,), (self.height(),), lambda: self._bars(strip)
                ).items():
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(colour(tint))
                    painter.drawRects(boxes)
            if count == 1:
                return
            painter.fillRect(QRectF(left + 5, PADDING, 4, self.height() - 2 * PADDING), colour("line"))
            if self.pane.stack.axis == 0 and not document.is_open:
                for first, end in np.flatnonzero(
                    np.diff(document.ready, prepend=False, append=False)
                ).reshape(-1, 2):
                    top, bottom = sorted(self.place_of(index - 0.5) for index in (first, end))
                    painter.fillRect(QRectF(left + 5, top, 4, bottom - top), colour("action"))
            here = self.place_of(self.pane.index)
            painter.fillRect(QRectF(0, here - 0.5, left, 1), colour("text"))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("text"))
            painter.drawRoundedRect(QRectF(left + 2, here - 6, 10, 12), 3, 3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._workspace.views.activate(self.pane)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.pane.document and event.buttons() & Qt.MouseButton.LeftButton:
            share = (event.position().y() - PADDING) / (self.height() - 2 * PADDING)
            self.pane.go_to(int(np.floor((1 - share if self.pane.up > 0 else share) * len(self.pane.stack))))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._view.wheelEvent(event)

    def _bars(self, strip: np.ndarray) -> dict[str, list[QRectF]]:
        result = self._result
        threshold = result.threshold if result and result.threshold is not None else 0.5
        bars: dict[str, list[QRectF]] = {"faint": [], "alarm": []}
        starts = np.flatnonzero(np.diff(strip, prepend=-1)).tolist()
        for first, end in zip(starts, [*starts[1:], len(strip)], strict=True):
            top, bottom = sorted(self.place_of(index - 0.5) for index in (first, end))
            length, height = max(1, strip[first] * (STRIP - 3)), bottom - top
            bars["alarm" if strip[first] >= threshold else "faint"].append(
                QRectF(STRIP - length, top, length, max(1, height - (height > 5)))
            )
        return bars
