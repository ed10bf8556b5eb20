"""Telling which frames belong together, where a series has several at each position."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Hashable

from viewer.formats.dicom.attributes import number
from viewer.formats.dicom.frames import Frame

_TELLING = (
    *("TemporalPositionIdentifier", "TemporalPositionIndex", "EchoNumbers", "EchoTime", "EffectiveEchoTime"),
    *("ImageType", "FrameType"),
)


def arrange_phases(positions: list[list[Frame]]) -> tuple[list[list[Frame | None]], list[list[Frame]]]:
    """[phase][slice], and the frames left over, by position.

    A phase must cover over half of the positions. Rarer repeats, such as where two runs of a scan
    overlap, are left over.
    """
    positions = [sorted(position, key=_sequence) for position in positions]
    count = sorted(map(len, positions))[(len(positions) - 1) // 2]
    phases: list[list[Frame | None]] = [[None] * len(positions) for _ in range(count)]
    slots = _by_attributes(positions, count) or _by_instance(positions, count)
    left_over = []
    for index, (position, position_slots) in enumerate(zip(positions, slots, strict=True)):
        extra = []
        for frame, slot in zip(position, position_slots, strict=True):
            if slot < count:
                phases[slot][index] = frame
            else:
                extra.append(frame)
        if extra:
            left_over.append(extra)
    return phases, left_over


def _sequence(frame: Frame) -> tuple[object, ...]:
    ties = ("TemporalPositionIdentifier", "EchoNumbers", "EchoTime", "AcquisitionNumber")
    return (*frame.order, *(number(frame.values, keyword) for keyword in ties))


def _by_attributes(positions: list[list[Frame]], count: int) -> list[list[int]] | None:
    """If time point, echo and the like name each phase. Instance numbers then only order the phases."""
    most = max(map(len, positions))
    for keywords in (_TELLING, (*_TELLING, "AcquisitionNumber")):
        labels = [[tuple(map(frame.values.get, keywords)) for frame in position] for position in positions]
        members: dict[Hashable, list[Frame]] = {}
        for position, names in zip(positions, labels, strict=True):
            for frame, name in zip(position, names, strict=True):
                members.setdefault(name, []).append(frame)
        common = [name for name, frames in members.items() if 2 * len(frames) > len(positions)]
        if len(members) != most or len(common) != count or any(len(set(n)) < len(n) for n in labels):
            continue
        common.sort(key=lambda name: min(map(_sequence, members[name])))
        slot_of = {name: slot for slot, name in enumerate(common)}
        slots = [[slot_of.get(name, count) for name in names] for names in labels]
        if all(min(position) < count for position in slots):
            return slots
    return None


def _by_instance(positions: list[list[Frame]], count: int) -> list[list[int]]:
    """In order of instance number. Where a frame is missing, the numbers of whole positions show which."""
    whole = [index for index, position in enumerate(positions) if len(position) >= count]
    slots = [list(range(len(position))) for position in positions]
    if len(whole) < 2:
        return slots
    for index, position in enumerate(positions):
        if len(position) >= count:
            continue
        after = min(max(bisect(whole, index), 1), len(whole) - 1)
        low, high = whole[after - 1], whole[after]
        expected = [
            one.order[0] + (other.order[0] - one.order[0]) * (index - low) / (high - low)
            for one, other in zip(positions[low][:count], positions[high], strict=False)
        ]
        slot_of = {round(instance): slot for slot, instance in enumerate(expected)}
        found = [slot_of.get(round(frame.order[0]), -1) for frame in position]
        if len(slot_of) == count and -1 not in found and len(set(found)) == len(found):
            slots[index] = found
    return slots
