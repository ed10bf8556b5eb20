"""How voxels are added to a segment and taken from it. Hidden and locked segments never change."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import reduce

from algorithms.imaging.voxel_set import VoxelSet
from viewer.model.work import Segment, Work


class Mode(StrEnum):
    OVERWRITE = "Overwrite other segments"
    SPARE = "Spare other segments"
    OVERLAP = "Overlap other segments"
    INSIDE = "Stay inside"


@dataclass(frozen=True)
class Rule:
    mode: Mode = Mode.OVERWRITE
    container: str | None = None
    """The segment to stay inside."""


OVERLAP = Rule(Mode.OVERLAP)


def change(work: Work, id: str, added: VoxelSet, removed: VoxelSet, rule: Rule = OVERLAP) -> Work:
    """Returns `work` itself if nothing changes."""
    segment = work.segment(id)
    if segment is None or not segment.editable:
        return work
    others = [other for other in work.segments if other is not segment and not other.rejected]
    added = allowed(work, added, rule, id)

    voxels = [(segment, (segment.voxels - removed) | added)]
    if rule.mode == Mode.OVERWRITE:
        voxels += [(other, other.voxels - added) for other in others if other.editable]
    changed = [reshaped(old, new) for old, new in voxels if new is not old.voxels]
    return work.with_segments(*changed) if changed else work


def limits(work: Work, rule: Rule, id: str | None = None) -> tuple[VoxelSet | None, list[VoxelSet]]:
    """What paint for a segment, or for a new one, must stay inside, if anything, and what it must spare."""
    others = [other for other in work.segments if other.id != id and not other.rejected]
    container = work.segment(rule.container)
    inside = (container.voxels if container else VoxelSet()) if rule.mode == Mode.INSIDE else None
    return inside, [
        s.voxels for s in others if rule.mode == Mode.SPARE or (rule.mode == Mode.OVERWRITE and s.locked)
    ]


def allowed(work: Work, voxels: VoxelSet, rule: Rule, id: str | None = None) -> VoxelSet:
    inside, spared = limits(work, rule, id)
    return reduce(VoxelSet.__sub__, spared, voxels if inside is None else voxels & inside)


def reshaped(segment: Segment, voxels: VoxelSet) -> Segment:
    return replace(segment, voxels=voxels, touched=True)
