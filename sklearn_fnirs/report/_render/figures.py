"""The figures of the reports, for the page and as files for a journal."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from sklearn_fnirs import plotting
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.feature_selection import AnovaTimeSelector
from sklearn_fnirs.inspection import TemporalMaps
from sklearn_fnirs.io._recording import UNSTATED
from sklearn_fnirs.plotting._display import colour, plain
from sklearn_fnirs.report._workflow.performance import Classification, Performance, Regression

_STYLE = {
    "font.size": 10,
    "legend.fontsize": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",  # the browser's fonts have every script that a label may be in
    "svg.hashsalt": "sklearn-fnirs",
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
}
# Without dates, so that the same results give the same files.
_FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None, "Creator": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": {"compress_level": 2}},
}
_DPI = 300
_SIZE = (4.6, 3.2)  # inches
_MOST_BARS = 120
Draw = Callable[..., Any]


@dataclass(frozen=True)
class Picture:
    """A figure that is drawn when it is first needed, and laid out once for all its files."""

    draw: Draw  # takes the keyword ax
    size: tuple[float, float] = _SIZE

    @cached_property
    def url(self) -> str:
        """The figure as a data URL."""
        return f"data:image/svg+xml;base64,{base64.b64encode(self._drawn[1]).decode()}"

    def files(self, stem: str, folder: str = "figures") -> dict[str, bytes]:
        """Return the figure as SVG, PDF and PNG, by the names of the files."""
        figure, svg = self._drawn
        with _house_style():
            contents = {"svg": svg, "pdf": _save(figure, "pdf"), "png": _save(figure, "png")}
        return {f"{folder}/{stem}.{kind}": content for kind, content in contents.items()}

    @cached_property
    def _drawn(self) -> tuple[Figure, bytes]:
        with _house_style():
            figure = Figure(figsize=self.size, layout="constrained")
            self.draw(ax=figure.subplots())
            svg = _save(figure, "svg")
        figure.set_layout_engine(None)
        return figure, svg


@contextmanager
def _house_style() -> Iterator[None]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


def _save(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=_DPI, **_FORMATS[kind])
    return file.getvalue()


def performance_figures(performance: Performance) -> dict[str, Picture]:
    """Return the figures that apply to these predictions."""
    design = performance.design
    if isinstance(performance, Regression):
        scores = plotting.ScoreDisplay(
            performance.y, performance.predicted, std=performance.std, name=str(design.score)
        )
        return {"predicted": Picture(scores.plot)}
    draws: dict[str, Draw] = {"subjects": partial(_subjects, performance)}
    if set(performance.y[performance.has_result]) == set(design.classes):
        each_class, even = partial(_each_class, performance), 1 / len(design.classes)
        draws["roc"] = partial(each_class, plotting.RocDisplay)
        draws["reliability"] = partial(each_class, plotting.ReliabilityDisplay, prevalence=even)
        if design.positive is not None:
            report = performance.at_prevalence
            draws["prevalence"] = partial(plotting.PrevalenceDisplay.from_report, report)
            draws["decision_curve"] = plotting.DecisionCurveDisplay(performance.decision_curve).plot
    return {name: Picture(draw) for name, draw in draws.items()}


def _each_class(performance: Classification, display: Any, ax: Axes, **options: Any) -> None:
    classes = performance.design.classes
    for index in [1] if len(classes) == 2 else range(len(classes)):
        options |= {"pos_label": classes[index], "color": colour(index)}
        display.from_predictions(performance.y, performance.proba[:, index], ax=ax, **options)


def _subjects(performance: Classification, ax: Axes) -> None:
    classes, y = performance.design.classes, performance.y
    binary = len(classes) == 2
    proba = performance.proba[np.arange(len(y)), 1 if binary else [*map(classes.index, y)]]
    rows = pd.DataFrame({"subject": performance.subjects, "label": y, "probability": proba})
    plotting.SubjectDisplay(
        rows.groupby(["subject", "label"], as_index=False).mean(),
        name=f"Probability of {classes[1] if binary else 'the true class'}",
        labels=classes,
        threshold=1 / len(classes),
    ).plot(ax)


def permutations(test: Any) -> Picture:
    """Return the permuted scores of a test, beside the real one."""
    return Picture(partial(plotting.PermutationDisplay.from_result, test))


def channel_map(
    values: ArrayLike,
    ch_names: Sequence[str],
    positions: Floats | None,
    *,
    label: str,
    floor: float = 0.0,
    significant: ArrayLike | None = None,
    regions: Sequence[str] | None = None,
) -> Picture:
    """Return a value per channel: on the probe, as bars or, if they are too many, the highest."""
    display = plotting.ChannelMapDisplay(
        values,
        layout=positions,
        ch_names=ch_names,
        marked=significant,
        regions=regions,
        label=label,
        baseline=floor,
    )
    if display.positions is None and len(ch_names) > _MOST_BARS:
        above = pd.Series(display.values - floor, list(ch_names)).clip(lower=0)
        label = f"{label} above {floor:.2g}" if floor else label
        return ranking(above, label=label, significant=significant)
    return Picture(display.plot, _probe_size(display.positions, regions))


def connections(
    matrix: ArrayLike,
    ch_names: Sequence[str],
    positions: Floats | None,
    *,
    label: str,
    significant: ArrayLike | None = None,
    regions: Sequence[str] | None = None,
) -> Picture:
    """Return a signed value per pair of channels."""
    display = plotting.ConnectionDisplay(
        matrix,
        layout=positions,
        ch_names=ch_names,
        marked=significant,
        regions=regions,
        label=label,
    )
    return Picture(
        display.plot, (4.6, 3.9) if positions is None else _probe_size(positions, regions)
    )


def _probe_size(positions: Floats | None, regions: Sequence[str] | None) -> tuple[float, float]:
    if positions is None:
        return _SIZE
    width, height = np.ptp(positions, axis=0)
    key = 0.06 * len(set(regions or ()))
    return _SIZE[0], key + float(np.clip(1.2 + 4.2 * height / (width or 1e-9), 2, 4.6))


def time_course(
    X: Floats,
    y: NDArray[np.str_],
    subjects: NDArray[Any],
    classes: Sequence[str],
    times: Floats,
    *,
    label: str,
) -> Picture:
    """Return each class's mean course in one channel. The label names the channel and the unit."""

    def draw(ax: Axes) -> None:
        selected = AnovaTimeSelector(min_features=0).fit(X, y).get_support()
        plotting.TimeCourseDisplay.from_data(
            X, y, groups=subjects, labels=classes, times=times, selected=selected, ax=ax
        )
        ax.set_ylabel(plain(label))

    return Picture(draw)


