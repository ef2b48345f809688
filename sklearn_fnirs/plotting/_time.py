"""Displays along the time axis."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.validation import Floats, channel_names, check_option, unwrap_epochs
from sklearn_fnirs.inspection import TemporalMaps, temporal_maps
from sklearn_fnirs.plotting._display import GREY, Display, channel_labels, colour, plain


def _time_axis(times: ArrayLike | None, n_times: int) -> tuple[Floats, str]:
    if times is None:
        return np.arange(n_times, dtype=float), "Time point"
    if np.shape(times) != (n_times,):
        raise ValueError(f"times has shape {np.shape(times)}, and there are {n_times} points.")
    return np.asarray(times, dtype=float), "Time (s)"


class TimeCourseDisplay(Display):
    """Each class's mean time course with its standard error, and the selected points.

    Parameters
    ----------
    means, errors : dict of label to ndarray of shape (n_times,)
        The curve of each class, and the half-width of its band.
    times : array-like of shape (n_times,), optional
        In seconds.
    selected : array-like of bool, of shape (n_times,), optional
        The points to mark, such as those an ``AnovaTimeSelector`` kept.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(
        self,
        means: Mapping[Any, Floats],
        errors: Mapping[Any, Floats],
        *,
        times: ArrayLike | None = None,
        selected: ArrayLike | None = None,
    ) -> None:
        self.means, self.errors, self.times, self.selected = means, errors, times, selected

    @classmethod
    def from_data(
        cls,
        X: Any,
        y: ArrayLike,
        *,
        channel: int = 0,
        groups: ArrayLike | None = None,
        labels: Sequence[Any] | None = None,
        times: ArrayLike | None = None,
        selected: ArrayLike | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Plot one channel of ``X``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels, n_times) or (n_samples, n_times)
            The samples, or MNE ``Epochs``. NaN is left out.
        y : array-like of shape (n_samples,)
            The labels.
        channel : int, default=0
            Its position, from 0.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject. The standard error is then that of the subjects' means.
        labels : list, optional
            The classes, in the order of their colours.
        times : array-like of shape (n_times,), optional
            In seconds; by default those of the ``Epochs``.
        selected : array-like of bool, optional
            For this channel or for all, such as ``selector.get_support()``.
        ax : matplotlib Axes, optional
            By default a new figure.
        """
        times = getattr(X, "times", None) if times is None else times
        X, y = np.asarray(unwrap_epochs(X), dtype=float), np.asarray(y)
        courses = pd.DataFrame(X[:, channel] if X.ndim == 3 else X)
        if selected is not None:
            masks = np.reshape(selected, (-1, courses.shape[1]))
            selected = masks[channel if len(masks) > 1 else 0]
        subjects = np.arange(len(y)) if groups is None else np.asarray(groups)
        by_class = {
            label: courses[y == label].groupby(subjects[y == label]).mean()
            for label in (np.unique(y).tolist() if labels is None else labels)
        }
        means = {label: own.mean().to_numpy() for label, own in by_class.items()}
        errors = {label: own.sem().to_numpy() for label, own in by_class.items()}
        return cls(means, errors, times=times, selected=selected).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax = self._start(ax)
        times, name = _time_axis(self.times, len(next(iter(self.means.values()))))
        for index, (label, mean) in enumerate(self.means.items()):
            error, ink = self.errors[label], colour(index)
            ax.fill_between(times, mean - error, mean + error, color=ink, alpha=0.2, linewidth=0)
            ax.plot(times, mean, color=ink, label=plain(label), linewidth=1.3)
        if self.selected is not None and np.any(self.selected):
            kept = times[np.asarray(self.selected)]
            style: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "color": GREY}
            ax.plot(kept, np.full(len(kept), 0.025), "|", label="selected", **style)
        ax.margins(x=0, y=0.1)
        ax.set(xlabel=name, ylabel="Signal")
        ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
        return self


class TemporalMapDisplay(Display):
    """The w-map or the g-map of a classifier, as channels by time.

    Parameters
    ----------
    maps : TemporalMaps
        What :func:`~sklearn_fnirs.inspection.temporal_maps` returned.
    kind : {"g", "w"}, default="g"
        The g-map shows where the classes differ, the w-map how the classifier weighs each point.
    times : array-like of shape (n_times,), optional
        In seconds.
    ch_names : list of str, optional
        By default numbers from 1.
    unit : str, optional
        The unit of the signal, such as ``"µM"``.

    Attributes
    ----------
    ax_, figure_, image_ : matplotlib Axes, Figure and AxesImage
        Set by ``plot``.
    """

    def __init__(
        self,
        maps: TemporalMaps,
        *,
        kind: str = "g",
        times: ArrayLike | None = None,
        ch_names: Sequence[str] | None = None,
        unit: str | None = None,
    ) -> None:
        check_option("kind", kind, ["g", "w"])
        self.maps, self.kind, self.times, self.ch_names = maps, kind, times, ch_names
        self.unit = unit

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        kind: str = "g",
        times: ArrayLike | None = None,
        ch_names: Sequence[str] | None = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Plot a fitted classifier's map. ``options``, such as ``pos_label``, go to the maps."""
        maps = temporal_maps(estimator, X, **options)
        times = getattr(X, "times", None) if times is None else times
        ch_names = channel_names(X) if ch_names is None else ch_names
        return cls(maps, kind=kind, times=times, ch_names=ch_names).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax = self._start(ax)
        values = self.maps.g_map if self.kind == "g" else self.maps.w_map
        names = channel_labels(self.ch_names, len(values))
        times, name = _time_axis(self.times, values.shape[1])
        half = (times[1] - times[0]) / 2 if len(times) > 1 else 0.5
        limit = np.abs(values).max() or 1.0
        self.image_ = ax.imshow(
            values,
            aspect="auto",
            interpolation="nearest",
            cmap="RdBu_r",
            vmin=-limit,
            vmax=limit,
            extent=(times[0] - half, times[-1] + half, len(values) - 0.5, -0.5),
        )
        rows = range(0, len(names), 1 + (len(names) - 1) // 22)
        ax.set_yticks(rows, [plain(names[row]) for row in rows], fontsize=7)
        ax.set(xlabel=name, ylabel="Channel")
        meaning = "higher in" if self.kind == "g" else "counts toward"
        unit = f"{'in' if self.kind == 'g' else 'per'} {self.unit or 'units of the signal'}"
        label = plain(f"{self.kind}-map, {unit}\n(red: {meaning} {self.maps.pos_label})")
        ax.figure.colorbar(self.image_, ax=ax, label=label, aspect=30)
        return self
