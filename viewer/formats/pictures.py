"""PNG, JPEG and other picture files. They have neither scale nor orientation."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from algorithms.errors import FileError, InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Acquisition, Volume
from viewer.formats import limits
from viewer.formats.loading import SliceLoading, Stored, one_slice
from viewer.formats.series import Loading, Patient, Series, Study, Tag
from viewer.formats.sources import Source, digest, reason_for, source_of

_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF")
_GREY_MODES = {"1": "L", "L": "L", "LA": "L", "I": "I", "F": "F", "I;16": "I;16", "I;16B": "I;16B"}
# Lossy codecs leave a grey picture's channels a few levels apart.
_GREY_TOLERANCE = 8
_STACKED = "These pictures are stacked by the numbers in their names. They may not be of one scan."

# The limits here decide what is too large.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# A damaged picture is reported in our own words, or opens whole.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


class Picture(NamedTuple):
    source: Source
    rows: int
    columns: int
    mode: str
    format: str


def read_picture(path: str | Path) -> np.ndarray:
    """[row, column], or [row, column, rgb] if it is really coloured; turned upright as its EXIF data says."""
    try:
        return _decode(source_of(Path(path).absolute()))
    except Exception as error:
        raise FileError(path, reason_for(error)) from error


def read_picture_header(source: Source) -> Picture:
    with source.open() as stream, _opened(stream) as image:
        if getattr(image, "n_frames", 1) > 1 and image.format == "TIFF":
            raise InputError("It is a TIFF file of several pages, which is not supported.")
        # PNG's own getexif decodes the pixels, in case the EXIF data follows them.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        is_turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"
        columns, rows = image.size[::-1] if is_turned else image.size
        return Picture(source, rows, columns, image.mode, image.format or "")


@dataclass(eq=False, kw_only=True)
class PictureSeries(Series):
    pictures: list[Picture] = field(repr=False)

    def begin(self, phase: int = 0) -> Loading:
        self.check_phase(phase)
        return self._begin(self.geometry, self.pictures)

    def preview(self) -> Volume:
        middle = self.slices // 2
        return self._begin(one_slice(self.geometry, middle), [self.pictures[middle]]).finish()

    def apart(self) -> list[Series]:
        return self._each_alone

    @cached_property
    def _each_alone(self) -> list[Series]:
        return [_series([picture]) for picture in self.pictures]

    def tags(self, slice_index: int = 0, phase: int = 0) -> list[Tag]:
        picture = self.pictures[slice_index]
        rows = {
            "Format": picture.format,
            "Mode": picture.mode,
            "Rows": picture.rows,
            "Columns": picture.columns,
        }
        return [Tag("", name, str(value)) for name, value in rows.items()]

    def _begin(self, geometry: Geometry, pictures: list[Picture]) -> Loading:
        axes: list[int] = []

        def read(index: int) -> Stored:
            values = _decode(pictures[index].source)
            if values.shape[:2] != geometry.shape[1:]:
                raise InputError("The picture's size is not the one that its header gave.")
            # The first picture to be read decides whether the stack is grey.
            axes.append(values.ndim)
            if values.ndim > axes[0]:
                values = _luminance(values)
            return Stored(np.stack([values] * 3, axis=-1) if values.ndim < axes[0] else values)

        return SliceLoading(self, geometry, read, lambda index: pictures[index].source.path)


def picture_series(pictures: Iterable[Picture]) -> list[Series]:
    """One series a picture, except that like pictures of a folder that are numbered in a row make a stack."""
    alike: dict[object, list[tuple[int, Picture]]] = {}
    for picture in pictures:
        source = picture.source
        numbered = re.fullmatch(r"(.*?)(\d{1,9})(\D*)", source.name)
        pattern = numbered.group(1, 3) if numbered else source.name
        number = int(numbered[2]) if numbered else 0
        alike.setdefault((source.folder, pattern), []).append((number, picture))
    stacks = []
    for group in alike.values():
        numbers, members = zip(*sorted(group, key=lambda member: member[0]), strict=True)
        in_a_row = numbers == tuple(range(numbers[0], numbers[0] + len(numbers)))
        fits = len(members) * members[0].rows * members[0].columns * 3 <= limits.MAX_VOXELS
        if in_a_row and fits and len({picture[1:] for picture in members}) == 1:
            stacks.append(list(members))
        else:
            stacks.extend([picture] for picture in members)
    return [_series(stack) for stack in stacks]


def _series(pictures: list[Picture]) -> Series:
    first = pictures[0]
    key = digest(first.source.folder, min(picture.source.name for picture in pictures), first.source.named)
    return PictureSeries(
        key=key,
        patient=Patient(key),
        study=Study(key),
        geometry=Geometry.unplaced((len(pictures), first.rows, first.columns)),
        acquisition=Acquisition(is_capture=True, may_show_text=True),
        sources=[picture.source for picture in pictures],
        description=f"{first.format} picture" + "s" * (len(pictures) > 1),
        warnings=(_STACKED,) * (len(pictures) > 1),
        pictures=pictures,
    )


def _opened(stream: BinaryIO) -> Image.Image:
    try:
        image = Image.open(stream, formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise InputError("It is not a picture that can be read, despite its name.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"It claims more than the limit of {limits.MAX_SLICE_PIXELS:,} pixels.") from error
    limits.check_size(1, image.height, image.width)
    return image


def _decode(source: Source) -> np.ndarray:
    # From a file, a damaged chunk would be given all the memory that it claims.
    with source.open() as stream, _opened(io.BytesIO(stream.read())) as image:
        ImageOps.exif_transpose(image, in_place=True)
        mode = _GREY_MODES.get(image.mode, "RGBA" if image.has_transparency_data else "RGB")
        values = np.array(image if image.mode == mode else image.convert(mode))
    if values.ndim == 2:
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    red, green, blue = np.moveaxis(values[..., :3], -1, 0)
    spread = (np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)).max()
    if spread == 0:
        return np.ascontiguousarray(green)
    return _luminance(values) if spread <= _GREY_TOLERANCE else np.ascontiguousarray(values[..., :3])


def _luminance(values: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(values).convert("L"))