def temporal_map(
    maps: TemporalMaps, kind: str, times: Floats, ch_names: Sequence[str], unit: str | None = None
) -> Picture:
    """Return the g-map or the w-map, of signals in this unit."""
    display = plotting.TemporalMapDisplay(
        maps, kind=kind, times=times, ch_names=ch_names, unit=None if unit == UNSTATED else unit
    )
    return Picture(display.plot, (4.6, 3.6))


def ranking(values: pd.Series, *, label: str, significant: ArrayLike | None = None) -> Picture:
    """Return the values that are largest in size, as bars."""
    display = plotting.RankingDisplay(values, marked=significant, label=label)
    return Picture(display.plot, _rows_size(min(display.n_shown, len(values)), 0.22))


def comparison(table: pd.DataFrame, *, label: str, chance: float | None) -> Picture:
    """Return each model's estimate and interval."""
    display = plotting.ComparisonDisplay(table, label=label, chance=chance)
    return Picture(display.plot, _rows_size(len(table), 0.38))


def _rows_size(n_rows: int, row_height: float) -> tuple[float, float]:
    return _SIZE[0], 0.9 + n_rows * row_height


def learning_curve(table: pd.DataFrame, *, label: str, chance: float | None) -> Picture:
    """Return the performance against the number of training subjects."""
    return Picture(plotting.LearningCurveDisplay(table, label=label, chance=chance).plot)
