"""Choosing the task and the series of a study, and running it, for the window and for batches alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import msgspec
import numpy as np

from algorithms.errors import Refused, explain
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import Result, Status
from algorithms.pipelines.task import Preference
from algorithms.progress import Progress
from viewer.formats.series import Series

SKIPPED, FAILED = "skipped", "failed"
# Two series of which the shorter has less than this share in the other are of different places.
OVERLAP = 0.7


class Choice(NamedTuple):
    """The model to use for a task."""

    method: str | None = None
    folder: Path | None = None


@dataclass(frozen=True)
class Verdict:
    """What a list says of a series. It holds no identity."""

    status: str
    """A result's status, SKIPPED or FAILED."""
    reason: str = ""
    """Why the series was chosen, or why it has no result or no whole one."""
    task: str = ""
    method: str = ""
    model: str = ""
    probability: float | None = None
    """That there is a lesion."""
    rank: float = 0.0
    findings: int = 0
    overruled: bool = False
    """By a person's review."""

    @classmethod
    def of(cls, result: Result, findings: int) -> Verdict:
        task, said = TASKS[result.task], result.probabilities
        chance, rank = (round(task.suspicion(said), 6), round(task.rank(said), 6)) if said else (None, 0.0)
        reason = result.chosen_because
        if result.status in (Status.NOT_ASSESSED, Status.INCOMPLETE) and result.warnings:
            reason = result.warnings[0]
        return cls(
            str(result.status), reason, result.task, result.method, result.model, chance, rank, findings
        )

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> Verdict:
        """Raises ValueError, KeyError or TypeError unless it is whole."""
        verdict = msgspec.convert(stored, cls)
        needs_task = verdict.task or verdict.model or verdict.status == Status.FLAGGED
        if verdict.status not in (*Status, SKIPPED, FAILED) or (needs_task and verdict.task not in TASKS):
            raise ValueError("a verdict is of no known kind")
        return verdict

    @property
    def urgency(self) -> tuple[int, float]:
        """What a model did not see must not sort as low suspicion, so it follows what is flagged."""
        tiers: dict[str, int] = {Status.FLAGGED: 3, Status.NOTHING_FLAGGED: 1, SKIPPED: 0}
        tier = tiers.get(self.status, 2)
        tier = tier if not self.overruled else 1 if tier == 3 else 3
        return tier, self.rank if tier == 3 else self.probability or 0


class Outcome(NamedTuple):
    series: Series
    verdict: Verdict
    result: Result | None = None
    """None unless a model has just been run."""


def studies_of(listed: Iterable[Series]) -> list[list[Series]]:
    grouped: dict[tuple[str, str], list[Series]] = {}
    for series in listed:
        grouped.setdefault((series.patient.key, series.study.key), []).append(series)
    return list(grouped.values())


def preference(task: str, series: Series) -> Preference:
    if series.auxiliary:
        return Preference(0, "It is a scout, a capture or a lone image.")
    prefer = TASKS[task].prefer
    return resolve_name(prefer)(series.acquisition, series.geometry) if prefer else Preference(1, "")


def lie_apart(first: Geometry, second: Geometry) -> bool:
    """From head to foot. Series in different frames of reference can't be said to."""
    if not first.frame_of_reference or first.frame_of_reference != second.frame_of_reference:
        return False
    spans = np.array([[each.corners()[:, 2].min(), each.corners()[:, 2].max()] for each in (first, second)])
    return bool(spans[:, 1].min() - spans[:, 0].max() < OVERLAP * np.ptp(spans, axis=1).min())


@dataclass
class Triage:
    """One study."""

    study: Sequence[Series]
    choices: Mapping[str, Choice]
    """The tasks to try."""
    device: str
    known: Callable[[Series], Sequence[Verdict]]
    """The results of a series that are kept and still hold."""
    _looks: dict[Series, Volume] = field(default_factory=dict, init=False)

    def outcomes(self, progress: Progress) -> Iterator[Outcome]:
        """At least one for each series, as soon as it is there. A fault in a series is that one's verdict."""
        told: set[Series] = set()
        passed_over: dict[Series, str] = {}
        for task in self.choices:
            for outcome in self._run_task(task, passed_over, progress):
                if outcome.series not in told or outcome.verdict.status != FAILED:
                    told.add(outcome.series)
                    yield outcome
        for series in (each for each in self.study if each not in told):
            reason = passed_over.get(series) or self._why_none(series)
            yield Outcome(
                series, Verdict(SKIPPED if told or series.auxiliary else Status.NOT_ASSESSED.value, reason)
            )

    def _run_task(self, task: str, passed_over: dict[Series, str], progress: Progress) -> Iterator[Outcome]:
        rated = {series: preference(task, series) for series in self.study}
        usable = sorted((each for each in rated if rated[each].score), key=lambda each: -rated[each].score)
        done: list[Series] = []
        tried = False

        def makes_needless(best: Series, other: Series) -> bool:
            """An equal is a repeat, and a lesser one of the same class may hold the rest of the organ."""
            lead, next_score = rated[best].score, rated[other].score
            return int(lead) > int(next_score) or (
                lead > next_score and not lie_apart(best.geometry, other.geometry)
            )

        for series in usable:
            if better := next((each for each in done if makes_needless(each, series)), None):
                passed_over[series] = f"Another series suits better. {rated[better].reason}"
            elif outcome := self._attempt(task, series, rated[series].reason, False, progress):
                tried = True
                done += [series] * (outcome.verdict.probability is not None)
                yield outcome
        # A task that was asked for by name gets to say itself why it declines.
        if usable and not tried and len(self.choices) == 1:
            yield from filter(None, [self._attempt(task, usable[0], rated[usable[0]].reason, True, progress)])

    def _attempt(
        self, task: str, series: Series, reason: str, insist: bool, progress: Progress
    ) -> Outcome | None:
        """None if the series does not look like the task's input."""
        from algorithms.pipelines import analysis

        if verdict := next((each for each in self.known(series) if each.task == task), None):
            return Outcome(series, verdict)
        (method, folder), quiet = self.choices[task], replace(progress, listener=None)
        try:
            if series not in self._looks:
                self._looks[series] = series.overview(quiet)
            volume = self._looks[series]
            if not (insist or resolve_name(TASKS[task].recognise)(volume)):
                return None
            volume = volume if volume.geometry is series.geometry else series.load(progress=quiet)
            try:
                result = analysis.analyze(
                    task, volume, method, model=folder, device=self.device, progress=progress
                )
            except Refused as refusal:
                result = analysis.not_assessed(task, volume, method, str(refusal))
        except Exception as error:
            # Of a series that can't be read, the task is not known.
            meant = task if series in self._looks or len(self.choices) == 1 else ""
            return Outcome(series, Verdict(FAILED, explain(error, naming=False), meant))
        result.chosen_because = reason
        return Outcome(series, Verdict.of(result, len(result.findings)), result)

    def _why_none(self, series: Series) -> str:
        rated = [preference(task, series) for task in self.choices]
        if series.auxiliary or (len(rated) == 1 and not rated[0].score):
            return rated[0].reason
        return (
            "It does not look like the input of any task: "
            + "; ".join(TASKS[t].title for t in self.choices)
            + "."
        )
