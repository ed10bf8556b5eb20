"""Region growing and thresholding: tools that show a preview until it is confirmed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from algorithms.imaging.cut import Cut, Patch
from algorithms.imaging.measure import volume_ml
from algorithms.imaging.ranges import in_range
from algorithms.imaging.region import Box, Region
from algorithms.imaging.volume import Volume
from algorithms.imaging.voxel_set import SIDE, VoxelSet
from algorithms.progress import Progress
from viewer.formats.masks.layer import Label
from viewer.jobs.lanes import Job
from viewer.model import painting
from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.labels import numbered
from viewer.model.overlay import PREVIEW_COLOUR, Preview, Tint, preview_of
from viewer.model.pane import Pane
from viewer.model.tools.navigation import Windowing
from viewer.model.tools.tool import Pointer, Sketch, Tool
from viewer.model.wording import number, plural

# Screen pixels of dragging that widen the range by a factor of e.
RANGE_PIXELS = 120


def select(
    volume: Volume, box: Box, tests: Callable[[np.ndarray], list[np.ndarray]], progress: Progress
) -> list[VoxelSet]:
    """For each of some tests, the measured voxels in a box whose values pass it, a few slices at a time."""
    layers, (slices, rows, columns) = [], box
    for start in progress.over(range(slices.start, slices.stop, SIDE)):
        values = volume.voxels[start : min(start + SIDE, slices.stop), rows, columns]
        corner, scanned = (start, rows.start, columns.start), volume.scanned(values)
        layers.append([VoxelSet.of(Region(corner, passed & scanned)) for passed in tests(values)])
    return [reduce(VoxelSet.__or__, parts) for parts in zip(*layers, strict=True)]


class ValueTool(Tool):
    """Works on the grey values of the active series, in three dimensions or on one slice."""

    flat = False

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.document: Document | None = None
        self.lower, self.upper = 0.0, 1.0
        self._wanted: bool | None = None
        """Whether as new segments, if the user has confirmed what is still being computed."""

    def enter(self) -> None:
        document = self.editor.document
        if document and document.volume.is_colour:
            self.editor.hint("This tool needs a grey image, and this one is in colour.")
        self.document = document if document and not document.volume.is_colour else None

    def leave(self) -> None:
        super().leave()
        self.show(None)
        self.document = None

    def update(self) -> None:
        """An option has changed."""

    def show(self, preview: Preview | None) -> None:
        if preview is None:
            self.editor.jobs.cancel(self)
        if self.document:
            self.document.show_preview(preview)
        self.changed.emit()

    @property
    def flat_axis(self) -> int | None:
        """A resampled view has no slices of its own, so the acquired one through the crosshair stands in."""
        return (self.views.active.stack.axis or 0) if self.flat else None

    @property
    def box(self) -> Box:
        assert self.document
        geometry = self.document.geometry
        box = [slice(0, size) for size in geometry.shape]
        if (axis := self.flat_axis) is not None:
            index = int(
                np.clip(round(geometry.to_index(self.document.cursor)[axis]), 0, geometry.shape[axis] - 1)
            )
            box[axis] = slice(index, index + 1)
        return tuple(box)

    def limited_to(self, box: Box) -> Callable[[Cut], np.ndarray]:
        """Which pixels of a cut lie in the box, and may be painted."""
        inside, spared = painting.limits(self.editor.work, self.editor.rule)
        if self.flat:
            shape = [side.stop - side.start for side in box]
            in_box = VoxelSet.of(Region(tuple(side.start for side in box), np.ones(shape, bool)))
            inside = in_box if inside is None else inside & in_box

        def pixels(cut: Cut) -> np.ndarray:
            mask = np.ones(cut.shape, bool) if inside is None else cut.mask(inside)
            for voxels in spared:
                mask &= ~cut.mask(voxels)
            return mask

        return pixels

    def keep(
        self, document: Document, title: str, layers: list[tuple[Label, VoxelSet]], target: str | None
    ) -> None:
        """Into the target segment, or else as new ones, which take nothing from others."""
        rule = self.editor.rule
        if target:
            document.edit(title, lambda work: painting.change(work, target, layers[0][1], VoxelSet(), rule))
        else:
            allowed = [(label, painting.allowed(document.work, voxels, rule)) for label, voxels in layers]
            self.editor.add(allowed, title, document=document)

    def confirm(self) -> None:
        self.apply(new=True)

    def interrupt(self) -> None:
        """A seed or a range means the same in any plane."""
        self.release_all()

    def apply(self, new: bool) -> None:
        raise NotImplementedError


class Growing(ValueTool):
    hint = "Click a seed; drag right to widen the range. Enter keeps it as a new segment."

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.seed: tuple[int, int, int] | None = None
        self.grown: VoxelSet | None = None
        self.size = ""
        self._first_range = 0.0, 1.0

    def pressed(self, pointer: Pointer) -> None:
        from algorithms.segmentation.seeds import range_around

        if self.document and (voxel := pointer.voxel) and np.isfinite(self.document.volume.voxels[voxel]):
            self.seed = voxel
            self.lower, self.upper = self._first_range = range_around(self.document.volume, voxel)
            self.update()

    def moved(self, pointer: Pointer, before: Pointer) -> None:
        if self.document and self.seed and self.start and self.dragged:
            low, high = self._first_range
            reach = max(high - low, self.views.active.window.width / 100) / 2
            reach *= np.exp((pointer.place[0] - self.start.place[0]) / RANGE_PIXELS)
            value, middle = float(self.document.volume.voxels[self.seed]), (low + high) / 2
            self.lower, self.upper = min(middle - reach, value), max(middle + reach, value)
            if self.document.volume.voxels.dtype.kind != "f":
                self.lower, self.upper = round(self.lower), round(self.upper)
            self.update()

    def update(self) -> None:
        if not (self.document and self.seed):
            self.changed.emit()
            return
        self._wanted, work, rule = None, self.document.work, self.editor.rule
        volume, settings = self.document.volume, (self.seed, self.lower, self.upper, self.flat_axis)

        def grow(progress: Progress) -> tuple[VoxelSet, str]:
            from algorithms.segmentation.seeds import grow_in_volume

            region = grow_in_volume(volume, *settings, progress)
            voxels, geometry = painting.allowed(work, VoxelSet.of(region), rule), volume.geometry
            if region.is_empty:
                return voxels, "The seed's own value is outside the range."
            return (
                voxels,
                f"{number(volume_ml(voxels.region(), geometry))} mL"
                if geometry.has_scale
                else plural(voxels.count, "voxel"),
            )

        def grown(outcome: tuple[VoxelSet, str]) -> None:
            self.grown, self.size = outcome
            self.show(preview_of([(outcome[0], PREVIEW_COLOUR)]))
            if self._wanted is not None:
                self.apply(self._wanted)

        self.editor.jobs.tools.submit(Job("Growing", grow, grown, key=self, quiet=True))
        self.changed.emit()

    def apply(self, new: bool) -> None:
        target = None if new else self.editor.target()
        if not (self.document and self.seed and (new or target)):
            return
        if self.editor.jobs.find(self):
            # What is kept must be the region for the range as it is now, not the last one drawn.
            self._wanted = new
        elif self.grown:
            self.keep(
                self.document,
                "Region growing",
                [(Label(numbered(self.document.work, "Grown region"), 0), self.grown)],
                target.id if target else None,
            )
            self.abandon()

    def abandon(self) -> bool:
        had, self.seed, self.grown, self.size = self.seed is not None, None, None, ""
        self.show(None)
        return had

    def sketches(self, pane: Pane) -> list[Sketch]:
        if not (self.seed and pane.document and pane.document is self.document):
            return []
        point = pane.document.geometry.to_patient(self.seed)
        if pane.stack.index_of(point) != pane.index:
            return []
        return [Sketch(point + np.outer([-1, 1], arm) * 5 / pane.scale) for arm in pane.stack.directions]


class Thresholding(ValueTool, Windowing):
    hint = "Set the range in the panel. Enter keeps what is in it as a new segment."
    edits = False
    _meant_for: object = None

    def enter(self) -> None:
        super().enter()
        if self.document:
            # A range of Hounsfield units means the same in every CT.
            scale = self.document.volume.acquisition.units == "HU" or self.document.series.key
            if (meant_for := (scale, window := self.views.active.window)) != self._meant_for:
                self._meant_for, self.lower, self.upper = meant_for, window.level, window.high
            self.update()

    def update(self) -> None:
        if not self.document:
            return
        volume, test, within = self.document.volume, self._test(), self.limited_to(self.box)
        self.show(
            lambda cut, values: [
                Tint(Patch(test(values) & volume.scanned(values) & within(cut)), PREVIEW_COLOUR)
            ]
        )

    def cursor_moved(self) -> None:
        if self.flat:
            self.update()

    def apply(self, new: bool) -> None:
        target = None if new else self.editor.target()
        if (document := self.document) and (new or target):
            volume, box, test = document.volume, self.box, self._test()

            def keep(voxels: VoxelSet) -> None:
                self.keep(
                    document,
                    "Threshold",
                    [(Label(numbered(document.work, "Threshold"), 0), voxels)],
                    target.id if target else None,
                )

            self.editor.jobs.tools.submit(
                Job(
                    "Thresholding",
                    lambda progress: select(volume, box, lambda v: [test(v)], progress)[0],
                    keep,
                )
            )
            self.finished.emit()

    def _test(self) -> Callable[[np.ndarray], np.ndarray]:
        return partial(in_range, lower=self.lower, upper=self.upper)
