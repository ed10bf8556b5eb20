"""The pipeline view's state: one series walked through one method or two, apart from all work on it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from psygnal import Signal

from algorithms.errors import Refused, explain
from algorithms.pipelines.registry import TASKS
from algorithms.progress import Progress
from viewer.jobs.lanes import Job
from viewer.model.analysis import Analysis
from viewer.model.document import Document
from viewer.model.editor import Editor

if TYPE_CHECKING:
    from algorithms.pipelines.walk import Step, Walk

# Slices that are thinner than this are skipped over, since the models see them as one slab.
STRIDE_MM = 4.0


@dataclass(eq=False)
class Column:
    method: str
    walk: Walk | None = None
    steps: list[Step] = field(default_factory=list)
    settings: dict[str, float] = field(default_factory=dict)
    problem: str = ""
    refused: bool = False
    index: int = 0


class Walkthrough:
    changed = Signal()

    def __init__(self, editor: Editor, analysis: Analysis) -> None:
        self._editor, self._analysis, self._jobs = editor, analysis, editor.jobs
        self.task, self.methods = analysis.task, [list(TASKS[analysis.task].methods)[-1]]
        self._columns: dict[str, Column] = {}
        self._document: Document | None = None
        self._point: np.ndarray | None = None
        self._force = False

    @property
    def columns(self) -> list[Column]:
        return [self._columns[method] for method in self.methods if method in self._columns]

    def job(self, column: Column) -> Job | None:
        return self._jobs.find((column, "walk"))

    def follow(self) -> None:
        """The active series and its task, if those are not the ones shown."""
        document, task = self._editor.document, self._analysis.task
        if document and (document, task) != (self._document, self.task):
            self.close()
            self._document, self.task = document, task
            self.choose(
                [each for each in self.methods if each in TASKS[task].methods] or [TASKS[task].default_method]
            )

    def close(self) -> None:
        for column in self._columns.values():
            self._jobs.cancel((column, "walk"))
        self._columns, self._document, self._point, self._force = {}, None, None, False

    def choose(self, methods: list[str]) -> None:
        self.methods = methods
        # The better method runs first, since the first finding decides which place is shown.
        for method in sorted(methods, key=list(TASKS[self.task].methods).index):
            self._update(self._columns.setdefault(method, Column(method)))

    def force(self) -> None:
        self._force = True
        self.choose(self.methods)

    def go_to(self, column: Column, index: int) -> None:
        column.index = int(np.clip(index, 0, max(len(column.steps) - 1, 0)))
        self.changed.emit()

    def step(self, by: int) -> None:
        """A shorter pipeline waits for a longer one, so that the two begin and end together."""
        lead = max(self.columns, key=lambda column: len(column.steps), default=None)
        if lead and lead.steps:
            self.go_to(lead, lead.index + by)
            last = sum(step.seconds is not None for step in lead.steps) - 1
            for other in (column for column in self.columns if column is not lead):
                self.go_to(other, round(lead.index * (len(other.steps) - 1) / max(last, 1)))

    def move(self, by: int) -> None:
        """To another slice or, where the task judges spots, to another finding."""
        walk = next((column.walk for column in self.columns if column.walk), None)
        if not walk or self._point is None:
            return
        result, geometry = walk.result, walk.result.geometry
        if TASKS[self.task].by_slice:
            index, axis = geometry.to_index(self._point), result.slice_axis
            stride = max(1, round(STRIDE_MM / geometry.spacing[axis])) if geometry.has_scale else 1
            index[axis] = np.clip(round(index[axis]) + by * stride, 0, geometry.shape[axis] - 1)
            self._point = geometry.to_patient(index)
        elif len(centres := np.array([each.centroid_lps for each in result.findings + result.weaker])):
            self._point = centres[
                (np.linalg.norm(centres - self._point, axis=1).argmin() - by) % len(centres)
            ]
        self.choose(self.methods)

    def change(self, column: Column, key: str, value: float) -> None:
        column.settings = column.settings | {key: value}
        self._update(column)

    def reset(self, column: Column) -> None:
        column.settings = {}
        self._update(column)

    def _update(self, column: Column) -> None:
        if not (document := self._document):
            return
        task, volume, cursor, force, device = (
            self.task,
            document.volume,
            document.cursor,
            self._force,
            self._analysis.device,
        )
        earlier, settings, folder = column.walk, column.settings, self._analysis.model
        folder = folder if column.method == self._analysis.method else None
        has_moved = document.has_moved

        def run(progress: Progress) -> Walk:
            from algorithms.compute import Compute
            from algorithms.pipelines.analysis import load_pipeline
            from algorithms.pipelines.walk import Walk

            if earlier:
                return earlier.with_settings(settings, progress)
            return Walk.of(
                load_pipeline(task, column.method, folder), volume, Compute(device), force, progress
            )

        def ran(walk: Walk) -> None:
            column.walk, findings = walk, walk.result.findings
            if self._point is None:
                # Someone who has not chosen a place is shown the first finding.
                self._point = np.array(findings[0].centroid_lps) if findings and not has_moved else cursor
            point = self._point
            self._jobs.algorithms.submit(
                Job("Drawing", lambda at: walk.steps(point, at), drawn, failed, (column, "walk"), quiet=True)
            )

        def drawn(steps: list[Step]) -> None:
            column.steps = steps
            self.changed.emit()

        def failed(error: Exception) -> None:
            column.problem, column.refused = explain(error, naming=False), isinstance(error, Refused)
            self.changed.emit()

        column.problem = ""
        self._jobs.algorithms.submit(
            Job("Running the pipeline", run, ran, failed, (column, "walk"), quiet=True)
        )
        self.changed.emit()
