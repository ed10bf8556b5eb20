"""Reading the pixels of one frame, from where the scan found them."""

from __future__ import annotations

import io
import struct
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np

from algorithms.errors import InputError
from viewer.formats.dicom.acquisition import rescale_of, stored_padding
from viewer.formats.dicom.attributes import Encoding
from viewer.formats.dicom.elements import UNDEFINED
from viewer.formats.dicom.frames import File, Frame
from viewer.formats.dicom.header import BIG_ENDIAN, at_pixels
from viewer.formats.loading import Stored
from viewer.formats.streams import read_array

_ITEM = b"\xfe\xff\x00\xe0"
_IMAGE_STARTS = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP")


class PixelReader:
    """For one loading of one series, from several threads. It keeps what the frames of a file share."""

    def __init__(self, padding: tuple[float, float] | None) -> None:
        self._padding = padding
        self._lock = Lock()
        self._fragments: dict[File, list[list[tuple[int, int]]]] = {}
        self._mosaic: tuple[File, np.ndarray] | None = None
        self._packed: tuple[File, bytes] | None = None
        self._data_set: tuple[File, Any] | None = None

    def read(self, frame: Frame) -> Stored:
        file = frame.file
        if frame.tile:
            top, left = frame.tile
            values = self._whole_mosaic(file)[top : top + frame.plane.rows, left : left + frame.plane.columns]
        else:
            values = self._samples(file, frame.index_in_file)
        if file.encoding.photometric == "PALETTE COLOR":
            return Stored(_as_bytes(_conversions().apply_color_lut(values, self._tables(file))[..., :3]))
        if file.encoding.is_colour:
            return Stored(values)
        if "ModalityLUT" in frame.values:
            return Stored(_conversions().apply_modality_lut(values.astype(np.int32), self._tables(file)))
        return self._with_common_padding(Stored(values, *rescale_of(frame.values)), frame)

    def _with_common_padding(self, stored: Stored, frame: Frame) -> Stored:
        """A rescale that differs between slices moves the padding, but a volume has one range for it."""
        own = stored_padding(frame)
        if not own or not self._padding:
            return stored
        low, high = self._padding
        if all(low <= end * stored.slope + stored.intercept <= high for end in own):
            return stored
        rescaled = stored.values * np.float64(stored.slope) + stored.intercept
        rescaled[(stored.values >= own[0]) & (stored.values <= own[1])] = (low + high) / 2
        return Stored(rescaled)

    def _whole_mosaic(self, file: File) -> np.ndarray:
        known = self._mosaic
        if not known or known[0] is not file:
            known = self._mosaic = file, self._samples(file, 0)
        return known[1]

    def _tables(self, file: File) -> Any:
        from viewer.formats.dicom.tags import read_data_set

        known = self._data_set
        if not known or known[0] is not file:
            known = self._data_set = file, read_data_set(file.source)
        return known[1]

    def _samples(self, file: File, index: int) -> np.ndarray:
        encoding = file.encoding
        is_rgb = False
        with self._opened(file) as stream:
            if file.header.pixel_length == UNDEFINED:
                from viewer.formats.dicom import codecs

                data = self._compressed(file, index, stream)
                values, bits, is_rgb = codecs.decode(data, encoding)
                values = _stored_bits(values, encoding, bits, 0)
            else:
                values = _uncompressed(stream, index, file)
        if encoding.samples == 1:
            return values.reshape(encoding.rows, encoding.columns)
        if encoding.photometric.startswith("YBR") and not is_rgb:
            return _conversions().convert_color_space(_as_bytes(values, encoding.stored), "YBR_FULL", "RGB")
        return _as_bytes(values, encoding.stored)

    def _opened(self, file: File) -> Any:
        """A deflated or zipped file can't be entered in the middle, so one of many frames is held whole."""
        if file.encoding.frames == 1 or not (file.header.deflated_from or file.source.entry):
            return at_pixels(file.source, file.header)
        with self._lock:
            if not self._packed or self._packed[0] is not file:
                with at_pixels(file.source, file.header) as stream:
                    self._packed = file, stream.read(min(file.header.pixel_length, file.room))
            return io.BytesIO(self._packed[1])

    def _compressed(self, file: File, index: int, stream: Any) -> bytes:
        start = stream.tell()
        if file.encoding.frames == 1:
            data = stream.read(file.room)
            return b"".join(data[at : at + length] for at, length in _items_in(data)[1:])
        with self._lock:
            if file not in self._fragments:
                self._fragments[file] = _frames_in(stream, file.encoding.frames)
        if index >= len(self._fragments[file]):
            raise EOFError
        pieces = []
        for at, length in self._fragments[file][index]:
            stream.seek(start + at)
            pieces.append(stream.read(min(length, file.room)))
        return b"".join(pieces)


