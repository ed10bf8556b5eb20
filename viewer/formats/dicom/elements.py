"""Walking a DICOM data set for the few elements that a scan needs, as raw bytes.

pydicom builds an object for every element, which is most of the time it takes to list a folder. It also
takes longer to load than a usual series does, so the tags are spelled out here.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass, field

from algorithms.errors import InputError

Values = dict[str, bytes]

UNDEFINED = 0xFFFFFFFF
PIXEL_TAGS = {0x7FE00010: "", 0x7FE00008: "f4", 0x7FE00009: "f8"}
_ITEM, _ITEM_END, _SEQUENCE_END = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
_PER_FRAME = 0x52009230
_MAX_DEPTH = 64


def _tags(table: str) -> dict[int, str]:
    return {int(tag, 16): keyword for keyword, tag in (entry.split("=") for entry in table.split())}


WANTED = _tags("""
    MediaStorageSOPClassUID=00020002 TransferSyntaxUID=00020010 SpecificCharacterSet=00080005
    ImageType=00080008 SOPClassUID=00080016 SOPInstanceUID=00080018 StudyDate=00080020 Modality=00080060
    StudyDescription=00081030 SeriesDescription=0008103E FrameType=00089007 PatientName=00100010
    PatientID=00100020 IssuerOfPatientID=00100021 PatientBirthDate=00100030 PatientSex=00100040
    PatientAge=00101010 ContrastBolusAgent=00180010 BodyPartExamined=00180015 SliceThickness=00180050
    RepetitionTime=00180080 EchoTime=00180081 InversionTime=00180082 EchoNumbers=00180086
    SpacingBetweenSlices=00180088 ProtocolName=00181030 FrameTime=00181063 ImagerPixelSpacing=00181164
    ConvolutionKernel=00181210 EffectiveEchoTime=00189082 StudyInstanceUID=0020000D
    SeriesInstanceUID=0020000E SeriesNumber=00200011 AcquisitionNumber=00200012 InstanceNumber=00200013
    ImagePositionPatient=00200032 ImageOrientationPatient=00200037 FrameOfReferenceUID=00200052
    TemporalPositionIdentifier=00200100 TemporalPositionIndex=00209128 SamplesPerPixel=00280002
    PhotometricInterpretation=00280004 PlanarConfiguration=00280006 NumberOfFrames=00280008
    FrameIncrementPointer=00280009 Rows=00280010 Columns=00280011 PixelSpacing=00280030
    BitsAllocated=00280100 BitsStored=00280101 HighBit=00280102 PixelRepresentation=00280103
    PixelPaddingValue=00280120 PixelPaddingRangeLimit=00280121 BurnedInAnnotation=00280301
    WindowCenter=00281050 WindowWidth=00281051 RescaleIntercept=00281052 RescaleSlope=00281053
    RescaleType=00281054 SliceVector=00540080 NumberOfSlices=00540081 Units=00541001 DoseUnits=30040002
    GridFrameOffsetVector=3004000C DoseGridScaling=3004000E
    ImagesInMosaic=0019100A SiemensHeader=00291010 SiemensHeader=00291110
""")
# Sequences whose first item is read as if its elements stood in the data set around it.
ENTERED = _tags("""
    MREchoSequence=00189114 MRImageFrameTypeSequence=00189226 CTReconstructionSequence=00189314
    CTImageFrameTypeSequence=00189329 FrameContentSequence=00209111 PlanePositionSequence=00209113
    PlaneOrientationSequence=00209116 PixelMeasuresSequence=00289110 FrameVOILUTSequence=00289132
    PixelValueTransformationSequence=00289145 DetectorInformationSequence=00540022
    SharedFunctionalGroupsSequence=52009229
""")
# Sequences that are known by one element of their first item: its descriptor, or its code's meaning.
_SUMMARISED = {
    0x00283000: (0x00283002, "ModalityLUT"),
    0x00180012: (0x00080104, "ContrastCode"),
    0x00082218: (0x00080104, "RegionCode"),
}
_SEQUENCES = {*ENTERED, *_SUMMARISED, _PER_FRAME}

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
        if length and tag in WANTED:
            values[WANTED[tag]] = self.data[start : start + length]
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
            inside: Values = values if first and tag in ENTERED else {}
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
