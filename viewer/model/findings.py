"""A model's result as part of a person's work, which it never overwrites."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from algorithms.imaging.stack import Stack
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import Finding, Result, Status
from viewer.formats.masks.layer import Label, Layer
from viewer.model.labels import listed, new_segment, numbered, with_labels
from viewer.model.work import PALETTE, Proposal, Review, Segment, Shortlist, Work

SAME_FINDING_DICE = 0.5


def dice(first: VoxelSet, second: VoxelSet) -> float:
    return 2 * (first & second).count / (first.count + second.count or 1)


def proposal_of(finding: Finding, task: str, model: str) -> Proposal:
    said = task, model, finding.label, finding.probabilities, VoxelSet.of(finding.region), finding.tags
    return Proposal(*said, name=finding.name, details=finding.details)


def work_of(result: Result) -> Work:
    """A run alone: its findings as segments, and its weaker candidates for the slider."""
    task, work = result.task, Work(results=(replace(result, findings=[], weaker=[]),))
    proposals = [proposal_of(each, task, result.model) for each in result.findings + result.weaker]
    if proposals and result.threshold and not TASKS[task].by_slice:
        work = replace(work, shortlists=(Shortlist(task, tuple(proposals), result.threshold),))
    return _with_new(work, task, proposals[: len(result.findings)], [])


def with_run(work: Work, run: Work, labels: Sequence[Label]) -> Work:
    """Untouched findings of an earlier run give way."""
    task = run.results[0].task
    work = work.without(*(segment.id for segment in work.findings(task) if _may_give_way(segment)))
    work = _with_new(work, task, [each.proposal for each in run.segments if each.proposal], labels)
    results = *(other for other in work.results if other.task != task), *run.results
    shortlists = *(other for other in work.shortlists if other.task != task), *run.shortlists
    return replace(work, results=results, shortlists=shortlists)


def with_cutoff(work: Work, task: str, cutoff: float, labels: Sequence[Label]) -> Work:
    """Only what lies between the old cutoff and the new comes or goes, so a deleted finding stays deleted."""
    if not (before := work.shortlist(task)) or cutoff == before.cutoff:
        return work
    suspicion, rank = TASKS[task].suspicion, TASKS[task].rank
    weak = (s for s in work.findings(task) if s.proposal and suspicion(s.proposal.probabilities) < cutoff)
    work = work.without(*(segment.id for segment in weak if _may_give_way(segment)))
    work = _with_new(
        work,
        task,
        [p for p in before.proposals if cutoff <= suspicion(p.probabilities) < before.cutoff],
        labels,
    )
    findings = work.findings(task)
    ranked = iter(
        sorted(findings, key=lambda each: -rank(each.proposal.probabilities) if each.proposal else 0)
    )
    ids = {segment.id for segment in findings}
    return replace(
        work,
        segments=tuple(next(ranked) if segment.id in ids else segment for segment in work.segments),
        shortlists=tuple(
            replace(each, cutoff=cutoff) if each is before else each for each in work.shortlists
        ),
    )


def with_finding(work: Work, proposal: Proposal, labels: Sequence[Label]) -> Work:
    """One that is not named by its class has none until a person gives it one."""
    label = class_label(work, proposal.task, proposal.label)
    if proposal.name:
        label = Label(numbered(work, proposal.name), 0, label.colour)
    segment = new_segment(work, labels, label, proposal.voxels)
    return work.with_segments(
        replace(segment, category="" if proposal.name else proposal.label, proposal=proposal)
    )


def _may_give_way(segment: Segment) -> bool:
    return segment.undecided and segment.editable and not segment.touched


def _with_new(work: Work, task: str, proposals: Sequence[Proposal], labels: Sequence[Label]) -> Work:
    """Findings that have stayed are not proposed a second time."""
    kept = [segment.proposal.voxels for segment in work.findings(task) if segment.proposal]
    for proposal in proposals:
        if not any(dice(proposal.voxels, voxels) >= SAME_FINDING_DICE for voxels in kept):
            work = with_finding(work, proposal, labels)
    return work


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
    names, kind = list(classes), TASKS[task]
    # Red, the first colour, goes to the class that ranks the findings, or else to the commonest.
    first = names.index(kind.ranked_by) if kind.ranked_by else int(not kind.exclusive)
    usual = PALETTE[(names.index(category) - first) % (len(names) if kind.exclusive else len(PALETTE))]
    # What a person has drawn before must not look like a finding. Each class has a spare colour.
    drawn = {each.colour for each in work.segments if not each.proposal and each.category != category}
    spare = PALETTE[len(PALETTE) - 2 - PALETTE.index(usual)]
    return Label(
        numbered(work, classes[category]), 0, spare if usual in drawn and spare not in drawn else usual
    )


def lesions_in(work: Work, task: str) -> list[Segment]:
    """Its findings that stand, and what a person has drawn and named as one of its classes."""
    own = (each for each in work.segments if not each.proposal and each.category in TASKS[task].kinds)
    return [each for each in (*work.findings(task), *own) if each.voxels and not each.rejected]


def is_overruled(work: Work, result: Result) -> bool:
    """A person has rejected all that it flagged, or has marked what it did not."""
    if result.status == Status.FLAGGED:
        return bool(work.findings(result.task)) and not lesions_in(work, result.task)
    return any(not each.undecided for each in lesions_in(work, result.task))


def layer_of(segment: Segment) -> Layer:
    """For an export. A finding that was given a name of no class may be anything."""
    said, label = segment.proposal, Label(segment.name, segment.value, segment.colour)
    kinds = (task.concept for task in TASKS.values() if segment.category in task.kinds)
    concept = (
        TASKS[said.task].concept
        if said and said.name and segment.name.startswith(said.name)
        else next(kinds, None)
    )
    made_by = f"Tomolens {said.task} {said.model}" if said else ""
    return Layer(label, segment.voxels, made_by, bool(said and segment.voxels != said.voxels), concept)


def layers_of(segments: Sequence[Segment], labels: Sequence[Label], merge: bool) -> list[Layer]:
    """With the label list's values. A label map can hold a value once, so there its segments `merge`."""
    layers: dict[object, Layer] = {}
    for segment in with_labels(Work(tuple(segments)), labels).segments:
        layer, label = layer_of(segment), listed(segment.name, labels) if merge else None
        if earlier := layers.get(label):
            layer = replace(earlier, voxels=earlier.voxels | layer.voxels)
        layers[label or segment.id] = replace(layer, label=label or layer.label)
    return list(layers.values())


def reviewed(segment: Segment, review: Review) -> Segment:
    return replace(segment, proposal=segment.proposal and replace(segment.proposal, review=review))


def review_of(segment: Segment) -> str:
    if not segment.proposal:
        return "Added by the user"
    corrected = segment.voxels != segment.proposal.voxels
    return ("Not reviewed" if segment.undecided else "Accepted") + ", outline corrected" * corrected