def _conversions() -> ModuleType:
    from pydicom import pixels

    return pixels


def _items_in(data: bytes) -> list[tuple[int, int]]:
    items, at = [], 0
    while data.startswith(_ITEM, at) and at + 8 <= len(data):
        (length,) = struct.unpack_from("<I", data, at + 4)
        items.append((at + 8, length))
        at += 8 + length
    if at > len(data) or len(items) < 2:
        raise EOFError
    return items


def _frames_in(stream: Any, count: int) -> list[list[tuple[int, int]]]:
    """The start and length of each frame's fragments, without the offset table, which is optional."""
    start, at = stream.tell(), 0
    fragments = []
    while len(head := stream.read(16)) >= 8 and head.startswith(_ITEM):
        (length,) = struct.unpack_from("<I", head, 4)
        fragments.append((at + 8, length, head[8:].startswith(_IMAGE_STARTS)))
        at += 8 + length
        stream.seek(start + at)
    one_each = len(fragments) - 1 == count or not any(begins for _, _, begins in fragments[1:])
    frames: list[list[tuple[int, int]]] = []
    for at, length, begins in fragments[1:]:
        if one_each or begins or not frames:
            frames.append([])
        frames[-1].append((at, length))
    return frames


def _uncompressed(stream: Any, index: int, file: File) -> np.ndarray:
    encoding = file.encoding
    first_bit, shape = index * encoding.frame_bits, (encoding.rows, encoding.columns)
    if first_bit + encoding.frame_bits > 8 * file.header.pixel_length:
        raise InputError("The file holds fewer pixels than its header describes.")
    if encoding.allocated > 8:
        order = ">" if encoding.syntax == BIG_ENDIAN.decode() else "<"
        dtype = np.dtype(order + (encoding.float_type or f"u{encoding.allocated // 8}"))
        stream.seek(first_bit // 8, 1)
        values = read_array(stream, encoding.frame_bits // encoding.allocated, dtype)
    else:
        # Small samples are packed into bytes or big-endian words, and a frame may begin inside one.
        word = np.dtype(">u2" if "PixelsInWords" in file.header.values else "u1")
        words_before, skip = divmod(first_bit, 8 * word.itemsize)
        stream.seek(words_before * word.itemsize, 1)
        words = read_array(stream, -(-(skip + encoding.frame_bits) // (8 * word.itemsize)), word)
        packed = words.astype(word.newbyteorder("<"), copy=False).view(np.uint8)
        if encoding.allocated == 1:
            return np.unpackbits(packed, bitorder="little")[skip : skip + encoding.frame_bits]
        values = packed[skip // 8 : (skip + encoding.frame_bits) // 8]
    if encoding.float_type:
        return values
    values = _stored_bits(values, encoding, encoding.stored, encoding.high_bit + 1 - encoding.stored)
    if encoding.samples == 1:
        return values
    if encoding.photometric.endswith("_422"):
        # Two pixels share their colour: Y Y Cb Cr.
        return values.reshape(-1, 4)[:, [0, 2, 3, 1, 2, 3]].reshape(*shape, 3)
    return np.moveaxis(values.reshape(3, *shape), 0, -1) if encoding.planar else values.reshape(*shape, 3)


def _stored_bits(values: np.ndarray, encoding: Encoding, bits: int, lowest: int) -> np.ndarray:
    """Only the stored bits, with the header's sign: the others may be zeros, or an old overlay."""
    values = values.view(f"{'i' if encoding.signed else 'u'}{values.itemsize}")
    spare = 8 * values.itemsize - bits
    if spare > 0 and not lowest and not encoding.signed:
        values &= (1 << bits) - 1
    elif spare > 0:
        values <<= spare - lowest
        values >>= spare
    return values


def _as_bytes(colours: np.ndarray, bits: int | None = None) -> np.ndarray:
    if colours.itemsize == 1:
        return colours.view(np.uint8)
    if bits is None:
        # Some palettes hold 8-bit entries in 16-bit words.
        bits = 16 if colours.max() > 255 else 8
    return (colours >> max(bits - 8, 0)).astype(np.uint8)
