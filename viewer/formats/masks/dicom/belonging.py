"""Whether a SEG or RTSTRUCT belongs to a series, by what both say of themselves."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pydicom.dataset import Dataset

from algorithms.errors import InputError
from viewer.formats.dicom.attributes import Identity, identity_of
from viewer.formats.dicom.series import DicomSeries
from viewer.formats.masks.dicom.data_sets import items, raw_code, raw_values
from viewer.formats.masks.dicom.extras import extras_of
from viewer.formats.masks.dicom.origin import Origin, valid
from viewer.formats.series import Series

_PATIENT = ("SpecificCharacterSet", "PatientName", "PatientID", "IssuerOfPatientID", "PatientBirthDate")
_RT_SERIES = ("ReferencedFrameOfReferenceSequence", "RTReferencedStudySequence", "RTReferencedSeriesSequence")
_UNPROVEN = "Nothing in the files shows that the mask is of this image. It was placed by its coordinates."


class Verdict(NamedTuple):
    drawn_on_it: bool
    note: str = ""
    doubtful: bool = False


@dataclass(frozen=True)
class Claims:
    """What a mask says of its images. Invalid UIDs are made valid, as they are in an export."""

    identity: Identity
    studies: set[str]
    frames_of_reference: set[str]
    series: set[str]
    instances: set[str]
    stamp: dict[str, Any]
    """Only in a file that Tomolens wrote: see `Origin.stamp`."""

    @classmethod
    def of(cls, mask: Dataset) -> Claims:
        series = items(mask, "ReferencedSeriesSequence") + items(mask, *_RT_SERIES)
        images = [
            image
            for one in series
            for sequence in ("ReferencedInstanceSequence", "ContourImageSequence")
            for image in items(one, sequence)
        ]
        return cls(
            identity_of(raw_values(mask, *_PATIENT)),
            _uids([mask], "StudyInstanceUID"),
            _uids([mask, *items(mask, _RT_SERIES[0])], "FrameOfReferenceUID")
            | _uids(items(mask, "StructureSetROISequence"), "ReferencedFrameOfReferenceUID"),
            _uids(series, "SeriesInstanceUID"),
            _uids(images + items(mask, "SourceImageSequence"), "ReferencedSOPInstanceUID"),
            dict(extras_of(mask).get("image", {})),
        )

    def judge(self, series: Series) -> Verdict:
        """Raises InputError, with no identity in it, if the mask is another patient's or study's."""
        if not isinstance(series, DicomSeries):
            return Verdict(False, _UNPROVEN, doubtful=True)
        if difference := _difference(self.identity, series.identity):
            raise InputError(f"It is of another patient: its {difference} is not the image's.")
        origin = Origin(series)
        study = _agree(self.studies, origin.given("StudyInstanceUID"))
        frame = _agree(self.frames_of_reference, origin.given("FrameOfReferenceUID"))
        images = _agree(self.instances, origin.given("SOPInstanceUID"))
        named = _agree(self.series, origin.given("SeriesInstanceUID"))
        # One UID in common proves little where the others differ, since anonymizers reuse them.
        if (images or named) and [study, frame, images].count(False) < 2:
            if doubt := self._doubt_of_pixels(origin, images):
                return Verdict(True, doubt, doubtful=True)
            if study is False:
                return Verdict(True, "The mask names this series, but another study.", doubtful=True)
            return Verdict(
                True, "The mask names this series, but another frame of reference." * (frame is False)
            )
        if study is False:
            raise InputError("It belongs to another study than the image.")
        if frame is False:
            raise InputError(
                "It was drawn on another series, whose coordinates are not the image's "
                "(another frame of reference)."
            )
        if (
            self.stamp
            and named is None
            and self.stamp["pixels"] in origin.digests_at(self.stamp["at"]) - {""}
        ):
            return Verdict(True)
        if frame:
            return Verdict(
                False, "The mask was drawn on another series with the same coordinates." * (named is False)
            )
        if self.stamp.get("pixels") and not study:
            raise InputError("It was drawn on another image: the pixels or positions are not the same.")
        return Verdict(False, _UNPROVEN, doubtful=True)

    def _doubt_of_pixels(self, origin: Origin, images: bool | None) -> str:
        """For a series that has the UIDs which the mask names. Raises InputError if they were reused."""
        if not self.stamp.get("pixels"):
            return ""
        digests = origin.digests_at(self.stamp["at"])
        if self.stamp["pixels"] in digests or "" in digests:
            return ""
        is_one_patient = self.identity.has_id and origin.series.identity.has_id
        # A part of the series, another stack of it, or a copy that was compressed with loss.
        if is_one_patient and (not digests or images is False or origin.is_lossy):
            return (
                "The image has the UIDs that the mask names, but other slices or pixels than it was drawn on."
            )
        raise InputError(
            "It was drawn on another image, which has the same UIDs but other pixels or positions."
        )


def _uids(data_sets: Iterable[Dataset], keyword: str) -> set[str]:
    return {valid(raw_code(data_set, keyword)) for data_set in data_sets} - {""}


def _agree(ours: set[str], theirs: set[str]) -> bool | None:
    """None if either is silent: blanks are neither a match nor a difference."""
    return not ours.isdisjoint(theirs) if ours and theirs else None


def _difference(mask: Identity, image: Identity) -> str:
    if mask.has_id and image.has_id and _letters(mask.id) != _letters(image.id):
        return "patient ID"
    if mask.issuer and image.issuer and _letters(mask.issuer) != _letters(image.issuer):
        return "issuer of the patient ID"
    if mask.birth_date and image.birth_date and mask.birth_date != image.birth_date:
        return "birth date"
    # Programs drop the later forms of a name, and garble what is not ASCII, so only the rest is compared.
    names = [one.name.partition("=")[0] for one in (mask, image)]
    if not all(replace(mask, id=name).has_id for name in names):
        return ""
    plain = [re.sub(r"[^a-z0-9]", "", name.lower()) for name in names]
    first, second = plain if any(plain) else map(_letters, names)
    return "patient name" if first and second and first != second else ""


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
