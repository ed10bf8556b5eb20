"""The pictures of a report, drawn from the voxels alone, so that no caption of the window gets into them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from algorithms.imaging.cut import Cut
from algorithms.imaging.orientation import letters
from algorithms.imaging.stack import Stack, acquired_directions
from algorithms.imaging.windows import to_grey
from viewer.formats.masks.layer import rgb_of
from viewer.reports.report import Report

MOST_IMAGES, PIXELS, INSET_PIXELS = 6, 640, 210
# A finding that is smaller than this share of the picture is also shown magnified.
SMALL_SHARE, SMALLEST_INSET_MM = 0.07, 36
RULER_COLOUR = "#ffd23f"


class KeyImage(NamedTuple):
    caption: str
    image: Image.Image


def key_images(report: Report) -> list[KeyImage]:
    return list(islice(_all_images(report), MOST_IMAGES))


def _all_images(report: Report) -> Iterator[KeyImage]:
    geometry = report.volume.geometry
    acquired = Stack(geometry, acquired_directions(geometry))
    # Measurements get their share of the room, however many findings there are.
    firsts = {each.slice: (number, each) for number, each in reversed([*enumerate(report.outlined, 1)])}
    for number, each in sorted(firsts.values(), key=itemgetter(0))[: MOST_IMAGES - min(len(report.ruled), 2)]:
        cut, sizes = acquired.cut(each.point), each.summary.diameters_mm
        image = _drawn(report, cut, acquired.centre(each.point), acquired.size_mm.max(), PIXELS)
        if sizes and sizes[0] < SMALL_SHARE * acquired.size_mm.max():
            _add_inset(image, report, cut, each.point, max(SMALLEST_INSET_MM, 3 * sizes[0]), acquired)
        yield KeyImage(f"{number}. {each.name}, slice {each.slice}", _lettered(image, report, acquired))
    for ruled in report.ruled:
        stack = Stack(geometry, ruled.directions)
        image = _drawn(
            report,
            stack.cut(ruled.point),
            stack.centre(ruled.point),
            stack.size_mm.max(),
            PIXELS,
            ruled.lines,
        )
        yield KeyImage(f"{ruled.name}: {ruled.text}", _lettered(image, report, stack))
    if not (report.outlined or report.ruled):
        slices = report.result.slices if report.result else []
        worst = max(slices, key=lambda each: report.task.suspicion(each.probabilities), default=None)
        point = np.array(worst.center_lps) if worst else geometry.corners().mean(0)
        image = _drawn(report, acquired.cut(point), acquired.centre(point), acquired.size_mm.max(), PIXELS)
        caption = (
            f"The {'model’s most suspicious' if worst else 'middle'} slice, {acquired.index_of(point) + 1}"
        )
        yield KeyImage(caption, _lettered(image, report, acquired))


def _drawn(
    report: Report, cut: Cut, centre: np.ndarray, mm: float, size: int, lines: Sequence[np.ndarray] = ()
) -> Image.Image:
    """A square of so many millimetres around a point."""
    middle, half = cut.to_pixel(centre) + 0.5, mm / 2 / cut.pixel_mm

    def placed(values: np.ndarray) -> Image.Image:
        box = (*(middle - half)[::-1].tolist(), *(middle + half)[::-1].tolist())
        return Image.fromarray(values).transform(
            (size, size), Image.Transform.EXTENT, box, Image.Resampling.BILINEAR
        )

    image = placed(
        to_grey(cut.values(report.volume), report.window, report.volume.acquisition.inverted)
    ).convert("RGB")
    for number, layer in enumerate((each.layer for each in report.outlined), 1):
        if (mask := cut.mask(layer.voxels)).any():
            inside = placed(mask * np.uint8(255)).point(lambda share: 255 * (share > 100))
            # Outside the edge, so that the line hides nothing of the lesion.
            image.paste(
                rgb_of(layer.label), mask=ImageChops.subtract(inside.filter(ImageFilter.MaxFilter(5)), inside)
            )
            if size == PIXELS and (box := inside.getbbox()):
                _write(image, (box[2] + 5, box[1]), str(number), "lm", rgb_of(layer.label))
    for line in lines:
        points = ((cut.to_pixel(line) + 0.5 - middle + half) / (2 * half) * size)[:, ::-1]
        ImageDraw.Draw(image).line(points.ravel().tolist(), RULER_COLOUR, 3)
    return image


def _add_inset(
    image: Image.Image, report: Report, cut: Cut, point: np.ndarray, mm: float, stack: Stack
) -> None:
    zoom = PIXELS / stack.size_mm.max()
    x, y = (stack.directions @ (point - stack.centre(point)))[::-1] * zoom + PIXELS / 2
    left, top = ((PIXELS - INSET_PIXELS) * int(place < PIXELS / 2) for place in (x, y))
    image.paste(_drawn(report, cut, point, mm, INSET_PIXELS), (left, top))
    reach, pen = mm * zoom / 2, ImageDraw.Draw(image)
    pen.rectangle((x - reach, y - reach, x + reach, y + reach), outline="white")
    pen.rectangle((left, top, left + INSET_PIXELS - 1, top + INSET_PIXELS - 1), outline="white")


def _lettered(image: Image.Image, report: Report, stack: Stack) -> Image.Image:
    if report.volume.geometry.has_orientation:
        down, across = stack.directions
        for place, direction, anchor in (
            ((8, PIXELS / 2), -across, "lm"),
            ((PIXELS - 8, PIXELS / 2), across, "rm"),
            ((PIXELS / 2, 8), -down, "mt"),
        ):
            _write(image, place, letters(direction), anchor, (255, 255, 255))
    return image


def _write(
    image: Image.Image, place: tuple[float, float], text: str, anchor: str, tint: tuple[int, ...]
) -> None:
    ImageDraw.Draw(image).text(
        place, text, tint, anchor=anchor, font_size=28, stroke_width=2, stroke_fill="black"
    )
