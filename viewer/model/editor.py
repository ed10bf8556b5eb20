"""Commands on the list of segments of the active series."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from algorithms.imaging.measure import widest_voxel
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.formats.masks.layer import MAX_SEGMENTS, Label
from viewer.jobs.lanes import Job, Jobs
from viewer.model import labels, painting
from viewer.model.document import Document
from viewer.model.findings import class_label, reviewed
from viewer.model.history import Step
from viewer.model.measurement import Measurement
from viewer.model.overlay import Preview, preview_of
from viewer.model.views import Views
from viewer.model.work import Review, Segment, State, Work

_TOGGLE_TITLES = {"visible": ("Hide", "Show"), "locked": ("Unlock", "Lock"), "filled": ("Outline", "Fill")}


class Editor:
    def __init__(self, views: Views, jobs: Jobs, hint: Callable[[str], object]) -> None:
        self.views, self.jobs, self.hint = views, jobs, hint
        self.rule = painting.Rule(views.settings.painting)
        self._comparison: Preview | None = None

    @property
    def document(self) -> Document | None:
        """The active series, once it can be edited."""
        document = self.views.document
        return document if document and document.is_editable else None

    @property
    def segment(self) -> Segment | None:
        return self.document.work.segment(self.document.selected) if self.document else None

    @property
    def work(self) -> Work:
        return self.document.work if self.document else Work()

    @property
    def measurement(self) -> Measurement | None:
        return self.work.measurement(self.document.selected_measurement) if self.document else None

    @property
    def unit(self) -> str:
        return "px" if self.views.document and not self.views.document.geometry.has_scale else "mm"

    @property
    def undo_title(self) -> str:
        return _as_phrase(self.document.history.past) if self.document else ""

    @property
    def redo_title(self) -> str:
        return _as_phrase(self.document.history.future) if self.document else ""

    @property
    def comparing(self) -> bool:
        return bool(self.document and self._comparison and self.document.preview is self._comparison)

    def target(self, title: str = "", gesture: object = None, create: bool = False) -> Segment | None:
        """The selected segment if it may change, with a hint if not. `create` makes a missing one."""
        if not self.document:
            self.hint("Editing can start once the whole series has been read.")
        elif not self.segment and create:
            self.add_empty(title, gesture)
            return self.segment
        elif not self.segment:
            self.hint("Select a segment first.")
        elif not self.segment.editable:
            state = "rejected" if self.segment.rejected else "locked" if self.segment.locked else "hidden"
            self.hint(f"{self.segment.name} is {state}, so it does not change.")
        else:
            return self.segment
        return None

    def add(
        self,
        layers: Sequence[tuple[Label | None, VoxelSet]],
        title: str = "New segment",
        gesture: object = None,
        document: Document | None = None,
        imported: bool = False,
    ) -> None:
        if not (document := document or self.document) or not layers:
            return
        work = document.work
        if len(work.segments) + len(layers) > MAX_SEGMENTS:
            self.hint(f"A series can have at most {MAX_SEGMENTS} segments.")
            return
        for label, voxels in layers:
            segment = labels.new_segment(work, self.views.settings.labels, label, voxels)
            work = work.with_segments(replace(segment, source=voxels.digest if imported else ""))
        document.selected, document.selected_measurement = work.segments[-len(layers)].id, None
        document.edit(title, lambda _: work, gesture)

    def add_empty(self, title: str = "New segment", gesture: object = None) -> None:
        """It takes the first name in the label list that the series does not have yet."""
        taken = {segment.name.casefold() for segment in self.work.segments}
        unused = (label for label in self.views.settings.labels if label.name.casefold() not in taken)
        self.add([(next(unused, None), VoxelSet())], title, gesture)

    def toggle(self, flag: str, segment: Segment | None = None) -> None:
        if segment := segment or self.segment:
            on = not getattr(segment, flag)
            self.update(_TOGGLE_TITLES[flag][on], segment.id, **{flag: on})

    def show_proposal(self, shown: bool) -> None:
        if (document := self.document) and (shown or self.comparing):
            said = self.segment.proposal if self.segment and shown else None
            self._comparison = preview_of([(said.voxels, "#ffffff")], filled=False) if said else None
            document.show_preview(self._comparison)

    def paint(self, title: str, voxels: VoxelSet, erase: bool = False, gesture: object = None) -> None:
        if (document := self.document) and (segment := self.segment):
            document.selected_measurement = None
            added, removed = (VoxelSet(), voxels) if erase else (voxels, VoxelSet())
            document.edit(
                title, lambda work: painting.change(work, segment.id, added, removed, self.rule), gesture
            )

    def update(self, title: str, id: str, **changes: Any) -> None:
        segment = self.work.segment(id)
        if self.document and segment and (changed := replace(segment, **changes)) != segment:
            self.document.edit(title, lambda work: work.with_segments(changed))

    def rename(self, id: str, name: str) -> None:
        if not (document := self.document) or not (name := " ".join(name.split())):
            return
        if (segment := document.work.segment(id)) and name != segment.name:
            changed = labels.renamed(document.work, self.views.settings.labels, segment, name)
            document.edit("Rename", lambda work: work.with_segments(changed))
        elif (measurement := document.work.measurement(id)) and name != measurement.name:
            document.edit("Rename", lambda work: work.with_measurements(replace(measurement, name=name)))

    def relabel(self, task: str, category: str) -> None:
        if (document := self.document) and (segment := self.segment):
            listed = self.views.settings.labels
            label = class_label(document.work.without(segment.id), task, category)
            changed = labels.renamed(document.work, listed, replace(segment, colour=label.colour), label.name)
            document.edit("Relabel", lambda work: work.with_segments(replace(changed, category=category)))

    def delete(self) -> None:
        """The measurement if one was selected last, even if it has gone: a second press takes no segment."""
        if not (self.document and (id := self.document.selected_measurement)):
            self.delete_segment()
        elif self.measurement:
            self.document.edit("Delete measurement", lambda work: work.without(id))

    def delete_segment(self) -> None:
        if (segment := self.segment) and segment.locked:
            self.hint(f"{segment.name} is locked, so it was not deleted.")
        elif segment and self.document:
            self.document.edit("Delete segment", lambda work: work.without(segment.id))
            self.hint(f"Deleted {segment.name}. Undo brings it back.")

    def travel(self, by: int) -> None:
        """Undo or redo, and say what that was. A review that is taken back returns to its finding."""
        if not ((document := self.document) and (title := self.undo_title if by < 0 else self.redo_title)):
            return
        before = document.work
        (document.undo if by < 0 else document.redo)()
        self.hint(f"{'Undid' if by < 0 else 'Redid'}: {title}.")
        for now in document.work.findings():
            was = before.segment(now.id)
            if was and (was.undecided, was.rejected) != (now.undecided, now.rejected):
                self.jump(now.id)

    def pick(self, voxel: tuple[int, int, int]) -> None:
        """Select the segment at a voxel. Where several overlap, each click takes the next."""
        if document := self.document:
            here = [s.id for s in reversed(document.work.segments) if s.shown and voxel in s.voxels]
            following = here.index(document.selected) + 1 if document.selected in here else 0
            document.select(here[following % len(here)] if here else document.selected)

    def jump(self, id: str) -> None:
        if (document := self.document) and (segment := document.work.segment(id)):
            document.select(id)
            self.look_at(document, segment.voxels)

    def look_at(self, document: Document, voxels: VoxelSet) -> None:
        pane = self.views.active
        axis = (pane.document is document and pane.stack.axis) or 0

        def find(_: Progress) -> np.ndarray:
            return document.geometry.to_patient(widest_voxel(voxels.region(), axis))

        if voxels:
            self.jobs.tools.submit(
                Job(
                    "Finding the segment",
                    find,
                    lambda at: self.views.jump(document, at),
                    key="jump",
                    quiet=True,
                )
            )

    def jump_to_measurement(self, id: str) -> None:
        """In a pane that has its plane, or else in the active one, which is turned to it."""
        if not ((document := self.document) and (measurement := document.work.measurement(id))):
            return
        panes = (pane for pane in self.views.panes if pane.document is document)
        if not any(measurement.is_parallel(pane.cut) for pane in panes):
            self.views.active.face(np.array(measurement.directions))
        self.views.jump(document, measurement.handles.mean(0))
        document.select_measurement(id)

    def step_finding(self, by: int) -> None:
        if (document := self.document) and (ids := [segment.id for segment in document.work.findings()]):
            here = ids.index(document.selected) if document.selected in ids else -1 if by > 0 else 0
            self.jump(ids[(here + by) % len(ids)])

    def review(self, review: Review) -> None:
        """Decide on the selected finding, and move on to the next that is undecided."""
        if not ((document := self.document) and (segment := self.segment) and segment.proposal):
            self.hint("Select a finding first.")
            return
        title = {Review.ACCEPTED: "Accept finding", Review.REJECTED: "Reject finding"}.get(
            review, "Reopen finding"
        )
        if review != segment.proposal.review:
            document.edit(title, lambda work: work.with_segments(reviewed(segment, review)))
        if review == Review.UNDECIDED:
            return
        findings = document.work.findings()
        here = [each.id for each in findings].index(segment.id)
        if following := next((each for each in findings[here:] + findings[:here] if each.undecided), None):
            self.jump(following.id)
        else:
            self.hint("Every finding has been decided.")

    def merge(self, other_id: str) -> None:
        """The other segment joins the selected one, and what a model drew for each is kept as one."""
        if not (
            (segment := self.target())
            and (document := self.document)
            and (other := document.work.segment(other_id))
        ):
            return
        if not other.editable:
            self.hint(f"{other.name} is hidden or locked, so it does not change.")
            return
        proposal = segment.proposal or other.proposal
        if segment.proposal and other.proposal:
            proposal = replace(segment.proposal, voxels=segment.proposal.voxels | other.proposal.voxels)
        merged = replace(painting.reshaped(segment, segment.voxels | other.voxels), proposal=proposal)
        document.edit("Merge", lambda work: work.without(other.id).with_segments(merged))

    def set_state(self, state: State) -> None:
        if (document := self.document) and document.work.state != state:
            document.edit(f"Mark as {state}", lambda work: replace(work, state=state))

    def adopt_labels(self) -> None:
        if self.document:
            self.document.edit(
                "Apply the label list", lambda work: labels.with_labels(work, self.views.settings.labels)
            )


def _as_phrase(steps: Sequence[Step]) -> str:
    return steps[-1].title[0].lower() + steps[-1].title[1:] if steps else ""
