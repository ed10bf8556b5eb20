"""The Analyze tab: running a model, its probabilities, and its findings to review."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QProgressBar, QWidget

from algorithms.errors import Refused, explain
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import STATUS_TITLES, Result, Status
from viewer.model.document import Document
from viewer.model.wording import percent, plural, size_text
from viewer.model.work import Review, Segment
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.panels.item_list import Cell, ItemList, Row
from viewer.ui.panels.probabilities import ProbabilityTable

_MARKS = {
    Review.UNDECIDED: Cell(icon="circle-outline", tint="faint", tip="Not yet reviewed"),
    Review.ACCEPTED: Cell(icon="check", tint="good", tip="Accepted"),
    Review.REJECTED: Cell(icon="close", tint="alarm", tip="Rejected"),
}
_MEANINGS = {
    Status.FLAGGED: "The model suspects a finding.",
    Status.NOTHING_FLAGGED: "This is not a clearance: the model misses things.",
    Status.INCOMPLETE: "Nothing was flagged, but the model did not see everything.",
    Status.NOT_ASSESSED: "The model was not made for this series, so its silence means nothing.",
}


class ResultsPanel(QWidget):
    def __init__(self, workspace: Workspace, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._workspace, self._analysis, editor = workspace, workspace.analysis, workspace.editor
        self.task = w.choice([task.title for task in TASKS.values()], self._choose_task)
        self.method = w.choice([], self._choose_method)
        self.run = w.button("Analyze", actions["analyze"].trigger, "primary")
        self.run.setFixedWidth(104)
        self.cancel = w.button("Cancel", self._cancel)
        self.stage, self.progress = w.label(role="muted"), QProgressBar(textVisible=False, maximum=1000)
        self._running = w.frame(w.row(w.column(self.stage, self.progress, spacing=3), self.cancel))

        self.status, self.meaning = w.label(role="title"), w.label(wrap=True)
        self.force = w.button("Analyze anyway", lambda: self._analysis.run(force=True), "link")
        self.worst = w.button("Go to the most suspicious slice", actions["worst_slice"].trigger, "link")
        self._card = w.frame(
            w.column(self.status, self.meaning, self.force, self.worst, margin=10, spacing=2), "card"
        )
        self.tables = {name: ProbabilityTable(task) for name, task in TASKS.items()}
        self.warnings, self._notes = w.label(role="warning", wrap=True), w.label(role="small", wrap=True)

        self.findings, self._heading = ItemList(3), w.label(role="heading")
        self.findings.picked.connect(lambda id, _: editor.jump(id))
        self.findings.renamed.connect(editor.rename)
        review = [
            w.action_button(actions[name], name.capitalize()) for name in ("accept", "reject", "relabel")
        ]
        self._findings = w.frame(
            w.column(
                self._heading,
                self.findings,
                w.row(*review, None, w.action_button(actions["heat"]), spacing=2),
                spacing=4,
            )
        )

        parts: tuple[w.Part, ...] = (
            self.task,
            w.row(self.method, self.run),
            self._running,
            self._card,
            self.warnings,
            *self.tables.values(),
        )
        layout = w.column(*parts, self._findings, None, self._notes, margin=12, spacing=8)
        layout.setStretchFactor(self._findings, 100)
        self.setLayout(layout)

    def refresh(self) -> None:
        analysis, document = self._analysis, self._workspace.document
        task, job = TASKS[analysis.task], document and analysis.job(document)
        methods = list(task.methods)
        w.show_items(self.task, [each.title for each in TASKS.values()], list(TASKS).index(task.name))
        titles = [method.title for method in task.methods.values()] + ["Your model"] * bool(analysis.model)
        w.show_items(
            self.method,
            titles,
            len(methods) if analysis.model else methods.index(analysis.method or methods[0]),
        )
        self.method.setToolTip(task.methods[analysis.method or methods[0]].about)
        self.run.setEnabled(document is not None and not job)
        self._running.setVisible(bool(job))
        self.show_progress()

        result = document.work.result(task.name) if document else None
        problem = document.refusals.get(task.name) if document else None
        findings = document.work.findings(task.name) if document else []
        w.set_role(self.run, "" if result else "primary")
        self._show_status(result, problem, findings)
        for name, table in self.tables.items():
            table.setVisible(bool(result) and name == task.name)
        self.show_slice()

        self._findings.setVisible(bool(findings))
        self._heading.setText(plural(len(findings), "finding").upper())
        self.findings.show_rows(
            [self._row(each) for each in findings], document.selected if document else None
        )
        shown = document.volume.warnings if document else ()
        w.show_text(
            self.warnings, "\n".join(text for text in result.warnings if text not in shown) if result else ""
        )
        self._notes.setText("\n".join(_notes(result, task.blind_spots, document)))

    def show_progress(self) -> None:
        if (document := self._workspace.document) and (job := self._analysis.job(document)):
            self.stage.setText(job.stage or "Waiting to start")
            self.progress.setValue(round(1000 * job.fraction))

    def show_slice(self) -> None:
        if (document := self._workspace.document) and (result := document.work.result(self._analysis.task)):
            index = round(document.geometry.to_index(document.cursor)[result.slice_axis])
            here = result.slices[index].probabilities if 0 <= index < len(result.slices) else {}
            self.tables[result.task].show_result(result, here)

    def _show_status(self, result: Result | None, problem: Exception | None, findings: list[Segment]) -> None:
        self._card.setVisible(bool(result or problem))
        self.force.setVisible(isinstance(problem, Refused) and not result)
        self.worst.setVisible(
            bool(result and result.status == Status.FLAGGED and result.slices and not findings)
        )
        status = result.status if result else Status.NOT_ASSESSED
        self.status.setText(STATUS_TITLES[status] + " (forced)" * bool(result and result.forced))
        w.set_role(
            self._card, {Status.FLAGGED: "flagged", Status.NOTHING_FLAGGED: "card"}.get(status, "doubtful")
        )
        undecided = sum(finding.undecided for finding in findings)
        if problem and not result:
            self.meaning.setText(explain(problem))
        elif status != Status.FLAGGED:
            self.meaning.setText(_MEANINGS[status])
        elif not findings:
            self.meaning.setText(f"{_MEANINGS[status]} There is no outline for it.")
        else:
            accepted = sum(not finding.rejected for finding in findings)
            reviewed = f"Reviewed: {accepted} accepted, {len(findings) - accepted} rejected."
            self.meaning.setText(
                f"{plural(undecided, 'finding')} not yet reviewed." if undecided else reviewed
            )

    def _row(self, finding: Segment) -> Row:
        assert finding.proposal
        said, measured = finding.proposal, self._workspace.summaries.of(finding)
        probability = Cell(
            percent(said.probabilities[TASKS[said.task].headline]), tip="The model's probability"
        )
        if said.tags:
            probability = Cell(
                f"{said.tags[0].split()[-1]}?",
                tint="warning",
                tip=f"{said.tags[0].capitalize()}, by its values",
            )
        cells = Cell(size_text(measured.summary) if measured else ""), probability, _MARKS[said.review]
        return Row(finding.id, finding.name, cells, finding.colour, dim=finding.rejected)

    def _choose_task(self, index: int) -> None:
        self._analysis.task = list(TASKS)[index]
        self._analysis.choose_method(None)
        self._workspace.views.changed.emit()
        self.refresh()

    def _choose_method(self, index: int) -> None:
        for method in list(TASKS[self._analysis.task].methods)[index : index + 1]:
            self._analysis.choose_method(method)
        self.refresh()

    def _cancel(self) -> None:
        if (document := self._workspace.document) and (job := self._analysis.job(document)):
            self._workspace.jobs.cancel(job.key)


def _notes(result: Result | None, blind_spots: str, document: Document | None) -> list[str]:
    if not (result and document):
        return [blind_spots]
    series = " ".join(filter(None, [document.series.modality, document.series.description])) or "This series"
    few = ["* Too few training examples to trust."] * bool(result.unreliable)
    source = f"{series}, {plural(document.series.slices, 'slice')} · model {result.method} {result.model[:6]}"
    return [
        *few,
        blind_spots,
        f"{source} · {sum(result.seconds.values()):.1f} s",
    ]
