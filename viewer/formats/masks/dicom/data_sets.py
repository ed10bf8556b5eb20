"""Reading and writing the data set of a mask.

pydicom makes an object of every element, which is too slow for thousands of frames or contours. So those
are read from their raw bytes, and written as bytes.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pydicom import filereader, filewriter
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.filebase import DicomFileLike
from pydicom.multival import MultiValue
from pydicom.uid import UID, DeflatedExplicitVRLittleEndian, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from algorithms.atomic import replacing
from algorithms.errors import InputError
from algorithms.progress import SILENT, Progress
from viewer.formats.dicom.attributes import text
from viewer.formats.dicom.elements import LONG_VRS, Values
from viewer.formats.dicom.header import clean
from viewer.formats.sources import Source
from viewer.formats.streams import RAW_DEFLATE, Inflating

MAX_BYTES = 2**30
"""Of all but the pixels."""
UTF_8 = "ISO_IR 192"
_IMPLEMENTATION = UID("2.25.201766184823641159438273059118460735513")
_BUFFER = 2**16


class _Watched(io.RawIOBase):
    """Lets a long parse be cancelled, and ends it past the limit."""

    name = ""

    def __init__(self, stream: Any, progress: Progress) -> None:
        self._stream, self._progress = stream, progress
        self.seek, self.tell = stream.seek, stream.tell  # type: ignore[method-assign]

    def readable(self) -> bool:
        return True

    seekable = readable

    def readinto(self, buffer: Any) -> int:
        self._progress.check()
        if self._stream.tell() + len(buffer) > MAX_BYTES:
            raise InputError(f"It is damaged, or its description is over the limit of {MAX_BYTES:,} bytes.")
        return int(self._stream.readinto(buffer))


class _Bounded(io.BufferedReader):
    """A damaged element would otherwise be given all the memory that it claims."""

    def __init__(self, stream: io.RawIOBase, size: int) -> None:
        super().__init__(stream, _BUFFER)
        self._size = size

    def read(self, size: int | None = -1) -> bytes:
        return super().read(min(size or 0, self._size))


def read_until(source: Source, keyword: str, progress: Progress = SILENT) -> Dataset:
    """The elements that come before the one named."""
    last = keyword_dict[keyword]

    def is_past(tag: int, *_: object) -> bool:
        return int(tag) >= last

    with source.open() as file:
        filereader.read_preamble(file, force=True)
        meta = filereader.read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        if meta.get("TransferSyntaxUID") != DeflatedExplicitVRLittleEndian:
            file.seek(0)
            return filereader.read_partial(
                _Bounded(_Watched(file, progress), source.size), is_past, force=True
            )
        # pydicom would inflate the pixels too, however many they are.
        inflated, data = _Watched(Inflating(file, RAW_DEFLATE), progress), bytearray()
        marker = b"".join(_tag_and_vr(keyword))[:5]
        while marker not in data[-_BUFFER - len(marker) :] and (more := inflated.read(_BUFFER)):
            data += more
        data += inflated.read(_BUFFER) or b""
    return filereader.read_dataset(io.BytesIO(data), False, True, stop_when=is_past)


def raw(data_set: Dataset, keyword: str) -> bytes:
    """A value as the file holds it, unchecked. Empty if there is none."""
    element = data_set.get_item(keyword_dict[keyword], keep_deferred=True)
    value = element.value if element is not None else None
    if isinstance(value, bytes):
        return value
    return "\\".join(map(str, value) if isinstance(value, MultiValue) else [str(value or "")]).encode()


def raw_code(data_set: Dataset, keyword: str) -> str:
    return clean(raw(data_set, keyword)).decode("latin-1")


def raw_values(data_set: Dataset, *keywords: str) -> Values:
    return {keyword: raw(data_set, keyword) for keyword in keywords if keyword in data_set}


def text_in(item: Dataset, keyword: str, data_set: Dataset) -> str:
    """Decoded as the images' text is, in the character set of the item or else of its data set."""
    values = raw_values(data_set, "SpecificCharacterSet") | raw_values(item, "SpecificCharacterSet", keyword)
    return text(values, keyword)


def items(data_set: Dataset, *sequences: str) -> list[Dataset]:
    """All items at the end of a path of nested sequences."""
    found = [data_set]
    for keyword in sequences:
        found = [inner for outer in found for inner in outer.get(keyword) or ()]
    return found


def item(**elements: object) -> Dataset:
    data_set = Dataset()
    data_set.update(elements)  # type: ignore[arg-type]
    return data_set


def decimals(numbers: Iterable[float]) -> str:
    return "\\".join([f"{number + 0.0:.9g}" for number in numbers])


class Encoder:
    """Little-endian elements as bytes."""

    def __init__(self, *, implicit: bool) -> None:
        self._implicit = implicit

    def head(self, keyword: str, length: int) -> bytes:
        tag, vr = _tag_and_vr(keyword)
        if self._implicit:
            return tag + struct.pack("<I", length)
        return tag + vr + struct.pack("<2xI" if vr in LONG_VRS else "<H", length)

    def __call__(self, keyword: str, value: bytes | str) -> bytes:
        value = value.encode() if isinstance(value, str) else value
        if len(value) % 2:
            value += b"\0" if _tag_and_vr(keyword)[1] == b"UI" else b" "
        return self.head(keyword, len(value)) + value

    def sequence(self, keyword: str, *contents: bytes) -> bytes:
        """Each of the contents is the elements of one item, in the order of their tags."""
        return self(keyword, b"".join([self.item(content) for content in contents]))

    def item(self, content: bytes) -> bytes:
        return b"\xfe\xff\x00\xe0" + struct.pack("<I", len(content)) + content

    def write(self, path: Path, data_set: Dataset, keyword: str, encoded: Iterable[bytes]) -> None:
        """Save a data set, with elements that are encoded already in the place of the one named."""
        meta = FileMetaDataset()
        meta.MediaStorageSOPClassUID = data_set.SOPClassUID
        meta.MediaStorageSOPInstanceUID = data_set.SOPInstanceUID
        meta.TransferSyntaxUID = ImplicitVRLittleEndian if self._implicit else ExplicitVRLittleEndian
        meta.ImplementationClassUID, meta.ImplementationVersionName = _IMPLEMENTATION, "TOMOLENS"
        tag = keyword_dict[keyword]
        with replacing(path) as temporary, temporary.open("wb") as file:
            stream = DicomFileLike(file)
            stream.write(bytes(128) + b"DICM")
            filewriter.write_file_meta_info(stream, meta)
            stream.is_little_endian, stream.is_implicit_VR = True, self._implicit
            filewriter.write_dataset(stream, data_set[:tag], UTF_8)
            file.writelines(encoded)
            filewriter.write_dataset(stream, data_set[tag:], UTF_8)


@cache
def _tag_and_vr(keyword: str) -> tuple[bytes, bytes]:
    tag = keyword_dict[keyword]
    return struct.pack("<HH", tag >> 16, tag & 0xFFFF), dictionary_VR(tag)[:2].encode()
