"""Images and label maps to NIfTI and NRRD files, which get no identity and no source path."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path

import numpy as np

from algorithms.atomic import replacing
from algorithms.errors import FileError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.resample import resample_evenly, resample_labels_evenly
from algorithms.imaging.volume import Volume
from viewer.formats.streams import deflating

SUFFIXES = (".nii", ".nii.gz", ".nrrd")


def check_writable(path: str | Path) -> None:
    path = Path(path)
    if not path.name.lower().endswith(SUFFIXES):
        raise FileError(path, "The name must end in .nii, .nii.gz or .nrrd.")
    if path.is_dir():
        raise FileError(path, "It is a folder.")


def write_image(path: str | Path, volume: Volume) -> list[str]:
    """Returns notes for the user on whatever the file could not keep."""
    check_writable(path)
    if volume.is_colour and volume.voxels.dtype != np.uint8 and not _is_nrrd(path):
        raise FileError(path, "NIfTI holds colours of 8 bits only. Use .nrrd for this image.")
    even = resample_evenly(volume)
    _write(Path(path), even.voxels, even.geometry, labels=False)
    notes = _notes(path, volume.geometry, even.geometry)
    if volume.acquisition.inverted:
        notes.append("The source is drawn with low values white. The file keeps its values, but not that.")
    return notes


def write_labels(path: str | Path, labels: np.ndarray, geometry: Geometry) -> list[str]:
    """On the grid that `write_image` gives an image of this geometry. Returns notes for the user."""
    check_writable(path)
    if labels.shape != geometry.shape or labels.dtype.kind not in "biu":
        raise ValueError(f"Labels of {labels.dtype} {labels.shape} do not fit a grid of {geometry.shape}.")
    narrowest = np.result_type(np.min_scalar_type(int(labels.min())), np.min_scalar_type(int(labels.max())))
    even, grid = resample_labels_evenly(labels.astype(narrowest, copy=False), geometry)
    _write(Path(path), even, grid, labels=True)
    return _notes(path, geometry, grid)


def _is_nrrd(path: str | Path) -> bool:
    return str(path).lower().endswith(".nrrd")


def _write(path: Path, voxels: np.ndarray, geometry: Geometry, *, labels: bool) -> None:
    if _is_nrrd(path):
        from viewer.formats.nrrd import nrrd_header

        before, inside = nrrd_header(voxels, geometry, labels=labels), b""
    else:
        from viewer.formats.nifti import nifti_header

        before, inside = b"", nifti_header(voxels, geometry, labels=labels)
    is_plain = path.suffix.lower() == ".nii"
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(before)
        with nullcontext(file) if is_plain else deflating(file) as stream:
            stream.write(inside)
            for image in voxels:
                stream.write(np.ascontiguousarray(image, voxels.dtype.newbyteorder("=")).data.cast("B"))


def _notes(path: str | Path, source: Geometry, written: Geometry) -> list[str]:
    notes = []
    if written is not source:
        step = f", {written.spacing[0]:.3g} mm apart" * source.has_scale
        notes.append(
            f"The format can't hold uneven gaps, so the {source.shape[0]} slices were resampled to "
            f"{written.shape[0]}{step}."
        )
    if written.tilt_degrees > 0.1:
        place = "space directions" if _is_nrrd(path) else "sform"
        notes.append(
            f"The tilt of {written.tilt_degrees:.1f}° is kept exactly, as a shear in the {place}. "
            "Programs that ignore shear will misplace the slices."
        )
    if not written.has_scale:
        notes.append("The image has no scale, so the file's units are pixels.")
    return notes
