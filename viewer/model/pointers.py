"""Where a listed series' saved work is and what state it has, so that the study list needs no pixels.

These are only shortcuts, which the next opening of a series writes again.
"""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from viewer.formats.folders import private_folder
from viewer.formats.series import Series
from viewer.model.work import State
from viewer.reports.json_file import write_json


def saved_state(series: Series) -> State | None:
    """None if it has no saved work, or if its files have moved or changed since."""
    with suppress(KeyError, ValueError):
        return State(str(_read(series)["state"]))
    return None


def saved_fingerprint(series: Series) -> str:
    return str(_read(series).get("fingerprint", "")) if saved_state(series) else ""


def may_have_work(series: Series) -> bool:
    """Files in this place had some, or files like these elsewhere. Only the pixels can tell."""
    return any(path.exists() for path in _paths(series)) and not _read(series)


def point(series: Series, fingerprint: str, state: State | None) -> None:
    """Without a state, it notes that there is no work, if that was in doubt."""
    pointer = {"format": 2, "fingerprint": fingerprint, "state": state, "stamp": series.stamp}
    by_place, by_likeness = _paths(series)
    if _read(series) != pointer and (state or by_place.exists() or by_likeness.exists()):
        write_json(by_place, pointer)
        if state:
            by_likeness.touch()


def unpoint(series: Series) -> None:
    for path in _paths(series):
        path.unlink(missing_ok=True)


def _paths(series: Series) -> tuple[Path, Path]:
    folder = private_folder("worklist")
    return folder / f"{series.key}.json", folder / f"{series.likeness}.seen"


def _read(series: Series) -> dict[str, object]:
    with suppress(OSError, ValueError, TypeError):
        pointer = dict(json.loads(_paths(series)[0].read_bytes()))
        # Format 1 has no stamp.
        return pointer if pointer.get("stamp", series.stamp) == series.stamp else {}
    return {}
