"""Reading NIfTI, NRRD and MetaImage masks: label maps, probability maps, and stacks of either."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from algorithms.errors import InputError, explain
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.formats.arrays import NO_ORIENTATION, ArraySeries, Block
from viewer.formats.masks import slicer
from viewer.formats.masks.labels import read_labels
from viewer.formats.masks.layer import Label, Layer, check_count, with_distinct_values
from viewer.formats.masks.placement import Placement
from viewer.formats.masks.sheets import Sheet

MAX_SAMPLES = 2**35
"""In all channels together."""
HIGHEST_VALUE = 2**31 - 1
SIDE_CAR = ".labels.txt"
_OTHER_SIDE_CARS = (".label", "_labels.txt", ".txt")
_SUFFIX = re.compile(r"(?:\.seg)?\.(nii|hdr|nrrd|nhdr|mha|mhd|png)(?:\.gz)?$", re.IGNORECASE)
NOT_A_MASK = "It is an image, not a mask: {}."


def side_car(path: Path, ending: str = SIDE_CAR) -> Path:
    return path.with_name(_SUFFIX.sub("", path.name) + ending)


def read_label_map(mask: ArraySeries, placement: Placement, progress: Progress) -> list[Layer]:
    placement.notes += [warning for warning in mask.warnings if warning != NO_ORIENTATION]
    segments = slicer.read_segments(mask.header)
    channels = _channels(mask.block, progress.part(0, 0.5))
    if any(channel.has_fractions for channel in channels):
        placement.notes.append("The file holds probabilities. Voxels of 0.5 or more were taken as inside.")
    if any(channel.has_ignored for channel in channels):
        placement.notes.append("Voxels of -1, or that are not a number, were taken as background.")
    if not mask.declares_labels:
        for channel in channels:
            check_not_image(channel.sheets)
    # One-hot and softmax files share out every voxel among their channels, the first being the background.
    total = sum(channel.total for channel in channels) / math.prod(mask.geometry.shape)
    is_shared_out = all(channel.highest < 1.5 for channel in channels) and abs(total - 1) < 0.005
    if len(channels) > 1 and not segments and is_shared_out:
        placement.notes.append("The first channel was taken as the background.")
        channels = channels[1:]
    sets = []
    for number, channel in enumerate(channels):
        part = progress.part(0.5 + number / len(channels) / 2, 0.5 + (number + 1) / len(channels) / 2)
        sets.append(placement.place(channel.sheets, mask.geometry, part))
        check_count(sum(map(len, sets)))
    if segments:
        return slicer.layers_of(segments, sets)
    return named(_numbered(sets, placement.notes), mask.source.path, placement.notes)


def named(layers: list[Layer], path: Path, notes: list[str]) -> list[Layer]:
    """With the names and colours from a label file of the same name, if there is one."""
    beside = (side_car(path, ending) for ending in (SIDE_CAR, *_OTHER_SIDE_CARS))
    if not (file := next(filter(Path.is_file, beside), None)):
        return layers
    try:
        labels = {label.value: label for label in read_labels(file)}
    except InputError as error:
        notes.append(f"No names were taken from the label file beside it. {explain(error, naming=False)}")
        return layers
    notes.append("Names and colours were taken from the label file beside it.")
    layers = [replace(layer, label=labels.pop(layer.label.value, layer.label)) for layer in layers]
    # A list of the user's own may name hundreds of labels. One written with the mask names its segments.
    empty = [Layer(label, VoxelSet()) for label in labels.values() if file == side_car(path)]
    return sorted(layers + empty, key=lambda layer: layer.label.value)


def check_not_image(sheets: list[Sheet]) -> None:
    """Labels lie in flat patches. An image has many values, and most differ from the next."""
    if not sheets:
        return
    pixels = max(sheets, key=lambda sheet: math.prod(sheet.shape)).pixels
    own, below, beside = pixels[:-1, :-1], pixels[1:, :-1], pixels[:-1, 1:]
    within = (own != 0) & (below != 0) & (beside != 0)
    differing = np.count_nonzero(within & (own != below) & (own != beside))
    if differing > np.count_nonzero(within) / 2 and len(np.unique(pixels)) > 32:
        raise InputError(NOT_A_MASK.format("its values change from one voxel to the next"))


def _numbered(sets: list[dict[int, VoxelSet]], notes: list[str]) -> list[Layer]:
    if len(sets) > 1 and all(len(found) <= 1 for found in sets):
        notes.append(f"Each of the {len(sets)} channels is a segment, numbered from 1.")
        sets = [
            dict.fromkeys([number], voxels)
            for number, found in enumerate(sets, 1)
            for voxels in found.values()
        ]
    layers = [Layer(Label("", value), voxels) for found in sets for value, voxels in found.items()]
    distinct = with_distinct_values(layers, HIGHEST_VALUE)
    if distinct != layers:
        notes.append("Values that more than one channel uses were given new numbers.")
    return distinct


@dataclass
class _Channel:
    sheets: list[Sheet] = field(default_factory=list)
    total: float = 0.0
    highest: float = 0.0
    has_fractions: bool = False
    has_ignored: bool = False

    def add(self, index: int, stored: np.ndarray, slope: float, intercept: float) -> None:
        values = stored if (slope, intercept) == (1, 0) else stored * slope + intercept
        if not (sheet := Sheet(index, values)):
            return
        values = sheet.pixels
        if values.dtype.kind != "u":
            ignored = np.isnan(values) | (values == -1)
            self.has_ignored |= bool(ignored.any())
            values = np.where(ignored, 0, values)
        # Scaling whole numbers into a narrow type moves them by up to half a step.
        tolerance = min(max(abs(slope) / 2, 1e-3), 0.05) if slope != 1 else 1e-3
        if values.min() < -tolerance:
            raise InputError(NOT_A_MASK.format("it holds negative values"))
        self.highest = max(self.highest, float(values.max()))
        if self.highest > HIGHEST_VALUE:
            raise InputError(f"It holds a value over the limit of {HIGHEST_VALUE:,}.")
        if self.highest < 1.5:
            self.total += float(values.sum(dtype=np.float64))
        if values.dtype.kind == "f":
            whole = np.floor(values + np.float64(0.5))
            self.has_fractions |= bool(np.abs(values - whole).max() > tolerance)
            values = whole
        if self.has_fractions and self.highest > 1.05:
            raise InputError(
                "Its values are neither whole numbers nor probabilities from 0 to 1. It is an image, or a "
                "label map that was resampled with interpolation."
            )
        narrow = bool if self.highest < 1.5 else np.min_scalar_type(round(self.highest))
        if sheet := Sheet(index, values.astype(narrow), sheet.top, sheet.left):
            self.sheets.append(sheet)


class _AllChannels(Block):
    def __post_init__(self) -> None:
        """The block that this is another view of has been checked."""


def _channels(block: Block, progress: Progress) -> list[_Channel]:
    if "c" in block.axes and block.axes.startswith("t"):
        raise InputError(NOT_A_MASK.format("it is in colour"))
    count = block.size("t") * block.size("c")
    check_count(count)
    if math.prod(block.shape) > MAX_SAMPLES:
        raise InputError(f"It claims {math.prod(block.shape):,} values, over the limit of {MAX_SAMPLES:,}.")
    channels = [_Channel() for _ in range(count)]
    for done, (channel, index, image) in enumerate(_images(block)):
        progress.report(done / (count * block.size("k")))
        channels[channel].add(index, image, block.slope, block.intercept)
    return channels


def _images(block: Block) -> Iterator[tuple[int, int, np.ndarray]]:
    """Channel, slice and pixels, in one pass over the file: a pass for each channel would be quadratic."""
    slices, rows, columns = block.stack_shape
    axes, shape = re.sub("[tc]", "x", block.axes), block.shape
    if axes.startswith("x"):
        axes, shape = "kji", (shape[0] * slices, rows, columns)
    with closing(replace(_AllChannels(**vars(block)), axes=axes, shape=shape).slices()) as stream:
        for number, stored in enumerate(stream):
            if "x" in axes:
                for channel, image in enumerate(np.moveaxis(stored.values, axes.index("x") - 1, 0)):
                    yield channel, number, np.ascontiguousarray(image)
            else:
                yield *divmod(number, slices), stored.values
