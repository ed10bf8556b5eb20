"""The masks of many series in one folder, with their images and a table of their segments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from algorithms.errors import InputError
from algorithms.imaging.measure import volume_ml
from algorithms.progress import Progress
from viewer.formats.masks.write import MASK_FORMATS, lost_overlaps, write_mask
from viewer.formats.series import Series
from viewer.formats.table import write_table
from viewer.formats.write import write_image
from viewer.model.autosave import load_work
from viewer.model.findings import layer_of, review_of
from viewer.model.wording import plural

COLUMNS = ("mask", "image", "state", "segment", "voxels", "volume_ml", "review", "note", "source")
Row = dict[str, object]


class Options(NamedTuple):
    format: str = "nifti"
    images: bool = True
    sources: bool = False


def export_masks(parent: Path, options: Options, series: Sequence[Series], progress: Progress) -> list[str]:
    """Into a new folder, so that nothing is overwritten and nothing stale is mixed in. Returns a summary."""
    folder = _new_folder(parent)
    rows: list[Row] = []
    overlapping, left_out, exported = 0, Counter[str](), set[object]()
    try:
        for number, each in enumerate(series):
            part = progress.part(number / len(series), (number + 1) / len(series))
            try:
                new, overlaps = _export(folder, options, each, part)
            except InputError as error:
                left_out[str(error)] += 1
                continue
            # Two copies of one series share their work.
            if new[0]["mask"] not in exported:
                exported.add(new[0]["mask"])
                rows, overlapping = rows + new, overlapping + overlaps
    finally:
        columns = COLUMNS if options.sources else COLUMNS[:-1]
        write_table(folder / "segments.csv", columns, ([row.get(name) for name in columns] for row in rows))
    notes = sum(bool(row.get("note")) for row in {row["mask"]: row for row in rows}.values())
    summary = [f"Exported {plural(len(exported), 'mask')} to {folder}."]
    summary += [f"In {overlapping:,}, segments overlap, which this format can't hold."] * bool(overlapping)
    summary += [f"segments.csv has notes on {notes:,}."] * bool(notes)
    return summary + [f"Left out {count}: {reason}" for reason, count in left_out.items()]


def _new_folder(parent: Path) -> Path:
    names = ("masks", *(f"masks-{number}" for number in range(2, len(list(parent.glob("masks*"))) + 2)))
    folder = next(parent / name for name in names if not (parent / name).exists())
    folder.mkdir(parents=True)
    return folder


def _export(folder: Path, options: Options, series: Series, progress: Progress) -> tuple[list[Row], bool]:
    """Also whether overlaps were lost."""
    kind = MASK_FORMATS[options.format]
    volume, work = load_work(series, progress.part(0, 0.4))
    if not work:
        raise InputError("Its saved work could not be found.")
    segments = [each for each in work.segments if not each.rejected]
    layers, name = [*map(layer_of, segments)], volume.fingerprint[:12]
    about: Row = {"mask": f"labels/{name}{kind.suffix}", "state": str(work.state)}
    path = folder / str(about["mask"])
    try:
        notes = write_mask(path, options.format, layers, series, progress.part(0.4, 0.7))
    except InputError as error:
        # Without the file's name, like refusals are counted together.
        raise InputError(str(error).removeprefix(f"{path}: ")) from error
    if options.images and series.acquisition.may_show_text:
        notes.append("The image was left out, since its pixels may show the patient's name.")
    elif options.images:
        about["image"] = f"images/{name}.nii.gz"
        write_image(folder / str(about["image"]), volume)
    about["note"] = " ".join(notes)
    about["source"] = str(series.files[0] if len(series.files) == 1 else series.files[0].parent)
    rows = [
        about
        | {"segment": each.name, "voxels": each.voxels.count, "review": review_of(each)}
        | (
            {"volume_ml": round(volume_ml(each.voxels.region(), volume.geometry), 4)}
            if volume.geometry.has_scale
            else {}
        )
        for each in segments
    ]
    return rows or [about], bool(lost_overlaps(options.format, layers))
