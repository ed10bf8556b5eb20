"""What each nodule stage does, in words and in pictures around one spot."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from scipy import special

from algorithms.imaging.upright import Grid, resampled
from algorithms.pipelines.figures import Bars, Curves, Figure, Lesson, Picture, Tone, View, tiled
from algorithms.pipelines.lessons import (
    feature_maps,
    inputs_and_outputs,
    probability_bars,
    resnet_maps,
    selection_figures,
)
from algorithms.pipelines.nodule import paper, search
from algorithms.pipelines.nodule.chest import LIMITS_HU
from algorithms.pipelines.nodule.enhanced import FAINTEST_BLOB
from algorithms.pipelines.nodule.outline import SIZE, zoom_for
from algorithms.pipelines.nodule.patches import cut_patch, patch_grid
from algorithms.pipelines.nodule.pyramid import LEVELS
from algorithms.pipelines.nodule.task import NODULE
from algorithms.pipelines.stage import THRESHOLD
from algorithms.segmentation.lungs import LEFT, RIGHT, STEP_MM

Layers = Sequence[tuple[np.ndarray, Grid, Tone]]
Rings = Iterable[tuple[np.ndarray, float, Tone]]


def _place(view: View) -> np.ndarray:
    return view.after.chest.upright.to_place(view.point)


def _section(
    title: str, view: View, axis: int, layers: Layers = (), rings: Rings = (), place: np.ndarray | None = None
) -> Picture:
    """Through the spot, in pixels of 1 mm, with the head at the top."""
    upright, place = view.after.chest.upright, _place(view) if place is None else place
    grid = [place[a : a + 1] if a == axis else each for a, each in enumerate(upright.grid(1.0))]

    def flat(values: np.ndarray) -> np.ndarray:
        return values.squeeze(axis)[:: -1 if axis else 1]

    image = flat(upright.sampled(grid, LIMITS_HU))
    masks = [(flat(resampled(mask, known, grid)) > 0.5, tone) for mask, known, tone in layers]
    drawn = [
        (len(image) - 1 - at[0] if axis else at[1], at[2], radius + 1, tone)
        for at, radius, tone in rings
        if abs(at[axis] - place[axis]) <= max(radius / 2, 2)
    ]
    return Picture(title, image, LIMITS_HU, masks, rings=drawn)


def _both_planes(view: View, layers: Layers = (), rings: Rings = (), legend: str = "") -> list[Figure]:
    rings = list(rings)
    return [
        _section(name + legend, view, axis, layers, rings) for axis, name in enumerate(("Axial", "Coronal"))
    ]


def _sides(lungs: np.ndarray, grid: Grid) -> Layers:
    return [(lungs == RIGHT, grid, Tone.FIRST), (lungs == LEFT, grid, Tone.SECOND)]


def _lungs(view: View) -> list[Figure]:
    chest = view.after.chest
    return [*_both_planes(view, _sides(chest.lungs, chest.grid)), Bars("Volume, mL", chest.volumes_ml, False)]


def _rings(found: search.Candidates, tone: Tone) -> list[tuple[np.ndarray, float, Tone]]:
    return [(place, radius, tone) for place, radius in zip(found.places, found.radii, strict=True)]


def _blobs(view: View) -> list[Figure]:
    found = view.after.candidates
    counts = {
        f"{4 * 2**level} to {8 * 2**level} mm": int(np.sum(found.levels == level)) for level in range(LEVELS)
    }
    return [*_both_planes(view, rings=_rings(found, Tone.SECOND)), Bars("Blobs in the scan", counts, False)]


def _sifted(view: View) -> list[Figure]:
    before, after = view.before.candidates, view.after.candidates
    rings = _rings(before, Tone.DROPPED) + _rings(after, Tone.KEPT)
    counts = Bars("In the scan", {"Dropped": len(before) - len(after), "Kept": len(after)}, False)
    return [*_both_planes(view, rings=rings, legend=": kept in green"), counts]


def _viewed(view: View) -> list[Figure]:
    found, upright = view.after.candidates, view.after.chest.upright
    if not len(found):
        return _both_planes(view)
    row = int((np.linalg.norm(found.places - _place(view), axis=1) - found.radii - found.logits).argmin())
    patches = np.array(
        [cut_patch(upright, found.places[row], axis, SIZE, zoom_for(found.radii[row])) for axis in range(3)]
    )
    shown = (np.array([patches[0], *patches[1:, ::-1]]) - LIMITS_HU[0]) / np.ptp(LIMITS_HU)
    surest = {
        f"{n + 1}" + " (shown)" * (n == row): float(special.expit(each))
        for n, each in enumerate(found.logits[:8])
    }
    return [
        Picture("The nearest candidate: axial, coronal, sagittal", tiled(shown, 2), (0, 1)),
        *resnet_maps(view.pipeline.network, search.channels(torch.from_numpy(patches[:1]))),
        Bars("The surest candidates", surest),
    ]


def _outlined(view: View) -> list[Figure]:
    upright, geometry = view.after.chest.upright, view.after.volume.geometry
    if not (spots := [spot for spot in view.after.spots if not spot.region.is_empty]):
        return _both_planes(view)
    boxes = [geometry.corners(spot.region.box) for spot in spots]
    row = int(np.argmin([np.linalg.norm(box.mean(0) - view.point) for box in boxes]))
    place, zoom = upright.to_place(boxes[row].mean(0)), 1.3 * zoom_for(np.ptp(boxes[row], axis=0).max() / 2)
    mask, figures = upright.turn.apply(spots[row].region.dense(geometry.shape)), list[Figure]()
    for axis, name in enumerate(("The nearest spot", "Coronal", "Sagittal")):
        shares = resampled(mask, upright.places, patch_grid(place, axis, 2 * SIZE, zoom)).squeeze(axis)
        image, outline = (
            each[:: -1 if axis else 1]
            for each in (cut_patch(upright, place, axis, 2 * SIZE, zoom), shares > 0.5)
        )
        figures.append(Picture(name, image, LIMITS_HU, [(outline, Tone.FOUND)]))
    return [*figures, probability_bars("This spot", NODULE, spots[row].probabilities)]


def _concluded(view: View) -> list[Figure]:
    result, upright = view.after.result, view.after.chest.upright
    rings = [
        (upright.to_place(np.array(each.centroid_lps)), (each.diameter_mm or 0) / 2 + 4, tone)
        for findings, tone in ((result.weaker, Tone.DROPPED), (result.findings, Tone.FOUND))
        for each in findings
    ]
    ranked = {
        f"{f.id}: {f.name}, {f.diameter_mm or 0:.0f} mm": NODULE.rank(f.probabilities)
        for f in result.findings[:8]
    }
    return [
        *_both_planes(view, rings=rings, legend=": findings red, weaker grey"),
        Bars(f"Findings: {len(result.findings)}, by chance of being malignant", ranked),
        probability_bars("The study", NODULE, result.probabilities),
    ]


def _thresholded(view: View) -> list[Figure]:
    chest, threshold = view.after.chest, view.after.threshold
    counts, edges = np.histogram(chest.hu.clip(*LIMITS_HU), 70, LIMITS_HU)
    return [
        _section("Below the threshold", view, 0, [(chest.hu < threshold, chest.grid, Tone.FIRST)]),
        Curves(
            f"The threshold is {threshold:.0f} HU",
            "HU",
            edges[:-1] + 10,
            {"Voxels, %": 100 * counts / counts.sum()},
            threshold,
        ),
    ]


def _grown(view: View) -> list[Figure]:
    study = view.after
    layers, seeds = (
        _sides(study.grown, study.chest.grid),
        np.array(study.seeds) * STEP_MM,
    )
    return [
        *(
            _section(f"Seed {n}", view, 0, layers, [(seed, 3, Tone.FOUND)], seed)
            for n, seed in enumerate(seeds, 1)
        ),
        _section("The grown lungs", view, 1, layers),
    ]


def _mended(view: View) -> list[Figure]:
    chest, grown = view.after.chest, view.after.grown
    added = ((chest.lungs > 0) & (grown == 0), chest.grid, Tone.SECOND)
    return _both_planes(view, [(chest.lungs > 0, chest.grid, Tone.FIRST), added], legend=": added in yellow")


def _mined(view: View) -> list[Figure]:
    chest = view.after.chest
    kept = np.zeros([len(places) for places in chest.fine_grid], bool)
    for piece in view.after.pieces:
        kept[piece.box] |= piece.mask
    layers = [
        ((chest.lungs > 0) & (chest.hu > -600), chest.grid, Tone.DROPPED),
        (kept, chest.fine_grid, Tone.KEPT),
    ]
    return _both_planes(view, layers, legend=f": kept in green, {len(view.after.pieces)} in the scan")


def _nearest_row(view: View) -> np.ndarray | None:
    study = view.after
    voxel = _place(view) - [places[0] for places in study.chest.fine_grid]
    apart = [
        np.linalg.norm(np.add(piece.corner, np.array(piece.mask.shape) / 2) - voxel) for piece in study.pieces
    ]
    return study.described[np.argmin(apart)] if apart else None


def _coded(view: View) -> list[Figure]:
    if (row := _nearest_row(view)) is None:
        return _both_planes(view)
    titles = "The nearest candidate", "Neighbours beyond the deviation", "Change along each direction"
    maps = row[: paper.MAP_VALUES].reshape(3, paper.SIZE, -1)
    return [Picture(title, image) for title, image in zip(titles, maps, strict=True)]


def _selected(view: View) -> list[Figure]:
    model = view.pipeline.model
    return selection_figures(model, model.weights["selected"].reshape(7, -1), "Histograms, then shape")


def _classified(view: View) -> list[Figure]:
    if (row := _nearest_row(view)) is None:
        return _both_planes(view)
    network, rows = view.pipeline.network, torch.from_numpy(row[None])
    layers = [network.convolutions[3], network.convolutions, network]
    early, deep, whole = inputs_and_outputs(
        network, layers, lambda device: paper.logits(network, rows.to(device))
    )
    return [
        feature_maps("First convolution", early[1]),
        feature_maps("What the GRU reads", deep[1]),
        probability_bars("The nearest candidate", NODULE, whole[1][0].softmax(0).cpu().numpy()),
    ]


_SHARED = {
    "prepare": Lesson(
        "The scan is turned upright and resampled to cubes, so that sizes are in millimetres whatever its "
        "slices.",
        _both_planes,
    ),
    "measure": Lesson(
        "Spots that reach the threshold become findings, measured on the scan's own voxels and ranked. "
        "“Malignant” is learned from radiologists’ ratings, not from pathology.",
        _concluded,
        (THRESHOLD,),
    ),
}
PAPER = _SHARED | {
    "threshold": Lesson(
        "Otsu's method picks the value that best parts the histogram in two: air and lung below, the body "
        "above.",
        _thresholded,
    ),
    "grow": Lesson(
        "On each side, the dark spot with dark neighbours that lies nearest the middle is the seed. The "
        "lung grows from it through all that is below the threshold, so vessels and nodules are left as "
        "holes.",
        _grown,
    ),
    "mend": Lesson(
        "A nodule on the wall is a dent in the grown lung. Holes are filled, a thick line closes small "
        "dents, and the convex hull closes those that face the ribs. The heart's dent stays open.",
        _mended,
        (paper.LINE_WIDTH,),
    ),
    "mine": Lesson(
        "Dense pieces inside the lungs are freed from thin vessels. What is then long like a vessel, too "
        "small, or as dense as fat or bone is dropped.",
        _mined,
        (paper.SMALLEST_DIAMETER,),
    ),
    "describe": Lesson(
        "Improved LBP codes each pixel twice: which neighbours differ by more than the local deviation, and "
        "how the values change along four directions. Histograms of the codes and the shape are the "
        "features.",
        _coded,
    ),
    "select": Lesson(
        "In training, sooty tern optimization tried subsets of the features and kept the one on which a "
        "simple classifier erred least. Here the others are only set to zero.",
        _selected,
    ),
    "classify": Lesson(
        "Four convolutions read the patch and its two code maps, and a GRU reads their result row by row. "
        "The selected features join it before the last layers.",
        _classified,
    ),
}
ENHANCED = _SHARED | {
    "lungs": Lesson(
        "Air inside the body, less the airways and the bowel, is lung. Lungs that touch are parted along "
        "the line between them, and what grows from the wall is taken in.",
        _lungs,
    ),
    "candidates": Lesson(
        "A nodule is denser than all around it, where a vessel goes on in two directions. Every such blob "
        "is collected, at five levels of coarseness, from specks to masses.",
        _blobs,
        (FAINTEST_BLOB,),
    ),
    "shape": Lesson(
        "Small 3D networks look at a cube around each blob. They learned from real scans into which nodules "
        "were set, and drop forks of vessels, folds and organs.",
        _sifted,
    ),
    "planes": Lesson(
        "A 2D network that learned from radiologists' nodules looks at what is left in three planes. A "
        "vessel may be round in one, but not in all.",
        _viewed,
    ),
    "outline": Lesson(
        "The same network outlines sections in each plane, and a voxel is kept where the planes agree. It "
        "rates the axial section through the middle.",
        _outlined,
    ),
}
