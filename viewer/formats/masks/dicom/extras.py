"""What a DICOM mask has no standard place for, kept in a private element that other programs ignore."""

from __future__ import annotations

import json
import re
from typing import Any

from pydicom.dataset import Dataset

from algorithms.imaging.voxel_set import VoxelSet
from viewer.formats.masks.layer import Label, Layer, title

_GROUP, _CREATOR = 0x0063, "Tomolens"
_LONGEST = 64


def set_extras(data_set: Dataset, **extras: object) -> None:
    data_set.private_block(_GROUP, _CREATOR, create=True).add_new(1, "UT", json.dumps(extras))


def extras_of(data_set: Dataset) -> dict[str, Any]:
    try:
        return dict(json.loads(data_set.private_block(_GROUP, _CREATOR)[1].value))
    except (KeyError, ValueError, TypeError):
        return {}


def fitted(text: str) -> str:
    """As a DICOM long string: one line of at most 64 bytes, with no backslash."""
    line = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).replace("\\", "/").strip()
    return line.encode(errors="replace")[:_LONGEST].decode(errors="ignore").strip()


def name_of(label: Label) -> str:
    return fitted(title(label)) or f"Label {label.value}"


def algorithm_type(layer: Layer) -> str:
    return "MANUAL" if not layer.made_by else "SEMIAUTOMATIC" if layer.edited else "AUTOMATIC"


def keep_label(item: Dataset, label: Label, number: int) -> None:
    """Note the name and value that the standard elements could not take."""
    if (label.name, label.value) != (name_of(label), number):
        set_extras(item, name=label.name, value=label.value, shown=[name_of(label), number])


def described(item: Dataset, shown: Label, kind: str, algorithm: str) -> Layer:
    """A segment with no voxels yet. What was noted holds only if no other program has changed it since."""
    extras = extras_of(item)
    name, value = extras.get("name"), extras.get("value")
    if extras.get("shown") == [shown.name, shown.value] and isinstance(name, str) and isinstance(value, int):
        shown = Label(name, max(value, 1), shown.colour)
    made_by = algorithm or "Unnamed algorithm" if kind in ("AUTOMATIC", "SEMIAUTOMATIC") else ""
    return Layer(shown, VoxelSet(), made_by, kind == "SEMIAUTOMATIC")
