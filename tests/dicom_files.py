"""Synthetic DICOM files for tests and benchmarks, written by pydicom.

Keyword arguments in CamelCase set that element of every file; None leaves it out.
"""

from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate

AXIAL = (1, 0, 0, 0, 1, 0)
CORONAL = (1, 0, 0, 0, 0, -1)
SAGITTAL = (0, 1, 0, 0, 0, -1)


def ramp(slices=10, rows=6, columns=8):
    """Every voxel has a value of its own, so that any flip or swap shows."""
    return np.arange(slices * rows * columns, dtype=np.int16).reshape(slices, rows, columns)


def new_uid(*parts):
    return uid.generate_uid(entropy_srcs=[str(part) for part in parts])


def item(**elements):
    return set_elements(Dataset(), elements)


def set_elements(data_set, elements):
    for keyword, value in elements.items():
        if value is not None:
            setattr(data_set, keyword, list(value) if isinstance(value, tuple | np.ndarray) else value)
        elif keyword in data_set:
            delattr(data_set, keyword)
    return data_set


def decimals(values):
    return [f"{value:.8g}" for value in values]


def image(
    pixels, origin=(0, 0, 0), orientation=AXIAL, *, series="a", syntax=uid.ExplicitVRLittleEndian, **elements
):
    """A CT data set of [row, column] pixels, with a leading axis if NumberOfFrames is given, and a last
    one if they are coloured. With no origin it has no position. `series` seeds its series UID."""
    frames = np.asarray(pixels) if "NumberOfFrames" in elements else np.asarray(pixels)[None]
    is_colour = frames.ndim == 4
    data_set = item(
        SOPClassUID=uid.CTImageStorage,
        SOPInstanceUID=new_uid(series, origin, orientation, elements.get("InstanceNumber")),
        StudyInstanceUID=new_uid("study"),
        SeriesInstanceUID=new_uid("series", series),
        FrameOfReferenceUID=new_uid("frame"),
        StudyDate="20240131",
        Modality="CT",
        ImageType=["ORIGINAL", "PRIMARY", "AXIAL"],
        PatientName="Test^Patient",
        PatientID="P1",
        SeriesNumber=1,
        InstanceNumber=1,
        ImagePositionPatient=None if origin is None else decimals(origin),
        ImageOrientationPatient=None if origin is None else decimals(orientation),
        PixelSpacing=[0.5, 1],
        SliceThickness=2,
        Rows=frames.shape[1],
        Columns=frames.shape[2],
        SamplesPerPixel=3 if is_colour else 1,
        PlanarConfiguration=0 if is_colour else None,
        PhotometricInterpretation="RGB" if is_colour else "MONOCHROME2",
        BitsAllocated=8 * frames.itemsize,
        BitsStored=8 * frames.itemsize,
        PixelRepresentation=int(frames.dtype.kind == "i"),
    )
    data_set.HighBit = elements.get("BitsStored", data_set.BitsStored) - 1
    set_elements(data_set, elements)
    data_set.file_meta = FileMetaDataset()
    data_set.file_meta.TransferSyntaxUID = syntax
    if "PixelData" not in elements:
        _set_pixels(data_set, frames, uid.UID(syntax))
    if "PixelData" in data_set:
        is_words = data_set.BitsAllocated > 8 and not uid.UID(syntax).is_compressed
        data_set["PixelData"].VR = "OW" if is_words else "OB"
    return data_set


def encode(frame, syntax, bits=16):
    unsigned = frame.view(f"u{frame.itemsize}")
    if syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1):
        return imagecodecs.jpeg8_encode(unsigned, lossless=True, predictor=1, bitspersample=bits)
    if syntax == uid.JPEGBaseline8Bit:
        return imagecodecs.jpeg8_encode(unsigned, level=98)
    if syntax == uid.JPEGLSLossless:
        return imagecodecs.jpegls_encode(unsigned)
    if syntax == uid.JPEG2000Lossless:
        return imagecodecs.jpeg2k_encode(
            frame, codecformat="j2k", reversible=True, bitspersample=bits, mct=False
        )
    raise ValueError(f"No encoder for {syntax}.")


def _set_pixels(data_set, frames, syntax):
    if frames.dtype.kind == "f":
        setattr(
            data_set, "FloatPixelData" if frames.itemsize == 4 else "DoubleFloatPixelData", frames.tobytes()
        )
    elif syntax == uid.RLELossless:
        data_set.compress(syntax, frames if len(frames) > 1 else frames[0], generate_instance_uid=False)
    elif syntax.is_compressed:
        data_set.PixelData = encapsulate([encode(frame, syntax, data_set.BitsStored) for frame in frames])
    else:
        data_set.PixelData = frames.astype(
            frames.dtype.newbyteorder("<" if syntax.is_little_endian else ">")
        ).tobytes()


def save(data_set, path):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    data_set.preamble = bytes(128)
    data_set.file_meta.FileMetaInformationGroupLength = 0
    data_set.file_meta.MediaStorageSOPClassUID = data_set.get("SOPClassUID", "")
    data_set.file_meta.MediaStorageSOPInstanceUID = data_set.get("SOPInstanceUID", "")
    pydicom.dcmwrite(path, data_set)
    return path


def write_series(folder, voxels=None, *, origins=None, orientation=AXIAL, names=None, each=None, **elements):
    """One file a slice, by default `ramp()` 2 mm apart along the normal. Returns the paths in slice order.

    `each(index)` gives further elements for one slice.
    """
    voxels = ramp() if voxels is None else voxels
    if origins is None:
        origins = np.arange(len(voxels))[:, None] * 2.0 * np.cross(orientation[:3], orientation[3:])
    paths = []
    for index, (pixels, origin) in enumerate(zip(voxels, origins, strict=True)):
        own = {"InstanceNumber": index + 1, **elements, **(each(index) if each else {})}
        name = names[index] if names else f"{elements.get('series', 'a')}{index:03}.dcm"
        paths.append(save(image(pixels, origin, orientation, **own), Path(folder) / name))
    return paths


def enhanced(frames, origins, orientation=AXIAL, *, each=None, **elements):
    """An enhanced multi-frame data set. `each(index)` gives further functional groups for one frame."""
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=decimals(orientation))],
        PixelMeasuresSequence=[item(PixelSpacing=[0.5, 1], SliceThickness=2)],
    )
    own = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=decimals(origin))],
            **(each(index) if each else {}),
        )
        for index, origin in enumerate(origins)
    ]
    return image(
        frames,
        None,
        SOPClassUID=uid.EnhancedCTImageStorage,
        NumberOfFrames=len(frames),
        PixelSpacing=None,
        SliceThickness=None,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=own,
        **elements,
    )
