"""What is checked in the arrays of every study, whichever files they came from."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._recording import listing, refuse

_RESIDUE = 1e-10  # of the largest channel: far below any device's noise, far above rounding

_LOUD = 10  # times the usual subject; real cohorts stay within about three
_UNIT_GAP = 100  # units differ by a thousand, and a quiet subject hides some of that
_CLASS_GAP = 20  # a path length is 30 mm or more; no illness does that to the median channel
_FEWEST_FEATURES = 8  # that show a subject's scale; fewer can all be near zero by chance

_NEAR = 0.1  # of the distance to other subjects; the rest is what rounding can change
_NEIGHBOUR = 4  # the nearest row that is surely no copy
_CHANCE = 1e-4  # that any two different subjects agree as closely as a copy must
_COMPARED = 4096  # values of each row, evenly spread; plenty to tell two people apart
_BLOCK = 512  # rows at a time, which bounds the memory


def dead_channels(data: Floats) -> NDArray[np.bool_]:
    """Return which channels of ``(..., n_channels, n_times)`` hold zeros or rounding residue."""
    sizes = np.fmax(np.fmax.reduce(data, axis=-1), -np.fmin.reduce(data, axis=-1))
    return np.asarray(sizes <= _RESIDUE * np.fmax.reduce(sizes, axis=-1, keepdims=True))


def _channel_sizes(X: Floats) -> pd.DataFrame:
    """Return the range of each time course, or the size of each feature; NaN for none."""
    low = np.fmin.reduce(X, axis=2) if X.shape[2] > 1 else 0
    sizes = np.abs(np.fmax.reduce(X, axis=2) - low)
    return pd.DataFrame(np.where(sizes > 0, sizes, np.nan))


def usual_size(X: Floats) -> float | None:
    """Return the size of the median channel of the median row, if there is any."""
    size = _channel_sizes(X).median(axis=1).median()
    return None if np.isnan(size) else float(size)


def check_scales(X: Floats, owners: NDArray[np.str_], labels: NDArray[np.str_]) -> list[str]:
    """Refuse subjects or a class in another unit, and return a caution about loud subjects."""
    sizes = _channel_sizes(X)
    sizes = sizes[sizes.count(axis=1) >= (_FEWEST_FEATURES if X.shape[2] == 1 else 1)]
    if sizes.empty:
        return []
    # Each channel is compared with itself, since channels need not share a unit.
    logs = np.log(sizes)
    rows = (logs - logs.median()).median(axis=1)
    subjects = rows.groupby(owners[rows.index]).median()
    classes = pd.Series(labels).groupby(owners).agg(lambda own: own.iloc[0] * (own.nunique() == 1))
    by_class = subjects[classes != ""].groupby(classes)
    usual = by_class.median()[by_class.size() > 1]
    if (gap := np.exp(usual.max() - usual.min())) >= _CLASS_GAP:
        raise ValueError(
            f"The signals of the class {usual.idxmax()!r} are {gap:.3g} times those of "
            f"{usual.idxmin()!r}. Another unit or path length would pass for a diagnosis: export "
            "all subjects with the same."
        )
    ratios = np.exp(subjects - subjects.quantile(0.5, interpolation="lower"))
    _refuse_other_units(ratios, _UNIT_GAP)
    if not len(loud := ratios[ratios >= _LOUD]):
        return []
    named = listing([f"{name} ({ratio:.0f} times)" for name, ratio in loud.items()])
    return [f"Far larger signals than the usual subject's: {named}. Check their unit and quality."]


def check_new_scales(X: Floats, owners: NDArray[np.str_], usual: float) -> None:
    """Refuse new subjects whose unstated unit cannot be that of the study with this usual size."""
    _refuse_other_units(_channel_sizes(X).median(axis=1).groupby(owners).median() / usual, 300)


def _refuse_other_units(ratios: "pd.Series[float]", gap: float) -> None:
    refuse(
        [
            f"Subject {name}: its values are {ratio:.3g} times the study's. It is probably in "
            "another unit, such as mM for µM: export all subjects in the same one, or leave it out."
            for name, ratio in ratios[(ratios >= gap) | (ratios <= 1 / gap)].items()
        ]
    )


def refuse_copies(X: Floats, subjects: NDArray[np.str_], kinds: NDArray[np.str_]) -> None:
    """Refuse rows that two subjects share, exactly or but for rounding.

    A copy is far nearer to its original than rows of its kind are to each other, and agrees with
    it in too many values for chance.
    """
    values, pairs = _comparable(X), set[tuple[str, ...]]()
    known = (~np.isnan(values)).astype(float)
    filled = np.nan_to_num(values)
    squares = filled**2
    sizes = squares.sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    for first in range(0, len(X), _BLOCK):
        block = slice(first, first + _BLOCK)
        sums = squares[block] @ known.T + known[block] @ squares.T - 2 * filled[block] @ filled.T
        with np.errstate(invalid="ignore", divide="ignore"):
            distances = sums / (known[block] @ known.T)  # squared, over the values that both have
        for row, own in enumerate(distances, start=first):
            others = np.flatnonzero((subjects != subjects[row]) & np.isfinite(own))
            if not len(others):
                continue
            nearest, alike = others[own[others].argmin()], others[kinds[others] == kinds[row]]
            usual = np.sort(own[others])[:_NEIGHBOUR][-1]
            usual = min(usual, own[alike].max()) if len(alike) > 1 else usual
            limit = max(_NEAR**2 * min(usual, sizes[row]), 1e-12 * sizes[row])
            if own[nearest] < limit and _is_no_coincidence(values, row, nearest):
                pairs.add(tuple(sorted(subjects[[row, nearest]].tolist())))
    if pairs:
        raise ValueError(
            "These subjects have the same data, exactly or but for rounding: "
            f"{listing([' and '.join(pair) for pair in sorted(pairs)])}. A copy in both training "
            "and test data inflates accuracy: remove it, or give both rows the same subject."
        )


def _comparable(X: Floats) -> Floats:
    """Return some of each row's values, such that no channel's level or size outweighs the rest."""
    n_rows, n_channels, n_times = X.shape
    places = np.linspace(0, n_channels * n_times - 1, min(_COMPARED, n_channels * n_times))
    channels, times = np.divmod(places.round().astype(np.intp), n_times)
    values = pd.DataFrame(X[:, channels, times].T)
    by_channel = values.groupby(channels)
    if n_channels * 2 <= len(places):
        values -= by_channel.transform("mean")
    else:
        values = values.sub(values.mean(axis=1), axis=0)
    spread = values.abs().groupby(channels).transform("mean").mean(axis=1)
    return np.asarray(values.div(spread, axis=0)[spread > 0].to_numpy().T).reshape(n_rows, -1)


def _is_no_coincidence(values: Floats, row: int, other: int) -> bool:
    """Whether two rows agree in values that other rows do not have. Few or coarse ones can't."""
    gap, n_rows = np.abs(values[row] - values[other]), len(values)
    as_close = (np.abs(values - values[row]) <= gap + 1e-9).sum(axis=0)[~np.isnan(gap)] - 1
    return bool(np.log(as_close / n_rows).sum() < np.log(_CHANCE / n_rows**2))
