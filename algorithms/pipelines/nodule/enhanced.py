"""The enhanced method: a search in 3D, and a network that classifies and outlines what it finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import special

from algorithms.compute import Compute
from algorithms.imaging.measure import ball_radius_mm
from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume
from algorithms.networks.blob_net import BlobNet
from algorithms.networks.lesion_net import NoduleNet
from algorithms.networks.weights import channels_last, load_arrays
from algorithms.pipelines.model import Model
from algorithms.pipelines.nodule import search
from algorithms.pipelines.nodule.chest import Chest
from algorithms.pipelines.nodule.outline import SIZE, outline_at
from algorithms.pipelines.nodule.patches import cut_patch
from algorithms.pipelines.nodule.pipeline import NodulePipeline, Spot, Study, admit, is_listed
from algorithms.pipelines.nodule.pyramid import ANATOMICAL, LEVELS, WEAKEST, Pyramid
from algorithms.pipelines.result import Result
from algorithms.pipelines.stage import Parameter, Stage
from algorithms.progress import SILENT, Progress
from algorithms.segmentation.lungs import find_lungs

JUDGES, TURNS = 3, 4
# One point of the readers' rating, as a logit.
RATING_LOGIT = 1.6
LARGEST_RATED_RADIUS_MM = 13.0
SAME_SHARE = 0.3
FAINTEST_BLOB = Parameter("faintest", "Faintest blob", min(WEAKEST), min(WEAKEST), 250, 20)


@dataclass
class Search(Study):
    pyramid: Pyramid = field(init=False)
    candidates: search.Candidates = field(init=False)


class EnhancedPipeline(NodulePipeline):
    patch_size = SIZE

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._calibration = model.weights["calibration"].astype(np.float64)
        self._offset = float(model.weights["offset"][0])
        self.network = channels_last(load_arrays(NoduleNet(), model.weights)).eval()
        self.judges = judges_of(model)

    @property
    def search_stages(self) -> list[Stage]:
        return [
            Stage("lungs", "Finding the lungs", _find_lungs),
            Stage("candidates", "Looking for blobs", _find_candidates, effort=3),
            Stage("shape", "Judging their shapes", self._judge_shapes, effort=4),
            Stage("planes", "Judging them in three planes", self._judge_planes, effort=2),
            Stage("outline", "Outlining and classifying", self._outline, effort=3),
        ]

    def new_study(self, compute: Compute, volume: Volume, result: Result) -> Search:
        return Search(compute, volume, result)

    def classify(self, patches: np.ndarray, compute: Compute, progress: Progress = SILENT) -> np.ndarray:
        return calibrated(
            logits_of(search.verdicts(self.network, patches, TURNS, compute, progress)), self._calibration
        )

    def spot_at(self, chest: Chest, place: np.ndarray, compute: Compute) -> Spot:
        """A click may be anywhere on a nodule of any size, so the likeliest blob that covers it is taken."""
        pyramid = Pyramid.of(chest)
        found = search.find_candidates(chest, pyramid, SILENT, place)
        found = found.taken(np.flatnonzero(np.linalg.norm(found.places - place, axis=1) <= found.radii + 1))
        found = search.judge_shapes(found, pyramid, self.judges, compute, SILENT)
        found = search.judge_planes(found, chest, self.network, self._offset, compute, SILENT)
        if len(found) and (found.logits[0] > search.HOPELESS or found.levels[0] < ANATOMICAL):
            return self._spot(chest, found.places[0], found.radii[0], found.logits[0], compute)
        patches = np.array([cut_patch(chest.upright, place, axis, SIZE) for axis in range(3)])
        planes = search.verdicts(self.network, patches, 1, compute)[:, 0] @ search.PLANE_WEIGHTS
        return self._spot(
            chest, place, 0, planes + search.SHAPE_WEIGHT * search.HOPELESS + self._offset, compute
        )

    def _judge_shapes(self, study: Search, progress: Progress) -> None:
        study.candidates = search.judge_shapes(
            study.candidates, study.pyramid, self.judges, study.compute, progress
        )

    def _judge_planes(self, study: Search, progress: Progress) -> None:
        study.candidates = search.judge_planes(
            study.candidates, study.chest, self.network, self._offset, study.compute, progress
        )

    def _outline(self, study: Search, progress: Progress) -> None:
        study.spots, found, geometry = [], study.candidates, study.volume.geometry
        for row in progress.over(range(len(found))):
            place, radius, presence = (
                found.places[row],
                found.radii[row],
                special.expit(found.logits[row]),
            )
            if not is_listed(study, presence, self.model.threshold):
                break
            voxel = geometry.voxel_at(study.chest.upright.to_patient(place))
            around = [
                spot
                for spot in study.spots
                if voxel and _shared(spot.region, Region(voxel, np.ones((1, 1, 1), bool)))
            ]
            if any(
                np.count_nonzero(spot.region.mask) * geometry.spacing.prod() > radius**3 for spot in around
            ):
                continue
            spot = self._spot(study.chest, place, radius, found.logits[row], study.compute)
            if not (spot.region.is_empty or study.chest.is_heart(spot.region)):
                self._add(study.spots, spot)

    def _add(self, spots: list[Spot], new: Spot) -> None:
        """A lesion is found several times. The surest stands for it, unless that is a mere part."""
        size = np.count_nonzero(new.region.mask)
        sizes = [np.count_nonzero(spot.region.mask) for spot in spots]
        same = [
            n
            for n, spot in enumerate(spots)
            if _shared(spot.region, new.region) > SAME_SHARE * min(size, sizes[n])
        ]
        if not same:
            spots.append(new)
        elif size > 3 * max(sizes[n] for n in same) and 1 - new.probabilities[0] >= self.model.threshold:
            spots[same[0]] = new
            spots[:] = [spot for n, spot in enumerate(spots) if n not in same[1:]]

    def _spot(self, chest: Chest, place: np.ndarray, radius: float, logit: float, compute: Compute) -> Spot:
        region, centre = outline_at(
            chest.upright, place, radius, partial(search.outlines, self.network, compute)
        )
        # A mass would fill the patch, so it is shown as large as the largest nodules were.
        radius = ball_radius_mm(region, chest.upright.volume.geometry)
        patch = cut_patch(chest.upright, centre, 0, SIZE, max(1, radius / LARGEST_RATED_RADIUS_MM))
        _, benign, malignant = self.classify(patch[None], compute)[0]
        presence, share = special.expit(logit), malignant / (benign + malignant)
        return Spot(np.array([1 - presence, presence * (1 - share), presence * share]), region)


def judges_of(model: Model) -> list[BlobNet]:
    return [load_arrays(BlobNet(LEVELS), model.weights, f"judge{n}.").eval() for n in range(JUDGES)]


def logits_of(verdicts: np.ndarray) -> np.ndarray:
    """That it is a nodule, and that it is malignant if so, by its label and by its rating together."""
    return np.column_stack([verdicts[:, 0], (verdicts[:, 1] + RATING_LOGIT * verdicts[:, 2]) / 2])


def calibrated(logits: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """`calibration` has a weight and an offset for each of the two logits."""
    presence, malignant = special.expit(logits * calibration[:, 0] + calibration[:, 1]).T
    return np.column_stack([1 - presence, presence * (1 - malignant), presence * malignant])


def _find_lungs(study: Search, progress: Progress) -> None:
    admit(study, find_lungs(study.chest.hu))


def _find_candidates(study: Search, progress: Progress) -> None:
    study.pyramid = Pyramid.of(study.chest, progress.part(0, 0.4))
    found = search.find_candidates(study.chest, study.pyramid, progress.part(0.4, 1))
    study.candidates = found.taken(found.blobs[:, 4] >= FAINTEST_BLOB.of(study.settings))


def _shared(first: Region, second: Region) -> int:
    low = np.maximum(first.corner, second.corner)
    high = np.minimum(np.add(first.corner, first.mask.shape), np.add(second.corner, second.mask.shape)).clip(
        low
    )
    one, other = (
        each.mask[tuple(map(slice, low - each.corner, high - each.corner))] for each in (first, second)
    )
    return int(np.count_nonzero(one & other)) if (high > low).all() else 0
