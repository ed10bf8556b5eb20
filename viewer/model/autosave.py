"""Keeping each series' work in the user's data folder, under the series' fingerprint.

A save writes a new file, and only then removes the ones that it continues. So a crash leaves a whole
file, and two windows need no lock: each keeps a file of its own, and the next opening merges them.
"""

from __future__ import annotations

import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from algorithms.errors import InputError
from algorithms.imaging.volume import Volume
from algorithms.progress import Progress
from viewer.formats.folders import private_folder
from viewer.formats.masks.layer import Label
from viewer.formats.series import Series
from viewer.model import pointers
from viewer.model.labels import new_segment, numbered
from viewer.model.stored_work import SUFFIX, Stored, digest, read_work, write_work
from viewer.model.work import Item, Segment, Work, new_id

MAX_RETIRED = 5000


class Autosave:
    """Made on the reading thread, and used by the saving thread alone from then on."""

    def __init__(self, series: Series, fingerprint: str) -> None:
        self._series, self._fingerprint = series, fingerprint
        self._files: list[str] = []
        self._seen: dict[str, None] = {}
        self.notes: list[str] = []
        self.restored = Work()
        try:
            self._restore()
        except OSError as error:
            self.notes.append(f"Earlier work could not be looked for: {error.strerror}.")

    @property
    def exists(self) -> bool:
        return bool(self._files)

    def save(self, work: Work) -> None:
        current = _digests(work)
        retired = [each for each in self._seen if each not in current]
        # What was there at the opening matters most, since another window may have started from it.
        retired = (
            retired
            if len(retired) <= MAX_RETIRED
            else retired[: MAX_RETIRED // 2] + retired[-MAX_RETIRED // 2 :]
        )
        name = f"{time.time_ns():020}-{new_id()}{SUFFIX}"
        write_work(self._folder / name, Stored(self._fingerprint, work, self._files, retired))
        earlier, self._files, self._seen = self._files, [name], dict.fromkeys(retired) | current
        for old in earlier:
            try:
                (self._folder / old).unlink(missing_ok=True)
            except OSError:
                self._files.append(old)
        pointers.point(self._series, self._fingerprint, work.state)

    @property
    def _folder(self) -> Path:
        return private_folder("work") / self._fingerprint

    def _restore(self) -> None:
        found = self._read_all()
        self._files = list(found)
        continued = {name for stored in found.values() for name in stored.replaces}
        latest = [stored for name, stored in found.items() if name not in continued]
        if not latest:
            if not self.notes:
                with suppress(OSError):
                    pointers.point(self._series, self._fingerprint, None)
            return
        self.restored = merge(latest)
        self._seen = dict.fromkeys(each for stored in latest for each in stored.retired) | _digests(
            self.restored
        )
        if len(latest) > 1:
            self.notes.append("This series was edited in two windows at once. The edits of both are kept.")
        with suppress(OSError):
            pointers.point(self._series, self._fingerprint, self.restored.state)

    def _read_all(self) -> dict[str, Stored]:
        """Oldest first. A file that can't be read is left where it is."""
        found = {}
        for path in sorted(self._folder.glob(f"[0-9]*{SUFFIX}")):
            try:
                found[path.name] = read_work(path, self._fingerprint, self._series.geometry)
            except FileNotFoundError:
                # Another window has just saved.
                return self._read_all()
            except InputError as error:
                self.notes.append(f"Some earlier work could not be opened, and was left as it is. {error}")
        return found


def merge(versions: Sequence[Stored]) -> Work:
    """Oldest first. What one changed or deleted is; what several changed is kept from each."""

    def merged(lists: list[tuple[Item, ...]]) -> tuple[Item, ...]:
        retired = {each for stored in versions for each in stored.retired}
        by_id: dict[str, dict[str, Item]] = {}
        for item in (item for items in reversed(lists) for item in items):
            by_id.setdefault(item.id, {}).setdefault(digest(item), item)
        kept = []
        for variants in by_id.values():
            alive = [item for key, item in variants.items() if key not in retired]
            # Two that each retired the other are both somebody's latest.
            alive = alive or (list(variants.values()) if len(variants) > 1 else [])
            kept += alive[:1] + [
                replace(item, id=new_id(), name=f"{item.name} (other copy)") for item in alive[1:]
            ]
        return tuple(kept)

    works = [stored.work for stored in versions]
    results = {result.task: result for work in works for result in work.results}
    segments, measurements = merged([w.segments for w in works]), merged([w.measurements for w in works])
    shortlists = {result.task: work.shortlist(result.task) for work in works for result in work.results}
    kept = tuple(results.values()), works[-1].state, tuple(filter(None, shortlists.values()))
    return Work(_told_apart(segments, works), measurements, *kept)


def _told_apart(segments: tuple[Segment, ...], works: list[Work]) -> tuple[Segment, ...]:
    """Each window has numbered its new segments alike, and a label map could not hold them both."""
    work = Work()
    for segment in segments:
        twins = [other for other in work.segments if other.value == segment.value]
        if any(
            not any(each.segment(twin.id) and each.segment(segment.id) for each in works) for twin in twins
        ):
            fresh = new_segment(
                Work(segments).with_segments(*work.segments), [], Label(numbered(work, segment.name), 0)
            )
            segment = replace(segment, name=fresh.name, value=fresh.value, colour=fresh.colour)
        work = work.with_segments(segment)
    return work.segments


def load_work(series: Series, progress: Progress) -> tuple[Volume, Work | None]:
    """By its pixels, wherever the series lay when the work was saved."""
    volume = series.load(progress=progress)
    autosave = Autosave(series, volume.fingerprint)
    return volume, autosave.restored if autosave.exists else None


def has_work(series: Series, progress: Progress) -> bool:
    if pointers.saved_state(series) is None and any(private_folder("work").iterdir()):
        with suppress(InputError, OSError):
            load_work(series, progress)
    return pointers.saved_state(series) is not None


def delete_work(series: Series) -> None:
    fingerprint = pointers.saved_fingerprint(series)
    if fingerprint.isalnum() and (folder := private_folder("work") / fingerprint).is_dir():
        shutil.rmtree(folder)
    pointers.unpoint(series)


def _digests(work: Work) -> dict[str, None]:
    return dict.fromkeys([*map(digest, work.segments), *map(digest, work.measurements)])
