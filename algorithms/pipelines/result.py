"""What a pipeline says about one series."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume

Probabilities = dict[str, float]
Point = tuple[float, float, float]
NOTICE = "For research and teaching only. Not a medical device."


class Status(StrEnum):
    """There is no "normal": a model's silence is not a clearance."""

    FLAGGED = "flagged"
    NOTHING_FLAGGED = "nothing_flagged"
    INCOMPLETE = "incomplete"
    NOT_ASSESSED = "not_assessed"


STATUS_TITLES = {status: status.replace("_", " ").capitalize() for status in Status}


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
    heat: Volume | None = field(default=None, repr=False)
    """From 0 to 1, on a coarse grid of its own: what the model reacted to."""
    warnings: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def mask(self) -> np.ndarray:
        """On the volume's grid. Each voxel holds its finding's id, or 0."""
        mask = np.zeros(self.geometry.shape, np.min_scalar_type(len(self.findings)))
        for finding in self.findings:
            mask[finding.region.box][finding.region.mask] = finding.id
        return mask


def as_point(values: np.ndarray) -> Point:
    return float(values[0]), float(values[1]), float(values[2])
