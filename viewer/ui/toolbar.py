"""The toolbar. In a narrow window it sheds what the mouse or a menu does as well, and keeps the tools."""

from __future__ import annotations

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QToolBar

from viewer.model.views import Layout
from viewer.ui import widgets as w
from viewer.ui.menus import Menus

# Action ids, "" for a gap, and (menu, icon) pairs.
ITEMS: tuple[str | tuple[str, str], ...] = (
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
# In the order in which they go.
SPARE = (
    *("tool.pan", "tool.zoom", "tool.crosshair", "tool.tilt", "open_folder", "copy_view", "play", "reset"),
    *("tool.region", "tool.angle", "layout.grid", "link_scrolling", "surfaces", "tool.ellipse"),
)


class ToolBar(QToolBar):
    def __init__(self, menus: Menus) -> None:
        super().__init__("Tools", movable=False, iconSize=QSize(20, 20))
        self.setObjectName("tools")
        self._places: dict[str, QAction] = {}
        for item in ITEMS:
            if isinstance(item, tuple):
                self.addWidget(menus.menu_button(*item))
            elif item:
                # A button of its own, since hiding the action would take it from its menu too.
                button = w.action_button(menus.actions[item])
                button.setIconSize(self.iconSize())
                self._places[item] = self.addWidget(button)
            else:
                self.addSeparator()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        spare = [self._places[name] for name in SPARE]
        each = self.widgetForAction(spare[0]).sizeHint().width() + 1
        lacking = (
            self.sizeHint().width() + each * sum(not place.isVisible() for place in spare) - self.width()
        )
        for number, place in enumerate(spare):
            place.setVisible(number * each >= lacking)
