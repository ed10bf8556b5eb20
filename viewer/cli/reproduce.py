"""`tomolens reproduce`."""

from pkgutil import resolve_name
from typing import Annotated

import typer

from algorithms.pipelines.registry import TASKS
from viewer.cli import options
from viewer.cli.console import note, progress_bar


def reproduce(
    task: options.TaskName,
    datasets: options.DataSets,
    out: options.OutFolder,
    quick: Annotated[bool, typer.Option("--quick", help="A few minutes, on a part of the data.")] = False,
    seed: options.Seed = 0,
    iterations: options.Iterations = None,
    scans: options.Scans = None,
    device: options.Device = "auto",
) -> None:
    """Rerun a paper's comparisons. Run again after an interruption, it goes on where it was."""
    if not TASKS[task].experiments:
        raise typer.BadParameter("this task follows no paper.", param_hint="TASK")
    if scans and TASKS[task].by_slice:
        raise typer.BadParameter("this task is not scored on whole scans.", param_hint="--scans")
    from algorithms.compute import Compute
    from algorithms.pipelines.reproduced import as_markdown, in_brief
    from algorithms.training.experiments import Bench
    from algorithms.training.tables import score
    from viewer.formats.dataset import read_dataset
    from viewer.formats.marked_scans import read_marked_scans
    from viewer.reports.reproduction_files import REPORT_FILE, write_reproduction

    samples = [sample for dataset in datasets for sample in read_dataset(dataset, TASKS[task])]
    marked = read_marked_scans(scans) if scans else []
    bench = Bench(TASKS[task], samples, out / "cache", Compute(device), quick, seed, iterations, marked)
    with progress_bar() as progress:
        comparisons = resolve_name(TASKS[task].experiments)(bench)
        outcomes = bench.run(comparisons, progress.part(0, 0.99))
        tables = {
            each: score(bench.task, each, outcomes)
            for each in progress.part(0.99, 1, "Scoring").over(comparisons)
        }
        write_reproduction(out, bench, tables)
    for comparison, scored in tables.items():
        typer.echo(f"{comparison.title}\n\n{as_markdown(in_brief('', [each.row for each in scored]))}\n")
    typer.echo(f"Written to {out / REPORT_FILE}, with a CSV file for each table beside it.")
    if quick:
        note("A quick run shows that everything works. Its models are barely trained, so quote none of it.")
