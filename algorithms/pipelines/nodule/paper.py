"""The published pipeline: Otsu, ASSRG, NHBCC, mining, improved LBP, sooty tern selection, CNN-GRU."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import torch
from scipy import ndimage

from algorithms.compute import Compute
from algorithms.features.patterns import UNIFORM_BINS, improved_codes, uniform_histograms
from algorithms.features.shape import SHAPE_FEATURES, shape_features
from algorithms.imaging.region import Region
from algorithms.imaging.upright import Grid, resampled
from algorithms.imaging.volume import Volume
from algorithms.networks.cnn_gru import SIZE, CnnGru
from algorithms.networks.weights import channels_last, load_arrays
from algorithms.pipelines.model import Model
from algorithms.pipelines.nodule.chest import LIMITS_HU, Chest
from algorithms.pipelines.nodule.outline import zoom_for
from algorithms.pipelines.nodule.patches import cut_patch, rounded
from algorithms.pipelines.nodule.pipeline import NOTHING, NodulePipeline, Spot, Study, admit, is_listed
from algorithms.pipelines.nodule.task import NODULE
from algorithms.pipelines.result import Result
from algorithms.pipelines.stage import Parameter, Stage
from algorithms.progress import SILENT, Progress
from algorithms.segmentation import seeded_lungs
from algorithms.segmentation.mining import SMALLEST_MM, mine_candidates

FEATURES = 4 * UNIFORM_BINS + SHAPE_FEATURES
MAP_VALUES, CORE = 3 * SIZE**2, slice(SIZE // 2 - 9, SIZE // 2 + 9)
MOST_CANDIDATES = 1500
CLICK_REACH_MM = 45.0
LINE_WIDTH = Parameter("line", "Line width", seeded_lungs.LINE_WIDTH, 2, 16, 2)
SMALLEST_DIAMETER = Parameter("smallest", "Smallest candidate, mm", SMALLEST_MM, 2, 30, 1)


@dataclass
class Mining(Study):
    threshold: float = field(init=False)
    seeds: list[tuple[int, ...]] = field(init=False)
    grown: np.ndarray = field(init=False)
    pieces: list[Region] = field(init=False)
    """On the chest's fine grid."""
    described: np.ndarray = field(init=False)


class PaperPipeline(NodulePipeline):
    patch_size = SIZE

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.network = channels_last(load_arrays(CnnGru(FEATURES, len(NODULE.classes)), model.weights)).eval()

    @property
    def search_stages(self) -> list[Stage]:
        return [
            Stage("threshold", "Finding Otsu's threshold", _threshold, effort=0.2),
            Stage("grow", "Growing each lung from a seed", _grow),
            Stage("mend", "Closing the borders", _mend),
            Stage("mine", "Mining candidates", _mine, effort=5),
            Stage("describe", "Describing with improved LBP", _describe, effort=2),
            Stage("select", "Selecting features", self._select, effort=0.1),
            Stage("classify", "Classifying with the CNN-GRU", self._classify, effort=3),
        ]

    def new_study(self, compute: Compute, volume: Volume, result: Result) -> Mining:
        return Mining(compute, volume, result)

    def classify(self, patches: np.ndarray, compute: Compute, progress: Progress = SILENT) -> np.ndarray:
        return probabilities(self.network, compute.batched(described, patches, 64), compute, progress)

    def spot_at(self, chest: Chest, place: np.ndarray, compute: Compute) -> Spot:
        grid = chest.upright.grid(1.0, place - CLICK_REACH_MM, place + CLICK_REACH_MM)
        voxel = np.rint(place - [places[0] for places in grid]).astype(int)
        for piece in pieces_of(chest, grid, SMALLEST_MM, SILENT):
            if np.abs(np.argwhere(piece.mask) + piece.corner - voxel).max(1).min() <= 1:
                return Spot(
                    self.classify(patch_of(chest, piece, grid)[None], compute)[0], _native(chest, piece, grid)
                )
        return Spot(NOTHING, Region.of(np.zeros((1, 1, 1), bool)))

    def _select(self, study: Mining, progress: Progress) -> None:
        study.described = study.described * np.pad(
            self.model.weights["selected"], (MAP_VALUES, 0), constant_values=True
        )

    def _classify(self, study: Mining, progress: Progress) -> None:
        study.spots, chest = [], study.chest
        found = (
            probabilities(self.network, study.described, study.compute, progress)
            if study.pieces
            else np.empty((0, 3))
        )
        for row in found[:, 0].argsort().tolist():
            if not is_listed(study, 1 - found[row, 0], self.model.threshold):
                break
            study.spots.append(Spot(found[row], _native(chest, study.pieces[row], chest.fine_grid)))


