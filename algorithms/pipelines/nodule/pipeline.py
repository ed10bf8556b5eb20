"""What the nodule methods share: all that comes before and after the search."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.imaging.measure import volume_ml
from algorithms.imaging.region import Region
from algorithms.imaging.upright import Upright, resampled
from algorithms.imaging.volume import Volume
from algorithms.pipelines.nodule.chest import LIMITS_HU, Chest, admitted_chest, refusal_by_kind
from algorithms.pipelines.nodule.description import describe
from algorithms.pipelines.nodule.patches import FIELD_MM, USUAL_PIXEL_MM, middle_patch, patch_grid
from algorithms.pipelines.nodule.task import NODULE
from algorithms.pipelines.pipeline import Pipeline, Prediction
from algorithms.pipelines.result import Finding, Result, numbered
from algorithms.pipelines.stage import Shared, Stage
from algorithms.progress import Progress

# Candidates down to this probability are kept for the slider, but no more than so many of them.
WEAKEST, MOST_WEAKER = 0.02, 20
MOST_FINDINGS = 60
# No network has seen a mass rated. This share of the rated nodules from 22 mm up is malignant.
MASS_ML, MASS_MALIGNANT_SHARE = np.pi / 6 * 3.0**3, 0.85
EXPORTED_SIZE = 72
NOTHING = np.array([1.0, 0.0, 0.0])


class Spot(NamedTuple):
    probabilities: np.ndarray
    region: Region


@dataclass
class Study(Shared):
    volume: Volume
    result: Result
    chest: Chest = field(init=False)
    spots: list[Spot] = field(init=False)
    crowded: bool = field(default=False, init=False)
    """There were more nodules than are outlined."""


class NodulePipeline(Pipeline):
    patch_size: int

    @property
    @abstractmethod
    def search_stages(self) -> list[Stage]:
        """From a `chest` without lungs, through `admit`, to `spots`."""

    def new_study(self, compute: Compute, volume: Volume, result: Result) -> Study:
        return Study(compute, volume, result)

    @abstractmethod
    def classify(self, patches: np.ndarray, compute: Compute, progress: Progress) -> np.ndarray:
        """The probabilities of axial patches."""

    @abstractmethod
    def spot_at(self, chest: Chest, place: np.ndarray, compute: Compute) -> Spot: ...

    @property
    def stages(self) -> list[Stage]:
        return [
            Stage("prepare", "Resampling", _prepare),
            *self.search_stages,
            Stage("measure", "Measuring findings", self._conclude, effort=0.5),
        ]

    def examine(self, volume: Volume, point: np.ndarray, compute: Compute) -> Finding:
        chest = admitted_chest(volume)
        place = chest.upright.to_place(point)
        if (
            chest.distances(place[None])[0] > 50
            or (spot := self.spot_at(chest, place, compute)).region.is_empty
        ):
            raise InputError("There is nothing to outline at this spot. Click on a nodule in a lung.")
        return describe(chest, *_as_mass(spot, chest))

    def predict(self, images: Sequence[Volume], compute: Compute, progress: Progress) -> list[Prediction]:
        patches = np.array([middle_patch(image, self.patch_size) for image in images])
        return [Prediction(each, None) for each in self.classify(patches, compute, progress)]

    def combine(self, slices: np.ndarray) -> np.ndarray:
        """A nodule is as likely as the surest spot, and a malignant one as the most suspicious."""
        normal, malignant = slices[:, 0].min(), slices[:, 2].max()
        return np.array([normal, max(0, 1 - normal - malignant), malignant])

    @staticmethod
    def training_slices(volume: Volume, masks: Iterable[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
        """An axial patch around each piece of each mask, which shows that piece alone."""
        if reason := refusal_by_kind(volume):
            raise InputError(reason)
        upright, zoom = Upright(volume), EXPORTED_SIZE * USUAL_PIXEL_MM / FIELD_MM
        images, found, count = [], [], 0
        for count, mask in enumerate(masks, 1):
            whole = Region.of(upright.turn.apply(mask))
            pieces, total = (
                ndimage.label(whole.mask, np.ones((3, 3, 3))) if not whole.is_empty else (whole.mask, 0)
            )
            places = [known[side] for known, side in zip(upright.places, whole.box, strict=True)]
            for number in range(1, total + 1):
                widest = int((pieces == number).sum((1, 2)).argmax())
                middle = np.argwhere(pieces[widest] == number).mean(0) + whole.corner[1:]
                place = np.array([places[0][widest], *middle * upright.spacing[1:]])
                grid = patch_grid(place, 0, EXPORTED_SIZE, zoom)
                images.append(upright.sampled(grid, LIMITS_HU)[0])
                section = Region((0, *whole.corner[1:]), pieces[widest : widest + 1] == number)
                shares = resampled(
                    section.dense((1, *upright.voxels.shape[1:])), [grid[0], *upright.places[1:]], grid
                )[0]
                found.append((count - 1, shares >= shares.max() / 2))
        outlines = np.zeros((count, len(found), EXPORTED_SIZE, EXPORTED_SIZE), bool)
        for row, (group, outline) in enumerate(found):
            outlines[group, row] = outline
        return np.array(images).reshape(-1, EXPORTED_SIZE, EXPORTED_SIZE), list(outlines)

    def _conclude(self, study: Study, progress: Progress) -> None:
        result, chest = study.result, study.chest
        result.threshold = threshold = self.threshold(study.settings)
        spots = [_as_mass(spot, chest) for spot in study.spots if not spot.region.is_empty]
        result.probabilities = NODULE.named(
            self.combine(np.array([NOTHING, *(s.probabilities for s in spots)]))
        )
        found = [
            describe(chest, *spot) for spot in progress.over(spots) if 1 - spot.probabilities[0] >= WEAKEST
        ]
        found.sort(key=lambda finding: -NODULE.rank(finding.probabilities))
        marked = [each for each in found if NODULE.suspicion(each.probabilities) >= threshold]
        result.findings = numbered(marked)
        result.weaker = numbered((each for each in found if each not in marked), len(marked) + 1)
        result.organs_ml = chest.volumes_ml
        result.warnings += [
            f"There are very many nodules. Only the {MOST_FINDINGS} surest are listed."
        ] * study.crowded
        result.conclude(bool(marked), chest.omissions())


def admit(study: Study, lungs: np.ndarray) -> None:
    """Once the lungs have been looked for."""
    study.chest = replace(study.chest)
    study.chest.lungs = lungs
    study.result.settle_admission(refusal_by_kind(study.volume) or study.chest.refusal(), study.chest.doubts)


def is_listed(study: Study, probability: float, threshold: float) -> bool:
    """Whether there is room among the spots for the next, which come surest first."""
    weaker = sum(1 - spot.probabilities[0] < threshold for spot in study.spots)
    study.crowded |= bool(probability >= threshold) and len(study.spots) >= MOST_FINDINGS
    return not study.spots or (
        probability >= WEAKEST and weaker < MOST_WEAKER and len(study.spots) < MOST_FINDINGS
    )


def _as_mass(spot: Spot, chest: Chest) -> Spot:
    """However smooth, what is larger than a ball of 3 cm must not be ranked as harmless."""
    normal, _, malignant = spot.probabilities
    if volume_ml(spot.region, chest.upright.volume.geometry) < MASS_ML:
        return spot
    malignant = max(malignant, MASS_MALIGNANT_SHARE * (1 - normal))
    return Spot(np.array([normal, 1 - normal - malignant, malignant]), spot.region)


def _prepare(study: Study, progress: Progress) -> None:
    study.result.admit(refusal_by_kind(study.volume))
    study.chest = Chest.of(study.volume, progress)
