"""A result as `result.json` and `mask.nii.gz`."""

from pathlib import Path

from algorithms.pipelines.result import Result
from viewer.formats.write import write_labels
from viewer.reports.json_file import write_json
from viewer.reports.result_json import result_json

RESULT_FILE, MASK_FILE = "result.json", "mask.nii.gz"


def write_result(folder: Path, result: Result) -> list[str]:
    """Returns notes on the mask. The JSON comes last, so that it never describes another run's mask."""
    (folder / RESULT_FILE).unlink(missing_ok=True)
    (folder / MASK_FILE).unlink(missing_ok=True)
    notes = write_labels(folder / MASK_FILE, result.mask, result.geometry) if result.probabilities else []
    write_json(folder / RESULT_FILE, result_json(result))
    return notes
