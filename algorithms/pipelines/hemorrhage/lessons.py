"""What each hemorrhage stage does, in words and in pictures of one slab."""

from __future__ import annotations

import numpy as np
import torch

from algorithms.features.patterns import UNIFORM_BINS, lbp_codes, ltp_codes
from algorithms.pipelines.figures import Bars, Curves, Figure, Lesson, Picture, Tone, View, tiled
from algorithms.pipelines.hemorrhage import paper_stages as paper
from algorithms.pipelines.hemorrhage.enhanced import OUTLINE_LEVEL, channels
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.lessons import (
    along_the_stack,
    inputs_and_outputs,
    probability_bars,
    resnet_maps,
    selection_figures,
)
from algorithms.pipelines.stage import THRESHOLD
from algorithms.segmentation.fcm import cluster_histograms, memberships

BRAIN_WINDOW = (0, 80)
HOG_VALUES = 4 * paper.HOG_BINS


def _slab(view: View) -> int:
    slabs = view.after.slabs
    index = slabs.volume.geometry.to_index(view.point)[slabs.turn.axes[0]]
    return int(np.searchsorted([each.stop - 0.5 for each in slabs.members[:-1]], index))


def _prepared(view: View) -> list[Figure]:
    image, brain = view.after.images[_slab(view)], view.after.brains[_slab(view)]
    return [
        Picture("Inside the skull", image, BRAIN_WINDOW, [(brain, Tone.FIRST)]),
        Picture("The brain alone", image * brain, BRAIN_WINDOW),
    ]


def _clustered(view: View) -> list[Figure]:
    study, slab = view.after, _slab(view)
    clusters, fuzziness = round(paper.CLUSTERS.of(study.settings)), paper.FUZZINESS.of(study.settings)
    places, levels, counts = paper.histograms(
        torch.from_numpy(paper.brains_only(study)[slab : slab + 1]).float()
    )
    starts = list[torch.Tensor]()
    centers = cluster_histograms(levels, counts, clusters, fuzziness, history=starts)
    courses = torch.stack(starts)[:, 0].sort(-1).values
    course = courses[:, (courses[-1] - centers).abs().sum(1).argmin()].numpy()
    shares = (
        memberships(levels, centers, fuzziness)[0][:, places[0]].view(-1, *study.images.shape[1:]).numpy()
    )
    lines = {f"{each[-1]:.0f} HU": each for each in course.T[::-1]}
    return [
        Picture(
            "Memberships, from the darkest cluster",
            tiled(shares * study.brains[slab], int(np.ceil(np.sqrt(clusters)))),
            (0, 1),
        ),
        Picture("The blood candidate", study.images[slab], BRAIN_WINDOW, [(study.blood[slab], Tone.FOUND)]),
        Curves("The centres converge", "Iteration", np.arange(len(course)), lines),
    ]


def _described(view: View) -> list[Figure]:
    study, slab = view.after, _slab(view)
    image = torch.from_numpy(study.segmented[slab : slab + 1])
    upper, lower = ltp_codes(image, paper.LTP_THRESHOLD.of(study.settings))
    strengths = study.features[slab, :, :HOG_VALUES].reshape(-1, 4, paper.HOG_BINS).mean(1)
    # An edge runs at right angles to its gradient.
    angles = (np.arange(paper.HOG_BINS) + 0.5) * np.pi / paper.HOG_BINS
    arms = (
        strengths[..., None]
        / max(strengths.max(), 1e-9)
        * paper.CELL
        / 2
        * np.column_stack([np.cos(angles), -np.sin(angles)])
    )
    middles = (np.indices((paper.GRID, paper.GRID)).reshape(2, -1).T[:, None] + 1) * paper.CELL
    return [
        Picture(
            "HoG: which way the edges run",
            image[0].numpy(),
            strokes=np.stack([middles - arms, middles + arms], 2).reshape(-1, 2, 2),
        ),
        Picture("LBP codes", 255 - lbp_codes(image)[0].numpy(), (0, 255)),
        Picture("LTP: brighter neighbours", upper[0].numpy(), (0, 255)),
        Picture("LTP: darker neighbours", lower[0].numpy(), (0, 255)),
    ]


