"""The commands ``evaluate`` and ``demo``."""

from pathlib import Path
from typing import Annotated

import typer

from sklearn_fnirs._commands.common import (
    Change,
    Distance,
    Events,
    ExcludeChannel,
    Label,
    Marks,
    MinCoupling,
    Prevalence,
    RejectAmplitude,
    RejectMovement,
    Session,
    Sfreq,
    Unit,
    given,
    notify,
    option,
    running,
)

Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A participants table or its folder, a BIDS folder, a spreadsheet of features, an MNE "
        "epochs file or an .npz.",
    ),
]
Jobs = Annotated[int, option("Cores to use. Default: all.", metavar="N")]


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


def evaluate(
    data: Data,
    out: Annotated[Path, option("The folder for report, tables and model.", metavar="DIR")],
    label: Label = None,
    score: Annotated[
        str | None, option("Predict the number in this column, not a class.", metavar="COLUMN")
    ] = None,
    features: Annotated[
        list[str] | None,
        option("A spreadsheet's feature columns, such as 'beta_*'. Repeatable.", metavar="PATTERN"),
    ] = None,
    predictor: Annotated[
        list[str] | None,
        option("A clinical variable for the model to use. Repeatable.", metavar="COLUMN"),
    ] = None,
    site: Annotated[str | None, option("The column of sites, or 'none'.", metavar="COLUMN")] = None,
    regions: Annotated[
        Path | None, option("A table of channels and their regions.", metavar="FILE")
    ] = None,
    classes: Annotated[
        tuple[str, str] | None, option("The two classes to compare.", metavar="NEGATIVE POSITIVE")
    ] = None,
    prevalence: Prevalence = None,
    permutations: Annotated[
        int | None, option("Exactly so many; 0 skips all tests. Default: as needed.", metavar="N")
    ] = None,
    folds: Annotated[
        str, option("Leave out pairs, sites, or one of K folds.", metavar="auto|pairs|sites|K")
    ] = "auto",
    repeats: Annotated[
        int | None, option("Deal the folds so often. Default: more in small studies.", metavar="N")
    ] = None,
    average: Annotated[
        bool | None, option("Average a subject's epochs of a class. Default: if very many.")
    ] = None,
    confound: Annotated[
        list[str] | None,
        option("Remove this covariate in each fold. Repeatable.", metavar="COLUMN"),
    ] = None,
    kernel: Annotated[
        str | None,
        option(
            "Such as linear or linear+rbf. Default: auto; connectivity at rest.", metavar="TERMS"
        ),
    ] = None,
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
    seed: Annotated[int, option("Seed of folds and permutations. Default: 0.", metavar="N")] = 0,
    jobs: Jobs = -1,
    condition: Annotated[
        list[str] | None, option("Use only this condition. Repeatable.", metavar="NAME")
    ] = None,
    preset: Annotated[
        str | None, option("The preprocessing recipe.", metavar="auto|block|event|rest")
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
    highpass: Annotated[float | None, option("Cut-off; 0 for no filter.", metavar="HZ")] = None,
    short_channels: Annotated[
        str | None, option("Default: regress, if there are any.", metavar="regress|drop")
    ] = None,
    mean_correction: Annotated[
        bool | None, option("Subtract each time course's mean. Default: only with --paper.")
    ] = None,
    motion_correction: Annotated[
        bool | None, option("Repair motion artefacts (TDDR). Default: as the preset says.")
    ] = None,
    ppf: Annotated[
        float | None, option("Partial path length factor. Default: 6.", metavar="FACTOR")
    ] = None,
    session: Session = None,
    change: Change = None,
    events: Events = None,
    distance: Distance = None,
    sfreq: Sfreq = None,
    unit: Unit = None,
    exclude_channel: ExcludeChannel = None,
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
            highpass=highpass,
            short_channels=short_channels,
            features=features,
            session=session,
            change=change,
            events=events,
            distance=distance,
            sfreq=sfreq,
            unit=unit,
            exclude_channels=exclude_channel,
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
            score=score,
            site=site,
            regions=regions,
            n_jobs=jobs,
            progress=progress,
            notify=notify,
            classes=classes,
            prevalence=prevalence,
            permutations=permutations,
            folds=int(folds) if folds.isdecimal() else folds,
            repeats=repeats,
            average=average,
            predictors=predictor or (),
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


def _span(name: str, text: str) -> tuple[float, float]:
    try:
        start, end = map(float, text.split(":"))
    except ValueError:
        raise ValueError(f"{name} takes two numbers such as 0:2.5, got {text!r}.") from None
    return start, end
