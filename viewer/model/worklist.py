"""How far the work on each listed series has come, and what the models said of it."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from psygnal import Signal

from algorithms.imaging.volume import Volume
from algorithms.progress import Progress
from viewer.formats.series import Series
from viewer.jobs.lanes import Job, Jobs
from viewer.jobs.triage import Verdict, studies_of
from viewer.model.autosave import delete_work, load_work
from viewer.model.batch_output import Record, without_result
from viewer.model.pointers import may_have_work, saved_state
from viewer.model.verdicts import most_urgent, read_verdicts, verdicts_of, write_verdicts
from viewer.model.work import State, Work


@dataclass(frozen=True)
class Remembered:
    """What is known of some series without reading their pixels."""

    states: dict[str, State]
    verdicts: dict[str, list[Verdict]]
    records: list[Record]
    doubtful: list[Series]
    """They have moved or changed, and may have work, or be what a record is of."""

    @classmethod
    def read(
        cls, listed: Sequence[Series], records: list[Record], lines: Mapping[tuple[Path, str], Verdict]
    ) -> Remembered:
        """`records` and `lines` are those of the batches that were opened with them."""
        states = {each.key: state for each in listed if (state := saved_state(each))}
        by_stamp = defaultdict[str, list[Verdict]](list)
        for record in records:
            by_stamp[record.stamp].append(record.verdict)
        verdicts = {
            each.key: read_verdicts(each)
            or (by_stamp[each.stamp] or without_result(each, lines) if records else [])
            for each in listed
        }
        has_strays = bool(records and {each.stamp for each in records} - {each.stamp for each in listed})
        doubtful = [
            each
            for each in listed
            if each.key not in states
            and (may_have_work(each) or (has_strays and not (verdicts[each.key] or each.auxiliary)))
        ]
        return cls(states, verdicts, records, doubtful)


class Worklist:
    changed = Signal()
    judged = Signal()
    """A verdict has changed."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self.states: dict[str, State] = {}
        """Of the series that have saved work."""
        self.verdicts: dict[str, list[Verdict]] = {}
        self.batch_records: dict[str, list[Record]] = {}
        """Of the batches that have been opened, by fingerprint."""
        self.forgotten: set[str] = set()
        self._doubtful: deque[Series] = deque()

    def take(self, remembered: Remembered) -> None:
        for series in remembered.doubtful:
            self.states.pop(series.key, None)
        self.states |= remembered.states
        self.verdicts |= remembered.verdicts
        self.forgotten -= remembered.verdicts.keys()
        for record in remembered.records:
            self.batch_records.setdefault(record.fingerprint, []).append(record)
        self._doubtful.extendleft(reversed(remembered.doubtful))
        self._check_next()

    @property
    def is_checking(self) -> bool:
        """Whether series that have moved or changed are still being matched with their work."""
        return self._jobs.find(self) is not None

    def verdict_of(self, study: Sequence[Series]) -> Verdict:
        return most_urgent(each for series in study for each in self.verdicts.get(series.key, []))

    def state_of(self, study: Sequence[Series]) -> State:
        """A study is marked on whichever of its series was read."""
        states = {self.states.get(series.key, State.TO_DO) for series in study}
        return next((state for state in (State.DONE, State.IN_PROGRESS) if state in states), State.TO_DO)

    def worked_on(self, listed: Sequence[Series]) -> list[Series]:
        return [series for series in listed if self.states.get(series.key, State.TO_DO) != State.TO_DO]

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
            self.changed.emit()
        self._set_verdicts(
            series, verdicts_of(work) or [v for v in self.verdicts.get(series.key, []) if not v.model]
        )

    def note_verdict(self, series: Series, verdict: Verdict) -> None:
        """One without a result, which does not hide an earlier result."""
        earlier = [each for each in self.verdicts.get(series.key, []) if each.model]
        self._set_verdicts(series, earlier or [verdict])

    def forget(self, study: Sequence[Series]) -> None:
        """Their saved work too."""
        for series in study:
            self.states.pop(series.key, None)
            self.verdicts.pop(series.key, None)
            self.forgotten.add(series.key)

        def erase(_: Progress) -> None:
            for series in study:
                delete_work(series)
                write_verdicts(series, [])

        self._jobs.saving.submit(Job("Forgetting the study", erase))

    def _check_next(self, _: object = None) -> None:
        """One at a time, so that another listing never waits for long."""
        if self.is_checking or not self._doubtful:
            return
        series = self._doubtful.popleft()

        def found(outcome: tuple[Volume, Work | None]) -> None:
            volume, work = outcome
            if series.key not in self.states and series.key not in self.forgotten:
                if work:
                    self.note_work(series, work)
                if (records := self.batch_records.get(volume.fingerprint)) and not self.verdicts.get(
                    series.key
                ):
                    self._set_verdicts(series, [record.verdict for record in records])
            self._check_next()

        self._jobs.listing.submit(
            Job(
                "Finding earlier work",
                partial(load_work, series),
                found,
                self._check_next,
                self,
            )
        )

    def _set_verdicts(self, series: Series, verdicts: list[Verdict]) -> None:
        if verdicts != self.verdicts.get(series.key, []):
            self.verdicts[series.key] = verdicts
            self._jobs.saving.submit(
                Job("Saving", lambda _: write_verdicts(series, verdicts), failed=lambda _: None, quiet=True)
            )
            self.changed.emit()
            self.judged.emit()
