"""Sorting the frames of one DICOM series into stacks of parallel slices."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from viewer.formats.dicom.acquisition import is_capture, is_radiograph
from viewer.formats.dicom.attributes import number
from viewer.formats.dicom.copies import drop_copies
from viewer.formats.dicom.frames import File, Frame, Plane, is_loop, steps_of
from viewer.formats.dicom.phases import arrange_phases

T = TypeVar("T")

# Cosines and spacings are rounded differently from slice to slice.
_PLANE_TOLERANCE = 2e-3
_SAME_DEPTH_MM = 0.01
_SIDEWAYS_MM = 2.0


@dataclass
class Stack:
    phases: list[list[Frame | None]]
    """[phase][slice]. None where a phase lacks a slice."""
    first: Frame
    """The first that the scan met, which stays the same as the scan goes on."""
    copies: list[tuple[File, File]]
    """Each file that was left out, with the one that it repeats."""
    set_apart: int = 0
    """How many frames repeat a few of its positions, and so make a stack of their own."""
    is_remainder: bool = False
    split_by_folder: bool = False


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def stacks_of(frames: list[Frame]) -> Iterator[Stack]:
    for in_study in _by_study(frames):
        for parallel in _by_plane(in_study):
            kept, copies = drop_copies(parallel)
            parts = _by_folder(kept)
            for part in parts:
                for stack in _placed(part) if part[0].plane.orientation else _unplaced(part):
                    stack.split_by_folder = len(parts) > 1
                    if copies:
                        files = {frame.file for phase in stack.phases for frame in phase if frame}
                        stack.copies = [copy for copy in copies if copy[1] in files]
                    yield stack


def _by_study(frames: list[Frame]) -> list[list[Frame]]:
    """By study and frame of reference, unless the writer made up new ones for every slice, as some do."""
    groups = grouped(
        frames, lambda frame: (frame.values.get("StudyInstanceUID"), frame.values.get("FrameOfReferenceUID"))
    )
    if len(groups) == 1 or any(frame.origin != group[0].origin for group in groups for frame in group):
        return groups
    is_one_stack = len({group[0].origin for group in groups}) > 1 and len(_folders(frames)) == 1
    return [frames] if is_one_stack else groups


def _folders(frames: list[Frame]) -> list[list[Frame]]:
    return grouped(frames, lambda frame: frame.file.source.folder)


def _by_plane(frames: list[Frame]) -> list[list[Frame]]:
    leaders: dict[Hashable, tuple[list[Plane], np.ndarray]] = {}
    leader_of: dict[Plane, Plane] = {}
    for plane in dict.fromkeys(frame.plane for frame in frames):
        measures = np.array([*plane.orientation, *np.log(plane.spacing)])
        kind = (*plane[:4], len(plane.orientation), len(plane.spacing))
        planes, known = leaders.get(kind) or ([], np.empty((0, len(measures))))
        close = np.flatnonzero((np.abs(known - measures) <= _PLANE_TOLERANCE).all(axis=1))
        leader_of[plane] = planes[close[0]] if len(close) else plane
        if not len(close):
            leaders[kind] = [*planes, plane], np.vstack([known, measures])
    return [frames] if len(leader_of) == 1 else grouped(frames, lambda frame: leader_of[frame.plane])


def _by_folder(frames: list[Frame]) -> list[list[Frame]]:
    """Folders that reuse each other's instance numbers hold different scans under the same UIDs."""
    folders = _folders(frames)
    if len(folders) == 1:
        return folders
    numbers = [{frame.order for frame in folder} for folder in folders]
    reused = len(set().union(*numbers)) < sum(map(len, numbers))
    one_file_each = len(folders) == len(frames) == len({frame.origin for frame in frames})
    return folders if reused and not one_file_each else [frames]


def _placed(frames: list[Frame]) -> Iterator[Stack]:
    row_step, column_step, normal = steps_of(frames[0].plane)
    axes = np.array([normal, row_step / np.linalg.norm(row_step), column_step / np.linalg.norm(column_step)])
    places = np.array([frame.origin for frame in frames]) @ axes.T
    for station in _stations(places):
        for members in _passes(station, frames, places[:, 0]):
            yield from _by_depth([frames[member] for member in members], places[members, 0])


