"""The ``predict`` command."""

from pathlib import Path
from typing import Annotated

import typer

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
    session: Annotated[
        list[str] | None, option("Use this visit. Repeatable.", metavar="NAME")
    ] = None,
    change: Annotated[
        str | None, option("Use the second visit less the first.", metavar="FIRST:SECOND")
    ] = None,
    events: Annotated[
        str | None, option("A table of events, for files without marks.", metavar="FILE")
    ] = None,
    distance: Annotated[
        float | None, option("The optode distance, for files without positions.", metavar="MM")
    ] = None,
    sfreq: Annotated[
        float | None, option("The sampling rate, for files without times.", metavar="HZ")
    ] = None,
    unit: Annotated[
        str | None,
        option("The unit of haemoglobin, for files that state none.", "--unit", metavar="UNIT"),
    ] = None,
    exclude_channel: Annotated[
        list[str] | None, option("Treat this channel as missing. Repeatable.", metavar="NAME")
    ] = None,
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
    typer.echo(f"{prediction}" + (f"\n\nTable: {out / 'predictions.csv'}" if out else ""))
