"""What every method of every task can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.imaging.volume import Volume
from algorithms.pipelines.model import Model
from algorithms.pipelines.result import Finding, Result
from algorithms.pipelines.stage import THRESHOLD, Stage, run_stages
from algorithms.progress import Progress
from algorithms.training.samples import MarkedScan


@dataclass(frozen=True)
class TrainingOptions:
    seed: int = 0
    iterations: int | None = None
    """Shortens or lengthens training. None is the method's own setting."""
    optimizer: str | None = None
    base: Model | None = None
    """A model to fine-tune."""
    checkpoint: Path | None = None
    """A file in which long training keeps its place."""
    scans: Sequence[MarkedScan] = ()
    """Whole scans, for a method that learns from them what is no lesion."""


@dataclass(frozen=True, eq=False)
class Prediction:
    probabilities: np.ndarray
    mask: np.ndarray | None
    """At the sample's own size."""


class Pipeline(ABC):
    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    @abstractmethod
    def stages(self) -> list[Stage]:
        """From a new study to its `result`."""

    @abstractmethod
    def new_study(self, compute: Compute, volume: Volume, result: Result) -> Any:
        """The state that the stages share: a `Shared` with at least that `result`."""

    def analyze(self, volume: Volume, result: Result, compute: Compute, progress: Progress) -> None:
        """Fill in `result`. Raises Refused for an image that it was not made for, unless `result.forced`."""
        result.seconds = run_stages(self.stages, self.new_study(compute, volume, result), progress)

    def threshold(self, settings: Mapping[str, float]) -> float:
        return settings.get(THRESHOLD.key, self.model.threshold)

    @abstractmethod
    def predict(self, images: Sequence[Volume], compute: Compute, progress: Progress) -> list[Prediction]:
        """Score single images of a data set, through the same stages as a study."""

    def examine(self, volume: Volume, point: np.ndarray, compute: Compute) -> Finding:
        """Outline and classify whatever is at an LPS point. For tasks that judge spots."""
        raise InputError("This model judges whole slices, and can't be pointed at a spot.")

    def along(self, slices: np.ndarray) -> np.ndarray:
        """The probabilities of a stack's slices, in order, once each has been seen beside its neighbours."""
        return slices

    @abstractmethod
    def combine(self, slices: np.ndarray) -> np.ndarray:
        """A study's probabilities, from those of its slices in order, or of its spots."""

    @staticmethod
    @abstractmethod
    def training_slices(volume: Volume, masks: Iterable[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
        """A study and its masks as the images of a data set. Raises Refused as `analyze` does."""
