"""Showing the window until it is closed, or until it has been photographed."""

from __future__ import annotations

import gc
import signal
import sys
from functools import partial
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from algorithms.errors import InputError
from viewer.model.message import Message
from viewer.model.workspace import Workspace
from viewer.ui.main_window import MainWindow
from viewer.ui.pictures import save_picture
from viewer.ui.platform import abort_with_a_sentence
from viewer.ui.theme import apply_theme

# A worker that runs Python hands the interpreter back this often. The default of 5 ms is paid at every
# call into Qt, and a frame makes dozens.
SWITCH_SECONDS = 0.0002
WARM_UP_DELAY_MS = 250


def start_application() -> QApplication:
    if not isinstance(application := QApplication.instance(), QApplication):
        abort_with_a_sentence()
        application = QApplication(["tomolens"])
    application.setApplicationName("Tomolens")
    apply_theme(application)
    sys.setswitchinterval(SWITCH_SECONDS)
    return application


def run(workspace: Workspace, early: list[Message], screenshot: Path | None) -> None:
    """`early` holds what the workspace has had to say so far."""
    application = start_application()
    workspace.jobs.deliver()
    window = MainWindow(workspace)
    for message in early:
        window.messages.show_message(message)
    gc.freeze()
    gc.enable()
    if screenshot:
        _take_screenshot(window, early, screenshot)
        return

    window.closed.connect(application.exit)
    window.show()
    _warm_up_when_read(window)
    sys.excepthook = partial(_report, workspace)
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    signal.signal(signal.SIGTERM, lambda *_: QTimer.singleShot(0, window.close))
    # Python sees a signal only when it next runs, which an idle window would never let it.
    heartbeat = QTimer(window, interval=300)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    application.exec()


def _warm_up_when_read(window: MainWindow) -> None:
    jobs = window.workspace.jobs
    timer = QTimer(window, interval=WARM_UP_DELAY_MS)

    def try_now() -> None:
        if window.isVisible() and not any(job.lane is jobs.reading for job in jobs.active):
            timer.stop()
            window.workspace.warm_up()

    timer.timeout.connect(try_now)
    timer.start()


def _take_screenshot(window: MainWindow, messages: list[Message], path: Path) -> None:
    workspace = window.workspace
    workspace.views.anonymous = True
    window.show()
    QApplication.processEvents()
    try:
        # Drawing asks for more, such as thumbnails, so it is done until nothing is left to wait for.
        while True:
            workspace.jobs.wait()
            QApplication.processEvents()
            picture = window.picture()
            if not workspace.jobs.active:
                break
        if problems := [message.text for message in messages if message.is_problem]:
            raise InputError(" ".join(problems))
        save_picture(picture, path)
    finally:
        workspace.close()


def _report(workspace: Workspace, _kind: type, error: BaseException, _trace: TracebackType | None) -> None:
    workspace.told.emit(Message.of(error.__cause__ or error, after="Your work is kept."))
