"""What a report says, whatever its format, and the two plainest formats: text and CSV."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from algorithms.imaging.measure import Summary
from algorithms.imaging.volume import Volume
from algorithms.imaging.windows import Window
from algorithms.pipelines.result import NOTICE, Result
from algorithms.pipelines.task import Task
from viewer.formats.masks.layer import Layer
from viewer.formats.series import Series
from viewer.formats.table import write_table

FIGURES = ("length", "width", "angle", "area", "mean", "deviation", "minimum", "maximum")


@dataclass(frozen=True, eq=False)
class Outlined:
    """A finding or another segment, as it is now."""

    layer: Layer
    summary: Summary
    point: np.ndarray
    """In LPS, inside its largest section."""
    slice: int
    """Counted from 1, as the window does."""
    size: str
    review: str
    opinion: str = ""
    """What the model said of it. Blank, like the probabilities, unless a model found it."""
    probabilities: Mapping[str, float] | None = None

    @property
    def name(self) -> str:
        return self.layer.label.name


@dataclass(frozen=True, eq=False)
class Ruled:
    """A measurement."""

    name: str
    kind: str
    figures: Mapping[str, float]
    text: str
    slice: int
    point: np.ndarray
    directions: np.ndarray
    lines: Sequence[np.ndarray]


@dataclass(frozen=True, eq=False)
class Report:
    series: Series
    volume: Volume
    window: Window
    task: Task
    result: Result | None
    subject: str
    """The series, without identity."""
    identity: str
    """For the formats that the user asks to have it in."""
    verdict: str
    review: str
    model: str
    probabilities: Mapping[str, str]
    """The model's for the study, by title."""
    warnings: Sequence[str]
    outlined: Sequence[Outlined]
    ruled: Sequence[Ruled]

    @property
    def title(self) -> str:
        return self.task.title if self.result else "Segments and measurements"

    @property
    def notice(self) -> str:
        return f"{NOTICE} {self.task.blind_spots}" if self.result else NOTICE


def as_text(report: Report) -> str:
    """To paste into a report."""
    chances = ", ".join(f"{title.lower()} {value}" for title, value in report.probabilities.items())
    head = [f"{report.title}. {report.subject}.", f"{report.verdict} {report.review}".strip()]
    outlined = [
        f"{number}. {each.name}: {each.size}, slice {each.slice}. {each.review}."
        + f" Model: {each.opinion}." * bool(each.opinion)
        for number, each in enumerate(report.outlined, 1)
    ]
    ruled = [f"{each.name}: {each.text}, slice {each.slice}." for each in report.ruled]
    foot = [
        f"The model's probabilities: {chances}." * bool(chances),
        *report.warnings,
        report.model,
        report.notice,
    ]
    paragraphs = ("\n".join(filter(None, lines)) for lines in (head, outlined, ruled, foot))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def write_csv(path: Path, report: Report) -> None:
    """A row for the study, and one for each finding, other segment and measurement."""
    result, volume = report.result, report.volume
    units = {
        "length_unit": "mm" if volume.geometry.has_scale else "px",
        "value_unit": volume.acquisition.units,
    }
    rows: list[dict[str, object]] = []
    if result:
        said = {
            "status": str(result.status),
            "model": result.model,
            "note": " ".join([*report.warnings, report.notice]),
        }
        rows.append(
            {"kind": "study", "name": report.subject, "review": report.review, **said, **result.probabilities}
        )
    for each in report.outlined:
        summary = each.summary
        sizes = dict(zip(("length", "width"), summary.diameters_mm or (), strict=False))
        rows.append(
            {"kind": "finding" if each.probabilities else "segment", "name": each.name, "review": each.review}
            | {
                "volume_ml": summary.volume_ml,
                "voxels": summary.voxels,
                "note": each.opinion,
                **units,
                **sizes,
            }
            | (vars(summary.values) if summary.values else {})
            | _place(each.slice, each.point if summary.centroid_lps is None else summary.centroid_lps)
            | dict(each.probabilities or {})
        )
    rows += [
        {"kind": m.kind, "name": m.name, **m.figures, **units, **_place(m.slice, m.point)}
        for m in report.ruled
    ]
    header = [
        "kind",
        "name",
        "status",
        "review",
        "volume_ml",
        "voxels",
        *FIGURES,
        *units,
        *_place(0, np.zeros(3)),
    ]
    header += [*(report.task.classes if result else ()), "model", "note"]
    write_table(path, header, ([_rounded(row.get(column)) for column in header] for row in rows))


def _place(number: int, point: np.ndarray) -> dict[str, object]:
    return {"slice": number} | {
        f"{axis}_lps": mm for axis, mm in zip("xyz", point.round(2).tolist(), strict=True)
    }


def _rounded(cell: object) -> object:
    return round(cell, 4) if isinstance(cell, float) else cell
