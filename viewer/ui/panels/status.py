"""The status bar: a hint, the position under the pointer, running jobs, saving, and the device."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from algorithms.imaging.orientation import letters
from algorithms.pipelines.result import NOTICE
from viewer.jobs.lanes import Job
from viewer.model.tools.tool import Pointer
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w

HINT_MS, PROGRESS_MS = 6000, 80
ROOM_FOR_ALL = 1200


class StatusBar(QStatusBar):
    progressed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workspace = workspace
        self.position, self.stage, self.saving, self.device = (w.label() for _ in range(4))
        self.hint = w.ElidedLabel(textFormat=Qt.TextFormat.PlainText)
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.progress = QProgressBar(textVisible=False, maximum=1000)
        self.progress.setFixedWidth(110)
        self.cancel = w.button("Cancel", self._cancel, "link")
        self._job = w.frame(w.row(self.stage, self.progress, self.cancel))
        self.addWidget(self.hint, 1)
        for widget in (self.position, self._job, self.saving, self.device, w.label(NOTICE)):
            self.addPermanentWidget(widget)
        # What it shows comes and goes, and must never push the window wider than the screen.
        self.setMinimumWidth(1)
        self.setFixedHeight(self.cancel.sizeHint().height() + 6)

        self._hinted_with = ""
        self._pointer: Pointer | None = None
        self._fading = QTimer(self, singleShot=True, interval=HINT_MS)
        self._fading.timeout.connect(self.refresh)
        self._polling = QTimer(self, interval=PROGRESS_MS)
        self._polling.timeout.connect(self._show_jobs)
        workspace.hinted.connect(self._show_hint)

    def refresh(self) -> None:
        workspace, document = self._workspace, self._workspace.document
        if not self._fading.isActive() or workspace.tools.name != self._hinted_with:
            self.hint.setText(workspace.tools.current.hint if document else "")
            w.set_role(self.hint, "")
        self.hint.setToolTip(w.tooltip(self.hint.text()))
        failed = bool(document and document.save_error)
        saved = (
            "Saved"
            if document and document.is_saved and document.has_saved_work
            else "Saving…" * bool(document and not document.is_saved)
        )
        w.show_text(self.saving, "Not saved" if failed else saved)
        self.saving.setToolTip(
            w.tooltip(document.save_error) if document and failed else "Edits are saved as you go."
        )
        w.set_role(self.saving, "alarm" * failed)
        self.device.setText(f"Device: {workspace.device_name or 'checking…'}")
        self._show_jobs()

    def drop_stale_position(self) -> None:
        """The slice has changed under a pointer that has not moved."""
        if (pointer := self._pointer) and not (
            pointer.pane.document and abs(pointer.pane.cut.distance(pointer.point)) < 1e-3
        ):
            self.show_position(None)

    def show_position(self, pointer: Pointer | None) -> None:
        self._pointer = pointer
        voxel = pointer.voxel if pointer and pointer.pane.document else None
        if not (pointer and voxel):
            self.position.clear()
        elif (geometry := pointer.pane.cut.geometry).has_scale and geometry.has_orientation:
            sides = (
                f"{letters(axis * (mm or 1))} {abs(mm):.1f}"
                for axis, mm in zip(np.eye(3), pointer.point, strict=True)
            )
            self.position.setText("  ".join(sides) + " mm")
        else:
            self.position.setText(f"row {voxel[1]}, column {voxel[2]}")

    def _visible_jobs(self) -> list[Job]:
        return [job for job in self._workspace.jobs.active if not (job.quiet or job.cancelled.is_set())]

    def _show_jobs(self) -> None:
        jobs = self._visible_jobs()
        self._job.setVisible(bool(jobs))
        for widget in (self.position, self.device):
            widget.setVisible(not jobs or self.width() >= ROOM_FOR_ALL)
        if not jobs:
            self._polling.stop()
            return
        if not self._polling.isActive():
            self._polling.start()
        self.stage.setText((jobs[0].stage or jobs[0].title) + f" (+{len(jobs) - 1} more)" * (len(jobs) > 1))
        self.progress.setValue(round(1000 * jobs[0].fraction))
        self.progressed.emit()

    def _cancel(self) -> None:
        for job in self._visible_jobs()[:1]:
            job.cancel()
        self._workspace.jobs.changed.emit()

    def _show_hint(self, text: str) -> None:
        self.hint.setText(text)
        self.hint.setToolTip(w.tooltip(text))
        w.set_role(self.hint, "hint")
        self._hinted_with = self._workspace.tools.name
        self._fading.start()
