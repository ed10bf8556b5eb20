"""Each segment's volume, diameters and values, kept up to date in the background."""

from __future__ import annotations

from dataclasses import dataclass

from psygnal import Signal

from algorithms.imaging.measure import Summary, summarize, volume_ml
from algorithms.imaging.volume import Volume
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.jobs.lanes import Job, Jobs
from viewer.model.document import Document
from viewer.model.findings import dice
from viewer.model.work import Segment


@dataclass(frozen=True, eq=False)
class Measured:
    voxels: VoxelSet
    volume: Volume
    summary: Summary
    dice: float | None = None
    """Against what the model drew, like `volume_change`, which is a share of that."""
    volume_change: float | None = None


class Summaries:
    changed = Signal()

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._document: Document | None = None
        self._known: dict[str, Measured] = {}

    def of(self, segment: Segment) -> Measured | None:
        """During a stroke it lags a little behind."""
        return self._known.get(segment.id)

    def follow(self, document: Document | None) -> None:
        """One segment at a time, the selected one first, so that a stroke never queues up work."""
        if document is not self._document:
            self._jobs.cancel(self)
            self._document, self._known = document, {}
        if not document or self._jobs.find(self):
            return
        segments = sorted(document.work.segments, key=lambda segment: segment.id != document.selected)
        self._known = {s.id: self._known[s.id] for s in segments if s.id in self._known}
        volume = document.volume
        for segment in segments:
            known = self._known.get(segment.id)
            if not known or known.voxels is not segment.voxels or known.volume is not volume:
                self._measure(segment, volume)
                return

    def _measure(self, segment: Segment, volume: Volume) -> None:
        def measure(progress: Progress) -> Measured:
            region, geometry = segment.voxels.region(), volume.geometry
            progress.check()
            summary = summarize(region, volume)
            if not (segment.proposal and (drawn := segment.proposal.voxels)):
                return Measured(segment.voxels, volume, summary)
            change = volume_ml(region, geometry) / volume_ml(drawn.region(), geometry) - 1
            return Measured(segment.voxels, volume, summary, dice(drawn, segment.voxels), change)

        def arrived(measured: Measured) -> None:
            self._known[segment.id] = measured
            self.changed.emit()
            self.follow(self._document)

        self._jobs.measuring.submit(Job("Measuring", measure, arrived, key=self, quiet=True))
