"""Labelled data sets: a folder of slices with an `index.csv`."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np

from algorithms.errors import FileError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume
from algorithms.pipelines.task import Task
from algorithms.training.samples import Sample
from viewer.formats.choose import load_volume
from viewer.formats.pictures import read_picture
from viewer.formats.table import Row, read_table

PICTURES = {".png", ".jpg", ".jpeg", ".webp"}
_UNKNOWN = ("", "indeterminate", "unknown", "na", "n/a", "#n/a", "nan", "null", "-", "?")
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0} | dict.fromkeys(_UNKNOWN, np.nan)


def read_dataset(
    path: Path, task: Task, folds: Collection[int] | None = None, training: bool = False
) -> list[Sample]:
    """The rows of a folder's index, or of an index named directly. Images are read when asked for.

    Rows without a fold belong to every choice of folds for `training`, and to none for scoring.
    """
    index = path / "index.csv" if path.is_dir() else path
    if not index.is_file():
        raise FileError(path, "there is no data set here. It needs a folder with an index.csv.")
    samples = [_sample(row, task) for row in read_table(index, "file")]
    if not samples:
        raise FileError(index, "there are no rows below the header.")
    _check_folds(index, samples)
    if folds is None:
        return samples
    if not (chosen := [each for each in samples if each.fold in folds or (training and each.fold is None)]):
        raise FileError(index, f"no row is in fold {' or '.join(map(str, sorted(folds)))}.")
    return chosen


def _sample(row: Row, task: Task) -> Sample:
    if not row.text("file"):
        raise row.error("the file is not named")
    file, fold = _existing(row, "file"), row.number("fold")
    if fold is not None and fold != int(fold):
        raise row.error(f"the fold is '{row.text('fold')}', which is not a whole number")
    slope, intercept, pixel_mm = row.number("slope"), row.number("intercept"), row.number("pixel_mm")
    if task.modality == "CT" and file.suffix.lower() in PICTURES and None in (slope, intercept):
        raise row.error("a CT picture needs a slope and an intercept, which turn its values into HU")
    if pixel_mm is not None and pixel_mm <= 0:
        raise row.error("pixel_mm must be above 0")
    return Sample(
        file=row.text("file"),
        dataset=row.source.resolve().parent.name,
        patient=row.text("patient_id") or row.text("file"),
        fold=None if fold is None else int(fold),
        order=row.number("slice_order"),
        labels=_labels(row, task),
        image=partial(_read_image, file, slope or 1.0, intercept or 0.0, pixel_mm),
        mask=partial(_read_mask, _existing(row, "mask")) if row.text("mask") else None,
        columns=row.cells,
    )


def _existing(row: Row, column: str) -> Path:
    file = row.source.parent / row.text(column).replace("\\", "/")
    if not file.is_file():
        raise row.error(f"the {column} '{row.text(column)}' does not exist")
    return file


def _labels(row: Row, task: Task) -> np.ndarray:
    """From one column for each class, or from a class's name in `label`."""
    labels = {name: _flag(row, name) for name in task.classes}
    if named := _named_class(row, task):
        if labels[named] == 0:
            raise row.error(f"the label is '{row.text('label')}' although '{named}' is 0")
        labels[named] = 1.0
    shown = [name for name, value in labels.items() if value == 1]
    if task.exclusive and len(shown) > 1:
        raise row.error(f"it is both '{shown[0]}' and '{shown[1]}', and can only be one")
    if task.exclusive and shown:
        labels = {name: float(name in shown) for name in labels}
    elif shown:
        if labels[task.headline] == 0:
            raise row.error(f"a class is 1 although '{task.headline}' is 0")
        labels[task.headline] = 1.0
    elif task.untyped and row.text("label").lower() == task.untyped:
        labels[task.headline] = float(not task.exclusive)
    return np.array(list(labels.values()), np.float32)


def _named_class(row: Row, task: Task) -> str | None:
    """In any letter case, and with or without spaces: "No tumor" and "notumor" are both `no_tumor`."""
    if not task.exclusive or (word := row.text("label")).lower() in _UNKNOWN:
        return None

    def plain(text: str) -> str:
        return re.sub(r"[\W_]+", "", text.lower().replace("tumour", "tumor"))

    for name, title in task.classes.items():
        if plain(word) in (plain(name), plain(title)):
            return name
    raise row.error(f"the label is '{word}', and must be empty or one of {', '.join(task.classes)}")


def _flag(row: Row, column: str) -> float:
    if (word := row.text(column).lower()) in _WORDS:
        return _WORDS[word]
    value = row.number(column)
    if value is None or value not in (0, 1):
        raise row.error(f"{column} is '{row.text(column)}', and must be 0, 1 or empty")
    return value


def _check_folds(index: Path, samples: list[Sample]) -> None:
    folds: dict[str, int] = {}
    for sample in samples:
        if sample.fold is not None and folds.setdefault(sample.patient, sample.fold) != sample.fold:
            raise FileError(
                index,
                f"the patient of '{sample.file}' is in folds {folds[sample.patient]} and "
                f"{sample.fold}. A patient must stay in one fold.",
            )


def _read_image(file: Path, slope: float, intercept: float, pixel_mm: float | None) -> Volume:
    if file.suffix.lower() not in PICTURES:
        volume = load_volume(file)
        if volume.geometry.shape[0] != 1:
            raise FileError(file, f"a row of a data set must be one slice, not {volume.geometry.shape[0]}.")
        # Such a file carries its own rescaling.
        return volume
    voxels = _grey(file)[None] * np.float32(slope) + np.float32(intercept)
    return Volume(voxels, Geometry.unplaced(voxels.shape, (pixel_mm, pixel_mm) if pixel_mm else None))


def _read_mask(file: Path) -> np.ndarray:
    return _grey(file) > 0


def _grey(file: Path) -> np.ndarray:
    picture = read_picture(file)
    # Lossy formats leave a little colour in a grey image.
    return picture.mean(-1, dtype=np.float32) if picture.ndim == 3 else picture.astype(np.float32)
