"""The series that a DICOM mask is drawn on: the UIDs by which it is known, and what an export copies."""

from __future__ import annotations

import hashlib
import re
import uuid
from datetime import datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from pydicom import config, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataset import Dataset
from pydicom.valuerep import validate_value

from algorithms.errors import FileError, InputError
from algorithms.imaging.geometry import POSITION_TOLERANCE_MM
from viewer.formats.dicom.attributes import code
from viewer.formats.dicom.frames import Frame
from viewer.formats.dicom.pixels import PixelReader
from viewer.formats.dicom.series import DicomSeries
from viewer.formats.masks.dicom.data_sets import UTF_8, Encoder, item, raw_code, read_until, text_in
from viewer.formats.masks.dicom.extras import set_extras
from viewer.formats.series import Series
from viewer.formats.sources import reason_for

_REQUIRED = """
    PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime StudyID AccessionNumber
    ReferringPhysicianName PositionReferenceIndicator
"""
_IF_PRESENT = "IssuerOfPatientID StudyDescription"
_CLASSES = {
    "CT": uid.CTImageStorage,
    "MR": uid.MRImageStorage,
    "PT": uid.PositronEmissionTomographyImageStorage,
}
_LINKS = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID", "SOPInstanceUID")


def is_valid(text: str) -> bool:
    return len(text) <= 64 and bool(uid.RE_VALID_UID.fullmatch(text))


def valid(text: str) -> str:
    """A UID as it is, or the valid one that always stands for it. Blank stays blank."""
    return text if not text or is_valid(text) else _derived(text)


def _derived(*parts: object) -> str:
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, ascii(parts)).int}"


class Reference(NamedTuple):
    sop_class: str
    instance: str
    frame: int | None
    """From 1, if the file has several."""

    def encoded(self, encode: Encoder) -> bytes:
        file = encode("ReferencedSOPClassUID", self.sop_class) + encode(
            "ReferencedSOPInstanceUID", self.instance
        )
        return file + encode("ReferencedFrameNumber", str(self.frame)) * bool(self.frame)


