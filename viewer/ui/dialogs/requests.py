"""The commands that first ask the user something, or open a window of their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QOpenGLContext
from PySide6.QtWidgets import QColorDialog, QDialog, QMessageBox

from algorithms.pipelines.registry import TASKS
from algorithms.progress import Progress
from viewer.formats.series import Series, Tag
from viewer.jobs.lanes import Job
from viewer.model.autosave import has_work
from viewer.model.message import Message
from viewer.ui import widgets as w

if TYPE_CHECKING:
    from viewer.ui.main_window import MainWindow


class Requests:
    def __init__(self, window: MainWindow) -> None:
        self._window, self._workspace, self._prompts = window, window.workspace, window.prompts
        self._editor = self._workspace.editor
        self.surfaces: QDialog | None = None

    def show_tags(self, series: Series | None = None) -> None:
        from viewer.ui.dialogs.tags import TagsDialog

        document = self._workspace.document
        if not (series := series or (document.series if document else None)):
            return
        index, phase = series.slices // 2, 0
        if document and document.series.key == series.key:
            index = min(max(round(document.geometry.to_index(document.cursor)[0]), 0), series.slices - 1)
            phase = document.shown_phase

        def show(tags: list[Tag]) -> None:
            self._show(TagsDialog(self._window, f"Header of slice {index + 1}", tags))

        self._workspace.jobs.tools.submit(
            Job("Reading the header", lambda _: series.tags(index, phase), show, quiet=True)
        )

    def forget(self, study: Sequence[Series] | None = None) -> None:
        workspace = self._workspace
        if not (
            study := study
            or (workspace.library.study_of(workspace.document.series) if workspace.document else None)
        ):
            return
        workspace.finish_saving()
        listed = list(study)

        def look(progress: Progress) -> list[bool]:
            return [has_work(series, replace(progress, listener=None)) for series in progress.over(listed)]

        def decide(states: list[bool]) -> None:
            unsaved = [
                bool(workspace.shelf.documents[s.key].save_error)
                for s in listed
                if s.key in workspace.shelf.documents
            ]
            question = (
                "This study has segments, measurements or results. Forgetting it deletes them for good."
            )
            if not any(states + unsaved) or self._prompts.confirm(
                "Forget this study", question, "Delete and forget"
            ):
                workspace.forget(listed)
                self._editor.hint("The study is forgotten. Its image files were not touched.")

        workspace.jobs.reading.submit(Job("Looking for saved work", look, decide))

    def choose_colour(self) -> None:
        if (segment := self._editor.segment) and (
            chosen := QColorDialog.getColor(QColor(segment.colour), self._window)
        ).isValid():
            self._editor.update("Change colour", segment.id, colour=chosen.name(), touched=True)

    def relabel(self) -> None:
        editor, segment = self._editor, self._editor.segment
        task = TASKS[segment.proposal.task if segment and segment.proposal else self._workspace.analysis.task]
        choices = {title: partial(editor.relabel, task.name, name) for name, title in task.kinds.items()}
        for label in self._workspace.settings.labels if segment else []:
            choices.setdefault(label.name, partial(editor.rename, segment.id if segment else "", label.name))
        w.popup(self._window, choices, heading=f"Relabel {segment.name}" if segment else "")

    def with_other(self, title: str, apply: Callable[[str], object]) -> None:
        document, segment = self._editor.document, self._editor.segment
        others = (
            [other for other in document.work.segments if other is not segment and not other.rejected]
            if document
            else []
        )
        w.popup(
            self._window,
            {other.name + "\u200b" * n: partial(apply, other.id) for n, other in enumerate(others)},
            heading=title.rstrip("…"),
        )

    def remove_small(self) -> None:
        operations, document = self._workspace.operations, self._editor.document
        unit = "mL" if document and document.geometry.has_scale else "thousand voxels"
        if (
            size := self._prompts.number(
                "Remove small islands", f"Smaller than ({unit}):", operations.smallest_ml, 0.001, 1e4, 3
            )
        ) is not None:
            operations.smallest_ml = size
            operations.remove_small()

    def slab_thickness(self) -> None:
        views = self._workspace.views
        if (
            size := self._prompts.number("Slab", "Thickness (mm):", views.slab_thickness, 1, 500, 1)
        ) is not None:
            views.slab_thickness = size
            views.set_slab(views.active.slab.projection if views.active.slab else "MIP")

    def cine_rate(self) -> None:
        settings = self._workspace.settings
        if (
            rate := self._prompts.number("Cine", "Images a second:", settings.cine_rate, 1, 60, 0)
        ) is not None:
            settings.cine_rate = int(rate)
            self._workspace.save_settings()

    def edit_presets(self) -> None:
        from viewer.ui.dialogs.tables import PresetsDialog

        self._show(PresetsDialog(self._window, self._workspace))

    def edit_labels(self) -> None:
        from viewer.ui.dialogs.tables import LabelsDialog

        self._show(LabelsDialog(self._window, self._workspace))

    def edit_keys(self) -> None:
        from viewer.ui.dialogs.keys import KeysDialog

        self._show(KeysDialog(self._window, self._window.menus))

    def show_surfaces(self) -> None:
        if not self.surfaces:
            try:
                if not QOpenGLContext().create():
                    raise ImportError("this display has none")
                from viewer.ui.dialogs.surfaces import SurfaceWindow
            except (ImportError, AttributeError, OSError) as error:
                self._workspace.told.emit(
                    Message(f"The 3D view needs OpenGL ({error}). Everything else works without it.")
                )
                return
            self.surfaces = SurfaceWindow(self._window, self._workspace)
        self.surfaces.show()
        self.surfaces.raise_()

    def about(self) -> None:
        from importlib.metadata import version

        from algorithms.pipelines.result import NOTICE

        licences = "The code is under the Apache License 2.0. Each model's card gives its own licence."
        QMessageBox.about(
            self._window, "Tomolens", f"Tomolens {version('tomolens')}\n\n{NOTICE}\n\n{licences}"
        )

    def _show(self, dialog: QDialog) -> None:
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.show()
