"""`tomolens measure`: the size, place and values of each segment of a mask."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from viewer.cli.console import note, progress_bar
from viewer.cli.options import SeriesNumber

if TYPE_CHECKING:
    from algorithms.imaging.volume import Volume
    from viewer.formats.masks.layer import Layer

_COLUMNS = {
    "value": "Value",
    "voxels": "Voxels",
    "volume_ml": "Volume ml",
    "diameter_mm": "Long mm",
    "short_diameter_mm": "Short mm",
    "mean": "Mean",
    "deviation": "SD",
    "centroid_lps": "Centroid LPS mm",
    "name": "Name",
}
_DIGITS = {"volume_ml": 3}


def measure(
    mask: Annotated[Path, typer.Argument(help="NIfTI, NRRD, MetaImage, PNG, DICOM SEG or RTSTRUCT.")],
    image: Annotated[Path, typer.Option("--image", metavar="PATH", help="The image that the mask is of.")],
    series: SeriesNumber = None,
    phase: Annotated[int, typer.Option(min=0, metavar="N", help="Which time point or echo, from 0.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Print the volume, diameters, centroid and image values of each segment of a mask."""
    from viewer.formats.masks.choose import load_mask

    with progress_bar() as progress:
        imported, chosen = load_mask(mask, image, series, progress.part(0, 0.5))
        volume = chosen.load(phase, progress.part(0.5, 0.8, "Reading the image"))
        segments = [_row(layer, volume) for layer in progress.part(0.8, 1, "Measuring").over(imported.layers)]
    notes = [*volume.warnings, *imported.notes]
    if not volume.geometry.has_scale:
        notes.append("The image has no scale, so there are no volumes or diameters.")
    if chosen.phases > 1:
        notes.append(f"The values are those of phase {phase} of {chosen.phases}. --phase picks another.")
    for text in notes:
        note(text)
    report = {"format": 1, "units": volume.acquisition.units, "same_grid": imported.same_grid}
    typer.echo(
        json.dumps(report | {"segments": segments, "warnings": notes}, indent=2)
        if as_json
        else _table(segments)
    )


def _row(layer: Layer, volume: Volume) -> dict[str, Any]:
    from algorithms.imaging.measure import summarize

    found = summarize(layer.voxels.region(), volume)
    long, short = found.diameters_mm or (None, None)
    centre = found.centroid_lps if volume.geometry.has_orientation else None
    return {
        "name": layer.label.name or None,
        "value": layer.label.value,
        "colour": layer.label.colour or None,
        "voxels": found.voxels,
        "volume_ml": found.volume_ml,
        "centroid_lps": None if centre is None else centre.round(4).tolist(),
        "diameter_mm": long,
        "short_diameter_mm": short,
        **{key: getattr(found.values, key, None) for key in ("mean", "deviation", "minimum", "maximum")},
    }


def _table(segments: list[dict[str, Any]]) -> str:
    rows = [list(_COLUMNS.values())]
    rows += [[_cell(segment[key], _DIGITS.get(key, 1)) for key in _COLUMNS] for segment in segments]
    # The name comes last and is not padded, since scripts differ in how wide their letters are.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    return "\n".join("  ".join(map(str.rjust, row, [*widths, 0])) for row in rows)


def _cell(value: object, digits: int) -> str:
    if isinstance(value, list):
        return ", ".join(_cell(part, digits) for part in value)
    if isinstance(value, float):
        return f"{value:.{digits}f}"
    # A name comes from a file, and must not be able to drive the terminal.
    return "-" if value is None else "".join(c if c.isprintable() else " " for c in str(value))
