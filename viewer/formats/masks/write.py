"""Writing segments in any mask format, and saying beforehand what that would lose or reveal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from algorithms.errors import FileError, InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.resample import dropped_slices, even_grid
from algorithms.progress import SILENT, Progress
from viewer.formats.masks import flat, slicer
from viewer.formats.masks.dicom import seg_write
from viewer.formats.masks.dicom.extras import name_of
from viewer.formats.masks.dicom.origin import Origin
from viewer.formats.masks.dicom.rtstruct_write import write_rtstruct
from viewer.formats.masks.label_maps import HIGHEST_VALUE, side_car
from viewer.formats.masks.layer import MAX_SEGMENTS, Layer, listed, title, with_distinct_values
from viewer.formats.scan import scan
from viewer.formats.series import Series


@dataclass(frozen=True)
class MaskFormat:
    title: str
    suffix: str
    endings: tuple[str, ...] = ()
    """What a file's name must end in. Empty for DICOM, which is known by its content."""
    keeps_overlaps: bool = True
    highest_value: int | None = None
    """If not None, each segment needs a value of its own, up to this."""

    @property
    def is_dicom(self) -> bool:
        return not self.endings


MASK_FORMATS = {
    "nifti": MaskFormat("NIfTI label map", ".nii.gz", (".nii.gz", ".nii"), False, HIGHEST_VALUE),
    "nrrd": MaskFormat("3D Slicer segmentation", ".seg.nrrd", (".nrrd",)),
    "seg": MaskFormat("DICOM SEG", ".dcm"),
    "seg-labelmap": MaskFormat("DICOM SEG, label map", ".dcm", (), False, 0xFFFF),
    "seg-fractional": MaskFormat("DICOM SEG, fractional", ".dcm"),
    "rtstruct": MaskFormat("DICOM RTSTRUCT", ".dcm", highest_value=HIGHEST_VALUE),
    "metaimage": MaskFormat("MetaImage label map", ".mha", (".mha",), False, HIGHEST_VALUE),
    "png": MaskFormat("PNG label map", ".png", (".png",), False, 0xFFFF),
}
_SEG_KINDS = {
    "seg": seg_write.BINARY,
    "seg-labelmap": seg_write.LABELMAP,
    "seg-fractional": seg_write.FRACTIONAL,
}
_FLAT_WRITERS = {"nifti": flat.write_nifti, "metaimage": flat.write_metaimage, "png": flat.write_png}


def format_for(path: str | Path, format: str | None = None) -> str:
    """The key in MASK_FORMATS that a name, or else the user, asks for. The two must agree."""
    name = Path(path).name.lower()
    by_name = next((key for key, kind in MASK_FORMATS.items() if name.endswith(kind.endings)), None)
    if format is None:
        if by_name:
            return by_name
        if name.endswith(".dcm"):
            raise FileError(path, "A .dcm file may be a SEG or an RTSTRUCT. Give --format seg or rtstruct.")
        raise FileError(path, "The name must end in .nii, .nii.gz, .nrrd, .mha, .png or .dcm.")
    if format not in MASK_FORMATS:
        raise InputError(f"There is no mask format '{format}'. The formats are: {', '.join(MASK_FORMATS)}.")
    kind = MASK_FORMATS[format]
    if by_name != (None if kind.is_dicom else format):
        raise FileError(path, f"For a {kind.title}, the name should end in {kind.suffix}.")
    return format


def formats_for(series: Series) -> list[str]:
    """The keys of the formats that can hold a mask of this series."""
    return [format for format in MASK_FORMATS if not refusal_of(format, series)]


def lost_overlaps(format: str, layers: Sequence[Layer]) -> str:
    """A sentence on the overlaps that the format would lose. Blank if there are none."""
    kind = MASK_FORMATS[format]
    if kind.keeps_overlaps or not (shared := flat.shared_voxels(layers)):
        return ""
    names = listed([layer for layer in layers if layer.voxels & shared])
    return (
        f"Segments overlap in {shared.count:,} voxel{'s' * (shared.count > 1)} ({names}), and a {kind.title} "
        "holds one label a voxel: each of those is kept by the smallest segment only. Slicer's .seg.nrrd, "
        "DICOM SEG and RTSTRUCT keep overlaps."
    )


