"""Every action's key, to look up and to change."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QDialog,
    QHeaderView,
    QKeySequenceEdit,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from viewer.ui import widgets as w
from viewer.ui.menus import Menus

MOUSE = (
    "Left drag: window and level, or the tool in hand · Wheel: slices · "
    "Ctrl+wheel, right drag or pinch: zoom · "
    "Middle drag: pan · Shift+drag: crosshair · Alt+drag: window · Double-click: maximise"
)
ID = Qt.ItemDataRole.UserRole


class KeysDialog(QDialog):
    def __init__(self, parent: QWidget, menus: Menus) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys and mouse")
        self._menus = menus
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.list = w.having(QTreeWidget(), rootIsDecorated=False, uniformRowHeights=True)
        self.list.setHeaderLabels(["Action", "Menu", "Key"])
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.items: dict[str, QTreeWidgetItem] = {}
        for id, action in menus.table.items():
            self.items[id] = QTreeWidgetItem(
                self.list,
                [menus.title_of(id) or id.replace(".", " ").capitalize(), action.menu.replace("/", " > ")],
            )
            self.items[id].setData(0, ID, id)
        self.key = w.having(QKeySequenceEdit(maximumSequenceLength=1), enabled=False)
        self.note = w.label("Select an action, then press its new key.", "muted", wrap=True)
        buttons = (
            w.button("No key", lambda: self._bind("")),
            w.button("Restore all", self._restore),
            w.button("Close", self.accept),
        )
        self.setLayout(
            w.column(
                w.label(MOUSE, "muted", wrap=True),
                self.search,
                self.list,
                self.note,
                w.row(self.key, *buttons),
                margin=12,
            )
        )
        w.fit_to_screen(self, 680, 620)
        self._show_keys()

        self.search.textChanged.connect(self._narrow)
        self.list.itemClicked.connect(self._listen)
        self.key.editingFinished.connect(self._key_pressed)

    def _listen(self) -> None:
        self.key.setEnabled(True)
        self.key.clear()
        self.key.setFocus()

    def _key_pressed(self) -> None:
        key = self.key.keySequence().toString()
        self.key.clear()
        if key == "Esc":
            self.reject()
        elif key:
            self._bind(key)

    def _bind(self, key: str) -> None:
        if item := self.list.currentItem():
            taken_from = self._menus.bind(item.data(0, ID), key)
            self.note.setText(f"That key was taken from “{taken_from}”." if taken_from else "Saved.")
            self._show_keys()

    def _restore(self) -> None:
        self._menus.restore_keys()
        self._show_keys()

    def _show_keys(self) -> None:
        for id, item in self.items.items():
            item.setText(
                2, QKeySequence(self._menus.key_of(id)).toString(QKeySequence.SequenceFormat.NativeText)
            )

    def _narrow(self, text: str) -> None:
        for item in self.items.values():
            item.setHidden(not any(text.casefold() in item.text(column).casefold() for column in range(3)))
