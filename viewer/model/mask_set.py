"""The masks of many series in one folder, with their images and a table of their segments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from algorithms.errors import InputError, explain
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.measure import volume_ml
from algorithms.progress import Progress
from viewer.formats.masks.layer import Label
from viewer.formats.masks.write import MASK_FORMATS, lost_overlaps, write_mask
from viewer.formats.series import Series
from viewer.formats.table import write_table
from viewer.formats.write import write_image
from viewer.model.autosave import load_work
from viewer.model.findings import layers_of, review_of
from viewer.model.labels import common_name, listed
from viewer.model.wording import plural
from viewer.model.work import Segment

COLUMNS = (
    "series",
    "mask",
    "image",
    "state",
    "segment",
    "value",
    "voxels",
    "volume_ml",
    "review",
    "note",
    "source",
)
Row = dict[str, object]


class Options(NamedTuple):
    format: str = "nifti"
    images: bool = True
    sources: bool = False


class MaskSet:
    """One export. It has a new folder, so that nothing is overwritten and nothing stale is mixed in."""

    def __init__(self, parent: Path, options: Options, labels: Sequence[Label]) -> None:
        names = (f"masks-{number}" if number > 1 else "masks" for number in count(1))
        self._folder = next(parent / name for name in names if not (parent / name).exists())
        self._options, self._labels = options, list(labels)
        self._rows: dict[object, list[Row]] = {}
        """By fingerprint, since two copies of one series share their work."""
        self._remarks = Counter[str]()

    def export(self, series: Sequence[Series], progress: Progress) -> list[str]:
        """Returns a summary."""
        self._folder.mkdir(parents=True)
        try:
            for number, each in enumerate(series):
                about: Row = {"source": str(each.place)}
                try:
                    self._add(each, about, progress.part(number / len(series), (number + 1) / len(series)))
                except InputError as error:
                    reason = explain(error, naming=False)
                    self._rows[about.get("series", each)] = [about | {"note": reason}]
                    self._remarks[f"got no mask. {reason}"] += 1
        finally:
            columns = COLUMNS if self._options.sources else COLUMNS[:-1]
            cells = ([row.get(name) for name in columns] for rows in self._rows.values() for row in rows)
            write_table(self._folder / "segments.csv", columns, cells)
        written = sum("mask" in rows[0] for rows in self._rows.values())
        remarks = [f"{number:,} series {remark}" for remark, number in self._remarks.items()]
        return [f"Exported {plural(written, 'mask')} to {self._folder}.", *remarks]

    def _add(self, series: Series, about: Row, progress: Progress) -> None:
        format, kind = self._options.format, MASK_FORMATS[self._options.format]
        volume, work = load_work(series, progress.part(0, 0.4))
        about["series"] = name = volume.fingerprint[:12]
        if name in self._rows:
            return
        if not work:
            raise InputError("Its saved work could not be found.")
        about["state"] = str(work.state)
        segments = [each for each in work.segments if not (each.rejected or each.undecided)]
        values = [self._label_for(each).value for each in segments]
        layers, mask = (
            layers_of(segments, self._labels, not kind.keeps_overlaps),
            f"labels/{name}{kind.suffix}",
        )
        notes = write_mask(self._folder / mask, format, layers, series, progress.part(0.4, 0.7))
        about["mask"] = mask
        if self._options.images and series.acquisition.may_show_text:
            notes.append("The image was left out, since its pixels may show the patient's name.")
        elif self._options.images:
            write_image(self._folder / (image := f"images/{name}.nii.gz"), volume)
            about["image"] = image
        if unreviewed := sum(each.undecided for each in work.segments):
            notes.append(f"{plural(unreviewed, 'finding')} that nobody has reviewed: left out.")
            self._remarks["had findings that nobody has reviewed, which were left out."] += 1
        if lost_overlaps(format, layers):
            self._remarks["had overlapping segments, which this format can't hold."] += 1
        about["note"] = " ".join(notes)
        self._rows[name] = [
            about | _figures(each, volume.geometry) | {"value": value}
            for each, value in zip(segments, values, strict=True)
        ] or [about]

    def _label_for(self, segment: Segment) -> Label:
        """A name that is not listed gets a value too, so that each value means one thing in the whole set."""
        if not (label := listed(segment.name, self._labels)):
            taken = {each.value for each in self._labels}
            label = Label(
                common_name(segment.name), next(n for n in count(1) if n not in taken), segment.colour
            )
            self._labels.append(label)
        return label


def _figures(segment: Segment, geometry: Geometry) -> Row:
    size = round(volume_ml(segment.voxels.region(), geometry), 4) if geometry.has_scale else None
    return {
        "segment": segment.name,
        "voxels": segment.voxels.count,
        "volume_ml": size,
        "review": review_of(segment),
    }
