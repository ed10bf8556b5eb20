"""`tomolens convert MASK OUT --image PATH`: a mask to another format, on the grid of its image."""

from pathlib import Path
from typing import Annotated

import typer

from algorithms.errors import FileError, InputError
from viewer.cli.console import note, progress_bar
from viewer.cli.options import SeriesNumber

MaskFormatName = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        help="For a mask to .dcm: seg, rtstruct, seg-labelmap or seg-fractional.",
    ),
]
Flatten = Annotated[
    bool,
    typer.Option("--flatten", help="Where the format can't hold overlaps, give them to the smaller segment."),
]


def convert_mask(
    mask: Annotated[Path, typer.Argument(help="NIfTI, NRRD, MetaImage, PNG, DICOM SEG or RTSTRUCT.")],
    out: Annotated[Path, typer.Argument(help="The file to write: .nii.gz, .seg.nrrd, .dcm, .mha or .png.")],
    image: Annotated[Path, typer.Option("--image", metavar="PATH", help="The image that the mask is of.")],
    series: SeriesNumber = None,
    format: MaskFormatName = None,
    flatten: Flatten = False,
) -> None:
    """Write a mask in another format, on the grid of its image."""
    from viewer.formats.masks.choose import load_mask
    from viewer.formats.masks.write import format_for, lost_overlaps, refusal_of, write_mask

    try:
        format = format_for(out, format and format.lower())
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    if out.exists() and mask.exists() and out.samefile(mask):
        raise FileError(out, "It is the mask that is being converted. Choose another name.")
    with progress_bar() as progress:
        imported, chosen = load_mask(mask, image, series, progress.part(0, 0.6))
        # What no option can mend is said first.
        if refusal := refusal_of(format, chosen):
            raise FileError(out, refusal)
        if not flatten and (loss := lost_overlaps(format, imported.layers)):
            raise InputError(f"{out} was not written. {loss} To write it all the same, add --flatten.")
        notes = write_mask(out, format, imported.layers, chosen, progress.part(0.6, 1, "Writing"))
    for text in [*imported.notes, *notes]:
        note(text)
