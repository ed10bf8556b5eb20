"""`tomolens train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from algorithms.pipelines.registry import TASKS
from viewer.cli import options
from viewer.cli.console import progress_bar

CHECKPOINT, UNSTATED = "checkpoint.safetensors", "unstated"


def train(
    task: options.TaskName,
    datasets: options.DataSets,
    out: options.OutFolder,
    method: options.MethodName = None,
    base: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="MODEL", help="Fine-tune a model's folder, or a shipped method by name."
        ),
    ] = None,
    folds: options.Folds = None,
    seed: options.Seed = 0,
    iterations: options.Iterations = None,
    optimizer: Annotated[str | None, typer.Option(help="For a published method's searches.")] = None,
    scans: options.Scans = None,
    licence: Annotated[str | None, typer.Option(help="Of the weights, for the model's card.")] = None,
    device: options.Device = "auto",
) -> None:
    """Train a model on labelled images. Run again after an interruption, it goes on where it was."""
    options.check_method(task, method)
    chosen = options.parse_folds(folds)
    from algorithms.compute import Compute
    from algorithms.optimizers.registry import OPTIMIZERS
    from algorithms.pipelines.analysis import load_pipeline
    from algorithms.pipelines.pipeline import TrainingOptions
    from algorithms.training import train as training
    from viewer.formats.dataset import read_dataset
    from viewer.formats.marked_scans import read_marked_scans
    from viewer.reports.model_files import write_model

    if optimizer is not None and optimizer not in OPTIMIZERS:
        raise typer.BadParameter(f"the optimizers are: {', '.join(OPTIMIZERS)}.", param_hint="--optimizer")
    first = None
    if base:
        shipped = base in TASKS[task].methods and not Path(base).exists()
        first = (load_pipeline(task, base) if shipped else load_pipeline(task, method, Path(base))).model
    method = first.method if first else method or TASKS[task].default_method
    if optimizer and not TASKS[task].methods[method].is_published:
        raise typer.BadParameter("only a published method has searches.", param_hint="--optimizer")
    samples = [s for dataset in datasets for s in read_dataset(dataset, TASKS[task], chosen, training=True)]
    if scans and (TASKS[task].by_slice or method != TASKS[task].default_method):
        raise typer.BadParameter("this method does not learn from whole scans.", param_hint="--scans")
    marked = read_marked_scans(scans) if scans else []
    # A folder that can't be written should stop the run before it has cost anything.
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        settings = TrainingOptions(seed, iterations, optimizer, first, out / CHECKPOINT, marked)
        model = training.train(TASKS[task], method, samples, settings, Compute(device), progress)

    # Folders go in by name alone, because a path can hold a person's name.
    given = {
        "method": method,
        "from": first and first.id,
        "folds": folds,
        "seed": seed,
        "iterations": iterations,
        "optimizer": optimizer,
        "scans": scans and scans.resolve().name,
    }
    flags = [word for name, value in given.items() if value is not None for word in (f"--{name}", str(value))]
    names = [dataset["name"] for dataset in model.card.data]
    model.card.command = shlex.join(["tomolens", "train", task, *names, *flags, "--out", "MODEL"])
    model.card.licence = _licence(licence, first.card.licence if first else None)
    write_model(out, model)
    for checkpoint in list(out.glob(CHECKPOINT.replace(".", "*."))):
        checkpoint.unlink()
    typer.echo(f"Trained on {sum(dataset['slices'] for dataset in model.card.data)} images. Written to {out}")


def _licence(given: str | None, inherited: str | None) -> str:
    """Fine-tuned weights stay bound by the terms of those that they began as."""
    if given and inherited not in (None, given, UNSTATED):
        return f"{given}, and those of the model that it was fine-tuned from: {inherited}"
    return given or inherited or UNSTATED
