"""Filling a volume slice by slice, in the narrowest type that holds its rescaled values."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Event, Lock
from typing import NamedTuple

import numpy as np

from algorithms.errors import FileError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume
from algorithms.progress import SILENT, Progress
from viewer.formats.series import Loading, Series
from viewer.formats.sources import reason_for

_INTEGER_RANGES = {
    np.dtype(kind): (int(np.iinfo(kind).min), int(np.iinfo(kind).max))
    for kind in ("uint8", "int16", "uint16", "int32", "uint32")
}
_FLOAT = np.dtype(np.float32)
_MAX_THREADS = 8


class Stored(NamedTuple):
    """A slice as its file holds it, and the line that takes it to real values."""

    values: np.ndarray
    slope: float = 1.0
    intercept: float = 0.0

    @property
    def is_whole(self) -> bool:
        return self.values.dtype.kind in "iu" and self.slope % 1 == 0 and self.intercept % 1 == 0

    def extremes(self) -> tuple[float, float]:
        ends = [int(end) * self.slope + self.intercept for end in (self.values.min(), self.values.max())]
        return min(ends), max(ends)

    def rescale_into(self, out: np.ndarray) -> None:
        if self.slope == 1 and self.intercept == 0:
            np.copyto(out, self.values, casting="unsafe")
        elif self.slope == 1 and out.dtype.kind != "f":
            # Both terms may wrap around in the narrow type, but their sum is known to fit it.
            shift = np.array(int(self.intercept)).astype(out.dtype)
            np.add(self.values, shift, out=out, dtype=out.dtype, casting="unsafe")
        else:
            np.add(self.values * np.float64(self.slope), self.intercept, out=out, casting="unsafe")


class _Filling(Loading):
    """The type is chosen from the values read so far, and widened if a later slice needs it.

    Headers can't decide it: nearly every CT allows for values that overflow 16 bits, and has none.
    """

    def __init__(self, series: Series, geometry: Geometry) -> None:
        self._series, self._geometry = series, geometry
        self._lock = Lock()
        self._voxels: np.ndarray | None = None
        self._low, self._high, self._whole, self._bytes = np.inf, -np.inf, True, True
        self.ready = np.zeros(geometry.shape[0], dtype=bool)

    def _store(self, index: int, stored: Stored) -> None:
        low, high = stored.extremes() if stored.is_whole else (0, 0)
        while True:
            with self._lock:
                self._low, self._high = min(self._low, low), max(self._high, high)
                self._whole &= stored.is_whole
                self._bytes &= stored.values.dtype == np.uint8
                voxels = self._wide_enough(stored.values.shape)
            with np.errstate(over="ignore", invalid="ignore"):
                stored.rescale_into(voxels[index])
            with self._lock:
                if voxels is self._voxels:
                    self.ready[index] = True
                    return

    def _wide_enough(self, slice_shape: tuple[int, ...]) -> np.ndarray:
        fitting = (
            kind
            for kind, (low, high) in _INTEGER_RANGES.items()
            if self._whole and low <= self._low and self._high <= high and (self._bytes or kind.itemsize > 1)
        )
        dtype = next(fitting, _FLOAT)
        old = self._voxels
        if old is not None and old.dtype == dtype:
            return old
        if old is not None and old.itemsize == dtype.itemsize == 2:
            # From int16 to uint16: no value so far is negative, so the same bytes serve.
            voxels = old.view(dtype)
        else:
            voxels = np.zeros((len(self.ready), *slice_shape), dtype)
            if old is not None:
                for index in np.flatnonzero(self.ready):
                    voxels[index] = old[index]
        self._voxels = voxels
        self.volume = Volume(voxels, self._geometry, self._series.acquisition, self._series.warnings)
        return voxels


class StreamLoading(_Filling):
    """For one file whose slices come in order. A fault in it fails the whole volume."""

    def __init__(self, series: Series, geometry: Geometry, slices: Iterator[Stored], path: Path) -> None:
        super().__init__(series, geometry)
        self._slices, self._path, self._next = slices, path, 0
        self._read_to(len(self.ready) // 2 + 1, SILENT)

    def finish(self, progress: Progress = SILENT, wanted: Callable[[], int] | None = None) -> Volume:
        self._read_to(len(self.ready), progress)
        progress.report(1)
        return self.volume

    def _read_to(self, end: int, progress: Progress) -> None:
        while self._next < end:
            progress.report(self._next / len(self.ready))
            try:
                stored = next(self._slices)
            except MemoryError:
                raise
            except Exception as error:
                raise FileError(self._path, reason_for(error)) from error
            self._store(self._next, stored)
            self._next += 1


class SliceLoading(_Filling):
    """For slices that can be read in any order, on several threads. A bad one is left blank."""

    def __init__(
        self,
        series: Series,
        geometry: Geometry,
        read: Callable[[int], Stored],
        path_of: Callable[[int], Path],
    ) -> None:
        super().__init__(series, geometry)
        self._read = read
        self._taken = bytearray(len(self.ready))
        self._faults: dict[int, str] = {}
        middle = len(self.ready) // 2
        while self._voxels is None and self._read_nearest(middle):
            pass
        if self._voxels is None:
            raise FileError(path_of(middle), self._faults[middle])

    def finish(self, progress: Progress = SILENT, wanted: Callable[[], int] | None = None) -> Volume:
        count = len(self.ready)
        centre = count // 2
        stop = Event()

        def work() -> None:
            while not stop.is_set() and self._read_nearest(centre):
                pass

        others = min(os.cpu_count() or 1, _MAX_THREADS, count) - 1
        with ThreadPoolExecutor(max(others, 1), "reading") as pool:
            try:
                progress.check()
                centre = _within(wanted(), count) if wanted else centre
                workers = [pool.submit(work) for _ in range(others)]
                # The caller's callbacks run on the caller's thread only.
                while self._read_nearest(centre):
                    progress.report(np.count_nonzero(self.ready) / count)
                    centre = _within(wanted(), count) if wanted else centre
            finally:
                stop.set()
        for worker in workers:
            worker.result()
        progress.report(1)
        if self._faults:
            warnings = (*self._series.warnings, *_fault_warnings(self._faults))
            self.volume = replace(self.volume, warnings=warnings, unreadable=tuple(sorted(self._faults)))
        return self.volume

    def _read_nearest(self, centre: int) -> bool:
        """Read the waiting slice that is nearest to `centre`. False if none is left."""
        with self._lock:
            waiting = [at for at in (self._taken.find(0, centre), self._taken.rfind(0, 0, centre)) if at >= 0]
            if not waiting:
                return False
            index = min(waiting, key=lambda at: abs(at - centre))
            self._taken[index] = 1
        try:
            self._store(index, self._read(index))
        except MemoryError:
            self._taken[index] = 0
            raise
        except Exception as error:
            self._faults[index] = reason_for(error)
            self.ready[index] = True
        return True


def _within(index: int, count: int) -> int:
    return min(max(int(index), 0), count - 1)


def _fault_warnings(faults: Mapping[int, str]) -> list[str]:
    by_reason: dict[str, list[int]] = {}
    for index, reason in sorted(faults.items()):
        by_reason.setdefault(reason, []).append(index)
    return [
        f"{name_slices(indices).capitalize()} could not be read and {'is' if len(indices) == 1 else 'are'} "
        f"blank. {reason}"
        for reason, indices in by_reason.items()
    ]


def name_slices(indices: list[int]) -> str:
    """Such as "slices 3, 4 and 9", counted from 1 as the window shows them."""
    numbers = [str(index + 1) for index in indices[:6]]
    if len(indices) > 6:
        numbers.append(f"{len(indices) - 6} more")
    if len(numbers) == 1:
        return f"slice {numbers[0]}"
    return f"slices {', '.join(numbers[:-1])} and {numbers[-1]}"


def one_slice(geometry: Geometry, index: int) -> Geometry:
    thickness = np.broadcast_to(geometry.thickness, len(geometry.origins))[index]
    return replace(geometry, origins=geometry.origins[index : index + 1], thickness=thickness)
