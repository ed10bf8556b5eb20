"""The folders and files that were opened last, and the folder that was last saved in."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from viewer.formats.folders import private_folder
from viewer.formats.series import Series
from viewer.jobs.lanes import Job, Jobs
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


@dataclass(frozen=True)
class _Stored:
    recent: list[Recent] = field(default_factory=list)
    saved_in: str = ""


class RecentPlaces:
    """Paths can name patients, so all of this goes when the history is cleared."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self._stored = jobs, _Stored()
        with suppress(OSError, ValueError):
            self._stored = msgspec.convert(json.loads(_path().read_bytes()), _Stored)

    @property
    def entries(self) -> list[Recent]:
        return self._stored.recent

    @property
    def opened_in(self) -> Path:
        return next((Path(path).parent for each in self.entries for path in each.paths), Path.home())

    @property
    def saved_in(self) -> Path:
        return Path(self._stored.saved_in) if self._stored.saved_in else self.opened_in

    def note_saved_in(self, folder: Path) -> None:
        self._keep(_Stored(self.entries, str(folder)))

    def add(self, paths: Sequence[Path], listed: Sequence[Series]) -> None:
        first, studies = listed[0], sorted({series.study.key for series in listed})
        one = " · ".join(filter(None, [first.modality, first.study.description, first.study.date])) or "Image"
        alone = len({series.patient.key for series in listed}) == 1
        title = one if len(studies) == 1 else f"{len(studies)} studies"
        entry = Recent(
            [str(path.resolve()) for path in paths], title, person(first.patient.name) * alone, studies
        )
        entries = [entry, *(old for old in self.entries if old.paths != entry.paths)][:MAX_RECENT]
        self._keep(_Stored(entries, self._stored.saved_in))

    def forget(self, study: Sequence[Series]) -> None:
        studies = {series.study.key for series in study}
        self._keep(_Stored([each for each in self.entries if studies.isdisjoint(each.studies)]))

    def clear(self) -> None:
        self._keep(_Stored())

    def _keep(self, stored: _Stored) -> None:
        self._stored, content = stored, {"format": 1, **asdict(stored)}
        self._jobs.saving.submit(
            Job("Saving", lambda _: write_json(_path(), content), failed=lambda _: None, quiet=True)
        )


def _path() -> Path:
    return private_folder("recent") / "recent.json"
