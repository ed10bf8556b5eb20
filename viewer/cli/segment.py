"""`tomolens segment`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from algorithms.errors import FileError, Refused
from viewer.cli import options
from viewer.cli.console import note, progress_bar

if TYPE_CHECKING:
    import numpy as np

    from algorithms.imaging.volume import Volume

segment = typer.Typer(
    help="Segment a series by fuzzy c-means or region growing, or find its lungs.", no_args_is_help=True
)

MaskFile = Annotated[Path, typer.Option("--out", metavar="MASK", help="A .nii, .nii.gz or .nrrd file.")]


@segment.command()
def fcm(
    path: options.ImagePath,
    out: MaskFile,
    clusters: Annotated[int, typer.Option(min=2, max=32)] = 4,
    fuzziness: Annotated[float, typer.Option(min=1.01, max=10)] = 2.0,
    lower: Annotated[float, typer.Option(help="Leave out values below this.")] = -math.inf,
    upper: Annotated[float, typer.Option(help="Leave out values above this.")] = math.inf,
    only: Annotated[
        int | None, typer.Option("--slice", min=0, help="Only this slice, counted from 0.")
    ] = None,
    series: options.SeriesNumber = None,
    device: options.Device = "auto",
) -> None:
    """Cluster by intensity. The darkest cluster is 1; padding and what was left out are 0."""
    _check_bounds(lower, upper)
    volume = _open(path, series, out)
    import numpy as np

    from algorithms.segmentation.fcm import cluster_volume

    if only is not None and only >= volume.geometry.shape[0]:
        raise FileError(path, f"there is no slice {only}; the last is {volume.geometry.shape[0] - 1}.")
    box = np.s_[:, :, :] if only is None else np.s_[only : only + 1, :, :]
    with progress_bar() as progress:
        found = cluster_volume(volume, box, clusters, fuzziness, lower, upper, device, progress)
    labels = np.zeros(volume.geometry.shape, np.uint8)
    np.add(found.labels, 1, out=labels[box], casting="unsafe")
    _write(out, labels, volume)
    for number, center in enumerate(found.centers, 1):
        typer.echo(f"  {number}: centre {center:.6g} {volume.acquisition.units}".rstrip())


@segment.command()
def grow(
    path: options.ImagePath,
    out: MaskFile,
    seed: Annotated[str, typer.Option(metavar="X,Y,Z", help="In LPS millimetres.")],
    lower: Annotated[float | None, typer.Option(help="By default, from the values around the seed.")] = None,
    upper: Annotated[float | None, typer.Option(help="Likewise. Both bounds are included.")] = None,
    flat: Annotated[bool, typer.Option("--2d", help="Stay in the seed's slice.")] = False,
    series: options.SeriesNumber = None,
    device: options.Device = "auto",
) -> None:
    """Grow a region from a seed, through the faces of voxels in a range. It runs on the CPU."""
    try:
        x, y, z = map(float, seed.strip("()[] ").split(","))
    except ValueError:
        raise typer.BadParameter("give three numbers, such as 12.5,-40,88.", param_hint="--seed") from None
    _check_bounds(lower, upper)
    volume = _open(path, series, out)
    from algorithms.imaging.measure import volume_ml
    from algorithms.segmentation.seeds import grow_in_volume, range_around

    if (voxel := volume.geometry.voxel_at((x, y, z))) is None:
        raise FileError(path, f"the seed {seed} is outside the image. It is in LPS millimetres.")
    suggested = range_around(volume, voxel)
    lower, upper = suggested[0] if lower is None else lower, suggested[1] if upper is None else upper
    if not lower <= (value := volume.voxels[voxel]) <= upper:
        raise FileError(path, f"the seed's value, {value:g}, is not between {lower:g} and {upper:g}.")
    region = grow_in_volume(volume, voxel, lower, upper, 0 if flat else None)
    _write(out, region.dense(volume.geometry.shape).view("uint8"), volume)
    size = f", {volume_ml(region, volume.geometry):.2f} mL" if volume.geometry.has_scale else ""
    typer.echo(f"  From {lower:g} to {upper:g}: {region.mask.sum()} voxels{size}")


@segment.command()
def lungs(
    path: options.ImagePath,
    out: MaskFile,
    series: options.SeriesNumber = None,
    device: options.Device = "auto",
) -> None:
    """The lungs of a chest CT: the right is 1 and the left 2. It runs on the CPU."""
    volume = _open(path, series, out)
    import numpy as np

    from algorithms.imaging.measure import volume_ml
    from algorithms.pipelines.nodule.chest import outline_lungs

    try:
        regions = outline_lungs(volume)
    except Refused as refusal:
        raise FileError(path, str(refusal)) from None
    labels, values = (
        np.zeros(volume.geometry.shape, np.uint8),
        {"Right lung": 1, "Left lung": 2, "Lung 1": 1, "Lung 2": 2},
    )
    for name, region in regions.items():
        np.copyto(labels[region.box], np.uint8(values[name]), where=region.mask)
    _write(out, labels, volume)
    for name, region in regions.items():
        typer.echo(f"  {values[name]}: {name}, {volume_ml(region, volume.geometry):.0f} mL")


def _check_bounds(lower: float | None, upper: float | None) -> None:
    if lower is not None and upper is not None and not lower <= upper:
        raise typer.BadParameter("it must not be above --upper.", param_hint="--lower")


def _open(path: Path, series: int | None, out: Path) -> Volume:
    from viewer.formats.choose import load_volume
    from viewer.formats.write import check_writable

    check_writable(out)
    with progress_bar() as progress:
        volume = load_volume(path, series, progress.part(0, 1, "Reading"), out)
    for warning in volume.warnings:
        note(warning)
    return volume


def _write(out: Path, labels: np.ndarray, volume: Volume) -> None:
    from viewer.formats.write import write_labels

    for text in write_labels(out, labels, volume.geometry):
        note(text)
    typer.echo(f"Written to {out}")
