"""What a pipeline says about one series."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np

from algorithms.errors import Refused
from algorithms.imaging import measure
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.midline import Midline
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume
from algorithms.pipelines.task import Task

Probabilities = dict[str, float]
Details = dict[str, str | int | float | None]
Point = tuple[float, float, float]
NOTICE = "For research and teaching only. Not a medical device."


class Status(StrEnum):
    """There is no "normal": a model's silence is not a clearance."""

    FLAGGED = "flagged"
    NOTHING_FLAGGED = "nothing_flagged"
    INCOMPLETE = "incomplete"
    NOT_ASSESSED = "not_assessed"


STATUS_TITLES = {status: status.replace("_", " ").capitalize() for status in Status}
STATUS_MEANINGS = {
    Status.FLAGGED: "The model suspects a finding.",
    Status.NOTHING_FLAGGED: "This is not a clearance: the model misses things.",
    Status.INCOMPLETE: "Nothing was flagged, but the model did not see everything.",
    Status.NOT_ASSESSED: "The model was not made for this series, so its silence means nothing.",
}


@dataclass(frozen=True)
class SliceResult:
    index: int
    center_lps: Point
    probabilities: Probabilities


@dataclass(frozen=True, eq=False)
class Finding:
    id: int
    label: str
    probabilities: Probabilities
    region: Region = field(repr=False)
    centroid_lps: Point
    volume_ml: float | None
    """None, like the diameter, if the image has no scale."""
    diameter_mm: float | None
    tags: tuple[str, ...] = ()
    """Doubts, and what it holds, such as "probably calcium"."""
    name: str = ""
    """What to call it, if not by its class."""
    details: Details = field(default_factory=dict)

    @classmethod
    def measured(
        cls, task: Task, probabilities: np.ndarray, region: Region, geometry: Geometry, axis: int, **more: Any
    ) -> Finding:
        """Its diameters are those in slices across `axis`. It is yet to be numbered."""
        named, (long, short) = task.named(probabilities), measure.diameters_mm(region, geometry, axis)
        label = max((name for name in task.classes if name != task.headline), key=named.__getitem__)
        scaled = geometry.has_scale
        details = {"short_axis_mm": round(short, 1) if scaled else None} | more.pop("details", {})
        centre = as_point(measure.centroid(region, geometry))
        volume = measure.volume_ml(region, geometry) if scaled else None
        return cls(0, label, named, region, centre, volume, long if scaled else None, details=details, **more)


def numbered(findings: Iterable[Finding], first: int = 1) -> list[Finding]:
    return [replace(finding, id=number) for number, finding in enumerate(findings, first)]


@dataclass(eq=False)
class Result:
    task: str
    method: str
    geometry: Geometry = field(repr=False)
    fingerprint: str
    """Of the volume that was analyzed."""
    status: Status = Status.NOT_ASSESSED
    model: str = ""
    device: str = ""
    threshold: float | None = None
    forced: bool = False
    """The model would have refused this image."""
    probabilities: Probabilities = field(default_factory=dict)
    unreliable: list[str] = field(default_factory=list)
    """The classes of which the model saw too few examples to be trusted."""
    slice_axis: int = 0
    """The axis of the voxels that `slices` runs along."""
    slices: list[SliceResult] = field(default_factory=list, repr=False)
    findings: list[Finding] = field(default_factory=list)
    """The most suspicious first."""
    weaker: list[Finding] = field(default_factory=list, repr=False)
    """Candidates below the threshold, for whoever wants to see more at the price of false marks."""
    organs_ml: dict[str, float] = field(default_factory=dict)
    heat: Volume | None = field(default=None, repr=False)
    """From 0 to 1, on a coarse grid of its own: what the model reacted to."""
    warnings: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    chosen_because: str = ""
    """Why this series of its study, if no person chose it."""

    def admit(self, reason: str | None) -> None:
        """Raises Refused if there is a reason to, unless the user has asked to go on all the same."""
        if reason and not self.forced:
            raise Refused(reason)

    def conclude(self, flagged: bool, omissions: list[str], blind: str | None = None) -> None:
        """`blind` is why the model would miss things on this series, even with all of it in view."""
        # The cause of the status comes first, for lists that have room for one sentence.
        first = int(self.forced)
        self.warnings[first:first] = [*filter(None, [blind]), *omissions]
        if flagged:
            self.status = Status.FLAGGED
        elif self.forced or blind:
            self.status = Status.NOT_ASSESSED
        else:
            self.status = Status.INCOMPLETE if omissions else Status.NOTHING_FLAGGED

    def settle_admission(self, reason: str | None, doubts: Callable[[], list[str]]) -> None:
        """After the last check, `forced` says whether force was needed."""
        self.admit(reason)
        self.forced = reason is not None
        self.warnings = [f"Forced: {reason}", *self.warnings] if reason else self.warnings + doubts()

    def name_sides(self, head: Volume) -> None:
        """Of findings in a head, given as a coarse mask. None where the image can't tell."""
        geometry = self.geometry
        midline = (
            Midline.of(head) if self.findings and geometry.has_orientation and geometry.has_scale else None
        )
        for finding in self.findings:
            finding.details["side"] = midline.side_of(finding.region, geometry) if midline else None

    @property
    def mask(self) -> np.ndarray:
        """On the volume's grid. Each voxel holds its finding's id, or 0."""
        mask = np.zeros(self.geometry.shape, np.min_scalar_type(len(self.findings)))
        for finding in reversed(self.findings):
            mask[finding.region.box][finding.region.mask] = finding.id
        return mask


def slice_results(geometry: Geometry, axis: int, probabilities: Iterable[Probabilities]) -> list[SliceResult]:
    """For every slice across a native axis, in order."""
    middles = np.tile((np.array(geometry.shape) - 1) / 2, (geometry.shape[axis], 1))
    middles[:, axis] = np.arange(len(middles))
    pairs = zip(geometry.to_patient(middles), probabilities, strict=True)
    return [SliceResult(index, as_point(centre), each) for index, (centre, each) in enumerate(pairs)]


def as_point(values: np.ndarray) -> Point:
    return float(values[0]), float(values[1]), float(values[2])
