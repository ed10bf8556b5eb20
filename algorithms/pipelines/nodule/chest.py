"""A chest CT with its lungs, and whether it is one that the models were made for."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import ndimage

from algorithms.errors import Refused
from algorithms.imaging.measure import ball_radius_mm, centroid
from algorithms.imaging.region import Region, bounding_box
from algorithms.imaging.upright import Grid, Upright, resampled
from algorithms.imaging.volume import Volume
from algorithms.pipelines.admission import has_gaps, is_reformat, refusal_unless_ct
from algorithms.pipelines.nodule.recognition import SMALLEST_LUNGS_MM2, THICK_MM
from algorithms.progress import SILENT, Progress
from algorithms.segmentation.lungs import AIR_HU, LEFT, RIGHT, STEP_MM, find_lungs, midline

# The labelled patches hold no more than this, so a model must not be shown more.
LIMITS_HU = (-1000.0, 400.0)
SIDES = {RIGHT: "right", LEFT: "left"}
MARGIN_MM = 12.0
CHILD_YEARS, CHILD_WIDTH_MM = 16, 190
# A lung's cross-section at an end of the series, against its largest, above which the lung goes on.
OPEN_END_SHARE = 0.12
SMALLEST_HEART_RADIUS_MM = 40
SLICES_AT_ONCE = 16


@dataclass(eq=False)
class Chest:
    upright: Upright
    grid: Grid
    hu: np.ndarray
    """Coarse, on `grid`."""
    lungs: np.ndarray = field(init=False)
    """RIGHT and LEFT, on `grid`."""

    @classmethod
    def of(cls, volume: Volume, progress: Progress = SILENT) -> Chest:
        """Its lungs are yet to be found."""
        upright = Upright(volume)
        grid = upright.grid(STEP_MM)
        return cls(upright, grid, upright.sampled(grid, (-1024, 1000), progress=progress))

    @classmethod
    def with_lungs(cls, volume: Volume, progress: Progress = SILENT) -> Chest:
        chest = cls.of(volume, progress)
        chest.lungs = find_lungs(chest.hu)
        return chest

    @property
    def volumes_ml(self) -> dict[str, float]:
        counts = np.bincount(self.lungs.ravel(), minlength=3) * STEP_MM**3 / 1000
        return {self._name(side): float(counts[side]) for side in SIDES if counts[side]}

    @cached_property
    def fine_grid(self) -> Grid:
        """Of 1 mm, around the lungs."""
        box = bounding_box(self.lungs > 0) if self.lungs.any() else np.s_[:, :, :]
        low, high = np.array([places[side][[0, -1]] for places, side in zip(self.grid, box, strict=True)]).T
        return self.upright.grid(1.0, low - MARGIN_MM, high + MARGIN_MM)

    @cached_property
    def _depths(self) -> np.ndarray:
        outside = self.lungs[::2, ::2, ::2] == 0
        if outside.all() or not outside.any():
            return np.zeros(outside.shape)
        signed = ndimage.distance_transform_edt(outside) - ndimage.distance_transform_edt(~outside)
        return (signed - np.sign(signed) / 2) * 2 * STEP_MM

    def distances(self, places: np.ndarray) -> np.ndarray:
        """From (..., 3) places to the lungs' surface, in millimetres. Negative inside."""
        return ndimage.map_coordinates(
            self._depths, np.moveaxis(places, -1, 0) / (2 * STEP_MM), order=1, mode="nearest"
        )

    def side_of(self, place: np.ndarray) -> str | None:
        """That of the nearest lung. None if the image does not say which way it is turned."""
        voxels = np.argwhere(self.lungs[::2, ::2, ::2])
        if not (len(voxels) and self.upright.volume.geometry.has_orientation):
            return None
        nearest = voxels[np.square(voxels * 2 * STEP_MM - place).sum(1).argmin()]
        return SIDES[self.lungs[tuple(2 * nearest)]]

    def is_heart(self, region: Region) -> bool:
        """Whether an outline is as large as a heart and lies across the midline, as no lung's mass does."""
        geometry = self.upright.volume.geometry
        radius = ball_radius_mm(region, geometry)
        if radius < SMALLEST_HEART_RADIUS_MM:
            return False
        return bool(
            abs(self.upright.to_place(centroid(region, geometry))[2] - midline(self.hu) * STEP_MM)
            < radius / 2
        )

    def regions(self, progress: Progress = SILENT) -> dict[str, Region]:
        """On the native grid, where the voxels' own density decides the last millimetres."""
        signed = (self.lungs == RIGHT).astype(np.float32) - (self.lungs == LEFT)
        regions = {}
        for side in progress.over([side for side in SIDES if (self.lungs == side).any()]):
            near = tuple(
                slice(max(each.start - 1, 0), each.stop + 1) for each in bounding_box(self.lungs == side)
            )
            grid = [places[each] for places, each in zip(self.grid, near, strict=True)]
            box, shares = self.upright.box(grid), signed[near] * (1 if side == RIGHT else -1)
            places = [known[each] for known, each in zip(self.upright.places, box, strict=True)]
            mask = np.empty([len(each) for each in places], bool)
            for start in range(0, len(mask), SLICES_AT_ONCE):
                part = slice(start, start + SLICES_AT_ONCE)
                fine = resampled(shares, grid, [places[0][part], *places[1:]])
                hu = self.upright.voxels[box][part]
                mask[part] = ((fine > 0.55) | ((fine > 0.1) & (hu < AIR_HU))) & self.upright.volume.scanned(
                    hu
                )
            regions[self._name(side)] = self.upright.region(mask, box)
        return regions

    def _name(self, side: int) -> str:
        return (
            f"{SIDES[side].capitalize()} lung"
            if self.upright.volume.geometry.has_orientation
            else f"Lung {side}"
        )

    def refusal(self) -> str | None:
        if np.count_nonzero(self.lungs, axis=(1, 2)).max() * STEP_MM**2 < SMALLEST_LUNGS_MM2:
            return "This model is for chest CT, and no slice shows a lung."
        return None

    def doubts(self) -> list[str]:
        acquisition, found = self.upright.volume.acquisition, []
        if (thickness := self.thickness) > THICK_MM:
            found.append(
                f"The slices are {thickness:.3g} mm thick, and hide nodules under {2 * thickness:.0f} mm."
            )
        width = np.ptp(np.flatnonzero(self.lungs.any((0, 1)))) * STEP_MM
        is_small = width < CHILD_WIDTH_MM and self.lungs.max() == LEFT and not self.omissions()
        if is_small if acquisition.age_years is None else acquisition.age_years < CHILD_YEARS:
            found.append("This seems to be a child's chest. The model was trained on adults.")
        if is_reformat(acquisition) and self.upright.turn.axes[0] != 0:
            found.append("The series is a reformat. The model was trained on axial slices as acquired.")
        return found

    @property
    def thickness(self) -> float:
        geometry = self.upright.volume.geometry
        return float(max(geometry.spacing.max(), np.median(geometry.thickness)))

    def omissions(self) -> list[str]:
        """Why finding nothing here would not speak for the whole of the lungs."""
        found = ["Slices are missing or unreadable, so part of the lungs was not seen."] * has_gaps(
            self.upright.volume
        )
        areas = [np.count_nonzero(self.lungs, axis=others) for others in ((1, 2), (0, 2), (0, 1))]
        if any(max(each[0], each[-1]) > OPEN_END_SHARE * each.max() for each in areas):
            found.append("The series does not cover the whole lungs.")
        if len(self.volumes_ml) == 1:
            found.append("Only one lung was found. A collapsed or filled lung is not searched.")
        return found


def refusal_by_kind(volume: Volume) -> str | None:
    if reason := refusal_unless_ct(volume, "chest CT"):
        return reason
    if volume.geometry.shape[0] == 1:
        return "This is a single slice. A nodule can only be told from a vessel in a stack."
    if not volume.geometry.has_scale:
        return "The image has no scale, and the model needs millimetres."
    return None


def admitted_chest(volume: Volume, progress: Progress = SILENT) -> Chest:
    """Raises Refused for what is no chest CT."""
    if reason := refusal_by_kind(volume):
        raise Refused(reason)
    chest = Chest.with_lungs(volume, progress)
    if reason := chest.refusal():
        raise Refused(reason)
    return chest


def outline_lungs(volume: Volume, progress: Progress = SILENT) -> dict[str, Region]:
    """By name."""
    return admitted_chest(volume, progress.part(0, 0.4)).regions(progress.part(0.6, 1))
