"""What the window shows while nothing is open."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from viewer.model.recent import Recent
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w

SHOWN_RECENT = 6
INVITATION = """Drop a DICOM folder, a zip archive or a NIfTI, NRRD or picture file here.
Nothing leaves this computer."""


def recent_title(recent: Recent, identity: bool) -> str:
    return f"{recent.patient or Path(recent.paths[0]).name} · {recent.title}" if identity else "Recent study"


class Welcome(QWidget):
    def __init__(self, workspace: Workspace, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._workspace = workspace
        logo = QLabel()
        logo.setPixmap(QApplication.windowIcon().pixmap(72, 72))
        self._about = w.label(role="muted")
        self._heading = w.label("RECENT", "heading")
        self.recent = [w.button("", partial(self._reopen, n), "link") for n in range(SHOWN_RECENT)]
        folder, files = (
            w.button("Open a folder…", actions["open_folder"].trigger, "primary"),
            w.button("Open files…", actions["open_files"].trigger),
        )
        parts = (
            logo,
            w.label("Tomolens", "hero"),
            self._about,
            w.frame(w.row(folder, files, margin=10)),
            self._heading,
            *self.recent,
        )
        layout = w.column(None, *parts, None, spacing=8)
        for part in parts:
            layout.setAlignment(part, Qt.AlignmentFlag.AlignHCenter)
        self._about.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.setLayout(layout)

    def refresh(self) -> None:
        library, identity = self._workspace.library, self._workspace.views.shows_identity
        recent = library.recent.entries if identity else []
        self._about.setText("Choose a series in the study list." if library.series else INVITATION)
        self._heading.setVisible(bool(recent))
        for number, button in enumerate(self.recent):
            button.setVisible(number < len(recent))
            if number < len(recent):
                button.setText(w.literal(recent_title(recent[number], identity)[:80]))

    def _reopen(self, number: int) -> None:
        self._workspace.navigator.open(
            [Path(path) for path in self._workspace.library.recent.entries[number].paths]
        )
