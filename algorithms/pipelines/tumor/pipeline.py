"""What the tumor methods share: all that comes before and after scoring slabs."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from algorithms.compute import Compute
from algorithms.imaging.upright import resampled
from algorithms.imaging.volume import Volume
from algorithms.pipelines.pipeline import Pipeline, Prediction
from algorithms.pipelines.result import Finding, Result, numbered, slice_results
from algorithms.pipelines.stage import Shared, Stage, run_stages
from algorithms.pipelines.tumor import suitability
from algorithms.pipelines.tumor.frame import Frame, as_seen
from algorithms.pipelines.tumor.lesions import Agreement, Lesion, Look
from algorithms.pipelines.tumor.recognition import refusal_by_kind
from algorithms.pipelines.tumor.task import TUMOR
from algorithms.progress import SILENT, Progress

# A lesion whose likeliest type has less of its probability than this is not named by that type.
SURE_OF_TYPE = 0.7
EXPORTED_SIZE = 256


@dataclass
class Slices(Shared):
    """A batch on its way through a method's stages. Each field has an entry for every slab."""

    images: np.ndarray = field(init=False)
    features: np.ndarray = field(init=False)
    probabilities: np.ndarray = field(init=False)
    outlines: np.ndarray = field(init=False)


@dataclass
class Study(Slices):
    volume: Volume
    result: Result
    frame: Frame = field(init=False)
    judged: list[np.ndarray] = field(init=False)
    """For each axis that is looked along, which of its slabs are in `images`."""


class TumorPipeline(Pipeline):
    @property
    @abstractmethod
    def slice_stages(self) -> list[Stage[Slices]]:
        """From `images` to `probabilities` and `outlines`."""

    @property
    def stages(self) -> list[Stage]:
        return [
            Stage("prepare", "Finding the head", _prepare),
            *self.slice_stages,
            Stage("outline", "Outlining findings", self._conclude),
        ]

    def new_study(self, compute: Compute, volume: Volume, result: Result) -> Study:
        return Study(compute, volume, result)

    def predict(self, images: Sequence[Volume], compute: Compute, progress: Progress) -> list[Prediction]:
        frames, slices = [Frame.of(image) for image in images], Slices(compute)
        slices.images = np.concatenate([frame.slabs(frame.acquired) for frame in frames])
        run_stages(self.slice_stages, slices, progress)
        predictions = []
        for frame, probabilities, outline in zip(frames, slices.probabilities, slices.outlines, strict=True):
            mask = np.zeros(frame.upright.volume.geometry.shape, bool)
            look = Look(frame.acquired, probabilities[None], outline[None])
            for _, region in Agreement(frame, [look]).lesions(self.model.threshold):
                mask[region.box] |= region.mask
            predictions.append(Prediction(probabilities, mask[0]))
        return predictions

    def combine(self, slices: np.ndarray) -> np.ndarray:
        return slices[slices[:, -1].argmin()]

    @staticmethod
    def training_slices(volume: Volume, masks: Iterable[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
        study = Study(Compute("cpu"), volume, Result(TUMOR.name, "", volume.geometry, ""))
        _prepare(study, SILENT)
        frame, judged = study.frame, study.judged[0]
        upright, grid = frame.upright, frame.grid(frame.acquired, EXPORTED_SIZE)
        images = frame.slabs(frame.acquired, EXPORTED_SIZE)[judged]
        shares = [
            as_seen(resampled(upright.turn.apply(m), upright.places, grid), frame.acquired) for m in masks
        ]
        # Relative to each slab's most covered pixel, so that a thin lesion never turns into a negative.
        masks = [((share > 0) & (share >= share.max((1, 2), keepdims=True) / 2))[judged] for share in shares]
        return images * (1000 / images.max()), masks

    def _conclude(self, study: Study, progress: Progress) -> None:
        result, frame = study.result, study.frame
        agreement = Agreement(frame, _looks(study))
        result.threshold = self.threshold(study.settings)
        lesions = list(agreement.lesions(result.threshold))
        slabs = agreement.slabs
        result.probabilities = TUMOR.named(lesions[0].probabilities if lesions else self.combine(slabs))
        nearest = np.abs(frame.upright.places[frame.acquired][:, None] - frame.depths(frame.acquired)).argmin(
            1
        )
        in_order = nearest[::-1] if frame.upright.turn.flipped[frame.acquired] else nearest
        result.slices = slice_results(result.geometry, 0, map(TUMOR.named, slabs[in_order]))
        result.heat = frame.upright.placed(*agreement.heat)
        result.findings = numbered(_finding(lesion, result, frame) for lesion in progress.over(lesions))
        result.name_sides(frame.upright.placed(frame.head, frame.survey))
        result.conclude(bool(lesions), suitability.omissions(frame), suitability.blindness(frame))


def _prepare(study: Study, progress: Progress) -> None:
    reason = refusal_by_kind(study.volume)
    study.result.admit(reason)
    study.frame = frame = Frame.of(study.volume)
    study.result.settle_admission(
        reason or suitability.refusal_by_pixels(frame), lambda: suitability.doubts(frame)
    )
    stacks = [frame.slabs(axis) for axis in progress.over(frame.axes)]
    study.judged = [frame.shows_head(stack) for stack in stacks]
    study.judged[0] |= not study.judged[0].any()
    study.images = np.concatenate([stack[judged] for stack, judged in zip(stacks, study.judged, strict=True)])


def _looks(study: Study) -> list[Look]:
    """With nothing seen in the slabs that lie past the head."""
    looks, start = [], 0
    for axis, judged in zip(study.frame.axes, study.judged, strict=True):
        rows, start = slice(start, start + judged.sum()), start + judged.sum()
        probabilities = np.tile(np.eye(len(TUMOR.classes))[-1], (len(judged), 1))
        outlines = np.zeros((len(judged), *study.outlines.shape[1:]), np.float32)
        probabilities[judged], outlines[judged] = study.probabilities[rows], study.outlines[rows]
        looks.append(Look(axis, probabilities, outlines))
    return looks


def _finding(lesion: Lesion, result: Result, frame: Frame) -> Finding:
    kinds = lesion.probabilities[:-1]
    finding = Finding.measured(TUMOR, lesion.probabilities, lesion.region, result.geometry, 0)
    if finding.label == "pituitary" and frame.axes == [0] and result.geometry.has_orientation:
        finding = replace(finding, tags=("seen only axially, where a healthy sella can look the same",))
    is_sure = kinds.max() >= SURE_OF_TYPE * kinds.sum()
    return finding if is_sure else replace(finding, name="Lesion of uncertain type", tags=("type uncertain",))
