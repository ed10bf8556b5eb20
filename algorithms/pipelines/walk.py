"""A run that keeps its state after every stage, to be shown, and to be run again from any of them."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from algorithms.compute import Compute
from algorithms.imaging.volume import Volume
from algorithms.pipelines.figures import Figure, Lesson, View
from algorithms.pipelines.pipeline import Pipeline
from algorithms.pipelines.registry import find_task
from algorithms.pipelines.reproduced import in_brief, shipped_tables
from algorithms.pipelines.result import Result
from algorithms.pipelines.stage import Parameter, run_stages
from algorithms.progress import Progress

CLAIMS = (
    "These figures are from unseen patients in public data, and not from this study. ▲ and ▼ mark an AUC "
    "clearly above or below the paper's own choice. Our data is smaller, so it can refute no claim."
)


@dataclass(frozen=True, eq=False)
class Step:
    title: str
    about: str
    seconds: float | None
    figures: list[Figure]
    parameters: list[tuple[Parameter, float]]
    notes: list[str]
    """Of each setting, here or earlier, that differs from what the classifier was trained with."""


@dataclass(frozen=True, eq=False)
class Walk:
    """It has states and a result of its own, so nothing here reaches an ordinary analysis."""

    pipeline: Pipeline
    states: tuple[Any, ...]
    """Before the first stage, and after each."""
    seconds: tuple[float, ...] = ()

    @classmethod
    def of(
        cls, pipeline: Pipeline, volume: Volume, compute: Compute, force: bool, progress: Progress
    ) -> Walk:
        model = pipeline.model
        result = Result(model.task, model.method, volume.geometry, "", model=model.id, forced=force)
        return cls(pipeline, (pipeline.new_study(compute, volume, result),)).again(0, {}, progress)

    @property
    def result(self) -> Result:
        return self.states[-1].result

    @property
    def settings(self) -> Mapping[str, float]:
        return self.states[-1].settings

    def with_settings(self, settings: Mapping[str, float], progress: Progress) -> Walk:
        """From the first stage that one of them changes."""
        changed = (
            number
            for number, lesson in enumerate(self._lessons)
            if any(settings.get(each.key) != self.settings.get(each.key) for each in lesson.parameters)
        )
        first = next(changed, None)
        return self if first is None else self.again(first, settings, progress)

    def again(self, first: int, settings: Mapping[str, float], progress: Progress) -> Walk:
        stages, states, seconds = (
            self.pipeline.stages[first:],
            list(self.states[: first + 1]),
            list(self.seconds[:first]),
        )
        for number, stage in enumerate(stages):
            # A stage replaces fields and changes none in place, but for the result's.
            state = copy.copy(states[-1])
            state.settings, state.result = (
                settings,
                replace(state.result, warnings=list(state.result.warnings)),
            )
            seconds += run_stages(
                [stage], state, progress.part(number / len(stages), (number + 1) / len(stages))
            ).values()
            states.append(state)
        return Walk(self.pipeline, tuple(states), tuple(seconds))

    def steps(self, point: np.ndarray, progress: Progress) -> list[Step]:
        steps, notes = [], list[str]()
        for number, (stage, lesson) in enumerate(zip(self.pipeline.stages, self._lessons, strict=True)):
            progress.check()
            parameters = [
                each if each.usual else replace(each, usual=self.pipeline.model.threshold)
                for each in lesson.parameters
            ]
            values = [(each, each.of(self.settings)) for each in parameters]
            notes = notes + [
                f"{each.title} is {value:g}, and the classifier was trained with {each.usual:g}."
                for each, value in values
                if each.shapes_training and value != each.usual
            ]
            figures = lesson.show(View(self.pipeline, self.states[number], self.states[number + 1], point))
            steps.append(Step(stage.title, lesson.about, self.seconds[number], figures, values, notes))
        return steps + self._claims()

    def _claims(self) -> list[Step]:
        model = self.pipeline.model
        tables = (
            shipped_tables(model.task) if find_task(model.task).methods[model.method].is_published else []
        )
        shown: list[Figure] = [
            in_brief(each["title"], each["rows"]) for each in tables if each["is_headline"]
        ]
        return [Step("The paper's tables, rerun", CLAIMS, None, shown, [], [])] * bool(shown)

    @property
    def _lessons(self) -> list[Lesson]:
        model = self.pipeline.model
        named = find_task(model.task).methods[model.method].lessons
        lessons = resolve_name(named) if named else {}
        return [lessons.get(stage.key, Lesson("", lambda _: [])) for stage in self.pipeline.stages]
