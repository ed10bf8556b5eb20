"""One open series: its voxels as they arrive, the work on it, and where the user is in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from psygnal import Signal

from algorithms.errors import explain
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume
from algorithms.imaging.windows import Window, first_window
from algorithms.progress import Progress
from viewer.formats.series import Loading, Series
from viewer.jobs.lanes import Job, Jobs
from viewer.model.autosave import Autosave
from viewer.model.history import History
from viewer.model.message import Message
from viewer.model.overlay import Preview
from viewer.model.work import State, Work

PHASES_MEMORY_BYTES = 3 << 30


class Document:
    image_changed = Signal()
    cursor_moved = Signal()
    work_changed = Signal()
    """Also when the selection or the preview changes."""
    settled = Signal()
    """An edit is finished, or the state of saving has changed."""
    opened = Signal()
    """All is read, and earlier work is back."""
    noted = Signal(Message)

    def __init__(self, series: Series, loading: Loading, jobs: Jobs) -> None:
        self.series, self._jobs = series, jobs
        self.geometry: Geometry = loading.volume.geometry
        self.phase = 0
        self._loadings = {0: loading}
        self._complete: set[int] = set()
        self._shown = 0

        middle = np.array(self.geometry.shape) // 2
        self.cursor: np.ndarray = self.geometry.to_patient(middle)
        self._wanted_slice = int(middle[0])
        read = np.flatnonzero(loading.ready)
        nearest = read[np.abs(read - middle[0]).argmin()]
        self.first_window: Window = first_window(loading.volume, loading.volume.voxels[nearest])
        self.window = self.first_window
        """The last one used, for the next view that shows this series."""
        self.own_space = (series.patient.key, self.geometry.frame_of_reference or series.key)
        self.space: object = self.own_space
        """Series with equal spaces scroll together."""
        self.to_space = np.eye(4)

        self.history = History(Work())
        self.selected: str | None = None
        self.selected_measurement: str | None = None
        self.preview: Preview | None = None
        self.task = ""
        """The one that the user chose for this series."""
        self.proposed_tasks: dict[bool, str | None] = {}
        """By whether all had been read."""
        self.heat_task = ""
        """The task whose heat map is shown."""
        self.refusals: dict[str, Exception] = {}
        """By task, why the last analysis gave no result."""
        self.provisional = False
        """The listing that found this series is still running, and may find more of its slices."""
        self.fingerprint = ""
        self.save_error = ""
        self.can_reslice = False
        self._autosave: Autosave | None = None
        self._saved = self._kept = self.work
        self.load()

    @property
    def volume(self) -> Volume:
        """The chosen phase, or the one before while that is on its way."""
        return self._loadings[self._shown].volume

    @property
    def shown_phase(self) -> int:
        return self._shown

    @property
    def ready(self) -> np.ndarray:
        return self._loadings[self._shown].ready

    @property
    def is_open(self) -> bool:
        """All is read, and earlier work is back."""
        return self._autosave is not None

    @property
    def is_editable(self) -> bool:
        """Work is bound to the whole series, so there can be none on a part of it."""
        return self.is_open and not self.provisional

    @property
    def has_planes(self) -> bool:
        """Whether other planes than the acquired one would mean anything."""
        return self.geometry.has_orientation and self.geometry.shape[0] > 1

    @property
    def is_aligned(self) -> bool:
        return self.space != self.own_space or not np.array_equal(self.to_space, np.eye(4))

    @property
    def has_moved(self) -> bool:
        return not np.allclose(self.cursor, self.geometry.to_patient(np.array(self.geometry.shape) // 2))

    @property
    def is_loading(self) -> bool:
        return self._jobs.find((self, "load")) is not None

    @property
    def work(self) -> Work:
        return self.history.work

    @property
    def is_saved(self) -> bool:
        return self._saved is self.work

    @property
    def has_saved_work(self) -> bool:
        return bool(self._autosave and self._autosave.exists)

    @property
    def is_at_risk(self) -> bool:
        """Closing now would lose work: the autosave failed, and no project file holds it either."""
        return bool(self.save_error) and self._kept is not self.work

    def note_kept(self, work: Work) -> None:
        self._kept = work

    @property
    def heat(self) -> Volume | None:
        result = self.work.result(self.heat_task)
        return result.heat if result else None

    def load(self) -> None:
        """Read the rest, or take that up again after a cancel."""
        if self.is_open or self.is_loading:
            return
        loading, series = self._loadings[0], self.series

        def read(progress: Progress) -> tuple[str, Autosave]:
            volume = loading.finish(progress, lambda: self._wanted_slice)
            return volume.fingerprint, Autosave(series, volume.fingerprint)

        self._jobs.reading.submit(Job("Reading the series", read, self._opened, key=(self, "load")))

    def prepare_reslicing(self) -> None:
        def prepare(_: Progress) -> None:
            from algorithms.imaging import reslice

            reslice.prepare(volume)

        def prepared(_: None) -> None:
            self.can_reslice = True
            self.image_changed.emit()

        volume = self.volume
        if not self.can_reslice and not self._jobs.find((self, "reslice")):
            self._jobs.tools.submit(
                Job("Preparing the planes", prepare, prepared, key=(self, "reslice"), quiet=True)
            )

    def move_cursor(self, point: np.ndarray) -> None:
        if not np.array_equal(point, self.cursor):
            self.cursor = point
            if not self.is_open:
                self._wanted_slice = round(self.geometry.to_index(point)[0])
            self.cursor_moved.emit()

    def set_phase(self, phase: int) -> None:
        self.phase = phase % self.series.phases
        if self.phase in self._complete:
            self._shown = self.phase
        elif self.is_open:
            self._read_phase(self.phase)
        self.image_changed.emit()

    def edit(self, title: str, change: Callable[[Work], Work], gesture: object = None) -> None:
        """One undo step. A gesture's edits share one, and it must end with `settle`."""
        if not self.is_editable or (work := change(self.work)) is self.work:
            return
        if work.state == self.work.state == State.TO_DO and work.results == self.work.results:
            work = replace(work, state=State.IN_PROGRESS)
        self.history.record(title, work, gesture)
        self.work_changed.emit()
        if gesture is None:
            self.settle()

    def undo(self) -> None:
        self._travel(self.history.undo)

    def redo(self) -> None:
        self._travel(self.history.redo)

    def cancel(self, gesture: object) -> None:
        self._travel(lambda: self.history.cancel(gesture))

    def select(self, segment: str | None) -> None:
        self.selected, self.selected_measurement = segment, None
        self.work_changed.emit()

    def select_measurement(self, measurement: str | None) -> None:
        self.selected_measurement = measurement
        self.work_changed.emit()

    def show_preview(self, preview: Preview | None) -> None:
        if preview is not self.preview:
            self.preview = preview
            self.work_changed.emit()

    def settle(self) -> None:
        """Save the work as it is now."""
        if self._autosave and (not self.is_saved or self._jobs.find((self, "save"))):
            autosave, work = self._autosave, self.work
            self._jobs.saving.submit(
                Job(
                    "Saving",
                    lambda _: autosave.save(work),
                    lambda _: self._note_saved(work),
                    self._note_unsaved,
                    (self, "save"),
                    quiet=True,
                )
            )
        self.settled.emit()

    def close(self) -> None:
        for job in self._jobs.active:
            if isinstance(job.key, tuple) and job.key[0] is self and job.lane is not self._jobs.saving:
                job.cancel()
        self.preview = None
        # Its listeners hold it, and the collector counts objects and not bytes, so it is long in coming.
        for signal in (self.cursor_moved, self.settled, self.opened):
            signal.disconnect()

    def _travel(self, move: Callable[[], None]) -> None:
        known = {segment.id for segment in self.work.segments}
        move()
        if returned := [segment.id for segment in self.work.segments if segment.id not in known]:
            self.selected = returned[0]
        self.work_changed.emit()
        self.settle()

    def _note_saved(self, work: Work) -> None:
        self._saved, self.save_error = work, ""
        self.settled.emit()

    def _note_unsaved(self, error: Exception) -> None:
        # What is on disk is no longer known, even if an undo returns to the last state that was saved.
        self._saved, first = Work(), not self.save_error
        self.save_error = explain(error, naming=False)
        if first:
            advice = "Use File > Save project to keep them elsewhere."
            self.noted.emit(Message(f"Your edits are not saved. {self.save_error} {advice}", True))
        self.settled.emit()

    def _opened(self, outcome: tuple[str, Autosave]) -> None:
        self.fingerprint, self._autosave = outcome
        self._complete.add(0)
        self.history, self._saved = History(self._autosave.restored), self._autosave.restored
        self.selected = next((segment.id for segment in self.work.segments), None)
        for note in self._autosave.notes:
            self.noted.emit(Message(note))
        self.set_phase(self.phase)
        self.work_changed.emit()
        self.settled.emit()
        self.opened.emit()
        self._read_ahead()

    def _read_ahead(self) -> None:
        missing = [phase for phase in range(self.series.phases) if phase not in self._complete]
        if missing and self.volume.voxels.nbytes * self.series.phases <= PHASES_MEMORY_BYTES:
            self._read_phase(missing[0])

    def _read_phase(self, phase: int) -> None:
        series = self.series

        def read(progress: Progress) -> Loading:
            loading = series.begin(phase)
            loading.finish(progress)
            return loading

        def arrived(loading: Loading) -> None:
            self._loadings[phase] = loading
            self._complete.add(phase)
            self.set_phase(self.phase)
            room = max(2, PHASES_MEMORY_BYTES // loading.volume.voxels.nbytes)
            for old in [each for each in self._loadings if each != self._shown][
                : max(0, len(self._loadings) - room)
            ]:
                self._complete.discard(old)
                del self._loadings[old]
            if self.phase == self._shown:
                self._read_ahead()

        self._jobs.reading.submit(
            Job(f"Reading phase {phase + 1}", read, arrived, key=(self, "phase"), quiet=True)
        )
