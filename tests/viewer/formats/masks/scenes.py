"""Small series in awkward geometries, and segments to put on them."""

import numpy as np

from algorithms.imaging.region import Region
from algorithms.imaging.voxel_set import VoxelSet
from tests import dicom_files
from viewer.formats.masks.layer import Label, Layer
from viewer.formats.masks.read import read_mask
from viewer.formats.masks.write import MASK_FORMATS, write_mask
from viewer.formats.scan import scan

# Neither side is a multiple of eight, so frames of bits begin inside bytes.
SHAPE = (10, 13, 17)
ANONYMOUS = {"PatientName": "", "PatientID": ""}
BLANK_UIDS = dict.fromkeys(
    ["StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID"], ""
)
TYPE_2 = dict.fromkeys(["PatientBirthDate", "PatientSex", "StudyID", "StudyTime", "AccessionNumber"], "")

_COS, _SIN = np.cos(np.radians(20)), np.sin(np.radians(20))
_TILTED = (1, 0, 0, 0, _COS, -_SIN)
_OBLIQUE = (2 / 3, 2 / 3, 1 / 3, -2 / 3, 1 / 3, 2 / 3)
_EVEN = np.arange(10) * 2.0
_UNEVEN = np.array([0, 2, 4, 6, 8, 14, 19, 24, 29, 34])
_UP = (0, 0, 1)
GEOMETRIES = {
    "axial": (dicom_files.AXIAL, _EVEN, _UP),
    "prone": ((-1, 0, 0, 0, -1, 0), _EVEN, _UP),
    "sagittal": (dicom_files.SAGITTAL, _EVEN, (-1, 0, 0)),
    "oblique": (_OBLIQUE, _EVEN, np.cross(_OBLIQUE[:3], _OBLIQUE[3:])),
    "tilted": (_TILTED, _EVEN, _UP),
    "uneven": (dicom_files.AXIAL, _UNEVEN, _UP),
    "tilted and uneven": (_TILTED, _UNEVEN * 2, _UP),
}


def dicom_series(folder, geometry="axial", voxels=None, start=(-31.25, 12.5, -140), **elements):
    """Rows are 0.5 mm apart and columns 1 mm."""
    orientation, depths, direction = GEOMETRIES[geometry]
    voxels = dicom_files.ramp(*SHAPE) if voxels is None else voxels
    origins = start + np.outer(depths[: len(voxels)], direction)
    dicom_files.write_series(folder, voxels, origins=origins, orientation=orientation, **TYPE_2 | elements)
    (series,) = scan(folder).series
    return series


def layer(mask, value=1, name="Lesion", colour="#e04030", **more):
    return Layer(Label(name, value, colour), VoxelSet.of(Region.of(mask)), **more)


def dense(layer, shape=SHAPE):
    return layer.voxels.region().dense(shape)


def box(*sides, shape=SHAPE):
    mask = np.zeros(shape, bool)
    mask[tuple(slice(*side) for side in sides)] = True
    return mask


def ring():
    """Off centre, on slices 2 and 3, with a notch that shows a mirror image."""
    return box((2, 4), (1, 9), (2, 11)) & ~box((2, 4), (3, 6), (4, 8)) & ~box((2, 4), (1, 2), (2, 4))


def label_map():
    return (ring() * 1 + box((5, 9), (8, 12), (11, 16)) * 7).astype(np.uint8)


def as_label_map(layers, shape=SHAPE):
    return sum(dense(one, shape) * one.label.value for one in layers)


def export(folder, format, layers, series):
    path = folder / f"{format}{MASK_FORMATS[format].suffix}"
    write_mask(path, format, layers, series)
    return path


def round_trip(folder, format, layers, series):
    return read_mask(export(folder, format, layers, series), series)