def _selected(view: View) -> list[Figure]:
    model = view.pipeline.model
    parts = np.split(model.weights["selected"], [HOG_VALUES, HOG_VALUES + UNIFORM_BINS], 1)
    kept = Bars(
        "Kept of each kind",
        {name: part.mean() for name, part in zip(("HoG", "LBP", "LTP"), parts, strict=True)},
    )
    return [*selection_figures(model, model.weights["selected"], "A row for each cell"), kept]


def _read(view: View) -> list[Figure]:
    study, slab, network = view.after, _slab(view), view.pipeline.network
    features = torch.from_numpy(study.features[slab : slab + 1])
    ((_, logits),) = inputs_and_outputs(
        network, [network.output], lambda device: network(features.to(device))
    )
    heat = np.pad(
        logits[0, :, -1].sigmoid().cpu().numpy().reshape(paper.GRID, -1).repeat(2, 0).repeat(2, 1), 1
    )
    return [
        Picture("Its belief as it reads row by row, and remembers", study.segmented[slab], heat=0.6 * heat),
        probability_bars("This slab", HEMORRHAGE, study.probabilities[slab]),
    ]


def _looked(view: View) -> list[Figure]:
    study, slab = view.after, _slab(view)
    return [
        Picture("What it reacted to", study.images[slab], BRAIN_WINDOW, heat=study.maps[slab, ..., -1]),
        *resnet_maps(view.pipeline.network, channels(torch.from_numpy(study.images[slab : slab + 1]))),
        probability_bars("This slab", HEMORRHAGE, study.probabilities[slab]),
    ]


def _concluded(view: View) -> list[Figure]:
    study, slab = view.after, _slab(view)
    outline = study.slabs.from_mask(study.result.mask > 0)[slab] >= 0.5
    return [
        Picture(
            f"Findings in the study: {len(study.result.findings)}",
            study.images[slab],
            BRAIN_WINDOW,
            [(outline, Tone.FOUND)],
        ),
        along_the_stack(view, HEMORRHAGE),
        probability_bars("The study", HEMORRHAGE, study.result.probabilities),
    ]


_SHARED = {
    "prepare": Lesson(
        "The series is turned upright and averaged into slabs of 5 mm, so that thin and thick scans look "
        "alike. Soft tissue that bone surrounds is taken for the brain.",
        _prepared,
    ),
    "outline": Lesson(
        "The study's probability is the highest mean over three neighbouring slabs. If that reaches the "
        "threshold, the blood on positive slabs is joined into findings in 3D.",
        _concluded,
        (THRESHOLD,),
    ),
}
PAPER = _SHARED | {
    "segment": Lesson(
        "Fuzzy c-means lets every pixel belong a little to each cluster of brightness. Centres and "
        "memberships are updated in turn until they settle. Fresh blood is the brightest cluster, if that "
        "is dense enough.",
        _clustered,
        (paper.CLUSTERS, paper.FUZZINESS),
    ),
    "describe": Lesson(
        "The brightest cluster is described in 49 cells. HoG counts the directions of edges. LBP codes "
        "which of a pixel's eight neighbours are brighter, and LTP which differ by more than a threshold.",
        _described,
        (paper.LTP_THRESHOLD,),
    ),
    "select": Lesson(
        "In training, a cuckoo search tried subsets of the features and kept the one on which a simple "
        "classifier erred least. Here the others are only set to zero.",
        _selected,
    ),
    "classify": Lesson(
        "A small recurrent network reads the cells row by row. Its belief after each is pooled, so that "
        "blood in any one cell makes the slab positive.",
        _read,
    ),
}
ENHANCED = _SHARED | {
    "classify": Lesson(
        "A convolutional network learns its own features: edges and densities first, then whole patterns. "
        "From them it scores each kind of bleed and draws an outline.",
        _looked,
        (OUTLINE_LEVEL,),
    ),
}
