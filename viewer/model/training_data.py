"""Reviewed studies as a data set that `tomolens train` reads, without identity."""

from __future__ import annotations

import hmac
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from algorithms.atomic import replacing, write_bytes
from algorithms.errors import FileError, InputError, explain
from algorithms.imaging.orientation import acquired_plane
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.pipelines.registry import find_task
from algorithms.pipelines.task import Task
from algorithms.progress import Progress
from viewer.formats.folders import private_folder
from viewer.formats.series import Series
from viewer.formats.table import read_table, write_table
from viewer.model.autosave import load_work
from viewer.model.wording import plural
from viewer.model.work import State, Work

FOLDS = 5
DOUBTFUL, UNTYPED = "", "?"
# Sixteenths of a unit fit all that a model sees into 16 bits with room to spare.
SLOPE = 1 / 16


def export_training_data(
    folder: Path, task_name: str, series: Sequence[Series], progress: Progress
) -> list[str]:
    """Adds to what the folder holds; a series that is exported again replaces its rows. Returns a summary."""
    task, index = find_task(task_name), folder / "index.csv"
    columns = [
        "file",
        "patient_id",
        "fold",
        "slice_order",
        "slope",
        "intercept",
        *task.classes,
        "mask",
        "study",
        "plane",
    ]
    rows = [row.cells for row in read_table(index, "file")] if index.exists() else []
    if rows and list(rows[0]) not in (columns, columns[:-1]):
        raise FileError(folder, "this holds another data set. Choose an empty folder or an earlier export.")
    exported, left_out = 0, Counter[str]()
    for number, each in enumerate(series):
        try:
            study, new = _export_series(
                folder, task, each, progress.part(number / len(series), (number + 1) / len(series))
            )
        except InputError as error:
            left_out[explain(error, naming=False)] += 1
            continue
        rows = [row for row in rows if row["study"] != study] + new
        exported += bool(new)
        if not new:
            left_out["It has no accepted or drawn finding, and is not done or has undecided findings."] += 1
    if rows or index.exists():
        write_table(index, columns, ([_as_cell(row.get(column, "")) for column in columns] for row in rows))
    summary = f"Exported {exported} series. The data set has {plural(len(rows), 'slice')}."
    return [summary, *(f"Left out {count}: {reason}" for reason, count in left_out.items())]


def pseudonym(key: str) -> str:
    """The same for one patient in every export by this user, and no clue to anyone without their secret."""
    path = private_folder("settings") / "pseudonyms.key"
    if not path.exists():
        write_bytes(path, secrets.token_bytes(32))
    return "p" + hmac.new(path.read_bytes(), key.encode(), "sha256").hexdigest()[:15]


def _export_series(
    folder: Path, task: Task, series: Series, progress: Progress
) -> tuple[str, list[dict[str, str]]]:
    if series.acquisition.may_show_text:
        raise InputError("Its pixels may show the patient's name.")
    volume, saved = load_work(series, progress.part(0, 0.5))
    work = saved or Work()
    patient, study = pseudonym(series.patient.key), pseudonym(volume.fingerprint)[1:9]
    groups = _groups(work, task)
    images, masks = task.pipeline_type(task.default_method).training_slices(
        volume, (voxels.region().dense(volume.geometry.shape) for voxels in groups.values())
    )
    intercept = float(np.floor(images.min(initial=0)))
    rows = []
    for order, labels, mask in _labelled(work, task, dict(zip(groups, masks, strict=True))):
        progress.check()
        row = {"file": f"images/{patient}/{study}-{order:03}.png", "patient_id": patient, "study": study}
        row["plane"] = acquired_plane(volume.geometry) if volume.geometry.has_orientation else ""
        _save(folder / row["file"], np.rint((images[order] - intercept) / SLOPE).astype(np.uint16))
        if mask is not None:
            row["mask"] = row["file"].replace("images", "masks", 1)
            _save(folder / row["mask"], mask * np.uint8(255))
        numbers = {
            "fold": int(patient[1:], 16) % FOLDS,
            "slice_order": order if task.by_slice else "",
            "slope": SLOPE,
            "intercept": intercept,
        }
        rows.append(row | {name: str(value) for name, value in (numbers | labels).items()})
    return study, rows


def _groups(work: Work, task: Task) -> dict[str, VoxelSet]:
    """By class, with what can't be counted either way, and what is a lesion of no stated kind, apart."""
    groups = {name: VoxelSet() for name in (DOUBTFUL, UNTYPED, *task.classes)}
    for segment in work.segments:
        is_finding = bool(segment.proposal and segment.proposal.task == task.name)
        if segment.rejected:
            # To a model that judges spots, a false mark is the best example of what is no lesion.
            if is_finding and not task.by_slice:
                groups[task.headline] |= segment.voxels
        elif not segment.undecided and segment.category in task.kinds:
            groups[segment.category] |= segment.voxels
        elif not segment.undecided and is_finding and task.exclusive:
            groups[UNTYPED] |= segment.voxels
        elif task.by_slice:
            groups[DOUBTFUL] |= segment.voxels
    return groups


def _labelled(
    work: Work, task: Task, masks: dict[str, np.ndarray]
) -> Iterator[tuple[int, dict[str, int], np.ndarray | None]]:
    """Each image that has a label. An absence counts only where a person has looked at everything."""
    finished = work.state == State.DONE and not any(segment.undecided for segment in work.segments)
    for order, doubtful in enumerate(map(np.any, masks[DOUBTFUL])):
        shown = [name for name in (UNTYPED, *task.kinds) if masks[name][order].any()]
        if task.exclusive:
            cleared = (finished and not doubtful) or masks[task.headline][order].any()
            labels = {task.headline: int(not shown)} if shown or cleared else {}
            labels |= {shown[0]: 1} if len(shown) == 1 and UNTYPED not in shown else {}
        else:
            # A finding of no stated kind could be any of them.
            complete = finished and not doubtful and task.headline not in shown
            labels = dict.fromkeys(task.classes if complete else [], 0)
            labels |= dict.fromkeys([*shown, task.headline] if shown else [], 1)
        if labels:
            outlined = shown and not doubtful
            yield order, labels, np.any([masks[name][order] for name in shown], axis=0) if outlined else None


def _save(path: Path, image: np.ndarray) -> None:
    with replacing(path) as temporary:
        Image.fromarray(image).save(temporary, "PNG")


def _as_cell(text: str) -> str | float:
    """A negative number must not be mistaken for a formula."""
    return float(text) if text.startswith("-") else text