class Origin:
    def __init__(self, series: DicomSeries) -> None:
        self.series = series
        self.frames: list[Frame] = [next(filter(None, at)) for at in zip(*series.frames, strict=True)]
        self._values = self.frames[0].values

    @classmethod
    def for_export(cls, series: Series) -> Origin:
        if not isinstance(series, DicomSeries):
            raise InputError(
                "SEG and RTSTRUCT files refer to the DICOM images that they were drawn on, and this image "
                "is not DICOM. Use NIfTI or Slicer's .seg.nrrd."
            )
        if not series.geometry.has_orientation or not series.geometry.has_scale:
            raise InputError(
                "SEG and RTSTRUCT files are placed by patient coordinates, and this image has none. "
                "Use NIfTI or Slicer's .seg.nrrd."
            )
        return cls(series)

    def given(self, keyword: str) -> set[str]:
        """The values that the series' own files have for a UID, made valid."""
        texts = {code(frame.values, keyword) for phase in self.series.frames for frame in phase if frame}
        return {valid(text) for text in texts if text}

    def uid(self, keyword: str) -> str:
        """The UID that an export carries. Where the series has none, its content decides."""
        if own := valid(code(self._values, keyword)):
            return own
        places = np.rint(self.series.geometry.origins * 1000).astype(np.int64).tolist()
        return _derived(keyword, self.series.uid, places, self.stamp["pixels"])

    @cached_property
    def stamp(self) -> dict[str, Any]:
        """The place and a digest of the middle slice, which tell apart series whose UIDs do not."""
        middle = self.series.slices // 2
        return {"at": self.series.geometry.origins[middle].tolist(), "pixels": _digest(self.frames[middle])}

    def digests_at(self, origin: list[float]) -> set[str]:
        """Those of the slice at a place, in every phase. Empty if there is none, blank if it is damaged."""
        distances = np.linalg.norm(self.series.geometry.origins - origin, axis=1)
        frames = [phase[distances.argmin()] for phase in self.series.frames]
        return {_digest(frame) for frame in frames if frame and distances.min() <= POSITION_TOLERANCE_MM}

    @cached_property
    def references(self) -> list[Reference]:
        """The source image of each slice."""
        series_uid, references = self.uid("SeriesInstanceUID"), []
        usual = _CLASSES.get(self.series.modality, uid.SecondaryCaptureImageStorage)
        files = {
            file: number for number, file in enumerate(dict.fromkeys(frame.file for frame in self.frames))
        }
        for frame in self.frames:
            kinds = (code(frame.values, keyword) for keyword in ("SOPClassUID", "MediaStorageSOPClassUID"))
            instance = valid(code(frame.values, "SOPInstanceUID")) or _derived(series_uid, files[frame.file])
            number = frame.index_in_file + 1 if frame.file.encoding.frames > 1 else None
            references.append(Reference(next(filter(is_valid, kinds), usual), instance, number))
        return references

    def instances(self) -> list[Dataset]:
        """Each source file once, as the items of a sequence."""
        files = dict.fromkeys(reference[:2] for reference in self.references)
        return [item(ReferencedSOPClassUID=kind, ReferencedSOPInstanceUID=one) for kind, one in files]

    def cautions(self) -> list[str]:
        cautions = [
            "As DICOM requires, the file carries the image's identity: the patient's name, ID, birth date "
            "and sex, and the study's date, time, ID, description, accession number, referring physician "
            "and UIDs."
        ]
        if not all(is_valid(code(frame.values, keyword)) for frame in self.frames for keyword in _LINKS):
            cautions.append(
                "Some UIDs of the image are blank or invalid, so the file carries valid ones derived from "
                "them. Tomolens matches it to this image again; other programs may not."
            )
        return cautions

    def new_data_set(self, sop_class: str, modality: str) -> Dataset:
        """A new series of the same patient, study and frame of reference."""
        now = datetime.now()
        day, time = f"{now:%Y%m%d}", f"{now:%H%M%S}"
        data_set = item(
            SpecificCharacterSet=UTF_8,
            SOPClassUID=sop_class,
            SOPInstanceUID=uid.generate_uid(None),
            StudyInstanceUID=self.uid("StudyInstanceUID"),
            SeriesInstanceUID=uid.generate_uid(None),
            FrameOfReferenceUID=self.uid("FrameOfReferenceUID"),
            Modality=modality,
            SeriesNumber=1000 + abs(self.series.number or 0) % 100_000,
            SeriesDescription="Tomolens segments, for research only",
            SeriesDate=day,
            SeriesTime=time,
            InstanceNumber=1,
            Manufacturer="Tomolens",
            ManufacturerModelName="Tomolens",
            DeviceSerialNumber="0",
            SoftwareVersions=version("tomolens"),
        )
        for keyword in f"{_REQUIRED} {_IF_PRESENT}".split():
            if (value := _copied(self._source, keyword)) or keyword in _REQUIRED.split():
                setattr(data_set, keyword, value)
        set_extras(data_set, image=self.stamp)
        return data_set

    @property
    def is_lossy(self) -> bool:
        """Whether the images were ever compressed with loss."""
        return raw_code(self._source, "LossyImageCompression") == "01"

    @cached_property
    def _source(self) -> Dataset:
        source = self.frames[0].file.source
        try:
            return read_until(source, "ModalityLUTSequence")
        except Exception as error:
            raise FileError(source.name, f"This file of the image is needed. {reason_for(error)}") from error


def _digest(frame: Frame) -> str:
    try:
        stored = PixelReader(None).read(frame)
    except (InputError, EOFError, OSError):
        # A damaged slice must not keep anyone from saving their work.
        return ""
    values = stored.values * np.float64(stored.slope) + stored.intercept
    return hashlib.sha256(values.astype("<f4").tobytes()).hexdigest()[:32]


def _copied(source: Dataset, keyword: str) -> str:
    """The patient's name and id stay as they are. Anything else that is not valid is left blank."""
    value, vr = text_in(source, keyword, source), dictionary_VR(keyword)
    if keyword in ("PatientName", "PatientID"):
        return value
    if keyword == "PatientSex":
        return value if value in ("M", "F", "O") else ""
    # Old files write 1999.12.31 and 23:59:59.
    value = re.sub({"DA": "[.-]", "TM": ":"}[vr], "", value) if vr in ("DA", "TM") else value
    try:
        validate_value(vr, value, config.RAISE)
    except ValueError:
        return ""
    return value
