"""`tomolens train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from algorithms.pipelines.registry import TASKS
from viewer.cli import options
from viewer.cli.console import progress_bar


def train(
    task: options.TaskName,
    datasets: Annotated[list[Path], typer.Argument(help="Folders, each with an index.csv.")],
    out: options.OutFolder,
    method: options.MethodName = None,
    folds: options.Folds = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    iterations: Annotated[
        int | None, typer.Option(min=1, help="By default, the method's own number.")
    ] = None,
    optimizer: Annotated[str | None, typer.Option(help="For feature selection: cuckoo or random.")] = None,
    licence: Annotated[str, typer.Option(help="Of the weights, for the model's card.")] = "unstated",
    device: options.Device = "auto",
) -> None:
    """Train a model on labelled slices."""
    options.check_method(task, method)
    chosen, method = options.parse_folds(folds), method or TASKS[task].default_method
    from algorithms.compute import Compute
    from algorithms.optimizers.registry import OPTIMIZERS
    from algorithms.pipelines.pipeline import TrainingOptions
    from algorithms.training import train as training
    from viewer.formats.dataset import read_dataset
    from viewer.reports.model_files import write_model

    if optimizer is not None and optimizer not in OPTIMIZERS:
        raise typer.BadParameter(f"the optimizers are: {', '.join(OPTIMIZERS)}.", param_hint="--optimizer")
    samples = [
        sample
        for dataset in datasets
        for sample in read_dataset(dataset, TASKS[task], chosen)
        if chosen is None or sample.fold is None or sample.fold in chosen
    ]
    # A folder that can't be written should stop the run before it has cost anything.
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        settings = TrainingOptions(seed, iterations, optimizer)
        model = training.train(TASKS[task], method, samples, settings, Compute(device), progress)

    # Folders go in by name alone, because a path can hold a person's name.
    given = {"method": method, "folds": folds, "seed": seed, "iterations": iterations, "optimizer": optimizer}
    flags = [word for name, value in given.items() if value is not None for word in (f"--{name}", str(value))]
    names = [dataset["name"] for dataset in model.card.data]
    model.card.command = shlex.join(["tomolens", "train", task, *names, *flags, "--out", "MODEL"])
    model.card.licence = licence
    write_model(out, model)
    typer.echo(f"Trained on {sum(dataset['slices'] for dataset in model.card.data)} slices. Written to {out}")
