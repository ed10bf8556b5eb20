"""What the study browser lists: the series found so far, with their thumbnails, states and results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from psygnal import Signal

from algorithms.imaging.stack import Stack, acquired_directions
from algorithms.imaging.windows import first_window, to_grey
from algorithms.progress import Progress
from viewer.formats import index
from viewer.formats.scan import scan
from viewer.formats.series import Found, Series
from viewer.jobs.lanes import Job, Jobs
from viewer.jobs.triage import Verdict, studies_of
from viewer.model.autosave import delete_work, saved_state
from viewer.model.batch_output import Record, output_folder, read_output, without_result
from viewer.model.recent import Recent, read_recent, with_recent, write_recent
from viewer.model.verdicts import most_urgent, read_verdicts, verdicts_of, write_verdicts
from viewer.model.work import State, Work

THUMBNAIL_PIXELS = 128
_Listed = tuple[Found, dict[str, State], dict[str, list[Verdict]], list[Record]]


@dataclass(frozen=True, eq=False)
class Thumbnail:
    shades: np.ndarray
    aspect: float
    """Width over height."""


class Library:
    changed = Signal()
    series_changed = Signal(str)
    """The thumbnail or the state of the series with this key."""

    def __init__(self, jobs: Jobs, by_suspicion: bool = False) -> None:
        self._jobs = jobs
        self.found = Found()
        self.recent = read_recent()
        self.thumbnails: dict[str, Thumbnail | None] = {}
        self.states: dict[str, State] = {}
        """Of the series that have saved work."""
        self.verdicts: dict[str, list[Verdict]] = {}
        self.batch_records: dict[str, list[Record]] = {}
        """Of the batches that have been opened, by fingerprint."""
        self.forgotten: set[str] = set()
        self._unfinished: set[str] = set()
        self._by_suspicion = by_suspicion
        self._places: dict[str, int] = {}
        """The order in which the series were listed."""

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
            self._places = {series.key: place for place, series in enumerate(self.series)}
            listed = {series.key for series in self.series}
            self.thumbnails = {key: each for key, each in self.thumbnails.items() if key in listed}
            self.changed.emit()

        def work(progress: Progress) -> _Listed:
            outputs = {path: folder for path in paths if (folder := output_folder(path))}
            images, records = [path for path in paths if path not in outputs], list[Record]()
            lines: dict[tuple[Path, str], Verdict] = {}
            for folder in outputs.values():
                inputs, results, others = read_output(folder, len(outputs) == len(paths))
                lines |= others
                images, records = images + inputs, records + results
            found = scan(
                images,
                progress,
                remember=True,
                on_found=lambda part: self._jobs.post(partial(show, _newest_first(part))),
            )
            found = _newest_first(found)
            states = {each.key: state for each in found.series if (state := saved_state(each.key))}
            by_stamp = defaultdict[str, list[Verdict]](list)
            for record in records:
                by_stamp[record.stamp].append(record.verdict)
            verdicts = {
                s.key: read_verdicts(s) or (by_stamp[s.stamp] or without_result(s, lines) if outputs else [])
                for s in found.series
            }
            return found, states, verdicts, records

        def finished(outcome: _Listed) -> None:
            found, states, verdicts, records = outcome
            self.states |= states
            self.verdicts |= verdicts
            self.forgotten -= verdicts.keys()
            for record in records:
                self.batch_records.setdefault(record.fingerprint, []).append(record)
            self._by_suspicion |= bool(records)
            self._sort()
            self._unfinished = set()
            if found.series and found.series[-1] in self.series:
                self._set_recent(with_recent(self.recent, paths, found.series))
            done(Found(self._in_order(found.series), found.masks, found.skipped))

        job = Job("Listing files", work, finished, key="scan")
        self._jobs.listing.submit(job)

    def is_partial(self, series: Series) -> bool:
        """Whether the scan that found it has not reached its end, so that slices may be missing."""
        return series.key in self._unfinished

    def studies(self) -> list[list[Series]]:
        return studies_of(self.series)

    @property
    def by_suspicion(self) -> bool:
        return self._by_suspicion

    def toggle_order(self) -> None:
        self._by_suspicion = not self._by_suspicion
        self._sort()

    def verdict_of(self, study: Sequence[Series]) -> Verdict:
        return most_urgent(each for series in study for each in self.verdicts.get(series.key, []))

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

    def next_to_read(self, listed: Sequence[Series]) -> Sequence[Series]:
        """Where the work stopped: the first study that is not done."""
        proper = (study for study in studies_of(listed) if not all(series.auxiliary for series in study))
        return next((study for study in proper if self.state_of(study) != State.DONE), listed)

    def main_series(self, listed: Sequence[Series]) -> Series:
        """The one to open: of the first study, the one that was worked on, or else the first proper stack."""
        first = next((series for series in listed if not series.auxiliary), listed[0])
        study = [series for series in listed if series.study.key == first.study.key]
        state = self.state_of(study)
        judged = [series for series in study if self.verdict_of([series]).model]
        # An analysis alone leaves a study to do, and then the series that it found most in comes first.
        worked_on = [series for series in study if self.states.get(series.key) == state != State.TO_DO]
        return (
            worked_on or sorted(judged, key=lambda each: self.verdict_of([each]).urgency)[::-1] or [first]
        )[0]

    def note_work(self, series: Series, work: Work) -> None:
        if self.states.get(series.key) != work.state:
            self.states[series.key] = work.state
            self.series_changed.emit(series.key)
        self._set_verdicts(
            series, verdicts_of(work) or [v for v in self.verdicts.get(series.key, []) if not v.model]
        )

    def note_verdict(self, series: Series, verdict: Verdict) -> None:
        """One without a result, which does not hide an earlier result."""
        earlier = [each for each in self.verdicts.get(series.key, []) if each.model]
        self._set_verdicts(series, earlier or [verdict])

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
        self.verdicts = {key: each for key, each in self.verdicts.items() if key not in keys}
        self.forgotten |= keys
        self._set_recent([recent for recent in self.recent if not studies & set(recent.studies)])

        def erase(_: Progress) -> None:
            index.forget(study)
            for series in study:
                delete_work(series.key)
                write_verdicts(series, [])

        self._jobs.saving.submit(Job("Forgetting the study", erase))

    def clear_history(self) -> None:
        """The index and the recent list. Saved work stays."""
        self._set_recent([])
        self._jobs.saving.submit(Job("Clearing the history", lambda _: index.forget_all()))

    def _set_verdicts(self, series: Series, verdicts: list[Verdict]) -> None:
        if verdicts != self.verdicts.get(series.key, []):
            self.verdicts[series.key] = verdicts
            self._jobs.saving.submit(
                Job("Saving", lambda _: write_verdicts(series, verdicts), failed=lambda _: None, quiet=True)
            )
            self.series_changed.emit(series.key)
            if self._by_suspicion:
                self._sort()

    def _sort(self) -> None:
        if (series := self._in_order(self.series)) != self.series:
            self.found = Found(series, self.found.masks, self.found.skipped)
        self.changed.emit()

    def _in_order(self, listed: Sequence[Series]) -> list[Series]:
        """A patient's studies stay together, by the most urgent of them."""
        studies = studies_of(sorted(listed, key=lambda series: self._places.get(series.key, 0)))
        if self._by_suspicion:
            studies.sort(key=lambda study: self.verdict_of(study).urgency, reverse=True)
        patients = {key: n for n, key in enumerate(dict.fromkeys(study[0].patient.key for study in studies))}
        return sorted(
            (series for study in studies for series in study), key=lambda each: patients[each.patient.key]
        )

    def _set_recent(self, recent: list[Recent]) -> None:
        self.recent = recent
        self._jobs.saving.submit(
            Job("Saving", lambda _: write_recent(recent), failed=lambda _: None, quiet=True)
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
