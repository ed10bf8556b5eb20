"""Whole scans with their lesions listed: a folder with `nodules.csv`, and an image named for each patient."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from algorithms.errors import FileError
from algorithms.training.samples import MarkedScan
from viewer.formats.choose import load_volume
from viewer.formats.table import read_table

MARKS, DOUBTFUL = "nodules.csv", "ignore.csv"
UNSTATED_DIAMETER_MM = 6.0
_SUFFIXES = ("", ".nii.gz", ".nii", ".nrrd", ".mha", ".mhd", ".zip")


def read_marked_scans(folder: Path) -> list[MarkedScan]:
    """A row without a place lists a scan that has no lesion."""
    if not (folder / MARKS).is_file():
        raise FileError(folder, f"marked scans need a {MARKS}.")
    marks, doubtful, files = defaultdict[str, list[list[float | None]]](list), Counter[str](), {}
    for table in (path for path in (folder / MARKS, folder / DOUBTFUL) if path.is_file()):
        for row in read_table(table, "patient_id"):
            patient, place = row.text("patient_id"), [row.number(f"{axis}_mm") for axis in "xyz"]
            named = (folder / f"{patient}{suffix}" for suffix in _SUFFIXES if patient)
            if not (file := next(filter(Path.exists, named), None)):
                raise row.error(f"there is no image or folder named '{patient}'")
            if place.count(None) not in (0, 3):
                raise row.error("a mark needs x_mm, y_mm and z_mm")
            if table.name == MARKS and None not in place and not row.number("diameter_mm"):
                raise row.error("a nodule needs a diameter_mm")
            files[patient], diameter = file, row.number("diameter_mm") or 0
            marks[patient] += [[*place, diameter if diameter > 0 else UNSTATED_DIAMETER_MM]] * (
                None not in place
            )
            doubtful[patient] += table.name == DOUBTFUL and None not in place
    if not any(marks.values()):
        raise FileError(folder / MARKS, "no row has a nodule's x_mm, y_mm and z_mm.")
    return [
        MarkedScan(
            name,
            partial(load_volume, files[name]),
            np.array(marks[name], float).reshape(-1, 4),
            doubtful[name],
        )
        for name in sorted(files)
    ]
