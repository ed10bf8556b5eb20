"""What the commands share: notes and the progress bar, both on stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from algorithms.progress import Progress


def note(text: str) -> None:
    typer.echo(f"Note: {text}", err=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress()
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield Progress(lambda stage, fraction: bar.update(task, description=stage, completed=fraction))
