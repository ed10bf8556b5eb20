"""Reading masks that are pictures, for images that are pictures too."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from algorithms.errors import FileError, InputError
from algorithms.imaging.geometry import Geometry
from algorithms.progress import Progress
from viewer.formats.masks.label_maps import NOT_A_MASK, check_not_image, named, side_car
from viewer.formats.masks.layer import Label, Layer
from viewer.formats.masks.placement import Placement
from viewer.formats.masks.sheets import Sheet
from viewer.formats.pictures import read_picture_header
from viewer.formats.series import Series
from viewer.formats.sources import Source, source_of

SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg", ".webp")
_NUMBERED = re.compile(r"(.*?)(\d{1,9})(\D*)")
_MOST_SHARP_VALUES = 8


def read_picture_mask(
    source: Source, series: Series, placement: Placement, progress: Progress
) -> list[Layer]:
    first = read_picture_header(source)
    grid = Geometry.unplaced((series.slices, first.rows, first.columns))
    placement.place([], grid, progress)
    sheets = []
    colours: dict[int, str] = {}
    for index, file in progress.part(0, 0.7).over(_slices(source, series, placement)):
        pixels, own_colours = _labels(file, placement)
        if pixels.shape != grid.shape[1:]:
            raise FileError(file.name, "It is of another size than the mask's other slices.")
        sheets.append(Sheet(index, pixels))
        colours |= own_colours
    check_not_image(sheets)
    sets = placement.place(sheets, grid, progress.part(0.7, 1))
    is_rgb = any(value >> 24 for value in sets)
    layers = [
        Layer(Label("", number if is_rgb else value, colours.get(value, "")), voxels)
        for number, (value, voxels) in enumerate(sets.items(), 1)
    ]
    path = source.path
    if series.slices > 1 and not side_car(path).exists():
        path = path.with_stem(re.sub(r"(?<=.)_\d+$", "", path.stem))
    return named(layers, path, placement.notes)


def _slices(source: Source, series: Series, placement: Placement) -> list[tuple[int, Source]]:
    """A stack's mask is a numbered file for each slice, or some files that share their slices' numbers."""
    if series.slices == 1:
        return [(0, source)]
    own = _NUMBERED.fullmatch(source.name)
    beside = [source.path] if source.archive or not own else list(source.path.parent.iterdir())
    alike = [path for path in beside if own and _pattern(path) == own.group(1, 3)]
    files = {_number(path): source if path == source.path else source_of(path) for path in alike}
    numbers = [_number(path) for path in series.files]
    if len(files) == series.slices:
        return list(enumerate(files[number] for number in sorted(files)))
    if not files or len(numbers) != series.slices or not files.keys() <= set(numbers):
        raise InputError(
            f"The image has {series.slices} slices. Its mask must be as many numbered pictures in one "
            "folder, or pictures with the same numbers as their slices."
        )
    placement.notes.append(f"{len(files)} of the {series.slices} slices have a mask of the same number.")
    return [(index, files[number]) for index, number in enumerate(numbers) if number in files]


def _pattern(path: Path) -> Sequence[str]:
    return match.group(1, 3) if (match := _NUMBERED.fullmatch(path.name)) else ()


def _number(path: Path) -> int:
    return int(match[2]) if (match := _NUMBERED.fullmatch(path.name)) else -1


def _labels(source: Source, placement: Placement) -> tuple[np.ndarray, dict[int, str]]:
    """Each pixel's label, and the labels' colours. The image reader would turn a palette into colours."""
    header = read_picture_header(source)
    with source.open() as stream, Image.open(stream, formats=[header.format]) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "P":
            palette = bytes(image.getpalette() or ())
            return np.array(image), {
                at // 3: f"#{palette[at : at + 3].hex()}" for at in range(0, len(palette), 3)
            }
        is_grey = image.mode in ("1", "L", "I", "F") or image.mode.startswith("I;16")
        pixels = np.array(image if is_grey else image.convert("RGBA"))
    if not is_grey:
        rgb, opacity = pixels[..., :3], pixels[..., 3]
        if opacity.min() < 128 and not rgb[opacity >= 128].any():
            return opacity >= 128, {}
        rgb = rgb * (opacity >= 128)[..., None]
        pixels = rgb.max(2)
        if np.ptp(rgb, axis=2).any() and header.format != "JPEG":
            # The high bit keeps a dark colour apart from a grey level.
            codes = (rgb @ np.array([1 << 16, 1 << 8, 1]) | 1 << 24) * (pixels > 0)
            if len(used := np.unique(codes).tolist()) <= 255:
                return codes.astype(np.uint32), {code: f"#{code & 0xFFFFFF:06x}" for code in used}
    if pixels.dtype == bool:
        return pixels, {}
    if pixels.min() < 0 or pixels.dtype.kind == "f":
        raise InputError(NOT_A_MASK.format("its values are not whole numbers from 0"))
    if header.format == "JPEG" or _has_soft_edges(pixels):
        highest = int(pixels.max())
        between = np.count_nonzero((pixels > highest / 4) & (pixels < highest * 3 / 4))
        if between > np.count_nonzero(pixels >= highest * 3 / 4):
            raise InputError(NOT_A_MASK.format("it has shades of grey"))
        placement.notes.append("The picture has soft edges. What is over half of its brightest is inside.")
        return pixels > highest / 2, {}
    return pixels, {}


def _has_soft_edges(pixels: np.ndarray) -> bool:
    """White on black, with many greys that do not lie in flat patches, as resizing or smoothing leaves."""
    if pixels.dtype != np.uint8 or pixels.max() < 200 or len(np.unique(pixels)) <= _MOST_SHARP_VALUES:
        return False
    own = pixels[:-1, :-1]
    is_grey = (own > 0) & (own < pixels.max())
    is_flat = (own == pixels[1:, :-1]) & (own == pixels[:-1, 1:])
    return bool(np.count_nonzero(is_grey & is_flat) < np.count_nonzero(is_grey) / 2)
