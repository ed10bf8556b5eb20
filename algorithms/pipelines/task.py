"""What the window and the command line know of a task without loading any of its code."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from algorithms.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from algorithms.pipelines.pipeline import Pipeline

Value = TypeVar("Value", float, "np.ndarray")


class Organs(NamedTuple):
    title: str
    outline: str
    """A function, as "module:name", from a volume and a progress to regions by name."""


class Preference(NamedTuple):
    """How well a series suits a task, among those of its study. Higher is better, and 0 is unusable."""

    score: float
    reason: str


@dataclass(frozen=True)
class Method:
    title: str
    about: str
    pipeline: str
    """The class, as "module:name"."""
    lessons: str = ""
    """Likewise, a `Lesson` for each of its stages' keys."""
    training: str = ""
    """Likewise, a function from samples, options, a `Compute` and a progress to a `Model`."""
    is_published: bool = False
    """It follows a paper, so it is never fine-tuned, and the task's experiments are about it."""


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    title: str
    classes: dict[str, str]
    """Names and titles, in the order of every array of probabilities."""
    headline: str
    """The class that says whether there is a lesion. See `suspicion`."""
    methods: dict[str, Method]
    """The default first."""
    modality: str
    window: str
    """The preset in which its findings are seen."""
    blind_spots: str
    """What it does not look for, and what else to know of its answers, as sentences."""
    recognise: str
    """A quick function, as "module:name", that says from 0 to 1 how much a volume looks like its input."""
    exclusive: bool = False
    """Exactly one class holds, and the headline is the one that means no lesion."""
    untyped: str = ""
    """A label that stands for a lesion whose class is unknown."""
    ranked_by: str = ""
    """The class that orders its findings, if their suspicion does not."""
    by_slice: bool = True
    """Whether it judges slices. If not, it judges spots, and a person can point at one."""
    organs: Organs | None = None
    phantom: str = ""
    """A function, as "module:name", that makes an axial study for the demo."""
    concept: tuple[str, str] = ("52988006", "Lesion")
    """What its findings are in DICOM: a SNOMED CT code and its meaning."""
    experiments: str = ""
    """A function, as "module:name", from a `Bench` to its paper's `Comparison`s."""
    prefer: str = ""
    """A function, as "module:name", from an acquisition and its geometry to a `Preference`."""

    @property
    def kinds(self) -> dict[str, str]:
        """The classes that a finding can have."""
        return {
            name: title
            for name, title in self.classes.items()
            if not (self.exclusive and name == self.headline)
        }

    def suspicion(self, probabilities: Mapping[str, Value]) -> Value:
        """That there is a lesion of any kind. It takes labels too."""
        value = probabilities[self.headline]
        return 1 - value if self.exclusive else value

    def suspicions(self, rows: np.ndarray) -> np.ndarray:
        """The same, for an array whose last axis is the classes."""
        return self.suspicion({self.headline: rows[..., list(self.classes).index(self.headline)]})

    def rank(self, probabilities: Mapping[str, float]) -> float:
        return probabilities[self.ranked_by] if self.ranked_by else self.suspicion(probabilities)

    def named(self, probabilities: np.ndarray) -> dict[str, float]:
        return dict(zip(self.classes, probabilities.tolist(), strict=True))

    @property
    def default_method(self) -> str:
        return next(iter(self.methods))

    def pipeline_type(self, method: str) -> type[Pipeline]:
        if method not in self.methods:
            raise InputError(f"{self.title} has no method '{method}'. It has: {', '.join(self.methods)}.")
        return resolve_name(self.methods[method].pipeline)
