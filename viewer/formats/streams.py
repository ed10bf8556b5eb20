"""Deflated data in the middle of a file, through ISA-L, which is several times as fast as zlib."""

from __future__ import annotations

import io
from typing import Any, BinaryIO, cast

import numpy as np
from isal import igzip
from isal import isal_zlib as zlib

RAW_DEFLATE = -zlib.MAX_WBITS
ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
DEFLATE_RATIO = 1032
"""No deflate stream holds more than this many times its own size."""
_CHUNK = 2**18


class Inflating(io.RawIOBase):
    """What a deflate stream holds, from the current place in `stream` on. It seeks forward only."""

    def __init__(self, stream: BinaryIO, framing: int) -> None:
        self._stream, self._framing = stream, framing
        self._inflater = zlib.decompressobj(framing)
        self._pending = b""
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        filled = 0
        while filled < len(view):
            if self._inflater.eof:
                # A gzip file may be several members in a row.
                self._pending = self._inflater.unused_data + self._stream.read(2)
                if not self._pending.startswith(b"\x1f\x8b"):
                    break
                self._inflater = zlib.decompressobj(self._framing)
            packed = self._pending or self._stream.read(_CHUNK // 4)
            data = self._inflater.decompress(packed, min(len(view) - filled, _CHUNK))
            self._pending = self._inflater.unconsumed_tail
            if not data and not packed:
                break
            view[filled : filled + len(data)] = data
            filled += len(data)
        self._position += filled
        return filled

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        offset += self._position if whence == io.SEEK_CUR else 0
        while self._position < offset and self.read(min(offset - self._position, _CHUNK)):
            pass
        return self._position


def deflating(file: BinaryIO) -> BinaryIO:
    """With no name and no time in the gzip header, equal images give equal files."""
    return cast(BinaryIO, igzip.IGzipFile("", "wb", 1, file, mtime=0))


def read_array(stream: Any, count: int, dtype: np.dtype) -> np.ndarray:
    """The next `count` values, writable and in the machine's byte order."""
    values = np.empty(count, dtype)
    view = values.view(np.uint8).data
    filled = 0
    while filled < len(view):
        if not (read := stream.readinto(view[filled:])):
            raise EOFError
        filled += read
    return values if dtype.isnative else values.byteswap(inplace=True).view(dtype.newbyteorder())
