"""Picking the one series that a command works on."""

from __future__ import annotations

from pathlib import Path

from algorithms.errors import FileError, InputError
from algorithms.imaging.volume import Volume
from algorithms.progress import SILENT, Progress
from viewer.formats.scan import scan
from viewer.formats.series import Found, Series

_MOST_LISTED = 30
_PLANES = ("sagittal", "coronal", "axial")


def choose_series(found: Found, source: str | Path, number: int | None = None) -> Series:
    """The series at a position in `found.series`, or else the only one that could be meant."""
    if not found.series:
        raise why_empty(found, source)
    if number is not None:
        if not 0 <= number < len(found.series):
            raise InputError(f"{source} has no series {number}. It holds:\n{_listing(found)}")
        return found.series[number]
    candidates = [series for series in found.series if not series.auxiliary] or found.series
    if len(candidates) > 1:
        raise InputError(
            f"{source} holds {len(found.series)} series. Choose one with --series N:\n{_listing(found)}"
        )
    return candidates[0]


def load_volume(
    path: str | Path, number: int | None = None, progress: Progress = SILENT, output: Path | None = None
) -> Volume:
    """`output` is a file that the caller will write, and so must not be one of the series' own."""
    return load_series(path, number, progress, output)[1]


def load_series(
    path: str | Path, number: int | None, progress: Progress, output: Path | None
) -> tuple[Series, Volume]:
    series = choose_series(scan(path, progress.part(0, 0.2)), path, number)
    if output:
        series.check_not_source(output)
    return series, series.load(progress=progress.part(0.2, 1))


def summary(series: Series) -> str:
    """One line that tells a series from its neighbours, without the patient's identity."""
    slices, rows, columns = series.geometry.shape
    parts = [
        " ".join(filter(None, [series.modality, series.description])),
        _PLANES[abs(series.geometry.normal).argmax()] * series.geometry.has_orientation,
        f"{columns}×{rows}, {slices} slice{'s' * (slices > 1)}",
        f"{series.phases} phases" * (series.phases > 1),
        "auxiliary" * series.auxiliary,
    ]
    return ", ".join(filter(None, parts))


def why_empty(found: Found, source: str | Path) -> FileError:
    skipped = found.skipped
    if len(skipped) == 1 and not found.masks and skipped[0].path.name == Path(source).name:
        return FileError(source, skipped[0].reason)
    lines = [f"{mask.path.name}: It is a mask ({mask.format})." for mask in found.masks]
    lines += [f"{file.path.name}: {file.reason}" for file in skipped]
    return FileError(source, "\n".join(["It holds no image that can be opened.", *_shortened(lines, 5)]))


def _listing(found: Found) -> str:
    lines = [f"{number}: {summary(series)}" for number, series in enumerate(found.series)]
    return "\n".join(_shortened(lines, _MOST_LISTED))


def _shortened(lines: list[str], most: int) -> list[str]:
    rest = [f"and {len(lines) - most} more"] * (len(lines) > most)
    return [f"  {line}" for line in lines[:most] + rest]
