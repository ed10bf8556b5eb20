"""Reading a mask of any format onto the grid of an image."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from algorithms.errors import FileError, InputError
from algorithms.progress import SILENT, Progress
from viewer.formats.array_files import open_array
from viewer.formats.dicom.acquisition import sop_class
from viewer.formats.dicom.attributes import code
from viewer.formats.dicom.header import Header, HeaderReader, NotDicom
from viewer.formats.masks import pictures
from viewer.formats.masks.dicom.belonging import Claims
from viewer.formats.masks.dicom.data_sets import read_until
from viewer.formats.masks.dicom.rtstruct_read import read_rtstruct
from viewer.formats.masks.dicom.seg_read import PER_FRAME, SegReader
from viewer.formats.masks.label_maps import read_label_map
from viewer.formats.masks.layer import Imported, Layer
from viewer.formats.masks.placement import Placement
from viewer.formats.series import Series
from viewer.formats.sources import Source, list_sources, reason_for, source_of

__all__ = ["Imported", "read_mask"]

_RTSTRUCT = "1.2.840.10008.5.1.4.1.1.481.3"
_SEGS = ("1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7")


def read_mask(path: str | Path, series: Series, progress: Progress = SILENT) -> Imported:
    """Raises InputError if the file is no mask, or not one of this image."""
    placement = Placement(series.geometry)
    with opened(Path(path)) as source:
        if array := open_array(source):
            layers = read_label_map(array, placement, progress)
        elif source.name.lower().endswith(pictures.SUFFIXES):
            layers = pictures.read_picture_mask(source, series, placement, progress)
        else:
            layers = _read_dicom(source, series, placement, progress)
        return placement.imported(layers)


@contextmanager
def opened(path: Path) -> Iterator[Source]:
    """The file, which may be in a zip archive. Whatever goes wrong with it is an InputError that names it."""
    try:
        source = _source(path.absolute())
        if not source.size:
            raise InputError("The file is empty.")
        yield source
    except MemoryError:
        raise
    except Exception as error:
        raise FileError(path, reason_for(error)) from error


def _source(path: Path) -> Source:
    if path.is_file():
        return source_of(path, named=True)
    if path.exists():
        raise InputError("It is a folder, not a mask." if path.is_dir() else "It is not an ordinary file.")
    archives = [parent for parent in path.parents if parent.is_file()]
    for source in list_sources(archives, SILENT)[0]:
        if source.path == path:
            return source
    raise InputError("There is no such file.")


def dicom_header(source: Source) -> Header:
    """Raises InputError unless the file is a SEG or an RTSTRUCT."""
    try:
        header = HeaderReader().read(source)
    except NotDicom:
        raise InputError("It is not a mask in NIfTI, NRRD, MetaImage, PNG, DICOM SEG or RTSTRUCT.") from None
    is_seg = sop_class(header.values) in _SEGS or code(header.values, "Modality") == "SEG"
    if not is_seg and not _is_rtstruct(header):
        raise InputError("It is a DICOM file, but neither a SEG nor an RTSTRUCT.")
    return header


def _is_rtstruct(header: Header) -> bool:
    return sop_class(header.values) == _RTSTRUCT or code(header.values, "Modality") == "RTSTRUCT"


def _read_dicom(source: Source, series: Series, placement: Placement, progress: Progress) -> list[Layer]:
    header = dicom_header(source)
    data_set = read_until(source, PER_FRAME, progress.part(0, 0.1))
    verdict = Claims.of(data_set).judge(series)
    if verdict.note:
        (placement.doubt if verdict.doubtful else placement.notes.append)(verdict.note)
    if _is_rtstruct(header):
        return read_rtstruct(data_set, verdict.drawn_on_it, placement, progress.part(0.1, 1))
    reader = SegReader(source, header, data_set, progress.part(0.1, 1))
    return reader.read(series, verdict.drawn_on_it, placement)
