"""Playing the slices or the phases of the active series."""

from __future__ import annotations

from PySide6.QtCore import QObject, Qt, QTimer

from viewer.model.workspace import Workspace


class Cine(QTimer):
    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.setTimerType(Qt.TimerType.PreciseTimer)
        self._workspace = workspace
        self.playing = ""
        """ "slices", "phases", or blank."""
        self.timeout.connect(self._advance)
        workspace.views.arranged.connect(self.halt)

    def toggle(self, what: str) -> None:
        self.playing = "" if self.playing == what else what
        if self.playing:
            self.start(1000 // self._workspace.settings.cine_rate)
        else:
            self.stop()

    def halt(self) -> None:
        self.toggle("")

    def _advance(self) -> None:
        pane = self._workspace.views.active
        if not (document := pane.document):
            return
        self.setInterval(1000 // self._workspace.settings.cine_rate)
        if self.playing == "slices":
            pane.go_to((pane.index + 1) % len(pane.stack))
        elif document.phase == document.shown_phase:
            document.set_phase(document.phase + 1)
