"""A segment as it is exchanged with other programs."""

from collections.abc import Sequence
from colorsys import hsv_to_rgb
from dataclasses import dataclass, replace
from itertools import count

from algorithms.errors import InputError
from algorithms.imaging.voxel_set import VoxelSet

MAX_SEGMENTS = 10_000
_MOST_LISTED = 4


@dataclass(frozen=True)
class Label:
    name: str
    """Blank if the file gives none."""
    value: int
    """What its voxels hold in a label map. From 1."""
    colour: str = ""
    """#rrggbb, or blank if the file gives none."""


@dataclass(frozen=True)
class Layer:
    label: Label
    voxels: VoxelSet
    """On the image's native grid."""
    made_by: str = ""
    """The model or algorithm that drew it. Blank if a person did."""
    edited: bool = False
    """A person changed what `made_by` drew."""
    concept: tuple[str, str] | None = None
    """A SNOMED CT code and its meaning, if it is known to be a lesion."""


@dataclass(frozen=True)
class Imported:
    layers: list[Layer]
    notes: list[str]
    same_grid: bool
    """False if the mask was resampled from another grid, or partly falls outside the image."""
    doubtful: bool = False
    """Nothing shows that the mask is this image's, or something speaks against it. A note says what."""


def with_distinct_values(layers: Sequence[Layer], highest: int) -> list[Layer]:
    """A value that is taken already, or outside 1 to `highest`, is replaced by the lowest free one."""
    wanted = {layer.label.value for layer in layers}
    free = (value for value in count(1) if value not in wanted)
    taken: set[int] = set()
    distinct = []
    for layer in layers:
        if layer.label.value in taken or not 1 <= layer.label.value <= highest:
            layer = replace(layer, label=replace(layer.label, value=next(free)))
        taken.add(layer.label.value)
        distinct.append(layer)
    return distinct


def title(label: Label) -> str:
    return label.name.strip() or f"Label {label.value}"


def listed(layers: Sequence[Layer]) -> str:
    """The first few names, for a sentence."""
    names = ", ".join(f"'{title(layer.label)}'" for layer in layers[:_MOST_LISTED])
    return names + f" and {len(layers) - _MOST_LISTED} more" * (len(layers) > _MOST_LISTED)


def rgb_of(label: Label) -> tuple[int, int, int]:
    """For formats that need a colour: a label with none gets a hue that its value decides."""
    if label.colour:
        red, green, blue = bytes.fromhex(label.colour.removeprefix("#"))
    else:
        red, green, blue = (round(255 * part) for part in hsv_to_rgb((label.value - 1) * 0.382 % 1, 0.7, 1))
    return red, green, blue


def colour_of(rgb: Sequence[float], full: float = 255) -> str:
    """Blank unless there are three numbers."""
    parts = [min(max(round(part * 255 / full), 0), 255) for part in rgb]
    return f"#{bytes(parts).hex()}" if len(parts) == 3 else ""


def check_count(segments: int) -> None:
    if segments > MAX_SEGMENTS:
        raise InputError(f"It has more than the limit of {MAX_SEGMENTS:,} segments.")
