"""`tomolens [PATH...]`: the window."""

from pathlib import Path
from typing import Annotated

import typer

from algorithms.errors import FileError
from viewer.cli import options


def view(
    paths: Annotated[list[Path] | None, typer.Argument(help="Image files, folders or zip archives.")] = None,
    mask: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A mask or a project to put on the image.")
    ] = None,
    analyze: options.AnalyzeAtOnce = None,
    screenshot: options.Screenshot = None,
    device: options.Device = "auto",
) -> None:
    """Open the window. This is what `tomolens` does when it is given no command."""
    if (mask or analyze) and not paths:
        raise typer.BadParameter("--mask and --analyze need an image to open.")
    for path in (paths or []) + (mask or []):
        if not path.exists():
            raise FileError(path, "there is no such file or folder. See `tomolens --help` for the commands.")
    from viewer.ui.launch import launch

    launch(paths or [], mask or [], analyze, screenshot, device)
