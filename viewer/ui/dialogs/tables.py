"""Editing the user's window presets and label list."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import count

from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QColorDialog,
    QDialog,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from algorithms.errors import InputError, explain
from algorithms.imaging.windows import PRESETS, Window
from viewer.formats.masks.layer import Label
from viewer.model.labels import common_name
from viewer.model.work import PALETTE
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.dialogs.prompts import Prompts
from viewer.ui.panels.item_list import swatch

MAX_PRESETS = 9


class TableDialog(QDialog):
    """Rows of text, which `store` checks when the user saves."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        about: str,
        columns: Sequence[str],
        buttons: dict[str, Callable[[], object]],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.table = QTableWidget(0, len(columns))
        self.table.setHorizontalHeaderLabels(columns)
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.problem = w.label(role="warning", wrap=True)
        tools = {**buttons, "Remove": lambda: self.table.removeRow(self.table.currentRow())}
        ending = w.button("Cancel", self.reject), w.button("Save", self.save, "primary")
        top = w.row(*(w.button(*pair) for pair in tools.items()), None)
        self.setLayout(
            w.column(
                w.label(about, "muted", wrap=True),
                top,
                self.table,
                self.problem,
                w.row(None, *ending),
                margin=12,
            )
        )
        w.fit_to_screen(self, 560, 470)

    def add(self, *cells: object) -> None:
        self.table.insertRow(row := self.table.rowCount())
        for column, cell in enumerate(cells):
            self.table.setItem(
                row, column, QTableWidgetItem(f"{cell:g}" if isinstance(cell, float) else str(cell))
            )

    def add_and_name(self, *cells: object) -> None:
        self.add(*cells)
        self.table.setCurrentCell(self.table.rowCount() - 1, 0)
        self.table.edit(self.table.currentIndex())

    def rows(self) -> list[list[str]]:
        self.table.setCurrentCell(-1, -1)
        cells = (
            [self.table.item(row, n) for n in range(self.table.columnCount())]
            for row in range(self.table.rowCount())
        )
        rows = [[cell.text().strip() if cell else "" for cell in row] for row in cells]
        names = [row[0].casefold() for row in rows]
        if not all(names) or len(set(names)) < len(names):
            raise InputError("Each row needs a name of its own.")
        return rows

    def store(self) -> None:
        raise NotImplementedError

    def save(self) -> None:
        if self.attempt(self.store):
            self.accept()

    def attempt(self, call: Callable[[], object]) -> bool:
        try:
            call()
        except (InputError, OSError) as error:
            self.problem.setText(explain(error))
            return False
        self.problem.clear()
        return True


class PresetsDialog(TableDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        buttons: dict[str, Callable[[], object]] = {
            "Add the current window": lambda: self.add_and_name(
                f"Preset {self.table.rowCount() + 1}", *workspace.views.active.window
            ),
            "Restore the defaults": lambda: self._fill(PRESETS),
        }
        super().__init__(
            parent,
            "Window presets",
            "The digit keys choose these, in this order.",
            ["Name", "Level", "Width"],
            buttons,
        )
        self._workspace = workspace
        self._fill(workspace.settings.presets)

    def store(self) -> None:
        presets = {}
        for name, *texts in self.rows():
            plain = [text.replace(",", ".").replace("−", "-") for text in texts]
            if (
                not all(re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d\d?)?", text) for text in plain)
                or float(plain[1]) <= 0
            ):
                raise InputError(f"{name}: the level must be a number, and the width a number above 0.")
            presets[name] = Window(*map(float, plain))
        if len(presets) > MAX_PRESETS:
            raise InputError(f"There are keys for {MAX_PRESETS} presets.")
        self._workspace.settings.presets = presets
        self._workspace.save_settings()

    def _fill(self, presets: dict[str, Window]) -> None:
        self.table.setRowCount(0)
        for name, window in presets.items():
            self.add(name, *window)


class LabelsDialog(TableDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        about = "A segment with one of these names gets its colour and exported value, in every study."
        buttons: dict[str, Callable[[], object]] = {
            "Add": self._add_new,
            "From this series": lambda: self.attempt(self._add_segments),
            "Import…": lambda: self.attempt(self._import),
            "Export…": lambda: self.attempt(self._export),
        }
        super().__init__(parent, "Label list", about, ["Name", "Value", "Colour"], buttons)
        self._workspace = workspace
        self._prompts = Prompts(self, workspace.library.recent)
        self.table.verticalHeader().hide()
        self.table.itemChanged.connect(self._show_colour)
        self.table.itemDoubleClicked.connect(self._choose_colour)
        self._fill(workspace.settings.labels)

    def store(self) -> None:
        self._workspace.settings.labels = self._labels()
        self._workspace.save_settings()
        self._workspace.editor.adopt_labels()

    def _labels(self) -> list[Label]:
        labels = []
        for name, value, tint in self.rows():
            if not (value.isdecimal() and 0 < int(value) < 1 << 16 and QColor.isValidColorName(tint)):
                raise InputError(
                    f"{name}: the value must be a whole number from 1 to 65535, and the colour like #ff6b5e."
                )
            labels.append(Label(name, int(value), QColor(tint).name()))
        if len({label.value for label in labels}) < len(labels):
            raise InputError("Each label needs a value of its own.")
        return labels

    def _fill(self, labels: Sequence[Label]) -> None:
        self.table.setRowCount(0)
        for number, label in enumerate(labels):
            self.add(
                label.name or f"Label {label.value}",
                label.value,
                label.colour or PALETTE[number % len(PALETTE)],
            )

    def _add_new(self) -> None:
        taken = {item.text() for row in range(self.table.rowCount()) if (item := self.table.item(row, 1))}
        value = next(n for n in count(1) if str(n) not in taken)
        self.add_and_name(f"Label {value}", value, PALETTE[(value - 1) % len(PALETTE)])

    def _add_segments(self) -> None:
        names = {row[0].casefold() for row in self.rows()}
        for segment in self._workspace.editor.work.segments:
            name = common_name(segment.name)
            if not segment.rejected and name.casefold() not in names:
                names.add(name.casefold())
                self.add(name, segment.value, segment.colour)

    def _import(self) -> None:
        from viewer.formats.masks.labels import read_labels

        if path := self._prompts.file("Import an ITK-SNAP label file"):
            self._fill(read_labels(path))

    def _export(self) -> None:
        from viewer.formats.masks.labels import write_labels_file

        labels = self._labels()
        if chosen := self._prompts.new_file("Export the labels", "labels", {"": ("ITK-SNAP labels", ".txt")}):
            write_labels_file(chosen[0], labels)

    def _show_colour(self, item: QTableWidgetItem) -> None:
        if item.column() == 2 and QColor.isValidColorName(item.text()):
            self.table.blockSignals(True)
            item.setIcon(swatch(item.text()))
            self.table.blockSignals(False)

    def _choose_colour(self, item: QTableWidgetItem) -> None:
        if item.column() == 2 and (chosen := QColorDialog.getColor(QColor(item.text()), self)).isValid():
            item.setText(chosen.name())
