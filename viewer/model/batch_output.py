"""The folder that a batch writes: a folder for each result, and the summary, which alone names any file."""

from __future__ import annotations

import json
import secrets
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from algorithms.errors import FileError
from algorithms.pipelines.result import Result, Status
from viewer.formats.choose import summary
from viewer.formats.series import Series
from viewer.formats.table import read_table, write_table
from viewer.jobs.triage import FAILED, SKIPPED, Verdict
from viewer.model.findings import work_of
from viewer.model.stored_work import SUFFIX, Stored, write_work
from viewer.reports.json_file import write_json
from viewer.reports.result_files import write_result

SUMMARY_FILE, RECORD_FILE, PROJECT_FILE = "summary.csv", "record.json", f"findings{SUFFIX}"
UNFINISHED = ".unfinished"
COLUMNS = (
    "input",
    "series",
    "status",
    "task",
    "probability",
    "findings",
    "reason",
    "folder",
    "method",
    "model",
)


class Line(NamedTuple):
    """Of the summary."""

    input: Path
    series: str
    verdict: Verdict
    folder: str = ""


@dataclass(frozen=True)
class Record:
    stamp: str
    fingerprint: str
    verdict: Verdict
    folder: Path


def folder_for(out: Path, series: Series, task: str) -> Path:
    return out / f"{task}-{series.key[:12]}"


def line_for(out: Path, series: Series, verdict: Verdict) -> Line:
    folder = folder_for(out, series, verdict.task)
    has_result = (record := read_record(folder)) and record.verdict == verdict
    return Line(*_named(series), verdict, folder.name * bool(has_result))


def write_folder(out: Path, series: Series, verdict: Verdict, result: Result) -> None:
    """It appears whole or not at all."""
    draft, folder = out / UNFINISHED / secrets.token_hex(6), folder_for(out, series, result.task)
    write_result(draft, result)
    if result.probabilities:
        write_work(draft / PROJECT_FILE, Stored(result.fingerprint, work_of(result)))
    record = {
        "format": 1,
        "stamp": series.stamp,
        "fingerprint": result.fingerprint,
        "verdict": asdict(verdict),
    }
    write_json(draft / RECORD_FILE, record)
    retire(out, folder)
    draft.rename(folder)


def retire(out: Path, folder: Path) -> None:
    """In one step, so that no half of an earlier result is ever seen."""
    if (folder / RECORD_FILE).exists():
        (out / UNFINISHED).mkdir(exist_ok=True)
        folder.rename(out / UNFINISHED / secrets.token_hex(6))


def sweep(out: Path) -> None:
    shutil.rmtree(out / UNFINISHED, ignore_errors=True)


def read_record(folder: Path) -> Record | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((folder / RECORD_FILE).read_bytes())
        return Record(
            str(stored["stamp"]), str(stored["fingerprint"]), Verdict.read(stored["verdict"]), folder
        )
    return None


def write_summary(out: Path, lines: Iterable[Line]) -> None:
    """The most suspicious first."""
    ordered = sorted(
        sorted(lines, key=lambda line: line[:2]), key=lambda line: line.verdict.urgency, reverse=True
    )
    rows = (
        asdict(line.verdict)
        | line._asdict()
        # A name that is not valid in any encoding must not cost the whole summary.
        | {"input": str(line.input).encode(errors="backslashreplace").decode()}
        | ({} if line.verdict.probability is not None else {"findings": None})
        for line in ordered
    )
    write_table(out / SUMMARY_FILE, COLUMNS, ([row[column] for column in COLUMNS] for row in rows))


def output_folder(path: Path) -> Path | None:
    """If the path is that of a batch's output, or of its summary."""
    folder = path.parent if path.name == SUMMARY_FILE else path
    return folder if (folder / SUMMARY_FILE).is_file() and any(folder.glob(f"*/{RECORD_FILE}")) else None


def read_output(out: Path, alone: bool) -> tuple[list[Path], list[Record], dict[tuple[Path, str], Verdict]]:
    """The inputs that are still there, the results, and why the other series have none."""
    rows = [row for row in read_table(out / SUMMARY_FILE, "input") if row.text("series")]
    if not rows:
        raise FileError(out / SUMMARY_FILE, "no row names a series. Run the batch again to rewrite it.")
    named = [Path(row.text("input")) for row in rows]
    # A series in an archive has a path below the archive's.
    inputs = [path if path.exists() else next(filter(Path.is_file, path.parents), None) for path in named]
    if not (there := list(dict.fromkeys(filter(None, inputs)))) and alone:
        raise FileError(out, "the images of this batch have moved. Open their folder together with it.")
    others = {
        (path, row.text("series")): Verdict(status, row.text("reason"))
        for path, row in zip(named, rows, strict=True)
        if (status := row.text("status").lower().replace(" ", "_")) in (SKIPPED, FAILED, Status.NOT_ASSESSED)
    }
    return there, list(filter(None, map(read_record, sorted(out.iterdir())))), others


def without_result(series: Series, lines: Mapping[tuple[Path, str], Verdict]) -> list[Verdict]:
    return list(filter(None, [lines.get(_named(series))]))


def _named(series: Series) -> tuple[Path, str]:
    return series.place, summary(series)
