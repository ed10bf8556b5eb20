"""`tomolens batch`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from algorithms.pipelines.registry import TASKS
from viewer.cli import options
from viewer.cli.console import progress_bar

AUTO = "auto"


def batch(
    task: Annotated[str, typer.Argument(metavar="TASK", help=f"{', '.join(TASKS)}, or {AUTO} to choose.")],
    folder: Annotated[Path, typer.Argument(help="Studies in any format, at any depth.")],
    out: options.OutFolder,
    method: options.MethodName = None,
    model: options.ModelFolder = None,
    every_series: Annotated[
        bool, typer.Option("--every-series", help="Not only the best of each study.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Start a Dask cluster here.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Join a Dask cluster.")] = None,
    device: options.Device = "auto",
) -> None:
    """Analyze every study in a folder. Run again after an interruption, it goes on where it was."""
    tasks = list(TASKS) if task == AUTO else [options.known_task(task) or task]
    for each in tasks:
        options.check_method(each, method)
    if workers and scheduler:
        raise typer.BadParameter("give --workers or --scheduler, and not both.")
    if model and task == AUTO:
        raise typer.BadParameter("a model is for one task, so name that task.", param_hint="--model")
    from algorithms.pipelines.result import NOTICE
    from viewer.jobs import workers as processes
    from viewer.jobs.triage import Choice
    from viewer.model.batch import Batch
    from viewer.model.batch_output import SUMMARY_FILE

    if not scheduler and (model or device not in ("auto", "cpu")):
        # What is wrong with the call should be said once, and not of every study.
        from algorithms.compute import choose_device
        from algorithms.pipelines.analysis import load_pipeline

        choose_device(device)
        load_pipeline(tasks[0], method, model)
    choices = dict.fromkeys(tasks, Choice(method, model and model.absolute()))
    runner = partial(processes.on_cluster, workers, scheduler) if workers or scheduler else processes.in_child
    with progress_bar() as progress:
        lines = Batch(out.absolute(), choices, device, every_series).run(folder, runner, progress)
    for status, count in Counter(
        line.verdict.status for line in sorted(lines, key=lambda x: x.verdict.urgency)[::-1]
    ).items():
        typer.echo(f"{count:>7,} {status.replace('_', ' ')}")
    typer.echo(
        f"Written to {out / SUMMARY_FILE}. `tomolens view {out}` opens the results for review. {NOTICE}"
    )
