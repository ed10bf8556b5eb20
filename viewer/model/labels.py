"""Names, colours and exported values for new segments, from the user's label list where it has them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from algorithms.imaging.voxel_set import VoxelSet
from algorithms.pipelines.registry import TASKS
from viewer.formats.masks.layer import Label
from viewer.model.work import PALETTE, Segment, Work

CATEGORIES = {name: title for task in TASKS.values() for name, title in task.kinds.items()}


def category_of(name: str) -> str:
    """The class that a name such as "subdural" or "Subdural 2" stands for."""
    plain = name.strip().rstrip("0123456789").strip().casefold()
    return next((key for key, title in CATEGORIES.items() if plain in (key, title.casefold())), "")


def common_name(name: str) -> str:
    """Without the number that tells findings of one class apart."""
    return CATEGORIES.get(category_of(name), name)


def listed(name: str, labels: Sequence[Label]) -> Label | None:
    """By name; or, for a numbered finding such as "Subdural 2", by its class."""
    exact = (label for label in labels if label.name.casefold() == name.casefold())
    by_class = (label for label in labels if category_of(label.name) == category_of(name) != "")
    return next(exact, None) or next(by_class, None)


def numbered(work: Work, name: str) -> str:
    """The name, with a number if another segment has it already."""
    taken = {segment.name for segment in work.segments}
    form = "{} ({})" if name[-1:].isdigit() else "{} {}"
    return next(each for n in count(1) if (each := form.format(name, n) if n > 1 else name) not in taken)


def new_segment(
    work: Work, labels: Sequence[Label], wanted: Label | None = None, voxels: VoxelSet | None = None
) -> Segment:
    """`wanted` may leave its name or colour blank and its value 0. The label list wins over it."""
    wanted = wanted or Label("", 0)
    names = {segment.name for segment in work.segments}
    by_value = next((label.name for label in labels if label.value == wanted.value), "")
    name = (
        wanted.name
        or by_value
        or next(f"Segment {n}" for n in count(wanted.value or 1) if f"Segment {n}" not in names)
    )
    if label := listed(name, labels):
        wanted = label
    values = {segment.value for segment in work.segments} | {each.value for each in labels}
    keeps_value = label or (wanted.value and wanted.value not in values)
    value = wanted.value if keeps_value else next(n for n in count(1) if n not in values)
    colours = [segment.colour for segment in work.segments]
    colour = wanted.colour or min(PALETTE, key=colours.count)
    return Segment(name, colour, value, voxels or VoxelSet(), category_of(name))


def renamed(work: Work, labels: Sequence[Label], segment: Segment, name: str) -> Segment:
    """With a name come its class, and if it is listed its colour and value."""
    fresh = new_segment(work.without(segment.id), labels, Label(name, segment.value, segment.colour))
    return replace(
        segment, name=name, colour=fresh.colour, value=fresh.value, category=fresh.category, touched=True
    )


def with_labels(work: Work, labels: Sequence[Label]) -> Work:
    """Segments with a listed name get its colour and value, and the others give up a value that is listed."""
    before = work
    for segment in before.segments if labels else ():
        fresh = new_segment(
            work.without(segment.id), labels, Label(segment.name, segment.value, segment.colour)
        )
        work = work.with_segments(replace(segment, colour=fresh.colour, value=fresh.value))
    return before if work == before else work
