"""How long work reports where it is, and how it is stopped."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from threading import Event
from typing import TypeVar

T = TypeVar("T")


class Cancelled(BaseException):
    """The user stopped the work. Not an Exception, so that handlers for bad input let it pass."""


@dataclass(frozen=True)
class Progress:
    """A span of one job's progress bar. `listener` gets the stage's name and the whole job's fraction."""

    listener: Callable[[str, float], None] | None = None
    cancelled: Event = field(default_factory=Event)
    stage: str = ""
    start: float = 0.0
    end: float = 1.0

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    def report(self, fraction: float) -> None:
        """Say how much of this span is done. Raises Cancelled once the user has asked to stop."""
        self.check()
        if self.listener:
            self.listener(self.stage, self._overall(fraction))

    def part(self, start: float, end: float, stage: str | None = None) -> Progress:
        """Begin a part of this span, under its own name if it has one."""
        part = replace(self, stage=stage or self.stage, start=self._overall(start), end=self._overall(end))
        part.report(0)
        return part

    def as_one(self) -> Progress:
        """This span, under its own name whatever its parts call themselves."""
        listener, name = self.listener, self.stage
        return replace(self, listener=listener and (lambda _, fraction: listener(name, fraction)))

    def over(self, items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            self.report(done / len(items))
            yield item
        self.report(1)

    def _overall(self, fraction: float) -> float:
        return self.start + (self.end - self.start) * fraction


SILENT = Progress()
