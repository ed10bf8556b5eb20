"""Every action's key, to look up and to change."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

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
PROMPT = "Click an action, then press its new key."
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
        self.note = w.label(wrap=True)
        self.agree = w.button("", lambda: self._agreed(), "primary")
        (asking := w.row(self.note, self.agree)).setStretch(0, 1)
        buttons = (
            w.button("No key", lambda: self._offer("")),
            w.button("Restore all", self._restore),
            w.button("Close", self.accept),
        )
        self.setLayout(
            w.column(
                w.label(MOUSE, "muted", wrap=True),
                self.search,
                self.list,
                asking,
                w.row(self.key, *buttons),
                margin=12,
            )
        )
        w.fit_to_screen(self, 680, 620)
        self._say(PROMPT)
        self._show_keys()

        self.search.textChanged.connect(self._narrow)
        self.list.itemClicked.connect(self._listen)
        self.key.editingFinished.connect(self._key_pressed)

    def _listen(self) -> None:
        self._say(PROMPT)
        self.key.setEnabled(True)
        self.key.clear()
        self.key.setFocus()

    def _key_pressed(self) -> None:
        key = self.key.keySequence().toString()
        self.key.clear()
        if key == "Esc":
            self.reject()
        elif key:
            self._offer(key)

    def _offer(self, key: str) -> None:
        """One key for one click, so that the next press is not taken for another."""
        self.key.setEnabled(False)
        self.list.setFocus()
        if item := self.list.currentItem():
            bind = partial(self._change, partial(self._menus.bind, item.data(0, ID), key))
            if others := [id for id in self._menus.owners_of(key) if id != item.data(0, ID)]:
                self._say(
                    f"{key} is the key of “{self.items[others[0]].text(0)}”.", "Take it from there", bind
                )
            else:
                bind()

    def _restore(self) -> None:
        restore = partial(self._change, self._menus.restore_keys)
        self._say("All keys that you have set will be forgotten.", "Restore them all", restore)

    def _change(self, change: Callable[[], object]) -> None:
        change()
        self._say("Saved.")
        self._show_keys()

    def _say(self, text: str, verb: str = "", agreed: Callable[[], object] = lambda: None) -> None:
        self._agreed = agreed
        self.note.setText(text)
        self.agree.setText(verb)
        self.agree.setVisible(bool(verb))

    def _show_keys(self) -> None:
        for id, item in self.items.items():
            item.setText(
                2, QKeySequence(self._menus.key_of(id)).toString(QKeySequence.SequenceFormat.NativeText)
            )

    def _narrow(self, text: str) -> None:
        for item in self.items.values():
            item.setHidden(not any(text.casefold() in item.text(column).casefold() for column in range(3)))
