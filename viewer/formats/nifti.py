"""NIfTI-1 and NIfTI-2, single or as a .hdr and .img pair, and their forerunner Analyze."""

from __future__ import annotations

import itertools
import math
import re
from typing import Any

import nibabel
import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from viewer.formats.arrays import NO_ORIENTATION, ArraySeries, Block, array_series, geometry_of
from viewer.formats.sources import Source
from viewer.formats.streams import ZLIB_OR_GZIP, Inflating

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MILLIMETRES = {1: 1000.0, 2: 1.0, 3: 0.001}
_LABEL_INTENT = 1002
_RGB = np.dtype([("R", "u1"), ("G", "u1"), ("B", "u1")])


def read_nifti(source: Source) -> ArraySeries:
    header = _read_header(source)
    count = int(header["dim"][0])
    if not 2 <= count <= 7:
        raise InputError(f"Its header gives the image {count} dimensions.")
    sizes = [int(size) for size in header["dim"][1 : count + 1]]
    columns, rows, slices = (*sizes, 1)[:3]
    axes, shape = "tkji", [math.prod(size or 1 for size in sizes[3:]), slices, rows, columns]
    dtype = _sample_type(header)
    slope, intercept = float(header["scl_slope"]), float(header["scl_inter"])
    if dtype.names or slope == 0 or not math.isfinite(slope):
        slope, intercept = 1.0, 0.0
    if dtype.names:
        axes, shape, dtype = "tkjic", [*shape, len(dtype.names)], np.dtype(np.uint8)
    is_pair = bool(re.search(r"\.hdr(\.gz)?$", source.name, re.IGNORECASE))
    data = _data_file(source) if is_pair else source
    block = Block(
        source=data,
        dtype=dtype,
        axes=axes,
        shape=tuple(shape),
        compression="deflate" if _is_gzip(data) else "",
        skip=max(int(header["vox_offset"]), 0 if is_pair else header.single_vox_offset),
        slope=slope,
        intercept=intercept if math.isfinite(intercept) else 0.0,
    )
    geometry, warnings = _placement(header, block.stack_shape)
    return array_series(
        source,
        block,
        geometry,
        {name: _text(value) for name, value in header.items()},
        "NIfTI",
        warnings=warnings,
        declares_labels=_is_nifti(header) and header["intent_code"] == _LABEL_INTENT,
    )


def nifti_header(voxels: np.ndarray, geometry: Geometry, *, labels: bool) -> bytes:
    """All that comes before the voxels in a .nii file."""
    header: Any = (nibabel.Nifti1Header if max(voxels.shape) < 2**15 else nibabel.Nifti2Header)()
    header.set_data_shape(voxels.shape[2::-1])
    header.set_data_dtype(_RGB if voxels.ndim == 4 else voxels.dtype)
    header.set_xyzt_units("mm" if geometry.has_scale else "unknown")
    header.set_intent(_LABEL_INTENT if labels else 0)
    if geometry.has_orientation:
        affine = _RAS_TO_LPS @ geometry.affine[:, [2, 1, 0, 3]]
        # ITK refuses a sheared sform unless there is a qform, which can't be sheared, to use instead.
        header.set_qform(_without_shear(affine), code="scanner")
        header.set_sform(affine, code="scanner")
    elif geometry.has_scale:
        header.set_zooms(geometry.spacing[::-1])
    header.set_data_offset(header.single_vox_offset)
    return bytes(header.binaryblock).ljust(header.single_vox_offset, b"\0")


def _is_gzip(source: Source) -> bool:
    if source.name.lower().endswith(".img"):
        return False
    with source.open() as stream:
        return stream.read(2) == b"\x1f\x8b"


def _read_header(source: Source) -> Any:
    with source.open() as stream:
        head = (Inflating(stream, ZLIB_OR_GZIP) if _is_gzip(source) else stream).read(540) or b""
    for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header):
        for order, name in (("<", "little"), (">", "big")):
            if head[:4] == kind.sizeof_hdr.to_bytes(4, name):  # type: ignore[arg-type]
                if len(head) < kind.sizeof_hdr:
                    raise EOFError
                return kind(head[: kind.sizeof_hdr], order, check=False)
    raise InputError("It is not a NIfTI file, despite its name.")


