"""How well time courses follow a task."""

from functools import cache
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.images import is_image, load_image
from sklearn_fnirs._utils.validation import Floats, check_number

_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}


def read_tasks(runs: list[Any], events: Any, t_r: float | None) -> list["Task"]:
    """Return each run's task, from one events table for all runs or one for each."""
    if isinstance(events, str | PathLike | pd.DataFrame):
        tables = [_read_events(events)] * len(runs)
    elif len(events) == len(runs):
        tables = [_read_events(table) for table in events]
    else:
        raise ValueError(
            f"There are {len(runs)} runs but {len(events)} events tables. Give one table for all "
            "runs or one for each; in cross-validation, pass the list to fit as events."
        )
    steps = [_repetition_time(run, number, t_r) for number, run in enumerate(runs)]
    # Runs with the same table and time step share a Task, and so its regressors.
    shared: dict[tuple[int, float], Task] = {}
    return [
        shared.setdefault((id(table), step), Task(table, step))
        for table, step in zip(tables, steps, strict=True)
    ]


def _read_events(events: Any) -> pd.DataFrame:
    table = events if isinstance(events, pd.DataFrame) else pd.read_csv(events, sep="\t")
    if not {"onset", "duration"} <= set(table.columns):
        raise ValueError(
            "events needs the tab-separated BIDS columns onset and duration, in seconds; found "
            f"{list(table.columns)}."
        )
    # BIDS writes n/a for a duration that is not known.
    times = table[["onset", "duration"]].fillna({"duration": 0})
    times = times.apply(pd.to_numeric, errors="coerce").astype(float)
    if times.empty or not np.isfinite(times.to_numpy()).all() or (times["duration"] < 0).any():
        raise ValueError(
            "events needs at least one row, each with an onset and a duration in seconds."
        )
    return times.assign(trial_type=table.get("trial_type", "task"), amplitude=1.0)


def _repetition_time(run: Any, number: int, t_r: float | None) -> float:
    if t_r is not None:
        check_number("t_r", t_r, 1e-6)
        return t_r
    header = load_image(run, f"Run {number}", 4).header if is_image(run) else None
    if header is not None and hasattr(header, "get_xyzt_units"):
        seconds = float(header.get_zooms()[3]) * _SECONDS.get(header.get_xyzt_units()[1], 0)
        if seconds > 0:
            return seconds
    raise ValueError(f"Run {number} does not state its time step. Pass t_r, in seconds.")


class Task:
    """The events of one run."""

    def __init__(self, events: pd.DataFrame, t_r: float) -> None:
        self.events, self.t_r = events, t_r
        self.design = cache(self._design)

    def explained_variance(self, time_courses: Floats) -> Floats:
        """Return each column's adjusted R² on the responses to each trial type, beyond a line."""
        design = self.design(len(time_courses))
        before, after = (_residual_variance(part, time_courses) for part in (design[:, :2], design))
        return (before - after) / np.where(before > 0, before, 1)

    def _design(self, n_times: int) -> Floats:
        compute_regressor = import_optional("nilearn.glm.first_level", "fmri").compute_regressor
        times = np.arange(n_times) * self.t_r
        events = self.events[self.events["onset"] < times[-1]]
        regressors = [
            compute_regressor(
                rows[["onset", "duration", "amplitude"]].to_numpy().T,
                "spm + derivative",
                times,
                # A grid of about 0.1 s: finer ones cost much at the sampling rates of fNIRS.
                oversampling=max(2, round(10 * self.t_r)),
            )[0]
            for _, rows in events.groupby("trial_type", dropna=False)
        ]
        if not regressors or 2 * len(regressors) + 2 >= len(times):
            raise ValueError(
                f"{len(regressors)} trial types start within a run of {len(times)} time points and "
                f"{times[-1]:g} s, which cannot be fitted. Check t_r, and that onsets are seconds."
            )
        return np.hstack([np.vander(np.linspace(-1, 1, n_times), 2), *regressors])


def _residual_variance(design: Floats, signals: Floats) -> Floats:
    coefficients, _, rank, _ = np.linalg.lstsq(design, signals)
    return np.sum((signals - design @ coefficients) ** 2, axis=0) / (len(design) - rank)
