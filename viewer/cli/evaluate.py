"""`tomolens evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from algorithms.errors import FileError
from algorithms.pipelines.registry import TASKS
from viewer.cli import options
from viewer.cli.console import note, progress_bar


def evaluate(
    task: options.TaskName,
    dataset: Annotated[Path, typer.Argument(help="A folder with an index.csv.")],
    out: options.OutFolder,
    method: options.MethodName = None,
    model: options.ModelFolder = None,
    folds: options.Folds = None,
    device: options.Device = "auto",
) -> None:
    """Predict every row of a data set, and score the rows that have labels."""
    options.check_method(task, method)
    chosen = options.parse_folds(folds)
    if out.resolve() == (dataset if dataset.is_dir() else dataset.parent).resolve():
        raise FileError(out, "this is the data set itself, whose masks would be overwritten.")
    from algorithms.compute import Compute
    from algorithms.pipelines.analysis import load_pipeline
    from algorithms.training.evaluation import Evaluation
    from viewer.formats.dataset import read_dataset
    from viewer.reports.evaluation_files import write_evaluation

    samples = read_dataset(dataset, TASKS[task], chosen)
    evaluation = Evaluation(TASKS[task], load_pipeline(task, method, model), samples)
    with progress_bar() as progress:
        scores = write_evaluation(out, evaluation, Compute(device), progress.part(0, 1, "Predicting"))

    typer.echo(f"Predicted {scores['rows']} rows of {scores['patients']} patients. Written to {out}")
    titled = {title: scores["classes"][name] for name, title in TASKS[task].classes.items()}
    titled |= {name.capitalize(): of_pair for name, of_pair in scores.get("between", {}).items()}
    for title, of_class in titled.items():
        if of_class["auc"] is not None:
            counts = f"{of_class['positives']} positive, {of_class['negatives']} negative"
            area = _with_interval(of_class["auc"], of_class["auc_interval"])
            typer.echo(f"  {title:<{max(map(len, titled)) + 2}}AUC {area}  {counts}")
    if scores.get("accuracy") is not None:
        typer.echo(f"  Accuracy {_with_interval(scores['accuracy'], scores['accuracy_interval'])}")
    if scores["dice"]["slices"]:
        typer.echo(
            f"  Mean Dice {scores['dice']['mean']:.3f} over {scores['dice']['slices']} outlined slices"
        )
    if not any(each["positives"] or each["negatives"] for each in scores["classes"].values()):
        note(f"No row has a label of the task '{task}', so no class was scored.")
    if seen := scores["training_patients"]:
        note(f"The model was trained on {seen} of these patients, so the scores flatter it.")


def _with_interval(value: float, bounds: list[float] | None) -> str:
    return f"{value:.3f}" + (" ({:.3f} to {:.3f})".format(*bounds) if bounds else "")
