"""A set of voxels, stored as its bounding box and the mask inside that."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

Box = tuple[slice, ...]


def bounding_box(mask: np.ndarray) -> Box:
    """The smallest box that holds every set voxel; of size zero if there is none."""
    box: list[slice] = []
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        used = np.flatnonzero(mask[tuple(box)].any(others))
        box.append(slice(int(used[0]), int(used[-1]) + 1) if len(used) else slice(0, 0))
    return tuple(box)


def between(mask: np.ndarray, axis: int) -> np.ndarray:
    """Each line along an axis, filled from its first set voxel to its last."""
    places = np.arange(mask.shape[axis]).reshape([-1 if other == axis else 1 for other in range(mask.ndim)])
    first, last = mask.argmax(axis, keepdims=True), np.flip(mask, axis).argmax(axis, keepdims=True)
    return (places >= first) & (places < mask.shape[axis] - last) & mask.any(axis, keepdims=True)


@dataclass(frozen=True, eq=False)
class Region:
    corner: tuple[int, ...]
    """The index of `mask[0, 0, 0]` in the volume."""
    mask: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, corner: tuple[int, ...] = (0, 0, 0)) -> Region:
        """The set voxels of a mask whose first voxel is at `corner`, cropped and copied."""
        box = bounding_box(mask)
        start = tuple(int(offset + side.start) for offset, side in zip(corner, box, strict=True))
        return cls(start, np.array(mask[box], dtype=bool, order="C"))

    @property
    def box(self) -> Box:
        return tuple(slice(low, low + size) for low, size in zip(self.corner, self.mask.shape, strict=True))

    @property
    def is_empty(self) -> bool:
        return not self.mask.any()

    def dense(self, shape: tuple[int, ...]) -> np.ndarray:
        whole = np.zeros(shape, bool)
        whole[self.box] = self.mask
        return whole

    @classmethod
    def of_indices(cls, indices: np.ndarray) -> Region:
        """From (3, n) voxel indices."""
        if not indices.size:
            return cls((0, 0, 0), np.zeros((0, 0, 0), bool))
        low = indices.min(1)
        mask = np.zeros(indices.max(1) - low + 1, bool)
        mask[tuple(indices - low[:, None])] = True
        return cls(tuple(low.tolist()), mask)
