"""The Analyze tab: running a model, its probabilities, and its findings to review."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QProgressBar, QWidget

from algorithms.errors import Refused, explain
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import STATUS_MEANINGS, STATUS_TITLES, Result, Status
from viewer.formats.series import Series
from viewer.model.document import Document
from viewer.model.wording import STALE, plural, review_text
from viewer.model.work import Segment
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.panels.findings import FindingsPanel
from viewer.ui.panels.probabilities import ProbabilityTable


class ResultsPanel(QWidget):
    def __init__(self, workspace: Workspace, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._workspace, self._analysis = workspace, workspace.analysis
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

        self.findings = FindingsPanel(workspace, actions)
        self.offer = w.button("", self._take_offer, "link")
        self.examine = w.action_button(actions["tool.examine"], "Examine a spot")
        self.organs, self.sizes = (
            w.button("", actions["organs"].trigger, "link"),
            w.label(role="muted", wrap=True),
        )

        reports = (
            w.action_button(actions["copy_report"], "Copy as text"),
            w.action_button(actions["report"], "Report…"),
        )
        self._reporting = w.frame(w.row(*reports, None, spacing=2))

        parts: tuple[w.Part, ...] = (
            self.task,
            w.row(self.method, self.run),
            self.offer,
            self._running,
            self._card,
            self.warnings,
        )
        layout = w.column(
            *parts,
            self.findings,
            *self.tables.values(),
            w.row(self.examine, None, self.organs),
            self._reporting,
            None,
            self.sizes,
            self._notes,
            margin=12,
            spacing=8,
        )
        layout.setStretchFactor(self.findings, 100)
        self.setLayout(layout)

    def refresh(self) -> None:
        analysis, document = self._analysis, self._workspace.document
        task, job = TASKS[analysis.task], document and analysis.job(document)
        methods = list(task.methods)
        w.show_items(self.task, [each.title for each in TASKS.values()], list(TASKS).index(task.name))
        titles = [method.title for method in task.methods.values()]
        titles += [f"Yours: {own.name}"] if (own := analysis.own_model) else []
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

        self.findings.refresh()
        self.examine.setVisible(bool(document) and not task.by_slice)
        self.organs.setVisible(bool(document and task.organs))
        self.organs.setText(task.organs.title if task.organs else "")
        sizes = result.organs_ml.items() if result else ()
        w.show_text(self.sizes, " · ".join(f"{name} {size / 1000:.1f} L" for name, size in sizes))
        offered = self._offered()
        self.offer.setVisible(bool(offered))
        if offered:
            self.offer.setText(
                w.literal(f"Analyze {offered[0].description[:26] or 'the better series'} instead")
            )
            self.offer.setToolTip(offered[1])
        shown = document.volume.warnings if document else ()
        stale = bool(result and analysis.is_stale(result.task, result.method, result.model))
        warnings = [
            *[STALE] * stale,
            *(text for text in (result.warnings if result else ()) if text not in shown),
        ]
        w.show_text(self.warnings, "\n".join(warnings))
        self._reporting.setVisible(bool(result))
        self._notes.setToolTip(
            w.tooltip(f"Why this series: {result.chosen_because}") if result and result.chosen_because else ""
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
            said = (selected := self._workspace.editor.segment) and selected.proposal
            if said and said.task == result.task and not TASKS[said.task].by_slice:
                here = said.probabilities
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
        if problem and not result:
            self.meaning.setText(explain(problem, naming=False))
        elif status != Status.FLAGGED:
            self.meaning.setText(STATUS_MEANINGS[status])
        elif not findings:
            self.meaning.setText(f"{STATUS_MEANINGS[status]} There is no outline for it.")
        else:
            self.meaning.setText(review_text(findings))

    def _offered(self) -> tuple[Series, str] | None:
        document = self._workspace.document
        return (
            self._analysis.better_series(self._workspace.library.study_of(document.series))
            if document
            else None
        )

    def _take_offer(self) -> None:
        if offered := self._offered():
            self._workspace.shelf.show(offered[0])
            self._workspace.shelf.when_editable(self._analysis.run)

    def _choose_task(self, index: int) -> None:
        self._analysis.choose_task(list(TASKS)[index])
        self._workspace.changed.emit()

    def _choose_method(self, index: int) -> None:
        if index < len(methods := list(TASKS[self._analysis.task].methods)):
            self._analysis.choose_method(methods[index])
        elif own := self._analysis.own_model:
            self._analysis.load_model(own)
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
