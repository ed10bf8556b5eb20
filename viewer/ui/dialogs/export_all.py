"""Choosing which studies' masks to export, and what goes with them."""

from __future__ import annotations

from PySide6.QtWidgets import QDialog, QWidget

from viewer.formats.masks.write import MASK_FORMATS
from viewer.formats.series import Series
from viewer.model.library import Library
from viewer.model.mask_set import Options
from viewer.model.work import State
from viewer.ui import widgets as w


class ExportAllDialog(QDialog):
    def __init__(self, parent: QWidget, library: Library, last: Options | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the masks of all studies")
        worklist = library.worklist
        self._all = worklist.worked_on(library.series)
        self._done = worklist.worked_on(
            [each for study in library.studies() if worklist.state_of(study) == State.DONE for each in study]
        )
        self.format = w.choice([kind.title for kind in MASK_FORMATS.values()], self._refresh)
        self.unfinished = w.check("Also studies that are in progress", self._refresh)
        self.images = w.check("With the images, as NIfTI", self._refresh)
        self.sources = w.check("With the path of each source in the table", self._refresh)
        self.unfinished.setChecked(not self._done)
        format, images, _ = last or Options()
        self.format.setCurrentIndex(list(MASK_FORMATS).index(format))
        self.images.setChecked(images)
        self._identity, self._export = w.label(wrap=True), w.button("", self.accept, "primary")
        self._export.setDefault(True)
        choices = w.row(w.label("Format"), self.format), self.unfinished, self.images, self.sources
        choices[0].setStretchFactor(self.format, 1)
        ending = w.row(None, w.button("Cancel", self.reject), self._export)
        self.setLayout(w.column(*choices, self._identity, None, ending, margin=14, spacing=10))
        self.setMinimumWidth(400)
        self._refresh()

    @property
    def series(self) -> list[Series]:
        return self._all if self.unfinished.isChecked() else self._done

    @property
    def options(self) -> Options:
        format = list(MASK_FORMATS)[self.format.currentIndex()]
        return Options(format, self.images.isChecked(), self.sources.isChecked())

    def _refresh(self, _: object = None) -> None:
        options = self.options
        revealing = ["DICOM masks hold each patient's name and ids."] * MASK_FORMATS[options.format].is_dicom
        revealing += ["Paths may name patients."] * options.sources
        self._identity.setText(" ".join(revealing) or "No names, ids or paths are written.")
        w.set_role(self._identity, "warning" if revealing else "muted")
        self._export.setText(f"Export {len(self.series):,} series…")
        self._export.setEnabled(bool(self.series))
