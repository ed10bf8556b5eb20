"""Commands that reshape the selected segment. They run in the background, on a copy that can't change."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from types import ModuleType

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.formats.masks.layer import Label
from viewer.jobs.lanes import Job
from viewer.model import painting
from viewer.model.editor import Editor
from viewer.model.labels import new_segment, numbered
from viewer.model.work import Work

MAX_PIECES = 20
PARALLEL = np.cos(np.radians(2))


def _morphology() -> ModuleType:
    """It brings SciPy, which the first image must not wait for."""
    from algorithms.imaging import morphology

    return morphology


class Operations:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self.millimetres = 2.0
        self.smallest_ml = 0.1

    def grow(self) -> None:
        self._by_distance("Grow", "grow")

    def shrink(self) -> None:
        self._by_distance("Shrink", "shrink")

    def smooth(self) -> None:
        self._by_distance("Smooth", "smooth")

    def fill_holes(self) -> None:
        axis = self._axis
        self.reshape("Fill holes", lambda region, *_: _morphology().fill_holes(region, axis))

    def fill_between(self) -> None:
        axis, pane = self._axis, self._editor.views.active
        if pane.document:
            across = np.linalg.inv(pane.document.geometry.affine[:3, :3])[axis]
            if abs(across @ pane.stack.normal) < PARALLEL * np.linalg.norm(across):
                self._editor.hint("Filling between slices needs the image's own planes. Draw with Alt+1.")
                return
        self.reshape(
            "Fill between slices",
            lambda r, geometry, progress: _morphology().fill_between(r, geometry, axis, progress),
        )

    def keep_largest(self) -> None:
        self.reshape(
            "Keep the largest island",
            lambda r, geometry, _: _morphology().Islands(r, geometry).keep(slice(1)),
        )

    def remove_small(self) -> None:
        smallest = self.smallest_ml

        def without_small(region: Region, geometry: Geometry, _: Progress) -> Region:
            islands = _morphology().Islands(region, geometry)
            return islands.keep(islands.volumes_ml >= smallest)

        self.reshape("Remove small islands", without_small)

    def combine(self, title: str, other_id: str) -> None:
        """ "Union", "Subtract" or "Intersect". The other segment stays as it is."""
        editor = self._editor
        if (
            (segment := editor.target())
            and (document := editor.document)
            and (other := document.work.segment(other_id))
        ):
            nothing = VoxelSet()
            added, removed = {
                "Union": (other.voxels, nothing),
                "Subtract": (nothing, other.voxels),
                "Intersect": (nothing, segment.voxels - other.voxels),
            }[title]
            document.edit(title, lambda work: painting.change(work, segment.id, added, removed))

    def restore_proposal(self) -> None:
        editor = self._editor
        if (segment := editor.target()) and segment.proposal:
            editor.update("Restore the model's outline", segment.id, voxels=segment.proposal.voxels)

    def copy_to_next(self, upward: int) -> None:
        editor, pane = self._editor, self._editor.views.active
        by = upward * pane.up
        if not ((segment := editor.target()) and pane.is_drawable and 0 <= pane.index + by < len(pane.stack)):
            return
        if not (patch := pane.cut.patch(segment.voxels)) or not patch.mask.any():
            editor.hint(f"{segment.name} has nothing on this slice.")
            return
        pane.go_to(pane.index + by)
        editor.paint("Copy to the next slice", VoxelSet.of(pane.cut.region(patch)))

    def split_islands(self) -> None:
        def pieces(region: Region, geometry: Geometry) -> list[Region]:
            islands = _morphology().Islands(region, geometry)
            # The specks beyond the limit stay with the largest piece.
            return [islands.keep(slice(n, n + 1)) for n in range(1, min(len(islands.volumes_ml), MAX_PIECES))]

        self._split("Split into islands", pieces)

    def split_here(self) -> None:
        if not (document := self._editor.document):
            return
        stack, index = self._editor.views.active.stack, self._editor.views.active.index
        step = np.diff(stack.depths[index : index + 2]).sum() or np.inf
        border = (document.cursor @ stack.normal if stack.axis is None else stack.depths[index]) + step / 2

        def beyond(region: Region, geometry: Geometry) -> list[Region]:
            slices, rows, columns = region.box
            down, across = np.ogrid[rows, columns]
            depths = down * (geometry.row_step @ stack.normal) + across * (
                geometry.column_step @ stack.normal
            )
            mask = region.mask & np.array(
                [depths > border - start for start in geometry.origins[slices] @ stack.normal]
            )
            return [Region.of(mask, region.corner)] if 0 < mask.sum() < region.mask.sum() else []

        self._split("Split after this slice", beyond)

    def reshape(self, title: str, operation: Callable[[Region, Geometry, Progress], Region]) -> None:
        """Applied as a difference, so that strokes made while it ran are kept."""
        editor = self._editor
        if not ((segment := editor.target()) and (document := editor.document)):
            return
        if not segment.voxels:
            editor.hint(f"{segment.name} is empty.")
            return
        rule, before = editor.rule, segment.voxels

        def work(progress: Progress) -> tuple[VoxelSet, VoxelSet]:
            after = VoxelSet.of(operation(before.region(), document.geometry, progress))
            return after - before, before - after

        def apply(difference: tuple[VoxelSet, VoxelSet]) -> None:
            unchanged = document.work
            document.edit(title, lambda now: painting.change(now, segment.id, *difference, rule))
            if document.work is unchanged:
                editor.hint(f"{title} changed nothing.")

        editor.jobs.tools.submit(Job(title, work, apply))

    @property
    def _axis(self) -> int:
        """The native axis that the active view looks along."""
        pane = self._editor.views.active
        if not pane.document:
            return 0
        steps = pane.document.geometry.affine[:3, :3]
        return int(np.abs(pane.stack.normal @ steps / np.linalg.norm(steps, axis=0)).argmax())

    def _by_distance(self, title: str, name: str) -> None:
        millimetres = self.millimetres
        self.reshape(
            title,
            lambda r, geometry, progress: getattr(_morphology(), name)(r, geometry, millimetres, progress),
        )

    def _split(self, title: str, pieces_of: Callable[[Region, Geometry], list[Region]]) -> None:
        editor = self._editor
        if not ((segment := editor.target()) and (document := editor.document) and segment.voxels):
            return

        def work(_: Progress) -> list[VoxelSet]:
            return [VoxelSet.of(piece) for piece in pieces_of(segment.voxels.region(), document.geometry)]

        def split(work: Work, pieces: list[VoxelSet]) -> Work:
            for piece in pieces:
                if not ((rest := work.segment(segment.id)) and rest.editable):
                    break
                new = new_segment(
                    work,
                    editor.views.settings.labels,
                    Label(numbered(work, rest.name), 0),
                    piece & rest.voxels,
                )
                # Each part is compared with its own share of what the model drew.
                said = rest.proposal
                new = replace(
                    new,
                    category=rest.category,
                    touched=True,
                    proposal=said and replace(said, voxels=said.voxels & piece),
                )
                rest = replace(
                    painting.reshaped(rest, rest.voxels - piece),
                    proposal=said and replace(said, voxels=said.voxels - piece),
                )
                work = work.with_segments(rest, new)
            return work

        def apply(pieces: list[VoxelSet]) -> None:
            document.edit(title, lambda now: split(now, pieces))
            if not pieces:
                editor.hint(f"{segment.name} stays in one piece.")
            elif len(pieces) + 1 == MAX_PIECES:
                editor.hint(f"These are the {MAX_PIECES} largest. Any smaller ones stay in {segment.name}.")

        editor.jobs.tools.submit(Job(title, work, apply))
