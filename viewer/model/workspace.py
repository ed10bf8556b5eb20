"""One window's state: it makes the parts, and passes on what each has to tell the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from psygnal import Signal

from algorithms.errors import InputError
from viewer.formats.series import Series
from viewer.jobs.lanes import Job, Jobs
from viewer.jobs.warm_up import load_model
from viewer.model.alignment import Alignment
from viewer.model.analysis import Analysis
from viewer.model.backlog import Backlog
from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.exchange import Exchange
from viewer.model.library import Library
from viewer.model.message import Message
from viewer.model.navigator import Navigator
from viewer.model.operations import Operations
from viewer.model.painting import Mode
from viewer.model.pane import OBLIQUE
from viewer.model.reporter import Reporter
from viewer.model.settings import Settings
from viewer.model.shelf import Shelf
from viewer.model.summaries import Summaries
from viewer.model.tools.toolbox import Toolbox
from viewer.model.views import Views
from viewer.model.work import State


class Workspace:
    told = Signal(Message)
    hinted = Signal(str)
    changed = Signal()
    """Anything that the panels and menus show may have changed."""

    def __init__(self, device: str = "auto") -> None:
        self.settings, self.jobs = Settings.load(), Jobs()
        self.library, self.views = Library(self.jobs, self.settings.by_suspicion), Views(self.settings)
        self.editor = Editor(self.views, self.jobs, self.hinted.emit)
        self.operations, self.summaries = Operations(self.editor), Summaries(self.jobs)
        self.analysis = Analysis(self.editor, device, self.told.emit)
        self.alignment = Alignment(self.editor)
        self.exchange = Exchange(self.editor, self.told.emit)
        self.tools = Toolbox(self.editor, self.operations, self.analysis)
        self.device_name = ""
        self._warm: set[str] = set()
        self.shelf = Shelf(self.editor, self.library)
        self.navigator = Navigator(self.editor, self.library, self.shelf, self.exchange, self.told.emit)
        self.backlog = Backlog(self.editor, self.library, self.analysis, self.shelf.documents)
        self.reporter = Reporter(self.editor, self.analysis, self.exchange, self.told.emit)

        self.shelf.adopted.connect(self._follow)
        self.navigator.rearranged.connect(self.save_settings)
        self.analysis.chosen.connect(self.save_settings)
        self.jobs.failed.connect(self._tell_failure)
        self.jobs.changed.connect(self._after_job)
        for signal in (self.views.arranged, self.library.changed, self.tools.changed):
            signal.connect(self._refresh)
        self.views.arranged.connect(self.alignment.restore)
        self.summaries.changed.connect(self._announce)

    @property
    def document(self) -> Document | None:
        return self.views.document

    def complain(self, text: str) -> None:
        self.told.emit(Message(text, is_problem=True))

    def set_plane(self, plane: str) -> None:
        self.views.set_plane(self.views.active, plane)
        if plane == OBLIQUE:
            self.tools.choose("tilt")

    def toggle(self, setting: str) -> None:
        setattr(self.settings, setting, not getattr(self.settings, setting))
        if self.document:
            self.views.follow_cursor(self.document)
            self.views.follow_zoom(self.views.active)
            self.views.set_window(self.views.active, self.views.active.window)
        self.save_settings()

    def toggle_order(self) -> None:
        self.library.toggle_order()
        self.settings.by_suspicion = self.library.by_suspicion
        self.save_settings()

    def forget(self, study: Sequence[Series]) -> None:
        for series in study:
            self.shelf.remove(series)
        self.alignment.forget(study)
        self.library.forget(study)

    def warm_up(self) -> None:
        """Load the model for the active series, and from now on that of each that becomes active."""

        def named(name: str) -> None:
            self.device_name = name

        if (task := self.analysis.task) not in self._warm:
            self._warm.add(task)
            work = partial(load_model, task, self.analysis.device)
            self.jobs.algorithms.submit(
                Job("Loading the model", work, named, key=("warm up", task), quiet=True)
            )

    def save_settings(self) -> None:
        self.settings.brush_diameter = self.tools.tip.diameter
        # The segment to stay inside is of one series.
        if self.editor.rule.mode != Mode.INSIDE:
            self.settings.painting = self.editor.rule.mode
        copy = self.settings.copy()
        self.jobs.saving.submit(Job("Saving the settings", lambda _: copy.save(), key="settings", quiet=True))
        self.views.changed.emit()
        self.changed.emit()

    def finish_saving(self) -> list[Document]:
        """Wait for every autosave, and try the failed ones again. Returns those whose work would be lost."""
        self.tools.current.release_all()
        for document in self.shelf.documents.values():
            document.settle()
        self.jobs.wait(lanes=(self.jobs.saving, self.jobs.exporting))
        return [document for document in self.shelf.documents.values() if document.is_at_risk]

    def close(self) -> None:
        self.backlog.stop()
        self.finish_saving()
        self.jobs.close()

    def _follow(self, document: Document) -> None:
        document.noted.connect(self._tell)
        document.cursor_moved.connect(lambda: self._moved(document))
        for signal in (document.work_changed, document.image_changed):
            signal.connect(self._redraw)
        document.opened.connect(lambda: self._opened(document))
        document.settled.connect(lambda: self._settled(document))

    def _opened(self, document: Document) -> None:
        """A study opens on what there is to review, or else on the work that is in progress."""

        def show() -> None:
            if document.work.state == State.TO_DO and not document.has_moved:
                self.analysis.show_first_finding(document)

        def resume() -> None:
            work = document.work
            if (
                work.state == State.IN_PROGRESS
                and document is self.editor.document
                and not document.has_moved
            ):
                waiting = [each for each in work.segments if each.undecided] + list(work.segments[::-1])
                if segment := next((each for each in waiting if each.shown and each.voxels), None):
                    self.editor.jump(segment.id)

        self.backlog.take_from_batch(document, show)
        self.shelf.when_editable(show)
        self.shelf.when_editable(resume)

    def _moved(self, document: Document) -> None:
        self.views.follow_cursor(document)
        self.tools.current.cursor_moved()

    def _settled(self, document: Document) -> None:
        if document.has_saved_work:
            self.library.worklist.note_work(document.series, document.work)
        self.changed.emit()

    def _redraw(self) -> None:
        self.views.changed.emit()
        self._refresh()

    def _refresh(self) -> None:
        self.tools.follow(self.editor.document)
        self.summaries.follow(self.editor.document)
        self.changed.emit()

    def _tell(self, message: Message) -> None:
        self.told.emit(message)

    def _tell_failure(self, job: Job, error: Exception) -> None:
        message = Message.of(error, f"{job.title} failed.")
        # A lost edit or a file that was not written must be seen, wherever the user has gone since.
        is_refusal = isinstance(error, InputError) and job.lane in (self.jobs.tools, self.jobs.algorithms)
        self.told.emit(replace(message, passes=is_refusal))

    def _announce(self) -> None:
        self.changed.emit()

    def _after_job(self) -> None:
        if not self.shelf.is_opening:
            self.shelf.tidy()
            self.tools.follow(self.editor.document)
            self.alignment.restore()
            self.shelf.call_waiting()
            if self._warm:
                self.warm_up()
        self.backlog.go_on()
        self.changed.emit()
