"""Menus, the toolbar and keys, all built from the table of actions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QLineEdit,
    QMainWindow,
    QMenu,
    QToolButton,
)

from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.icons import icon


@dataclass(frozen=True)
class Action:
    id: str
    title: str | Callable[[], str]
    """An action whose title is blank is not shown."""
    menu: str
    """A path such as "View/Plane"."""
    key: str
    handler: Callable[[], object]
    icon: str = ""
    enabled: Callable[[], object] = lambda: True
    checked: Callable[[], object] | None = None
    release: Callable[[], object] | None = None
    """For a key that acts while it is held. From the menu, such an action toggles."""
    starts_group: bool = False


class Menus(QObject):
    def __init__(self, window: QMainWindow, workspace: Workspace, table: Iterable[Action]) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self.table = {action.id: action for action in table}
        self.actions: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        self._held: dict[int, Action] = {}
        self._typing = False
        self._states: dict[str, tuple[str, bool, bool]] = {}
        for action in self.table.values():
            self._add(action)
        self._apply_keys()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._focus_changed)

    def menu_button(self, path: str, picture: str) -> QToolButton:
        button = w.having(w.unfocused(QToolButton()), icon=icon(picture), toolTip=path.rpartition("/")[2])
        button.setMenu(self.menus[path])
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        return button

    def refresh(self) -> None:
        for id, action in self.table.items():
            title = action.title if isinstance(action.title, str) else action.title()
            state = title, bool(action.enabled()), bool(action.checked and action.checked())
            if state != self._states.get(id):
                self._states[id], shown = state, self.actions[id]
                key = QKeySequence(self.key_of(id)).toString(QKeySequence.SequenceFormat.NativeText)
                shown.setText(w.literal(title) + f"\t{key}" * bool(action.release and key))
                shown.setToolTip(
                    w.tooltip(title.rstrip("…") + f"  ({key})" * bool(key)).replace("pre-wrap", "pre")
                )
                shown.setVisible(bool(title))
                shown.setEnabled(state[1])
                shown.setChecked(state[2])

    def title_of(self, id: str) -> str:
        return self._states[id][0]

    def key_of(self, id: str) -> str:
        """A key that the user has given to one action is no longer another's default."""
        own, default = self._workspace.settings.keys, self.table[id].key
        return own.get(id, "" if default and QKeySequence(default).toString() in own.values() else default)

    def owners_of(self, key: str) -> list[str]:
        return [id for id in self.table if key and QKeySequence(self.key_of(id)) == QKeySequence(key)]

    def bind(self, id: str, key: str) -> None:
        """An action that had the key loses it."""
        self._workspace.settings.keys |= dict.fromkeys(self.owners_of(key), "") | {id: key}
        self._keys_changed()

    def restore_keys(self) -> None:
        self._workspace.settings.keys = {}
        self._keys_changed()

    def key_event(self, event: QKeyEvent) -> bool:
        """For the held keys, which shortcuts can't report the release of."""
        if event.isAutoRepeat():
            return self.holds(event.key())
        if event.type() == QEvent.Type.KeyRelease:
            return self.let_go(event.key())
        pressed = QKeySequence(event.keyCombination())
        for action in self.table.values():
            if action.release and action.enabled() and QKeySequence(self.key_of(action.id)) == pressed:
                self._held[event.key()] = action
                action.handler()
                return True
        return False

    def holds(self, key: int) -> bool:
        return key in self._held

    def let_go(self, key: int | None = None) -> bool:
        """Of one held key, or of all."""
        released = [self._held.pop(each) for each in list(self._held) if key in (None, each)]
        for action in released:
            if action.release:
                action.release()
        return bool(released)

    def menu(self, path: str) -> QMenu:
        if path not in self.menus:
            parent, _, title = path.rpartition("/")
            self.menus[path] = (self.menu(parent) if parent else self._window.menuBar()).addMenu(
                title if parent else f"&{title}"
            )
            self.menus[path].aboutToShow.connect(self.refresh)
        return self.menus[path]

    def _add(self, action: Action) -> None:
        shown = self.actions[action.id] = QAction(self._window, checkable=action.checked is not None)
        if action.icon:
            shown.setIcon(icon(action.icon))
        shown.triggered.connect(partial(self._trigger, action))
        menu = self.menu(action.menu)
        if action.starts_group:
            menu.addSeparator()
        menu.addAction(shown)

    def _trigger(self, action: Action, _checked: bool = False) -> None:
        if self._typing and isinstance(field := QApplication.focusWidget(), QAbstractSpinBox):
            field.clearFocus()
        if action.enabled():
            is_on = action.release and action.checked and action.checked()
            (action.release if is_on and action.release else action.handler)()
        # Qt has ticked or unticked it by itself, which the model may not agree with.
        self._states[action.id] = self._states[action.id][0], True, self.actions[action.id].isChecked()
        self._workspace.changed.emit()

    def _keys_changed(self) -> None:
        self._apply_keys()
        self._states.clear()
        self.refresh()
        self._workspace.save_settings()

    def _apply_keys(self) -> None:
        for id, action in self.table.items():
            key = self.key_of(id)
            keys = (
                [] if action.release or (self._typing and "Ctrl" not in key) else [key, *_ALSO.get(key, ())]
            )
            self.actions[id].setShortcuts([QKeySequence(each) for each in keys if each])

    def _focus_changed(self) -> None:
        """Enter, Escape and the arrows belong to a field while it is typed in."""
        if (typing := isinstance(QApplication.focusWidget(), QLineEdit | QAbstractSpinBox)) != self._typing:
            self._typing = typing
            self._apply_keys()


# The same key as people expect to find it on other keyboards.
_ALSO = {"Return": ("Enter",), "Del": ("Ctrl+Backspace",), "+": ("=",), "Ctrl+Shift+Z": ("Ctrl+Y",)}
