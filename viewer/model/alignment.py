"""Bringing two series of one patient into one space, so that they scroll together."""

from __future__ import annotations

import numpy as np

from algorithms.progress import Progress
from viewer.jobs.lanes import Job
from viewer.model.editor import Editor
from viewer.model.pane import OBLIQUE, Pane


class Alignment:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._views, self._jobs = editor, editor.views, editor.jobs

    def pair(self) -> tuple[Pane, Pane] | None:
        """The pane to align and the one to align it to: the active one to the first, or the second to it."""
        shown = [pane for pane in self._views.panes if pane.document]
        others = [pane for pane in shown if pane.document is not shown[0].document]
        return (
            (self._views.active if self._views.active in others else others[0], shown[0]) if others else None
        )

    def align_by_hand(self) -> None:
        """Take the two crosshairs to mark the same anatomy."""
        if (pair := self.pair()) and (moving := pair[0].document) and (fixed := pair[1].document):
            shift = np.eye(4)
            shift[:3, 3] = moving.cursor - fixed.cursor
            self._views.align(moving, fixed, shift)
            self._editor.hint("The two series now scroll together from here.")

    def align_automatically(self) -> None:
        if not ((pair := self.pair()) and (moving := pair[0].document) and (fixed := pair[1].document)):
            return
        if not (moving.is_open and fixed.is_open):
            self._editor.hint("Aligning can start once both series have been read.")
            return
        volumes = fixed.volume, moving.volume

        def work(progress: Progress) -> np.ndarray:
            from algorithms.imaging.registration import register

            return register(*volumes, progress)

        def done(matrix: np.ndarray) -> None:
            self._views.align(moving, fixed, matrix)
            follower, leader = pair
            if follower.document is moving and leader.document is fixed:
                follower.plane = OBLIQUE
                follower.set_directions(leader.stack.directions @ matrix[:3, :3].T)
                self._views.match_zoom(follower, leader)
            self._editor.hint("Aligned. Check that the anatomy matches.")

        self._jobs.algorithms.submit(Job("Aligning", work, done, key="align"))
