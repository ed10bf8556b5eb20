"""Writing DICOM SEG: binary, fractional or label map, on the image's own slices."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydicom.datadict import keyword_dict
from pydicom.dataset import Dataset
from pydicom.uid import SegmentationStorage, generate_uid

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.progress import Progress
from viewer.formats import limits
from viewer.formats.masks.dicom.colours import to_cielab
from viewer.formats.masks.dicom.data_sets import Encoder, decimals, item
from viewer.formats.masks.dicom.extras import algorithm_type, fitted, keep_label, name_of
from viewer.formats.masks.dicom.origin import Origin
from viewer.formats.masks.flat import flattened, shared_voxels
from viewer.formats.masks.layer import Layer, rgb_of
from viewer.formats.masks.sheets import Sheet, sheets_of

BINARY, FRACTIONAL, LABELMAP = "BINARY", "FRACTIONAL", "LABELMAP"
LABELMAP_STORAGE = "1.2.840.10008.5.1.4.1.1.66.7"
_TISSUE, _ABNORMAL = ("85756007", "Tissue"), ("49755003", "Morphologically abnormal structure")
_MAX_PIXEL_BYTES = 2**32 - 2
_encode = Encoder(implicit=False)
_Frames = list[tuple[int, Sheet]]
"""Each frame's segment number, or 0 in a label map, and its pixels."""


def segment_numbers(layers: Sequence[Layer], kind: str) -> list[int]:
    """Only a label map may number its segments other than 1, 2, 3."""
    values, counted = [layer.label.value for layer in layers], list(range(1, len(layers) + 1))
    return values if kind == LABELMAP or sorted(values) == counted else counted


