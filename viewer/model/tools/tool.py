"""The interface of a tool."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from psygnal import Signal

from viewer.model.editor import Editor
from viewer.model.pane import Pane

# Screen pixels: how near counts as on something, and how far counts as a drag.
REACH, SLOP = 8, 3


@dataclass(frozen=True, eq=False)
class Pointer:
    pane: Pane
    place: np.ndarray
    """(x, y) in the pane."""
    ctrl: bool = False

    @property
    def point(self) -> np.ndarray:
        return self.pane.to_patient(self.place)

    @property
    def voxel(self) -> tuple[int, int, int] | None:
        return self.pane.cut.geometry.voxel_at(self.point)

    def is_near(self, point: np.ndarray) -> bool:
        return bool(np.linalg.norm(self.pane.to_screen(point) - self.place) <= REACH)


class Sketch(NamedTuple):
    """A line that a tool draws while it works."""

    points: np.ndarray
    dashed: bool = False


class Tool:
    changed = Signal()
    """Its options or its sketch."""
    finished = Signal()
    """It has done its job, and can be put down."""

    hint = ""
    edits = True

    def __init__(self, editor: Editor) -> None:
        self.editor, self.views = editor, editor.views
        self.start: Pointer | None = None
        """Where the button went down, while it is down."""
        self.last: Pointer | None = None
        """Where the pointer is, while it is over a pane."""
        self.dragged = False

    def press(self, pointer: Pointer) -> None:
        if self.edits and not (self.editor.document and pointer.pane.is_drawable):
            self.editor.hint("Editing can start once the whole series has been read.")
            return
        self.start = self.last = pointer
        self.dragged = False
        self.pressed(pointer)

    def move(self, pointer: Pointer | None) -> None:
        if pointer and self.start and self.last:
            self.dragged |= bool(np.abs(pointer.place - self.start.place).max() > SLOP)
            self.moved(pointer, self.last)
        self.last = pointer or (self.last if self.start else None)

    def release_all(self) -> None:
        """The button came up, or the gesture has to end where it is."""
        if self.start and self.last:
            self.released(self.last)
        self.start = None

    def pressed(self, pointer: Pointer) -> None: ...

    def moved(self, pointer: Pointer, before: Pointer) -> None:
        """With the button down."""

    def released(self, pointer: Pointer) -> None: ...

    def double_click(self, pointer: Pointer) -> bool:
        """False leaves it to the window, which maximises the pane."""
        self.press(pointer)
        return True

    def confirm(self) -> None:
        """Enter."""

    def abandon(self) -> bool:
        """Drop what is half done. False if there was nothing."""
        return False

    def retract(self) -> bool:
        """Take back the last point of what is half done. False if there was none."""
        return False

    def interrupt(self) -> None:
        """A pane is about to show another plane, on which nothing that has been begun could go on."""
        self.release_all()
        self.abandon()

    def enter(self) -> None:
        """It was chosen, or another series became active."""

    def leave(self) -> None:
        self.release_all()
        self.abandon()
        self.last = None

    def cursor_moved(self) -> None: ...

    def sketches(self, pane: Pane) -> list[Sketch]:
        return []
