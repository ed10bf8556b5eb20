"""`tomolens demo`."""

from pathlib import Path
from typing import Annotated

import typer

from algorithms.errors import FileError
from algorithms.pipelines.registry import TASKS
from viewer.cli import options
from viewer.cli.console import progress_bar


def demo(
    task: options.AnyTaskName = None,
    data: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Use the studies here instead.")] = None,
    screenshot: options.Screenshot = None,
    device: options.Device = "auto",
) -> None:
    """Open a synthetic head CT, chest CT and brain MRI, and analyze the first, or that of TASK."""
    if data and not data.exists():
        raise FileError(data, "there is no such folder.")
    from viewer.formats.demo_studies import demo_folders

    with progress_bar() as progress:
        paths = (
            [data]
            if data
            else demo_folders(TASKS.values(), progress.part(0, 1, "Making the synthetic studies"))
        )
    from viewer.ui.launch import launch

    launch(paths, [], task or (None if data else next(iter(TASKS))), screenshot, device, demonstrate=True)
