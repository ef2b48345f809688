"""The ``sklearn-fnirs`` command. Heavy imports wait until a command runs, so --help is quick."""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from sklearn_fnirs import __version__
from sklearn_fnirs._commands.evaluate import demo, evaluate
from sklearn_fnirs._commands.predict import predict

app = typer.Typer(
    help="Classify individual patients from fNIRS. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"sklearn-fnirs {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    # Importing SciPy and Numba makes many objects and no garbage: do not keep searching them.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Redirected output on Windows lacks most scripts, and a label may be in any.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


for command in (demo, evaluate, predict):
    app.command()(command)
