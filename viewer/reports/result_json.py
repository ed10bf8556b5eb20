"""A result as JSON, and back."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.pipelines.registry import find_task
from algorithms.pipelines.result import (
    NOTICE,
    Finding,
    Point,
    Probabilities,
    Result,
    SliceResult,
    Status,
)
from algorithms.pipelines.task import Task

FORMAT = 1
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_PLAIN: dict[str, Any] = {
    "method": str,
    "model": str,
    "device": str,
    "forced": bool,
    "threshold": Share | None,
    "unreliable": list[str],
    "slice_axis": Literal[0, 1, 2],
    "warnings": list[str],
    "seconds": dict[str, float],
    "organs_ml": dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e12)]],
    "chosen_because": str,
}


def result_json(result: Result) -> dict[str, Any]:
    task = find_task(result.task)
    return {
        "format": FORMAT,
        "task": result.task,
        "method": result.method,
        "model": result.model,
        "device": result.device,
        "series": {"fingerprint": result.fingerprint, "shape": result.geometry.shape},
        "chosen_because": result.chosen_because,
        "status": result.status,
        "forced": result.forced,
        "reviewed": False,
        "threshold": result.threshold,
        "probabilities": _rounded(result.probabilities) or dict.fromkeys(task.classes),
        "unreliable": result.unreliable,
        "slice_axis": result.slice_axis,
        "slices": [
            {"index": s.index, "center_lps": _point(s.center_lps), "probabilities": _rounded(s.probabilities)}
            for s in result.slices
        ],
        "findings": [_finding(finding, task) for finding in result.findings],
        "weaker": [_finding(finding, task) for finding in result.weaker],
        "organs_ml": {name: round(size) for name, size in result.organs_ml.items()},
        "warnings": result.warnings,
        "seconds": {stage: round(seconds, 3) for stage, seconds in result.seconds.items()},
        "notice": f"{NOTICE} {task.blind_spots}",
    }


def result_from_json(stored: dict[str, Any], geometry: Geometry) -> Result:
    """Without its findings, whose outlines are not in the JSON. Raises ValueError or its like if damaged."""
    task = find_task(stored["task"])
    slices = [
        SliceResult(int(s["index"]), msgspec.convert(s["center_lps"], Point), probabilities_of(s, task))
        for s in stored["slices"]
    ]
    return Result(
        task.name,
        geometry=geometry,
        fingerprint=str(stored["series"]["fingerprint"]),
        status=Status(stored["status"]),
        probabilities=probabilities_of(stored, task)
        if any(each is not None for each in dict(stored["probabilities"]).values())
        else {},
        slices=slices,
        **{name: msgspec.convert(stored[name], kind) for name, kind in _PLAIN.items() if name in stored},
    )


def probabilities_of(entry: dict[str, Any], task: Task) -> Probabilities:
    found = {name: float(entry["probabilities"][name]) for name in task.classes}
    if not np.isfinite(list(found.values())).all():
        raise ValueError("a probability is no number")
    return found


def _finding(finding: Finding, task: Task) -> dict[str, Any]:
    return {
        "id": finding.id,
        "label": finding.label,
        "name": finding.name or task.classes[finding.label],
        "probabilities": _rounded(finding.probabilities),
        "centroid_lps": _point(finding.centroid_lps),
        "volume_ml": finding.volume_ml and round(finding.volume_ml, 3),
        "diameter_mm": finding.diameter_mm and round(finding.diameter_mm, 1),
        **finding.details,
        "tags": finding.tags,
    }


def _rounded(probabilities: Probabilities) -> Probabilities:
    return {name: round(value, 6) for name, value in probabilities.items()}


def _point(point: tuple[float, ...]) -> list[float]:
    return np.round(point, 3).tolist()
