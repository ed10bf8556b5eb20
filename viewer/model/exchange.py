"""Masks, projects, measurements and training data, in and out of the window."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from algorithms.progress import Progress
from viewer.formats.masks.layer import Layer
from viewer.formats.series import Series
from viewer.formats.table import write_table
from viewer.jobs.lanes import Job
from viewer.model.autosave import merge
from viewer.model.document import Document
from viewer.model.editor import Editor
from viewer.model.findings import layers_of
from viewer.model.message import Message
from viewer.model.overlay import preview_of
from viewer.model.reporting import ruled
from viewer.model.stored_work import SUFFIX, Stored, read_work, write_work
from viewer.model.wording import plural
from viewer.model.work import PALETTE, Work
from viewer.reports.report import FIGURES

if TYPE_CHECKING:
    from viewer.formats.masks.read import Imported
    from viewer.model.mask_set import Options


class Exchange:
    def __init__(self, editor: Editor, tell: Callable[[Message], object]) -> None:
        self._editor, self._jobs, self._tell = editor, editor.jobs, tell
        self._projects: dict[str, tuple[Path, object]] = {}
        """By fingerprint, where a series' project was last saved, and that file's stamp."""

    def import_file(self, path: Path) -> None:
        """A mask or a project, onto the active series."""
        if not (document := self._editor.document):
            self._tell(Message("Open the image first, and then its mask.", is_problem=True))
        elif path.suffix.lower() == SUFFIX:
            self._import_project(path, document)
        else:

            def read(progress: Progress) -> Imported:
                from viewer.formats.masks.read import read_mask

                return read_mask(path, document.series, progress)

            self._jobs.tools.submit(
                Job("Importing the mask", read, lambda found: self._offer(found, document))
            )

    def export_mask(self, path: Path, format: str, agreed: Sequence[str] = ()) -> None:
        """Asks first if the format would lose something, or would carry identity, unless that was agreed."""
        if not (document := self._editor.document):
            return
        checked, series, labels = document.work, document.series, list(self._editor.views.settings.labels)
        kept, layers = [each for each in checked.segments if not each.rejected], list[Layer]()

        def check(_: Progress) -> list[str]:
            from viewer.formats.masks.write import MASK_FORMATS, export_cautions

            layers.extend(layers_of(kept, labels, not MASK_FORMATS[format].keeps_overlaps))
            return export_cautions(format, layers, series)

        def write(progress: Progress) -> list[str]:
            from viewer.formats.masks.write import write_mask

            return write_mask(path, format, layers, series, progress)

        def export(cautions: list[str]) -> None:
            if document.work.segments != checked.segments:
                # What was said, and what would be written, is of the segments as they were.
                self.export_mask(path, format, cautions)
            else:
                self.write("Exporting the mask", write, f"Exported {plural(len(kept), 'segment')}.")

        def ask(cautions: list[str]) -> None:
            if set(cautions) <= set(agreed):
                export(cautions)
                return
            choices: dict[str, Callable[[], object]] = {
                "Export": partial(export, cautions),
                "Cancel": partial(self._editor.hint, "The segments were not exported."),
            }
            self._tell(Message(" ".join(["Not exported yet.", *cautions]), choices=choices, about=document))

        self._jobs.exporting.submit(Job("Checking the export", check, ask))

    def own_project(self) -> Path | None:
        """The file that the active series was last saved to, unless it has been changed since."""
        if (document := self._editor.document) and (saved := self._projects.get(document.fingerprint)):
            with suppress(OSError):
                return saved[0] if _stamp(saved[0]) == saved[1] else None
        return None

    def save_project(self, path: Path) -> None:
        if not (document := self._editor.document):
            return
        stored, stamps = Stored(document.fingerprint, document.work), list[object]()
        # Should this write fail, the next one asks for another place.
        self._projects.pop(stored.fingerprint, None)

        def write(_: Progress) -> None:
            write_work(path, stored)
            stamps.append(_stamp(path))

        def saved() -> None:
            self._projects[stored.fingerprint] = path, stamps[0]
            document.note_kept(stored.work)

        self.write(
            "Saving the project", write, "Saved the project. It holds no images and no identity.", saved
        )

    def export_measurements(self, path: Path) -> None:
        if not (document := self._editor.document):
            return
        volume, measurements = document.volume, document.work.measurements
        phase = document.shown_phase + 1
        units = ("mm" if volume.geometry.has_scale else "px", volume.acquisition.units)

        def write(_: Progress) -> None:
            rows = []
            for each in (ruled(measurement, volume) for measurement in measurements):
                values = [round(each.figures[name], 3) if name in each.figures else None for name in FIGURES]
                rows.append(
                    [each.name, each.kind, *values, *units, phase, each.slice, *each.point.round(2).tolist()]
                )
            header = [
                "name",
                "kind",
                *FIGURES,
                "length_unit",
                "value_unit",
                "phase",
                "slice",
                "x_lps",
                "y_lps",
                "z_lps",
            ]
            write_table(path, header, rows)

        self.write("Exporting measurements", write, f"Exported {plural(len(measurements), 'measurement')}.")

    def export_training(self, folder: Path, task: str, series: Sequence[Series]) -> None:
        def write(progress: Progress) -> list[str]:
            from viewer.model.training_data import export_training_data

            return export_training_data(folder, task, series, progress)

        self._write_from_autosaves("Exporting training data", write)

    def export_all(self, folder: Path, options: Options, series: Sequence[Series]) -> None:
        labels = list(self._editor.views.settings.labels)

        def write(progress: Progress) -> list[str]:
            from viewer.model.mask_set import MaskSet

            return MaskSet(folder, options, labels).export(series, progress)

        self._write_from_autosaves("Exporting the masks", write)

    def write(
        self,
        title: str,
        write: Callable[[Progress], list[str] | None],
        success: str,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        def done(notes: list[str] | None) -> None:
            then()
            if notes:
                self._tell(Message(" ".join([success, *notes]).strip(), topic="export"))
            else:
                self._editor.hint(success)

        self._jobs.exporting.submit(Job(title, write, done))

    def _write_from_autosaves(self, title: str, write: Callable[[Progress], list[str]]) -> None:
        """It starts once those that are waiting have been written."""
        self._jobs.saving.submit(
            Job("Saving", lambda _: None, lambda _: self.write(title, write, ""), quiet=True)
        )

    def _import_project(self, path: Path, document: Document) -> None:
        def take(change: Callable[[Work], Work]) -> None:
            document.edit("Open project", change)
            document.select(next((segment.id for segment in document.work.segments), None))
            self._editor.hint(
                f"Opened the project. The series has {plural(len(document.work.segments), 'segment')}."
            )

        def offer(theirs: Work) -> None:
            mine = document.work
            if (mine.segments, mine.measurements) in (((), ()), (theirs.segments, theirs.measurements)):
                take(lambda _: theirs)
                return
            choices: dict[str, Callable[[], object]] = {
                "Keep both": lambda: take(lambda now: merge([Stored("", theirs), Stored("", now)])),
                "Replace mine": lambda: take(lambda _: theirs),
                "Cancel": lambda: None,
            }
            self._tell(
                Message(
                    "This series has work of its own, which differs from the project's.",
                    False,
                    choices,
                    document,
                )
            )

        def read(_: Progress) -> Work:
            return read_work(path, document.fingerprint, document.geometry).work

        self._jobs.tools.submit(Job("Opening the project", read, offer))

    def _offer(self, imported: Imported, document: Document) -> None:
        # The same mask again, as a start-up argument brings it, must not cover what was made of it.
        present = {digest for each in document.work.segments for digest in (each.source, each.voxels.digest)}
        layers = [
            (each.label, each.voxels)
            for each in imported.layers
            if not each.voxels or each.voxels.digest not in present
        ]
        if all(voxels.digest in present for _, voxels in layers):
            self._editor.hint(
                "This mask has been imported already." if imported.layers else "The mask is empty."
            )
            return

        def add() -> None:
            document.show_preview(None)
            self._editor.add(layers, "Import mask", document=document, imported=True)
            self._editor.hint(f"Imported {plural(len(layers), 'segment')}.")

        self._editor.look_at(document, next((voxels for _, voxels in layers if voxels), layers[0][1]))
        if imported.same_grid and not imported.doubtful:
            add()
            if imported.notes:
                self._tell(Message(" ".join(imported.notes)))
            return
        tinted = [
            (voxels, label.colour or PALETTE[n % len(PALETTE)]) for n, (label, voxels) in enumerate(layers)
        ]
        document.show_preview(preview_of(tinted))
        text = " ".join([*imported.notes, "This is a preview. Check that it lies on the right anatomy."])
        self._tell(
            Message(text, False, {"Import": add, "Discard": lambda: document.show_preview(None)}, document)
        )


def _stamp(path: Path) -> object:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
