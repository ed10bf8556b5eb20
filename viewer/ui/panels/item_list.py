"""A list of findings, segments or measurements, kept in step with the model row by row."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, QRectF, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QPainter, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QAbstractItemDelegate, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from viewer.ui.icons import icon
from viewer.ui.theme import colour
from viewer.ui.widgets import having, tooltip

ID = Qt.ItemDataRole.UserRole
SMALLEST_HEIGHT = 100


class Cell(NamedTuple):
    text: str = ""
    icon: str = ""
    tint: str = "muted"
    tip: str = ""


class Row(NamedTuple):
    id: str
    name: str
    cells: tuple[Cell, ...]
    swatch: str = ""
    filled: bool = True
    dim: bool = False


class ItemList(QTreeWidget):
    picked = Signal(str, int)
    """A row's id and the column that was clicked."""
    renamed = Signal(str, str)

    def __init__(self, cells: int) -> None:
        super().__init__(columnCount=1 + cells)
        having(self, headerHidden=True, rootIsDecorated=False, uniformRowHeights=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(24)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setMinimumHeight(SMALLEST_HEIGHT)
        self._rows: list[Row] = []
        self._held_back: tuple[Sequence[Row], str | None] | None = None
        self.itemClicked.connect(lambda item, column: self.picked.emit(item.data(0, ID), column))
        self.itemDoubleClicked.connect(self._double_clicked)
        self.itemChanged.connect(self._edited)

    def sizeHint(self) -> QSize:
        """It takes the room that is left, and asks for no more."""
        return QSize(100, SMALLEST_HEIGHT)

    def show_rows(self, rows: Sequence[Row], selected: str | None) -> None:
        ids = [row.id for row in rows]
        if self.state() == self.State.EditingState and self._rows[self.currentIndex().row()].id in ids:
            # Filling a row would wipe the name that is being typed.
            self._held_back = rows, selected
            return
        self._held_back = None
        with QSignalBlocker(self):
            if ids != [row.id for row in self._rows]:
                self.clear()
                self.addTopLevelItems([QTreeWidgetItem() for _ in rows])
                self._rows = []
            for index, row in enumerate(rows):
                if not self._rows or row != self._rows[index]:
                    _fill(self.topLevelItem(index), row)
            self._rows = list(rows)
            wanted = self.model().index(ids.index(selected), 0) if selected in ids else QModelIndex()
            if wanted.row() != self.currentIndex().row():
                self.setCurrentIndex(wanted)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.scrollTo(self.currentIndex())

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        if self._held_back:
            self.show_rows(*self._held_back)

    def rename_current(self) -> None:
        if item := self.currentItem():
            self.scrollToItem(item)
            self.editItem(item, 0)

    def _double_clicked(self, item: QTreeWidgetItem, column: int) -> None:
        if column == 0:
            self.editItem(item, 0)

    def _edited(self, item: QTreeWidgetItem) -> None:
        """The model decides what the name becomes, so the old one is shown until it says."""
        name, row = item.text(0), self._rows[self.indexOfTopLevelItem(item)]
        with QSignalBlocker(self):
            item.setText(0, row.name)
        self.renamed.emit(row.id, name)


def _fill(item: QTreeWidgetItem | None, row: Row) -> None:
    assert item
    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
    item.setData(0, ID, row.id)
    item.setText(0, row.name)
    item.setToolTip(0, tooltip(f"{row.name}\nDouble-click to rename."))
    item.setForeground(0, colour("faint" if row.dim else "text"))
    if row.swatch:
        item.setIcon(0, swatch(row.swatch, row.filled))
    for column, cell in enumerate(row.cells, 1):
        item.setText(column, cell.text)
        item.setToolTip(column, cell.tip)
        item.setForeground(column, colour(cell.tint))
        item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        if cell.icon:
            item.setIcon(column, icon(cell.icon, cell.tint))


@cache
def swatch(tint: str, filled: bool = True) -> QIcon:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colour(tint), 5))
        painter.setBrush(colour(tint) if filled else Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(QRectF(9, 9, 30, 30), 6, 6)
    result = QIcon(pixmap)
    result.addPixmap(pixmap, QIcon.Mode.Selected)
    return result
