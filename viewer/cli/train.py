"""`tomolens train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from algorithms.pipelines.registry import TASKS
from viewer.cli import options
from viewer.cli.console import progress_bar

CHECKPOINT = "checkpoint.safetensors"


def train(
    task: options.TaskName,
    datasets: Annotated[list[Path], typer.Argument(help="Folders, each with an index.csv.")],
    out: options.OutFolder,
    method: options.MethodName = None,
    base: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="MODEL", help="Fine-tune a model's folder, or a shipped method by name."
        ),
    ] = None,
    folds: options.Folds = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    iterations: Annotated[
        int | None, typer.Option(min=1, help="By default, the method's own number.")
    ] = None,
    optimizer: Annotated[str | None, typer.Option(help="For feature selection: cuckoo or random.")] = None,
    licence: Annotated[str | None, typer.Option(help="Of the weights, for the model's card.")] = None,
    device: options.Device = "auto",
) -> None:
    """Train a model on labelled slices. Run again after an interruption, it goes on where it was."""
    options.check_method(task, method)
    chosen = options.parse_folds(folds)
    from algorithms.compute import Compute
    from algorithms.optimizers.registry import OPTIMIZERS
    from algorithms.pipelines.analysis import load_pipeline
    from algorithms.pipelines.pipeline import TrainingOptions
    from algorithms.training import train as training
    from viewer.formats.dataset import read_dataset
    from viewer.reports.model_files import write_model

    if optimizer is not None and optimizer not in OPTIMIZERS:
        raise typer.BadParameter(f"the optimizers are: {', '.join(OPTIMIZERS)}.", param_hint="--optimizer")
    first = None
    if base:
        shipped = base in TASKS[task].methods and not Path(base).exists()
        first = (load_pipeline(task, base) if shipped else load_pipeline(task, method, Path(base))).model
    method = first.method if first else method or TASKS[task].default_method
    samples = [
        sample
        for dataset in datasets
        for sample in read_dataset(dataset, TASKS[task], chosen)
        if chosen is None or sample.fold is None or sample.fold in chosen
    ]
    # A folder that can't be written should stop the run before it has cost anything.
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        settings = TrainingOptions(seed, iterations, optimizer, first, out / CHECKPOINT)
        model = training.train(TASKS[task], method, samples, settings, Compute(device), progress)

    # Folders go in by name alone, because a path can hold a person's name.
    given = {
        "method": method,
        "from": first and first.id,
        "folds": folds,
        "seed": seed,
        "iterations": iterations,
        "optimizer": optimizer,
    }
    flags = [word for name, value in given.items() if value is not None for word in (f"--{name}", str(value))]
    names = [dataset["name"] for dataset in model.card.data]
    model.card.command = shlex.join(["tomolens", "train", task, *names, *flags, "--out", "MODEL"])
    model.card.licence = licence or (first.card.licence if first else "unstated")
    write_model(out, model)
    (out / CHECKPOINT).unlink(missing_ok=True)
    typer.echo(f"Trained on {sum(dataset['slices'] for dataset in model.card.data)} slices. Written to {out}")
