"""The entry point: the table of commands, and errors as sentences."""

import sys

import typer

from algorithms.errors import explain

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def main() -> None:
    try:
        app()
    except Exception as error:
        typer.echo(f"tomolens: {explain(error)}", err=True)
        sys.exit(1)
