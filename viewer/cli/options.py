"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from algorithms.pipelines.registry import TASKS


def known_task(name: str | None) -> str | None:
    if name is not None and name not in TASKS:
        raise typer.BadParameter(f"there is no task '{name}'. The tasks are: {', '.join(TASKS)}.")
    return name


def check_method(task: str, method: str | None) -> None:
    if method is not None and method not in TASKS[task].methods:
        raise typer.BadParameter(f"the methods are: {', '.join(TASKS[task].methods)}.", param_hint="--method")


def parse_folds(text: str | None) -> set[int] | None:
    try:
        return None if text is None else {int(fold) for fold in text.split(",")}
    except ValueError:
        raise typer.BadParameter("give whole numbers, such as 0,1,2.", param_hint="--folds") from None


TaskName = Annotated[str, typer.Argument(metavar="TASK", callback=known_task, help=", ".join(TASKS))]
AnyTaskName = Annotated[
    str | None, typer.Argument(metavar="[TASK]", callback=known_task, help=", ".join(TASKS))
]
Screenshot = Annotated[
    Path | None,
    typer.Option("--screenshot", metavar="PNG", help="Save the window once all is drawn, and exit."),
]
AnalyzeAtOnce = Annotated[
    str | None,
    typer.Option("--analyze", metavar="TASK", callback=known_task, help="Run a task once it is open."),
]
ImagePath = Annotated[Path, typer.Argument(help="An image file, or a folder or zip archive of DICOM files.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
SeriesNumber = Annotated[
    int | None, typer.Option("--series", metavar="N", help="Which series, as `tomolens info` numbers them.")
]
MethodName = Annotated[str | None, typer.Option("--method", help="By default, the task's best.")]
ModelFolder = Annotated[
    Path | None, typer.Option("--model", metavar="DIR", help="A folder that `tomolens train` wrote.")
]
DataSets = Annotated[list[Path], typer.Argument(help="Folders, each with an index.csv.")]
Seed = Annotated[int, typer.Option("--seed", min=0)]
Iterations = Annotated[
    int | None, typer.Option("--iterations", min=1, help="By default, the method's own number.")
]
Scans = Annotated[
    Path | None, typer.Option("--scans", metavar="DIR", help="Whole chest scans with a nodules.csv.")
]
Folds = Annotated[str | None, typer.Option("--folds", metavar="0,1,2", help="By default, all rows.")]
Device = Annotated[Literal["auto", "cpu", "cuda", "mps"], typer.Option("--device", help="Where to compute.")]
