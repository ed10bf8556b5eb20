"""Writing RTSTRUCT: the outline of each segment on each of the image's slices."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset
from pydicom.uid import RTStructureSetStorage

from algorithms.errors import InputError
from algorithms.progress import Progress
from viewer.formats.masks.contours import trace
from viewer.formats.masks.dicom.data_sets import MAX_BYTES, Encoder, decimals, item
from viewer.formats.masks.dicom.extras import algorithm_type, fitted, keep_label, name_of
from viewer.formats.masks.dicom.origin import Origin
from viewer.formats.masks.layer import Layer, rgb_of
from viewer.formats.masks.sheets import sheets_of

_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"
# An explicit VR would limit a contour to 64 kB.
_encode = Encoder(implicit=True)


def write_rtstruct(path: Path, layers: Sequence[Layer], origin: Origin, progress: Progress) -> None:
    """The layers' values must differ: they are the ROI numbers."""
    data_set = origin.new_data_set(RTStructureSetStorage, "RTSTRUCT")
    frame = data_set.FrameOfReferenceUID
    series = item(SeriesInstanceUID=origin.uid("SeriesInstanceUID"), ContourImageSequence=origin.instances())
    study = item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=data_set.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    data_set.update(
        item(
            OperatorsName="",
            StructureSetLabel="Tomolens",
            StructureSetDescription="For research and teaching. Not made by a medical device.",
            StructureSetDate=data_set.SeriesDate,
            StructureSetTime=data_set.SeriesTime,
            ReferencedFrameOfReferenceSequence=[
                item(FrameOfReferenceUID=frame, RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=[_roi(layer, frame) for layer in layers],
            RTROIObservationsSequence=[
                item(
                    ObservationNumber=layer.label.value,
                    ReferencedROINumber=layer.label.value,
                    RTROIInterpretedType="",
                    ROIInterpreter="",
                )
                for layer in layers
            ],
            ApprovalStatus="UNAPPROVED",
        )
    )
    rois: list[bytes] = []
    room = MAX_BYTES * 7 // 8
    for layer in progress.over(layers):
        rois.append(_encode.item(_contours(layer, origin, room, progress)))
        room -= len(rois[-1])
    head = _encode.head("ROIContourSequence", sum(map(len, rois)))
    _encode.write(path, data_set, "ROIContourSequence", [head, *rois])


def _roi(layer: Layer, frame_of_reference: str) -> Dataset:
    roi = item(
        ROINumber=layer.label.value,
        ReferencedFrameOfReferenceUID=frame_of_reference,
        ROIName=name_of(layer.label),
        ROIGenerationAlgorithm=algorithm_type(layer),
    )
    if layer.made_by:
        roi.ROIGenerationDescription = fitted(layer.made_by)
    keep_label(roi, layer.label, layer.label.value)
    return roi


def _contours(layer: Layer, origin: Origin, room: int, progress: Progress) -> bytes:
    geometry, contours = origin.series.geometry, []
    steps = np.array([geometry.row_step, geometry.column_step])
    for sheet in sheets_of(layer.voxels, progress):
        image = _encode.sequence("ContourImageSequence", origin.references[sheet.index].encoded(_encode))
        corner = geometry.to_patient([sheet.index, sheet.top, sheet.left])
        for polygon in trace(sheet.pixels):
            progress.check()
            contours.append(
                image
                + _encode("ContourGeometricType", "CLOSED_PLANAR")
                + _encode("NumberOfContourPoints", str(len(polygon)))
                + _encode("ContourData", decimals((corner + polygon @ steps).round(5).ravel().tolist()))
            )
            if (room := room - len(contours[-1])) < 0:
                raise InputError("The segments are too speckled to be stored as contours. Use SEG.")
    return (
        _encode("ROIDisplayColor", decimals(rgb_of(layer.label)))
        + _encode.sequence("ContourSequence", *contours) * bool(contours)
        + _encode("ReferencedROINumber", str(layer.label.value))
    )
