"""NRRD, with its data attached or in a file beside it."""

from __future__ import annotations

import math
import re

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from viewer.formats.arrays import NO_ORIENTATION, ArraySeries, Block, array_series, geometry_of
from viewer.formats.sources import Source

_MAX_HEADER_BYTES = 2**24
_TYPE_NAMES = {
    "int8": ("signed char",),
    "uint8": ("uchar", "unsigned char"),
    "int16": ("short", "short int", "signed short", "signed short int"),
    "uint16": ("ushort", "unsigned short", "unsigned short int"),
    "int32": ("int", "signed int"),
    "uint32": ("uint", "unsigned int"),
    "int64": ("longlong", "long long", "long long int", "signed long long", "signed long long int"),
    "uint64": ("ulonglong", "unsigned long long", "unsigned long long int"),
}
_TYPES = {alias: name for name, aliases in _TYPE_NAMES.items() for alias in (name, f"{name}_t", *aliases)}
_TYPES |= {"float": "float32", "double": "float64"}
_COMPRESSIONS = {"raw": "", "gzip": "deflate", "gz": "deflate", "bzip2": "bzip2", "bz2": "bzip2"}
_SIGNS_TO_LPS = {"lps": (1, 1, 1), "ras": (-1, -1, 1), "las": (1, -1, 1)}
_MILLIMETRES = {"m": 1000.0, "cm": 10.0, "um": 0.001, "µm": 0.001, "micron": 0.001, "microns": 0.001}
_COLOUR_KINDS = {"rgb-color", "rgba-color", "3-color", "4-color"}


def read_nrrd(source: Source) -> ArraySeries:
    header, end = _read_header(source)
    fields = {name.lower().replace(" ", ""): value for name, value in header.items()}
    for required in ("type", "sizes", "encoding"):
        if required not in fields:
            raise InputError(f"Its header has no '{required}' field.")
    sizes = [int(size) for size in fields["sizes"].split()]
    directions = _vectors(fields.get("spacedirections", ""))
    kinds = fields.get("kinds", "").lower().split() or ["domain"] * len(sizes)
    if directions:
        spatial = [axis for axis, direction in enumerate(directions) if direction is not None][:3]
    else:
        spatial = [axis for axis, kind in enumerate(kinds) if kind in ("domain", "space", "none", "???")][:3]
    if len(spatial) < 2 or len(sizes) - len(spatial) > 1 or len(kinds) != len(sizes):
        raise InputError("Its axes are not those of an image or of a sequence of images.")

    names = iter("ijk")
    axes = "".join(
        next(names) if axis in spatial else "c" if _is_colour(kind, sizes[axis], fields) else "t"
        for axis, kind in enumerate(kinds)
    )[::-1]
    shape = sizes[::-1]
    if "k" not in axes:
        axes, shape = "k" + axes, [1, *shape]
    if axes.startswith("c"):
        axes = axes.replace("c", "t")
    block = _block(source, fields, end, axes, tuple(shape))
    geometry, warnings = _placement(fields, directions, spatial, block.stack_shape)
    is_segmentation = source.name.lower().endswith(".seg.nrrd") or "segment0_id" in fields
    return array_series(
        source,
        block,
        geometry,
        header,
        "seg.nrrd" if is_segmentation else "NRRD",
        warnings=warnings,
        declares_labels=is_segmentation or fields.get("content") == "labels",
    )


def nrrd_header(voxels: np.ndarray, geometry: Geometry, *, labels: bool) -> bytes:
    """All that comes before the gzip stream of the voxels."""
    is_colour = voxels.ndim == 4
    fields = {
        "type": {"float32": "float", "float64": "double"}.get(voxels.dtype.name, voxels.dtype.name),
        "dimension": str(voxels.ndim),
        "sizes": " ".join(map(str, voxels.shape[::-1])),
        "kinds": "RGB-color " * is_colour + "domain domain domain",
        "endian": "little" if np.little_endian else "big",
        "encoding": "gzip",
    }
    if labels:
        fields["content"] = "labels"
    if geometry.has_orientation:
        *steps, origin = (f"({x!r},{y!r},{z!r})" for x, y, z in geometry.affine[:3].T.tolist())
        fields["space"] = "left-posterior-superior"
        fields["space directions"] = "none " * is_colour + " ".join(steps[::-1])
        fields["space origin"] = origin
    elif geometry.has_scale:
        fields["spacings"] = "nan " * is_colour + " ".join(map(repr, geometry.spacing[::-1].tolist()))
    return "".join(["NRRD0004\n", *(f"{name}: {value}\n" for name, value in fields.items()), "\n"]).encode()


