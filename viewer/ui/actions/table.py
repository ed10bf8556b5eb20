"""All actions in order. Menus, the toolbar, the list of keys and rebinding are made from them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from viewer.ui.actions.editing import analyze_menu, segment_menu, tools_menu
from viewer.ui.actions.files import edit_menu, file_menu, help_menu
from viewer.ui.actions.viewing import go_menu, view_menu
from viewer.ui.menus import Action

if TYPE_CHECKING:
    from viewer.ui.main_window import MainWindow


def action_table(window: MainWindow) -> Iterator[Action]:
    for part in (file_menu, edit_menu, view_menu, go_menu, tools_menu, segment_menu, analyze_menu, help_menu):
        yield from part(window)
