"""Decoding one compressed frame, through imagecodecs, which releases the GIL."""

from __future__ import annotations

import re
import struct

import imagecodecs
import numpy as np
from pydicom import uid

from algorithms.errors import InputError
from viewer.formats.dicom.attributes import Encoding

_JPEG = {*uid.JPEGTransferSyntaxes, "1.2.840.10008.1.2.4.53", "1.2.840.10008.1.2.4.55"}
_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_JPEG_LS, _LOSSLESS = 0xF7, 0xC3
_END_OF_IMAGE = b"\xff\xd9"
_CODESTREAM = b"\xff\x4f\xff\x51"
_DECODABLE = {*_JPEG, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes, uid.RLELossless}


def check_decodable(syntax: str) -> None:
    if syntax not in _DECODABLE:
        raise InputError(f"There is no decoder for its compression, {uid.UID(syntax).name}.")


def decode(data: bytes, encoding: Encoding) -> tuple[np.ndarray, int, bool]:
    """The samples as [row, column(, sample)], how many bits they have, and whether colours are now RGB."""
    check_decodable(encoding.syntax)
    try:
        if encoding.syntax == uid.RLELossless:
            return _rle(data, encoding), encoding.stored, False
        if data.rfind(_END_OF_IMAGE) < 0:
            # Decoders would fill in the rest with grey, which could pass for an image.
            raise EOFError
        if encoding.syntax in uid.JPEG2000TransferSyntaxes:
            return _jpeg_2000(data, encoding)
        return _jpeg(data, encoding)
    except ImportError as error:
        raise InputError(f"The decoder for {uid.UID(encoding.syntax).name} is not installed.") from error
    except InputError:
        raise
    except (RuntimeError, ValueError, struct.error, IndexError) as error:
        raise InputError(f"The pixel data ({uid.UID(encoding.syntax).name}) is damaged.") from error


def _check_shape(rows: int, columns: int, samples: int, encoding: Encoding) -> None:
    """Before decoding, since a decoder takes as much memory as the stream asks for."""
    if (rows, columns, samples) != (encoding.rows, encoding.columns, encoding.samples):
        raise InputError("The compressed image is not of the size that its header states.")


def _rle(data: bytes, encoding: Encoding) -> np.ndarray:
    """Each byte of each sample is a segment of its own, the most significant first."""
    width, pixels = max(encoding.allocated // 8, 1), encoding.rows * encoding.columns
    count, *starts = struct.unpack_from("<16I", data)
    if count != width * encoding.samples:
        raise ValueError("wrong number of segments")
    planes = np.empty((pixels, encoding.samples, width), np.uint8)
    for segment, (start, end) in enumerate(zip(starts[:count], [*starts[1:count], len(data)], strict=True)):
        planes[:, segment // width, -1 - segment % width] = _unpack_bits(data[start:end], pixels)
    return planes.view(f"<u{width}").reshape(encoding.rows, encoding.columns, -1)


def _unpack_bits(segment: bytes, count: int) -> np.ndarray:
    # Segments are padded to an even length with a byte that reads as the start of another run.
    unpacked = imagecodecs.packbits_decode(segment + b"\x80" * 129, out=count + 512)
    return np.frombuffer(unpacked, np.uint8, count)


def _jpeg_2000(data: bytes, encoding: Encoding) -> tuple[np.ndarray, int, bool]:
    data = data[data.index(_CODESTREAM) :]
    right, bottom, left, top, samples, depth = struct.unpack_from(">4I16xHB", data, 8)
    _check_shape(bottom - top, right - left, samples, encoding)
    values = imagecodecs.jpeg2k_decode(data)
    bits = (depth & 0x7F) + 1
    if encoding.signed and not depth & 0x80:
        # Signed values were compressed as if they were not, so only the header knows their sign bit.
        bits = min(bits, encoding.stored)
    return values, bits, encoding.photometric in ("YBR_ICT", "YBR_RCT")


def _jpeg(data: bytes, encoding: Encoding) -> tuple[np.ndarray, int, bool]:
    """The stream's own marker picks the decoder: the stated transfer syntax is sometimes wrong."""
    data = data[data.index(b"\xff\xd8") :]
    at = 2
    while data[at + 1] not in _FRAME_MARKERS:
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
    marker, bits, rows, columns, samples = struct.unpack_from(">xB2xBHHB", data, at)
    _check_shape(rows, columns, samples, encoding)
    # Lossy values may overshoot the stored bits, and must not wrap around.
    if encoding.signed or marker == _LOSSLESS or encoding.syntax == uid.JPEGLSLossless:
        bits = min(bits, encoding.stored)
    if marker == _JPEG_LS:
        values = imagecodecs.jpegls_decode(data)
        is_planar = samples > 1 and values.shape != (rows, columns, samples)
        return np.moveaxis(values, 0, -1) if is_planar else values, bits, False
    if samples == 1:
        return imagecodecs.jpeg8_decode(data), bits, False
    if marker == _LOSSLESS:
        return imagecodecs.jpeg8_decode(data, colorspace="RGB", outcolorspace="RGB"), bits, False
    space = _colour_space(data[:at], data[at + 10 : at + 19], encoding)
    return imagecodecs.jpeg8_decode(data, colorspace=space, outcolorspace="RGB"), bits, True


def _colour_space(markers: bytes, components: bytes, encoding: Encoding) -> str:
    """Headers often say RGB of a stream that is not, so they are believed only if the stream is silent."""
    # The last byte of Adobe's marker says whether the colours were transformed.
    adobe = re.search(rb"\xff\xee\0\x0eAdobe.{6}(.)", markers, re.DOTALL)
    if adobe:
        return "RGB" if adobe[1] == b"\0" else "YCbCr"
    is_subsampled = len(set(components[1::3])) > 1
    if b"JFIF\0" in markers or is_subsampled:
        return "YCbCr"
    return "RGB" if encoding.photometric == "RGB" or components[::3] == b"RGB" else "YCbCr"
