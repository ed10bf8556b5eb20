"""A result as JSON, and back."""

from typing import Any

import numpy as np

from algorithms.imaging.geometry import Geometry
from algorithms.pipelines.registry import find_task
from algorithms.pipelines.result import NOTICE, Finding, Probabilities, Result, SliceResult, Status, as_point
from algorithms.pipelines.task import Task

FORMAT = 1
_PLAIN = ("model", "device", "forced", "threshold", "unreliable", "slice_axis", "warnings", "seconds")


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
    """Without its findings, whose outlines are not in the JSON."""
    classes = find_task(stored["task"]).classes

    def probabilities(entry: dict[str, Any]) -> Probabilities:
        return {name: float(value) for name in classes if (value := entry["probabilities"][name]) is not None}

    return Result(
        stored["task"],
        stored["method"],
        geometry,
        stored["series"]["fingerprint"],
        Status(stored["status"]),
        probabilities=probabilities(stored),
        slices=[
            SliceResult(s["index"], as_point(s["center_lps"]), probabilities(s)) for s in stored["slices"]
        ],
        chosen_because=stored.get("chosen_because", ""),
        organs_ml=stored.get("organs_ml", {}),
        **{name: stored[name] for name in _PLAIN},
    )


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
