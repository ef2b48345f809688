"""Figures of the projection pursuit analyses."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._utils.images import VoxelGrid
from sklearn_fnirs._utils.validation import Floats, check_number
from sklearn_fnirs.model_selection import PursuitComparison, PursuitSweep
from sklearn_fnirs.plotting._display import GREY, colour, plain
from sklearn_fnirs.pursuit import ProjectionPursuitClassifier

_TITLES = {"detection": "Detection", "false_alarm": "False alarms", "overall": "Overall"}


def _subplots(axes: Any, shape: tuple[int, int], size: tuple[float, float]) -> Any:
    if axes is None:
        import matplotlib.pyplot as plt

        axes = plt.subplots(*shape, figsize=size, layout="constrained")[1]
    if np.size(axes) != np.prod(shape):
        raise ValueError(f"axes must be {shape[0]} x {shape[1]} Axes, got {np.size(axes)}.")
    return np.reshape(axes, shape)


class PursuitRatesDisplay:
    """Detection, false-alarm and overall rates against the number of components.

    Use `from_result` to make one.

    Parameters
    ----------
    curves : dict of DataFrame
        For each line, the columns ``n_components``, ``false_alarm_rate``, ``detection``,
        ``false_alarm`` and ``overall``. Rows of one M are shown as mean and standard deviation.
    title : str
        Shown above the middle panel's own title.

    Attributes
    ----------
    axes_ : ndarray of three Axes
    figure_ : Figure
    """

    def __init__(self, curves: Mapping[Any, pd.DataFrame], title: str = "") -> None:
        self.curves, self.title = curves, title

    @classmethod
    def from_result(
        cls,
        result: PursuitSweep | PursuitComparison,
        *,
        false_alarm_rate: float | None = None,
        axes: Any = None,
    ) -> Self:
        """Plot a sweep with a line per predicted rate, or a comparison with a line per entry.

        A comparison is shown at ``false_alarm_rate``, by default the first that it holds. Repeated
        draws are shown as one line with error bars.
        """
        frame = result.to_frame().query("n_components != 'selected'")
        rates = frame["false_alarm_rate"].unique().tolist()
        if false_alarm_rate is None and isinstance(result, PursuitComparison):
            false_alarm_rate = rates[0]
        if false_alarm_rate is not None:
            if false_alarm_rate not in rates:
                raise ValueError(f"false_alarm_rate must be one of {rates}.")
            frame = frame[frame["false_alarm_rate"] == false_alarm_rate]
        if isinstance(result, PursuitSweep):
            curves = {
                f"predicted {rate:.0%}": rows for rate, rows in frame.groupby("false_alarm_rate")
            }
        elif result.repeats:
            curves = {f"mean and SD of {len(result)} draws": frame}
        else:
            curves = dict(iter(frame.groupby("name", sort=False)))
        title = f"Positive class: {frame['pos_label'].iloc[0]}"
        if frame["ica_saw_test_subjects"].any():
            title += ". ICA saw test subjects"
        return cls(curves, title).plot(axes)

    def plot(self, axes: Any = None) -> Self:
        """Draw on three Axes, or on a new figure."""
        self.axes_ = _subplots(axes, (1, 3), (10, 3.6))[0]
        self.figure_ = self.axes_[0].figure
        for ax, (rate, title) in zip(self.axes_, _TITLES.items(), strict=True):
            lines = []
            for number, rows in enumerate(self.curves.values()):
                by_size = rows.groupby(rows["n_components"].astype(int))[rate]
                mean, spread = by_size.mean(), by_size.std() if by_size.size().max() > 1 else None
                style = {"c": colour(number), "marker": "osD^v"[number % 5], "ms": 4, "capsize": 3}
                lines.append(ax.errorbar(mean.index, mean, spread, **style))
                if rate == "false_alarm":
                    ax.axhline(rows["false_alarm_rate"].iloc[0], c=GREY, ls=":", lw=1, zorder=0)
            ax.set(title=title, xlabel="Components (M)", xticks=mean.index, ylim=(-0.02, 1.02))
            ax.spines[["top", "right"]].set_visible(False)
            ax.yaxis.set_major_formatter("{x:.0%}")
        self.axes_[1].set_title(f"{plain(self.title)}\nFalse alarms (dotted: predicted)".strip())
        self.axes_[2].legend(lines, map(plain, self.curves), fontsize="small", frameon=False)
        return self


class EndPointDisplay:
    """Slices of the two end-point images of a pursuit direction, and of the mean between them.

    Use `from_estimator` to make one.

    Parameters
    ----------
    volumes : dict of 3-D arrays
        One row of slices for each, NaN outside the brain.
    slices : sequence of int
        Positions along the third axis.

    Attributes
    ----------
    axes_ : ndarray of Axes, of shape (len(volumes), len(slices))
    figure_ : Figure
    """

    def __init__(self, volumes: Mapping[str, Floats], slices: Sequence[int]) -> None:
        self.volumes, self.slices = volumes, slices

    @classmethod
    def from_estimator(
        cls,
        classifier: ProjectionPursuitClassifier,
        mask_img: Any,
        *,
        slices: Sequence[int] | None = None,
        axes: Any = None,
    ) -> Self:
        """Plot a classifier fitted on one network's voxels within ``mask_img``.

        By default, the four slices in which the end points differ most are shown.
        """
        check_is_fitted(classifier)
        grid = VoxelGrid(mask_img)
        positive = classifier.classes_.tolist().index(classifier.pos_label_)
        maps = {
            f"{classifier.pos_label_} (positive)": classifier.end_points_[positive],
            "mean": classifier.mean_,
            f"{classifier.classes_[1 - positive]} (negative)": classifier.end_points_[1 - positive],
        }
        volumes = {
            name: np.where(grid.inside, grid.image(values).dataobj, np.nan)
            for name, values in maps.items()
        }
        if slices is None:
            first, _, last = volumes.values()
            slices = sorted(np.argsort(np.nansum((first - last) ** 2, axis=(0, 1)))[-4:].tolist())
        for position in slices:
            check_number("Each of slices", position, 0, grid.shape[2] - 1, integer=True)
        return cls(volumes, slices).plot(axes)

    def plot(self, axes: Any = None) -> Self:
        """Draw on a grid of Axes, or on a new figure. The first voxel axis runs to the right."""
        shape = len(self.volumes), len(self.slices)
        self.axes_ = _subplots(axes, shape, (1.6 * shape[1] + 1.5, 1.9 * shape[0]))
        self.figure_ = self.axes_[0, 0].figure
        limit = np.nanmax(np.abs(list(self.volumes.values())))
        for row, (name, volume) in zip(self.axes_, self.volumes.items(), strict=True):
            for ax, position in zip(row, self.slices, strict=True):
                picture = ax.imshow(
                    volume[:, :, position].T, "RdBu_r", vmin=-limit, vmax=limit, origin="lower"
                )
                ax.set(xticks=[], yticks=[], facecolor="0.75")
            row[0].set_ylabel(plain(name))
        for ax, position in zip(self.axes_[0], self.slices, strict=True):
            ax.set_title(f"slice {position}")
        self.figure_.colorbar(picture, ax=self.axes_, shrink=0.6, label="Map value")
        return self