def write_seg(path: Path, layers: Sequence[Layer], origin: Origin, kind: str, progress: Progress) -> None:
    geometry = origin.series.geometry
    numbered = sorted(zip(segment_numbers(layers, kind), layers, strict=True), key=lambda pair: pair[0])
    frames = _frames(numbered, geometry, kind, progress.part(0, 0.5))
    bits = 1 if kind == BINARY else 16 if kind == LABELMAP and numbered[-1][0] > 255 else 8
    length = -(-len(frames) * geometry.rows * geometry.columns * bits // 16) * 2
    if length > _MAX_PIXEL_BYTES or len(frames) > limits.MAX_FRAMES:
        raise InputError(
            f"The segments need {len(frames):,} frames and {length:,} bytes, over the limit of "
            f"{limits.MAX_FRAMES:,} frames or 4 GB. Use a label map or Slicer's .seg.nrrd."
        )
    data_set = _header(origin, kind, bits)
    data_set.NumberOfFrames = len(frames)
    data_set.SegmentsOverlap = "YES" if kind != LABELMAP and shared_voxels(layers) else "NO"
    data_set.SegmentSequence = [_background()] * (kind == LABELMAP) + [_segment(*pair) for pair in numbered]
    head = _encode.head("PixelData", length).replace(b"OB", b"OW" if bits > 8 else b"OB", 1)
    pixels = _pixels(frames, geometry, kind, bits, progress.part(0.6, 1))
    encoded = itertools.chain([_groups(frames, origin, progress), head], pixels)
    _encode.write(path, data_set, "SharedFunctionalGroupsSequence", encoded)


def _frames(numbered: list[tuple[int, Layer]], geometry: Geometry, kind: str, progress: Progress) -> _Frames:
    if kind == LABELMAP:
        labels = flattened([layer for _, layer in numbered], geometry, progress)
        used = [index for index, image in enumerate(labels) if image.any()] or [0]
        return [(0, Sheet(index, labels[index])) for index in range(used[0], used[-1] + 1)]
    frames = [
        (n, sheet) for n, layer in progress.over(numbered) for sheet in sheets_of(layer.voxels, progress)
    ]
    # A SEG must have a frame, even if every segment is empty.
    return frames or [(1, Sheet(0, np.zeros((1, 1), bool)))]


def _pixels(frames: _Frames, geometry: Geometry, kind: str, bits: int, progress: Progress) -> Iterator[bytes]:
    length = 0
    # Frames of bits follow each other with no padding, and eight of them always end on a byte.
    for first in progress.over(range(0, len(frames), 8)):
        some = frames[first : first + 8]
        images = np.zeros((len(some), geometry.rows, geometry.columns), "<u2" if bits > 8 else np.uint8)
        for image, (_, sheet) in zip(images, some, strict=True):
            image[sheet.box()] = sheet.pixels * np.uint8(255) if kind == FRACTIONAL else sheet.pixels
        data = (np.packbits(images, bitorder="little") if bits == 1 else images).tobytes()
        length += len(data)
        yield data
    yield bytes(length % 2)


def _header(origin: Origin, kind: str, bits: int) -> Dataset:
    geometry, organization = origin.series.geometry, generate_uid(None)
    data_set = origin.new_data_set(LABELMAP_STORAGE if kind == LABELMAP else SegmentationStorage, "SEG")
    dimensions = [("ReferencedSegmentNumber", "SegmentIdentificationSequence")] * (kind != LABELMAP)
    dimensions.append(("ImagePositionPatient", "PlanePositionSequence"))
    data_set.update(
        item(
            ImageType=["DERIVED", "PRIMARY"],
            ContentDate=data_set.SeriesDate,
            ContentTime=data_set.SeriesTime,
            ContentLabel="SEGMENTS",
            ContentDescription="For research and teaching. Not made by a medical device.",
            ContentCreatorName="",
            ReferencedSeriesSequence=[
                item(
                    SeriesInstanceUID=origin.uid("SeriesInstanceUID"),
                    ReferencedInstanceSequence=origin.instances(),
                )
            ],
            DimensionOrganizationSequence=[item(DimensionOrganizationUID=organization)],
            DimensionIndexSequence=[
                item(
                    DimensionOrganizationUID=organization,
                    DimensionIndexPointer=keyword_dict[element],
                    FunctionalGroupPointer=keyword_dict[group],
                    DimensionDescriptionLabel=element,
                )
                for element, group in dimensions
            ],
            SamplesPerPixel=1,
            PhotometricInterpretation="MONOCHROME2",
            Rows=geometry.rows,
            Columns=geometry.columns,
            BitsAllocated=bits,
            BitsStored=bits,
            HighBit=bits - 1,
            PixelRepresentation=0,
            SegmentationType=kind,
            LossyImageCompression="01" if origin.is_lossy else "00",
        )
    )
    if kind == FRACTIONAL:
        data_set.SegmentationFractionalType, data_set.MaximumFractionalValue = "OCCUPANCY", 255
    if kind == LABELMAP:
        data_set.add_new("PixelPaddingValue", "US", 0)
    return data_set


def _code(value: str, scheme: str, meaning: str) -> list[Dataset]:
    return [item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def _segment(number: int, layer: Layer) -> Dataset:
    # A name is free text, so it gives no code but that it is tissue.
    category, kind = (_ABNORMAL, layer.concept) if layer.concept else (_TISSUE, _TISSUE)
    segment = item(
        SegmentNumber=number,
        SegmentLabel=name_of(layer.label),
        SegmentAlgorithmType=algorithm_type(layer),
        SegmentedPropertyCategoryCodeSequence=_code(category[0], "SCT", category[1]),
        SegmentedPropertyTypeCodeSequence=_code(kind[0], "SCT", kind[1]),
        RecommendedDisplayCIELabValue=to_cielab(rgb_of(layer.label)),
    )
    if layer.made_by:
        segment.SegmentAlgorithmName = fitted(layer.made_by)
    keep_label(segment, layer.label, number)
    return segment


def _background() -> Dataset:
    return item(
        SegmentNumber=0,
        SegmentLabel="Background",
        SegmentAlgorithmType="MANUAL",
        SegmentedPropertyCategoryCodeSequence=_code("125040", "DCM", "Background"),
        SegmentedPropertyTypeCodeSequence=_code("125040", "DCM", "Background"),
    )


def _groups(frames: _Frames, origin: Origin, progress: Progress) -> bytes:
    """The shared and the per-frame functional groups."""
    geometry = origin.series.geometry
    measures = [_measures(geometry, thickness) for thickness in np.atleast_1d(geometry.thickness).tolist()]
    is_shared = len(measures) == 1
    cosines = [step / np.linalg.norm(step) for step in (geometry.column_step, geometry.row_step)]
    orientation = _encode("ImageOrientationPatient", decimals(np.concatenate(cosines).round(9)))
    shared = _encode.sequence("PlaneOrientationSequence", orientation) + measures[0] * is_shared
    slices = {}
    for rank, index in enumerate(sorted({sheet.index for _, sheet in frames}), 1):
        position = _encode("ImagePositionPatient", decimals(geometry.origins[index]))
        place = _encode.sequence("PlanePositionSequence", position) + (b"" if is_shared else measures[index])
        slices[index] = rank, _derivation(origin, index), place
    own = []
    for number, sheet in frames:
        progress.check()
        rank, derivation, place = slices[sheet.index]
        indices = struct.pack("<II", number, rank) if number else struct.pack("<I", rank)
        groups = (
            derivation
            + _encode.sequence("FrameContentSequence", _encode("DimensionIndexValues", indices))
            + place
        )
        if number:
            segment = _encode("ReferencedSegmentNumber", struct.pack("<H", number))
            groups += _encode.sequence("SegmentIdentificationSequence", segment)
        own.append(groups)
    return _encode.sequence("SharedFunctionalGroupsSequence", shared) + _encode.sequence(
        "PerFrameFunctionalGroupsSequence", *own
    )


def _measures(geometry: Geometry, thickness: float) -> bytes:
    is_even = geometry.is_regular and geometry.shape[0] > 1
    return _encode.sequence(
        "PixelMeasuresSequence",
        _encode("SliceThickness", decimals([thickness]))
        + _encode("SpacingBetweenSlices", decimals(geometry.spacing[:1])) * is_even
        + _encode("PixelSpacing", decimals(geometry.spacing[1:])),
    )


def _encoded_code(sequence: str, value: str, meaning: str) -> bytes:
    code = (
        _encode("CodeValue", value)
        + _encode("CodingSchemeDesignator", "DCM")
        + _encode("CodeMeaning", meaning)
    )
    return _encode.sequence(sequence, code)


def _derivation(origin: Origin, index: int) -> bytes:
    source = (
        origin.references[index].encoded(_encode)
        + _encode("SpatialLocationsPreserved", "NO" if origin.frames[index].tile else "YES")
        + _encoded_code(
            "PurposeOfReferenceCodeSequence", "121322", "Source image for image processing operation"
        )
    )
    how = _encoded_code("DerivationCodeSequence", "113076", "Segmentation")
    return _encode.sequence("DerivationImageSequence", _encode.sequence("SourceImageSequence", source) + how)
