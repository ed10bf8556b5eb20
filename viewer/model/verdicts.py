"""What the study list shows of each series' results, kept so that it needs no pixels."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import STATUS_TITLES, Status
from viewer.formats.folders import private_folder
from viewer.formats.series import Series
from viewer.jobs.triage import FAILED, SKIPPED, Verdict
from viewer.model.findings import is_overruled, lesions_in
from viewer.model.wording import percent
from viewer.model.work import Work
from viewer.reports.json_file import write_json

UNSEEN = Verdict("", "It has not been analyzed.")


def read_verdicts(series: Series) -> list[Verdict]:
    """None, if its files have changed since."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(_path(series).read_bytes())
        return [Verdict.read(each) for each in stored["verdicts"] if stored["stamp"] == series.stamp]
    return []


def write_verdicts(series: Series, verdicts: Sequence[Verdict]) -> None:
    if verdicts:
        write_json(_path(series), {"format": 1, "stamp": series.stamp, "verdicts": [*map(asdict, verdicts)]})
    else:
        _path(series).unlink(missing_ok=True)


def verdicts_of(work: Work) -> list[Verdict]:
    return [
        replace(Verdict.of(each, len(lesions_in(work, each.task))), overruled=is_overruled(work, each))
        for each in work.results
    ]


def most_urgent(verdicts: Iterable[Verdict]) -> Verdict:
    return max((each for each in verdicts if each.status != SKIPPED), key=lambda v: v.urgency, default=UNSEEN)


def verdict_text(verdict: Verdict) -> str:
    if verdict.status in (SKIPPED, FAILED, ""):
        return "Failed" * (verdict.status == FAILED)
    if verdict.overruled:
        return "Findings rejected" if verdict.status == Status.FLAGGED else "Marked by the user"
    title = STATUS_TITLES[Status(verdict.status)]
    if verdict.status != Status.FLAGGED:
        return title
    task = TASKS[verdict.task]
    return f"{task.name.capitalize()} {percent(verdict.rank)} {task.ranked_by}".strip()


def _path(series: Series) -> Path:
    return private_folder("verdicts") / f"{series.key}.json"