def _is_nifti(header: Any) -> bool:
    """Analyze has the same layout, with other things where NIfTI keeps its orientation."""
    return header["magic"].item()[:2] in (b"n+", b"ni")


def _sample_type(header: Any) -> np.dtype:
    try:
        dtype = header.get_data_dtype()
    except KeyError:
        dtype = np.dtype("V")
    if dtype.kind not in "iuf" and not dtype.names:
        raise InputError(f"Its voxels are neither real numbers nor colours (data type {header['datatype']}).")
    return dtype


def _data_file(source: Source) -> Source:
    stem, suffix = re.split(r"\.(?=hdr(?:\.gz)?$)", source.name, flags=re.IGNORECASE)
    plain, packed = (".IMG", ".IMG.GZ") if suffix.isupper() else (".img", ".img.gz")
    try:
        return source.beside(stem + packed)
    except InputError:
        return source.beside(stem + plain)


def _placement(header: Any, shape: tuple[int, int, int]) -> tuple[Geometry, tuple[str, ...]]:
    """The sform if there is a usable one, else the qform, else the voxel size alone."""
    unit = int(header["xyzt_units"]) & 7 if _is_nifti(header) else 0
    to_lps = _RAS_TO_LPS[:3] * _MILLIMETRES.get(unit, 1.0)
    sizes = np.abs(np.nan_to_num(header["pixdim"][1:4].astype(float), posinf=0, neginf=0))
    sform, qform = _forms(header, sizes, shape) if _is_nifti(header) else (None, None)
    if (form := qform if sform is None else sform) is None:
        scaled = bool(sizes[:2].all() and (unit in _MILLIMETRES or (sizes[:2] != 1).any()))
        steps = np.diag(np.where(sizes > 0, sizes, 1) * _MILLIMETRES.get(unit, 1.0))
        unoriented = geometry_of(steps, np.zeros(3), shape, oriented=False, scaled=scaled)
        return unoriented, (NO_ORIENTATION,)
    placed = to_lps @ form
    geometry = geometry_of(placed[:, :3].T, placed[:, 3], shape, oriented=True)
    if sform is None or qform is None:
        return geometry, ()
    corners = np.array([(*corner, 1) for corner in itertools.product(*((0, n - 1) for n in shape[::-1]))]).T
    apart, beyond_shear = (
        np.linalg.norm(to_lps @ (other - qform) @ corners, axis=0).max()
        for other in (sform, _without_shear(sform))
    )
    if min(apart, beyond_shear) <= 0.5:
        return geometry, ()
    return geometry, (f"The file's qform and sform are up to {apart:.1f} mm apart. The sform is used.",)


def _forms(header: Any, sizes: np.ndarray, shape: tuple[int, int, int]) -> list[np.ndarray | None]:
    repaired = header.copy()
    repaired["pixdim"][:4] = [-1 if header["pixdim"][0] < 0 else 1, *np.where(sizes > 0, sizes, 1)]
    try:
        qform = repaired.get_qform() if header["qform_code"] > 0 else None
    except ValueError:
        qform = None
    sform = header.get_sform() if header["sform_code"] > 0 else None
    rank = 2 if shape[0] == 1 else 3
    return [
        form
        if form is not None and np.isfinite(form).all() and np.linalg.matrix_rank(form[:3, :rank]) == rank
        else None
        for form in (sform, qform)
    ]


def _without_shear(affine: np.ndarray) -> np.ndarray:
    """The same first slice, with the others straight above it."""
    normal = np.cross(affine[:3, 0], affine[:3, 1])
    upright = affine.copy()
    upright[:3, 2] = normal * (affine[:3, 2] @ normal) / (normal @ normal)
    return upright


def _text(value: np.ndarray) -> str:
    if value.dtype.kind == "S":
        return value.item().split(b"\0")[0].decode("latin-1")
    return " ".join(f"{number:g}" for number in value.ravel())
