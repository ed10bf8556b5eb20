"""Finding what some files and folders hold, from their headers."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from algorithms.errors import InputError
from algorithms.progress import SILENT, Progress
from viewer.formats.array_files import open_array
from viewer.formats.arrays import ArraySeries
from viewer.formats.dicom.collection import DicomCollection
from viewer.formats.dicom.header import HeaderReader, NotDicom
from viewer.formats.index import FolderIndex
from viewer.formats.pictures import Picture, picture_series, read_picture_header
from viewer.formats.series import Found, MaskFile, Series
from viewer.formats.sources import Skipped, Source, list_sources, reason_for

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
_SNAPSHOT_SECONDS = 0.25
_REPORT_SECONDS = 0.02


def scan(
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    progress: Progress = SILENT,
    *,
    on_found: Callable[[Found], None] | None = None,
    remember: bool = False,
    without: Path | None = None,
) -> Found:
    """List the series and masks in files, folders, DICOMDIRs and zip archives.

    `on_found` gets what has been found so far, a few times a second. With `remember`, DICOM headers are
    kept in the user's index, and only files that have changed since are read.
    The folder `without` is left out.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    sources, skipped = list_sources([Path(path) for path in given], progress, without)
    findings = _Findings(skipped)
    done, next_report, next_snapshot = 0, 0.0, time.monotonic() + _SNAPSHOT_SECONDS / 2
    for (folder, named), files in itertools.groupby(sources, lambda source: (source.folder, source.named)):
        index = FolderIndex(folder) if remember and not named else None
        for source in files:
            if (now := time.monotonic()) >= next_report:
                progress.report(done / len(sources))
                next_report = now + _REPORT_SECONDS
            if on_found and now >= next_snapshot:
                on_found(findings.found())
                # Snapshots grow with the scan. Spacing them by their cost keeps them to a fifth of its time.
                next_snapshot = time.monotonic() + max(_SNAPSHOT_SECONDS, 4 * (time.monotonic() - now))
            progress.check()
            findings.add(source, index)
            done += 1
        findings.end_folder()
        if index:
            index.save()
    found = findings.found(final=True)
    progress.report(1)
    if on_found:
        on_found(found)
    return found


class _Findings:
    def __init__(self, skipped: list[Skipped]) -> None:
        self._skipped = skipped
        self._headers = HeaderReader()
        self._dicom = DicomCollection()
        self._images: list[ArraySeries] = []
        self._label_maps: list[ArraySeries] = []
        self._array_keys: set[str] = set()
        self._pictures: list[Picture] = []
        self._picture_series: list[Series] = []

    def add(self, source: Source, index: FolderIndex | None) -> None:
        try:
            if not source.size:
                self._dicom.note_damaged(source)
                raise InputError("The file is empty.")
            if array := open_array(source):
                self._add_array(array)
            elif source.name.lower().endswith(_PICTURE_SUFFIXES):
                self._pictures.append(read_picture_header(source))
            else:
                self._add_dicom(source, index)
        except MemoryError:
            raise
        except Exception as error:
            self._skipped.append(Skipped(source.path, reason_for(error)))

    def end_folder(self) -> None:
        """Only a whole folder shows which of its pictures are numbered in a row."""
        self._picture_series += picture_series(self._pictures)
        self._pictures = []

    def found(self, final: bool = False) -> Found:
        dicom = self._dicom.found()
        others: list[Series] = [*self._images, *self._picture_series]
        # A label map is known by a guess, and a phantom looks like one. So it also opens as an image if it
        # was asked for by name, or if there is no image that it could be the mask of.
        alone = final and not dicom.series and not others
        others += [labels for labels in self._label_maps if alone or labels.source.named]
        arrays = self._images + self._label_maps
        data_files = {array.block.source.path for array in arrays}
        return Found(
            _in_order(dicom.series) + others,
            dicom.masks + [MaskFile(labels.source.path, labels.format) for labels in self._label_maps],
            [file for file in self._skipped if file.path not in data_files] + dicom.skipped,
        )

    def _add_dicom(self, source: Source, index: FolderIndex | None) -> None:
        try:
            header = index.header(source, self._headers.read) if index else self._headers.read(source)
        except NotDicom:
            name = source.name.lower().removesuffix(".gz")
            if name.endswith((".dcm", ".dicom", ".ima")):
                self._dicom.note_damaged(source)
            if not (source.named and name.endswith(".img")):
                raise
            stem = source.name[: len(name) - 4]
            self.add(
                source.beside(stem + (".HDR" if ".IMG" in source.name else ".hdr"))._replace(named=True), None
            )
        except Exception:
            self._dicom.note_damaged(source)
            raise
        else:
            self._dicom.add(source, header)

    def _add_array(self, series: ArraySeries) -> None:
        # Both files of a .hdr and .img pair may have been named.
        if series.key not in self._array_keys:
            self._array_keys.add(series.key)
            (self._label_maps if series.holds_labels() else self._images).append(series)


def _in_order(found: list[Series]) -> list[Series]:
    """Lone images and captures are auxiliary if their patient also has a proper stack."""

    def is_stack(series: Series) -> bool:
        return series.slices > 1 and not series.auxiliary and not series.acquisition.is_capture

    def place(series: Series) -> tuple[object, ...]:
        patient, study = series.patient, series.study
        number = (series.number is None, series.number or 0)
        return series.auxiliary, patient.name, patient.id, patient.key, study.date, study.key, number

    def is_incidental(series: Series) -> bool:
        is_lone = series.slices == series.phases == 1
        return series.patient.key in with_stack and (is_lone or series.acquisition.is_capture)

    with_stack = {series.patient.key for series in found if is_stack(series)}
    marked = [replace(series, auxiliary=True) if is_incidental(series) else series for series in found]
    return sorted(marked, key=place)
