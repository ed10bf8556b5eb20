"""`tomolens info`: what a file or folder holds."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from viewer.cli.console import progress_bar

if TYPE_CHECKING:
    from viewer.formats.series import Found, Series

_MOST_SKIPPED = 20


def info(
    path: Annotated[Path, typer.Argument(help="A file, a folder, a DICOMDIR or a zip archive.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
    identity: Annotated[bool, typer.Option("--identity", help="Also print patients' names and ids.")] = False,
) -> None:
    """List the series and masks in a file or folder, and the files that can't be used."""
    from viewer.formats.choose import why_empty
    from viewer.formats.scan import scan

    with progress_bar() as progress:
        found = scan(path, progress.part(0, 1, "Reading headers"))
    if not found.series and not found.masks:
        raise why_empty(found, path)
    report = _report(found, identity)
    typer.echo(json.dumps(report, indent=2) if as_json else "\n".join(_lines(found, report)))


def _report(found: Found, identity: bool) -> dict[str, Any]:
    patients = _numbered([series.patient.key for series in found.series])
    studies = _numbered([series.study.key for series in found.series])
    rows = []
    for index, series in enumerate(found.series):
        row = {"index": index, "patient": patients[series.patient.key], "study": studies[series.study.key]}
        person = {"patient_name": series.patient.name, "patient_id": series.patient.id} if identity else {}
        rows.append(row | person | _facts(series))
    return {
        "format": 1,
        "series": rows,
        "masks": [{"path": str(mask.path), "format": mask.format} for mask in found.masks],
        "skipped": [{"path": str(file.path), "reason": file.reason} for file in found.skipped],
    }


def _numbered(keys: list[str]) -> dict[str, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(keys), 1)}


def _facts(series: Series) -> dict[str, Any]:
    geometry = series.geometry
    return {
        "uid": series.uid,
        "number": series.number,
        "modality": series.modality,
        "description": series.description,
        "study_date": series.study.date,
        "study_description": series.study.description,
        "auxiliary": series.auxiliary,
        "slices": series.slices,
        "rows": geometry.rows,
        "columns": geometry.columns,
        "phases": series.phases,
        "files": len(series.files),
        "units": series.acquisition.units,
        "spacing_mm": geometry.spacing.round(6).tolist() if geometry.has_scale else None,
        "even": geometry.is_regular,
        "tilt_degrees": round(geometry.tilt_degrees, 2),
        "origin_lps": geometry.origins[0].round(6).tolist() if geometry.has_orientation else None,
        "warnings": list(series.warnings),
    }


def _lines(found: Found, report: dict[str, Any]) -> list[str]:
    from viewer.formats.choose import summary

    lines, heading = [], ""
    for series, row in zip(found.series, report["series"], strict=True):
        person = " ".join(filter(None, [row.get("patient_name"), row.get("patient_id")]))
        study = " ".join(filter(None, [series.study.date, series.study.description]))
        own = f"Patient {row['patient']} {person}".strip() + f", study {row['study']} {study}".rstrip()
        if own != heading:
            lines.append(heading := own)
        lines.append(f"{row['index']:>4}: {summary(series)}, {_scale(series)}")
        lines += [f"      Warning: {warning}" for warning in series.warnings]
    lines += [f"Mask ({mask.format}): {mask.path}" for mask in found.masks]
    lines += [f"Skipped {file.path}: {file.reason}" for file in found.skipped[:_MOST_SKIPPED]]
    if (more := len(found.skipped) - _MOST_SKIPPED) > 0:
        lines.append(f"Skipped {more} more, which --json lists.")
    return lines


def _scale(series: Series) -> str:
    geometry = series.geometry
    if not geometry.has_scale:
        return "no scale"
    between_slices, between_rows, between_columns = geometry.spacing
    scale = f"pixels of {between_columns:.3g}×{between_rows:.3g} mm"
    if not geometry.is_regular:
        scale += f", {geometry.steps.min():.3g} to {geometry.steps.max():.4g} mm apart"
    elif series.slices > 1:
        scale += f", {between_slices:.3g} mm apart"
    return scale + f", tilted {geometry.tilt_degrees:.1f}°" * (geometry.tilt_degrees >= 0.1)
