"""Gathering DICOM headers, as a scan reads them, into series, masks and skipped files."""

from __future__ import annotations

from dataclasses import replace

from algorithms.errors import InputError
from viewer.formats.dicom.acquisition import sop_class
from viewer.formats.dicom.attributes import Identity, code
from viewer.formats.dicom.elements import UNDEFINED
from viewer.formats.dicom.frames import Frame, frames_of, is_short
from viewer.formats.dicom.header import Header, clean
from viewer.formats.dicom.series import series_of
from viewer.formats.dicom.stacks import stacks_of
from viewer.formats.series import Found, MaskFile, Series
from viewer.formats.sources import Skipped, Source, reason_for

_DIRECTORY = "1.2.840.10008.1.3.10"
_MASK_CLASSES = {
    "1.2.840.10008.5.1.4.1.1.66.4": "SEG",
    "1.2.840.10008.5.1.4.1.1.66.7": "SEG",
    "1.2.840.10008.5.1.4.1.1.481.3": "RTSTRUCT",
}
_CUT_OFF = "The file is cut off: it holds fewer pixels than its header describes."


class DicomCollection:
    def __init__(self) -> None:
        self._frames: dict[tuple[Identity, str], list[Frame]] = {}
        self._assembled: dict[tuple[Identity, str], tuple[int, Found]] = {}
        self._others = Found()
        self._damaged: dict[str, list[str]] = {}

    def note_damaged(self, source: Source) -> None:
        """A file too damaged to say whose it is, which may be a slice of a series beside it."""
        self._damaged.setdefault(source.folder, []).append(_kind_of_name(source.name))

    def add(self, source: Source, header: Header) -> None:
        """Raises InputError if the file is of no use."""
        values = header.values
        if not header.pixel_tag or clean(values.get("Modality", b"SEG")) == b"SEG":
            kind, modality = sop_class(values), code(values, "Modality")
            if mask := _MASK_CLASSES.get(kind) or (modality in ("SEG", "RTSTRUCT") and modality):
                self._others.masks.append(MaskFile(source.path, mask))
                return
            if kind == _DIRECTORY:
                return
            if not header.pixel_tag:
                from pydicom import uid

                name = uid.UID(kind).name
                if kind and "Image Storage" not in name:
                    raise InputError(f"It is a DICOM object with no image ({name.removesuffix(' Storage')}).")
        try:
            if not header.pixel_tag:
                raise InputError("The file is cut off or incomplete: it has a DICOM header but no pixels.")
            frames = frames_of(source, header)
            file = frames[0].file
            if header.pixel_length == UNDEFINED:
                from viewer.formats.dicom.codecs import check_decodable

                check_decodable(file.encoding.syntax)
        except InputError:
            self.note_damaged(source)
            raise
        if is_short(file):
            # It is reported, and also keeps its place, so that the series shows what is missing.
            self._others.skipped.append(Skipped(source.path, _CUT_OFF))
        place = "" if file.identity.series_uid else source.folder
        self._frames.setdefault((file.identity, place), []).extend(frames)

    def found(self) -> Found:
        """Everything so far. Only series that have gained files are sorted again."""
        found = Found([], list(self._others.masks), list(self._others.skipped))
        for key, frames in self._frames.items():
            if key not in self._assembled or self._assembled[key][0] != len(frames):
                self._assembled[key] = len(frames), _assemble(frames)
            found.series += [
                self._with_damage(series, frames[0].file.source) for series in self._assembled[key][1].series
            ]
            found.skipped += self._assembled[key][1].skipped
        return found

    def _with_damage(self, series: Series, source: Source) -> Series:
        """A lost first or last slice leaves no gap, so this is the only sign of it."""
        damaged = self._damaged.get(source.folder)
        count = damaged.count(_kind_of_name(source.name)) if damaged and series.slices > 1 else 0
        if not count:
            return series
        warning = f"Slices may be missing: {count} of the files in the folder could not be read."
        return replace(series, warnings=(*series.warnings, warning))


def _assemble(frames: list[Frame]) -> Found:
    found = Found()
    for stack in stacks_of(frames):
        for copy, original in stack.copies:
            if not is_short(copy):
                found.skipped.append(
                    Skipped(copy.source.path, f"It is a duplicate of {original.source.name}.")
                )
        files = (frame.file for phase in stack.phases for frame in phase if frame)
        if all(is_short(file) and file.encoding.frames == 1 for file in files):
            continue
        try:
            found.series.append(series_of(stack))
        except InputError as error:
            found.skipped.append(Skipped(stack.first.file.source.path, reason_for(error)))
    return found


def _kind_of_name(name: str) -> str:
    """The suffix, unless it is a number, as the end of a UID is."""
    _, dot, suffix = name.lower().rpartition(".")
    return suffix if dot and not suffix.isdigit() else ""
