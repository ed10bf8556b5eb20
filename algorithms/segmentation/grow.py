"""Region growing from a seed, as a compiled scanline fill."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import ArrayLike

from algorithms.errors import InputError
from algorithms.imaging.ranges import in_range
from algorithms.progress import SILENT, Progress

RUNS_BETWEEN_CHECKS = 200_000
LONG_RUN = 16


def grow_region(
    array: ArrayLike, seed: Sequence[int], lower: float, upper: float, *, progress: Progress = SILENT
) -> np.ndarray:
    """The voxels from `lower` to `upper`, both included, that faces connect to the seed.

    The seed is in array order. If its own value is out of range, the mask is empty.
    """
    values = np.asarray(array)
    if not 1 <= values.ndim <= 3:
        raise InputError(f"Region growing needs an image of up to three axes, not {values.ndim}.")
    if len(seed) != values.ndim or not all(0 <= i < n for i, n in zip(seed, values.shape, strict=True)):
        raise InputError(f"The seed {tuple(map(int, seed))} is outside the image, of size {values.shape}.")
    if not lower <= upper:
        raise InputError(f"The lower bound, {lower:g}, must not be above the upper bound, {upper:g}.")

    stack = values[(None,) * (3 - values.ndim)]
    # One byte a voxel: 0 out of range, 1 in range, 2 grown. A slice is thresholded when the fill first
    # comes near it, so a small region costs little in a large image, and one kernel serves every type.
    state = np.zeros(stack.shape, np.uint8)
    thresholded = np.zeros(len(stack), np.bool_)
    todo = np.empty((1024, 3), np.intp)
    todo[0] = (0,) * (3 - values.ndim) + tuple(seed)
    waiting = 1
    while waiting:
        progress.check()
        at = int(todo[waiting - 1, 0])
        for index in range(max(at - 1, 0), min(at + 2, len(stack))):
            if not thresholded[index]:
                in_range(stack[index], lower, upper, out=state[index].view(np.bool_))
                thresholded[index] = True
        if waiting + 2 * stack.shape[2] + 8 > len(todo):
            todo = np.resize(todo, (2 * (waiting + 2 * stack.shape[2] + 8), 3))
        waiting = _fill(state, thresholded, todo, waiting)
    for index in np.flatnonzero(thresholded).tolist():
        np.equal(state[index], 2, out=state[index].view(np.bool_))
    return state.view(np.bool_).reshape(values.shape)


@numba.njit(nogil=True, cache=True)
def _fill(state: np.ndarray, thresholded: np.ndarray, todo: np.ndarray, waiting: int) -> int:
    """Work off `todo` until it is empty, or needs more room or another slice. Returns what is left."""
    slices, rows, columns = state.shape
    voxels = state.reshape(-1)
    for _ in range(RUNS_BETWEEN_CHECKS):
        if waiting == 0 or waiting + 2 * columns + 8 > len(todo):
            break
        k, r, c = todo[waiting - 1, 0], todo[waiting - 1, 1], todo[waiting - 1, 2]
        if not (thresholded[max(k - 1, 0)] and thresholded[min(k + 1, slices - 1)]):
            break
        waiting -= 1
        # Unsigned indices spare each access the test for a negative one.
        line = (k * rows + r) * columns
        if voxels[np.uintp(line + c)] != 1:
            continue
        first, end = c, c
        while first > 0 and voxels[np.uintp(line + first - 1)] == 1:
            first -= 1
            voxels[np.uintp(line + first)] = 2
        while end < columns and voxels[np.uintp(line + end)] == 1:
            voxels[np.uintp(line + end)] = 2
            end += 1
        for next_k, next_r in ((k - 1, r), (k + 1, r), (k, r - 1), (k, r + 1)):
            if not (0 <= next_k < slices and 0 <= next_r < rows):
                continue
            beside = (next_k * rows + next_r) * columns
            if end - first > LONG_RUN:
                # Beside a long run all is often done already, and this loop is vectorised.
                flags = np.uint8(0)
                for column in range(first, end):
                    flags |= voxels[np.uintp(beside + column)]
                if not flags & 1:
                    continue
            # Each run's start is kept without a branch, which noise would make unpredictable.
            previous = 0
            for column in range(first, end):
                top, current = np.uintp(waiting), int(voxels[np.uintp(beside + column)]) & 1
                todo[top, 0], todo[top, 1], todo[top, 2] = next_k, next_r, column
                waiting += current & ~previous
                previous = current
    return waiting
