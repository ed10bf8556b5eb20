"""Which series go into which panes, when something is opened or the user moves on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from psygnal import Signal

from algorithms.progress import Progress
from viewer.formats.choose import why_empty
from viewer.formats.series import Found, Series
from viewer.jobs.lanes import Job
from viewer.model.editor import Editor
from viewer.model.exchange import Exchange
from viewer.model.library import Library
from viewer.model.message import Message
from viewer.model.shelf import Shelf
from viewer.model.stored_work import SUFFIX
from viewer.model.views import Layout
from viewer.model.wording import plural
from viewer.model.work import State


class Navigator:
    rearranged = Signal()
    """The user has chosen a layout, which the settings now hold."""

    def __init__(
        self,
        editor: Editor,
        library: Library,
        shelf: Shelf,
        exchange: Exchange,
        tell: Callable[[Message], object],
    ) -> None:
        self._editor, self._views, self._jobs = editor, editor.views, editor.jobs
        self._library, self._shelf, self._exchange, self._tell = library, shelf, exchange, tell
        self._compared: list[Series] = []
        """What stood side by side before a look at one of them alone."""

    def open(self, paths: Sequence[Path], add: bool = False) -> None:
        """Images are listed and the first is shown. Masks and projects among the paths go onto it."""
        projects = [path for path in paths if path.suffix.lower() == SUFFIX]
        if not (others := [path for path in paths if path not in projects]):
            for path in projects:
                self._exchange.import_file(path)
            return

        def listed(found: Found) -> None:
            masks = projects + [
                mask.path for mask in found.masks if any(_same(mask.path, path) for path in others)
            ]
            images = [
                series for series in found.series if not any(_same(series.files[0], mask) for mask in masks)
            ]
            onto_current = bool(masks and self._views.document and not images)
            if not onto_current and not images:
                images, masks = found.series, projects
            if images:
                self._show_listed(images, found, add)
            elif not onto_current:
                self._tell(Message.of(why_empty(found, others[0])))
                return
            for mask in masks:
                self._shelf.when_editable(partial(self._exchange.import_file, mask))

        self._library.scan(others, add, listed)

    def open_mask(self, path: Path) -> None:
        """One that was found in the folder goes onto the series that it fits, and not whichever is open."""
        listed = list(self._library.series)

        def find(_: Progress) -> list[Series]:
            from viewer.formats.masks.choose import series_meant

            return series_meant(path, listed)

        def found(meant: list[Series]) -> None:
            if len(meant) == 1:
                self._shelf.show(meant[0])
            self._shelf.when_editable(partial(self._exchange.import_file, path))

        self._jobs.tools.submit(Job("Importing the mask", find, found))

    def show_beside(self, series: Series) -> None:
        if self._views.layout in (Layout.ONE, Layout.PLANES):
            self._views.set_layout(Layout.PAIR)
        others = [pane for pane in self._views.panes if pane is not self._views.active]
        self._shelf.show(series, next((pane for pane in others if not pane.document), others[-1]))

    def show_study(self, study: Sequence[Series], keep_layout: bool = False) -> None:
        series = self._library.worklist.main_series(study)
        if keep_layout:
            self._shelf.show(series, next((pane for pane in self._views.panes if not pane.document), None))
            return
        remembered = self._views.settings.layouts.get(_kind(series))
        for pane in self._views.all_panes:
            self._jobs.cancel((pane, "open"))
        for document in self._views.documents:
            self._jobs.cancel((document, "load"))
            self._views.remove(document)
        self._views.set_layout(next((each for each in Layout if each == remembered), Layout.ONE))
        self._views.activate(self._views.panes[0])
        self._shelf.show(series)
        self._fill_panes(series)

    def finish_study(self) -> None:
        if undecided := [finding for finding in self._editor.work.findings() if finding.undecided]:
            self._editor.jump(undecided[0].id)
            self._editor.hint(
                f"{plural(len(undecided), 'finding')} to accept or reject before this study is done."
            )
        else:
            self._editor.set_state(State.DONE)
            self.step_study(1)

    def step_series(self, by: int) -> None:
        if self._views.document:
            series = self._library.study_of(self._views.document.series)
            self._step([[each] for each in series], by, "series of this study")

    def step_study(self, by: int) -> None:
        self._step(self._library.studies(), by, "study")

    def set_layout(self, layout: Layout) -> None:
        if len(self._views.documents) > 1:
            self._compared = [document.series for document in self._views.documents]
        self._views.set_layout(layout)
        if self._views.document:
            self._views.settings.layouts[_kind(self._views.document.series)] = layout
            self._fill_panes(self._views.document.series)
            self.rearranged.emit()

    def _show_listed(self, images: Sequence[Series], found: Found, add: bool) -> None:
        by_key = {series.key: series for series in images}
        chosen = [
            p
            for p in self._views.panes
            if p.document and p.document.provisional and p.document.series.key in by_key
        ]
        for pane in chosen:
            if pane.document and (whole := by_key.get(pane.document.series.key)):
                self._shelf.show(whole, pane)
        if not chosen:
            self.show_study(
                self._library.worklist.next_to_read(images),
                keep_layout=add and self._views.document is not None,
            )
        if found.skipped:
            self._editor.hint(
                f"{plural(len(found.skipped), 'file')} could not be used. The study list says why."
            )

    def _fill_panes(self, series: Series) -> None:
        """Empty panes get the study's other series, and then the same patient's other studies."""
        if self._views.layout not in (Layout.PAIR, Layout.GRID):
            return
        shown = {series.key, *(document.series.key for document in self._views.documents)}
        others = [
            s
            for s in self._library.series
            if s.patient.key == series.patient.key and not s.auxiliary and s.key not in shown
        ]
        others.sort(key=lambda other: other.study.date, reverse=True)
        others.sort(key=lambda other: other.study.key != series.study.key)
        if series in self._compared:
            others = [
                *dict.fromkeys(
                    [s for s in self._compared if s.key not in shown and s in self._library.series] + others
                )
            ]
        empty = [
            pane for pane in self._views.panes if not pane.document and not self._jobs.find((pane, "open"))
        ]
        for pane, other in zip(empty, others, strict=False):
            self._shelf.show(other, pane)

    def _step(self, groups: list[list[Series]], by: int, what: str) -> None:
        key = self._views.document.series.key if self._views.document else None
        here = next((n for n, group in enumerate(groups) if any(series.key == key for series in group)), -1)
        if not 0 <= here + by < len(groups):
            self._editor.hint(f"This is the {'last' if by > 0 else 'first'} {what}.")
        elif what == "study":
            self.show_study(groups[here + by])
        else:
            self._shelf.show(groups[here + by][0])


def _kind(series: Series) -> str:
    return f"{series.modality} {series.acquisition.body_part} {'stack' if series.slices > 1 else 'image'}"


def _same(first: Path, second: Path) -> bool:
    return first.resolve() == second.resolve()
