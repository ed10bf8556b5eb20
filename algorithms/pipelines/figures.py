"""What a stage can hand back to show its work. These are data: the window draws them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from algorithms.pipelines.stage import Parameter


class Tone(StrEnum):
    FOUND = "found"
    KEPT = "kept"
    DROPPED = "dropped"
    FIRST = "first"
    SECOND = "second"


@dataclass(frozen=True, eq=False)
class Picture:
    title: str
    image: np.ndarray
    """Of square pixels."""
    limits: tuple[float, float] | None = None
    """The values of black and white. By default, the image's own."""
    masks: Sequence[tuple[np.ndarray, Tone]] = ()
    heat: np.ndarray | None = None
    """From 0 to 1, at any size, over the whole image."""
    rings: Sequence[tuple[float, float, float, Tone]] = ()
    """Row, column and radius."""
    strokes: np.ndarray | None = None
    """(n, 2, 2) rows and columns."""


@dataclass(frozen=True, eq=False)
class Curves:
    title: str
    across: str
    x: np.ndarray
    lines: Mapping[str, np.ndarray]
    mark: float | None = None
    """An x to point out."""
    limits: tuple[float, float] | None = None
    """By default, the values' own."""


@dataclass(frozen=True, eq=False)
class Bars:
    title: str
    values: Mapping[str, float]
    are_shares: bool = True


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Figure = Picture | Curves | Bars | Table


class View(NamedTuple):
    """What a lesson may look at."""

    pipeline: Any
    before: Any
    """The pipeline's state as the stage found it."""
    after: Any
    point: np.ndarray
    """In LPS: the slice or finding that is wanted."""


class Lesson(NamedTuple):
    about: str
    show: Callable[[View], list[Figure]]
    parameters: tuple[Parameter, ...] = ()


def tiled(images: Sequence[np.ndarray] | np.ndarray, columns: int) -> np.ndarray:
    """Images from 0 to 1, with a grey line between them."""
    tiles = [np.pad(each, ((0, 1), (0, 1)), constant_values=0.3) for each in images]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])[
        :-1, :-1
    ]
