"""The panes together: their layout, and how they follow each other."""

from __future__ import annotations

from enum import StrEnum

import numpy as np
from psygnal import Signal

from algorithms.imaging.cut import Projection, Slab
from algorithms.imaging.orientation import PLANES, acquired_plane
from algorithms.imaging.windows import Window, automatic_window
from viewer.model.document import Document
from viewer.model.pane import ACQUIRED, OBLIQUE, Pane
from viewer.model.settings import Settings


class Layout(StrEnum):
    ONE = "one"
    PLANES = "planes"
    PAIR = "pair"
    GRID = "grid"


PANE_COUNTS = {Layout.ONE: 1, Layout.PLANES: 3, Layout.PAIR: 2, Layout.GRID: 4}


class Views:
    arranged = Signal()
    """The layout, the active pane, or the series in a pane has changed."""
    changed = Signal()
    """Something that all panes draw has changed."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.all_panes = [Pane() for _ in range(max(PANE_COUNTS.values()))]
        self.layout = Layout.ONE
        self.active = self.all_panes[0]
        self.maximised = False
        self.overlays_hidden = False
        self.swapped = False
        """The active view shows its partner's series instead of its own."""
        self.slab_thickness = 10.0
        self.anonymous = False
        """For a picture of the whole window."""
        self._following = False
        self.arranged.connect(self._part_from_others)

    @property
    def shows_identity(self) -> bool:
        return self.settings.show_identity and not self.anonymous

    @property
    def panes(self) -> list[Pane]:
        return self.all_panes[: PANE_COUNTS[self.layout]]

    @property
    def document(self) -> Document | None:
        return self.active.document

    @property
    def documents(self) -> list[Document]:
        return list(dict.fromkeys(pane.document for pane in self.panes if pane.document))

    @property
    def mixes_patients(self) -> bool:
        return len({document.series.patient.key for document in self.documents}) > 1

    @property
    def partner(self) -> Pane | None:
        """The first pane with another series that scrolls with the active one."""
        document = self.document
        linked = self._linked(document) if document and self.settings.link_scrolling else []
        return next((pane for pane in self.panes if pane.document in linked), None)

    def is_prior(self, document: Document) -> bool:
        """Whether a later study of the same patient is in view."""
        series = document.series
        return bool(series.study.date) and any(
            other.series.patient.key == series.patient.key and other.series.study.date > series.study.date
            for other in self.documents
        )

    def show(self, document: Document, pane: Pane | None = None) -> None:
        leader = next((other for other in self.documents if other.space == document.space), None)
        if self.layout == Layout.PLANES and not document.has_planes:
            self.set_layout(Layout.ONE)
            pane = None
        if self.layout == Layout.PLANES:
            others = [plane for plane in PLANES if plane != acquired_plane(document.geometry)]
            for each, plane in zip(self.panes, [ACQUIRED, *others], strict=True):
                each.show(document, plane)
        else:
            (pane or self.active).show(document)
        if leader and leader is not document and self.settings.link_scrolling:
            point = _carry(leader.cursor, leader, document)
            if leader in self.documents or document.geometry.voxel_at(point):
                document.move_cursor(point)
        self._match_planes()
        self.arranged.emit()

    def remove(self, document: Document) -> None:
        for pane in self.all_panes:
            if pane.document is document:
                pane.show(None)
        self.arranged.emit()

    def set_layout(self, layout: Layout) -> None:
        """The active series stays in view."""
        document, window, was = self.document, self.active.window, self.layout
        self.layout, self.maximised = layout, False
        if Layout.PLANES in (layout, was) or self.active not in self.panes:
            self.active = self.panes[0]
            for pane in self.all_panes:
                pane.show(None)
            if document:
                document.window = window
                self.show(document)
        for pane in self.all_panes[len(self.panes) :]:
            pane.show(None)
        self.arranged.emit()

    def activate(self, pane: Pane) -> None:
        if pane is not self.active:
            self.active = pane
            self.arranged.emit()

    def toggle_maximised(self) -> None:
        self.maximised = not self.maximised and len(self.panes) > 1
        self.arranged.emit()

    def hide_overlays(self, hidden: bool) -> None:
        self.overlays_hidden = hidden
        self.changed.emit()

    def swap(self, swapped: bool) -> None:
        self.swapped = swapped
        self.changed.emit()

    def as_drawn(self, pane: Pane) -> Pane:
        """Itself, or while swapped its partner's series with the same anatomy on each pixel."""
        if not (self.swapped and pane is self.active and (other := self.partner)):
            return pane
        assert pane.document and other.document
        twin = Pane()
        twin.show(other.document)
        twin.follow(pane)
        # Hounsfield units mean the same in both, and a change of window would hide a change of anatomy.
        in_hu = all(each.volume.acquisition.units == "HU" for each in (pane.document, other.document))
        shaded = pane if in_hu else other
        twin.size, twin.slab, twin.window, twin.inverted = (
            pane.size,
            pane.slab,
            shaded.window,
            shaded.inverted,
        )
        self.match_zoom(twin, pane)
        return twin

    def set_window(self, pane: Pane, window: Window, inverted: bool | None = None) -> None:
        """The three planes share one. Side by side, each pane has its own unless they are linked."""
        shared = self.layout == Layout.PLANES or self.settings.link_window
        for each in self.panes if shared and pane.document else [pane]:
            if each.document and pane.document:
                if each.document.series.modality != pane.document.series.modality:
                    continue
                each.document.window = window
            each.window, each.inverted = window, pane.inverted if inverted is None else inverted
            each.changed.emit()

    def set_plane(self, pane: Pane, plane: str) -> None:
        """Two series that were aligned by turning one of them change their plane together."""
        leader = self._leader_of(pane) if plane != OBLIQUE else None
        (leader or pane).set_plane(plane)
        if plane != OBLIQUE:
            self._match_planes()
        self.changed.emit()

    def use_preset(self, number: int) -> None:
        for window in list(self.settings.presets.values())[number : number + 1]:
            self.set_window(self.active, window)

    def fit_window(self) -> None:
        pane = self.active
        if pane.document and pane.is_drawable:
            volume = pane.document.volume
            self.set_window(pane, automatic_window(volume, pane.visible_part().values(volume, pane.slab)))

    def invert(self) -> None:
        self.set_window(self.active, self.active.window, not self.active.inverted)

    def zoom(self, factor: float) -> None:
        self.active.zoom_by(factor)
        self.follow_zoom(self.active)

    def set_slab(self, projection: Projection | None) -> None:
        self.active.slab = Slab(projection, self.slab_thickness) if projection else None
        self.active.changed.emit()

    def toggle_slab(self, projection: Projection | None) -> None:
        slab = self.active.slab
        self.set_slab(None if slab and slab.projection == projection else projection)

    def step_phase(self, by: int) -> None:
        if self.document:
            self.document.set_phase(self.document.phase + by)

    def reset(self, pane: Pane) -> None:
        if pane.document:
            pane.slab = None
            pane.set_plane(ACQUIRED if pane.plane == OBLIQUE else pane.plane)
            self._match_planes()
            self.set_window(pane, pane.document.first_window, inverted=False)
            self.follow_zoom(pane)

    def jump(self, document: Document, point: np.ndarray) -> None:
        document.move_cursor(point)
        for pane in self.panes:
            if pane.document is document:
                pane.bring_into_view(point)

    def follow_cursor(self, leader: Document) -> None:
        if self._following:
            return
        self._following = True
        try:
            for other in self._linked(leader) if self.settings.link_scrolling else []:
                other.move_cursor(_carry(leader.cursor, leader, other))
        finally:
            self._following = False
        self.changed.emit()

    def follow_zoom(self, leader: Pane) -> None:
        for pane in self.panes if self.settings.link_zoom else []:
            self.match_zoom(pane, leader)

    def note_resized(self) -> None:
        """A zoom is relative to its pane's size, which a new layout changes after the planes were matched."""
        for pane in self.panes:
            if leader := self._leader_of(pane):
                self.match_zoom(pane, leader)

    def match_zoom(self, pane: Pane, leader: Pane) -> None:
        if pane is leader or not (pane.document and leader.document):
            return
        pane.zoom *= leader.scale / pane.scale
        if pane.document.space == leader.document.space and self.layout != Layout.PLANES:
            centre = _carry(leader.centre, leader.document, pane.document)
            pane.pan_by(pane.size / 2 - pane.to_screen(centre))
        pane.changed.emit()

    def align(self, moving: Document, fixed: Document, fixed_to_moving: np.ndarray) -> None:
        """From now on they scroll together. All that shared a space with `moving` comes along."""
        correction = fixed.to_space @ np.linalg.inv(moving.to_space @ fixed_to_moving)
        along = [] if moving.space == fixed.space else self._linked(moving)
        for document in (moving, *along):
            document.space, document.to_space = fixed.space, correction @ document.to_space
        self._straighten(moving)
        self._match_planes()
        self.follow_cursor(fixed)
        self.arranged.emit()

    def unalign(self) -> None:
        """All series in view go back to what their headers say."""
        for document in (each for each in self.documents if each.is_aligned):
            self._straighten(document)
            document.space, document.to_space = document.own_space, np.eye(4)
        self.arranged.emit()

    def reference_lines(self, pane: Pane) -> list[tuple[Pane, np.ndarray, np.ndarray]]:
        """Where the other panes' planes cross this one: each as its pane, a point and a direction."""
        lines = []
        for other in self.panes:
            if (
                other is pane
                or not (pane.document and other.document)
                or other.document.space != pane.document.space
            ):
                continue
            on_plane = _carry(other.cut.plane[0], other.document, pane.document)
            normal = _carry(other.cut.plane[0] + other.cut.normal, other.document, pane.document) - on_plane
            direction = np.cross(pane.cut.normal, normal)
            if (sine := np.linalg.norm(direction)) > 0.25:
                sideways = np.cross(direction, pane.cut.normal) / sine
                start = pane.document.cursor - pane.cut.distance(pane.document.cursor) * pane.cut.normal
                point = start + sideways * ((on_plane - start) @ normal) / (sideways @ normal)
                lines.append((other, point, direction / sine))
        return lines

    def _part_from_others(self) -> None:
        """What was there for the sake of another series ends with the arrangement."""
        if self.swapped:
            self.swap(False)
        for pane in self.panes:
            if pane.document and not self._linked(pane.document) and pane.is_outside:
                pane.go_to(pane.index)

    def _straighten(self, document: Document) -> None:
        for pane in self.panes:
            if pane.document is document and pane.plane == OBLIQUE:
                pane.set_plane(ACQUIRED)

    def _leader_of(self, pane: Pane) -> Pane | None:
        """The pane with the series that this one's was turned to match."""
        if not (document := pane.document) or _is_upright(document):
            return None
        others = (
            p
            for p in self.panes
            if p.document and p.document.space == document.space and _is_upright(p.document)
        )
        return next(others, None)

    def _match_planes(self) -> None:
        for pane in self.panes:
            if leader := self._leader_of(pane):
                pane.follow(leader)
                self.match_zoom(pane, leader)

    def _linked(self, document: Document) -> list[Document]:
        return [other for other in self.documents if other is not document and other.space == document.space]


def _is_upright(document: Document) -> bool:
    """It has not been turned by an alignment."""
    return np.allclose(document.to_space[:3, :3], np.eye(3), atol=1e-9)


def _carry(point: np.ndarray, source: Document, target: Document) -> np.ndarray:
    """The same anatomy in another series of the same space."""
    if source is target:
        return point
    return np.linalg.solve(target.to_space, source.to_space @ [*point, 1])[:3]
