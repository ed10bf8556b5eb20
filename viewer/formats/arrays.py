"""A series that is one block of samples after a header, as NIfTI, NRRD and MetaImage files are."""

from __future__ import annotations

import bz2
import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Acquisition, Volume
from viewer.formats import limits
from viewer.formats.loading import Stored, StreamLoading, one_slice
from viewer.formats.sequences import sequence_of
from viewer.formats.series import Loading, Patient, Series, Study, Tag
from viewer.formats.sources import CHANGED, Source, digest
from viewer.formats.streams import DEFLATE_RATIO, ZLIB_OR_GZIP, Inflating, read_array

# Of neighbouring voxels that are not zero, the share that may differ in a label map. In a scan, most do.
_MOST_EDGES = 0.25
NO_ORIENTATION = "The file gives no orientation, so left and right are unknown."


@dataclass(frozen=True, kw_only=True)
class Block:
    """Where the samples lie, and in what order."""

    source: Source
    dtype: np.dtype
    axes: str
    """Slowest first: `k`, `j` and `i`, with `t` for phases or `c` for colours where there are any."""
    shape: tuple[int, ...]
    start: int = 0
    """Where the data, compressed or not, begins in the file."""
    compression: str = ""
    """Blank, `deflate` (zlib or gzip) or `bzip2`."""
    skip: int = 0
    """The bytes before the first sample, once inflated."""
    slope: float = 1.0
    intercept: float = 0.0

    def __post_init__(self) -> None:
        slices, rows, columns = self.stack_shape
        limits.check_size(slices, rows, columns, self.size("c"), self.size("t"))
        if not self.axes.startswith("t"):
            limits.check_size(1, rows, columns, self.size("t"))
        room = self.source.size - self.start
        most = {"": room, "deflate": room * DEFLATE_RATIO}.get(self.compression, math.inf)
        if min(self.start, self.skip) < 0 or self.skip + math.prod(self.shape) * self.dtype.itemsize > most:
            raise InputError("The file is cut off: it holds fewer voxels than its header claims.")

    def size(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    @property
    def stack_shape(self) -> tuple[int, int, int]:
        return self.size("k"), self.size("j"), self.size("i")

    def slices(self, phase: int = 0, first: int = 0) -> Generator[Stored]:
        inner = self.axes.index("k") + 1
        axes, shape = self.axes[inner:], self.shape[inner:]
        count = math.prod(shape)
        before = first + (phase * self.size("k") if self.axes.startswith("t") else 0)
        with self._opened() as stream:
            stream.seek(self.skip + before * count * self.dtype.itemsize, 1)
            for index in range(first, self.size("k")):
                values = read_array(stream, count, self.dtype).reshape(shape)
                if "t" in axes:
                    values = values.take(phase, axes.index("t"))
                elif "c" in axes:
                    values = np.moveaxis(values, axes.index("c"), -1)[..., :3]
                if index == self.size("k") - 1:
                    stream.read(1)  # Reaching the end is what verifies a compressed stream's checksum.
                yield Stored(values, self.slope, self.intercept)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        if self.source.has_changed():
            raise InputError(CHANGED)
        with self.source.open() as stream:
            stream.seek(self.start)
            if self.compression == "bzip2":
                yield bz2.BZ2File(stream)
            else:
                yield Inflating(stream, ZLIB_OR_GZIP) if self.compression else stream


@dataclass(eq=False, kw_only=True)
class ArraySeries(Series):
    source: Source = field(repr=False)
    block: Block = field(repr=False)
    header: dict[str, str] = field(repr=False)
    format: str
    declares_labels: bool = False

    def begin(self, phase: int = 0) -> Loading:
        self.check_phase(phase)
        return StreamLoading(self, self.geometry, self.block.slices(phase), self.source.path)

    def preview(self) -> Volume:
        middle = self.slices // 2
        with closing(self.block.slices(0, middle)) as slices:
            return StreamLoading(self, one_slice(self.geometry, middle), slices, self.source.path).finish()

    def tags(self, slice_index: int = 0, phase: int = 0) -> list[Tag]:
        return [Tag("", name, value) for name, value in self.header.items()]

    def holds_labels(self) -> bool:
        """Whether this is a label map: whole numbers in flat patches on a background of zeros.

        No header field says so reliably, so this reads slices until it is sure; for an image, one or two.
        """
        if self.declares_labels:
            return True
        block = self.block
        if self.phases > 1 or "c" in block.axes or (block.slope, block.intercept) != (1, 0):
            return False
        touching = differing = 0
        has_background = False
        for index, (values, _, _) in enumerate(block.slices()):
            inside = values != 0
            has_background = has_background or not inside.all()
            if not inside.any():
                continue
            if not values.min() >= 0 or (values.dtype.kind == "f" and (values != np.rint(values)).any()):
                return False
            pairs = inside[:, 1:] & inside[:, :-1]
            here, edges = (
                int(np.count_nonzero(one)) for one in (pairs, pairs & (values[:, 1:] != values[:, :-1]))
            )
            if edges > max(1000, here * _MOST_EDGES):
                return False
            touching, differing = touching + here, differing + edges
            if touching > 1000 and index >= self.slices // 2:
                break
        return has_background and differing <= touching * _MOST_EDGES


def array_series(
    source: Source,
    block: Block,
    geometry: Geometry,
    header: dict[str, str],
    format: str,
    *,
    acquisition: Acquisition | None = None,
    warnings: tuple[str, ...] = (),
    declares_labels: bool = False,
) -> ArraySeries:
    # Nothing in these files says whose they are, so each is a patient of its own.
    key = digest(source.folder, source.name)
    return ArraySeries(
        key=key,
        patient=Patient(key),
        study=Study(key),
        geometry=geometry,
        acquisition=replace(acquisition or Acquisition(), sequence=sequence_of(source.path.name)),
        sources=list({each.path: each for each in (source, block.source)}.values()),
        description=f"{format} image",
        phases=block.size("t"),
        warnings=warnings,
        source=source,
        block=block,
        header=header,
        format=format,
        declares_labels=declares_labels,
    )


def geometry_of(
    steps: np.ndarray, origin: np.ndarray, shape: tuple[int, int, int], *, oriented: bool, scaled: bool = True
) -> Geometry:
    """From the LPS steps of the file's axes, fastest first. A 2D file has two of them."""
    column_step, row_step = steps[:2]
    normal = np.cross(column_step, row_step)
    slice_step = steps[2] if len(steps) > 2 else np.zeros(3)
    if shape[0] == 1 and not slice_step @ normal:
        slice_step = normal / (np.linalg.norm(normal) or 1)
    placed = Geometry.from_affine(np.column_stack([slice_step, row_step, column_step, origin]), shape)
    return replace(placed, has_scale=scaled, has_orientation=oriented)
