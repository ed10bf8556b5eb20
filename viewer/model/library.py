"""What the study browser lists: the series found so far, their thumbnails and states, and recent folders."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from psygnal import Signal

from algorithms.imaging.stack import Stack, acquired_directions
from algorithms.imaging.windows import first_window, to_grey
from algorithms.progress import Progress
from viewer.formats import index
from viewer.formats.folders import private_folder
from viewer.formats.scan import scan
from viewer.formats.series import Found, Series
from viewer.jobs.lanes import Job, Jobs
from viewer.model.autosave import delete_work, saved_state
from viewer.model.wording import person
from viewer.model.work import State
from viewer.reports.json_file import write_json

MAX_RECENT = 12
THUMBNAIL_PIXELS = 128


@dataclass(frozen=True)
class Recent:
    paths: list[str]
    title: str
    """Without identity."""
    patient: str
    studies: list[str]


@dataclass(frozen=True, eq=False)
class Thumbnail:
    shades: np.ndarray
    aspect: float
    """Width over height."""


class Library:
    changed = Signal()
    series_changed = Signal(str)
    """The thumbnail or the state of the series with this key."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self.found = Found()
        self.recent = _read_recent()
        self.thumbnails: dict[str, Thumbnail | None] = {}
        self.states: dict[str, State] = {}
        """Of the series that have saved work."""
        self._unfinished: set[str] = set()

    @property
    def series(self) -> list[Series]:
        return self.found.series

    def scan(self, paths: Sequence[Path], add: bool, done: Callable[[Found], None]) -> None:
        """The list fills in as the scan goes. With `add`, or if no image is found, what is listed stays."""
        before = self.found

        def show(found: Found) -> None:
            if job.cancelled.is_set():
                return
            masks = {mask.path for mask in found.masks}
            if not any(series.files[0] not in masks for series in found.series) and before.series:
                return
            old, known = before if add else Found(), {series.key for series in found.series}
            kept = [series for series in old.series if series.key not in known]
            self.found = Found(kept + found.series, old.masks + found.masks, old.skipped + found.skipped)
            self._unfinished = known
            listed = {series.key for series in self.series}
            self.thumbnails = {key: each for key, each in self.thumbnails.items() if key in listed}
            self.changed.emit()

        def work(progress: Progress) -> tuple[Found, dict[str, State]]:
            found = scan(
                paths,
                progress,
                remember=True,
                on_found=lambda part: self._jobs.post(partial(show, _newest_first(part))),
            )
            found = _newest_first(found)
            return found, {each.key: state for each in found.series if (state := saved_state(each.key))}

        def finished(outcome: tuple[Found, dict[str, State]]) -> None:
            found, states = outcome
            self.states |= states
            self._unfinished = set()
            if found.series and found.series[-1] in self.series:
                self._remember(paths, found)
            done(found)

        job = Job("Listing files", work, finished, key="scan")
        self._jobs.listing.submit(job)

    def is_partial(self, series: Series) -> bool:
        """Whether the scan that found it has not reached its end, so that slices may be missing."""
        return series.key in self._unfinished

    def studies(self) -> list[list[Series]]:
        grouped: dict[tuple[str, str], list[Series]] = {}
        for series in self.series:
            grouped.setdefault((series.patient.key, series.study.key), []).append(series)
        return list(grouped.values())

    def study_of(self, series: Series) -> list[Series]:
        return [
            each
            for each in self.series
            if (each.patient.key, each.study.key) == (series.patient.key, series.study.key)
        ]

    def state_of(self, study: Sequence[Series]) -> State:
        """A study is marked on whichever of its series was read."""
        states = {self.states.get(series.key, State.TO_DO) for series in study}
        return next((state for state in (State.DONE, State.IN_PROGRESS) if state in states), State.TO_DO)

    def main_series(self, listed: Sequence[Series]) -> Series:
        """The one to open: of the first study, the one that was worked on, or else the first proper stack."""
        first = next((series for series in listed if not series.auxiliary), listed[0])
        study = [series for series in listed if series.study.key == first.study.key]
        state = self.state_of(study)
        return next((series for series in study if self.states.get(series.key) == state), first)

    def note_state(self, series: Series, state: State) -> None:
        if self.states.get(series.key) != state:
            self.states[series.key] = state
            self.series_changed.emit(series.key)

    def thumbnail(self, series: Series) -> Thumbnail | None:
        """None until it has been read, which asking for it starts."""
        if series.key not in self.thumbnails:
            self.thumbnails[series.key] = None

            def arrived(thumbnail: Thumbnail) -> None:
                self.thumbnails[series.key] = thumbnail
                self.series_changed.emit(series.key)

            # A series that can't be read says so when it is opened.
            self._jobs.measuring.submit(
                Job("Thumbnail", lambda _: _thumbnail(series), arrived, lambda _: None, quiet=True)
            )
        return self.thumbnails[series.key]

    def forget(self, study: Sequence[Series]) -> None:
        """Everything that is remembered of these series, their saved work included."""
        keys, studies = {series.key for series in study}, {series.study.key for series in study}
        self.found = Found(
            [s for s in self.series if s.key not in keys], self.found.masks, self.found.skipped
        )
        self.states = {key: state for key, state in self.states.items() if key not in keys}
        self._set_recent([recent for recent in self.recent if not studies & set(recent.studies)])

        def erase(_: Progress) -> None:
            index.forget(study)
            for key in keys:
                delete_work(key)

        self._jobs.saving.submit(Job("Forgetting the study", erase))

    def clear_history(self) -> None:
        """The index and the recent list. Saved work stays."""
        self._set_recent([])
        self._jobs.saving.submit(Job("Clearing the history", lambda _: index.forget_all()))

    def _remember(self, paths: Sequence[Path], found: Found) -> None:
        if not found.series:
            return
        first, studies = found.series[0], sorted({series.study.key for series in found.series})
        one = " · ".join(filter(None, [first.modality, first.study.description, first.study.date])) or "Image"
        alone = len({series.patient.key for series in found.series}) == 1
        title = one if len(studies) == 1 else f"{len(studies)} studies"
        entry = Recent(
            [str(path.resolve()) for path in paths], title, person(first.patient.name) * alone, studies
        )
        self._set_recent([entry, *(old for old in self.recent if old.paths != entry.paths)][:MAX_RECENT])

    def _set_recent(self, recent: list[Recent]) -> None:
        self.recent = recent
        content = {"format": 1, "recent": [asdict(entry) for entry in recent]}
        self._jobs.saving.submit(
            Job("Saving", lambda _: write_json(_recent_path(), content), failed=lambda _: None, quiet=True)
        )
        self.changed.emit()


def _newest_first(found: Found) -> Found:
    """Within each patient, so that the current study opens and the priors follow."""
    patients = {key: n for n, key in enumerate(dict.fromkeys(each.patient.key for each in found.series))}
    series = sorted(found.series, key=lambda each: each.study.date, reverse=True)
    series.sort(key=lambda each: patients[each.patient.key])
    return Found(series, found.masks, found.skipped)


def _thumbnail(series: Series) -> Thumbnail:
    volume = series.preview()
    stack = Stack(volume.geometry, acquired_directions(volume.geometry))
    cut = stack.cut(volume.geometry.origins[0])
    image = cut.part(*(slice(None, None, max(1, size // THUMBNAIL_PIXELS)) for size in cut.shape)).values(
        volume
    )
    shades = to_grey(image, first_window(volume, image), volume.acquisition.inverted)
    return Thumbnail(shades, float(stack.size_mm[1] / stack.size_mm[0]))


def _recent_path() -> Path:
    return private_folder("recent") / "recent.json"


def _read_recent() -> list[Recent]:
    with suppress(OSError, ValueError, TypeError, KeyError):
        return [Recent(**entry) for entry in json.loads(_recent_path().read_bytes())["recent"]]
    return []
