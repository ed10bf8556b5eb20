"""A result as `result.json` and `mask.nii.gz`."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from algorithms.pipelines.result import Result
from viewer.formats.write import write_labels
from viewer.reports.json_file import write_json
from viewer.reports.result_json import result_json

RESULT_FILE, MASK_FILE = "result.json", "mask.nii.gz"


def write_result(folder: Path, result: Result, reports: Sequence[str] = ()) -> list[str]:
    """Returns notes on the mask. Nothing of an earlier run stays. `reports` are files that will follow."""
    for name in (*_earlier_reports(folder), RESULT_FILE, MASK_FILE):
        (folder / name).unlink(missing_ok=True)
    notes = write_labels(folder / MASK_FILE, result.mask, result.geometry) if result.probabilities else []
    write_json(folder / RESULT_FILE, result_json(result) | {"reports": reports})
    return notes


def _earlier_reports(folder: Path) -> list[str]:
    """Only those that it wrote: another report.pdf is somebody's own."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = json.loads((folder / RESULT_FILE).read_bytes())["reports"]
        return [name for name in listed if re.fullmatch(r"report(-seg)?\.\w+", name)]
    return []
