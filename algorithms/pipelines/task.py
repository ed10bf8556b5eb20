"""What the window and the command line know of a task without loading any of its code."""

from __future__ import annotations

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from algorithms.errors import InputError

if TYPE_CHECKING:
    from algorithms.pipelines.pipeline import Pipeline


@dataclass(frozen=True)
class Method:
    title: str
    about: str
    pipeline: str
    """The class, as "module:name"."""


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    title: str
    classes: dict[str, str]
    """Names and titles, in the order of every array of probabilities."""
    headline: str
    """The class whose probability is the study's suspicion."""
    methods: dict[str, Method]
    """The default first."""
    modality: str
    window: str
    """The preset in which its findings are seen."""
    blind_spots: str
    """What it does not look for, as a sentence."""

    @property
    def default_method(self) -> str:
        return next(iter(self.methods))

    def pipeline_type(self, method: str) -> type[Pipeline]:
        if method not in self.methods:
            raise InputError(f"{self.title} has no method '{method}'. It has: {', '.join(self.methods)}.")
        return resolve_name(self.methods[method].pipeline)
