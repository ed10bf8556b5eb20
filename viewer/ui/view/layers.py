"""A pane's image and overlay as bitmaps. Each is made again only if what it shows has changed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from algorithms.imaging.cut import Cut
from algorithms.imaging.windows import to_grey
from viewer.model.overlay import Tint, heat_on
from viewer.model.pane import Pane

T = TypeVar("T")
EDGE = 128
"""Added to a tint's number on its outline."""
SOFT_OPACITY = 0.85


class Memo(Generic[T]):
    """The last value, for as long as `same` are the same objects and `equal` are equal."""

    _key: tuple[tuple[Any, ...], tuple[Any, ...]] | None = None
    _value: T

    def get(self, same: tuple[Any, ...], equal: tuple[Any, ...], make: Callable[[], T]) -> T:
        key = self._key
        if not key or key[1] != equal or any(a is not b for a, b in zip(key[0], same, strict=True)):
            self._value, self._key = make(), (same, equal)
        return self._value


class Layers:
    def __init__(self) -> None:
        self._values, self._image = Memo[np.ndarray](), Memo[QImage]()
        self._overlay = Memo[list[tuple[QPointF, QImage]]]()

    def paint(self, painter: QPainter, pane: Pane, ratio: float, smooth: bool, opacity: float | None) -> None:
        """With no opacity, the overlay is hidden."""
        assert pane.document
        part, document = pane.visible_part(ratio), pane.document
        if not all(part.shape):
            return
        volume = document.volume
        values = self._values.get((volume,), (part, pane.slab), lambda: part.values(volume, pane.slab))
        shading = pane.window, pane.inverted != volume.acquisition.inverted
        image = self._image.get((values,), shading, lambda: as_image(to_grey(values, *shading)))
        corners = pane.to_screen(part.to_patient([(-0.5, -0.5), np.array(part.shape) - 0.5]))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        painter.drawImage(QRectF(QPointF(*corners[0]), QPointF(*corners[1])), image)
        if opacity is None:
            return

        def overlay() -> list[tuple[QPointF, QImage]]:
            tints = _tints(pane, part, values)
            grid = _ScreenGrid(corners * ratio, part.shape, pane.size * ratio, ratio)
            return [placed for layer in _pack(tints, part.shape) if (placed := grid.draw(*layer, opacity))]

        shown = values, document.work.segments, document.preview, document.heat
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        for place, bitmap in self._overlay.get(
            shown, (corners.tolist(), pane.size.tolist(), ratio, opacity), overlay
        ):
            painter.drawImage(place, bitmap)


def as_image(shades: np.ndarray) -> QImage:
    """In the one format that Qt scales quickly."""
    kind = QImage.Format.Format_RGB888 if shades.ndim == 3 else QImage.Format.Format_Grayscale8
    return _wrap(np.ascontiguousarray(shades), kind).convertToFormat(QImage.Format.Format_RGB32)


def _wrap(pixels: np.ndarray, kind: QImage.Format) -> QImage:
    return QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], kind)


def _tints(pane: Pane, part: Cut, values: np.ndarray) -> list[Tint]:
    assert pane.document
    document = pane.document
    shown = (
        segment
        for segment in document.work.segments
        if segment.shown or (segment.visible and segment.id == document.selected)
    )
    tints = [
        Tint(
            patch, "#8a93a3" if segment.rejected else segment.colour, segment.filled and not segment.rejected
        )
        for segment in shown
        if (patch := part.patch(segment.voxels)) and patch.mask.size
    ]
    if heat := document.heat:
        tints.insert(0, heat_on(part, heat))
    # A preview shows what would be kept, which a slab's values would not.
    return tints + (
        document.preview(part, part.values(document.volume) if pane.slab else values)
        if document.preview
        else []
    )


def _pack(tints: list[Tint], shape: tuple[int, int]) -> list[tuple[np.ndarray, list[Tint]]]:
    """As few label images as overlaps allow, so that twenty segments cost about as much as one."""
    layers: list[tuple[np.ndarray, list[Tint]]] = []
    for tint in tints:
        mask, box = tint.patch.mask, tint.patch.box
        if mask.dtype != bool:
            layers.append(((mask * 255).astype(np.uint8), [tint]))
            continue
        labels, members = layers[-1] if layers else (None, [])
        if (
            labels is None
            or members[0].patch.mask.dtype != bool
            or len(members) == EDGE - 1
            or np.logical_and(labels[box], mask).any()
        ):
            labels, members = np.zeros(shape, np.uint8), []
            layers.append((labels, members))
        members.append(tint)
        labels[box] += mask * np.uint8(len(members))
    return layers


class _ScreenGrid:
    """Which pixel of the cut lies under each pixel of the screen. Outlines are found there, to be sharp."""

    def __init__(self, corners: np.ndarray, shape: tuple[int, int], size: np.ndarray, ratio: float) -> None:
        self._ratio = ratio
        self._columns, self._rows = (
            np.floor((np.arange(round(pixels)) + 0.5 - low) / (high - low) * count).astype(np.intp)
            for pixels, low, high, count in zip(size, *corners, shape[::-1], strict=True)
        )

    def draw(self, labels: np.ndarray, tints: list[Tint], opacity: float) -> tuple[QPointF, QImage] | None:
        used = [np.flatnonzero(labels.any(other)) for other in (1, 0)]
        if not len(used[0]):
            return None
        (top, bottom), (left, right) = (
            np.searchsorted(under, [ends[0], ends[-1] + 1])
            for under, ends in zip((self._rows, self._columns), used, strict=True)
        )
        if top == bottom or left == right:
            return None
        codes = labels.take(self._columns[left:right], axis=1).take(self._rows[top:bottom], axis=0)
        if tints[0].patch.mask.dtype != bool:
            table = [_rgba(tints[0].colour, SOFT_OPACITY * strength / 255) for strength in range(256)]
        else:
            table = [0] * 256
            for number, tint in enumerate(tints, 1):
                table[number] = _rgba(tint.colour, opacity * tint.filled)
                table[EDGE + number] = _rgba(tint.colour, 0.95) if tint.outlined else table[number]
            codes |= _edges(codes, round(self._ratio)).view(np.uint8) * np.uint8(EDGE)
        indexed = _wrap(codes, QImage.Format.Format_Indexed8)
        indexed.setColorTable(table)
        image = indexed.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
        image.setDevicePixelRatio(self._ratio)
        return QPointF(left / self._ratio, top / self._ratio), image


def _edges(labels: np.ndarray, width: int) -> np.ndarray:
    edges, n = np.ones(labels.shape, bool), max(width, 1)
    down, across = labels[n:, n:-n] != labels[:-n, n:-n], labels[n:-n, n:] != labels[n:-n, :-n]
    edges[n:-n, n:-n] = down[n:] | down[:-n] | across[:, n:] | across[:, :-n]
    return edges


def _rgba(colour: str, opacity: float) -> int:
    return round(255 * opacity) << 24 | QColor(colour).rgb() & 0xFFFFFF
