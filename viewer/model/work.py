"""All that a person has added to one series. Nothing here changes: an edit makes a new `Work`."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TypeVar

from algorithms.imaging.voxel_set import VoxelSet
from algorithms.pipelines.result import Details, Probabilities, Result
from viewer.model.measurement import Measurement

# Distinct from each other, from grey, and for the common kinds of colour blindness.
PALETTE = (
    *("#ff6b5e", "#4cc9f0", "#ffd23f", "#5fd38d", "#c77dff", "#ff9f43"),
    *("#ff7ac6", "#2ec4b6", "#7c93ff", "#c5e063", "#e0a383", "#9be7ff"),
)


class Review(StrEnum):
    UNDECIDED = "undecided"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class State(StrEnum):
    TO_DO = "to do"
    IN_PROGRESS = "in progress"
    DONE = "done"


def new_id() -> str:
    return secrets.token_hex(6)


@dataclass(frozen=True)
class Proposal:
    """What a model drew and said, kept beside the segment for comparison."""

    task: str
    model: str
    label: str
    probabilities: Probabilities
    voxels: VoxelSet
    tags: tuple[str, ...] = ()
    review: Review = Review.UNDECIDED
    name: str = ""
    details: Details = field(default_factory=dict)


@dataclass(frozen=True)
class Shortlist:
    """Every candidate of a task's last run, so that more or fewer can be shown without running it again."""

    task: str
    proposals: tuple[Proposal, ...]
    cutoff: float


@dataclass(frozen=True)
class Segment:
    name: str
    colour: str
    value: int
    """What its voxels hold in an exported label map."""
    voxels: VoxelSet = field(default_factory=VoxelSet)
    category: str = ""
    """The class of a task that it shows, if any."""
    visible: bool = True
    locked: bool = False
    filled: bool = True
    proposal: Proposal | None = None
    touched: bool = False
    """A person renamed, relabelled or reshaped it."""
    source: str = ""
    """Identifies the imported mask that it began as."""
    id: str = field(default_factory=new_id)

    @property
    def rejected(self) -> bool:
        return self.proposal is not None and self.proposal.review == Review.REJECTED

    @property
    def undecided(self) -> bool:
        return self.proposal is not None and self.proposal.review == Review.UNDECIDED

    @property
    def shown(self) -> bool:
        return self.visible and not self.rejected

    @property
    def editable(self) -> bool:
        return self.shown and not self.locked


Item = TypeVar("Item", Segment, Measurement)


@dataclass(frozen=True)
class Work:
    segments: tuple[Segment, ...] = ()
    measurements: tuple[Measurement, ...] = ()
    results: tuple[Result, ...] = ()
    """The latest of each task. Their findings live on as segments."""
    state: State = State.TO_DO
    shortlists: tuple[Shortlist, ...] = ()

    def segment(self, id: str | None) -> Segment | None:
        return next((segment for segment in self.segments if segment.id == id), None)

    def measurement(self, id: str | None) -> Measurement | None:
        return next((measurement for measurement in self.measurements if measurement.id == id), None)

    def result(self, task: str) -> Result | None:
        return next((result for result in self.results if result.task == task), None)

    def shortlist(self, task: str) -> Shortlist | None:
        return next((shortlist for shortlist in self.shortlists if shortlist.task == task), None)

    def findings(self, task: str | None = None) -> list[Segment]:
        return [s for s in self.segments if s.proposal and task in (None, s.proposal.task)]

    def with_segments(self, *segments: Segment) -> Work:
        """Each takes the place of the one with its id, or goes last."""
        return replace(self, segments=_put(self.segments, segments))

    def with_measurements(self, *measurements: Measurement) -> Work:
        return replace(self, measurements=_put(self.measurements, measurements))

    def without(self, *ids: str) -> Work:
        segments = tuple(segment for segment in self.segments if segment.id not in ids)
        return replace(
            self, segments=segments, measurements=tuple(m for m in self.measurements if m.id not in ids)
        )

    def bytes_beyond(self, other: Work) -> int:
        """Roughly the memory that keeping this costs, given that `other` is kept."""
        theirs, nothing = {segment.id: segment.voxels for segment in other.segments}, VoxelSet()
        masks = sum(segment.voxels.bytes_beyond(theirs.get(segment.id, nothing)) for segment in self.segments)
        results = sum(600 * len(result.slices) for result in self.results if result not in other.results)
        return 1000 + 8 * (len(self.segments) + len(self.measurements)) + masks + results


def _put(old: tuple[Item, ...], new: Iterable[Item]) -> tuple[Item, ...]:
    by_id = {item.id: item for item in old} | {item.id: item for item in new}
    return tuple(by_id.values())
