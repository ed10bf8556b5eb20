"""Choosing, among all that is listed, a series to show a task on."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from algorithms.errors import InputError
from algorithms.pipelines.registry import propose_task
from algorithms.progress import Progress
from viewer.formats.series import Series
from viewer.jobs.lanes import Job
from viewer.model.workspace import Workspace


def demonstrate(workspace: Workspace, task: str | None) -> None:
    """Open and analyze the first series that suits the task, or any task."""

    def show(series: Series | None) -> None:
        if not series:
            wanted = f"the task '{task}'" if task else "any of the tasks"
            workspace.complain(f"None of these series suits {wanted}.")
            return
        workspace.navigator.show_study([series])
        workspace.shelf.when_editable(workspace.warm_up)
        workspace.shelf.when_editable(workspace.analysis.run)
        workspace.shelf.when_editable(
            partial(workspace.hinted.emit, "F6 walks through the pipeline, stage by stage.")
        )

    workspace.jobs.reading.submit(
        Job("Choosing a series", partial(_first_suitable, list(workspace.library.series), task), show)
    )


def _first_suitable(listed: Sequence[Series], task: str | None, progress: Progress) -> Series | None:
    """By its middle slice, and stacks before single images."""
    for series in progress.over(sorted(listed, key=lambda each: (each.auxiliary, each.slices == 1))):
        with suppress(InputError):
            if (proposed := propose_task(series.preview())) and task in (None, proposed):
                return series
    return None
