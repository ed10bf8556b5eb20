"""Picking, among the series of a folder, the one that a mask is of."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.progress import SILENT, Progress
from viewer.formats.array_files import open_array
from viewer.formats.choose import choose_series
from viewer.formats.dicom.series import DicomSeries
from viewer.formats.masks import pictures
from viewer.formats.masks.dicom.belonging import Claims
from viewer.formats.masks.dicom.data_sets import read_until
from viewer.formats.masks.dicom.origin import Origin
from viewer.formats.masks.dicom.seg_read import PER_FRAME
from viewer.formats.masks.grids import as_copy
from viewer.formats.masks.layer import Imported
from viewer.formats.masks.read import dicom_header, opened, read_mask
from viewer.formats.pictures import read_picture_header
from viewer.formats.scan import scan
from viewer.formats.series import Series


def load_mask(
    mask: Path, image: Path, number: int | None = None, progress: Progress = SILENT
) -> tuple[Imported, Series]:
    """A mask on the series with that number, or else on the only one at `image` that it could be of."""
    found = scan(image, progress.part(0, 0.3, "Reading headers"))
    meant = series_meant(mask, found.series) if number is None and len(found.series) > 1 else []
    series = meant[0] if len(meant) == 1 else choose_series(found, image, number)
    return read_mask(mask, series, progress.part(0.3, 1, "Reading the mask")), series


def series_meant(mask: Path, series: list[Series]) -> list[Series]:
    """Those that the mask fits best: that it names, or whose grid it shares. More than one is a tie."""
    # A probability map or a picture is itself listed as an image.
    own = mask.resolve()
    others = [
        one
        for one in series
        if not any(file.name == own.name and file.resolve() == own for file in one.files)
    ]
    with opened(mask) as source:
        if array := open_array(source):
            fits = [_shares_grid(array.geometry, one.geometry) for one in others]
        elif source.name.lower().endswith(pictures.SUFFIXES):
            size = read_picture_header(source)[1:3]
            fits = [not one.geometry.has_orientation and one.geometry.shape[1:] == size for one in others]
        else:
            dicom_header(source)
            claims = Claims.of(read_until(source, PER_FRAME))
            fits = [_closeness(claims, one) for one in others]
    ranks = [(fit, not one.auxiliary) for fit, one in zip(fits, others, strict=True)]
    best = max(ranks, default=None)
    return [one for one, rank in zip(others, ranks, strict=True) if rank == best]


def _shares_grid(grid: Geometry, image: Geometry) -> int:
    """2 for the very grid, and 1 for a part of it or more."""
    if not grid.has_orientation or not image.has_orientation:
        return int(grid.shape == image.shape and not image.has_orientation)
    if not (copy := as_copy(grid, image)):
        return 0
    ends = np.array([(0, 0, 0), np.subtract(grid.shape, 1)]) @ copy.steps + copy.offset
    low, high = ends.min(0), ends.max(0) + 1
    if (high <= 0).any() or (low >= image.shape).any():
        return 0
    return 1 + (not low.any() and tuple(high) == image.shape)


def _closeness(claims: Claims, series: Series) -> int:
    try:
        verdict = claims.judge(series)
    except InputError:
        return 0
    # Stacks that share a series UID are told apart by their images.
    names_images = isinstance(series, DicomSeries) and not claims.instances.isdisjoint(
        Origin(series).given("SOPInstanceUID")
    )
    return 1 + (not verdict.doubtful) + 2 * verdict.drawn_on_it + 4 * names_images
