"""What the study browser lists: the series found so far, and their order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from psygnal import Signal

from algorithms.progress import Progress
from viewer.formats import index
from viewer.formats.scan import scan
from viewer.formats.series import Found, Series
from viewer.jobs.lanes import Job, Jobs
from viewer.jobs.triage import Verdict, studies_of
from viewer.model.batch_output import Record, output_folder, read_output
from viewer.model.recent import RecentPlaces
from viewer.model.thumbnails import Thumbnails
from viewer.model.worklist import Remembered, Worklist


class Library:
    changed = Signal()

    def __init__(self, jobs: Jobs, by_suspicion: bool = False) -> None:
        self._jobs = jobs
        self.found = Found()
        self.worklist, self.thumbnails, self.recent = Worklist(jobs), Thumbnails(jobs), RecentPlaces(jobs)
        self.worklist.judged.connect(self._keep_order)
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
            self.thumbnails.keep_only(self.series)
            self.changed.emit()

        def work(progress: Progress) -> tuple[Found, Remembered]:
            outputs = {path: folder for path in paths if (folder := output_folder(path))}
            images, records = [path for path in paths if path not in outputs], list[Record]()
            lines: dict[tuple[Path, str], Verdict] = {}
            for folder in outputs.values():
                inputs, results, others = read_output(folder, len(outputs) == len(paths))
                lines |= others
                images, records = images + inputs, records + results

            def arranged(found: Found) -> Found:
                # A batch takes each picture for a study.
                series = [part for each in found.series for part in each.apart()] if outputs else found.series
                return _newest_first(replace(found, series=series))

            found = scan(
                images,
                progress,
                remember=True,
                on_found=lambda part: self._jobs.post(partial(show, arranged(part))),
            )
            found = arranged(found)
            return found, Remembered.read(found.series, records, lines)

        def finished(outcome: tuple[Found, Remembered]) -> None:
            found, remembered = outcome
            self.worklist.take(remembered)
            self._by_suspicion |= bool(remembered.records)
            self._sort()
            self._unfinished = set()
            if found.series and found.series[-1] in self.series:
                self.recent.add(paths, found.series)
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

    def study_of(self, series: Series) -> list[Series]:
        return [
            each
            for each in self.series
            if (each.patient.key, each.study.key) == (series.patient.key, series.study.key)
        ]

    def forget(self, study: Sequence[Series]) -> None:
        """Everything that is remembered of these series."""
        keys = {series.key for series in study}
        self.found = Found(
            [s for s in self.series if s.key not in keys], self.found.masks, self.found.skipped
        )
        self.worklist.forget(study)
        self.recent.forget(study)
        self._jobs.saving.submit(Job("Forgetting the study", lambda _: index.forget(study)))
        self.changed.emit()

    def clear_history(self) -> None:
        """The index and the recent list. Saved work stays."""
        self.recent.clear()
        self._jobs.saving.submit(Job("Clearing the history", lambda _: index.forget_all()))

    def _keep_order(self) -> None:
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
            studies.sort(key=lambda study: self.worklist.verdict_of(study).urgency, reverse=True)
        patients = {key: n for n, key in enumerate(dict.fromkeys(study[0].patient.key for study in studies))}
        return sorted(
            (series for study in studies for series in study), key=lambda each: patients[each.patient.key]
        )


def _newest_first(found: Found) -> Found:
    """Within each patient, so that the current study opens and the priors follow."""
    patients = {key: n for n, key in enumerate(dict.fromkeys(each.patient.key for each in found.series))}
    series = sorted(found.series, key=lambda each: each.study.date, reverse=True)
    series.sort(key=lambda each: patients[each.patient.key])
    return Found(series, found.masks, found.skipped)
