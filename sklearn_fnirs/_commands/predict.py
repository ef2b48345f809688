"""The ``predict`` command."""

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
    option,
    running,
)


def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="The model.npz of evaluate, or its folder.")
    ],
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="One subject's recording, or a whole study.")
    ],
    prevalence: Prevalence = None,
    estimate_prevalence: Annotated[
        bool, option("Estimate the classes' shares of this cohort.", "--estimate-prevalence")
    ] = False,
    out: Annotated[Path | None, option("Also save the predictions here.", metavar="DIR")] = None,
    label: Label = None,
    score: Annotated[str | None, option("The column of observed scores.", metavar="COLUMN")] = None,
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
    """Apply a model, with its preprocessing, to new recordings."""
    with running() as progress:
        from sklearn_fnirs import report

        prediction = report.predict(
            model,
            data,
            out,
            prevalence=prevalence,
            estimate_prevalence=estimate_prevalence,
            label=score or label,
            progress=progress,
            **given(
                session=session,
                change=change,
                events=events,
                distance=distance,
                sfreq=sfreq,
                unit=unit,
                exclude_channels=exclude_channel,
                marks=marks,
                reject_amplitude=reject_amplitude,
                reject_movement=reject_movement,
                min_coupling=min_coupling,
            ),
        )
    typer.echo(prediction)
    if out:
        typer.echo(f"\nTable: {out / 'predictions.csv'}")
        if prediction.is_validation:
            typer.echo(f"Report: {out / 'validation.html'}")
