"""Undo and redo. Neighbouring states share all that an edit left alone, so a step costs its difference."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from viewer.model.work import Work

MEMORY_BYTES = 256 << 20


@dataclass
class Step:
    title: str
    work: Work
    gesture: object = None
    size: int = 0


class History:
    def __init__(self, work: Work, memory: int = MEMORY_BYTES) -> None:
        self.work = work
        self.past: deque[Step] = deque()
        self.future: list[Step] = []
        self._memory, self._used = memory, 0

    def record(self, title: str, work: Work, gesture: object = None) -> None:
        """Edits in a row that name the same gesture are one step."""
        if not self._continues(gesture):
            self._push(Step(title, self.work, gesture))
        self.work = work
        self.future.clear()

    def cancel(self, gesture: object) -> None:
        if self._continues(gesture):
            self.work = self._pop().work

    def undo(self) -> None:
        if self.past:
            step = self._pop()
            self.future.append(Step(step.title, self.work))
            self.work = step.work

    def redo(self) -> None:
        if self.future:
            step = self.future.pop()
            self._push(Step(step.title, self.work))
            self.work = step.work

    def _continues(self, gesture: object) -> bool:
        return gesture is not None and bool(self.past) and self.past[-1].gesture is gesture

    def _push(self, step: Step) -> None:
        # A step's size is known only once it is over, which the next one shows.
        if self.past and not (last := self.past[-1]).size:
            last.size = last.work.bytes_beyond(step.work)
            self._used += last.size
        while self._used > self._memory:
            self._used -= self.past.popleft().size
        self.past.append(step)

    def _pop(self) -> Step:
        self._used -= self.past[-1].size
        return self.past.pop()
