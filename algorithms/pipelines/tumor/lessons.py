"""What each tumor stage does, in words and in pictures of one slab."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn.functional import interpolate

from algorithms.imaging.upright import resampled
from algorithms.networks.dense_net import BLOCKS
from algorithms.pipelines.figures import Bars, Curves, Figure, Lesson, Picture, Tone, View, tiled
from algorithms.pipelines.lessons import (
    along_the_stack,
    feature_maps,
    inputs_and_outputs,
    probability_bars,
    resnet_maps,
    selection_figures,
)
from algorithms.pipelines.stage import THRESHOLD
from algorithms.pipelines.tumor.frame import as_seen, channels
from algorithms.pipelines.tumor.paper import NETWORK_SIZE, TREE_SHARE
from algorithms.pipelines.tumor.task import TUMOR

SHOWN_FEATURES = 10


def _slab(view: View) -> int:
    """Among those that were judged along the acquired axis, which come first."""
    frame = view.after.frame
    depths = frame.depths(frame.acquired)[view.after.judged[0]]
    return int(np.abs(depths - frame.upright.to_place(view.point)[frame.acquired]).argmin())


def _seen(view: View) -> torch.Tensor:
    return channels(torch.from_numpy(view.after.images[_slab(view)][None].copy()))


def _over_slab(title: str, view: View, **drawn: object) -> Picture:
    return Picture(title, _seen(view)[0, 2].numpy(), **drawn)  # type: ignore[arg-type]


def _prepared(view: View) -> list[Figure]:
    images, seen = view.after.images, _seen(view)[0].numpy()
    some = images[np.linspace(0, len(images) - 1, min(9, len(images))).round().astype(int)]
    return [
        _over_slab("This slab", view),
        Picture("Its brain, stretched in contrast", seen[1]),
        Picture(
            f"Slabs to judge: {len(images)}", tiled(some / max(np.quantile(some, 0.998), 1e-9), 3), (0, 1)
        ),
    ]


def _looked(view: View) -> list[Figure]:
    return [
        _over_slab("The outline's probability", view, heat=view.after.outlines[_slab(view)]),
        *resnet_maps(view.pipeline.network, _seen(view)),
        probability_bars("This slab", TUMOR, view.after.probabilities[_slab(view)]),
    ]


def _described(view: View) -> list[Figure]:
    network, seen = view.pipeline.network, interpolate(_seen(view), NETWORK_SIZE, mode="bilinear")
    layers = [network.features.get_submodule(f"excitation{n + 1}") for n in range(len(BLOCKS))]
    passed = inputs_and_outputs(network, layers, lambda device: network(seen.to(device)))
    gates = [
        layer.gates(given)[0].detach().cpu().numpy() for layer, (given, _) in zip(layers, passed, strict=True)
    ]
    shares = np.linspace(0, 100, 101)
    lines = {f"Block {number}": np.percentile(each, shares) for number, each in enumerate(gates, 1)}
    return [
        _over_slab("Where it saw a tumor", view, heat=view.after.outlines[_slab(view)]),
        feature_maps("First block", passed[0][1]),
        feature_maps("Third block", passed[2][1]),
        Curves("Squeeze-and-excitation weights", "Channels in order of weight, %", shares, lines),
    ]


def _selected(view: View) -> list[Figure]:
    model = view.pipeline.model
    return selection_figures(model, model.weights["selected"].reshape(32, -1), "A square for each")


def _classified(view: View) -> list[Figure]:
    model, gains = view.pipeline.model, view.pipeline.trees.get_score(importance_type="total_gain")
    numbers, total = np.flatnonzero(model.weights["selected"]), sum(gains.values())
    most = {
        f"Feature {numbers[int(name[1:])]}": gains[name] / total
        for name in sorted(gains, key=gains.get)[::-1][:SHOWN_FEATURES]
    }
    tuning = model.card.validation["tuning"]
    counts, losses = np.array([[float(n), loss] for n, loss in tuning["loss_by_evaluations"].items()]).T
    chosen = (
        f"Tuned to {tuning['trees']} rounds, depth {tuning['max_depth']}, rate {tuning['learning_rate']:.2g}"
    )
    return [
        probability_bars("This slab", TUMOR, view.after.probabilities[_slab(view)]),
        Bars("Importance: shares of the trees' gain", most),
        Curves(chosen, "Settings tried", counts, {"Log loss": losses}),
    ]


def _concluded(view: View) -> list[Figure]:
    result, frame = view.after.result, view.after.frame
    shares = resampled(
        frame.upright.turn.apply(result.mask > 0), frame.upright.places, frame.grid(frame.acquired)
    )
    outline = as_seen(shares, frame.acquired)[view.after.judged[0]][_slab(view)] >= 0.5
    return [
        _over_slab(f"Findings in the study: {len(result.findings)}", view, masks=[(outline, Tone.FOUND)]),
        along_the_stack(view, TUMOR),
        probability_bars("The study", TUMOR, result.probabilities),
    ]


_SHARED = {
    "prepare": Lesson(
        "A square around the head is cut from each slab, in all three planes if the slices are thin. MR "
        "values have no scale, so each image is measured against its own tissue.",
        _prepared,
    ),
    "outline": Lesson(
        "A mark counts only as far as neighbouring slabs, and the other planes, bear it out. Each lesion's "
        "type is the mean over the slabs through it, so that discord shows as doubt.",
        _concluded,
        (THRESHOLD,),
    ),
}
PAPER = _SHARED | {
    "describe": Lesson(
        "A DenseNet turns the slab into 1,024 numbers. Self-calibrated convolutions and "
        "squeeze-and-excitation weigh its channels by what the whole image shows.",
        _described,
    ),
    "select": Lesson(
        "In training, the Fire Hawk optimizer tried subsets of those numbers and kept the one on which a "
        "simple classifier erred least. Here the others are only dropped.",
        _selected,
    ),
    "classify": Lesson(
        "XGBoost adds up small decision trees, each of which corrects those before it. Fire Hawk also chose "
        "their number, depth and learning rate, on patients whom the network had not seen.",
        _classified,
        (TREE_SHARE,),
    ),
}
ENHANCED = _SHARED | {
    "classify": Lesson(
        "A convolutional network outlines the lesion, and only that outline says whether there is one. The "
        "type is read from the features under it, so the rest of the image can't decide.",
        _looked,
    ),
}
