"""The ``sklearn-fnirs`` command. Heavy imports wait until a command runs, so --help is quick."""

import atexit
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any

import typer

from sklearn_fnirs import __version__

app = typer.Typer(
    help="Classify individual patients from fNIRS. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A participants table or its folder, a BIDS folder, an MNE epochs file or an .npz.",
    ),
]
Prevalence = Annotated[
    float | None, _option("Share of the positive class in practice, such as 0.05.", metavar="P")
]
Jobs = Annotated[int, _option("Cores to use. Default: all.", metavar="N")]
Label = Annotated[
    str | None, _option("The column of labels, or 'condition' for the events.", metavar="COLUMN")
]
Marks = Annotated[
    str | None,
    _option("Whether marks also end blocks: onsets, pairs or stop:CODES.", metavar="RULE"),
]
RejectAmplitude = Annotated[
    float | None, _option("Reject blocks above this peak-to-peak size, in µM.", metavar="SIZE")
]
RejectMovement = Annotated[
    bool | None, _option("Reject blocks with a movement mark.", "--reject-movement")
]
MinCoupling = Annotated[
    float | None, _option("Mark channels below this scalp coupling index as bad.", metavar="INDEX")
]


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
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Redirected output on Windows lacks most scripts, and a label may be in any.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the report.", metavar="DIR")] = Path(
        "sklearn-fnirs-demo"
    ),
    jobs: Jobs = -1,
) -> None:
    """Analyse a simulated cohort, and write its report."""
    with _running() as progress:
        from sklearn_fnirs import report

        evaluation = report.demo(out, n_jobs=jobs, progress=progress)
    typer.echo(f"{evaluation}\n\nReport: {out / 'report.html'}")


@app.command()
def evaluate(
    data: Data,
    out: Annotated[Path, _option("The folder for report, tables and model.", metavar="DIR")],
    classes: Annotated[
        tuple[str, str] | None, _option("The two classes to compare.", metavar="NEGATIVE POSITIVE")
    ] = None,
    prevalence: Prevalence = None,
    permutations: Annotated[
        int | None, _option("Default: 1000, more for the map. 0 skips all tests.", metavar="N")
    ] = None,
    folds: Annotated[
        str, _option("Leave out pairs, sites, or one of K folds.", metavar="auto|pairs|sites|K")
    ] = "auto",
    average: Annotated[
        bool | None, _option("Average a subject's epochs of a class. Default: if very many.")
    ] = None,
    confound: Annotated[
        list[str] | None,
        _option("Remove this covariate in each fold. Repeatable.", metavar="COLUMN"),
    ] = None,
    kernel: Annotated[str, _option("Default: linear.", metavar="linear|linear+rbf")] = "linear",
    class_weight: Annotated[
        str | None, _option("Weigh the classes equally in training.", metavar="balanced")
    ] = None,
    paper: Annotated[bool, _option("Use Hahn et al.'s exact recipe. Slower.", "--paper")] = False,
    band: Annotated[
        list[str] | None, _option("Weigh this band, in Hz. Repeatable.", metavar="LOW:HIGH")
    ] = None,
    sensitivity: Annotated[
        float | None, _option("Choose a threshold for this sensitivity.", metavar="RATE")
    ] = None,
    specificity: Annotated[
        float | None, _option("Choose a threshold for this specificity.", metavar="RATE")
    ] = None,
    audit: Annotated[bool, _option("Show what common mistakes would score.", "--audit")] = False,
    seed: Annotated[int, _option("Seed of the permutations. Default: 0.", metavar="N")] = 0,
    jobs: Jobs = -1,
    label: Label = None,
    condition: Annotated[
        list[str] | None, _option("Use only this condition. Repeatable.", metavar="NAME")
    ] = None,
    preset: Annotated[
        str | None, _option("The preprocessing recipe.", metavar="auto|block|event")
    ] = None,
    window: Annotated[
        str | None, _option("The epoch, in seconds from the onset.", metavar="START:END")
    ] = None,
    baseline: Annotated[
        list[str] | None,
        _option("Once for a mean, twice for a line, or 'none'.", metavar="START:END"),
    ] = None,
    chromophore: Annotated[str | None, _option("Default: hbo.", metavar="hbo|hbr|hbt|both")] = None,
    lowpass: Annotated[float | None, _option("Cut-off; 0 for no filter.", metavar="HZ")] = None,
    mean_correction: Annotated[
        bool | None, _option("Subtract each time course's mean. Default: for recordings.")
    ] = None,
    motion_correction: Annotated[
        bool | None, _option("Repair motion artefacts (TDDR).", "--motion-correction")
    ] = None,
    ppf: Annotated[
        float | None, _option("Partial path length factor. Default: 6.", metavar="FACTOR")
    ] = None,
    marks: Marks = None,
    reject_amplitude: RejectAmplitude = None,
    reject_movement: RejectMovement = None,
    min_coupling: MinCoupling = None,
) -> None:
    """Test a study, and write its report and model."""
    with _running() as progress:
        from sklearn_fnirs import io, report

        preprocessing = _given(
            conditions=condition,
            preset=preset,
            window=window and _span("--window", window),
            baseline=baseline
            and [_span("--baseline", each) for each in baseline if each != "none"],
            chromophore=chromophore,
            lowpass=lowpass,
            mean_correction=mean_correction,
            motion_correction=motion_correction,
            ppf=ppf,
            marks=marks,
            reject_amplitude=reject_amplitude,
            reject_movement=reject_movement,
            min_coupling=min_coupling,
        )
        evaluation = report.evaluate(
            data,
            out,
            preprocessing=io.Preprocessing(**preprocessing),
            label=label,
            n_jobs=jobs,
            progress=progress,
            notify=lambda sentence: print(sentence, file=sys.stderr),
            classes=classes,
            prevalence=prevalence,
            permutations=permutations,
            folds=int(folds) if folds.isdecimal() else folds,
            average=average,
            confounds=confound or (),
            kernel=kernel,
            class_weight=class_weight,
            paper=paper,
            bands=[_span("--band", each) for each in band or ()],
            sensitivity=sensitivity,
            specificity=specificity,
            audit=audit,
            seed=seed,
        )
    typer.echo(f"{evaluation}\n\nModel: {out / 'model.npz'}\nReport: {out / 'report.html'}")


