"""A pipeline is a list of named stages. The progress bar and the timings both come from that list."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Generic, TypeVar

from algorithms.progress import Progress

if TYPE_CHECKING:
    from algorithms.compute import Compute

State = TypeVar("State")


@dataclass(frozen=True)
class Parameter:
    """A setting that the pipeline view may change. An ordinary analysis always has the usual value."""

    key: str
    title: str
    usual: float
    low: float
    high: float
    step: float
    shapes_training: bool = False

    def of(self, settings: Mapping[str, float]) -> float:
        return settings.get(self.key, self.usual)


THRESHOLD = Parameter("threshold", "Threshold", 0, 0.02, 0.98, 0.05)
"""Its usual value is each model's own."""


@dataclass
class Shared:
    """What the state of any pipeline begins with."""

    compute: Compute
    settings: Mapping[str, float] = field(default_factory=dict, init=False)
    """The parameters that differ from the usual."""


@dataclass(frozen=True)
class Stage(Generic[State]):
    key: str
    title: str
    run: Callable[[State, Progress], None]
    """Reads what earlier stages left in the state, and sets its own. It changes no array in place."""
    effort: float = 1.0
    """Its share of the progress bar, relative to the other stages."""


def run_stages(stages: Sequence[Stage[State]], state: State, progress: Progress) -> dict[str, float]:
    """Returns the seconds that each stage took."""
    total, done, seconds = sum(stage.effort for stage in stages), 0.0, {}
    for stage in stages:
        started = perf_counter()
        stage.run(state, progress.part(done / total, (done + stage.effort) / total, stage.title))
        seconds[stage.key] = perf_counter() - started
        done += stage.effort
    progress.report(1)
    return seconds