def _passes(members: list[int], frames: list[Frame], depths: np.ndarray) -> list[list[int]]:
    """Acquisitions that cover one region on grids of their own must not be shuffled together."""

    def is_even(some: list[int]) -> bool:
        steps = np.diff(np.sort(depths[some]))
        steps = steps[steps > tolerance]
        return len(steps) > 1 and steps.max() < 1.2 * steps.min()

    passes = grouped(members, lambda member: frames[member].values.get("AcquisitionNumber"))
    if len(passes) == 1:
        return passes
    tolerance = _depth_tolerance(frames[0], depths[members])
    overlap = sum(np.ptp(depths[one]) for one in passes) > np.ptp(depths[members])
    return passes if overlap and not is_even(members) and all(map(is_even, passes)) else [members]


def _depth_tolerance(frame: Frame, depths: np.ndarray) -> float:
    """How near two frames are to count as one position. Motion correction moves each phase a little."""
    loose = abs(number(frame.values, "SliceThickness")) / 20
    ordered = np.sort(depths)
    breaks = np.flatnonzero(np.diff(ordered) > loose)
    widths = ordered[np.append(breaks, -1)] - ordered[np.append(0, breaks + 1)]
    return max(loose, _SAME_DEPTH_MM) if len(breaks) and widths.max() <= 4 * loose else _SAME_DEPTH_MM


def _stations(places: np.ndarray) -> list[list[int]]:
    """Parallel stacks that lie side by side, as those of a whole spine do, are told apart."""
    everything = list(range(len(places)))
    ordered = places[np.argsort(places[:, 0])] - places.mean(axis=0)
    depth, sideways = ordered[:, :1], ordered[:, 1:]
    slope = (depth * sideways).sum(axis=0) / max((depth**2).sum(), _SAME_DEPTH_MM)
    if np.abs(sideways - depth * slope).max() <= _SIDEWAYS_MM / 2:
        return [everything]
    cells = list(zip(_runs(places[:, 1], _SIDEWAYS_MM), _runs(places[:, 2], _SIDEWAYS_MM), strict=True))
    stations = grouped(everything, cells.__getitem__)
    jumps = np.abs(np.diff(sideways, axis=0)).max(axis=1) > _SIDEWAYS_MM
    abreast = (jumps & (np.diff(depth[:, 0]) <= _SAME_DEPTH_MM)).any()
    interleaved = np.count_nonzero(jumps) >= len(stations)
    return stations if abreast or interleaved else [everything]


def _runs(values: np.ndarray, tolerance: float) -> list[int]:
    """The rank of each value, where values that are within the tolerance of their neighbour share one."""
    order = np.argsort(values, kind="stable")
    ranks = np.zeros(len(values), dtype=np.intp)
    ranks[order[1:]] = np.cumsum(np.diff(values[order]) > tolerance)
    return ranks.tolist()


def _by_depth(frames: list[Frame], depths: np.ndarray) -> Iterator[Stack]:
    ranks = _runs(depths, _depth_tolerance(frames[0], depths))
    positions: list[list[Frame]] = [[] for _ in range(max(ranks) + 1)]
    for frame, rank in zip(frames, ranks, strict=True):
        positions[rank].append(frame)
    if len(positions) == len(frames):
        yield Stack([[position[0] for position in positions]], frames[0], [])
        return
    met = {id(frame): at for at, frame in enumerate(frames)}
    is_remainder = False
    while positions:
        phases, positions = arrange_phases(positions)
        first = min((frame for phase in phases for frame in phase if frame), key=lambda frame: met[id(frame)])
        yield Stack(phases, first, [], sum(map(len, positions)), is_remainder)
        is_remainder = True


def _unplaced(frames: list[Frame]) -> Iterator[Stack]:
    """With no positions, only cross-sections are stacked, by instance number. Other pictures are phases."""
    values = frames[0].values
    per_file = Counter(frame.file for frame in frames)
    is_multiframe = max(per_file.values()) > 1
    apart = is_multiframe or is_radiograph(values)
    for group in grouped(frames, lambda frame: frame.file) if apart else [frames]:
        ordered: list[Frame | None] = [*sorted(group, key=lambda frame: frame.order)]
        flat = is_loop(values) if is_multiframe else is_capture(values)
        flat = flat or is_radiograph(values) or group[0].plane.is_scout
        yield Stack([[frame] for frame in ordered] if flat else [ordered], group[0], [])
