"""Walking a DICOM data set for the few elements that a scan needs, as raw bytes.

pydicom builds an object for every element, which is most of the time it takes to list a folder.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass, field

from pydicom.datadict import keyword_dict

from algorithms.errors import InputError

Values = dict[str, bytes]

UNDEFINED = 0xFFFFFFFF
PIXEL_TAGS = {0x7FE00010: "", 0x7FE00008: "f4", 0x7FE00009: "f8"}
_ITEM, _ITEM_END, _SEQUENCE_END = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
_PER_FRAME = keyword_dict["PerFrameFunctionalGroupsSequence"]
_MAX_DEPTH = 64

_KEYWORDS = """
    MediaStorageSOPClassUID TransferSyntaxUID SpecificCharacterSet ImageType FrameType SOPClassUID
    SOPInstanceUID StudyDate Modality StudyDescription SeriesDescription ProtocolName PatientName PatientID
    IssuerOfPatientID PatientBirthDate PatientSex PatientAge ContrastBolusAgent BodyPartExamined
    SliceThickness EchoTime EchoNumbers EffectiveEchoTime SpacingBetweenSlices FrameTime ImagerPixelSpacing
    ConvolutionKernel StudyInstanceUID SeriesInstanceUID SeriesNumber AcquisitionNumber InstanceNumber
    ImagePositionPatient ImageOrientationPatient FrameOfReferenceUID TemporalPositionIdentifier
    TemporalPositionIndex SamplesPerPixel PhotometricInterpretation PlanarConfiguration NumberOfFrames Rows
    Columns PixelSpacing BitsAllocated BitsStored HighBit PixelRepresentation PixelPaddingValue
    PixelPaddingRangeLimit BurnedInAnnotation WindowCenter WindowWidth RescaleIntercept RescaleSlope
    RescaleType Units SliceVector NumberOfSlices GridFrameOffsetVector DoseGridScaling DoseUnits
    FrameIncrementPointer RepetitionTime InversionTime
"""
# Sequences whose first item is read as if its elements stood in the data set around it.
_FLATTENED = """
    SharedFunctionalGroupsSequence PlanePositionSequence PlaneOrientationSequence PixelMeasuresSequence
    PixelValueTransformationSequence FrameVOILUTSequence FrameContentSequence MREchoSequence
    CTImageFrameTypeSequence MRImageFrameTypeSequence CTReconstructionSequence DetectorInformationSequence
"""
_WANTED = {keyword_dict[keyword]: keyword for keyword in _KEYWORDS.split()}
_WANTED |= {0x0019100A: "ImagesInMosaic", 0x00291010: "SiemensHeader", 0x00291110: "SiemensHeader"}
_ENTERED = {keyword_dict[keyword] for keyword in _FLATTENED.split()}
# Sequences that are known by one element of their first item.
_SUMMARISED = {
    keyword_dict[sequence]: (keyword_dict[element], name)
    for sequence, element, name in [
        ("ModalityLUTSequence", "LUTDescriptor", "ModalityLUT"),
        ("ContrastBolusAgentSequence", "CodeMeaning", "ContrastCode"),
        ("AnatomicRegionSequence", "CodeMeaning", "RegionCode"),
    ]
}
_SEQUENCES = {*_ENTERED, *_SUMMARISED, _PER_FRAME}

SHORT_VRS = frozenset(b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split())
LONG_VRS = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())
_STRUCTS = {
    little: tuple(struct.Struct(order + layout).unpack_from for layout in ("HH2sH", "I"))
    for little, order in ((True, "<"), (False, ">"))
}


@dataclass
class Walk:
    """One pass over the start of a file. It raises EOFError or struct.error where the data runs out."""

    data: bytes
    explicit: bool = True
    little: bool = True
    frames: list[Values] = field(default_factory=list)
    """The per-frame functional groups."""

    def head(self, at: int) -> tuple[int, bytes, int, int]:
        """The tag, VR, start and length of the element at a place. The VR is blank if it is implicit."""
        short, long = _STRUCTS[self.little]
        group, number, vr, length = short(self.data, at)
        if self.explicit and group != 0xFFFE:
            if vr in SHORT_VRS:
                return group << 16 | number, vr, at + 8, length
            if vr in LONG_VRS:
                return group << 16 | number, vr, at + 12, long(self.data, at + 8)[0]
        # Some writers also turn implicit inside the sequences of an explicit file.
        return group << 16 | number, b"", at + 8, long(self.data, at + 4)[0]

    def take(self, head: tuple[int, bytes, int, int], values: Values, depth: int = 0) -> int:
        """Keep what is wanted of an element, and return where the next begins."""
        tag, _, start, length = head
        if length == UNDEFINED or tag in _SEQUENCES:
            return self._sequence(head, values, depth)
        if length and tag in _WANTED:
            values[_WANTED[tag]] = self.data[start : start + length]
        return start + length

    def _sequence(self, head: tuple[int, bytes, int, int], values: Values, depth: int) -> int:
        tag, vr, at, length = head
        if depth > _MAX_DEPTH:
            raise InputError("The file is damaged: its sequences are nested too deeply.")
        # The inside of a UN element is implicit and little-endian in any file.
        walk = Walk(self.data, False, True, self.frames) if vr == b"UN" else self
        end = at + length if length != UNDEFINED else UNDEFINED
        first = True
        while at < end:
            item, _, at, size = walk.head(at)
            if item == _SEQUENCE_END:
                break
            if item != _ITEM:
                if length == UNDEFINED:
                    raise InputError("The file is damaged: a sequence in its header is malformed.")
                break
            if size != UNDEFINED and not (tag == _PER_FRAME or (first and tag in _SEQUENCES)):
                at += size
                continue
            inside: Values = values if first and tag in _ENTERED else {}
            summary = _SUMMARISED.get(tag, (-1, "")) if first else (-1, "")
            item_end = at + size if size != UNDEFINED else UNDEFINED
            while at < item_end:
                element = walk.head(at)
                if element[0] == _ITEM_END:
                    at = element[2]
                    break
                at = walk.take(element, inside, depth + 1)
                if element[0] == summary[0]:
                    values[summary[1]] = self.data[element[2] : at]
            if tag == _PER_FRAME:
                self.frames.append(inside)
            first = False
        return at if length == UNDEFINED else end
