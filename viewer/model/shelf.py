"""The series that are in memory: putting one into a pane, and letting go of those that nobody looks at."""

from __future__ import annotations

from collections.abc import Callable

from psygnal import Signal

from viewer.formats.series import Loading, Series
from viewer.jobs.lanes import Job
from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.library import Library
from viewer.model.pane import Pane
from viewer.model.views import Layout

SPARE_BYTES = 512 << 20
SPARE_SERIES = 6


class Shelf:
    adopted = Signal(Document)

    def __init__(self, editor: Editor, library: Library) -> None:
        self._editor, self._views, self._jobs, self._library = editor, editor.views, editor.jobs, library
        self.documents: dict[str, Document] = {}
        """By series key, the most recently shown last."""
        self._when_editable: list[Callable[[], object]] = []

    def show(self, series: Series, pane: Pane | None = None) -> None:
        pane = pane or self._views.active
        if (known := self.documents.get(series.key)) and _still_serves(known, series):
            self._jobs.cancel((pane, "open"))
            known.series = series
            known.load()
            self._put(known, pane)
            return

        def begun(loading: Loading) -> None:
            self._put(self._adopt(Document(series, loading, self._jobs)), pane)

        # The series that is leaving the pane must not hold up the one that is wanted.
        if pane.document and self._views.layout in (Layout.ONE, Layout.PLANES):
            self._jobs.cancel((pane.document, "load"))
        self._jobs.reading.submit(
            Job("Opening the series", lambda _: series.begin(), begun, key=(pane, "open"))
        )

    def when_editable(self, call: Callable[[], object]) -> None:
        """Once the series that is being opened has been read. Never, if none opens."""
        self._when_editable.append(call)
        self._jobs.announce()

    @property
    def is_opening(self) -> bool:
        return any(job.lane is self._jobs.reading or job.key == "scan" for job in self._jobs.active)

    def tidy(self) -> None:
        """When nothing is being opened."""
        for document in self.documents.values():
            document.provisional &= self._library.is_partial(document.series)
        self._evict()

    def call_waiting(self) -> None:
        waiting, self._when_editable = self._when_editable, []
        for call in waiting if self._editor.document else []:
            call()

    def remove(self, series: Series) -> None:
        if document := self.documents.get(series.key):
            self._views.remove(document)
            self._drop(document)

    def _adopt(self, document: Document) -> Document:
        self.remove(document.series)
        document.provisional = self._library.is_partial(document.series)
        self.adopted.emit(document)
        return document

    def _put(self, document: Document, pane: Pane) -> None:
        self.documents.pop(document.series.key, None)
        self.documents[document.series.key] = document
        self._views.show(document, pane if pane in self._views.panes else None)

    def _drop(self, document: Document) -> None:
        document.close()
        del self.documents[document.series.key]

    def _evict(self) -> None:
        """A few series stay in memory, with their undo history, for going back and forth."""
        busy = {job.key[0] for job in self._jobs.active if isinstance(job.key, tuple)}
        idle = [
            d
            for d in self.documents.values()
            if d not in self._views.documents and d not in busy and d.is_saved
        ]
        while (
            len(idle) > SPARE_SERIES or sum(document.volume.voxels.nbytes for document in idle) > SPARE_BYTES
        ):
            self._drop(idle.pop(0))


def _still_serves(document: Document, series: Series) -> bool:
    """Files that have been listed again may have changed, and are read again, unless that would lose work."""
    old = document.series
    was_whole = document.provisional and (old.slices, old.phases) == (series.slices, series.phases)
    return old is series or was_whole or not document.is_saved