def export_cautions(format: str, layers: Sequence[Layer], series: Series) -> list[str]:
    """For the user to confirm first. Raises InputError if the format can't hold this series' mask at all."""
    kind = MASK_FORMATS[format]
    if refusal := refusal_of(format, series):
        raise InputError(refusal)
    cautions = [lost_overlaps(format, layers)]
    changed = [new for old, new in zip(layers, _valued(layers, kind), strict=True) if old is not new]
    if changed:
        values = ", ".join(str(layer.label.value) for layer in changed[:4]) + ", …" * (len(changed) > 4)
        cautions.append(
            f"Each segment needs a value of its own, from 1 to {kind.highest_value or HIGHEST_VALUE:,}, "
            f"so {listed(changed)} will be stored as {values}."
        )
    if kind.is_dicom:
        cautions += Origin.for_export(series).cautions()
    elif not series.geometry.is_regular:
        cautions.append(_uneven(format, series.geometry))
    return list(filter(None, cautions))


def write_mask(
    path: str | Path, format: str, layers: Sequence[Layer], series: Series, progress: Progress = SILENT
) -> list[str]:
    """Returns notes for the user, beginning with the cautions. An old file stays whole if this fails."""
    path, geometry = Path(path), series.geometry
    kind = MASK_FORMATS[format_for(path, format)]
    try:
        _check(path, format, layers, series)
        notes = export_cautions(format, layers, series)
        layers = _valued(layers, kind)
        if kind.is_dicom:
            return notes + _write_dicom(path, format, layers, Origin.for_export(series), progress)
        if format == "nrrd":
            slicer.write_slicer(path, layers, geometry, progress)
        else:
            notes += _FLAT_WRITERS[format](path, layers, geometry, progress)
    except InputError as error:
        raise FileError(path, str(error)) from error
    except OSError as error:
        # Name the file that was asked for, and not the file of names beside it.
        if error.filename != str(side_car(path)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error
    if geometry.tilt_degrees > 0.1:
        notes.append(
            f"The tilt of {geometry.tilt_degrees:.1f}° is kept exactly, as a shear. "
            "Programs that ignore shear will misplace the slices."
        )
    return notes


def _write_dicom(
    path: Path, format: str, layers: list[Layer], origin: Origin, progress: Progress
) -> list[str]:
    notes = []
    if cut := [layer for layer in layers if name_of(layer.label) != title(layer.label)]:
        notes.append(
            "A DICOM name is one line of 64 bytes with no backslash, so other programs will show these "
            f"changed: {listed(cut)}."
        )
    if format == "rtstruct":
        write_rtstruct(path, layers, origin, progress)
        return notes
    seg_write.write_seg(path, layers, origin, _SEG_KINDS[format], progress)
    if seg_write.segment_numbers(layers, _SEG_KINDS[format]) != [layer.label.value for layer in layers]:
        notes.append("A SEG numbers its segments 1, 2, 3. Only Tomolens will read their label values back.")
    return notes


def _valued(layers: Sequence[Layer], kind: MaskFormat) -> list[Layer]:
    if kind.highest_value is None and all(1 <= layer.label.value <= HIGHEST_VALUE for layer in layers):
        return list(layers)
    return with_distinct_values(layers, kind.highest_value or HIGHEST_VALUE)


def refusal_of(format: str, series: Series) -> str:
    """Why the format can't hold any mask of this series. Blank if it can."""
    if format == "png" and series.geometry.has_orientation:
        return "A PNG has no patient coordinates, so it could not be placed on this image again. Use NIfTI."
    try:
        if MASK_FORMATS[format].is_dicom:
            Origin.for_export(series)
    except InputError as error:
        return str(error)
    return ""


def _uneven(format: str, geometry: Geometry) -> str:
    grid = slicer.grid_for(geometry) if format == "nrrd" else even_grid(geometry)
    dropped = len(dropped_slices(geometry, grid))
    loss = f", and {dropped} of them take the outlines of a neighbour" * bool(dropped)
    return (
        f"The format can't hold uneven slices ({geometry.steps.min():.3g} to {geometry.steps.max():.3g} mm "
        f"apart), so the {geometry.shape[0]} slices are resampled to {grid.shape[0]}, "
        f"{grid.spacing[0]:.3g} mm apart{loss}. "
        "DICOM SEG and RTSTRUCT keep every slice in its place."
    )


def _check(path: Path, format: str, layers: Sequence[Layer], series: Series) -> None:
    if len(layers) > MAX_SEGMENTS:
        raise InputError(f"There are more than the limit of {MAX_SEGMENTS:,} segments.")
    if not layers and MASK_FORMATS[format].is_dicom:
        raise InputError("There are no segments, and a DICOM mask needs at least one.")
    targets = flat.png_paths(path, series.slices) if format == "png" else [path]
    targets += [side_car(path)] * (format in _FLAT_WRITERS)
    if any(target.is_dir() for target in targets):
        raise InputError("It is a folder.")
    if series.is_stored_in(*targets):
        raise InputError("It is a source file of the image. Choose another name.")
    if MASK_FORMATS[format].is_dicom and path.exists() and scan(path).series:
        raise InputError("It is an image, which a mask must not replace. Choose another name.")
