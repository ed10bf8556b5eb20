"""Bleeds drawn into slices that have none, to train on. Real outlines are few, and mostly of round bleeds."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import ndimage

from algorithms.training.augment import smooth_noise

SMALLEST_BRAIN_PIXELS, SMALLEST_BLEED_PIXELS = 7000, 12
PUSHED_PIXELS = 55
# At the skull's base no point is this far from bone.
CONVEXITY_DEPTH_PIXELS = 42


class Canvas:
    """A slice with its brain. Each drawing method gives how much of each pixel is blood."""

    def __init__(self, image: np.ndarray, brain: np.ndarray, random: np.random.Generator) -> None:
        self.image, self.brain, self.random = image, brain, random
        self.tissue = float(np.median(image[brain]))
        self.contrast = random.uniform(17, 45)
        """How much denser than the brain the blood is."""
        places = np.indices(image.shape, np.float32)
        self.rows: np.ndarray = places[0]
        self.columns: np.ndarray = places[1]

    def epidural(self) -> np.ndarray:
        return self._against_the_skull(self.random.uniform(9, 40), self.random.uniform(0.15, 0.5), 1)

    def subdural(self) -> np.ndarray:
        reach = self.random.uniform(20, 90)
        return self._against_the_skull(reach, (2 + 11 * self.random.random() ** 2) / reach, 0.5, ragged=0.15)

    def chronic_subdural(self) -> np.ndarray:
        """Old blood is as dense as brain or less, and shows by the sulci that it pushes away."""
        if self.depth.max() < CONVEXITY_DEPTH_PIXELS:
            return np.zeros_like(self.image)
        self.contrast = (
            self.random.uniform(-18, -4) if self.random.random() < 0.75 else self.random.uniform(6, 14)
        )
        reach = self.random.uniform(50, 130)
        collection = self._against_the_skull(reach, self.random.uniform(8, 19) / reach, 0.6, ragged=0.12)
        # The pixels that are part bone stay as they are, or the skull's edge would give the drawing away.
        return collection * ((self.depth - 1.5) / 2).clip(0, 1)

    def falx_subdural(self) -> np.ndarray:
        """The falx, thickened. It is found as the densest line that runs from near the head's middle."""
        if self.depth.max() < CONVEXITY_DEPTH_PIXELS:
            return np.zeros_like(self.image)
        row, column = self.rows[self.brain].mean(), self.columns[self.brain].mean()
        rows = row + self.random.choice([-1, 1], p=[0.3, 0.7]) * np.arange(25.0, 75)
        shifts, slopes = (
            each.reshape(-1, 1) for each in np.meshgrid(np.arange(-6, 7), np.arange(-0.3, 0.3, 0.02))
        )
        ridges = (self._smooth - ndimage.gaussian_filter(self.image, 2.5)) * (self.depth > 6)
        lines = np.broadcast_arrays(rows, column + shifts + slopes * (rows - row))
        best = ndimage.map_coordinates(ridges, lines, order=1).sum(1).argmax()
        beside = self.columns - column - shifts[best, 0] - slopes[best, 0] * (self.rows - row)
        along = (self.rows - self.random.choice(rows[15:])) / self.random.uniform(20, 45)
        width = self.random.uniform(2.5, 6) * (1 - along**2).clip(0) ** 0.5 * (1 + 0.15 * self.noise(10))
        side = self.random.choice([-1, 1])
        return (
            (width / 2 - np.abs(beside - side * (width / 2 - 1)) + 0.5).clip(0, 1) * (width > 0) * self.brain
        )

    def intraparenchymal(self) -> np.ndarray:
        radius = 2.5 + 18 * self.random.random() ** 2
        distance = self._distance_from(self.depth > min(radius, 12), self.random.uniform(0.55, 1)) / radius
        distance *= 1 + 0.16 * self.noise(max(2, radius * 0.6))
        oedema = (1.7 - distance).clip(0, 0.6) * self.brain
        self.image = self.image - oedema * self.random.uniform(0, 18)
        return ((1 - distance) * radius / 1.5 + 0.5).clip(0, 1) * self.brain

    def subarachnoid(self) -> np.ndarray:
        # Below the convexity, the deep fluid is the cisterns' and not the ventricles'.
        deepest = 22 if self.depth.max() > CONVEXITY_DEPTH_PIXELS else np.inf
        sulci = self._fluid * (self.depth < deepest) * (self.depth > 1)
        return sulci * (self._distance_from(sulci > 0.6) < self.random.uniform(12, 45))

    def intraventricular(self) -> np.ndarray:
        ventricles, _ = ndimage.label((self._smooth < self.tissue - 14) & (self.depth > 24))
        sizes = np.bincount(ventricles.ravel())[ventricles] * (ventricles > 0)
        if sizes.max() < 60:
            return np.zeros_like(self.image)
        chosen = ndimage.maximum_filter(ventricles == self.random.choice(ventricles[sizes >= 60]), 3)
        # Blood sinks to the back of a ventricle, or clots anywhere in it.
        settled = self.rows > np.quantile(self.rows[chosen], self.random.uniform(0.3, 0.9))
        part = (
            settled
            if self.random.random() < 0.5
            else self._distance_from(chosen) < self.random.uniform(6, 30)
        )
        return (chosen & part).astype(np.float32)

    def noise(self, grain: float) -> np.ndarray:
        return smooth_noise(self.image.shape, grain, self.random)

    @cached_property
    def depth(self) -> np.ndarray:
        """From the skull's inner table, which the brain's mask stops a pixel short of."""
        return ndimage.distance_transform_edt(ndimage.maximum_filter(self.brain, 5)).astype(np.float32) - 1

    @cached_property
    def _smooth(self) -> np.ndarray:
        return ndimage.gaussian_filter(self.image, 0.7)

    @property
    def _fluid(self) -> np.ndarray:
        return ((self.tissue - 5 - self._smooth) / 9).clip(0, 1) * self.brain

    def _distance_from(self, where: np.ndarray, squeeze: float = 1.0) -> np.ndarray:
        """From a random pixel of `where`, as an ellipse at any angle."""
        row, column = np.unravel_index(
            self.random.choice(np.flatnonzero(where if where.any() else self.brain)), where.shape
        )
        angle = self.random.uniform(0, np.pi)
        down, across, cos, sin = (
            self.rows - int(row),
            self.columns - int(column),
            float(np.cos(angle)),
            float(np.sin(angle)),
        )
        return np.hypot(down * cos + across * sin, (across * cos - down * sin) / squeeze)

    def _push_inward(self, thickness: np.ndarray) -> None:
        """A collection does not replace the brain beneath it, but squeezes it."""
        outward = -np.array(np.gradient(ndimage.gaussian_filter(self.depth, 4)))
        shift = thickness * ((PUSHED_PIXELS - self.depth) / (PUSHED_PIXELS - thickness)).clip(0, 1)
        shift = np.minimum(shift, self.depth - 3).clip(0)
        self.image = ndimage.map_coordinates(self.image, outward * shift + [self.rows, self.columns], order=1)

    def _against_the_skull(
        self, reach: float, bulge: float, taper: float, ragged: float = 0.05
    ) -> np.ndarray:
        beside_bone = self.brain & ndimage.maximum_filter(self.image > 68, 5) & (self.depth < 3)
        thickness = reach * bulge * (1 - (self._distance_from(beside_bone) / reach) ** 2).clip(0) ** taper
        thickness *= 1 + ragged * self.noise(12)
        self._push_inward(thickness)
        return (thickness - self.depth + 0.5).clip(0, 1) * (self.depth >= 0) * (thickness > 0.5)


