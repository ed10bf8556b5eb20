"""The study list as a tree of rows, narrowed by a search."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from viewer.formats.series import Found, Series
from viewer.model.wording import number, person, plural

MOST_FILES_LISTED = 500


@dataclass
class Entry:
    key: Hashable
    kind: str
    """patient, study, series, group, mask or file."""
    title: str
    detail: str = ""
    children: list[Entry] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    path: Path | None = None
    folded: bool = False


def entries(found: Found, search: str, identity: bool) -> list[Entry]:
    """Every word of the search must occur, whatever its case and accents."""
    words = _plain(search).split()
    matching = [
        series for series in found.series if not words or all(word in _searchable(series) for word in words)
    ]
    numbers = {
        key: n for n, key in enumerate(dict.fromkeys(series.patient.key for series in found.series), 1)
    }
    rows = [
        _patient(each, numbers[key], identity)
        for key, each in _grouped(matching, lambda s: s.patient.key).items()
    ]
    masks = [
        Entry(
            ("mask", n),
            "mask",
            mask.path.name if identity else "Mask",
            f"{mask.format} · click to import",
            path=mask.path,
        )
        for n, mask in enumerate(found.masks[:MOST_FILES_LISTED])
    ]
    skipped = [
        Entry(("file", n), "file", file.path.name if identity else "File", file.reason if identity else "")
        for n, file in enumerate(found.skipped[:MOST_FILES_LISTED])
    ]
    if masks and not words:
        rows.append(Entry("masks", "group", plural(len(found.masks), "mask"), children=masks))
    if skipped and not words:
        rows.append(
            Entry(
                "skipped",
                "group",
                f"{plural(len(found.skipped), 'file')} not used",
                children=skipped,
                folded=len(skipped) > 3,
            )
        )
    return rows


def who(series: Series) -> tuple[str, str]:
    """A name and details. A file that names no patient is known by its own name."""
    patient, file = series.patient, series.files[0]
    name = person(patient.name) or patient.id or (file.name if len(series.files) == 1 else file.parent.name)
    return name, " · ".join(filter(None, [patient.id * bool(patient.name), patient.birth_date, patient.sex]))


def _patient(series: list[Series], position: int, identity: bool) -> Entry:
    studies = [_study(each, identity) for each in _grouped(series, lambda s: s.study.key).values()]
    title, detail = who(series[0]) if identity else (f"Patient {position}", "")
    return Entry(("patient", series[0].patient.key), "patient", title, detail, studies)


def _study(series: list[Series], identity: bool) -> Entry:
    study, key = series[0].study, (series[0].patient.key, series[0].study.key)
    main, others = ([_series(each) for each in series if each.auxiliary == kind] for kind in (False, True))
    if main and others:
        others = [
            Entry(
                ("others", *key),
                "group",
                f"Scouts and captures ({len(others)})",
                children=others,
                folded=True,
            )
        ]
    modalities = ", ".join(dict.fromkeys(each.modality for each in series if each.modality))
    detail = " · ".join(filter(None, [study.date * identity, f"{len(series)} series"]))
    return Entry(
        ("study", *key),
        "study",
        study.description or (f"{modalities} study" if modalities else "Study"),
        detail,
        main + others,
        series,
    )


def _series(series: Series) -> Entry:
    geometry = series.geometry
    title = series.description or (
        f"Series {series.number}" if series.number is not None else series.modality or "Image"
    )
    parts = [plural(series.slices, "slice" if geometry.has_orientation else "image")]
    if series.phases > 1:
        parts.append(plural(series.phases, "phase"))
    elif geometry.has_scale and series.slices > 1:
        parts.append(f"{number(round(float(geometry.spacing[0]), 2))} mm")
    return Entry(series.key, "series", title, " · ".join(parts), series=[series])


def _grouped(series: Iterable[Series], key: Callable[[Series], str]) -> dict[str, list[Series]]:
    groups: dict[str, list[Series]] = {}
    for each in series:
        groups.setdefault(key(each), []).append(each)
    return groups


def _searchable(series: Series) -> str:
    parts = series.study.date, series.study.description, series.modality, series.description
    return _plain(" ".join([*who(series), *parts, series.acquisition.body_part]))


@lru_cache(maxsize=1 << 16)
def _plain(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
