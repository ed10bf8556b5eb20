"""Reports from the window."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from algorithms.progress import Progress
from viewer.jobs.lanes import Job
from viewer.model.analysis import Analysis
from viewer.model.editor import Editor
from viewer.model.exchange import Exchange
from viewer.model.message import Message
from viewer.model.reporting import report_of, write_report
from viewer.reports.report import Report, as_text

if TYPE_CHECKING:
    from viewer.reports.key_images import KeyImage

T = TypeVar("T")


class Reporter:
    def __init__(
        self, editor: Editor, analysis: Analysis, exchange: Exchange, tell: Callable[[Message], object]
    ) -> None:
        self._editor, self._analysis, self._exchange, self._tell = editor, analysis, exchange, tell

    @property
    def has_content(self) -> bool:
        work = self._editor.work
        return bool(work.result(self._analysis.task) or work.segments or work.measurements)

    def copy_text(self, take: Callable[[str], object]) -> None:
        def done(text: str) -> None:
            take(text)
            self._editor.hint("Copied the findings as text, without the patient's details.")

        self._prepare(as_text, done)

    def save(self, path: Path, format: str, shows_no_identity: Callable[[Sequence[KeyImage]], bool]) -> None:
        """Asks first if the file would carry identity that the user has not chosen to put there."""
        document, checked = self._editor.document, self._editor.work

        def prepare(report: Report) -> tuple[Report, list[KeyImage], list[str]]:
            from viewer.formats.masks.dicom.origin import Origin
            from viewer.reports.key_images import key_images

            cautions = Origin.for_export(report.series).cautions() if format == "dicom" else []
            return report, key_images(report) if format.endswith("pdf") else [], cautions

        def write(report: Report, images: list[KeyImage], cautions: list[str]) -> None:
            if cautions and document and document.work is not checked:
                # The question was asked of the work as it was.
                self.save(path, format, shows_no_identity)
                return

            def work(_: Progress) -> list[str]:
                return [note for note in write_report(path, format, report, images) if note not in cautions]

            self._exchange.write("Saving the report", work, "Saved the report.")

        def ask(prepared: tuple[Report, list[KeyImage], list[str]]) -> None:
            report, images, cautions = prepared
            if format == "pdf" and report.volume.acquisition.may_show_text and not shows_no_identity(images):
                images = []
            if cautions:
                choices: dict[str, Callable[[], object]] = {
                    "Save": partial(write, report, images, cautions),
                    "Cancel": lambda: None,
                }
                self._tell(Message(" ".join(cautions), choices=choices, about=document))
            else:
                write(report, images, cautions)

        self._prepare(prepare, ask)

    def _prepare(self, use: Callable[[Report], T], done: Callable[[T], object]) -> None:
        if not (document := self._editor.document):
            return
        task, result = self._analysis.task, document.work.result(self._analysis.task)
        # A window that nobody chose gives way to the task's.
        window = None if document.window == document.first_window else document.window
        inputs = document.series, document.volume, document.work, task, window
        stale = bool(result and self._analysis.is_stale(result.task, result.method, result.model))
        self._editor.jobs.exporting.submit(
            Job("Preparing the report", lambda progress: use(report_of(*inputs, stale, progress)), done)
        )
