"""A result as `result.json` and `mask.nii.gz`."""

from pathlib import Path
from typing import Any

import numpy as np

from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import NOTICE, Finding, Probabilities, Result
from viewer.formats.write import write_labels
from viewer.reports.json_file import write_json

FORMAT = 1
RESULT_FILE, MASK_FILE = "result.json", "mask.nii.gz"


def write_result(folder: Path, result: Result) -> list[str]:
    """Returns notes on the mask. The JSON comes last, so that it never describes another run's mask."""
    (folder / RESULT_FILE).unlink(missing_ok=True)
    (folder / MASK_FILE).unlink(missing_ok=True)
    notes = write_labels(folder / MASK_FILE, result.mask, result.geometry) if result.probabilities else []
    write_json(folder / RESULT_FILE, result_json(result))
    return notes


def result_json(result: Result) -> dict[str, Any]:
    task = TASKS[result.task]
    return {
        "format": FORMAT,
        "task": result.task,
        "method": result.method,
        "model": result.model,
        "device": result.device,
        "series": {"fingerprint": result.fingerprint, "shape": result.geometry.shape},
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
        "findings": [_finding(finding) for finding in result.findings],
        "warnings": result.warnings,
        "seconds": {stage: round(seconds, 3) for stage, seconds in result.seconds.items()},
        "notice": f"{NOTICE} {task.blind_spots}",
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "label": finding.label,
        "probabilities": _rounded(finding.probabilities),
        "centroid_lps": _point(finding.centroid_lps),
        "volume_ml": finding.volume_ml and round(finding.volume_ml, 3),
        "diameter_mm": finding.diameter_mm and round(finding.diameter_mm, 1),
        "tags": finding.tags,
    }


def _rounded(probabilities: Probabilities) -> Probabilities:
    return {name: round(value, 6) for name, value in probabilities.items()}


def _point(point: tuple[float, ...]) -> list[float]:
    return np.round(point, 3).tolist()
