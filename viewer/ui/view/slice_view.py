"""The widget that draws a pane, and hands the mouse to the tools."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import (
    QImage,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QSinglePointEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from viewer.model.pane import Pane
from viewer.model.tools.brush import Brush
from viewer.model.tools.tool import Pointer, Tool
from viewer.model.workspace import Workspace
from viewer.ui.theme import colour
from viewer.ui.view import graphics
from viewer.ui.view.captions import paint_captions, write
from viewer.ui.view.layers import Layers

NOTCH = 120
ZOOM_PER_NOTCH = 1.15
_Button, _Modifier, _Cursor = Qt.MouseButton, Qt.KeyboardModifier, Qt.CursorShape
_CURSORS = {
    "read": _Cursor.ArrowCursor,
    "pan": _Cursor.OpenHandCursor,
    "zoom": _Cursor.SizeVerCursor,
    "window": _Cursor.SizeAllCursor,
}


class SliceView(QWidget):
    pointed = Signal(object)
    """The pointer, or None once it has left."""
    drawing = Signal()

    def __init__(self, pane: Pane, workspace: Workspace) -> None:
        super().__init__()
        self.pane, self._workspace, self._views, self._tools = (
            pane,
            workspace,
            workspace.views,
            workspace.tools,
        )
        self._layers = Layers()
        self._pointer: Pointer | None = None
        self._gesture: tuple[Qt.MouseButton, Tool] | None = None
        self._wheel = 0.0
        self.shows_image = False
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(120, 120)
        font = self.font()
        font.setPixelSize(12)
        self.setFont(font)

    def refresh(self) -> None:
        if not self.pane.document:
            self._layers, self._pointer = Layers(), None
        self.update()

    def show_cursor(self) -> None:
        self.setCursor(_CURSORS.get(self._tools.borrowed or self._tools.name, _Cursor.CrossCursor))

    def key_image(self, identity: bool = False) -> QImage:
        ratio = self.devicePixelRatioF()
        image = QImage(self.size() * ratio, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(ratio)
        with QPainter(image) as painter:
            painter.setFont(self.font())
            self._paint_picture(painter, self.pane, identity, None)
        return image

    def paintEvent(self, event: QPaintEvent) -> None:
        views, pane, drawn = self._views, self.pane, self._views.as_drawn(self.pane)
        with QPainter(self) as painter:
            self.shows_image = drawn.is_drawable
            self._paint_picture(
                painter, drawn, views.shows_identity, self._pointer if drawn is pane else None
            )
            if self.shows_image and drawn is pane:
                if views.settings.show_crosshair and not (views.overlays_hidden or views.maximised):
                    graphics.paint_reference_lines(painter, pane, views)
                tool, segment = self._tools.current, self._workspace.editor.segment
                graphics.paint_tool(
                    painter,
                    pane,
                    tool,
                    segment.colour if segment and isinstance(tool, Brush) else graphics.SELECTED,
                )
            if len(views.panes) > 1:
                tint = graphics.PANE_COLOURS[views.all_panes.index(pane)]
                painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
                painter.fillRect(
                    0, 0, self.width(), 2, colour(tint).darker(100 if pane is views.active else 220)
                )
                if pane is views.active:
                    painter.setPen(QPen(colour(tint), 1))
                    painter.drawRect(QRectF(self.rect()).adjusted(0, 0, -1, -1))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.pane.size = np.array([self.width(), self.height()], float)
        self._views.note_resized()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if tool := self._begin(event):
            tool.press(self._point(event))
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (tool := self._begin(event)) and not tool.double_click(self._point(event)):
            if event.button() == _Button.LeftButton:
                self._views.toggle_maximised()
            else:
                tool.press(self._point(event))
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.pane.document:
            (self._gesture[1] if self._gesture else self._tools.current).move(self._point(event))
            self.pointed.emit(self._pointer)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._gesture and event.button() == self._gesture[0]:
            tool, self._gesture = self._gesture[1], None
            if self.pane.document:
                tool.move(self._point(event))
            tool.release_all()
            self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self._tools.current.move(None)
        self.pointed.emit(None)
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not self.pane.document:
            return
        notches = event.angleDelta().y() / NOTCH
        if event.modifiers() & _Modifier.ControlModifier:
            self._zoom(ZOOM_PER_NOTCH**notches, event)
            return
        # A trackpad sends many small turns.
        self._wheel = notches + (self._wheel if self._wheel * notches >= 0 else 0)
        steps, self._wheel = int(self._wheel), self._wheel - int(self._wheel)
        if steps:
            self.pane.step(steps)
            self.pointed.emit(self._point(event))

    def event(self, event: QEvent) -> bool:
        pinch = (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        )
        if pinch and isinstance(event, QNativeGestureEvent) and self.pane.document:
            self._zoom(1 + event.value(), event)
            return True
        return super().event(event)

    def _paint_picture(self, painter: QPainter, pane: Pane, identity: bool, pointer: Pointer | None) -> None:
        views = self._views
        painter.fillRect(self.rect(), Qt.GlobalColor.black)
        if pane.is_drawable:
            opacity = None if views.overlays_hidden else views.settings.opacity
            self._layers.paint(painter, pane, self.devicePixelRatioF(), views.settings.smooth, opacity)
            if not views.overlays_hidden:
                graphics.paint_measurements(painter, pane)
        else:
            opening = pane.document or self._workspace.jobs.find((pane, "open"))
            text = "Reading…" if opening else "Click here, then choose a series in the study list."
            write(
                painter, [(text, "muted")], self.width() / 2, self.height() / 2, (0.5, 0.5), self.width() - 20
            )
        if pane.document:
            paint_captions(painter, pane, views, identity, pointer)

    def _begin(self, event: QMouseEvent) -> Tool | None:
        """The tool for a button that has just gone down, unless another button is at work."""
        if self._gesture and event.buttons() & self._gesture[0] and event.button() != self._gesture[0]:
            return None
        if self._views.swapped:
            # A stroke would land on a series that is not in sight.
            self._views.swap(False)
            return None
        self._views.activate(self.pane)
        by_button = {_Button.RightButton: "zoom", _Button.MiddleButton: "pan"}
        by_modifier = {_Modifier.ShiftModifier: "crosshair", _Modifier.AltModifier: "window"}
        if not self.pane.document or event.button() not in (_Button.LeftButton, *by_button):
            return None
        name = by_button.get(event.button()) or self._tools.borrowed or by_modifier.get(event.modifiers())
        self._gesture = event.button(), self._tools.held[name] if name else self._tools.current
        if self._gesture[1].edits:
            self.drawing.emit()
        return self._gesture[1]

    def _point(self, event: QSinglePointEvent) -> Pointer:
        place = np.array([event.position().x(), event.position().y()])
        self._pointer = Pointer(self.pane, place, bool(event.modifiers() & _Modifier.ControlModifier))
        return self._pointer

    def _zoom(self, factor: float, event: QSinglePointEvent) -> None:
        self.pane.zoom_by(factor, self._point(event).place)
        self._views.follow_zoom(self.pane)
