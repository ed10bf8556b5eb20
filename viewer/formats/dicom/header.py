"""Reading as little of a DICOM file as tells what it holds and where its pixels begin."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from algorithms.errors import InputError
from viewer.formats import limits
from viewer.formats.dicom.elements import LONG_VRS, PIXEL_TAGS, SHORT_VRS, UNDEFINED, Values, Walk
from viewer.formats.dicom.mosaic import read_mosaic
from viewer.formats.dicom.repeats import KEY_BYTES, Repeats, Run
from viewer.formats.sources import CHANGED, Source, source_of
from viewer.formats.streams import RAW_DEFLATE, Inflating

IMPLICIT, EXPLICIT, BIG_ENDIAN = b"1.2.840.10008.1.2", b"1.2.840.10008.1.2.1", b"1.2.840.10008.1.2.2"
DEFLATED = b"1.2.840.10008.1.2.1.99"
_FIRST_READ = 2**12
_LONGEST_USUAL = 2**18
_CUT_OFF = "The file is cut off in its header."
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


class HeaderReader:
    """For one scan, on one thread. It is quickest when like files follow each other."""

    def __init__(self) -> None:
        self._repeats: dict[tuple[bool, bool], Repeats] = defaultdict(Repeats)
        self._first_read = _FIRST_READ

    def read(self, source: Source) -> Header:
        with source.open(buffering=0) as stream:
            data = stream.read(self._first_read)
            start = _first_element(data)
            while True:
                try:
                    header = self._parse(data, start, source)
                except (EOFError, struct.error):
                    if not (more := _more(stream, data)):
                        raise InputError(_CUT_OFF) from None
                    data += more
                else:
                    self._first_read = min(header.pixel_start, _LONGEST_USUAL) + _FIRST_READ
                    return header

    def _parse(self, data: bytes, at: int, source: Source) -> Header:
        values: Values = {}
        meta = Walk(data)
        while data[at : at + 2] == b"\2\0":
            at = meta.take(meta.head(at), values)
        if at + 8 > len(data):
            raise EOFError
        if clean(values.get("MediaStorageSOPClassUID", b"")) in (_DIRECTORY, _RTSTRUCT):
            return Header(values, [])
        if clean(values.get("TransferSyntaxUID", b"")) == DEFLATED:
            return self._parse_deflated(source, at, values)
        return self._parse_data_set(data, at, values, source.size, len(data) >= source.size)

    def _parse_deflated(self, source: Source, start: int, values: Values) -> Header:
        with source.open() as file:
            file.seek(start)
            stream = Inflating(file, RAW_DEFLATE)
            data, is_whole = stream.read(_FIRST_READ) or b"", False
            while True:
                try:
                    header = self._parse_data_set(data, 0, dict(values), limits.MAX_INFLATED_BYTES, is_whole)
                    return header._replace(deflated_from=start)
                except (EOFError, struct.error):
                    if is_whole:
                        raise InputError(_CUT_OFF) from None
                    more = _more(stream, data)
                    data, is_whole = data + more, not more

    def _parse_data_set(self, data: bytes, at: int, values: Values, size: int, is_whole: bool) -> Header:
        walk = _walk_for(data, at, values)
        repeats = self._repeats[walk.explicit, walk.little]
        runs = repeats.runs
        parsed: list[Run] = []
        end = len(data) if is_whole else -1
        while at != end:
            if (run := runs.get(data[at : at + KEY_BYTES])) and data.startswith(run[0], at):
                values.update(run[1])
                at += len(run[0])
                continue
            head = walk.head(at)
            tag, vr, start, length = head
            if tag in PIXEL_TAGS:
                if not walk.frames:
                    repeats.update(parsed)
                read_mosaic(values)
                if vr == b"OW" and not walk.little:
                    values["PixelsInWords"] = b"1"
                reach = _last_known_end(walk, start) if length == UNDEFINED else start + length
                return Header(values, walk.frames, tag, start, length, reach > size)
            if not tag and not length:
                raise InputError("The file is damaged: its header runs into zeros.")
            kept: Values = {}
            after = walk.take(head, kept)
            if after > size:
                raise InputError(_CUT_OFF)
            values.update(kept)
            parsed.append((data[at:after], kept))
            at = after
        return Header(values, [])


@contextmanager
def at_pixels(source: Source, header: Header) -> Iterator[Any]:
    """The file, at the first byte of its pixel data."""
    if source.has_changed() and HeaderReader().read(source_of(source.path)) != header:
        raise InputError(CHANGED)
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


def _walk_for(data: bytes, at: int, values: Values) -> Walk:
    """The first element is believed over the stated transfer syntax, which gateways get wrong."""
    vr = data[at + 4 : at + 6]
    explicit = vr in SHORT_VRS or vr in LONG_VRS
    stated = clean(values.get("TransferSyntaxUID", b""))
    little = not explicit or (stated != BIG_ENDIAN if stated else data[at] != 0)
    if not stated or (stated == BIG_ENDIAN and little):
        values["TransferSyntaxUID"] = BIG_ENDIAN if not little else EXPLICIT if explicit else IMPLICIT
    return Walk(data, explicit, little)


def _last_known_end(walk: Walk, at: int) -> int:
    """How far the fragments of compressed pixels reach at least, from what has been read of them."""
    while at + 8 <= len(walk.data):
        tag, _, start, length = walk.head(at)
        if tag != 0xFFFEE000:
            break
        at = start + length
    return at
