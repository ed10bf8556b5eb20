"""The commands that first have to ask the user something."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage, QOpenGLContext, QPixmap
from PySide6.QtWidgets import QApplication, QColorDialog, QDialog, QFileDialog, QInputDialog, QMessageBox

from algorithms.pipelines.registry import TASKS
from algorithms.progress import Progress
from viewer.formats.series import Series, Tag
from viewer.jobs.lanes import Job
from viewer.model.autosave import find_moved_work
from viewer.model.message import Message
from viewer.model.reporting import REPORT_FORMATS
from viewer.model.stored_work import SUFFIX
from viewer.model.work import State
from viewer.ui import widgets as w
from viewer.ui.pictures import save_picture

if TYPE_CHECKING:
    from viewer.reports.key_images import KeyImage
    from viewer.ui.main_window import MainWindow

BURNED_IN = "This kind of image can have the patient's details in its pixels. Check it before it leaves."


class Requests:
    def __init__(self, window: MainWindow) -> None:
        self._window, self._workspace = window, window.workspace
        self._editor, self._exchange = self._workspace.editor, self._workspace.exchange
        self._folder = Path.home()
        self.surfaces: QDialog | None = None

    def open_folder(self, add: bool = False) -> None:
        if folder := self._ask_folder("Add a folder" if add else "Open a folder"):
            self._workspace.open([folder], add)

    def open_files(self) -> None:
        if paths := [
            Path(path)
            for path in QFileDialog.getOpenFileNames(self._window, "Open files", str(self._folder))[0]
        ]:
            self._folder = paths[0].parent
            self._workspace.open(paths)

    def load_model(self) -> None:
        if folder := self._ask_folder("Load a model folder"):
            self._workspace.analysis.load_model(folder)

    def import_mask(self) -> None:
        if path := QFileDialog.getOpenFileName(self._window, "Import a mask or a project", str(self._folder))[
            0
        ]:
            self._folder = Path(path).parent
            self._exchange.import_file(Path(path))

    def export_mask(self) -> None:
        from viewer.formats.masks.write import MASK_FORMATS, formats_for

        if document := self._editor.document:
            kinds = {
                key: (MASK_FORMATS[key].title, MASK_FORMATS[key].suffix)
                for key in formats_for(document.series)
            }
            if chosen := self._ask_file("Export the segments", self._named("mask"), kinds):
                self._exchange.export_mask(*chosen)

    def save_project(self) -> None:
        if chosen := self._ask_file(
            "Save the project", self._named("project"), {"": ("Tomolens project", SUFFIX)}
        ):
            self._exchange.save_project(chosen[0])

    def save_report(self) -> None:
        from viewer.formats.masks.write import formats_for

        def shows_no_identity(images: Sequence[KeyImage]) -> bool:
            side = images[0].image.height
            pixels = np.hstack([np.asarray(each.image) for each in images])
            picture = QImage(
                pixels.data, pixels.shape[1], side, 3 * pixels.shape[1], QImage.Format.Format_RGB888
            )
            return self.confirm(
                "Check the images", f"{BURNED_IN} Cancel leaves them out.", "They show no identity", picture
            )

        if document := self._editor.document:
            has_dicom = "seg" in formats_for(document.series)
            kinds = {key: kind for key, kind in REPORT_FORMATS.items() if has_dicom or key != "dicom"}
            if chosen := self._ask_file("Save a report", self._named("report"), kinds):
                self._workspace.reporter.save(*chosen, shows_no_identity)

    def copy_report(self) -> None:
        self._workspace.reporter.copy_text(QApplication.clipboard().setText)

    def export_measurements(self) -> None:
        if chosen := self._ask_file(
            "Export the measurements", self._named("measurements"), {"": ("CSV", ".csv")}
        ):
            self._exchange.export_measurements(chosen[0])

    def export_training(self) -> None:
        library = self._workspace.library
        worked_on = [
            series for series in library.series if library.states.get(series.key, State.TO_DO) != State.TO_DO
        ]
        if not worked_on:
            self._workspace.complain(
                "No listed study has been reviewed yet. Accept or draw findings, or mark a study as done."
            )
        elif folder := self._ask_folder("Export as training data into"):
            self._exchange.export_training(folder, self._workspace.analysis.task, worked_on)

    def copy_view(self) -> None:
        if image := self._key_image():
            QApplication.clipboard().setImage(image)
            self._editor.hint("Copied the view, without the patient's details.")

    def save_view(self) -> None:
        if (image := self._key_image()) and (
            chosen := self._ask_file("Save the view", "view", {"": ("PNG", ".png")})
        ):
            saved = "Saved the view, without the patient's details."
            self._workspace.jobs.exporting.submit(
                Job(
                    "Saving the view",
                    lambda _: save_picture(image, chosen[0]),
                    lambda _: self._editor.hint(saved),
                )
            )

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

        def look(progress: Progress) -> list[State | None]:
            return [
                find_moved_work(series, replace(progress, listener=None)) for series in progress.over(listed)
            ]

        def decide(states: list[State | None]) -> None:
            unsaved = [workspace.documents[s.key].save_error for s in listed if s.key in workspace.documents]
            question = (
                "This study has segments, measurements or results. Forgetting it deletes them for good."
            )
            if not any(states + unsaved) or self.confirm("Forget this study", question, "Delete and forget"):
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

    def with_other(self, apply: Callable[[str], object]) -> None:
        document, segment = self._editor.document, self._editor.segment
        others = (
            [other for other in document.work.segments if other is not segment and not other.rejected]
            if document
            else []
        )
        w.popup(
            self._window,
            {other.name + "\u200b" * n: partial(apply, other.id) for n, other in enumerate(others)},
        )

    def remove_small(self) -> None:
        operations, document = self._workspace.operations, self._editor.document
        unit = "mL" if document and document.geometry.has_scale else "thousand voxels"
        if (
            size := self._ask_number(
                "Remove small islands", f"Smaller than ({unit}):", operations.smallest_ml, 0.001, 1e4, 3
            )
        ) is not None:
            operations.smallest_ml = size
            operations.remove_small()

    def slab_thickness(self) -> None:
        views = self._workspace.views
        if (size := self._ask_number("Slab", "Thickness (mm):", views.slab_thickness, 1, 500, 1)) is not None:
            views.slab_thickness = size
            views.set_slab(views.active.slab.projection if views.active.slab else "MIP")

    def cine_rate(self) -> None:
        settings = self._workspace.settings
        if (rate := self._ask_number("Cine", "Images a second:", settings.cine_rate, 1, 60, 0)) is not None:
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

    def confirm(self, title: str, text: str, verb: str, picture: QImage | None = None) -> bool:
        box = QMessageBox(
            QMessageBox.Icon.Warning, title, text, QMessageBox.StandardButton.Cancel, self._window
        )
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDefaultButton(QMessageBox.StandardButton.Cancel)
        if picture:
            box.setIconPixmap(
                QPixmap.fromImage(
                    picture.scaled(
                        640,
                        520,
                        Qt.AspectRatioMode.KeepAspectRatio,
                        Qt.TransformationMode.SmoothTransformation,
                    )
                )
            )
        agree = box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole)
        box.exec()
        agreed = box.clickedButton() is agree
        box.deleteLater()
        return agreed

    def _key_image(self) -> QImage | None:
        if not (document := self._workspace.document):
            return None
        image = self._window.area.active.view.key_image()
        safe = not document.series.acquisition.may_show_text or self.confirm(
            "Check the image", BURNED_IN, "It shows no identity", image
        )
        return image if safe else None

    def _named(self, kind: str) -> str:
        """With the start of the series' fingerprint, which tells studies apart and names no one."""
        return f"{kind}-{document.fingerprint[:6]}" if (document := self._editor.document) else kind

    def _show(self, dialog: QDialog) -> None:
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.show()

    def _ask_number(
        self, title: str, text: str, value: float, low: float, high: float, decimals: int
    ) -> float | None:
        answer, accepted = QInputDialog.getDouble(self._window, title, text, value, low, high, decimals)
        return answer if accepted else None

    def _ask_folder(self, title: str) -> Path | None:
        if not (folder := QFileDialog.getExistingDirectory(self._window, title, str(self._folder))):
            return None
        self._folder = Path(folder).parent
        return Path(folder)

    def _ask_file(self, title: str, name: str, kinds: dict[str, tuple[str, str]]) -> tuple[Path, str] | None:
        """A path and the key of its kind. The suggested name never holds identity."""
        filters = {f"{kind} (*{suffix})": key for key, (kind, suffix) in kinds.items()}
        first = next(iter(filters))
        typed, chosen = QFileDialog.getSaveFileName(
            self._window, title, str(self._folder / name), ";;".join(filters)
        )
        if not typed:
            return None
        path, key = Path(typed), filters.get(chosen, filters[first])
        # An ending that was typed wins over the chosen kind.
        ending = path.name.lower().removesuffix(".gz").rpartition(".")[2]
        fitting = [
            each for each, (_, suffix) in kinds.items() if suffix.removesuffix(".gz").endswith(f".{ending}")
        ]
        if fitting and "." in path.name:
            key = key if key in fitting else fitting[0]
        else:
            path = path.with_name(path.name + kinds[key][1])
            if path.exists() and not self.confirm(title, f"{path.name} exists already.", "Replace it"):
                return None
        self._folder = path.parent
        return path, key
