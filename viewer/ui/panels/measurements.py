"""The Measure tab."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.panels.item_list import Cell, ItemList, Row
from viewer.ui.view.graphics import figures_of


class MeasurementsPanel(QWidget):
    def __init__(self, workspace: Workspace, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._editor = workspace.editor
        self.list = ItemList(1)
        self.list.picked.connect(lambda id, _: self._editor.jump_to_measurement(id))
        self.list.renamed.connect(self._editor.rename)
        self.figures = w.label(role="muted", wrap=True)
        self._empty = w.label(
            "No measurements yet. Choose a tool above, and draw on the image.", "muted", wrap=True
        )
        tools = [
            w.action_button(actions[f"tool.{name}"])
            for name in ("length", "diameters", "angle", "ellipse", "region")
        ]
        export = w.action_button(actions["export_measurements"], "Export as CSV")
        self._delete = w.action_button(actions["delete"])
        self.setLayout(
            w.column(
                w.row(*tools, None, self._delete, spacing=0),
                self._empty,
                self.list,
                self.figures,
                w.row(export, None),
                margin=12,
            )
        )

    def refresh(self) -> None:
        document = self._editor.document
        measurements = document.work.measurements if document else ()
        figures = {each.id: figures_of(each, document.volume) for each in measurements if document}
        selected = document.selected_measurement if document else None
        self._empty.setVisible(not measurements)
        # Without a measurement to delete, it would take a segment that this tab does not show.
        self._delete.setVisible(selected in figures)
        self.list.show_rows(
            [Row(each.id, each.name, (Cell(figures[each.id][0], tint="text"),)) for each in measurements],
            selected,
        )
        w.show_text(self.figures, "\n".join(figures.get(selected or "", [])[1:]))
