"""What the commands share: notes and the progress bar, both on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from algorithms.progress import Progress

LOG_SECONDS = 30


def note(text: str) -> None:
    typer.echo(f"Note: {text}", err=True)


class _Log:
    """Progress for a file or a pipe: a line now and then, and none for a short job."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, stage: str, fraction: float) -> None:
        if time.monotonic() - self._last > LOG_SECONDS:
            self._last = time.monotonic()
            typer.echo(f"{stage}: {fraction:.0%}", err=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress(_Log())
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield Progress(lambda stage, fraction: bar.update(task, description=stage, completed=fraction))
