"""Running models and alignments from the window."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from algorithms.errors import Refused, explain
from algorithms.imaging.volume import Volume
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import Result
from algorithms.progress import Progress
from viewer.jobs.lanes import Job
from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.findings import proposals_of, with_result
from viewer.model.message import Message
from viewer.model.pane import OBLIQUE, Pane
from viewer.model.work import Proposal


class Analysis:
    def __init__(self, editor: Editor, device: str, tell: Callable[[Message], object]) -> None:
        self._editor, self._views, self._jobs, self._tell = editor, editor.views, editor.jobs, tell
        self.device = device
        self.task = next(iter(TASKS))
        self.method: str | None = None
        self.model: Path | None = None

    def job(self, document: Document) -> Job | None:
        return self._jobs.find((document, "analyze", self.task))

    def run(self, force: bool = False) -> None:
        """On the active series, whichever is active by the time that it ends."""
        document, task, method, model = self._editor.document, self.task, self.method, self.model
        if not document or self.job(document):
            return
        volume, cursor, device = document.volume, document.cursor, self.device

        def work(progress: Progress) -> tuple[Result, list[Proposal]]:
            from algorithms.pipelines.analysis import analyze

            result = analyze(task, volume, method, model=model, device=device, force=force, progress=progress)
            return result, proposals_of(result)

        def done(outcome: tuple[Result, list[Proposal]]) -> None:
            listed = self._views.settings.labels
            document.edit("Analyze", lambda now: with_result(now, *outcome, listed))
            first = next((segment for segment in document.work.findings(task) if segment.undecided), None)
            # Someone who has moved on, or is drawing, keeps their place and their segment.
            if (
                first
                and document.cursor is cursor
                and document is self._editor.document
                and not self._editor.segment
            ):
                self._editor.jump(first.id)

        def failed(error: Exception) -> None:
            document.refusals[task] = error
            if not isinstance(error, Refused):
                self._tell(Message(f"The analysis failed. {explain(error)}", is_problem=True))

        document.refusals.pop(task, None)
        self._jobs.algorithms.submit(Job(TASKS[task].title, work, done, failed, (document, "analyze", task)))

    @property
    def heat(self) -> Volume | None:
        result = self._editor.work.result(self.task)
        return result.heat if result else None

    def toggle_heat(self) -> None:
        document, heat, task = self._editor.document, self.heat, self.task
        if not (document and heat):
            return

        def prepare(_: Progress) -> None:
            from algorithms.imaging import reslice

            reslice.prepare(heat)

        def toggle(_: None) -> None:
            document.heat_task = "" if document.heat_task == task else task
            document.work_changed.emit()

        self._jobs.tools.submit(Job("Preparing the heat map", prepare, toggle, quiet=True))

    def choose_method(self, method: str | None) -> None:
        self.method, self.model = method, None

    def load_model(self, folder: Path) -> None:
        """Use a folder that `tomolens train` wrote, once it has proved to load."""

        def load(_: Progress) -> tuple[str, str]:
            from algorithms.pipelines.analysis import load_pipeline
            from algorithms.pipelines.model import Model

            model = load_pipeline(Model.read(folder).task, model=folder).model
            return model.task, model.method

        def use(kind: tuple[str, str]) -> None:
            (self.task, self.method), self.model = kind, folder
            self._editor.hint("Analyze now uses your model.")

        self._jobs.algorithms.submit(Job("Loading the model", load, use))

    def go_to_worst(self) -> None:
        if (
            (document := self._editor.document)
            and (result := document.work.result(self.task))
            and result.slices
        ):
            worst = max(result.slices, key=lambda each: each.probabilities[TASKS[self.task].headline])
            self._views.jump(document, np.array(worst.center_lps))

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
