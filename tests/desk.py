"""A user at the real window: mouse and key events in, and what the widgets show out."""

from time import monotonic, sleep

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from viewer.model.workspace import Workspace
from viewer.ui.application import start_application
from viewer.ui.main_window import MainWindow

LEFT, RIGHT, MIDDLE = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.MouseButton.MiddleButton
PLAIN, CTRL, SHIFT = (
    Qt.KeyboardModifier.NoModifier,
    Qt.KeyboardModifier.ControlModifier,
    Qt.KeyboardModifier.ShiftModifier,
)


def pixels(image):
    """[y, x, rgb]."""
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


class Desk:
    def __init__(self):
        start_application()
        self.workspace = Workspace("cpu")
        self.window = MainWindow(self.workspace)
        self.views, self.editor, self.tools = (
            self.workspace.views,
            self.workspace.editor,
            self.workspace.tools,
        )
        self.window.show()
        self.window.activateWindow()
        QTest.qWaitForWindowActive(self.window)

    @property
    def document(self):
        return self.workspace.document

    @property
    def pane(self):
        return self.views.active

    @property
    def view(self):
        return self.window.area.active.view

    @property
    def segments(self):
        return self.document.work.segments

    @property
    def messages(self):
        return [message.text for message in self.window.messages.shown.values()]

    @property
    def hint(self):
        return self.window.status.hint.text()

    def mask(self, segment=None):
        return (segment or self.editor.segment).voxels.region().dense(self.document.geometry.shape)

    def until(self, condition, seconds=60):
        deadline = monotonic() + seconds
        while not condition():
            assert monotonic() < deadline, (
                f"Waited in vain. Jobs: {[job.title for job in self.workspace.jobs.active]}"
            )
            # QTest.qWait would hold the interpreter, and so starve the workers.
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            sleep(0.002)

    def settle(self):
        for _ in range(2):
            QApplication.processEvents()
            self.until(lambda: not self.workspace.jobs.active and self.window.is_up_to_date)
        return self

    def open(self, *paths):
        self.workspace.navigator.open(paths)
        return self.settle()

    def close(self):
        if self.window.isVisible():
            self.window.close()

    def press(self, *keys):
        for key in keys:
            QTest.keySequence(self.window.windowHandle(), QKeySequence(key))
            self.settle()

    def choose(self, action):
        assert self.window.menus.actions[action].isEnabled()
        self.window.menus.actions[action].trigger()
        self.settle()

    def click_on(self, widget, place=None):
        assert widget.isVisible()
        QTest.mouseClick(widget, LEFT, PLAIN, place or widget.rect().center())
        self.settle()

    def click_through_window(self, widget):
        """As the system delivers a click: to the window, which finds the widget and moves the focus."""
        place = widget.mapTo(self.window, widget.rect().center())
        QTest.mouseClick(self.window.windowHandle(), LEFT, PLAIN, place)
        self.settle()

    def type_in(self, field, text):
        self.click_through_window(field.lineEdit())
        field.selectAll()
        for letter in text:
            QTest.keyClick(self.window.windowHandle(), Qt.Key.Key_Tab if letter == "\t" else letter)
            # As any job that ends between two keys would.
            self.window.refresh()
        self.settle()

    def click_row(self, tree, item, column=0):
        item = tree.topLevelItem(item) if isinstance(item, int) else item
        tree.scrollToItem(item)
        self.click_on(tree.viewport(), tree.visualRect(tree.indexFromItem(item, column)).center())

    def answer(self, title):
        self.click_on(
            next(
                b
                for b in self.window.messages.findChildren(QPushButton)
                if b.text() == title and b.isVisible()
            )
        )

    def activate(self, number):
        self.views.activate(self.views.panes[number])
        self.settle()

    def mouse(self, kind, place, button=LEFT, modifier=PLAIN):
        """QTest would round the place to whole pixels."""
        changed = Qt.MouseButton.NoButton if kind == QEvent.Type.MouseMove else button
        held = Qt.MouseButton.NoButton if kind == QEvent.Type.MouseButtonRelease else button
        at = QPointF(*map(float, place))
        QApplication.sendEvent(
            self.view, QMouseEvent(kind, at, self.view.mapToGlobal(at), changed, held, modifier)
        )

    def drag_pixels(self, *places, button=LEFT, modifier=PLAIN, release=True):
        self.mouse(QEvent.Type.MouseButtonPress, places[0], button, modifier)
        for place in places[1:]:
            self.mouse(QEvent.Type.MouseMove, place, button, modifier)
        if release:
            self.mouse(QEvent.Type.MouseButtonRelease, places[-1], button, modifier)
        self.settle()

    def drag(self, *points, **options):
        """Through points of the patient. One point is a click."""
        self.drag_pixels(*self.pane.to_screen(np.array(points, float)), **options)

    def double_click(self, point):
        self.drag(point)
        for kind in (QEvent.Type.MouseButtonDblClick, QEvent.Type.MouseButtonRelease):
            self.mouse(kind, self.pane.to_screen(point))
        self.settle()

    def wheel(self, notches, modifier=PLAIN, place=(200, 200)):
        at, turn = QPointF(*place), QPoint(0, round(120 * notches))
        event = QWheelEvent(
            at, at, QPoint(), turn, Qt.MouseButton.NoButton, modifier, Qt.ScrollPhase.NoScrollPhase, False
        )
        QApplication.sendEvent(self.view, event)

    def go_to(self, point):
        self.document.move_cursor(np.array(point, float))
        self.settle()

    def picture(self):
        return pixels(self.view.grab().toImage())

    def colour_at(self, point):
        x, y = (self.pane.to_screen(np.array(point, float)) * self.view.devicePixelRatioF()).astype(int)
        return self.picture()[y, x].tolist()