@app.command()
def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="The model.npz of evaluate, or its folder.")
    ],
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="One subject's recording, or a whole study.")
    ],
    prevalence: Prevalence = None,
    estimate_prevalence: Annotated[
        bool, _option("Estimate the classes' shares of this cohort.", "--estimate-prevalence")
    ] = False,
    out: Annotated[Path | None, _option("Also save the predictions here.", metavar="DIR")] = None,
    label: Label = None,
    marks: Marks = None,
    reject_amplitude: RejectAmplitude = None,
    reject_movement: RejectMovement = None,
    min_coupling: MinCoupling = None,
) -> None:
    """Apply a model, with its preprocessing, to new recordings."""
    with _running() as progress:
        from sklearn_fnirs import report

        prediction = report.predict(
            model,
            data,
            out,
            prevalence=prevalence,
            estimate_prevalence=estimate_prevalence,
            label=label,
            progress=progress,
            **_given(
                marks=marks,
                reject_amplitude=reject_amplitude,
                reject_movement=reject_movement,
                min_coupling=min_coupling,
            ),
        )
    typer.echo(f"{prediction}" + (f"\n\nTable: {out / 'predictions.csv'}" if out else ""))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _span(option: str, text: str) -> tuple[float, float]:
    try:
        start, end = map(float, text.split(":"))
    except ValueError:
        raise ValueError(f"{option} takes two numbers such as 0:2.5, got {text!r}.") from None
    return start, end


@contextmanager
def _running() -> Iterator[Callable[[str, int, int], None]]:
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
                print(f"{step} ...", file=sys.stderr)
        bar.update(bar.task_ids[0], completed=done, total=total or None)

    try:
        with bar:
            yield show
    except KeyboardInterrupt:
        typer.echo("Interrupted. The same command resumes where this one stopped.", err=True)
        raise typer.Exit(130) from None
    except (ValueError, OSError, RuntimeError, MemoryError, ImportError) as error:
        typer.echo(f"Error: {str(error) or 'There is not enough memory.'}", err=True)
        raise typer.Exit(1) from None
