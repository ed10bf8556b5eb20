"""`tomolens convert`: an image to NIfTI or NRRD, or a mask to any mask format."""

from pathlib import Path
from typing import Annotated

import typer

from viewer.cli.console import note, progress_bar
from viewer.cli.convert_mask import Flatten, MaskFormatName, convert_mask
from viewer.cli.options import SeriesNumber


def convert(
    path: Annotated[Path, typer.Argument(help="A file, a folder, a DICOMDIR or a zip archive.")],
    out: Annotated[
        Path, typer.Argument(help="The file to write: .nii, .nii.gz or .nrrd; for a mask also .dcm.")
    ],
    series: SeriesNumber = None,
    phase: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Which time point or echo, from 0.")
    ] = None,
    image: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Makes PATH a mask, and names the image that it is of."),
    ] = None,
    format: MaskFormatName = None,
    flatten: Flatten = False,
) -> None:
    """Write an image as NIfTI or NRRD, without the patient's identity; or a mask in another format."""
    if image is not None:
        convert_mask(path, out, image, series, format, flatten)
        return
    if format or flatten:
        raise typer.BadParameter("--format and --flatten are for masks, which need --image.")
    from viewer.formats.choose import choose_series
    from viewer.formats.scan import scan
    from viewer.formats.write import check_writable, write_image

    check_writable(out)
    with progress_bar() as progress:
        found = scan(path, progress.part(0, 0.2, "Reading headers"))
        chosen = choose_series(found, path, series)
        chosen.check_not_source(out)
        volume = chosen.load(phase or 0, progress.part(0.2, 0.6, "Reading"))
        progress.part(0.6, 1, "Writing")
        notes = [*volume.warnings, *write_image(out, volume)]
    if chosen.phases > 1 and phase is None:
        notes.append(
            f"The series has {chosen.phases} phases and the first was written. --phase picks another."
        )
    if volume.acquisition.may_show_text:
        notes.append("The pixels may hold burned-in text, such as the patient's name. Look before sharing.")
    if found.skipped:
        first, more = found.skipped[0], len(found.skipped) - 1
        notes.append(
            f"Skipped {first.path.name}: {first.reason}" + f" `tomolens info` lists {more} more." * (more > 0)
        )
    for text in notes:
        note(text)
