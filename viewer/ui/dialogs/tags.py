"""A slice's header as a table that can be searched."""

from __future__ import annotations

from PySide6.QtCore import QSortFilterProxyModel, Qt
from PySide6.QtGui import QKeySequence, QShortcut, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit, QTreeView, QWidget

from viewer.formats.series import Tag
from viewer.ui import widgets as w


class TagsDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, tags: list[Tag]) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        model = QStandardItemModel(self)
        model.setHorizontalHeaderLabels(["Name", "Tag", "Value"])
        parents = [model.invisibleRootItem()]
        for tag in tags:
            row = [QStandardItem(text) for text in (tag.name, tag.code, tag.value)]
            del parents[tag.depth + 1 :]
            parents[-1].appendRow(row)
            parents.append(row[0])

        self.rows = QSortFilterProxyModel(
            self, recursiveFilteringEnabled=True, autoAcceptChildRows=True, filterKeyColumn=-1
        )
        self.rows.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.rows.setSourceModel(model)
        self.table = w.having(QTreeView(), uniformRowHeights=True, alternatingRowColors=True)
        self.table.setEditTriggers(self.table.EditTrigger.NoEditTriggers)
        self.table.setSelectionMode(self.table.SelectionMode.ExtendedSelection)
        self.table.setModel(self.rows)
        self.table.setColumnWidth(0, 290)
        self.table.setColumnWidth(1, 110)
        self.search = QLineEdit(placeholderText="Search names, tags and values", clearButtonEnabled=True)
        self.search.textChanged.connect(self._narrow)
        QShortcut(QKeySequence.StandardKey.Copy, self, self._copy)
        self.setLayout(w.column(self.search, self.table, margin=10))
        w.fit_to_screen(self, 780, 600)

    def _narrow(self, text: str) -> None:
        self.rows.setFilterFixedString(text.strip())
        if text:
            self.table.expandAll()

    def _copy(self) -> None:
        rows = self.table.selectionModel().selectedRows()
        QApplication.clipboard().setText(
            "\n".join("\t".join(row.siblingAtColumn(n).data() for n in range(3)) for row in rows)
        )