def with_bleed(
    image: np.ndarray, brain: np.ndarray, kind: str, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray] | None:
    """The slice with a bleed of that kind, and its outline. None if this slice has no place for one."""
    canvas = Canvas(image, brain, random)
    draw: Callable[[], np.ndarray] = getattr(canvas, kind)
    blood = ndimage.gaussian_filter(draw().astype(np.float32), random.uniform(0.4, 0.9))
    density = canvas.tissue + canvas.contrast + random.uniform(1, 5) * canvas.noise(random.uniform(3, 9))
    # The scanner's own grain stays, or smoothness would give the drawing away. Bone stays too.
    grain = (image - ndimage.gaussian_filter(image, 1.2)).clip(-5, 5)
    change = density + grain - canvas.image
    drawn = canvas.image + blood * np.where(canvas.image > 62, change.clip(0), change)
    outline = (blood > 0.4) & (image < np.maximum(density + 15, 62))
    return (drawn.clip(None, image.max()), outline) if outline.sum() >= SMALLEST_BLEED_PIXELS else None


def with_calcium(image: np.ndarray, brain: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A speck that is no bleed, so that not everything that was drawn in is one."""
    specks = np.zeros(image.shape, np.float32)
    specks.flat[random.choice(np.flatnonzero(brain))] = 1
    specks = ndimage.gaussian_filter(specks, random.uniform(0.6, 1.5, 2))
    return (image + specks / specks.max() * random.uniform(120, 500)).clip(None, image.max())


def grafted(
    donor: tuple[np.ndarray, np.ndarray],
    bleed: np.ndarray,
    host: tuple[np.ndarray, np.ndarray],
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """A real bleed and what lies around it, set into another head. Each head is a slice and its brain.

    A network can then no longer know a bleed by its patient. Without a bleed any piece is moved, so that
    the seam means nothing.
    """
    boxes = [ndimage.find_objects(brain.view(np.uint8))[0] for _, brain in (donor, host)]
    (start, stop), (host_start, host_stop) = (np.array([[s.start, s.stop] for s in box]).T for box in boxes)
    zoom = (stop - start) / (host_stop - host_start)
    image, shares = (
        ndimage.affine_transform(layer, zoom, start - host_start * zoom, order=1, mode="nearest")
        for layer in (donor[0], bleed.astype(np.float32))
    )
    core = shares > 0.3
    if not core.any():
        core.flat[random.choice(np.flatnonzero(host[1]))] = True
    reach = random.uniform(14, 50) if bleed.any() else random.uniform(20, 80)
    distance = np.kron(
        ndimage.distance_transform_edt(~ndimage.maximum_filter(core, 2)[::2, ::2], 2), np.ones((2, 2))
    )
    share = ((reach - distance) / 8).clip(0, 1).astype(np.float32)
    offset = np.median(donor[0][donor[1] & ~bleed]) - np.median(host[0][host[1]])
    around = np.where((host[0] > 0) & (host[0] < 65), host[0] + offset, host[0])
    ceiling = min(image.max(), host[0].max())
    return (share * image + (1 - share) * around).clip(None, max(ceiling, 70)), shares > 0.5
