"""The entry point: the table of commands, and errors as sentences."""

import io
import sys

import typer

from algorithms.errors import explain
from viewer.cli.analyze import analyze
from viewer.cli.batch import batch
from viewer.cli.convert import convert
from viewer.cli.demo import demo
from viewer.cli.doctor import doctor
from viewer.cli.evaluate import evaluate
from viewer.cli.info import info
from viewer.cli.measure import measure
from viewer.cli.reproduce import reproduce
from viewer.cli.segment import segment
from viewer.cli.train import train
from viewer.cli.view import view

COMMANDS = (view, demo, info, convert, measure, analyze, batch, train, evaluate, reproduce, doctor)
ABOUT = """An offline viewer for CT and MRI. For research and teaching only: not a medical device.

`tomolens [PATH...]` opens the window."""

app = typer.Typer(
    help=ABOUT,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(command)
app.add_typer(segment, name="segment")


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name in another script must not stop a command whose output goes to a narrow encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments == ["--version"]:
        from importlib.metadata import version

        typer.echo(f"Tomolens {version('tomolens')}")
        return
    known = {"-h", "--help", "segment", *(command.__name__ for command in COMMANDS)}
    try:
        app(arguments if known & set(arguments[:1]) else ["view", *arguments], prog_name="tomolens")
    except Exception as error:
        typer.echo(f"tomolens: {explain(error)}", err=True)
        sys.exit(1)
