"""Between the slices that files hold and the voxel sets that segments are, with little memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from algorithms.imaging.region import Box, Region, bounding_box
from algorithms.imaging.voxel_set import SIDE, VoxelSet
from algorithms.progress import Progress
from viewer.formats import limits
from viewer.formats.masks.layer import check_count

# find_objects makes a list as long as the highest value.
_HIGHEST_DIRECT = 2**16
# Up to here, looking for each value everywhere takes less time than loading SciPy.
_FEW_VALUES = 8


class Sheet:
    """The part of one slice that is not zero. Flags are kept as bits."""

    def __init__(self, index: int, image: np.ndarray, top: int = 0, left: int = 0) -> None:
        rows, columns = bounding_box(image)
        crop = image[rows, columns]
        self.index, self.top, self.left = index, top + rows.start, left + columns.start
        self.shape, self.dtype = crop.shape, crop.dtype
        self._stored = np.packbits(crop, axis=1) if crop.dtype == bool else crop.copy()

    def __bool__(self) -> bool:
        return bool(self._stored.size)

    @property
    def pixels(self) -> np.ndarray:
        if self.dtype != bool:
            return self._stored
        return np.unpackbits(self._stored, axis=1, count=self.shape[1]).view(bool)

    def box(self, top: int = 0, left: int = 0) -> Box:
        """Its place in an image that begins at that row and column."""
        top, left = self.top - top, self.left - left
        return slice(top, top + self.shape[0]), slice(left, left + self.shape[1])


class Patch(NamedTuple):
    """A box of flags or label values, and the index of its first voxel."""

    values: np.ndarray
    corner: np.ndarray


def stacked(sheets: Sequence[Sheet]) -> Patch:
    """Of sheets that are not empty. Where two are of one slice, the higher value stays."""
    starts = np.array([(sheet.index, sheet.top, sheet.left) for sheet in sheets])
    corner = starts.min(0)
    shape = (starts + np.array([(1, *sheet.shape) for sheet in sheets])).max(0) - corner
    limits.check_size(*shape.tolist())
    values = np.zeros(shape, np.result_type(*{sheet.dtype for sheet in sheets}))
    first, top, left = corner.tolist()
    for sheet in sheets:
        place = values[sheet.index - first][sheet.box(top, left)]
        np.maximum(place, sheet.pixels, out=place)
    return Patch(values, corner)


def sheets_of(voxels: VoxelSet, progress: Progress) -> Iterator[Sheet]:
    slices, rows, columns = voxels.bounds
    for first in range(slices.start, slices.stop, SIDE):
        progress.check()
        for index, image in enumerate(voxels.read((slice(first, first + SIDE), rows, columns)), first):
            if sheet := Sheet(index, image, rows.start, columns.start):
                yield sheet


def split(patch: Patch, progress: Progress) -> dict[int, VoxelSet]:
    """The voxels of each value but zero."""
    sets: dict[int, VoxelSet] = {}
    first, top, left = patch.corner.tolist()
    for start in progress.over(range(-(first % SIDE), len(patch.values), SIDE)):
        slab = np.ascontiguousarray(patch.values[max(start, 0) : start + SIDE])
        for value, (slices, rows, columns) in _boxes(slab):
            progress.check()
            part = slab[slices, rows, columns]
            corner = (first + max(start, 0) + slices.start, top + rows.start, left + columns.start)
            found = VoxelSet.of(Region(corner, part if part.dtype == bool else part == value))
            if found:
                sets[value] = sets.get(value, VoxelSet()) | found
        check_count(len(sets))
    return dict(sorted(sets.items()))


def _boxes(slab: np.ndarray) -> list[tuple[int, Box]]:
    if (highest := int(slab.max(initial=0))) <= _FEW_VALUES:
        box = bounding_box(slab)
        return [(value, box) for value in range(1, highest + 1)]
    from scipy import ndimage

    values: Sequence[int] = range(_HIGHEST_DIRECT + 1)
    if highest > _HIGHEST_DIRECT:
        values = np.union1d(slab[slab != 0], np.zeros(1, slab.dtype)).tolist()
        slab = np.searchsorted(values, slab)
    boxes = [(values[number], box) for number, box in enumerate(ndimage.find_objects(slab), 1) if box]
    check_count(len(boxes))
    return boxes
