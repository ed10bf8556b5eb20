"""The 2D images in a DICOM file, each with its own place in the patient."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from algorithms.errors import InputError
from viewer.formats import limits
from viewer.formats.dicom import attributes
from viewer.formats.dicom.attributes import Encoding, Identity, codes, integer, number, numbers
from viewer.formats.dicom.elements import UNDEFINED, Values
from viewer.formats.dicom.header import Header
from viewer.formats.dicom.mosaic import tile_origins, tiles_across
from viewer.formats.sources import Source
from viewer.formats.streams import DEFLATE_RATIO

_PLANE = ("ImageOrientationPatient", "PixelSpacing", "ImagerPixelSpacing", "ImageType", "FrameType")
_SCOUT_TYPES = {"LOCALIZER", "SCOUT", "TOPOGRAM", "SURVIEW"}


@dataclass(eq=False, slots=True)
class File:
    source: Source
    header: Header
    identity: Identity
    encoding: Encoding
    sample: bytes | None = None
    """A digest of some of its pixels, made only if it may be a copy of another file."""

    @property
    def room(self) -> int:
        """The most bytes of pixel data that the file can hold."""
        if self.header.deflated_from:
            return min(self.source.size * DEFLATE_RATIO, limits.MAX_INFLATED_BYTES)
        return self.source.size - self.header.pixel_start


class Plane(NamedTuple):
    """What the frames of one stack have in common."""

    rows: int
    columns: int
    photometric: str
    """MONOCHROME1, MONOCHROME2 or RGB, as it is once decoded."""
    is_scout: bool
    orientation: tuple[float, ...]
    """Two unit vectors, along a row and down a column. Empty if the frame has no place in the patient."""
    spacing: tuple[float, ...]
    """Between rows, and between columns. Empty if there is no scale."""
    at_detector: bool
    """The spacing is that of the detector, on which the anatomy is magnified."""


class Frame(NamedTuple):
    file: File
    index_in_file: int
    values: Values
    plane: Plane
    origin: tuple[float, ...]
    order: tuple[float, int]
    """The instance number, then the place in the file."""
    tile: tuple[int, int] | None = None
    """The first row and column, if it is part of a mosaic."""


def frames_of(source: Source, header: Header) -> list[Frame]:
    values = header.values
    encoding = attributes.encoding_of(header)
    file = File(source, header, attributes.identity_of(values), encoding)
    instance = number(values, "InstanceNumber")
    if encoding.frames == 1 and not header.frames:
        frame = _frame(file, 0, values, instance)
        return _tiles(frame) if "MosaicTiles" in values else [frame]
    # The header alone must not be able to ask for more than the file could hold.
    least = 8 if header.pixel_length == UNDEFINED else encoding.frame_bits / 8
    if encoding.frames * least > 2 * file.room:
        raise InputError(f"The file is cut off: it holds less than half of its {encoding.frames:,} frames.")
    if header.frames:
        if len(header.frames) < encoding.frames:
            raise InputError(f"It describes only {len(header.frames)} of its {encoding.frames} frames.")
        own = header.frames[: encoding.frames]
        return [_frame(file, index, values | groups, instance) for index, groups in enumerate(own)]
    return _legacy_frames(_frame(file, 0, values, instance))


def is_short(file: File) -> bool:
    """Whether the file is known to hold fewer pixels than its header describes."""
    header, encoding = file.header, file.encoding
    needed = encoding.frames * encoding.frame_bits
    return header.is_cut or (header.pixel_length != UNDEFINED and header.pixel_length * 8 < needed)


def steps_of(plane: Plane) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The step to the next row, the step to the next column, and the unit normal."""
    (a, b, c, d, e, f), (between_rows, between_columns) = plane.orientation, plane.spacing or (1.0, 1.0)
    normal = np.array([b * f - c * e, c * d - a * f, a * e - b * d])
    row_step, column_step = np.array([d, e, f]) * between_rows, np.array([a, b, c]) * between_columns
    return row_step, column_step, normal / math.hypot(*normal)


def _frame(file: File, index: int, values: Values, instance: float) -> Frame:
    origin = numbers(values.get("ImagePositionPatient"))
    encoding = file.encoding
    photometric = "RGB" if encoding.is_colour else encoding.photometric
    raw = tuple(map(values.get, _PLANE))
    plane = _plane(raw, encoding.rows, encoding.columns, photometric, len(origin) == 3)
    return Frame(file, index, values, plane, origin, (instance, index))


