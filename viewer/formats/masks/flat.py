"""Writing formats that hold one label a voxel: NIfTI, MetaImage and PNG, each with a file of names."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from algorithms.atomic import replacing
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.resample import resample_labels_evenly
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.formats.masks.label_maps import side_car
from viewer.formats.masks.labels import labels_text
from viewer.formats.masks.layer import Layer
from viewer.formats.masks.sheets import sheets_of
from viewer.formats.write import write_labels

_META_TYPES = {1: "MET_UCHAR", 2: "MET_USHORT", 4: "MET_UINT"}


def shared_voxels(layers: Sequence[Layer]) -> VoxelSet:
    """Those that are in more than one segment."""
    seen = shared = VoxelSet()
    for layer in layers:
        shared |= layer.voxels & seen
        seen |= layer.voxels
    return shared


def flattened(layers: Sequence[Layer], geometry: Geometry, progress: Progress) -> np.ndarray:
    """A shared voxel goes to the smallest segment, so that a lesion inside an organ stays."""
    labels = np.zeros(geometry.shape, np.min_scalar_type(max((one.label.value for one in layers), default=1)))
    for layer in progress.over(sorted(layers, key=lambda layer: -layer.voxels.count)):
        for sheet in sheets_of(layer.voxels, progress):
            labels[sheet.index][sheet.box()][sheet.pixels] = layer.label.value
    return labels


def write_nifti(path: Path, layers: Sequence[Layer], geometry: Geometry, progress: Progress) -> list[str]:
    labels = flattened(layers, geometry, progress.part(0, 0.4))
    with _names_beside(path, layers) as notes:
        write_labels(path, labels, geometry)
    return notes


def write_metaimage(path: Path, layers: Sequence[Layer], geometry: Geometry, progress: Progress) -> list[str]:
    labels, grid = resample_labels_evenly(flattened(layers, geometry, progress.part(0, 0.4)), geometry)
    deflater = zlib.compressobj(1)
    parts = [deflater.compress(labels[index]) for index in progress.part(0.4, 1).over(range(len(labels)))]
    packed = b"".join([*parts, deflater.flush()])
    steps = grid.affine[:3, 2::-1].T
    spacing = np.linalg.norm(steps, axis=1)
    placed = (
        {"TransformMatrix": steps / spacing[:, None], "Offset": grid.origins[0]}
        if grid.has_orientation
        else {}
    )
    placed |= {"ElementSpacing": spacing} if grid.has_scale else {}
    fields = {
        "ObjectType": "Image",
        "NDims": 3,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": not np.little_endian,
        "CompressedData": True,
        "CompressedDataSize": len(packed),
        **{name: " ".join(map(repr, numbers.ravel().tolist())) for name, numbers in placed.items()},
        "DimSize": " ".join(map(str, grid.shape[::-1])),
        "ElementType": _META_TYPES[labels.itemsize],
        "ElementDataFile": "LOCAL",
    }
    with _names_beside(path, layers) as notes, replacing(path) as temporary:
        temporary.write_bytes(
            "".join(f"{name} = {text}\n" for name, text in fields.items()).encode() + packed
        )
    return notes


def png_paths(path: Path, slices: int) -> list[Path]:
    """A stack takes a numbered file for each slice."""
    return [path] if slices == 1 else [path.with_stem(f"{path.stem}_{n:04}") for n in range(1, slices + 1)]


def write_png(path: Path, layers: Sequence[Layer], geometry: Geometry, progress: Progress) -> list[str]:
    labels = flattened(layers, geometry, progress.part(0, 0.4))
    paths = png_paths(path, len(labels))
    # No file takes its place until all are written.
    with _names_beside(path, layers) as notes, ExitStack() as files:
        for index in progress.part(0.4, 1).over(range(len(labels))):
            Image.fromarray(labels[index]).save(files.enter_context(replacing(paths[index])), "PNG")
    return notes + [f"The slices are in {paths[0].name} to {paths[-1].name}."] * (len(paths) > 1)


@contextmanager
def _names_beside(path: Path, layers: Sequence[Layer]) -> Iterator[list[str]]:
    """An earlier file of names is always replaced: left there, it would misname the new mask's values."""
    file = side_car(path)
    if not file.exists() and not any(one.label.name or one.label.colour or not one.voxels for one in layers):
        yield []
        return
    with replacing(file) as temporary:
        temporary.write_bytes(labels_text(layer.label for layer in layers))
        yield [f"The format holds no names or colours, so they are in {file.name}, an ITK-SNAP label file."]
