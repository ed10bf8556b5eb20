"""Reading as little of a DICOM file as tells what it holds and where its pixels begin."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from algorithms.errors import InputError
from viewer.formats import limits
from viewer.formats.dicom.elements import LONG_VRS, PIXEL_TAGS, SHORT_VRS, UNDEFINED, Values, Walk
from viewer.formats.dicom.mosaic import read_mosaic
from viewer.formats.sources import Source
from viewer.formats.streams import RAW_DEFLATE, Inflating

IMPLICIT, EXPLICIT, BIG_ENDIAN = b"1.2.840.10008.1.2", b"1.2.840.10008.1.2.1", b"1.2.840.10008.1.2.2"
DEFLATED = b"1.2.840.10008.1.2.1.99"
_FIRST_READ = 2**13
_DIRECTORY = b"1.2.840.10008.1.3.10"
_RTSTRUCT = b"1.2.840.10008.5.1.4.1.1.481.3"


class Header(NamedTuple):
    values: Values
    frames: list[Values]
    pixel_tag: int = 0
    """Zero if the file has no pixels."""
    pixel_start: int = 0
    pixel_length: int = 0
    is_cut: bool = False
    """Whether the file is seen to end before its pixels do."""
    deflated_from: int = 0
    """If not zero, `pixel_start` counts the inflated bytes from this place in the file."""


class NotDicom(InputError):
    pass


def clean(value: bytes) -> bytes:
    return value.strip(b"\0 ")


def read_header(source: Source) -> Header:
    with source.open(buffering=0) as stream:
        data = stream.read(_FIRST_READ)
        start = _first_element(data)
        while True:
            try:
                return _parse(data, start, source, len(data) >= source.size)
            except (EOFError, struct.error):
                more = _more(stream, data)
                if not more:
                    raise InputError("The file is cut off in its header.") from None
                data += more


@contextmanager
def at_pixels(source: Source, header: Header) -> Iterator[Any]:
    """The file, at the first byte of its pixel data."""
    with source.open(buffering=-1 if header.pixel_length == UNDEFINED else 0) as file:
        stream: Any = file
        if header.deflated_from:
            file.seek(header.deflated_from)
            stream = Inflating(file, RAW_DEFLATE)
        stream.seek(header.pixel_start)
        yield stream


def _more(stream: Any, data: bytes) -> bytes:
    if len(data) >= limits.MAX_HEADER_BYTES:
        raise InputError(f"Its header is over the limit of {limits.MAX_HEADER_BYTES:,} bytes.")
    return stream.read(min(3 * len(data), limits.MAX_HEADER_BYTES - len(data)))


def _first_element(data: bytes) -> int:
    if data[128:132] == b"DICM":
        return 132
    if data[:4] == b"DICM":
        return 4
    # With no preamble, a data set is known by beginning with an early element of a plausible length.
    if len(data) >= 16 and data[:2] in (b"\2\0", b"\x08\0", b"\0\x08"):
        tag, _, _, length = Walk(data, little=data[0] != 0).head(0)
        if tag & 0xFFFF <= 0x0080 and length <= 256:
            return 0
    raise NotDicom("It is not in a format that can be opened.")


def _parse(data: bytes, at: int, source: Source, is_whole: bool) -> Header:
    values: Values = {}
    meta = Walk(data)
    while data[at : at + 2] == b"\2\0":
        at = meta.take(meta.head(at), values)
    if at + 8 > len(data):
        raise EOFError
    if clean(values.get("MediaStorageSOPClassUID", b"")) in (_DIRECTORY, _RTSTRUCT):
        return Header(values, [])
    if clean(values.get("TransferSyntaxUID", b"")) == DEFLATED:
        return _parse_deflated(source, at, values)
    return _parse_data_set(data, at, values, source.size, is_whole)


def _parse_deflated(source: Source, start: int, values: Values) -> Header:
    with source.open() as file:
        file.seek(start)
        stream = Inflating(file, RAW_DEFLATE)
        data, is_whole = stream.read(_FIRST_READ) or b"", False
        while True:
            try:
                header = _parse_data_set(data, 0, dict(values), limits.MAX_INFLATED_BYTES, is_whole)
                return header._replace(deflated_from=start)
            except (EOFError, struct.error):
                if is_whole:
                    raise InputError("The file is cut off in its header.") from None
                more = _more(stream, data)
                data, is_whole = data + more, not more


def _parse_data_set(data: bytes, at: int, values: Values, size: int, is_whole: bool) -> Header:
    # The first element is believed over the stated transfer syntax, which gateways get wrong.
    vr = data[at + 4 : at + 6]
    explicit = vr in SHORT_VRS or vr in LONG_VRS
    stated = clean(values.get("TransferSyntaxUID", b""))
    little = not explicit or (stated != BIG_ENDIAN if stated else data[at] != 0)
    if not stated or (stated == BIG_ENDIAN and little):
        values["TransferSyntaxUID"] = BIG_ENDIAN if not little else EXPLICIT if explicit else IMPLICIT
    walk = Walk(data, explicit, little)
    while not (is_whole and at == len(data)):
        head = walk.head(at)
        tag, _, start, length = head
        if tag in PIXEL_TAGS:
            read_mosaic(values)
            if not little and head[1] == b"OW":
                values["PixelsInWords"] = b"1"
            end = _last_known_end(walk, start) if length == UNDEFINED else start + length
            return Header(values, walk.frames, tag, start, length, end > size)
        if not tag and not length:
            raise InputError("The file is damaged: its header runs into zeros.")
        at = walk.take(head, values)
        if at > size:
            raise InputError("The file is cut off in its header.")
    return Header(values, [])


def _last_known_end(walk: Walk, at: int) -> int:
    """How far the fragments of compressed pixels reach at least, from what has been read of them."""
    while at + 8 <= len(walk.data):
        tag, _, start, length = walk.head(at)
        if tag != 0xFFFEE000:
            break
        at = start + length
    return at
