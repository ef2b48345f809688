"""The options and the progress display that the commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    """Return an option whose help states its own default."""
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Prevalence = Annotated[
    float | None, option("Share of the positive class in practice, such as 0.05.", metavar="P")
]
Label = Annotated[
    str | None, option("The column of labels, or 'condition' for the events.", metavar="COLUMN")
]
Session = Annotated[list[str] | None, option("Use this visit. Repeatable.", metavar="NAME")]
Change = Annotated[
    str | None, option("Use the second visit less the first.", metavar="FIRST:SECOND")
]
Events = Annotated[
    str | None, option("A table of events, for files without marks.", metavar="FILE")
]
Distance = Annotated[
    float | None, option("The optode distance, for files without positions.", metavar="MM")
]
Sfreq = Annotated[float | None, option("The sampling rate, for files without times.", metavar="HZ")]
Unit = Annotated[
    str | None,
    option("The unit of haemoglobin, for files that state none.", "--unit", metavar="UNIT"),
]
ExcludeChannel = Annotated[
    list[str] | None, option("Do not use this channel. Repeatable.", metavar="NAME")
]
Marks = Annotated[
    str | None,
    option("Whether marks also end blocks: onsets, pairs or stop:CODES.", metavar="RULE"),
]
RejectAmplitude = Annotated[
    float | None, option("Reject blocks above this peak-to-peak size, in µM.", metavar="SIZE")
]
RejectMovement = Annotated[
    bool | None, option("Reject blocks with a movement mark.", "--reject-movement")
]
MinCoupling = Annotated[
    float | None, option("Mark channels below this scalp coupling index as bad.", metavar="INDEX")
]


def given(**options: Any) -> dict[str, Any]:
    """Return the options that the user set."""
    return {name: value for name, value in options.items() if value is not None}


def notify(sentence: str) -> None:
    """Say something about the run, apart from its results."""
    print(sentence, file=sys.stderr)


@contextmanager
def running() -> Iterator[Callable[[str, int, int], None]]:
    """Show each step on standard error, and end a failure with one message."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)

    def show(step: str, done: int, total: int) -> None:
        if [task.description for task in bar.tasks] != [step]:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(step, total=None)
            if bar.disable:
                notify(f"{step} ...")
        bar.update(bar.task_ids[0], completed=done, total=total or None)

    try:
        with bar:
            from sklearn_fnirs.report._workflow.forecast import announce_compiling

            with announce_compiling(notify):
                yield show
    except KeyboardInterrupt:
        typer.echo("Interrupted. The same command resumes where this one stopped.", err=True)
        raise typer.Exit(130) from None
    except (ValueError, OSError, RuntimeError, MemoryError, ImportError) as error:
        typer.echo(f"Error: {str(error) or 'There is not enough memory.'}", err=True)
        raise typer.Exit(1) from None
