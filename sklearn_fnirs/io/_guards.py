"""What is checked in the arrays of every study, whichever files they came from."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._recording import listing, refuse

_RESIDUE = 1e-10  # of the largest channel: far below any device's noise, far above rounding

_LOUD = 10  # times the usual subject; real cohorts stay within about three
_UNIT_GAP = 100  # units differ by a thousand, and a quiet subject hides some of that
_NEW_GAP = 300  # a new subject that is merely loud is flagged by predict, and stops nobody else
_CLASS_GAP = 20  # a path length is 30 mm or more; no illness does that to the median channel
_FEWEST_FEATURES = 8  # that show a subject's scale; fewer can all be near zero by chance

_NEAR = 0.1  # of the distance to other subjects; the rest is what rounding can change
_NEIGHBOUR = 4  # counted from the nearest row; those before it may be further copies
_EXACT = 1e-12  # of a row's mean square; what computing the distances gets wrong
_FEWEST_AGREEING = 7  # values; in fewer, two of 200 people can be that near by chance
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
    """Refuse subjects or a class in another unit, and return a caution about lesser gaps."""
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
    if not len(odd := ratios[(ratios >= _LOUD) | (ratios <= 1 / _LOUD)]):
        return []
    named = listing([f"{name} ({ratio:.2g} times)" for name, ratio in odd.items()])
    return [f"Signals far from the usual subject's size: {named}. Check their unit and quality."]


def check_new_scales(X: Floats, owners: NDArray[np.str_], usual: float) -> None:
    """Refuse new subjects whose unstated unit cannot be that of the study with this usual size."""
    _refuse_other_units(_channel_sizes(X).median(axis=1).groupby(owners).median() / usual, _NEW_GAP)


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

    A copy is far nearer to its original than neighbours are, and is so in many separate values.
    ``kinds`` names the rows that are expected to be alike.
    """
    values, found, spacings = _comparable(X), [], []
    varies = np.fmax.reduce(X, axis=(1, 2)) > np.fmin.reduce(X, axis=(1, 2))
    for row, distances in enumerate(_distances(values)):
        others = np.flatnonzero((subjects != subjects[row]) & np.isfinite(distances))
        if not (varies[row] and len(others)):
            continue
        others = others[distances[others].argsort()]
        exact = _EXACT * np.nanmean(values[row] ** 2)
        neighbour = _neighbour(others[distances[others] > exact], kinds == kinds[row])
        spacings.append(spacing := 0.0 if neighbour is None else distances[neighbour])
        near = np.abs(values[row] - values[others[0]])
        far = np.abs(values[row] - (0 if neighbour is None else values[neighbour]))
        if np.nansum(np.sign(far - near)) >= _FEWEST_AGREEING:
            found.append((row, others[0], distances[others[0]] - exact, spacing))
    # An outlier's neighbours are far away, so the usual spacing must be undercut too.
    usual = np.median(spacings or [0.0])
    pairs = {
        tuple(sorted(subjects[[row, other]].tolist()))
        for row, other, distance, spacing in found
        if distance <= _NEAR**2 * min(spacing, usual)
    }
    if pairs:
        raise ValueError(
            "These subjects have the same data, exactly or but for rounding: "
            f"{listing([' and '.join(pair) for pair in sorted(pairs)])}. A copy in both training "
            "and test data inflates accuracy: remove it, or give both rows the same subject."
        )


def _neighbour(ranked: NDArray[np.intp], alike: NDArray[np.bool_]) -> int | None:
    """Return a row that is near, but surely no copy; None among too few to tell."""
    if len(ranked) < _NEIGHBOUR:
        return None
    # In a small class that lies apart, the classes' distance says nothing about copies.
    own = np.flatnonzero(alike[ranked])
    return int(ranked[min(_NEIGHBOUR - 1, own[-1]) if len(own) > 1 else _NEIGHBOUR - 1])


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


def _distances(values: Floats) -> Iterator[Floats]:
    """Yield each row's mean squared difference from every row, over the values that both have."""
    known, filled = (~np.isnan(values)).astype(float), np.nan_to_num(values)
    squares = filled**2
    for first in range(0, len(values), _BLOCK):
        block = slice(first, first + _BLOCK)
        sums = squares[block] @ known.T + known[block] @ squares.T - 2 * filled[block] @ filled.T
        counts = known[block] @ known.T
        yield from sums / np.where(counts > 0, counts, np.nan)
