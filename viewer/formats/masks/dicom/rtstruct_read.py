"""Reading RTSTRUCT: a voxel is inside if its centre is."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.formats import limits
from viewer.formats.dicom.attributes import numbers
from viewer.formats.dicom.elements import UNDEFINED
from viewer.formats.masks.contours import fill
from viewer.formats.masks.dicom.data_sets import items, raw, raw_code, text_in
from viewer.formats.masks.dicom.extras import described
from viewer.formats.masks.dicom.origin import valid
from viewer.formats.masks.grids import stack_through
from viewer.formats.masks.layer import Label, Layer, check_count, colour_of, listed, with_distinct_values
from viewer.formats.masks.placement import Placement
from viewer.formats.masks.sheets import Sheet

_CLOSED, _EXCLUSIVE = "CLOSED_PLANAR", "CLOSEDPLANAR_XOR"
_FLATNESS_MM = 0.25
_FARTHEST_MM = 1e5
_THICKEST_MM = 10.5
_MOST_PIXELS = 1024


class Contour(NamedTuple):
    points: np.ndarray
    exclusive: bool


def read_rtstruct(
    data_set: Dataset, drawn_on_it: bool, placement: Placement, progress: Progress
) -> list[Layer]:
    if not placement.image.has_orientation or not placement.image.has_scale:
        raise InputError("Its contours are in patient coordinates, and this image has none.")
    if "ROIContourSequence" not in data_set:
        raise InputError("The file is cut off or incomplete: it has no contours.")
    # pydicom reads as much of a sequence as there is, and the last segments would go missing unseen.
    stored = data_set.get_item("ROIContourSequence", keep_deferred=True)
    if isinstance(stored, RawDataElement) and len(stored.value or b"") < stored.length < UNDEFINED:
        raise EOFError
    rois = items(data_set, "StructureSetROISequence")
    check_count(len(rois))
    drawings: dict[int, list[Dataset]] = {}
    for drawing in items(data_set, "ROIContourSequence"):
        drawings.setdefault(int(raw_code(drawing, "ReferencedROINumber")), []).append(drawing)
    listed_rois = {int(raw_code(roi, "ROINumber")): roi for roi in rois}
    every = list((listed_rois | {n: Dataset() for n in drawings if n not in listed_rois}).items())
    check_count(len(every))
    frames = {number: valid(raw_code(roi, "ReferencedFrameOfReferenceUID")) for number, roi in every}
    own_frame = valid(placement.image.frame_of_reference)
    layers, not_closed, elsewhere = [], [], []
    for done, (number, roi) in enumerate(every):
        part = progress.part(done / len(every), (done + 1) / len(every))
        own = drawings.get(number, [])
        name, algorithm = (text_in(roi, key, data_set) for key in ("ROIName", "ROIGenerationDescription"))
        label = Label(name, number, colour_of(numbers(raw(own[0], "ROIDisplayColor"))) if own else "")
        layer = described(roi, label, raw_code(roi, "ROIGenerationAlgorithm"), algorithm)
        if own_frame and frames[number] not in ("", own_frame) and own_frame in frames.values():
            elsewhere.append(layer)
            continue
        drawn = [contour for drawing in own for contour in items(drawing, "ContourSequence")]
        contours = [contour for one in part.part(0, 0.4).over(drawn) if (contour := _closed(one))]
        if any(raw_code(one, "ContourGeometricType") not in (_CLOSED, _EXCLUSIVE) for one in drawn):
            not_closed.append(layer)
            if not contours:
                continue
        voxels = VoxelSet()
        for normal, parallel in _by_direction(contours, placement.image):
            voxels |= _voxels(parallel, normal, drawn_on_it, placement, part.part(0.4, 1))
        layers.append(replace(layer, voxels=voxels))
    if not_closed:
        placement.notes.append(
            f"Points and open lines enclose nothing, and were left out: {listed(not_closed)}."
        )
    if elsewhere:
        placement.notes.append(f"Drawn in another frame of reference, and left out: {listed(elsewhere)}.")
    return with_distinct_values(layers, 2**31)


def _closed(contour: Dataset) -> Contour | None:
    kind = raw_code(contour, "ContourGeometricType")
    if kind not in (_CLOSED, _EXCLUSIVE):
        return None
    text = raw(contour, "ContourData").strip(b"\0 ").replace(b",", b".")
    points = np.array(list(map(float, text.split(b"\\"))) if text else [])
    if len(points) % 3 or not (np.abs(points) < _FARTHEST_MM).all():
        raise InputError("The file is damaged: the numbers of a contour are not points in a patient.")
    return Contour(points.reshape(-1, 3), kind == _EXCLUSIVE) if len(points) >= 9 else None


def _by_direction(contours: list[Contour], image: Geometry) -> list[tuple[np.ndarray, list[Contour]]]:
    """Contours in parallel planes, with their normal. The widest are the surest guide to a direction."""
    groups: list[tuple[np.ndarray, list[Contour]]] = [(image.normal, [])]
    for contour in sorted(contours, key=lambda contour: -np.ptp(contour.points, axis=0).sum()):
        # The image's own direction is the last resort of a contour so small that it fits any.
        fitting = (group for group in groups[::-1] if np.ptp(contour.points @ group[0]) <= _FLATNESS_MM)
        if not (group := next(fitting, None)):
            centred = contour.points - contour.points.mean(0)
            groups.append(group := (np.linalg.eigh(centred.T @ centred)[1][:, 0], []))
            if np.ptp(centred @ group[0]) > 4 * _FLATNESS_MM or len(groups) > 4:
                raise InputError("Its contours do not lie in parallel planes, so they enclose no voxels.")
        group[1].append(contour)
    return [group for group in groups if group[1]]


def _voxels(
    contours: list[Contour], normal: np.ndarray, drawn_on_it: bool, placement: Placement, progress: Progress
) -> VoxelSet:
    image = placement.image
    depths = np.array([contour.points.mean(0) @ normal for contour in contours])
    depths, widths = _planes(depths, min(_FLATNESS_MM, image.spacing[0] / 4))
    if normal is image.normal:
        # On the image's own pixels, which move sideways from slice to slice if it is tilted.
        places = image.to_index(np.outer(depths, normal))[:, :1]
        origins, steps = image.to_patient(places * [1, 0, 0]), np.array([image.row_step, image.column_step])
    else:
        across = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
        span = np.ptp(np.concatenate([contour.points for contour in contours]), axis=0).max()
        across *= max(image.spacing.min() / 2, span / _MOST_PIXELS) / np.linalg.norm(across)
        origins, steps = np.outer(depths, normal), np.array([np.cross(normal, across), across])
    to_pixels = np.linalg.pinv(steps)
    polygons = [
        (contour.points - origin) @ to_pixels for contour, origin in zip(contours, origins, strict=True)
    ]
    # A grid that holds all of the contours, so that what falls outside the image is counted.
    low = np.floor(np.min([polygon.min(0) for polygon in polygons], axis=0))
    rows, columns = (np.max([polygon.max(0) for polygon in polygons], axis=0) - low + 2).astype(int).tolist()
    origins = origins + low @ steps
    widths *= not drawn_on_it
    grid, indices = stack_through(
        Geometry(origins[:1], steps[0], steps[1], rows, columns), origins, widths, image
    )
    limits.check_size(*grid.shape)
    planes: dict[int, list[int]] = {}
    for number, index in enumerate(indices.tolist()):
        planes.setdefault(index, []).append(number)
    sheets = []
    for index, members in progress.part(0, 0.6).over(list(planes.items())):
        exclusive = any(contours[member].exclusive for member in members)
        pixels, box = fill([polygons[member] - low for member in members], exclusive, (rows, columns))
        sheets.append(Sheet(index, pixels, box[0].start, box[1].start))
    return placement.place(sheets, grid, progress.part(0.6, 1)).get(1, VoxelSet())


def _planes(depths: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """The depth of each contour's plane, and how far the next plane is: zero if too far to be a neighbour."""
    ordered = np.sort(depths)
    planes = ordered[np.diff(ordered, prepend=-np.inf) > tolerance]
    steps = np.diff(planes, prepend=-np.inf, append=np.inf)
    widths = np.minimum(steps[:-1], steps[1:])
    widths[widths > _THICKEST_MM] = widths.min() if widths.min() <= _THICKEST_MM else 0
    own = np.searchsorted(planes, depths, side="right") - 1
    return planes[own], widths[own]