def described(patches: torch.Tensor) -> torch.Tensor:
    """A row a patch: itself, its two code maps, their histograms whole and in the core, and its shape."""
    patches = rounded(patches, LIMITS_HU[0])
    codes = improved_codes(patches)
    maps = torch.stack([(patches + 600) / 400, *(each / 255 - 0.5 for each in codes)], 1)
    histograms = [
        uniform_histograms(part, 1).flatten(1).sqrt()
        for each in codes
        for part in (each, each[:, CORE, CORE])
    ]
    return torch.cat([maps.flatten(1), *histograms, shape_features(patches)], 1)


def logits(network: CnnGru, rows: torch.Tensor) -> torch.Tensor:
    return network(rows[:, :MAP_VALUES].view(-1, 3, SIZE, SIZE), rows[:, MAP_VALUES:])


def probabilities(
    network: CnnGru, rows: np.ndarray, compute: Compute, progress: Progress = SILENT
) -> np.ndarray:
    found = compute.batched(lambda batch: logits(network.to(batch.device), batch), rows, 32, progress)
    return torch.from_numpy(found).double().softmax(1).numpy()


def _threshold(study: Mining, progress: Progress) -> None:
    study.threshold = seeded_lungs.otsu(study.chest.hu)


def _grow(study: Mining, progress: Progress) -> None:
    study.grown, study.seeds = seeded_lungs.grow_lungs(study.chest.hu, study.threshold)


def _mend(study: Mining, progress: Progress) -> None:
    admit(study, seeded_lungs.close_borders(study.grown, round(LINE_WIDTH.of(study.settings))))


def _mine(study: Mining, progress: Progress) -> None:
    study.pieces = pieces_of(
        study.chest, study.chest.fine_grid, SMALLEST_DIAMETER.of(study.settings), progress
    )[:MOST_CANDIDATES]


def _describe(study: Mining, progress: Progress) -> None:
    patches = [patch_of(study.chest, piece, study.chest.fine_grid) for piece in progress.over(study.pieces)]
    study.described = (
        study.compute.batched(described, np.array(patches), 64)
        if patches
        else np.empty((0, MAP_VALUES + FEATURES), np.float32)
    )


def pieces_of(
    chest: Chest, grid: Grid, smallest: float, progress: Progress, rules: bool = True
) -> list[Region]:
    inside = resampled(chest.lungs > 0, chest.grid, grid) > 0.6
    return mine_candidates(chest.upright.sampled(grid, LIMITS_HU), inside, smallest, progress, rules)


def middle_of(piece: Region, grid: Grid) -> np.ndarray:
    return np.add(ndimage.center_of_mass(piece.mask), piece.corner) + [places[0] for places in grid]


def patch_of(chest: Chest, piece: Region, grid: Grid) -> np.ndarray:
    return cut_patch(chest.upright, middle_of(piece, grid), 0, SIZE, zoom_for(max(piece.mask.shape) / 2.6))


def _native(chest: Chest, piece: Region, grid: Grid) -> Region:
    around = [
        places[0] + np.arange(side.start - 1, side.stop + 1)
        for places, side in zip(grid, piece.box, strict=True)
    ]
    shares = chest.upright.on_voxels(np.pad(piece.mask, 1), around)
    return chest.upright.region(shares > 0.4 * shares.max(), chest.upright.box(around))
