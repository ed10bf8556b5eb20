"""A whole DICOM header, through pydicom."""

from __future__ import annotations

from collections.abc import Iterator

import pydicom
from pydicom.dataset import Dataset

from algorithms.errors import FileError
from viewer.formats.series import Tag
from viewer.formats.sources import Source, reason_for

_LONGEST_VALUE = 1000
_PER_FRAME = 0x52009230


def read_data_set(source: Source) -> Dataset:
    with source.open() as stream:
        return pydicom.dcmread(stream, stop_before_pixels=True, force=True)


def read_tags(source: Source, frame: int) -> list[Tag]:
    """Of the per-frame groups, which can number thousands, only those of one frame are listed."""
    try:
        data_set = read_data_set(source)
    except Exception as error:
        raise FileError(source.path, reason_for(error)) from error
    return [*_rows(data_set.file_meta, 0, frame), *_rows(data_set, 0, frame)]


def _rows(data_set: Dataset, depth: int, frame: int) -> Iterator[Tag]:
    for tag in sorted(data_set.keys()):
        code = f"({tag.group:04X},{tag.element:04X})"
        try:
            element = data_set[tag]
            value = _shown(element)
        except Exception:
            yield Tag(code, "Malformed element", "", depth)
            continue
        yield Tag(code, element.name, value, depth)
        for index, item in enumerate(element.value if element.VR == "SQ" else ()):
            if tag != _PER_FRAME or index == frame:
                yield Tag("", f"Item {index + 1}", "", depth + 1)
                yield from _rows(item, depth + 1, frame)


def _shown(element: pydicom.DataElement) -> str:
    value = element.value
    if element.VR == "SQ":
        return f"{len(value)} item{'s' * (len(value) != 1)}"
    if element.is_empty:
        return ""
    if isinstance(value, bytes):
        printable = value.rstrip(b"\0 ").decode("latin-1")
        is_text = len(value) <= _LONGEST_VALUE and printable.isascii() and printable.isprintable()
        return printable if is_text and printable else f"{len(value):,} bytes"
    if element.VR == "UI" and element.VM == 1 and value.name != value:
        return f"{value} ({value.name})"
    shown = "\\".join(map(str, value[:_LONGEST_VALUE])) if element.VM > 1 else str(value)
    return shown if len(shown) <= _LONGEST_VALUE else shown[:_LONGEST_VALUE] + "…"
