"""What the hemorrhage methods share: all that comes before and after scoring slices."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from algorithms.compute import Compute
from algorithms.imaging.volume import Volume
from algorithms.pipelines.admission import refusal_unless_ct
from algorithms.pipelines.hemorrhage import suitability
from algorithms.pipelines.hemorrhage.findings import find_bleeds
from algorithms.pipelines.hemorrhage.slabs import Slabs
from algorithms.pipelines.hemorrhage.study import ANY, study_probabilities
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.pipeline import Pipeline, Prediction
from algorithms.pipelines.result import Result, Status, slice_results
from algorithms.pipelines.stage import Shared, Stage, run_stages
from algorithms.progress import SILENT, Progress
from algorithms.segmentation.brain import brain_mask

# Of a class, to trust what was learned of it. One patient's slices are too alike to count apart.
FEWEST_PATIENTS = 50


@dataclass
class Slices(Shared):
    """A batch on its way through a method's stages. Each field has an entry for every slice."""

    images: np.ndarray = field(init=False)
    brains: np.ndarray = field(init=False)
    segmented: np.ndarray = field(init=False)
    features: np.ndarray = field(init=False)
    blood: np.ndarray = field(init=False)
    probabilities: np.ndarray = field(init=False)
    maps: np.ndarray | None = field(default=None, init=False)
    """(n, h, w, classes) probabilities on a coarse grid, if the method can tell where its evidence lies."""

    def take(self, slabs: Sequence[Slabs], progress: Progress) -> None:
        self.images = np.concatenate([each.images for each in slabs])
        self.brains = np.array([brain_mask(image) for image in progress.over(list(self.images))])


@dataclass
class Study(Slices):
    volume: Volume
    result: Result
    slabs: Slabs = field(init=False)
    judged: np.ndarray = field(init=False)


class HemorrhagePipeline(Pipeline):
    @property
    @abstractmethod
    def slice_stages(self) -> list[Stage[Slices]]:
        """From `images` and `brains` to `blood` and `probabilities`."""

    @property
    def outline_floor(self) -> float:
        """The probability below which a lone slice gets no outline."""
        return self.model.threshold

    @property
    def stages(self) -> list[Stage]:
        return [
            Stage("prepare", "Finding the brain", _prepare, effort=3),
            *self.slice_stages,
            Stage("outline", "Outlining findings", self._conclude),
        ]

    def new_study(self, compute: Compute, volume: Volume, result: Result) -> Study:
        return Study(compute, volume, result)

    def predict(self, images: Sequence[Volume], compute: Compute, progress: Progress) -> list[Prediction]:
        slabs, slices = [Slabs.of(image) for image in images], Slices(compute)
        slices.take(slabs, progress.part(0, 0.4))
        run_stages(self.slice_stages, slices, progress.part(0.4, 1))
        slices.blood[slices.probabilities[:, ANY] < self.outline_floor] = False
        return [
            Prediction(probabilities, each.to_region(blood[None]).dense(each.volume.geometry.shape)[0])
            for each, blood, probabilities in zip(slabs, slices.blood, slices.probabilities, strict=True)
        ]

    def combine(self, slices: np.ndarray) -> np.ndarray:
        return study_probabilities(slices)

    @staticmethod
    def training_slices(volume: Volume, masks: Iterable[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
        study = Study(Compute("cpu"), volume, Result(HEMORRHAGE.name, "", volume.geometry, ""))
        _prepare(study, SILENT)
        shares = [study.slabs.from_mask(mask)[study.judged] for mask in masks]
        # Relative to each slab's most covered pixel, so that a thin bleed never turns into a negative.
        masks = [(share > 0) & (share >= share.max((1, 2), keepdims=True) / 2) for share in shares]
        return study.images[study.judged], masks

    def _conclude(self, study: Study, progress: Progress) -> None:
        result, slabs = study.result, study.slabs
        result.threshold = threshold = self.threshold(study.settings)
        study.probabilities = self.along(study.probabilities) * study.judged[:, None]
        study.blood = study.blood & study.judged[:, None, None]
        overall = self.combine(study.probabilities)
        result.probabilities = HEMORRHAGE.named(overall)
        by_slice = np.repeat(study.probabilities, [len(slab) for slab in slabs.members], 0)
        result.slice_axis = slabs.turn.axes[0]
        result.slices = slice_results(result.geometry, result.slice_axis, map(HEMORRHAGE.named, by_slice))

        if study.maps is not None:
            result.heat = slabs.to_volume(study.maps[..., ANY] * study.judged[:, None, None])

        omissions = suitability.omissions(slabs, study.brains & study.judged[:, None, None])
        result.conclude(overall[ANY] >= threshold, omissions)
        if result.status == Status.FLAGGED:
            result.findings = find_bleeds(
                slabs, study.blood, study.probabilities, study.maps, threshold, progress
            )
            result.name_sides(slabs.to_volume((study.brains & study.judged[:, None, None])[:, 2::4, 2::4]))
        counts = self.model.card.positive_patients
        result.unreliable = [name for name in HEMORRHAGE.classes if counts.get(name, 0) < FEWEST_PATIENTS]


def _prepare(study: Study, progress: Progress) -> None:
    reason = refusal_unless_ct(study.volume, "head CT")
    study.result.admit(reason)
    study.slabs = Slabs.of(study.volume, progress.part(0, 0.4))
    study.take([study.slabs], progress.part(0.4, 1))
    cranial = suitability.cranial_slabs(study.slabs, study.brains)
    if not cranial.any():
        reason = reason or "This model is for head CT, and no slice shows a brain inside a skull."
    study.result.settle_admission(reason, lambda: suitability.doubts(study.slabs, study.brains))
    study.judged = suitability.near_head(study.slabs, cranial)