@lru_cache(maxsize=1024)
def _plane(raw: tuple[bytes | None, ...], rows: int, columns: int, photometric: str, placed: bool) -> Plane:
    values = attributes.present(_PLANE, raw)
    spacing, detector = (_spacing(values.get(name)) for name in ("PixelSpacing", "ImagerPixelSpacing"))
    return Plane(
        rows,
        columns,
        photometric if photometric in ("RGB", "MONOCHROME1") else "MONOCHROME2",
        not _SCOUT_TYPES.isdisjoint(codes(values, "FrameType") or codes(values, "ImageType")),
        _orientation(values.get("ImageOrientationPatient")) if placed else (),
        spacing or detector,
        bool(detector) and spacing in ((), detector),
    )


def _spacing(raw: bytes | None) -> tuple[float, ...]:
    spacing = (numbers(raw) * 2)[:2]
    return spacing if spacing and min(spacing) > 1e-6 else ()


def _orientation(raw: bytes | None) -> tuple[float, ...]:
    cosines = numbers(raw)
    if len(cosines) != 6:
        return ()
    across, down = cosines[:3], cosines[3:]
    lengths = math.hypot(*across), math.hypot(*down)
    if min(lengths) < 0.5 or abs(sum(a * b for a, b in zip(across, down, strict=True))) > 0.5:
        return ()
    return (*(a / lengths[0] for a in across), *(d / lengths[1] for d in down))


def _legacy_frames(first: Frame) -> list[Frame]:
    """Frames with no position of their own: dose grids, SPECT, and loops in time."""
    values, count = first.values, first.file.encoding.frames
    frames = [first._replace(index_in_file=index, order=(first.order[0], index)) for index in range(count)]
    if not first.plane.orientation or is_loop(values):
        return frames
    offsets = np.array(numbers(values.get("GridFrameOffsetVector"))[:count])
    if len(offsets) == count:
        # The offsets are either from the first frame or absolute, and then the first is its position.
        offsets -= offsets[0]
    elif step := number(values, "SpacingBetweenSlices") or number(values, "SliceThickness"):
        # Gated SPECT repeats its slices for each time slot. A negative step goes against the normal.
        offsets = np.arange(count) % (integer(values, "NumberOfSlices") or count) * step
    else:
        return [frame._replace(plane=frame.plane._replace(orientation=())) for frame in frames]
    origins = first.origin + offsets[:, None] * steps_of(first.plane)[2]
    return [frame._replace(origin=tuple(at)) for frame, at in zip(frames, origins.tolist(), strict=True)]


def is_loop(values: Values) -> bool:
    """Whether the frames of a file follow each other in time, or in anything else but space."""
    if attributes.code(values, "Modality") == "NM":
        return "SliceVector" not in values
    frame_time_vector = b"\x18\x00\x65\x10"
    return "FrameTime" in values or values.get("FrameIncrementPointer") == frame_time_vector


def _tiles(mosaic: Frame) -> list[Frame]:
    values, whole = mosaic.values, mosaic.plane
    tiles = int(number(values, "MosaicTiles"))
    step = abs(number(values, "SpacingBetweenSlices")) or number(values, "SliceThickness")
    if tiles < 1 or step <= 0 or not whole.orientation:
        return [mosaic]
    across = tiles_across(tiles)
    plane = whole._replace(rows=whole.rows // across, columns=whole.columns // across)
    limits.check_size(tiles, plane.rows, plane.columns)
    row_step, column_step, normal = steps_of(plane)
    # Only the private header says whether the tiles run along the normal or against it.
    stated = numbers(values.get("MosaicNormal"))
    direction = -normal if len(stated) == 3 and normal @ stated < 0 else normal
    margins = whole.rows - plane.rows, whole.columns - plane.columns
    origins = tile_origins(np.array(mosaic.origin), row_step, column_step, margins, direction * step, tiles)
    return [
        mosaic._replace(
            plane=plane,
            origin=tuple(origin),
            order=(mosaic.order[0], tile),
            tile=(tile // across * plane.rows, tile % across * plane.columns),
        )
        for tile, origin in enumerate(origins.tolist())
    ]
