"""The largest inputs that are opened. Anything that claims more is refused before memory is taken."""

from algorithms.errors import InputError

MAX_SLICE_PIXELS = 2**27
MAX_VOXELS = 2**31
"""In one phase, counting each colour."""
MAX_FRAMES = 200_000
"""Slices times phases in one file."""
MAX_HEADER_BYTES = 2**28
MAX_ZIP_ENTRIES = 500_000
MAX_ZIP_BYTES = 2**36
MAX_INFLATED_BYTES = 2**32
"""One entry of a zip archive, or one deflated DICOM file."""


def check_size(slices: int, rows: int, columns: int, samples: int = 1, phases: int = 1) -> None:
    if min(slices, rows, columns, samples, phases) < 1:
        raise InputError("Its header gives the image no size.")
    if rows * columns > MAX_SLICE_PIXELS:
        raise InputError(
            f"It claims slices of {columns} × {rows} pixels, over the limit of {MAX_SLICE_PIXELS:,} a slice."
        )
    if slices * phases > MAX_FRAMES:
        raise InputError(f"It claims {slices * phases:,} slices, over the limit of {MAX_FRAMES:,}.")
    if (voxels := slices * rows * columns * samples) > MAX_VOXELS:
        raise InputError(f"It claims {voxels:,} voxels, over the limit of {MAX_VOXELS:,}.")
