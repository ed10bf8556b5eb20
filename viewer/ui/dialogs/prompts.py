"""The standard dialogs. Those for files start where the user last opened or saved something."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLineEdit, QListView, QMessageBox, QWidget

from viewer.model.recent import RecentPlaces


class Prompts:
    def __init__(self, window: QWidget, recent: RecentPlaces) -> None:
        self._window, self._recent = window, recent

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

    def number(
        self, title: str, text: str, value: float, low: float, high: float, decimals: int
    ) -> float | None:
        answer, accepted = QInputDialog.getDouble(self._window, title, text, value, low, high, decimals)
        return answer if accepted else None

    def files(self, title: str) -> list[Path]:
        return [*map(Path, QFileDialog.getOpenFileNames(self._window, title, str(self._recent.opened_in))[0])]

    def file(self, title: str) -> Path | None:
        path = QFileDialog.getOpenFileName(self._window, title, str(self._recent.opened_in))[0]
        return Path(path) if path else None

    def folder(self, title: str, to_save: bool = False) -> Path | None:
        start = self._recent.saved_in if to_save else self._recent.opened_in
        if not (folder := choose_folder(self._window, title, start)):
            return None
        if to_save:
            self._recent.note_saved_in(Path(folder))
        return Path(folder)

    def new_file(self, title: str, name: str, kinds: dict[str, tuple[str, str]]) -> tuple[Path, str] | None:
        """A path and the key of its kind. The suggested name never holds identity."""
        filters = {f"{kind} (*{suffix})": key for key, (kind, suffix) in kinds.items()}
        first = next(iter(filters))
        typed, chosen = QFileDialog.getSaveFileName(
            self._window, title, str(self._recent.saved_in / name), ";;".join(filters)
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
        self._recent.note_saved_in(path.parent)
        return path, key


def choose_folder(parent: QWidget, title: str, start: Path) -> str:
    dialog = QFileDialog(parent, title, str(start), fileMode=QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    # Qt's own dialog selects each folder that a path passes as it is typed, and would return one of those.
    name, listed = dialog.findChild(QLineEdit, "fileNameEdit"), dialog.findChild(QListView, "listView")
    if name and listed:
        name.textEdited.connect(listed.selectionModel().reset, Qt.ConnectionType.QueuedConnection)
    chosen = dialog.selectedFiles()[0] if dialog.exec() else ""
    dialog.deleteLater()
    return chosen
