"""The ``sklearn-fnirs`` command. Heavy imports wait until a command runs, so --help is quick."""

import atexit
import gc
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer

from sklearn_fnirs import __version__
from sklearn_fnirs._commands.common import (
    Label,
    Marks,
    MinCoupling,
    Prevalence,
    RejectAmplitude,
    RejectMovement,
    given,
    option,
    running,
)
from sklearn_fnirs._commands.predict import predict

app = typer.Typer(
    help="Classify individual patients from fNIRS. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A participants table or its folder, a BIDS folder, an MNE epochs file or an .npz.",
    ),
]
Jobs = Annotated[int, option("Cores to use. Default: all.", metavar="N")]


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
    with running() as progress:
        from sklearn_fnirs import report

        evaluation = report.demo(out, n_jobs=jobs, progress=progress)
    typer.echo(f"{evaluation}\n\nReport: {out / 'report.html'}")


@app.command()
def evaluate(
    data: Data,
    out: Annotated[Path, option("The folder for report, tables and model.", metavar="DIR")],
    classes: Annotated[
        tuple[str, str] | None, option("The two classes to compare.", metavar="NEGATIVE POSITIVE")
    ] = None,
    prevalence: Prevalence = None,
    permutations: Annotated[
        int | None, option("Default: 1000, more for the map. 0 skips all tests.", metavar="N")
    ] = None,
    folds: Annotated[
        str, option("Leave out pairs, sites, or one of K folds.", metavar="auto|pairs|sites|K")
    ] = "auto",
    average: Annotated[
        bool | None, option("Average a subject's epochs of a class. Default: if very many.")
    ] = None,
    confound: Annotated[
        list[str] | None,
        option("Remove this covariate in each fold. Repeatable.", metavar="COLUMN"),
    ] = None,
    kernel: Annotated[str, option("Default: linear.", metavar="linear|linear+rbf")] = "linear",
    class_weight: Annotated[
        str | None, option("Weigh the classes equally in training.", metavar="balanced")
    ] = None,
    paper: Annotated[bool, option("Use Hahn et al.'s exact recipe. Slower.", "--paper")] = False,
    band: Annotated[
        list[str] | None, option("Weigh this band, in Hz. Repeatable.", metavar="LOW:HIGH")
    ] = None,
    sensitivity: Annotated[
        float | None, option("Choose a threshold for this sensitivity.", metavar="RATE")
    ] = None,
    specificity: Annotated[
        float | None, option("Choose a threshold for this specificity.", metavar="RATE")
    ] = None,
    audit: Annotated[bool, option("Show what common mistakes would score.", "--audit")] = False,
    seed: Annotated[int, option("Seed of the permutations. Default: 0.", metavar="N")] = 0,
    jobs: Jobs = -1,
    label: Label = None,
    condition: Annotated[
        list[str] | None, option("Use only this condition. Repeatable.", metavar="NAME")
    ] = None,
    preset: Annotated[
        str | None, option("The preprocessing recipe.", metavar="auto|block|event")
    ] = None,
    window: Annotated[
        str | None, option("The epoch, in seconds from the onset.", metavar="START:END")
    ] = None,
    baseline: Annotated[
        list[str] | None,
        option("Once for a mean, twice for a line, or 'none'.", metavar="START:END"),
    ] = None,
    chromophore: Annotated[str | None, option("Default: hbo.", metavar="hbo|hbr|hbt|both")] = None,
    lowpass: Annotated[float | None, option("Cut-off; 0 for no filter.", metavar="HZ")] = None,
    mean_correction: Annotated[
        bool | None, option("Subtract each time course's mean. Default: for recordings.")
    ] = None,
    motion_correction: Annotated[
        bool | None, option("Repair motion artefacts (TDDR).", "--motion-correction")
    ] = None,
    ppf: Annotated[
        float | None, option("Partial path length factor. Default: 6.", metavar="FACTOR")
    ] = None,
    marks: Marks = None,
    reject_amplitude: RejectAmplitude = None,
    reject_movement: RejectMovement = None,
    min_coupling: MinCoupling = None,
) -> None:
    """Test a study, and write its report and model."""
    with running() as progress:
        from sklearn_fnirs import io, report

        preprocessing = given(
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


app.command()(predict)


def _span(name: str, text: str) -> tuple[float, float]:
    try:
        start, end = map(float, text.split(":"))
    except ValueError:
        raise ValueError(f"{name} takes two numbers such as 0:2.5, got {text!r}.") from None
    return start, end
