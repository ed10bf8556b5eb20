"""Bringing two series of one patient into one space, so that they scroll together."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import permutations
from pathlib import Path
from weakref import WeakKeyDictionary, WeakSet

import msgspec
import numpy as np

from algorithms.progress import Progress
from viewer.formats.folders import private_folder
from viewer.formats.series import Series
from viewer.jobs.lanes import Job
from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.pane import Pane
from viewer.reports.json_file import write_json


@dataclass(frozen=True)
class _Fit:
    matrix: list[list[float]]
    """From the fixed series' LPS to the moving one's."""
    fingerprints: tuple[str, str]
    format: int = 1


class Alignment:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._views, self._jobs = editor, editor.views, editor.jobs
        self._looked_up: WeakKeyDictionary[Document, WeakSet[Document]] = WeakKeyDictionary()
        """For each series, those for which its stored alignment has been looked for."""

    def pair(self) -> tuple[Pane, Pane] | None:
        """The pane to align and the one to align it to. It is the earlier study that is moved."""
        shown = [pane for pane in self._views.panes if pane.document]
        if not (others := [pane for pane in shown if pane.document is not shown[0].document]):
            return None
        other, first = self._views.active if self._views.active in others else others[0], shown[0]
        dates = [pane.document.series.study.date for pane in (first, other) if pane.document]
        return (first, other) if "" < dates[0] < dates[1] else (other, first)

    def align_by_hand(self) -> None:
        """Take the two crosshairs to mark the same anatomy."""
        if (pair := self.pair()) and (moving := pair[0].document) and (fixed := pair[1].document):
            shift = np.eye(4)
            shift[:3, 3] = moving.cursor - fixed.cursor
            self._align(moving, fixed, shift)
            self._editor.hint("The two series now scroll together from here.")

    def align_automatically(self) -> None:
        if not ((pair := self.pair()) and (moving := pair[0].document) and (fixed := pair[1].document)):
            return
        if not (moving.is_open and fixed.is_open):
            self._editor.hint("Aligning can start once both series have been read.")
            return
        volumes = fixed.volume, moving.volume

        def work(progress: Progress) -> np.ndarray:
            from algorithms.imaging.registration import register

            return register(*volumes, progress)

        def done(matrix: np.ndarray) -> None:
            self._align(moving, fixed, matrix)
            self._editor.hint("Aligned. To check it, View > Compare shows one series in place of the other.")

        self._jobs.algorithms.submit(Job("Aligning", work, done, key="align"))

    @property
    def can_undo(self) -> bool:
        return any(document.is_aligned for document in self._views.documents)

    def undo(self) -> None:
        self._erase([_name(*pair) for pair in permutations(self._views.documents, 2)])
        self._views.unalign()

    def restore(self) -> None:
        """Series that were aligned before are so again, once both are in view and read."""
        for moving, fixed in permutations([each for each in self._views.documents if each.is_open], 2):
            if fixed not in (known := self._looked_up.setdefault(moving, WeakSet())):
                known.add(fixed)
                read = partial(_read, _name(moving, fixed), (moving.fingerprint, fixed.fingerprint))
                self._jobs.saving.submit(
                    Job("Aligning", read, partial(self._restored, moving, fixed), quiet=True)
                )

    def forget(self, study: Sequence[Series]) -> None:
        self._erase([f"*{series.key}*" for series in study])

    def _align(self, moving: Document, fixed: Document, matrix: np.ndarray) -> None:
        self._views.settings.link_scrolling = True
        self._views.align(moving, fixed, matrix)
        content = asdict(_Fit(matrix.tolist(), (moving.fingerprint, fixed.fingerprint)))
        name = _name(moving, fixed)
        self._erase([_name(fixed, moving)])
        self._jobs.saving.submit(
            Job("Saving the alignment", lambda _: write_json(_folder() / name, content), quiet=True)
        )

    def _restored(self, moving: Document, fixed: Document, fit: _Fit | None) -> None:
        if fit:
            self._views.align(moving, fixed, np.array(fit.matrix))
            self._editor.hint("Aligned as they were before. View > Compare undoes that.")
        elif moving.space != fixed.space and moving.series.patient.key == fixed.series.patient.key:
            self._editor.hint("These series share no positions. View > Compare aligns them.")

    def _erase(self, patterns: list[str]) -> None:
        def erase(_: Progress) -> None:
            for path in [path for pattern in patterns for path in _folder().glob(pattern)]:
                path.unlink(missing_ok=True)

        self._jobs.saving.submit(Job("Forgetting the alignment", erase, quiet=True))


def _folder() -> Path:
    return private_folder("alignments")


def _name(moving: Document, fixed: Document) -> str:
    return f"{moving.series.key}-{fixed.series.key}.json"


def _read(name: str, fingerprints: tuple[str, str], _: Progress) -> _Fit | None:
    """None unless it is a rigid motion between these very images."""
    with suppress(OSError, ValueError):
        fit = msgspec.json.decode((_folder() / name).read_bytes(), type=_Fit)
        matrix = np.array(fit.matrix).reshape(4, 4)
        is_rigid = np.allclose(matrix[:, :3].T @ matrix[:, :3], np.eye(3), atol=1e-4) and matrix[3, 3] == 1
        return fit if is_rigid and (fit.format, fit.fingerprints) == (1, fingerprints) else None
    return None
