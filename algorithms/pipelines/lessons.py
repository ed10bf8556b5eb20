"""Figures that the lessons of several tasks share."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import nn

from algorithms.pipelines.figures import Bars, Curves, Figure, Picture, View, tiled
from algorithms.pipelines.model import Model
from algorithms.pipelines.task import Task

SHOWN_MAPS = 16


def probability_bars(title: str, task: Task, values: np.ndarray | Mapping[str, float]) -> Bars:
    named = task.named(values) if isinstance(values, np.ndarray) else values
    return Bars(title, {task.classes[name]: value for name, value in named.items()})


def along_the_stack(view: View, task: Task) -> Curves:
    result = view.after.result
    values = np.array([task.suspicion(each.probabilities) for each in result.slices])
    lines = {"Probability": values, "Threshold": np.full(len(values), result.threshold)}
    here = result.geometry.to_index(view.point)[result.slice_axis]
    return Curves("Along the stack", "Slice", np.arange(len(values)) + 1, lines, here + 1, (0, 1))


def selection_figures(model: Model, selected: np.ndarray, layout: str) -> list[Figure]:
    """What training chose, and how its search went."""
    figures: list[Figure] = [
        Picture(f"Kept, in white: {selected.sum():,} of {selected.size:,}. {layout}", selected, (0, 1))
    ]
    if record := model.card.validation.get("selection"):
        counts, costs = np.array([[float(n), cost] for n, cost in record["rmse_by_evaluations"].items()]).T
        lines = {"Best subset": costs, "All features": np.full(len(costs), record["rmse_of_all_features"])}
        figures.append(
            Curves(f"The search's error in training ({record['optimizer']})", "Subsets tried", counts, lines)
        )
    return figures


def inputs_and_outputs(
    network: nn.Module, layers: list[nn.Module], run: Callable[[torch.device], object]
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Of some layers, in the order in which `run` passes them."""
    seen: list[tuple[torch.Tensor, torch.Tensor]] = []
    hooks = [
        layer.register_forward_hook(lambda _, given, made: seen.append((given[0], made.clone())))
        for layer in layers
    ]
    try:
        with torch.no_grad():
            run(next(network.parameters()).device)
    finally:
        for hook in hooks:
            hook.remove()
    return seen


def feature_maps(title: str, maps: torch.Tensor) -> Picture:
    """The most varied of one image's."""
    chosen = maps[0, maps[0].flatten(1).std(1).topk(SHOWN_MAPS).indices].cpu().numpy().clip(0)
    scaled = chosen / chosen.max((1, 2), keepdims=True).clip(1e-9)
    zoom = max(1, 64 // scaled.shape[-1])
    return Picture(
        f"{title}: {SHOWN_MAPS} of {maps.shape[1]} maps",
        tiled(scaled.repeat(zoom, 1).repeat(zoom, 2), 4),
        (0, 1),
    )


def resnet_maps(network: nn.Module, seen: torch.Tensor) -> list[Figure]:
    layers = [network.get_submodule(name) for name in ("backbone.layer1", "merge16")]
    early, deep = inputs_and_outputs(network, layers, lambda device: network(seen.to(device)))
    return [feature_maps("Early features", early[1]), feature_maps("Deep features", deep[1])]
