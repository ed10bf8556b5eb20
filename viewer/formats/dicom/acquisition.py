"""What a DICOM header says about how its image was made and should be shown."""

from __future__ import annotations

import re

from algorithms.imaging.volume import Acquisition
from viewer.formats.dicom.attributes import code, codes, day, integer, number, numbers, text
from viewer.formats.dicom.elements import Values
from viewer.formats.dicom.frames import Frame
from viewer.formats.sequences import ct_contrast, ct_kernel, sequence_of

_SECONDARY_CAPTURE = re.compile(r"1\.2\.840\.10008\.5\.1\.4\.1\.1\.7(\.\d)?")
_RADIOGRAPHS = {"CR", "DX", "MG", "XA", "RF", "IO", "PX", "RG", "RTIMAGE"}
_OFTEN_ANNOTATED = {"US", "OT", "SC", "XC", "ES", "DOC"}
_PROJECTION_TYPE = re.compile(r"PROJECTION|(\b|_)(MIP|MINIP|MNIP|MAX_IP|MIN_IP|VRT)(\b|_)")
_NO_AGENT = {"", "NONE", "NO", "N", "NATIVE", "0"}
_YEARS = {"Y": 1.0, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}


def sop_class(values: Values) -> str:
    return code(values, "SOPClassUID") or code(values, "MediaStorageSOPClassUID")


def is_radiograph(values: Values) -> bool:
    """An X-ray, or a gamma camera's picture that has not been reconstructed into slices."""
    modality = code(values, "Modality").upper()
    is_planar = modality == "NM" and not {"SliceVector", "ImagePositionPatient"} & values.keys()
    return modality in _RADIOGRAPHS or is_planar


def is_capture(values: Values) -> bool:
    """Converters also write true slices as secondary captures. Those keep their position and scale."""
    if any(kind.startswith("SCREEN") for kind in codes(values, "ImageType")):
        return True
    is_slice = all(
        name in values for name in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
    )
    is_grey = code(values, "PhotometricInterpretation").startswith("MONO")
    return bool(_SECONDARY_CAPTURE.fullmatch(sop_class(values))) and not (is_slice and is_grey)


def rescale_of(values: Values) -> tuple[float, float]:
    slope = number(values, "DoseGridScaling") or number(values, "RescaleSlope") or 1.0
    return slope, number(values, "RescaleIntercept")


def stored_padding(frame: Frame) -> tuple[int, int] | None:
    values, encoding = frame.values, frame.file.encoding
    if "PixelPaddingValue" not in values or encoding.is_colour or "ModalityLUT" in values:
        return None
    value = integer(values, "PixelPaddingValue", signed=encoding.signed)
    limit = integer(values, "PixelPaddingRangeLimit", value, signed=encoding.signed)
    return min(value, limit), max(value, limit)


def acquisition_of(frame: Frame) -> Acquisition:
    values, plane = frame.values, frame.plane
    modality = frame.file.identity.modality
    image_type = codes(values, "ImageType")
    capture = is_capture(values)
    burned_in = code(values, "BurnedInAnnotation").upper()
    agent = text(values, "ContrastBolusAgent") or text(values, "ContrastCode")
    agent, kernel = "" if agent.upper() in _NO_AGENT else agent, text(values, "ConvolutionKernel")
    if modality == "CT":
        name = text(values, "SeriesDescription")
        agent, kernel = ct_contrast(name, agent), ct_kernel(name, kernel)
    padding = None
    if stored := stored_padding(frame):
        slope, intercept = rescale_of(values)
        low, high = sorted(end * slope + intercept for end in stored)
        # The bounds leave room for rounding to 32 bits, but not for the next value.
        slack = 0.0 if slope % 1 == 0 and intercept % 1 == 0 else abs(slope) / 4
        padding = low - slack, high + slack
    return Acquisition(
        modality=modality,
        units="" if capture or plane.photometric == "RGB" else _units(values, modality, plane.is_scout),
        body_part=(code(values, "BodyPartExamined") or text(values, "RegionCode")).upper(),
        image_type=image_type,
        kernel=kernel,
        contrast_agent=agent,
        sequence=_sequence(values, bool(agent)) if modality == "MR" else "",
        age_years=_age(values),
        window=_window(values),
        inverted=plane.photometric == "MONOCHROME1",
        padding=padding,
        is_projection=plane.is_scout
        or is_radiograph(values)
        or bool(_PROJECTION_TYPE.search(" ".join(image_type))),
        is_capture=capture,
        may_show_text=capture or burned_in == "YES" or (modality in _OFTEN_ANNOTATED and burned_in != "NO"),
    )


def _sequence(values: Values, agent: bool) -> str:
    name = text(values, "SeriesDescription") or text(values, "ProtocolName")
    derived = " ".join(
        kind for kind in codes(values, "ImageType") if kind in ("DIFFUSION", "PERFUSION", "ADC")
    )
    times = (number(values, keyword) for keyword in ("EchoTime", "RepetitionTime", "InversionTime"))
    return sequence_of(f"{name} {derived}", agent, *times)


def _units(values: Values, modality: str, is_scout: bool) -> str:
    stated = code(values, "Units") or code(values, "DoseUnits") or text(values, "RescaleType")
    # "US" stands for unspecified. ITK writes it on every CT; only an enhanced CT means it.
    is_silent = not stated or (stated == "US" and "FrameType" not in values)
    if modality == "CT" and not is_scout and (is_silent or stated.upper().startswith(("HU", "HOUNS"))):
        return "HU"
    if stated.upper() in ("US", "NONE", "NORMALIZED", "NO UNITS"):
        return ""
    return {"BQML": "Bq/ml", "CNTS": "counts", "GML": "g/ml", "GY": "Gy"}.get(stated, stated)


def _window(values: Values) -> tuple[float, float] | None:
    levels, widths = numbers(values.get("WindowCenter")), numbers(values.get("WindowWidth"))
    return (levels[0], widths[0]) if levels and widths and widths[0] > 0 else None


def _age(values: Values) -> float | None:
    # Anonymisers write an age of 000Y, or the study's date as the birth date. Neither is a newborn.
    if stated := re.fullmatch(r"(\d+) ?([DWMY]?)", code(values, "PatientAge").upper()):
        return int(stated[1]) * _YEARS[stated[2] or "Y"] or None
    born, scanned = day(values, "PatientBirthDate"), day(values, "StudyDate")
    years = (scanned - born).days / 365.25 if born and scanned else 0
    return years if 0 < years < 110 else None
