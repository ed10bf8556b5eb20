"""MetaImage: .mha, or .mhd with its data in a file beside it."""

from __future__ import annotations

import math

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.volume import Acquisition
from viewer.formats.arrays import NO_ORIENTATION, ArraySeries, Block, array_series, geometry_of
from viewer.formats.sources import Source

_MAX_LINES = 10_000
_TYPES = {
    "CHAR": "i1",
    "UCHAR": "u1",
    "SHORT": "i2",
    "USHORT": "u2",
    "INT": "i4",
    "UINT": "u4",
    "LONG": "i4",
    "ULONG": "u4",
    "LONG_LONG": "i8",
    "ULONG_LONG": "u8",
    "FLOAT": "f4",
    "DOUBLE": "f8",
}


def read_metaimage(source: Source) -> ArraySeries:
    header, end = _read_header(source)

    def numbers(*names: str) -> np.ndarray | None:
        return next((np.array(header[name].split(), dtype=float) for name in names if name in header), None)

    block = _block(source, header, end)
    count = len(header["DimSize"].split())
    spatial = min(count, 3)
    spacing = numbers("ElementSpacing", "ElementSize")
    matrix = numbers("TransformMatrix", "Rotation", "Orientation")
    offset = numbers("Offset", "Position", "Origin")
    steps, origin = np.eye(3)[:spatial], np.zeros(3)
    if matrix is not None:
        steps[:, :spatial] = matrix.reshape(count, count)[:spatial, :spatial]
    if spacing is not None:
        steps *= spacing[:spatial, None]
    if offset is not None:
        origin[:spatial] = offset[:spatial]
    oriented = matrix is not None and spacing is not None and count > 2
    geometry = geometry_of(steps, origin, block.stack_shape, oriented=oriented, scaled=spacing is not None)
    modality = {"MET_MOD_CT": "CT", "MET_MOD_MR": "MR"}.get(header.get("Modality", ""), "")
    return array_series(
        source,
        block,
        geometry,
        header,
        "MetaImage",
        acquisition=Acquisition(modality, "HU" if modality == "CT" else ""),
        warnings=() if oriented else (NO_ORIENTATION,),
    )


def _read_header(source: Source) -> tuple[dict[str, str], int]:
    header = {}
    with source.open() as stream:
        for _ in range(_MAX_LINES):
            name, _, value = stream.readline(2**16).decode(errors="replace").partition("=")
            header[name.strip()] = value.strip()
            if "ElementDataFile" in header:
                break
        if not header.keys() >= {"ElementDataFile", "DimSize", "ElementType"}:
            raise InputError("It is not a whole MetaImage file, despite its name.")
        header.pop("", None)
        return header, stream.tell()


def _block(source: Source, header: dict[str, str], end: int) -> Block:
    def flag(name: str, default: str = "false") -> bool:
        return header.get(name, default).lower() in ("true", "1")

    kind = header["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")
    if kind not in _TYPES or not flag("BinaryData", "true"):
        raise InputError(
            f"Its voxels are stored as text or as {header['ElementType']}, which is not supported."
        )
    is_big = flag("BinaryDataByteOrderMSB") or flag("ElementByteOrderMSB")
    dtype = np.dtype((">" if is_big else "<") + _TYPES[kind])
    sizes = [int(size) for size in header["DimSize"].split()]
    channels = int(header.get("ElementNumberOfChannels", 1))
    if not 2 <= len(sizes) <= (4 if channels == 1 else 3):
        raise InputError("Its axes are not those of an image or of a sequence of images.")
    axes, shape = "tkji", (*sizes, 1, 1)[3::-1]
    if channels > 1:
        axes, shape = "kjic" if kind == "UCHAR" and channels in (3, 4) else "kjit", (*shape[1:], channels)
    name = header["ElementDataFile"]
    if name.startswith("LIST") or "%" in name:
        raise InputError("Its data is spread over several files, which is not supported.")
    if name.upper() != "LOCAL":
        source, end = source.beside(name), 0
    skip = int(header.get("HeaderSize", 0))
    return Block(
        source=source,
        dtype=dtype,
        axes=axes,
        shape=shape,
        start=source.size - math.prod(shape) * dtype.itemsize if skip == -1 else max(skip, end),
        compression="deflate" if flag("CompressedData") else "",
        slope=float(header.get("ElementToIntensityFunctionSlope", 1)),
        intercept=float(header.get("ElementToIntensityFunctionOffset", 0)),
    )
