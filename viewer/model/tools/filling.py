"""Tools that act on the connected piece under a click."""

from __future__ import annotations

import numpy as np

from algorithms.imaging.cut import Patch
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.jobs.lanes import Job
from viewer.model import painting
from viewer.model.editor import Editor
from viewer.model.operations import Operations
from viewer.model.tools.tool import Pointer, Tool


class Fill(Tool):
    hint = "Click inside a closed outline to fill it on this slice. Ctrl clears the piece under the pointer."

    def pressed(self, pointer: Pointer) -> None:
        editor, cut, erase = self.editor, pointer.pane.cut, pointer.ctrl
        if not (pointer.voxel and (segment := editor.target()) and (document := editor.document)):
            return
        seed, rule = (
            np.clip(np.rint(cut.to_pixel(pointer.point)), 0, np.array(cut.shape) - 1).astype(int),
            editor.rule,
        )

        def fill(_: Progress) -> VoxelSet | None:
            from algorithms.segmentation.grow import grow_region

            area = grow_region(cut.mask(segment.voxels).view(np.uint8), tuple(seed), erase, erase)
            leaks = not erase and (area[[0, -1]].any() or area[:, [0, -1]].any())
            return None if leaks else VoxelSet.of(cut.region(Patch(area)))

        def apply(voxels: VoxelSet | None) -> None:
            if voxels is None:
                editor.hint(f"{segment.name} does not enclose this spot, so nothing was filled.")
                return
            added, removed = (VoxelSet(), voxels) if erase else (voxels, VoxelSet())
            document.edit(
                "Clear" if erase else "Fill",
                lambda work: painting.change(work, segment.id, added, removed, rule),
            )

        editor.jobs.tools.submit(Job("Filling", fill, apply, quiet=True))


class Island(Tool):
    hint = "Click a piece of the segment to remove it in 3D. Ctrl keeps only that piece."

    def __init__(self, editor: Editor, operations: Operations) -> None:
        super().__init__(editor)
        self._operations = operations

    def pressed(self, pointer: Pointer) -> None:
        if not ((voxel := pointer.voxel) and (segment := self.editor.target())):
            return
        if voxel not in segment.voxels:
            self.editor.hint(f"Click on {segment.name}.")
            return

        def choose(region: Region, _: Geometry, progress: Progress) -> Region:
            from algorithms.segmentation.grow import grow_region

            piece = grow_region(
                region.mask.view(np.uint8), tuple(np.subtract(voxel, region.corner)), 1, 1, progress=progress
            )
            return Region(region.corner, piece if pointer.ctrl else region.mask & ~piece)

        self._operations.reshape("Keep island" if pointer.ctrl else "Remove island", choose)
