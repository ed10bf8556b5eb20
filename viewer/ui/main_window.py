"""The window: it puts the parts together, and refreshes them when the workspace changes."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QImage, QKeyEvent
from PySide6.QtWidgets import QApplication, QDialog, QDockWidget, QMainWindow, QWidget

from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.actions.table import action_table
from viewer.ui.dialogs.file_requests import FileRequests
from viewer.ui.dialogs.prompts import Prompts
from viewer.ui.dialogs.requests import Requests
from viewer.ui.menus import Menus
from viewer.ui.panels.browser import Browser
from viewer.ui.panels.messages import Messages
from viewer.ui.panels.side import WIDTH, SidePanel
from viewer.ui.panels.status import StatusBar
from viewer.ui.panels.welcome import Welcome, recent_title
from viewer.ui.toolbar import ToolBar
from viewer.ui.view.area import ViewArea
from viewer.ui.view.cine import Cine

if TYPE_CHECKING:
    from viewer.ui.walk.window import WalkWindow

SIZE = (1360, 860)
# The panes come first. The panels follow a frame later, or less often while a button is down.
REFRESH_MS, DRAGGING_REFRESH_MS = 16, 120


class MainWindow(QMainWindow):
    closed = Signal()
    _woken = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        w.having(self, windowTitle="Tomolens", acceptDrops=True)
        self.workspace = workspace
        self.prompts = Prompts(self, workspace.library.recent)
        self.requests, self.files, self.cine = Requests(self), FileRequests(self), Cine(workspace, self)
        self.browser_dock = self._dock("Study list", Qt.DockWidgetArea.LeftDockWidgetArea)
        self.side_dock = self._dock("Side panel", Qt.DockWidgetArea.RightDockWidgetArea)
        self.menus = Menus(self, workspace, action_table(self))
        self.menus.refresh()
        self.toolbar = ToolBar(self.menus)
        self.addToolBar(self.toolbar)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

        self.browser, self.side = Browser(workspace, self.menus.actions), SidePanel(workspace, self.menus)
        self.browser_dock.setWidget(self.browser)
        self.side_dock.setWidget(self.side)
        self.welcome, self.messages, self.status = (
            Welcome(workspace, self.menus.actions),
            Messages(workspace.views),
            StatusBar(workspace),
        )
        self.banner = w.label(
            "These views show different patients, or patients who can't be shown to be the same.",
            "banner",
            wrap=True,
        )
        self.area = ViewArea(workspace, self.welcome)
        layout = w.column(self.messages, self.banner, self.area, spacing=0)
        layout.setStretchFactor(self.area, 1)
        self.setCentralWidget(w.frame(layout))
        self.setStatusBar(self.status)

        self.walk: WalkWindow | None = None
        self._is_closed = False
        self._listed: object = None
        self._recent: list[QAction] = []
        self._refreshing, self._enabling = QTimer(self, singleShot=True), QTimer(self, singleShot=True)
        self._connect()
        self._restore_geometry()
        self.refresh()

    @property
    def is_up_to_date(self) -> bool:
        return not self._refreshing.isActive()

    def refresh(self) -> None:
        self._refreshing.stop()
        found = self.workspace.library.found
        if found is not self._listed:
            # The list opens by itself when there is something to choose from or to read in it.
            self._listed = found
            self.browser_dock.setVisible(len(found.series) + len(found.masks) + len(found.skipped) > 1)
        for part in (self.menus, self.side, self.browser, self.welcome, self.messages, self.status):
            part.refresh()
        self.side.setEnabled(bool(found.series))
        self.banner.setVisible(self.workspace.views.mixes_patients)

    def analyze(self) -> None:
        self.side_dock.show()
        self.side.bring_forward(self.side.results)
        self.workspace.shelf.when_editable(self.workspace.analysis.run)

    def step_finding(self, by: int) -> None:
        self.side.bring_forward(self.side.results)
        self.workspace.editor.step_finding(by)

    def show_walk(self) -> None:
        from viewer.ui.walk.window import WalkWindow

        self.walk = self.walk or WalkWindow(self, self.workspace)
        self.walk.present()

    def rename(self) -> None:
        panel = self.side.measurements if self.workspace.editor.measurement else self.side.segments
        self.side_dock.show()
        self.side.bring_forward(panel)
        panel.list.rename_current()
        self.side.reveal(panel.list)

    def escape(self) -> None:
        if self.cine.playing:
            self.cine.halt()
        else:
            self.workspace.tools.escape()

    def toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def picture(self) -> QImage:
        """Of the whole window, without identity. Messages can name files, so they are left out."""
        self.workspace.views.anonymous = True
        self.messages.hide()
        self.refresh()
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        image = self.grab().toImage()
        self.workspace.views.anonymous = False
        self.messages.show()
        self.refresh()
        return image

    def event(self, event: QEvent) -> bool:
        is_offer = event.type() == QEvent.Type.ShortcutOverride
        if is_offer and isinstance(event, QKeyEvent) and self.menus.holds(event.key()):
            # A held key repeats, and would be another command once Shift has gone down or come up.
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.setAccepted(self.menus.key_event(event))

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        event.setAccepted(self.menus.key_event(event))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and not self.isActiveWindow():
            self.menus.let_go()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.workspace.navigator.open(
            [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()], add=True
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        workspace = self.workspace
        if self._is_closed:
            return
        if at_risk := workspace.finish_saving():
            text = f"Your edits could not be saved. {at_risk[0].save_error}\n"
            text += "File > Save project keeps them in another place."
            if not self.prompts.confirm("Unsaved edits", text, "Close and lose them"):
                workspace.shelf.show(at_risk[0].series)
                event.ignore()
                return
        workspace.settings.window_geometry = self.saveGeometry().toBase64().toStdString()
        workspace.settings.window_state = self.saveState().toBase64().toStdString()
        workspace.save_settings()
        self.cine.halt()
        # A library that is being loaded can't be interrupted, and nobody should have to watch that.
        for window in (self, *self.findChildren(QDialog)):
            window.hide()
        workspace.close()
        self._is_closed = True
        self.closed.emit()

    def _dock(self, title: str, side: Qt.DockWidgetArea) -> QDockWidget:
        dock = w.having(
            QDockWidget(title), objectName=title, features=QDockWidget.DockWidgetFeature.DockWidgetClosable
        )
        dock.setTitleBarWidget(QWidget())
        self.addDockWidget(side, dock)
        return dock

    def _connect(self) -> None:
        workspace = self.workspace
        self._refreshing.timeout.connect(self.refresh)
        self._enabling.timeout.connect(self.menus.refresh)
        self._woken.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        workspace.jobs.wake = self._woken.emit
        self._woken.emit()
        workspace.changed.connect(self._refresh_soon)
        workspace.told.connect(self.messages.show_message)
        workspace.views.changed.connect(self.side.results.show_slice)
        workspace.views.changed.connect(self.status.drop_stale_position)
        self.status.progressed.connect(self.side.results.show_progress)
        self.browser.forget_wanted.connect(self.requests.forget)
        self.browser.tags_wanted.connect(self.requests.show_tags)
        self.menus.menus["File/Recent"].aboutToShow.connect(self._list_recent)
        for frame in self.area.frames:
            frame.view.pointed.connect(self.status.show_position)
            frame.view.drawing.connect(self.cine.halt)
        for rows in (self.side.results.findings.list, self.side.segments.list, self.browser.tree):
            rows.pressed.connect(lambda: self.area.active.view.setFocus())

    def _deliver(self) -> None:
        self.workspace.jobs.deliver()

    def _refresh_soon(self) -> None:
        dragging = self.workspace.tools.current.start is not None
        if not dragging:
            # A key that follows at once must find its action enabled.
            self._enabling.start()
        if not self._refreshing.isActive():
            self._refreshing.start(DRAGGING_REFRESH_MS if dragging else REFRESH_MS)

    def _restore_geometry(self) -> None:
        settings = self.workspace.settings
        if not self.restoreGeometry(QByteArray.fromBase64(settings.window_geometry.encode())):
            room = self.screen().availableSize()
            offscreen = QApplication.platformName() == "offscreen"
            self.resize(
                *(SIZE if offscreen else (min(SIZE[0], room.width()), min(SIZE[1], room.height() - 40)))
            )
        if not self.restoreState(QByteArray.fromBase64(settings.window_state.encode())):
            self.resizeDocks([self.browser_dock, self.side_dock], [250, WIDTH], Qt.Orientation.Horizontal)

    def _list_recent(self) -> None:
        menu, workspace = self.menus.menus["File/Recent"], self.workspace
        for action in self._recent:
            menu.removeAction(action)
            action.deleteLater()
        self._recent = []
        for recent in workspace.library.recent.entries:
            self._recent.append(
                action := QAction(w.literal(recent_title(recent, workspace.views.shows_identity)), menu)
            )
            action.triggered.connect(partial(self._reopen, recent.paths))
        menu.insertActions(menu.actions()[0], self._recent)

    def _reopen(self, paths: list[str], _checked: bool = False) -> None:
        self.workspace.navigator.open([Path(path) for path in paths])
