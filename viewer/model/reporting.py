"""From the work on a series to a report of it, for the window and the command line alike."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from algorithms.atomic import write_text
from algorithms.imaging.measure import summarize, widest_voxel
from algorithms.imaging.volume import Volume
from algorithms.imaging.windows import PRESETS, Window, first_window
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import STATUS_MEANINGS, STATUS_TITLES, Result, Status
from algorithms.progress import SILENT, Progress
from viewer.formats.choose import summary
from viewer.formats.series import Series
from viewer.model.findings import is_overruled, layer_of, review_of, work_of
from viewer.model.measurement import Measurement
from viewer.model.wording import (
    STALE,
    figures_text,
    measurement_lines,
    percent,
    person,
    review_text,
    words_of,
)
from viewer.model.work import Segment, Work
from viewer.reports.kinds import REPORT_FORMATS
from viewer.reports.report import Outlined, Report, Ruled, as_text, write_csv

if TYPE_CHECKING:
    from viewer.reports.key_images import KeyImage


def report_of(
    series: Series,
    volume: Volume,
    work: Work,
    task: str,
    window: Window | None = None,
    stale: bool = False,
    progress: Progress = SILENT,
) -> Report:
    """Of the masks as they are now, without the rejected findings."""
    kind, result, findings = TASKS[task], work.result(task), work.findings(task)
    kept = [each for each in work.segments if each.voxels and not each.rejected]
    kept.sort(key=lambda each: not (each.proposal and each.proposal.task == task))
    # A file without a header has no units, but a CT model has checked its values.
    is_ct = volume.acquisition.units == "HU" or bool(result and kind.modality == "CT" and not result.forced)
    window = window or (PRESETS.get(kind.window) if result and is_ct else None)
    patient, study = series.patient, series.study
    who = person(patient.name), patient.id, patient.birth_date and f"born {patient.birth_date}", patient.sex
    chances = result.probabilities.items() if result else ()
    rare = ", ".join(kind.classes[name].lower() for name in result.unreliable) if result else ""
    few = [f"The model saw too few examples to be trusted on: {rare}."] * bool(rare)
    return Report(
        series,
        volume,
        window or first_window(volume, volume.voxels[len(volume.voxels) // 2]),
        kind,
        result,
        summary(series),
        " · ".join(filter(None, [*who, study.description, study.date])),
        _verdict(result, work),
        review_text(findings) if findings else "",
        _model(result)
        + f"Series {volume.fingerprint[:12]}. Made by Tomolens {version('tomolens')} on {date.today()}.",
        {kind.classes[name]: percent(p) for name, p in chances},
        [*[STALE] * stale, *dict.fromkeys([*(result.warnings if result else ()), *volume.warnings]), *few],
        [_outlined(each, volume, task, is_ct) for each in progress.over(kept)],
        [ruled(each, volume) for each in work.measurements],
    )


def write_report(path: Path, format: str, report: Report, images: Sequence[KeyImage]) -> list[str]:
    """Returns notes for the user."""
    report.series.check_not_source(path)
    if format == "dicom":
        from viewer.reports.report_dicom import write_dicom

        return write_dicom(path, report)
    if format == "text":
        write_text(path, as_text(report))
    elif format == "csv":
        write_csv(path, report)
    else:
        from viewer.reports.report_pdf import write_pdf

        write_pdf(path, report, images, format == "named-pdf")
    return []


def write_with_reports(
    folder: Path, formats: Sequence[str], series: Series, volume: Volume, result: Result
) -> list[str]:
    """Of a result that no person has seen, so without images that may show a name. Returns notes."""
    from viewer.reports.key_images import key_images
    from viewer.reports.result_files import write_result

    report, names = (
        report_of(series, volume, work_of(result), result.task),
        {f: f"report{REPORT_FORMATS[f][1]}" for f in formats},
    )
    wanted = "named-pdf" in formats or ("pdf" in formats and not volume.acquisition.may_show_text)
    images = key_images(report) if wanted else []
    notes = write_result(
        folder, result, [*names.values(), *["report-seg.dcm"] * bool("dicom" in names and report.outlined)]
    )
    return notes + [
        note for f, name in names.items() for note in write_report(folder / name, f, report, images)
    ]


def ruled(measurement: Measurement, volume: Volume) -> Ruled:
    centre, text = measurement.handles.mean(0), ", ".join(measurement_lines(measurement, volume))
    number = round(volume.geometry.to_index(centre)[0]) + 1
    drawn = np.array(measurement.directions), measurement.lines
    return Ruled(
        measurement.name, str(measurement.kind), measurement.figures(volume), text, number, centre, *drawn
    )


def _verdict(result: Result | None, work: Work) -> str:
    if not result:
        return "No model was run."
    title = STATUS_TITLES[result.status] + " (forced)" * result.forced
    if is_overruled(work, result):
        because = (
            "the user rejected all of its findings"
            if result.status == Status.FLAGGED
            else "the user marked a lesion"
        )
        return f"{title} by the model, but {because}."
    return f"{title}. {STATUS_MEANINGS[result.status]}"


def _model(result: Result | None) -> str:
    if not (result and result.threshold):
        return ""
    return f"Model {result.task} {result.method} {result.model}, flagging from {percent(result.threshold)}. "


def _outlined(segment: Segment, volume: Volume, task: str, is_ct: bool) -> Outlined:
    region, said = segment.voxels.region(), segment.proposal
    layer, now, voxel = layer_of(segment), summarize(region, volume), widest_voxel(region)
    place = volume.geometry.to_patient(voxel), int(voxel[0]) + 1
    size = figures_text(now, is_ct).replace(" · ", ", ")
    if not said:
        return Outlined(layer, now, *place, size, review_of(segment))
    kind = TASKS[said.task]
    shown = [] if kind.by_slice else list(kind.kinds)
    words = [*words_of(said), *(f"{name} {percent(said.probabilities[name])}" for name in shown)]
    return Outlined(
        layer,
        now,
        *place,
        size,
        review_of(segment),
        ", ".join(words),
        said.probabilities if said.task == task else None,
    )
