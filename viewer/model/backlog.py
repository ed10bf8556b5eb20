"""Analyze all: the listed studies, one after another, whenever the user has nothing else for the model."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from algorithms.errors import explain
from algorithms.imaging.geometry import Geometry
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import Status
from algorithms.progress import Progress
from viewer.formats.series import Series
from viewer.jobs.lanes import Job
from viewer.jobs.triage import FAILED, Outcome, Triage, Verdict
from viewer.model.analysis import Analysis
from viewer.model.autosave import Autosave
from viewer.model.batch_output import PROJECT_FILE, Record
from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.findings import with_run, work_of
from viewer.model.library import Library
from viewer.model.message import Message
from viewer.model.stored_work import read_work
from viewer.model.wording import plural
from viewer.model.work import Work


class Backlog:
    def __init__(
        self, editor: Editor, library: Library, analysis: Analysis, documents: Mapping[str, Document]
    ) -> None:
        self._editor, self._jobs, self._library = editor, editor.jobs, library
        self._analysis, self._documents, self._worklist = analysis, documents, library.worklist
        self._waiting: deque[list[Series]] = deque()
        self._listed, self._total = True, 0
        self._job: Job | None = None
        self._arrived: list[tuple[Series, str, Work]] = []
        """Results for series that are being opened, each with the fingerprint that it is of."""

    @property
    def is_running(self) -> bool:
        return bool(self._waiting) or not self._listed

    def start(self) -> None:
        self._listed = False
        self.go_on()

    def stop(self) -> None:
        self._waiting.clear()
        self._listed, self._job = True, None
        self._jobs.cancel(self)

    def go_on(self) -> None:
        """After any job."""
        arrived, self._arrived = self._arrived, []
        for each in arrived:
            self._keep(*each)
        if self._job and self._job.cancelled.is_set() and not self._job.gave_way:
            self.stop()
        if not self._listed and not self._jobs.find("scan"):
            self._listed, self._waiting = True, deque(self._library.studies())
            self._total = len(self._waiting)
        if self._waiting and not any(job.lane is self._jobs.algorithms for job in self._jobs.active):
            self._submit(self._waiting[0])

    def take_from_batch(self, document: Document, then: Callable[[], object]) -> None:
        """Those results of an opened batch that are of these very voxels. It asks before it replaces one."""

        def keep(run: Work) -> None:
            self._keep(document.series, document.fingerprint, run)
            then()

        def take(record: Record) -> None:
            read = partial(_read_run, record.folder, document.fingerprint, document.geometry)
            self._jobs.tools.submit(Job("Opening the batch's result", read, keep, quiet=True))

        for record in self._worklist.batch_records.get(document.fingerprint, []):
            own = document.work.result(record.verdict.task)
            if record.verdict.model and not own:
                take(record)
            elif own and record.verdict.model not in ("", own.model):
                choices: dict[str, Callable[[], object]] = {
                    "Use the batch's": partial(take, record),
                    "Keep this one": lambda: None,
                }
                text = "This series has a result from another model than the batch's."
                document.noted.emit(Message(text, choices=choices, about=document))

    def _submit(self, study: list[Series]) -> None:
        analysis, post = self._analysis, self._jobs.post
        current = {
            series: [
                each
                for each in self._worklist.verdicts.get(series.key, [])
                if each.model and not analysis.is_stale(each.task, each.method, each.model)
            ]
            for series in study
        }
        triage = Triage(
            study, {task: analysis.choice(task) for task in TASKS}, analysis.device, current.__getitem__
        )
        done, total = self._total - len(self._waiting), self._total
        title = f"Analyzing study {done + 1:,} of {total:,}"

        def work(progress: Progress) -> None:
            for outcome in triage.outcomes(progress.part(done / total, (done + 1) / total, title).as_one()):
                result = outcome.result
                post(
                    partial(self._note, outcome, work_of(result) if result and result.probabilities else None)
                )

        def finished(_: object) -> None:
            self._waiting.popleft()
            if not self._waiting:
                self._announce()

        def failed(error: Exception) -> None:
            self._worklist.note_verdict(study[0], Verdict(FAILED, explain(error, naming=False)))
            finished(None)

        self._job = Job(title, work, finished, failed, self, gives_way=True)
        self._jobs.algorithms.submit(self._job)

    def _note(self, outcome: Outcome, run: Work | None) -> None:
        if outcome.series.key in self._worklist.forgotten:
            return
        if run and outcome.result:
            self._keep(outcome.series, outcome.result.fingerprint, run)
        else:
            self._worklist.note_verdict(outcome.series, outcome.verdict)

    def _keep(self, series: Series, fingerprint: str, run: Work) -> None:
        """In the open series, as an undo step, or else in its autosave."""
        labels, document = self._editor.views.settings.labels, self._documents.get(series.key)
        if document and (document.is_loading or (document.provisional and self._jobs.find("scan"))):
            self._arrived.append((series, fingerprint, run))
            return
        if document and document.is_editable and document.fingerprint == fingerprint:
            document.edit("Analyze", lambda work: with_run(work, run, labels))
            return

        def store(_: Progress) -> Work:
            autosave = Autosave(series, fingerprint)
            autosave.save(work := with_run(autosave.restored, run, labels))
            return work

        # Series are opened in this lane too, so none can read its autosave between the two steps.
        self._jobs.reading.submit(
            Job("Keeping the result", store, partial(self._worklist.note_work, series), quiet=True)
        )

    def _announce(self) -> None:
        def tell(_: None) -> None:
            verdicts = [self._worklist.verdict_of(study) for study in self._library.studies()]
            flagged = sum(each.status == Status.FLAGGED for each in verdicts)
            unseen = sum(each.urgency[0] == 2 for each in verdicts)
            self._editor.hint(
                f"Analyzed all: {plural(flagged, 'result')} flagged, {unseen:,} incomplete or not assessed."
            )

        # The last result is still on its way through that lane.
        self._jobs.reading.submit(Job("Keeping the result", lambda _: None, tell, quiet=True))


def _read_run(folder: Path, fingerprint: str, geometry: Geometry, _: Progress) -> Work:
    return read_work(folder / PROJECT_FILE, fingerprint, geometry).work