def _read_header(source: Source) -> tuple[dict[str, str], int]:
    header = {}
    with source.open() as stream:
        if not stream.readline(16).startswith(b"NRRD"):
            raise InputError("It is not a NRRD file, despite its name.")
        while line := stream.readline(_MAX_HEADER_BYTES).decode(errors="replace").strip():
            if stream.tell() > _MAX_HEADER_BYTES:
                raise InputError(f"Its header is over the limit of {_MAX_HEADER_BYTES:,} bytes.")
            if not line.startswith("#"):
                name, _, value = line.partition(":")
                header[name] = value.removeprefix("=").strip()
        return header, stream.tell()


def _vectors(text: str) -> list[list[float] | None]:
    return [
        [float(number) for number in inside.split(",")] if inside else None
        for inside in re.findall(r"\(([^)]+)\)|none", text)
    ]


def _is_colour(kind: str, size: int, fields: dict[str, str]) -> bool:
    """ITK writes colour images as vectors of bytes."""
    is_bytes = _TYPES.get(fields["type"].lower()) == "uint8"
    return size in (3, 4) and (kind in _COLOUR_KINDS or (kind == "vector" and is_bytes))


def _block(source: Source, fields: dict[str, str], end: int, axes: str, shape: tuple[int, ...]) -> Block:
    kind, encoding = fields["type"].lower(), fields["encoding"].lower()
    if kind not in _TYPES:
        raise InputError(f"Its voxels are of the type '{kind}', which is not supported.")
    if encoding not in _COMPRESSIONS:
        raise InputError(f"Its encoding '{encoding}' is not supported. Save it as raw or gzip.")
    dtype = np.dtype(_TYPES[kind]).newbyteorder(">" if fields.get("endian", "").lower() == "big" else "<")
    if name := fields.get("datafile"):
        if name.startswith("LIST") or "%" in name:
            raise InputError("Its data is spread over several files, which is not supported.")
        source, end = source.beside(name), 0
    if lines := int(fields.get("lineskip", 0)):
        with source.open() as stream:
            stream.seek(end)
            end += sum(len(line) for _, line in zip(range(lines), stream, strict=False))
    skip = int(fields.get("byteskip", 0))
    if skip == -1:
        skip = source.size - end - math.prod(shape) * dtype.itemsize
    compression = _COMPRESSIONS[encoding]
    return Block(
        source=source, dtype=dtype, axes=axes, shape=shape, start=end, compression=compression, skip=skip
    )


def _placement(
    fields: dict[str, str],
    directions: list[list[float] | None],
    spatial: list[int],
    shape: tuple[int, int, int],
) -> tuple[Geometry, tuple[str, ...]]:
    space = fields.get("space", "").lower()
    initials = "".join(word[0] for word in space.split("-") if word) if "-" in space else space
    signs = _SIGNS_TO_LPS.get(initials[:3]) if directions else None
    unit = next(iter(re.findall(r'"([^"]*)"', fields.get("spaceunits") or fields.get("units", ""))), "")
    scale = _MILLIMETRES.get(unit, 1.0) * np.array(signs or (1, 1, 1))
    scaled = True
    if directions:
        steps = np.array([[*(directions[axis] or ()), 0][:3] for axis in spatial])
    else:
        spacings = np.array(fields.get("spacings", "nan " * 4).split(), dtype=float)[spatial]
        scaled = bool(np.isfinite(spacings[:2]).all())
        steps = np.eye(3)[: len(spatial)] * np.nan_to_num(spacings, nan=1)[:, None]
    origin = next(iter(_vectors(fields.get("spaceorigin", ""))), None) or []
    geometry = geometry_of(
        steps * scale, np.array([*origin, 0, 0, 0][:3]) * scale, shape, oriented=bool(signs), scaled=scaled
    )
    return geometry, () if signs else (NO_ORIENTATION,)
