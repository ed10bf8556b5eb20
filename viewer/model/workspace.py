"""One window's state: what is listed, what is open, and the tool in hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from psygnal import Signal

from algorithms.progress import Progress
from viewer.formats.choose import why_empty
from viewer.formats.series import Found, Loading, Series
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
from viewer.model.operations import Operations
from viewer.model.pane import OBLIQUE, Pane
from viewer.model.reporter import Reporter
from viewer.model.settings import Settings
from viewer.model.stored_work import SUFFIX
from viewer.model.summaries import Summaries
from viewer.model.tools.toolbox import Toolbox
from viewer.model.views import Layout, Views
from viewer.model.wording import plural
from viewer.model.work import State

SPARE_BYTES = 512 << 20
SPARE_SERIES = 6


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
        self.documents: dict[str, Document] = {}
        """By series key, the most recently shown last."""
        self.backlog = Backlog(self.editor, self.library, self.analysis, self.documents)
        self.reporter = Reporter(self.editor, self.analysis, self.exchange, self.told.emit)
        self._compared: list[Series] = []
        """What stood side by side before a look at one of them alone."""
        self._when_editable: list[Callable[[], object]] = []

        self.jobs.failed.connect(self.complain)
        self.jobs.changed.connect(self._after_job)
        for signal in (self.views.arranged, self.library.changed, self.tools.changed):
            signal.connect(self._refresh)
        self.summaries.changed.connect(self._announce)

    @property
    def document(self) -> Document | None:
        return self.views.document

    def complain(self, text: str) -> None:
        self.told.emit(Message(text, is_problem=True))

    def open(self, paths: Sequence[Path], add: bool = False) -> None:
        """Images are listed and the first is shown. Masks and projects among the paths go onto it."""
        projects = [path for path in paths if path.suffix.lower() == SUFFIX]
        if not (others := [path for path in paths if path not in projects]):
            for path in projects:
                self.exchange.import_file(path)
            return

        def listed(found: Found) -> None:
            masks = projects + [
                mask.path for mask in found.masks if any(_same(mask.path, path) for path in others)
            ]
            images = [
                series for series in found.series if not any(_same(series.files[0], mask) for mask in masks)
            ]
            onto_current = bool(masks and self.document and not images)
            if not onto_current and not images:
                images, masks = found.series, projects
            if images:
                self._show_listed(images, found, add)
            elif not onto_current:
                self.complain(why_empty(found, others[0]))
                return
            for mask in masks:
                self.when_editable(partial(self.exchange.import_file, mask))

        self.library.scan(others, add, listed)

    def open_mask(self, path: Path) -> None:
        """One that was found in the folder goes onto the series that it fits, and not whichever is open."""
        listed = list(self.library.series)

        def find(_: Progress) -> list[Series]:
            from viewer.formats.masks.choose import series_meant

            return series_meant(path, listed)

        def found(meant: list[Series]) -> None:
            if len(meant) == 1:
                self.show(meant[0])
            self.when_editable(partial(self.exchange.import_file, path))

        self.jobs.tools.submit(Job("Importing the mask", find, found))

    def when_editable(self, call: Callable[[], object]) -> None:
        """Once the series that is being opened has been read. Never, if none opens."""
        self._when_editable.append(call)
        self._after_job()

    def show(self, series: Series, pane: Pane | None = None) -> None:
        pane = pane or self.views.active
        if (known := self.documents.get(series.key)) and _still_serves(known, series):
            self.jobs.cancel((pane, "open"))
            known.series = series
            known.load()
            self._put(known, pane)
            return

        def begun(loading: Loading) -> None:
            self._put(self._adopt(Document(series, loading, self.jobs)), pane)

        # The series that is leaving the pane must not hold up the one that is wanted.
        if pane.document and self.views.layout in (Layout.ONE, Layout.PLANES):
            self.jobs.cancel((pane.document, "load"))
        self.jobs.reading.submit(
            Job("Opening the series", lambda _: series.begin(), begun, key=(pane, "open"))
        )

    def show_beside(self, series: Series) -> None:
        if self.views.layout in (Layout.ONE, Layout.PLANES):
            self.views.set_layout(Layout.PAIR)
        others = [pane for pane in self.views.panes if pane is not self.views.active]
        self.show(series, next((pane for pane in others if not pane.document), others[-1]))

    def set_plane(self, plane: str) -> None:
        self.views.active.set_plane(plane)
        self.views.changed.emit()
        if plane == OBLIQUE:
            self.tools.choose("tilt")

    def toggle(self, setting: str) -> None:
        setattr(self.settings, setting, not getattr(self.settings, setting))
        if self.document:
            self.views.follow_cursor(self.document)
            self.views.follow_zoom(self.views.active)
        self.save_settings()

    def toggle_order(self) -> None:
        self.library.toggle_order()
        self.settings.by_suspicion = self.library.by_suspicion
        self.save_settings()

    def finish_study(self) -> None:
        if undecided := [finding for finding in self.editor.work.findings() if finding.undecided]:
            self.editor.jump(undecided[0].id)
            self.hinted.emit(
                f"{plural(len(undecided), 'finding')} to accept or reject before this study is done."
            )
        else:
            self.editor.set_state(State.DONE)
            self.step_study(1)

    def step_series(self, by: int) -> None:
        if self.document:
            series = self.library.study_of(self.document.series)
            self._step([[each] for each in series], by, "series of this study")

    def step_study(self, by: int) -> None:
        self._step(self.library.studies(), by, "study")

    def set_layout(self, layout: Layout) -> None:
        if len(self.views.documents) > 1:
            self._compared = [document.series for document in self.views.documents]
        self.views.set_layout(layout)
        if self.document:
            self.settings.layouts[_kind(self.document.series)] = layout
            self._fill_panes(self.document.series)
            self.save_settings()

    def forget(self, study: Sequence[Series]) -> None:
        for series in study:
            if document := self.documents.get(series.key):
                self.views.remove(document)
                self._drop(document)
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
        copy = self.settings.copy()
        self.jobs.saving.submit(Job("Saving the settings", lambda _: copy.save(), key="settings", quiet=True))
        self.views.changed.emit()
        self.changed.emit()

    def finish_saving(self) -> list[Document]:
        """Wait for every autosave, and try the failed ones again. Returns those whose work would be lost."""
        self.tools.current.release_all()
        for document in self.documents.values():
            document.settle()
        self.jobs.wait(lanes=(self.jobs.saving, self.jobs.exporting))
        return [document for document in self.documents.values() if document.is_at_risk]

    def close(self) -> None:
        self.backlog.stop()
        self.finish_saving()
        self.jobs.close()

    def _show_listed(self, images: Sequence[Series], found: Found, add: bool) -> None:
        by_key = {series.key: series for series in images}
        chosen = [
            p
            for p in self.views.panes
            if p.document and p.document.provisional and p.document.series.key in by_key
        ]
        for pane in chosen:
            if pane.document and (whole := by_key.get(pane.document.series.key)):
                self.show(whole, pane)
        if not chosen:
            self.show_study(self.library.next_to_read(images), keep_layout=add and self.document is not None)
        if found.skipped:
            self.hinted.emit(
                f"{plural(len(found.skipped), 'file')} could not be used. The study list says why."
            )

    def show_study(self, study: Sequence[Series], keep_layout: bool = False) -> None:
        series = self.library.main_series(study)
        if keep_layout:
            self.show(series, next((pane for pane in self.views.panes if not pane.document), None))
            return
        remembered = self.settings.layouts.get(_kind(series))
        for pane in self.views.all_panes:
            self.jobs.cancel((pane, "open"))
        for document in self.views.documents:
            self.jobs.cancel((document, "load"))
            self.views.remove(document)
        self.views.set_layout(next((each for each in Layout if each == remembered), Layout.ONE))
        self.views.activate(self.views.panes[0])
        self.show(series)
        self._fill_panes(series)

    def _fill_panes(self, series: Series) -> None:
        """Empty panes get the study's other series, and then the same patient's other studies."""
        if self.views.layout not in (Layout.PAIR, Layout.GRID):
            return
        shown = {series.key, *(document.series.key for document in self.views.documents)}
        others = [
            s
            for s in self.library.series
            if s.patient.key == series.patient.key and not s.auxiliary and s.key not in shown
        ]
        others.sort(key=lambda other: other.study.date, reverse=True)
        others.sort(key=lambda other: other.study.key != series.study.key)
        if series in self._compared:
            others = [
                *dict.fromkeys(
                    [s for s in self._compared if s.key not in shown and s in self.library.series] + others
                )
            ]
        empty = [
            pane for pane in self.views.panes if not pane.document and not self.jobs.find((pane, "open"))
        ]
        for pane, other in zip(empty, others, strict=False):
            self.show(other, pane)

    def _step(self, groups: list[list[Series]], by: int, what: str) -> None:
        key = self.document.series.key if self.document else None
        here = next((n for n, group in enumerate(groups) if any(series.key == key for series in group)), -1)
        if not 0 <= here + by < len(groups):
            self.hinted.emit(f"This is the {'last' if by > 0 else 'first'} {what}.")
        elif what == "study":
            self.show_study(groups[here + by])
        else:
            self.show(groups[here + by][0])

    def _adopt(self, document: Document) -> Document:
        if old := self.documents.get(document.series.key):
            self.views.remove(old)
            self._drop(old)
        document.provisional = self.library.is_partial(document.series)
        document.noted.connect(self._tell)
        document.cursor_moved.connect(lambda: self._moved(document))
        for signal in (document.work_changed, document.image_changed):
            signal.connect(self._redraw)
        document.opened.connect(lambda: self._opened(document))
        document.settled.connect(lambda: self._settled(document))
        return document

    def _put(self, document: Document, pane: Pane) -> None:
        self.documents.pop(document.series.key, None)
        self.documents[document.series.key] = document
        self.views.show(document, pane if pane in self.views.panes else None)

    def _drop(self, document: Document) -> None:
        document.close()
        del self.documents[document.series.key]

    def _evict(self) -> None:
        """A few series stay in memory, with their undo history, for going back and forth."""
        busy = {job.key[0] for job in self.jobs.active if isinstance(job.key, tuple)}
        idle = [
            d
            for d in self.documents.values()
            if d not in self.views.documents and d not in busy and d.is_saved
        ]
        while (
            len(idle) > SPARE_SERIES or sum(document.volume.voxels.nbytes for document in idle) > SPARE_BYTES
        ):
            self._drop(idle.pop(0))

    def _opened(self, document: Document) -> None:
        """A study that was analyzed beforehand opens on what there is to review."""

        def show() -> None:
            if document.work.state == State.TO_DO and not document.has_moved:
                self.analysis.show_first_finding(document)

        self.backlog.take_from_batch(document, show)
        self.when_editable(show)

    def _moved(self, document: Document) -> None:
        self.views.follow_cursor(document)
        self.tools.current.cursor_moved()

    def _settled(self, document: Document) -> None:
        if document.has_saved_work:
            self.library.note_work(document.series, document.work)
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

    def _announce(self) -> None:
        self.changed.emit()

    def _after_job(self) -> None:
        if not any(job.lane is self.jobs.reading or job.key == "scan" for job in self.jobs.active):
            for document in self.documents.values():
                document.provisional &= self.library.is_partial(document.series)
            self._evict()
            self.tools.follow(self.editor.document)
            waiting, self._when_editable = self._when_editable, []
            for call in waiting if self.editor.document else []:
                call()
            if self._warm:
                self.warm_up()
        self.backlog.go_on()
        self.changed.emit()


def _still_serves(document: Document, series: Series) -> bool:
    """Files that have been listed again may have changed, and are read again, unless that would lose work."""
    old = document.series
    was_whole = document.provisional and (old.slices, old.phases) == (series.slices, series.phases)
    return old is series or was_whole or not document.is_saved


def _kind(series: Series) -> str:
    return f"{series.modality} {series.acquisition.body_part} {'stack' if series.slices > 1 else 'image'}"


def _same(first: Path, second: Path) -> bool:
    return first.resolve() == second.resolve()
