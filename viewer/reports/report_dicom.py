"""A report as a DICOM SEG and a structured report (TID 1500) that refers to it."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import pydicom
from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom.dataset import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import Comprehensive3DSRStorage, generate_uid

from algorithms.atomic import replacing
from algorithms.errors import FileError
from algorithms.pipelines.result import STATUS_TITLES
from viewer.formats.masks.dicom.data_sets import item
from viewer.formats.masks.dicom.extras import fitted
from viewer.formats.masks.dicom.origin import Origin
from viewer.formats.masks.write import write_mask
from viewer.formats.scan import scan
from viewer.reports.report import Outlined, Report, Ruled

Group = TypeVar("Group", bound=sr.ContentSequence)
OWN_SCHEME = "99TOMOLENS"
DEVICE_UID = "2.25.98716254400381702665321804417552290117"
_MM, _NONE = Code("mm", "UCUM", "millimeter"), Code("1", "UCUM", "no units")
_LONG, _SHORT = Code("103339001", "SCT", "Long axis"), Code("103340004", "SCT", "Short axis")
_VOLUME = Code("118565006", "SCT", "Volume"), Code("mL", "UCUM", "milliliter")
_SHAPES = {
    "length": (Code("410668003", "SCT", "Length"), _MM),
    "width": (_SHORT, _MM),
    "angle": (Code("110859", "DCM", "Angle"), Code("deg", "UCUM", "degrees")),
    "area": (Code("42798000", "SCT", "Area"), Code("mm2", "UCUM", "square millimeter")),
}
_ATTENUATION = Code("112031", "DCM", "Attenuation Coefficient"), Code("[hnsf'U]", "UCUM", "Hounsfield unit")
_MEAN, _COMMENT = Code("373098007", "SCT", "Mean"), Code("121106", "DCM", "Comment")
_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
_OF_IMAGES = ("FrameOfReferenceUID", "PositionReferenceIndicator")


def seg_beside(path: Path) -> Path:
    return path.with_name(f"{path.stem}-seg{path.suffix}")


def write_dicom(path: Path, report: Report) -> list[str]:
    """The report at `path` and, if anything is outlined, its SEG beside it. Returns notes for the user."""
    origin, seg, notes = Origin.for_export(report.series), None, []
    if path.exists() and scan(path).series:
        raise FileError(path, "It is an image, which a report must not replace. Choose another name.")
    header = origin.new_data_set(Comprehensive3DSRStorage, "SR")
    if report.outlined:
        layers = [
            replace(o.layer, label=replace(o.layer.label, value=n)) for n, o in enumerate(report.outlined, 1)
        ]
        notes = write_mask(seg_beside(path), "seg", layers, report.series)
        seg = pydicom.dcmread(seg_beside(path), stop_before_pixels=True)
    elif seg_beside(path).exists() and _is_ours(seg_beside(path)):
        # It would pass for this report's.
        seg_beside(path).unlink()

    groups: list[Any] = [_study(report)]
    groups += [
        _outlined(report, each, number, seg, origin) for number, each in enumerate(report.outlined, 1) if seg
    ]
    groups += [_ruled(report, each) for each in report.ruled]
    device = sr.DeviceObserverIdentifyingAttributes(
        DEVICE_UID, "Tomolens", model_name=header.SoftwareVersions
    )
    context = sr.ObservationContext(
        observer_device_context=sr.ObserverContext(sr.CodedConcept("121007", "DCM", "Device"), device)
    )
    place = {
        "StudyInstanceUID": header.StudyInstanceUID,
        "SeriesInstanceUID": origin.uid("SeriesInstanceUID"),
    }
    evidence = [
        item(SOPClassUID=each.ReferencedSOPClassUID, SOPInstanceUID=each.ReferencedSOPInstanceUID, **place)
        for each in origin.instances()
    ]
    evidence[0] = item(
        **{e.keyword: e.value for e in header if e.keyword} | {e.keyword: e.value for e in evidence[0]}
    )
    with warnings.catch_warnings():
        # Its remarks on the form of a name would print that name.
        warnings.simplefilter("ignore")
        document = sr.Comprehensive3DSR(
            evidence + [seg] * bool(seg),  # type: ignore[list-item]
            sr.MeasurementReport(
                context, _PROCEDURE, groups, Code("126000", "DCM", "Imaging Measurement Report")
            ),
            header.SeriesInstanceUID,
            header.SeriesNumber + 1000,
            header.SOPInstanceUID,
            1,
            is_complete=True,
        )
    for element in header:
        if element.keyword and element.keyword not in (*_OF_IMAGES, "SeriesNumber"):
            document[element.tag] = copy(element)
    document.SeriesDescription = "Tomolens report, for research only"
    document.CodingSchemeIdentificationSequence = [CodingSchemeIdentificationItem(OWN_SCHEME, "Tomolens")]
    with replacing(path) as temporary:
        document.save_as(temporary)
    return notes or origin.cautions()


def _is_ours(path: Path) -> bool:
    return (
        bool(scan(path).masks)
        and pydicom.dcmread(path, stop_before_pixels=True, force=True).get("Manufacturer") == "Tomolens"
    )


def _study(report: Report) -> sr.MeasurementsAndQualitativeEvaluations:
    result = report.result
    group = sr.MeasurementsAndQualitativeEvaluations(
        _tracking("Study"),
        measurements=_probabilities(report, result.probabilities if result else {}),
        qualitative_evaluations=[_evaluation("Status", STATUS_TITLES[result.status])] if result else None,
    )
    return _commented(group, report.verdict, report.review, *report.warnings, report.model, report.notice)


def _outlined(
    report: Report, outlined: Outlined, number: int, seg: Dataset, origin: Origin
) -> sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    summary, concept, result = outlined.summary, outlined.layer.concept, report.result
    assert summary.volume_ml is not None and summary.diameters_mm
    sizes = [sr.Measurement(_VOLUME[0], round(summary.volume_ml, 4), _VOLUME[1])]
    sizes += [
        sr.Measurement(n, round(mm, 2), _MM)
        for n, mm in zip((_LONG, _SHORT), summary.diameters_mm, strict=True)
    ]
    source = sr.SourceSeriesForSegmentation(origin.uid("SeriesInstanceUID"))
    group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        _tracking(outlined.name),
        referenced_segment=sr.ReferencedSegment(
            seg.SOPClassUID, seg.SOPInstanceUID, number, source_series=source
        ),
        finding_type=concept and Code(concept[0], "SCT", concept[1]),
        algorithm_id=sr.AlgorithmIdentification(f"Tomolens {result.task}", outlined.layer.made_by.split()[-1])
        if result and outlined.probabilities
        else None,
        measurements=sizes
        + _density(report, summary.values.mean if summary.values else None)
        + _probabilities(report, outlined.probabilities or {}),
        qualitative_evaluations=[_evaluation("Review", outlined.review)],
    )
    return _commented(group, outlined.opinion and f"Model: {outlined.opinion}.")


def _ruled(report: Report, ruled: Ruled) -> sr.MeasurementsAndQualitativeEvaluations:
    frame = Origin.for_export(report.series).uid("FrameOfReferenceUID")
    places = [sr.CoordinatesForMeasurement3D("POLYLINE", line, frame) for line in ruled.lines]
    figures = [
        sr.Measurement(name, round(ruled.figures[key], 2), unit, referenced_coordinates=places)
        for key, (name, unit) in _SHAPES.items()
        if key in ruled.figures
    ]
    return sr.MeasurementsAndQualitativeEvaluations(
        _tracking(ruled.name), measurements=figures + _density(report, ruled.figures.get("mean"))
    )


def _density(report: Report, mean: float | None) -> list[sr.Measurement]:
    if mean is None or report.volume.acquisition.units != "HU":
        return []
    return [sr.Measurement(_ATTENUATION[0], round(mean, 1), _ATTENUATION[1], derivation=_MEAN)]


def _probabilities(report: Report, values: Mapping[str, float]) -> list[sr.Measurement]:
    titles = report.task.classes
    return [
        sr.Measurement(_own(f"Probability: {titles[name]}", f"p_{name}"), round(p, 4), _NONE)
        for name, p in values.items()
    ]


def _evaluation(name: str, value: str) -> sr.QualitativeEvaluation:
    return sr.QualitativeEvaluation(_own(name), _own(value))


def _own(meaning: str, value: str = "") -> Code:
    """Many readers know only codes of up to 16 characters."""
    return Code((value or re.sub(r"\W+", "_", meaning.lower()))[:16], OWN_SCHEME, meaning)


def _tracking(name: str) -> sr.TrackingIdentifier:
    return sr.TrackingIdentifier(generate_uid(None), fitted(name) or "Unnamed")


def _commented(group: Group, *sentences: str) -> Group:
    if text := " ".join(filter(None, sentences)):
        group[0].ContentSequence.append(sr.TextContentItem(_COMMENT, text, "CONTAINS"))
    return group
