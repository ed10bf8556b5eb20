"""All actions in order. Menus, the toolbar, the list of keys and rebinding are made from them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from viewer.model.views import Layout
from viewer.ui.actions.editing import analyze_menu, segment_menu, tools_menu
from viewer.ui.actions.files import edit_menu, file_menu, help_menu
from viewer.ui.actions.viewing import go_menu, view_menu
from viewer.ui.menus import Action

if TYPE_CHECKING:
    from viewer.ui.main_window import MainWindow

TOOLBAR: tuple[str | tuple[str, str], ...] = (
    *("browser", "side", "open_folder", "", "undo", "redo", "", "walk", "copy_view", ""),
    *("tool.read", "tool.crosshair", "tool.pan", "tool.zoom", "tool.tilt", ""),
    *(
        ("View/Window", "contrast-box"),
        ("View/Plane", "axis-arrow"),
        ("View/Slab", "layers-triple-outline"),
        "play",
        "reset",
        "",
    ),
    *(f"layout.{layout}" for layout in Layout),
    *("surfaces", "link_scrolling", ""),
    *("tool.length", "tool.diameters", "tool.angle", "tool.ellipse", "tool.region", ""),
    *("tool.brush", "tool.eraser", "tool.lasso", "tool.fill", "tool.grow", "tool.threshold", "tool.fcm"),
)


def action_table(window: MainWindow) -> Iterator[Action]:
    for part in (file_menu, edit_menu, view_menu, go_menu, tools_menu, segment_menu, analyze_menu, help_menu):
        yield from part(window)
