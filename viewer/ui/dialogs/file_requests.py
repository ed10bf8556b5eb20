"""The commands that read or write files, and first have to ask which."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from viewer.formats.series import Series
from viewer.jobs.lanes import Job
from viewer.model.stored_work import SUFFIX
from viewer.reports.kinds import REPORT_FORMATS
from viewer.ui.pictures import save_picture

if TYPE_CHECKING:
    from viewer.model.mask_set import Options
    from viewer.reports.key_images import KeyImage
    from viewer.ui.main_window import MainWindow

BURNED_IN = "This kind of image can have the patient's details in its pixels. Check it before it leaves."


class FileRequests:
    def __init__(self, window: MainWindow) -> None:
        self._window, self._workspace, self._prompts = window, window.workspace, window.prompts
        self._editor, self._exchange = self._workspace.editor, self._workspace.exchange
        self._export_options: Options | None = None

    def open_folder(self, add: bool = False) -> None:
        if folder := self._prompts.folder("Add a folder" if add else "Open a folder"):
            self._workspace.navigator.open([folder], add)

    def open_files(self) -> None:
        if paths := self._prompts.files("Open files"):
            self._workspace.navigator.open(paths)

    def load_model(self) -> None:
        if folder := self._prompts.folder("Load a model folder"):
            self._workspace.analysis.load_model(folder)

    def import_mask(self) -> None:
        if path := self._prompts.file("Import a mask or a project"):
            self._exchange.import_file(path)

    def export_mask(self) -> None:
        from viewer.formats.masks.write import MASK_FORMATS, formats_for

        if document := self._editor.document:
            kinds = {
                key: (MASK_FORMATS[key].title, MASK_FORMATS[key].suffix)
                for key in formats_for(document.series)
            }
            if chosen := self._prompts.new_file("Export the segments", self._named("mask"), kinds):
                self._exchange.export_mask(*chosen)

    def save_project(self) -> None:
        if path := self._exchange.own_project():
            self._exchange.save_project(path)
        else:
            self.save_project_as()

    def save_project_as(self) -> None:
        if chosen := self._prompts.new_file(
            "Save the project", self._named("project"), {"": ("Tomolens project", SUFFIX)}
        ):
            self._exchange.save_project(chosen[0])

    def save_report(self) -> None:
        from viewer.formats.masks.write import refusal_of

        def shows_no_identity(images: Sequence[KeyImage]) -> bool:
            side = images[0].image.height
            pixels = np.hstack([np.asarray(each.image) for each in images])
            picture = QImage(
                pixels.data, pixels.shape[1], side, 3 * pixels.shape[1], QImage.Format.Format_RGB888
            )
            return self._prompts.confirm(
                "Check the images", f"{BURNED_IN} Cancel leaves them out.", "They show no identity", picture
            )

        if document := self._editor.document:
            has_dicom = not refusal_of("seg", document.series)
            kinds = {key: kind for key, kind in REPORT_FORMATS.items() if has_dicom or key != "dicom"}
            if chosen := self._prompts.new_file("Save a report", self._named("report"), kinds):
                self._workspace.reporter.save(*chosen, shows_no_identity)

    def copy_report(self) -> None:
        self._workspace.reporter.copy_text(QApplication.clipboard().setText)

    def export_measurements(self) -> None:
        if chosen := self._prompts.new_file(
            "Export the measurements", self._named("measurements"), {"": ("CSV", ".csv")}
        ):
            self._exchange.export_measurements(chosen[0])

    def export_all(self) -> None:
        from viewer.ui.dialogs.export_all import ExportAllDialog

        if self._reviewed():
            dialog = ExportAllDialog(self._window, self._workspace.library, self._export_options)
            if dialog.exec() and (folder := self._prompts.folder("Export the masks into", to_save=True)):
                self._export_options = dialog.options
                self._exchange.export_all(folder, dialog.options, dialog.series)
            dialog.deleteLater()

    def export_training(self) -> None:
        if (series := self._reviewed()) and (
            folder := self._prompts.folder("Export as training data into", to_save=True)
        ):
            self._exchange.export_training(folder, self._workspace.analysis.task, series)

    def copy_view(self) -> None:
        if image := self._key_image():
            QApplication.clipboard().setImage(image)
            self._editor.hint("Copied the view, without the patient's details.")

    def save_view(self) -> None:
        if (image := self._key_image()) and (
            chosen := self._prompts.new_file("Save the view", "view", {"": ("PNG", ".png")})
        ):
            saved = "Saved the view, without the patient's details."
            self._workspace.jobs.exporting.submit(
                Job(
                    "Saving the view",
                    lambda _: save_picture(image, chosen[0]),
                    lambda _: self._editor.hint(saved),
                )
            )

    def _reviewed(self) -> list[Series]:
        """Says why, if there are none to export."""
        library = self._workspace.library
        if library.worklist.is_checking:
            self._workspace.complain("Studies that have moved are still being matched with their work.")
            return []
        if not (series := library.worklist.worked_on(library.series)):
            self._workspace.complain(
                "No listed study has been reviewed yet. Accept or draw findings, or mark a study as done."
            )
        return series

    def _key_image(self) -> QImage | None:
        if not (document := self._workspace.document):
            return None
        image = self._window.area.active.view.key_image()
        safe = not document.series.acquisition.may_show_text or self._prompts.confirm(
            "Check the image", BURNED_IN, "It shows no identity", image
        )
        return image if safe else None

    def _named(self, kind: str) -> str:
        """With the start of the series' fingerprint, which tells studies apart and names no one."""
        return f"{kind}-{document.fingerprint[:6]}" if (document := self._editor.document) else kind
