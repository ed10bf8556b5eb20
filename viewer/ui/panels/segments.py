"""The Segments tab: the list, the selected segment's figures, and how painting treats the others."""

from __future__ import annotations

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from viewer.model.painting import Mode, Rule
from viewer.model.summaries import Measured
from viewer.model.tools.by_value import ValueTool
from viewer.model.wording import size_text, statistics_lines
from viewer.model.work import Segment
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.menus import Menus
from viewer.ui.panels.item_list import Cell, ItemList, Row
from viewer.ui.panels.tool_options import ToolOptions

VISIBLE, LOCKED = 2, 3


class SegmentsPanel(QWidget):
    def __init__(self, workspace: Workspace, menus: Menus) -> None:
        super().__init__()
        actions, menu = menus.actions, menus.menus["Segment"]
        self._workspace, self._editor, operations = workspace, workspace.editor, workspace.operations
        self.options = ToolOptions(workspace, lambda name: menus.title_of(f"tool.{name}"))
        self.list = ItemList(3)
        self.list.picked.connect(self._picked)
        self.list.renamed.connect(self._editor.rename)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(lambda place: self._show_menu(menu, place))
        self.figures = w.label(role="muted", wrap=True)
        self._empty = w.label(
            "No segments yet. Paint with the brush, grow a region, or run a model.", "muted", wrap=True
        )

        self.rule = w.choice([], self._choose_rule)
        self.rule.setToolTip("Hidden and locked segments never change.")
        self._rules: list[Rule] = []
        self.distance = w.number(
            0.1, 50, 1, lambda value: setattr(operations, "millimetres", value), step=0.5
        )
        more = menus.menu_button("Segment", "dots-horizontal")
        buttons = [w.action_button(actions[name]) for name in ("jump", "colour", "filled", "delete_segment")]
        reshaping = [
            w.button(name.split("_")[0].capitalize(), actions[name].trigger)
            for name in ("grow", "shrink", "smooth_segment")
        ]
        self._reshaping = w.frame(w.row(*reshaping, self.distance, spacing=4))

        top = w.row(w.action_button(actions["new_segment"], "New"), None, *buttons, more, spacing=0)
        parts = self.options, top, self._empty, self.list, self.figures, self._reshaping
        layout = w.column(*parts, w.row(w.label("Painting"), self.rule), margin=12)
        layout.setStretchFactor(self.list, 1)
        self.rule.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setLayout(layout)

    def refresh(self) -> None:
        document, selected = self._editor.document, self._editor.segment
        segments = [segment for segment in document.work.segments if not segment.rejected] if document else []
        self.options.refresh()
        self._empty.setVisible(not segments)
        self.list.show_rows([self._row(segment) for segment in segments], selected.id if selected else None)
        measured = self._workspace.summaries.of(selected) if selected else None
        w.show_text(self.figures, _figures(selected, measured) if selected and measured else "")
        self._reshaping.setEnabled(bool(selected and selected.editable))
        w.show_value(self.distance, self._workspace.operations.millimetres, suffix=f" {self._editor.unit}")

        modes = [mode for mode in Mode if mode != Mode.INSIDE]
        self._rules = [*map(Rule, modes), *(Rule(Mode.INSIDE, segment.id) for segment in segments)]
        if self._editor.rule not in self._rules:
            self._editor.rule = Rule(self._workspace.settings.painting)
        titles = [*map(str, modes), *(f"{Mode.INSIDE} {segment.name}" for segment in segments)]
        w.show_items(self.rule, titles, self._rules.index(self._editor.rule))

    def _row(self, segment: Segment) -> Row:
        measured = self._workspace.summaries.of(segment)
        cells = (
            Cell(size_text(measured.summary) if measured else ""),
            Cell(icon="eye-outline", tip="Hide")
            if segment.visible
            else Cell("", "eye-off-outline", "faint", "Show"),
            Cell("", "lock", "warning", "Unlock")
            if segment.locked
            else Cell("", "lock-open-variant-outline", "faint", "Lock"),
        )
        return Row(segment.id, segment.name, cells, segment.colour, segment.filled, not segment.visible)

    def _picked(self, id: str, column: int) -> None:
        if not ((document := self._editor.document) and (segment := document.work.segment(id))):
            return
        if column == VISIBLE:
            self._editor.toggle("visible", segment)
        elif column == LOCKED:
            self._editor.toggle("locked", segment)
        else:
            document.select(id)
        self.refresh()

    def _show_menu(self, menu: QMenu, place: QPoint) -> None:
        if (item := self.list.itemAt(place)) and self._editor.document:
            self._editor.document.select(item.data(0, Qt.ItemDataRole.UserRole))
        menu.popup(self.list.viewport().mapToGlobal(place))

    def _choose_rule(self, index: int) -> None:
        self._editor.rule = self._rules[index]
        self._workspace.save_settings()
        if isinstance(tool := self._workspace.tools.current, ValueTool):
            tool.update()


def _figures(segment: Segment, measured: Measured) -> str:
    summary = measured.summary
    size = [size_text(summary)]
    if summary.diameters_mm and summary.voxels:
        size.append("{:.1f} × {:.1f} mm".format(*summary.diameters_mm))
    lines = [" · ".join([*size, f"value {segment.value}"])]
    if summary.values:
        lines.append(", from ".join(statistics_lines(summary.values, measured.volume)))
    if measured.dice is not None and measured.dice < 1:
        lines.append(f"Against the model: Dice {measured.dice:.2f}, volume {measured.volume_change:+.0%}")
    return "\n".join(lines)
