"""The folders and files that were opened last."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from viewer.formats.folders import private_folder
from viewer.formats.series import Series
from viewer.model.wording import person
from viewer.reports.json_file import write_json

MAX_RECENT = 12


@dataclass(frozen=True)
class Recent:
    paths: list[str]
    title: str
    """Without identity."""
    patient: str
    studies: list[str]


def with_recent(earlier: Sequence[Recent], paths: Sequence[Path], listed: Sequence[Series]) -> list[Recent]:
    first, studies = listed[0], sorted({series.study.key for series in listed})
    one = " · ".join(filter(None, [first.modality, first.study.description, first.study.date])) or "Image"
    alone = len({series.patient.key for series in listed}) == 1
    title = one if len(studies) == 1 else f"{len(studies)} studies"
    entry = Recent(
        [str(path.resolve()) for path in paths], title, person(first.patient.name) * alone, studies
    )
    return [entry, *(old for old in earlier if old.paths != entry.paths)][:MAX_RECENT]


def read_recent() -> list[Recent]:
    with suppress(OSError, ValueError, TypeError, KeyError):
        return msgspec.convert(json.loads(_path().read_bytes())["recent"], list[Recent])
    return []


def write_recent(recent: Sequence[Recent]) -> None:
    write_json(_path(), {"format": 1, "recent": [asdict(entry) for entry in recent]})


def _path() -> Path:
    return private_folder("recent") / "recent.json"
