"""Worker threads, each with a queue of jobs. A job's outcome is handed to the UI thread."""

from __future__ import annotations

import logging
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event, Thread
from time import monotonic
from typing import Any, Generic, TypeVar

from psygnal import Signal

from algorithms.progress import Cancelled, Progress

T = TypeVar("T")


@dataclass(eq=False)
class Job(Generic[T]):
    """`work` runs on a worker and must not touch the model. The other callbacks run on the UI thread."""

    title: str
    work: Callable[[Progress], T]
    done: Callable[[T], object] = lambda _: None
    failed: Callable[[Exception], object] | None = None
    """Without one, the user gets the error as a message."""
    key: Hashable = None
    """A new job cancels the unfinished ones with its key."""
    quiet: bool = False
    """Too brief or too routine for the status bar."""
    gives_way: bool = False
    """Any other job of its lane cancels it."""

    lane: Lane = field(init=False)
    stage: str = field(default="", init=False)
    fraction: float = field(default=0.0, init=False)
    started: bool = field(default=False, init=False)
    gave_way: bool = field(default=False, init=False)
    cancelled: Event = field(default_factory=Event, init=False)

    def cancel(self) -> None:
        self.cancelled.set()

    def note_progress(self, stage: str, fraction: float) -> None:
        self.stage, self.fraction = stage, fraction


class Lane:
    """One thread, which runs its jobs in order."""

    def __init__(self, name: str, jobs: Jobs) -> None:
        self._jobs = jobs
        self._queue: SimpleQueue[Job | None] = SimpleQueue()
        self._thread = Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def submit(self, job: Job[T]) -> Job[T]:
        job.lane = self
        self._jobs.cancel(job.key)
        for other in self._jobs.active:
            if other.lane is self and other.gives_way and not other.cancelled.is_set():
                other.gave_way = True
                other.cancel()
        self._jobs.active.append(job)
        self._queue.put(job)
        self._jobs.announce()
        return job

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        while job := self._queue.get():
            self._jobs.post(partial(self._jobs.finish, job, *self._attempt(job)))
            # Or an idle lane would keep the last job's volume alive.
            del job

    def _attempt(self, job: Job) -> tuple[Any, Exception | None]:
        job.started = True
        try:
            progress = Progress(job.note_progress, job.cancelled)
            progress.check()
            return job.work(progress), None
        except Cancelled:
            job.cancel()
            return None, None
        except Exception as error:
            logging.getLogger(__name__).debug("A job failed", exc_info=True)
            # Its frames would hold on to every array of the failed run, on the GPU too.
            error.__context__ = error.__cause__ = None
            return None, error.with_traceback(None)


class Jobs:
    """The lanes. None ever waits for another."""

    changed = Signal()
    failed = Signal(Job, Exception)

    def __init__(self) -> None:
        self.active: list[Job] = []
        self.wake: Callable[[], object] = lambda: None
        """Called from a worker when `deliver` has something to do."""
        self._outcomes: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._finishing = 0
        self.algorithms = Lane("algorithms", self)
        """Owns the GPU."""
        self.reading = Lane("reading", self)
        self.listing = Lane("listing", self)
        self.tools = Lane("tools", self)
        """Live previews, and edits that take a moment."""
        self.measuring = Lane("measuring", self)
        self.exporting = Lane("exporting", self)
        self.saving = Lane("saving", self)
        """Autosaves and settings, which nothing may hold up."""

    def post(self, call: Callable[[], object]) -> None:
        """From any thread: have `call` run on the UI thread."""
        self._outcomes.put(call)
        self.wake()

    def deliver(self) -> None:
        while not self._outcomes.empty():
            self._outcomes.get()()

    def wait(self, seconds: float = 600, lanes: tuple[Lane, ...] = ()) -> None:
        """Deliver outcomes, without an event loop, until no job is left in these lanes or in any."""
        if not self.deliver_until(
            lambda: lanes and not any(job.lane in lanes for job in self.active), seconds
        ):
            raise TimeoutError(f"Still running: {[job.title for job in self.active]}")

    def deliver_until(self, enough: Callable[[], object], seconds: float) -> bool:
        """False if the time ran out first, with jobs still running."""
        deadline = monotonic() + seconds
        while self.active and not enough():
            try:
                self._outcomes.get(timeout=max(deadline - monotonic(), 0))()
            except Empty:
                return False
        return True

    def find(self, key: Hashable) -> Job | None:
        return next((job for job in self.active if job.key == key and not job.cancelled.is_set()), None)

    def cancel(self, key: Hashable) -> None:
        if key is not None and (job := self.find(key)):
            job.cancel()
            self.announce()

    def announce(self) -> None:
        """Not from inside a job's callback: listeners would see a lull before the job that it starts."""
        if not self._finishing:
            self.changed.emit()

    def finish(self, job: Job, value: Any, error: Exception | None) -> None:
        self.active.remove(job)
        self._finishing += 1
        try:
            if job.cancelled.is_set():
                return
            if error is None:
                job.done(value)
            elif job.failed:
                job.failed(error)
            else:
                self.failed.emit(job, error)
        finally:
            self._finishing -= 1
            self.announce()

    def close(self) -> None:
        """Stop what only shows things, and finish what writes them."""
        self.wake = lambda: None
        for job in self.active:
            if job.lane not in (self.exporting, self.saving):
                job.cancel()
        for lane in (
            self.saving,
            self.exporting,
            self.algorithms,
            self.reading,
            self.listing,
            self.tools,
            self.measuring,
        ):
            lane.close()
        self.active.clear()
        self._outcomes = SimpleQueue()
