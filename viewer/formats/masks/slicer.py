"""3D Slicer's .seg.nrrd: label maps in layers, with each segment described in the header."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from algorithms.atomic import replacing
from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.resample import dropped_slices, even_grid, nearest_slices
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.formats import limits
from viewer.formats.masks.grids import Nearest
from viewer.formats.masks.layer import Label, Layer, check_count, colour_of, rgb_of, title
from viewer.formats.masks.sheets import Sheet, sheets_of
from viewer.formats.nrrd import nrrd_header
from viewer.formats.streams import deflating

_MADE_BY, _EDITED = "Tomolens.MadeBy", "Tomolens.Edited"
_FINEST = 8


class Segment(NamedTuple):
    described: Layer
    """With no voxels yet."""
    channel: int
    owns_channel: bool
    """Before Slicer 4.11, each segment had a layer to itself, with any value but zero."""


def read_segments(header: dict[str, str]) -> list[Segment]:
    numbered: dict[int, dict[str, str]] = {}
    for key, text in header.items():
        if match := re.fullmatch(r"Segment(\d+)_(\w+)", key):
            numbered.setdefault(int(match[1]), {})[match[2]] = text
    check_count(len(numbered))
    segments = []
    for number, fields in sorted(numbered.items()):
        tags = dict(tag.partition(":")[::2] for tag in fields.get("Tags", "").split("|"))
        name = re.sub(r"\\([\\n])", lambda escape: escape[1].replace("n", "\n"), fields.get("Name", ""))
        colour = colour_of([float(part) for part in fields.get("Color", "").split()], 1)
        is_old = "LabelValue" not in fields
        label = Label(name, max(int(fields.get("LabelValue", number + 1)), 1), colour)
        described = Layer(label, VoxelSet(), unquote(tags.get(_MADE_BY, "")), _EDITED in tags)
        segments.append(Segment(described, int(fields.get("Layer", number * is_old)), is_old))
    return segments


def layers_of(segments: list[Segment], channels: list[dict[int, VoxelSet]]) -> list[Layer]:
    """Voxels that the header does not describe are kept, with no name."""
    layers, left = [], [dict(channel) for channel in channels]
    for described, channel, owns_channel in segments:
        if not 0 <= channel < len(left) and any(channels):
            raise InputError(f"Its header puts a segment in layer {channel}, which the file does not have.")
        found = left[channel] if 0 <= channel < len(left) else {}
        values = list(found) if owns_channel else [described.label.value]
        voxels = reduce(or_, (found.pop(value, VoxelSet()) for value in values), VoxelSet())
        layers.append(replace(described, voxels=voxels))
    return layers + [Layer(Label("", value), voxels) for found in left for value, voxels in found.items()]


def grid_for(geometry: Geometry) -> Geometry:
    """The grid of the image's own export, or a finer one if that would drop a slice."""
    even = grid = even_grid(geometry)
    for factor in range(2, _FINEST + 1):
        if not len(dropped_slices(geometry, grid)):
            break
        origins = np.linspace(even.origins[0], even.origins[-1], (even.shape[0] - 1) * factor + 1)
        grid = replace(even, origins=origins)
    return grid


def write_slicer(path: Path, layers: Sequence[Layer], geometry: Geometry, progress: Progress) -> None:
    grid, channels = grid_for(geometry), _channels(layers, progress)
    by_slice: dict[int, list[tuple[int, Sheet]]] = {}
    for number, layer in enumerate(progress.part(0, 0.3).over(layers)):
        for sheet in sheets_of(layer.voxels, progress):
            by_slice.setdefault(sheet.index, []).append((number, sheet))
    dtype = np.min_scalar_type(max((layer.label.value for layer in layers), default=1))
    depth = max(channels, default=0) + 1
    if depth * grid.rows * grid.columns > limits.MAX_SLICE_PIXELS:
        raise InputError(
            f"The segments overlap or share values in {depth} layers, too many to store. Use SEG."
        )
    voxels = np.broadcast_to(np.zeros((), dtype), grid.shape + (depth,) * (depth > 1))
    # The layers take the place that a colour image has for its channels.
    header = nrrd_header(voxels, grid, labels=True).replace(b"RGB-color", b"list")[:-1]
    nearest = Nearest(grid, geometry)
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(header + _descriptions(layers, channels, grid).encode(errors="replace") + b"\n")
        with deflating(file) as stream:
            for index, source in enumerate(
                progress.part(0.3, 1).over(nearest_slices(grid, geometry).tolist())
            ):
                image = np.zeros((grid.rows, grid.columns, depth), dtype)
                for number, sheet in by_slice.get(source, ()):
                    image[..., channels[number]][sheet.box()][sheet.pixels] = layers[number].label.value
                if grid is not geometry:
                    _, rows, columns = nearest.of(index, (slice(0, grid.rows), slice(0, grid.columns)))
                    image = image[rows.clip(0, grid.rows - 1), columns.clip(0, grid.columns - 1)]
                stream.write(image.tobytes())


def _channels(layers: Sequence[Layer], progress: Progress) -> list[int]:
    """Each segment goes into the first layer that has neither its value nor any of its voxels."""
    filled: list[VoxelSet] = []
    values: set[tuple[int, int]] = set()
    channels = []
    for layer in layers:
        progress.check()
        free = (
            n
            for n, taken in enumerate(filled)
            if (n, layer.label.value) not in values and not layer.voxels & taken
        )
        channel = next(free, len(filled))
        filled += [VoxelSet()] * (channel == len(filled))
        filled[channel] |= layer.voxels
        values.add((channel, layer.label.value))
        channels.append(channel)
    return channels


def _descriptions(layers: Sequence[Layer], channels: list[int], grid: Geometry) -> str:
    fields: dict[str, object] = {}
    for number, (layer, channel) in enumerate(zip(layers, channels, strict=True)):
        tags = f"{_MADE_BY}:{quote(layer.made_by)}|" * bool(layer.made_by) + f"{_EDITED}:1|" * layer.edited
        name = title(layer.label).replace("\\", "\\\\")
        own = {
            "Color": " ".join(f"{part / 255:.6g}" for part in rgb_of(layer.label)),
            "ColorAutoGenerated": 0,
            "Extent": " ".join(f"0 {size - 1}" for size in grid.shape[::-1]),
            "ID": f"Segment_{number + 1}",
            "LabelValue": layer.label.value,
            "Layer": channel,
            "Name": re.sub(r"\r\n?|\n", r"\\n", name).replace("\0", " "),
            "NameAutoGenerated": 0,
            "Tags": tags,
        }
        fields |= {f"Segment{number}_{key}": text for key, text in own.items()}
    fields["Segmentation_ContainedRepresentationNames"] = "Binary labelmap|"
    fields["Segmentation_MasterRepresentation"] = "Binary labelmap"
    fields["Segmentation_ReferenceImageExtentOffset"] = "0 0 0"
    return "".join(f"{key}:={text}\n" for key, text in fields.items())
