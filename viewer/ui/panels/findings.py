"""A task's findings to review, what is known of the selected one, and how many candidates are shown."""

from __future__ import annotations

import math
from collections.abc import Mapping

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.task import Task
from viewer.model.wording import finding_text, percent, plural, size_text
from viewer.model.work import Review, Segment
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.panels.item_list import Cell, ItemList, Row

_MARKS = {
    Review.UNDECIDED: Cell(icon="circle-outline", tint="faint", tip="Not yet reviewed"),
    Review.ACCEPTED: Cell(icon="check", tint="good", tip="Accepted"),
    Review.REJECTED: Cell(icon="close", tint="alarm", tip="Rejected"),
}
# The slider runs evenly in log odds, from about 98% on the left to 2% on the right.
NOTCHES, NOTCH_LOGIT = 20, 0.2


class FindingsPanel(QWidget):
    def __init__(self, workspace: Workspace, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._workspace, editor = workspace, workspace.editor
        self.list, self._heading, self._ranking = ItemList(3), w.label(role="heading"), w.label(role="small")
        self.list.picked.connect(lambda id, _: editor.jump(id))
        self.list.renamed.connect(editor.rename)
        self.details = w.label(role="muted", wrap=True)
        review = [
            w.action_button(actions[name], name.capitalize()) for name in ("accept", "reject", "relabel")
        ]
        self._heat = w.action_button(actions["heat"])
        self._listed = w.frame(
            w.column(
                w.row(self._heading, None, self._ranking),
                self.list,
                self.details,
                w.row(*review, None, self._heat, spacing=2),
                spacing=4,
            )
        )
        self.sensitivity, self.cutoff = w.slider(-NOTCHES, NOTCHES, self._slide), w.label(role="small")
        self.sensitivity.setToolTip(
            "More sensitive finds more, with more false marks. Reviewed findings stay."
        )
        self.sensitivity.sliderReleased.connect(self._release)
        self._drag = object()
        self._sliding = w.frame(
            w.column(w.row(w.label("Sensitivity", "muted"), self.sensitivity), self.cutoff, spacing=0)
        )
        layout = w.column(self._sliding, self._listed, spacing=8)
        layout.setStretchFactor(self._listed, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        document, task = self._workspace.document, TASKS[self._workspace.analysis.task]
        findings = document.work.findings(task.name) if document else []
        shortlist = document.work.shortlist(task.name) if document else None
        self.setVisible(bool(findings or shortlist))
        self._listed.setVisible(bool(findings))
        self._sliding.setVisible(bool(shortlist))
        self._heat.setVisible(task.by_slice)
        self._heading.setText(plural(len(findings), "finding").upper())
        self._ranking.setText(
            f"by chance of being {task.classes[task.ranked_by].lower()}"
            if task.ranked_by
            else f"by chance of any {task.concept[1].lower()}"
        )
        self.list.show_rows(
            [self._row(each, task) for each in findings], document.selected if document else None
        )

        selected = self._workspace.editor.segment
        measured = self._workspace.summaries.of(selected) if selected and selected in findings else None
        said = selected and selected.proposal
        w.show_text(self.details, finding_text(said, measured.summary) if measured and said else "")
        if shortlist:
            hidden = sum(
                task.suspicion(each.probabilities) < shortlist.cutoff for each in shortlist.proposals
            )
            self.cutoff.setText(
                f"Marks from {percent(shortlist.cutoff)} likely · {plural(hidden, 'weaker candidate')} hidden"
            )
            w.show_value(self.sensitivity, round(math.log(1 / shortlist.cutoff - 1) / NOTCH_LOGIT))

    def _row(self, finding: Segment, task: Task) -> Row:
        assert finding.proposal
        said, measured = finding.proposal, self._workspace.summaries.of(finding)
        probability = Cell(percent(task.rank(said.probabilities)), tip="The model's probability")
        if doubt := next((tag for tag in said.tags if tag.startswith("probably ")), None):
            probability = Cell(
                f"{doubt.split()[-1]}?", tint="warning", tip=f"{doubt.capitalize()}, by its values"
            )
        size = size_text(measured.summary) if measured else ""
        if measured and measured.summary.diameters_mm and not task.by_slice:
            size = f"{measured.summary.diameters_mm[0]:.0f} mm"
        return Row(
            finding.id,
            finding.name,
            (Cell(size), probability, _MARKS[said.review]),
            finding.colour,
            dim=finding.rejected,
        )

    def _slide(self, notch: int) -> None:
        gesture = self._drag if self.sensitivity.isSliderDown() else None
        self._workspace.analysis.set_cutoff(1 / (1 + math.exp(notch * NOTCH_LOGIT)), gesture)

    def _release(self) -> None:
        self._drag = object()
        if document := self._workspace.document:
            document.settle()
