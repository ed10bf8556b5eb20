"""Fuzzy c-means as a tool."""

from __future__ import annotations

from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np

from algorithms.errors import explain
from algorithms.imaging.cut import Cut, Patch
from algorithms.imaging.ranges import in_range
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.formats.masks.layer import Label
from viewer.jobs.lanes import Job
from viewer.model.editor import Editor
from viewer.model.labels import numbered
from viewer.model.overlay import Tint
from viewer.model.tools.by_value import ValueTool, select
from viewer.model.tools.navigation import Windowing
from viewer.model.tools.tool import Pointer
from viewer.model.work import PALETTE

if TYPE_CHECKING:
    from algorithms.segmentation.fcm import Clustering


def cluster_colour(cluster: int) -> str:
    return PALETTE[(cluster + 1) % len(PALETTE)]


class Clusters(ValueTool, Windowing):
    hint = "Tick the clusters to keep, or click them on the image. Enter makes each a segment."
    edits = False

    def __init__(self, editor: Editor, device: str) -> None:
        super().__init__(editor)
        self._device = device
        self.count, self.fuzziness = 4, 2.0
        self.in_window = False
        """Cluster only the values between black and white, as the view was when this was set."""
        self.kept: set[int] = set()
        self.soft: int | None = None
        """The cluster whose membership is shown, if not all of them."""
        self.clustering: Clustering | None = None
        self.problem = ""
        self._box: tuple[slice, ...] = ()

    def enter(self) -> None:
        super().enter()
        self.clustering = None
        self.update()

    def leave(self) -> None:
        super().leave()
        self.clustering = None

    def update(self) -> None:
        if not self.document:
            return
        window, volume, box = self.views.active.window, self.document.volume, self.box
        lower, upper = (window.low, window.high) if self.in_window else (-np.inf, np.inf)
        settings = self.count, self.fuzziness, lower, upper, self._device
        self._box, self._wanted = box, None

        def cluster(progress: Progress) -> Clustering:
            from algorithms.segmentation.fcm import cluster_volume

            return cluster_volume(volume, box, *settings, progress)

        def done(clustering: Clustering) -> None:
            if not self.clustering or len(self.clustering.centers) != len(clustering.centers):
                self.kept, self.soft = set(range(len(clustering.centers))), None
            self.clustering, self.problem, self.lower, self.upper = clustering, "", lower, upper
            self.redraw()
            if self._wanted is not None:
                self.apply(self._wanted)

        def failed(error: Exception) -> None:
            self.clustering, self.problem = None, explain(error)
            self.show(None)

        self.editor.jobs.algorithms.submit(
            Job("Fuzzy c-means", cluster, done, failed, key=self, quiet=self.flat)
        )
        self.changed.emit()

    def cursor_moved(self) -> None:
        if self.document and self.box != self._box:
            self.update()

    def released(self, pointer: Pointer) -> None:
        if not self.dragged and self.clustering and self.document and (voxel := pointer.voxel):
            self.kept ^= {int(self.clustering.label(np.asarray(self.document.volume.voxels[voxel])))}
            self.redraw()

    def redraw(self) -> None:
        if not (self.document and (clustering := self.clustering)):
            return
        volume, within, kept, soft = (
            self.document.volume,
            self.limited_to(self._box),
            sorted(self.kept),
            self.soft,
        )
        lower, upper = self.lower, self.upper

        def preview(cut: Cut, values: np.ndarray) -> list[Tint]:
            inside = in_range(values, lower, upper) & volume.scanned(values) & within(cut)
            if soft is not None:
                strengths = np.where(inside, clustering.membership(soft, values), 0)
                return [Tint(Patch(strengths), cluster_colour(soft))]
            labels = clustering.label(values)
            return [Tint(Patch(inside & (labels == n)), cluster_colour(n), outlined=False) for n in kept]

        self.show(preview)

    def apply(self, new: bool) -> None:
        """A new segment for each kept cluster, or all of them into the selected segment."""
        target = None if new else self.editor.target()
        if not (
            (document := self.document) and (clustering := self.clustering) and self.kept and (new or target)
        ):
            return
        if self.editor.jobs.find(self):
            # What is kept must be the clusters for the options as they are now.
            self._wanted = new
            return
        volume, box, kept, lower, upper = (
            document.volume,
            self._box,
            sorted(self.kept),
            self.lower,
            self.upper,
        )
        groups = [[cluster] for cluster in kept] if new else [kept]

        def members(values: np.ndarray) -> list[np.ndarray]:
            # np.isin would take most of the time.
            labels, inside = clustering.label(values), in_range(values, lower, upper)
            return [reduce(np.logical_or, (labels == n for n in group)) & inside for group in groups]

        def keep(found: list[VoxelSet]) -> None:
            labels = [
                Label(numbered(document.work, f"Cluster {group[0] + 1}"), 0, cluster_colour(group[0]))
                for group in groups
            ]
            self.keep(
                document,
                "Fuzzy c-means",
                list(zip(labels, found, strict=True)),
                target.id if target else None,
            )

        self.editor.jobs.tools.submit(
            Job("Keeping the clusters", partial(select, volume, box, members), keep)
        )
        self.finished.emit()
