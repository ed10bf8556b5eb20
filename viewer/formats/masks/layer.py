"""A segment as it is exchanged with other programs."""

from dataclasses import dataclass

from algorithms.imaging.voxel_set import VoxelSet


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
