"""Running models from the window."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from psygnal import Signal

from algorithms.errors import InputError, Refused
from algorithms.imaging.volume import Volume
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.imaging.windows import PRESETS
from algorithms.pipelines.registry import TASKS, model_id, propose_task
from algorithms.progress import Progress
from viewer.formats.masks.layer import Label
from viewer.formats.series import Series
from viewer.jobs.lanes import Job
from viewer.jobs.triage import Choice, lie_apart, preference
from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.findings import (
    SAME_FINDING_DICE,
    dice,
    proposal_of,
    with_cutoff,
    with_finding,
    with_run,
    work_of,
)
from viewer.model.message import Message
from viewer.model.settings import OwnModel
from viewer.model.work import Proposal, Work


class Analysis:
    chosen = Signal()
    """The user's own models, which the settings hold, have changed."""

    def __init__(self, editor: Editor, device: str, tell: Callable[[Message], object]) -> None:
        self._editor, self._views, self._jobs, self._tell = editor, editor.views, editor.jobs, tell
        self.device = device
        self._last_task = next(iter(TASKS))
        self._methods: dict[str, str | None] = {}
        self._own = editor.views.settings.models
        self._ids = cache(model_id)
        for task, own in list(self._own.items()):
            if task not in TASKS or own.method not in TASKS[task].methods:
                del self._own[task]
            elif own.in_use and not self._ids(task, own.method, Path(own.folder)):
                self._own[task] = replace(own, in_use=False)
                text = f"Your {task} model is no longer in {own.folder}, so Analyze uses the included one."
                self._jobs.post(partial(tell, Message(text)))

    @property
    def task(self) -> str:
        return self.task_of(self._views.document)

    @property
    def method(self) -> str | None:
        return self.choice(self.task).method

    @property
    def model(self) -> Path | None:
        return self.choice(self.task).folder

    def choice(self, task: str) -> Choice:
        own = self._own.get(task)
        return Choice(own.method, Path(own.folder)) if own and own.in_use else Choice(self._methods.get(task))

    @property
    def own_model(self) -> Path | None:
        """For the active task, whether or not it is in use."""
        return Path(own.folder) if (own := self._own.get(self.task)) else None

    def is_stale(self, task: str, method: str, model: str) -> bool:
        """Whether a result is from another model than the user's own or, without one, than its method's."""
        return bool(model) and model != self._ids(task, method, self.choice(task).folder)

    def task_of(self, document: Document | None) -> str:
        """The one chosen for a series; else the one last run on it; else the one that suits it."""
        if not document:
            return self._last_task
        if document.task or document.work.results:
            return document.task or document.work.results[-1].task
        # It is proposed from the first image, and again when all has been read.
        if document.is_open not in document.proposed_tasks:
            document.proposed_tasks[document.is_open] = propose_task(document.volume)
        return document.proposed_tasks[document.is_open] or self._last_task

    def choose_task(self, task: str) -> None:
        self._last_task = task
        if document := self._views.document:
            document.task = task
        self._views.changed.emit()

    def choose_method(self, method: str | None) -> None:
        self._methods[self.task] = method
        if own := self._own.get(self.task):
            self._own[self.task] = replace(own, in_use=False)
            self.chosen.emit()

    def better_series(self, study: list[Series]) -> tuple[Series, str] | None:
        """Another of the study that suits the task clearly better than the active one, and why."""
        if not (document := self._views.document):
            return None
        own = document.series
        # One CT study may hold a head and a chest, and no header tells them apart.
        rivals = [
            each
            for each in study
            if each.modality != "CT"
            or (
                each.geometry.frame_of_reference == own.geometry.frame_of_reference
                and not lie_apart(each.geometry, own.geometry)
            )
        ]
        rated = {each: preference(self.task, each) for each in (own, *rivals)}
        best = max(rated, key=rated.__getitem__)
        return (best, rated[best].reason) if int(rated[best].score) > max(1, int(rated[own].score)) else None

    def job(self, document: Document) -> Job | None:
        return self._jobs.find((document, "analyze", self.task))

    def run(self, force: bool = False) -> None:
        """On the active series, whichever is active by the time that it ends."""
        document, task, method, model = self._editor.document, self.task, self.method, self.model
        if not document or self.job(document):
            return
        volume, cursor, device = document.volume, document.cursor, self.device

        def work(progress: Progress) -> Work:
            from algorithms.pipelines.analysis import analyze

            return work_of(
                analyze(task, volume, method, model=model, device=device, force=force, progress=progress)
            )

        def done(run: Work) -> None:
            listed = self._views.settings.labels
            document.edit("Analyze", lambda now: with_run(now, run, listed))
            if document.cursor is cursor:
                self.show_first_finding(document)

        def failed(error: Exception) -> None:
            document.refusals[task] = error
            if not isinstance(error, Refused):
                self._tell(Message.of(error, "The analysis failed."))

        document.refusals.pop(task, None)
        self._jobs.algorithms.submit(Job(TASKS[task].title, work, done, failed, (document, "analyze", task)))

    def show_first_finding(self, document: Document) -> None:
        """Someone who has moved on, or is drawing, keeps their place and their segment."""
        task = self.task_of(document)
        first = next((segment for segment in document.work.findings(task) if segment.undecided), None)
        if first and document is self._editor.document and self._editor.segment in (None, first):
            self._editor.jump(first.id)
            if (preset := PRESETS.get(TASKS[task].window)) and document.window == document.first_window:
                self._views.set_window(self._views.active, preset)

    def set_cutoff(self, cutoff: float, gesture: object = None) -> None:
        """Show the candidates of the last run from this probability up."""
        if document := self._editor.document:
            task, listed = self.task, self._views.settings.labels
            document.edit(
                "Change the sensitivity", lambda work: with_cutoff(work, task, cutoff, listed), gesture
            )

    def examine(self, point: np.ndarray) -> None:
        """Have the model outline and classify a spot."""
        if not (document := self._editor.document):
            return
        task, method, model, volume, device = self.task, self.method, self.model, document.volume, self.device

        def work(_: Progress) -> Proposal:
            from algorithms.compute import Compute
            from algorithms.pipelines.analysis import load_pipeline

            pipeline = load_pipeline(task, method, model)
            return proposal_of(pipeline.examine(volume, point, Compute(device)), task, pipeline.model.id)

        def done(proposal: Proposal) -> None:
            earlier = document.work.findings(task)
            if same := next(
                (s for s in earlier if dice(s.voxels, proposal.voxels) >= SAME_FINDING_DICE), None
            ):
                document.select(same.id)
                self._editor.hint(f"This is {same.name}, which is listed already.")
                return
            added = with_finding(document.work, proposal, self._views.settings.labels)
            # A person asked for it, so neither another run nor the slider takes it away.
            document.selected = added.segments[-1].id
            document.edit(
                "Examine a spot", lambda _: added.with_segments(replace(added.segments[-1], touched=True))
            )

        self._jobs.algorithms.submit(
            Job("Examining the spot", work, done, self._declined, (document, "examine"))
        )

    def segment_organs(self) -> None:
        if not ((document := self._editor.document) and (organs := TASKS[self.task].organs)):
            return
        volume = document.volume

        def work(progress: Progress) -> list[tuple[Label | None, VoxelSet]]:
            regions = resolve_name(organs.outline)(volume, progress)
            return [(Label(name, 0), VoxelSet.of(region)) for name, region in regions.items()]

        def done(layers: list[tuple[Label | None, VoxelSet]]) -> None:
            names = {segment.name for segment in document.work.segments}
            if new := [(label, voxels) for label, voxels in layers if label and label.name not in names]:
                self._editor.add(new, organs.title, document=document)
            else:
                self._editor.hint("They are among the segments already. Delete those to make them anew.")

        self._jobs.algorithms.submit(Job(organs.title, work, done, self._declined, (document, "organs")))

    def _declined(self, error: Exception) -> None:
        self._tell(Message.of(error, is_problem=not isinstance(error, InputError)))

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

    def load_model(self, folder: Path) -> None:
        """Use a folder that `tomolens train` wrote, once it has proved to load."""

        def load(_: Progress) -> tuple[str, str]:
            from algorithms.pipelines.analysis import load_pipeline
            from algorithms.pipelines.model import Model

            model = load_pipeline(Model.read(folder).task, model=folder).model
            return model.task, model.method

        def use(kind: tuple[str, str]) -> None:
            self._own[kind[0]] = OwnModel(str(folder.resolve()), kind[1])
            self._ids.cache_clear()
            self.choose_task(kind[0])
            self.chosen.emit()
            self._editor.hint("Analyze now uses your model.")

        self._jobs.algorithms.submit(Job("Loading the model", load, use))

    def go_to_worst(self) -> None:
        if (
            (document := self._editor.document)
            and (result := document.work.result(self.task))
            and result.slices
        ):
            worst = max(result.slices, key=lambda each: TASKS[result.task].suspicion(each.probabilities))
            self._views.jump(document, np.array(worst.center_lps))
