"""Analyzing a whole folder without a display."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from algorithms.errors import FileError, explain
from algorithms.pipelines.registry import model_id
from algorithms.progress import SILENT, Progress
from viewer.formats.choose import why_empty
from viewer.formats.scan import scan
from viewer.formats.series import Series
from viewer.jobs.triage import FAILED, SKIPPED, Choice, Triage, Verdict, studies_of
from viewer.jobs.workers import Runner
from viewer.model import batch_output as output
from viewer.model.batch_output import Line

WAITING = Verdict("waiting", "The run has not got to it. The same command goes on from here.")
CRASHED = Verdict(FAILED, "The process that worked on it ended, perhaps for lack of memory.")
SUMMARY_SECONDS = 5


@dataclass(frozen=True)
class Batch:
    out: Path
    choices: Mapping[str, Choice]
    device: str = "auto"
    every_series: bool = False
    _models: dict[str, str] = field(default_factory=dict, init=False)

    def run(self, folder: Path, runner: Runner[list[Line]], progress: Progress) -> list[Line]:
        """Returns the summary's lines, which are also written as it goes."""
        self._models.update({task: model_id(task, *choice) for task, choice in self.choices.items()})
        if folder.resolve().is_relative_to(self.out.resolve()):
            raise FileError(self.out, "the results need a folder that does not hold the images.")
        found = scan(folder, progress.part(0, 0.02, "Listing files"), without=self.out)
        self.out.mkdir(parents=True, exist_ok=True)
        # Pictures that are numbered in a row are as likely to be of many people as of one.
        listed = [part for series in found.series for part in series.apart()]
        studies = [[each] for each in listed] if self.every_series else studies_of(listed)
        others = [
            Line(mask.path, "", Verdict(SKIPPED, f"It is a mask ({mask.format}).")) for mask in found.masks
        ]
        others += [Line(file.path, "", Verdict(SKIPPED, file.reason)) for file in found.skipped]
        lines = [self._all(study, WAITING) for study in studies]

        def summary() -> list[Line]:
            output.write_summary(self.out, every := [*others, *(line for each in lines for line in each)])
            return every

        summary()
        if not studies:
            raise why_empty(found, folder)
        due, during = 0.0, progress.part(0.02, 1, f"0 of {len(studies):,} studies")
        try:
            for done, (number, answer) in enumerate(
                runner(partial(self._analyze, study) for study in studies), 1
            ):
                lines[number] = answer or self._all(studies[number], CRASHED)
                replace(during, stage=f"{done:,} of {len(studies):,} studies").report(done / len(studies))
                if (started := time.monotonic()) > due:
                    summary()
                    # It grows with the batch, so it is written less often when it takes longer.
                    due = started + max(SUMMARY_SECONDS, 50 * (time.monotonic() - started))
        finally:
            every = summary()
        output.sweep(self.out)
        return every

    def _analyze(self, study: Sequence[Series]) -> list[Line]:
        """On a worker."""
        lines = []
        for series, verdict, result in Triage(study, self.choices, self.device, self._kept).outcomes(SILENT):
            try:
                if result:
                    output.write_folder(self.out, series, verdict, result)
                elif verdict.status == FAILED:
                    for task in [verdict.task] if verdict.task else self.choices:
                        output.retire(self.out, output.folder_for(self.out, series, task))
            except Exception as error:
                verdict = Verdict(FAILED, f"The result could not be written. {explain(error)}", verdict.task)
            lines.append(output.line_for(self.out, series, verdict))
        return lines

    def _kept(self, series: Series) -> list[Verdict]:
        """Those of an earlier run on the same files with the same model. A refusal is of no model."""
        records = (output.read_record(output.folder_for(self.out, series, task)) for task in self.choices)
        current = (each.verdict for each in records if each and each.stamp == series.stamp)
        return [each for each in current if each.model in ("", self._models.get(each.task))]

    def _all(self, study: Sequence[Series], verdict: Verdict) -> list[Line]:
        """With whatever results the study has already."""
        return [
            output.line_for(self.out, series, each)
            for series in study
            for each in self._kept(series) or [verdict]
        ]
