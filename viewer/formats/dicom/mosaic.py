"""Siemens mosaics: a stack of slices laid out as the tiles of one image."""

from __future__ import annotations

import math
import struct

import numpy as np

from viewer.formats.dicom.elements import Values

_NAME_BYTES, _ENTRY_BYTES, _ITEM_BYTES = 64, 84, 16


def read_mosaic(values: Values) -> None:
    """Replace the bulky private elements by `MosaicTiles` and `MosaicNormal`, written as DICOM numbers."""
    private, count = values.pop("SiemensHeader", b""), values.pop("ImagesInMosaic", b"")
    if b"MOSAIC" not in values.get("ImageType", b""):
        return
    tiles = _entry(private, b"NumberOfImagesInMosaic", 1)
    if tiles or len(count) == 2:
        values["MosaicTiles"] = tiles or b"%d" % int.from_bytes(count, "little")
        values["MosaicNormal"] = _entry(private, b"SliceNormalVector", 3)


def tiles_across(tiles: int) -> int:
    return math.isqrt(tiles - 1) + 1


def tile_origins(
    origin: np.ndarray,
    row_step: np.ndarray,
    column_step: np.ndarray,
    margins: tuple[int, int],
    slice_step: np.ndarray,
    tiles: int,
) -> np.ndarray:
    """The stated origin is that of the whole mosaic, centred on the first slice and larger by `margins`."""
    first = origin + row_step * margins[0] / 2 + column_step * margins[1] / 2
    return first + np.arange(tiles)[:, None] * slice_step


def _entry(private: bytes, name: bytes, count: int) -> bytes:
    """The first items of an entry in the "CSA" header, joined by backslashes."""
    at = private.find(name + b"\0")
    if at < 0 or at + _ENTRY_BYTES > len(private):
        return b""
    (present,) = struct.unpack_from("<i", private, at + _NAME_BYTES + 12)
    at += _ENTRY_BYTES
    items: list[bytes] = []
    while len(items) < min(count, present) and at + _ITEM_BYTES <= len(private):
        (length,) = struct.unpack_from("<I", private, at + 4)
        at += _ITEM_BYTES
        items.append(private[at : at + length].split(b"\0")[0].strip())
        at += length + -length % 4
    return b"\\".join(items) if len(items) == count and all(items) else b""
