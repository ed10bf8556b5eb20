"""A model's result as part of a person's work, which it never overwrites."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from algorithms.imaging.stack import Stack
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import Result
from viewer.formats.masks.layer import Label
from viewer.model.labels import new_segment, numbered
from viewer.model.work import PALETTE, Proposal, Review, Segment, Work

SAME_FINDING_DICE = 0.5


def dice(first: VoxelSet, second: VoxelSet) -> float:
    return 2 * (first & second).count / (first.count + second.count or 1)


def proposals_of(result: Result) -> list[Proposal]:
    return [
        Proposal(result.task, result.model, f.label, f.probabilities, VoxelSet.of(f.region), f.tags)
        for f in result.findings
    ]


def with_result(work: Work, result: Result, proposals: Sequence[Proposal], labels: Sequence[Label]) -> Work:
    """Untouched findings of an earlier run give way. The others stay, and are not proposed a second time."""
    earlier = work.findings(result.task)
    work = work.without(*(s.id for s in earlier if s.undecided and s.editable and not s.touched))
    kept = [segment.proposal.voxels for segment in work.findings(result.task) if segment.proposal]
    for proposal in proposals:
        if not any(dice(proposal.voxels, voxels) >= SAME_FINDING_DICE for voxels in kept):
            segment = new_segment(
                work, labels, class_label(work, proposal.task, proposal.label), proposal.voxels
            )
            work = work.with_segments(replace(segment, category=proposal.label, proposal=proposal))
    others = tuple(other for other in work.results if other.task != result.task)
    return replace(work, results=(*others, replace(result, findings=[])))


def slices_along(stack: Stack, result: Result) -> np.ndarray | None:
    """For each cut of a stack, the result's slice through its middle. None if it looks another way."""
    geometry, axis = result.geometry, result.slice_axis
    step = geometry.normal if axis == 0 else geometry.affine[:3, axis]
    if not result.slices or abs(stack.normal @ step) < 0.8 * np.linalg.norm(step):
        return None
    if stack.axis == axis:
        return np.arange(len(stack))
    middle = geometry.corners().mean(0)
    centres = middle + np.outer(stack.depths - middle @ stack.normal, stack.normal)
    return np.rint(geometry.to_index(centres)[:, axis]).clip(0, len(result.slices) - 1).astype(int)


def class_label(work: Work, task: str, category: str) -> Label:
    """Findings of one class share a colour, so that it can be read off the image."""
    classes = TASKS[task].classes
    colour = PALETTE[(list(classes).index(category) - 1) % len(PALETTE)]
    return Label(numbered(work, classes[category]), 0, colour)


def reviewed(segment: Segment, review: Review) -> Segment:
    return replace(segment, proposal=segment.proposal and replace(segment.proposal, review=review))
