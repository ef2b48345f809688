"""Zero-phase filters and resampling for rows of samples. A NaN stays where it is."""

from collections.abc import Callable

import numpy as np
from scipy import fft
from scipy.interpolate import make_interp_spline

from sklearn_fnirs._core.gaps import interpolate_gaps
from sklearn_fnirs._utils.validation import Floats

_HAMMING_PERIODS = 3.3  # a Hamming window needs this many periods of its transition's width
_BATCH = 128
_ORDER, _STEPS = 24, 128  # of the prediction past each end: room for a dozen rhythms


def bridge_gaps(rows: Floats) -> Floats:
    """Return a copy without NaN: straight lines span the gaps, and an empty row becomes 1."""
    filled = interpolate_gaps(rows)
    filled[np.isnan(filled[:, 0])] = 1
    return filled


def around_gaps(rows: Floats, transform: Callable[[Floats], Floats]) -> Floats:
    """Apply a transform that cannot take NaN: bridge the gaps first, and reopen them after."""
    if not (missing := np.isnan(rows)).any():
        return transform(rows)
    return np.where(missing, np.nan, transform(bridge_gaps(rows)))


def lowpass(rows: Floats, sfreq: float, edge: float, width: float, predict: bool = True) -> Floats:
    """Keep the frequencies up to ``edge``, and stop those above ``edge + width``.

    The filter is MNE's. It needs samples beyond both ends. MNE mirrors the signal, which lets
    breathing and the pulse through near the ends, so by default they are predicted instead.
    """
    if not 0 < edge < sfreq / 2:
        return rows
    width = min(width, sfreq / 2 - edge)
    kernel = _kernel(sfreq, edge + width / 2, width, rows.shape[1])
    extend = _predicted if predict else _mirrored
    return _in_batches(rows, lambda x: _convolve(x, kernel, extend))


def highpass(rows: Floats, sfreq: float, edge: float) -> Floats:
    """Keep the frequencies from ``edge`` on, and stop those below half of it."""
    if not edge:
        return rows
    if edge >= sfreq / 2:
        raise ValueError(f"highpass must be below half the sampling rate of {sfreq:g} Hz.")
    kernel = _kernel(sfreq, 0.75 * edge, edge / 2, rows.shape[1])

    def without_drift(x: Floats) -> Floats:
        x = detrended(x)
        return x - _convolve(x, kernel, lambda x, n: np.pad(x, [(0, 0), (n, n)], "symmetric"))

    return _in_batches(rows, without_drift)


def detrended(rows: Floats) -> Floats:
    """Return each row less its least-squares line."""
    return rows - _line(rows, np.arange(rows.shape[1]))


def sample_at(rows: Floats, times: Floats, targets: Floats) -> Floats:
    """Return evenly sampled rows at other times. A point beside a NaN, or past the end, is NaN."""
    place = np.interp(targets, times, np.arange(len(times)))
    if np.abs(place - np.round(place)).max() < 1e-3:
        sampled = rows[:, np.round(place).astype(np.intp)]
    else:
        missing, degree = np.isnan(rows), min(3, len(times) - 1)
        sampled = make_interp_spline(np.arange(len(times)), bridge_gaps(rows), degree, axis=1)(
            place
        )
        for neighbour in (np.floor(place), np.ceil(place)):
            sampled[missing[:, neighbour.astype(np.intp)]] = np.nan
    if len(times) > 1:  # rounding the onset and the window can each cost a sample
        sampled[:, targets > times[-1] + 3 * (times[1] - times[0])] = np.nan
    return sampled


def _in_batches(rows: Floats, transform: Callable[[Floats], Floats]) -> Floats:
    """Filter a few rows at a time, as their extended copies can be many times their size."""
    filtered = np.empty(rows.shape)
    for at in range(0, len(rows), _BATCH):
        filtered[at : at + _BATCH] = around_gaps(rows[at : at + _BATCH], transform)
    return filtered


def _kernel(sfreq: float, cutoff: float, width: float, n_times: int) -> Floats:
    # A kernel far longer than the signal separates nothing more, and could fill the memory.
    length = min(round(_HAMMING_PERIODS * sfreq / width), 100 * n_times)
    lags = np.arange(length | 1) - length // 2
    kernel = np.sinc(2 * cutoff / sfreq * lags) * np.hamming(len(lags))
    return kernel / kernel.sum()


def _convolve(rows: Floats, kernel: Floats, extend: Callable[[Floats, int], Floats]) -> Floats:
    longer = extend(rows, len(kernel) // 2)
    margin = (longer.shape[1] - rows.shape[1]) // 2 + len(kernel) // 2
    # The convolution is circular, so this leaves room for all that reaches the rows' own samples.
    size = fft.next_fast_len(max(rows.shape[1] + margin, len(kernel)), real=True)
    smooth = fft.irfft(fft.rfft(longer, size) * fft.rfft(kernel, size), size)
    return smooth[:, margin : margin + rows.shape[1]]


def _mirrored(rows: Floats, count: int) -> Floats:
    count = min(count, rows.shape[1] - 1)
    return np.pad(rows, [(0, 0), (count, count)], "reflect", reflect_type="odd")


def _predicted(rows: Floats, count: int) -> Floats:
    """Continue both ends as a line and an autoregression, whose lags suit the filter's length."""
    ends = np.vstack([rows[:, : 2 * count][:, ::-1], rows[:, -2 * count :]])
    known, lag = ends.shape[1], max(1, count // _STEPS)
    line = _line(ends, np.arange(known + count + lag))
    continued = np.pad(ends - line[:, :known], [(0, 0), (0, count + lag)])
    weights = _burg(continued[:, :known], order := min(_ORDER, known // lag // 3), lag)
    for at in range(known, known + count, lag):
        past = continued[:, at - order * lag : at].reshape(len(ends), order, lag)
        continued[:, at : at + lag] = (weights[:, None] @ past)[:, 0]
    before, after = np.split((continued + line)[:, known : known + count], 2)
    return np.hstack([before[:, ::-1], rows, after])


def _burg(rows: Floats, order: int, lag: int) -> Floats:
    """Return the weights that predict a sample from those before it, by Burg's stable method."""
    forward, backward, polynomial = rows, rows, np.ones((len(rows), 1))
    # Once a row is predicted to within rounding, further terms would only fit the rounding.
    floor = 1e-10 * np.einsum("ij,ij->i", rows, rows) + np.finfo(float).tiny
    for _ in range(order):
        forward, backward = forward[:, lag:], backward[:, :-lag]
        energy = sum(np.einsum("ij,ij->i", error, error) for error in (forward, backward)) + floor
        reflection = (-2 * np.einsum("ij,ij->i", forward, backward) / energy)[:, None]
        forward, backward = forward + reflection * backward, backward + reflection * forward
        polynomial = np.pad(polynomial, [(0, 0), (0, 1)])
        polynomial = polynomial + reflection * polynomial[:, ::-1]
    return -polynomial[:, :0:-1]


def _line(rows: Floats, at: np.ndarray) -> Floats:
    """Return each row's least-squares line at these sample numbers."""
    middle = (rows.shape[1] - 1) / 2
    steps = np.arange(rows.shape[1]) - middle
    slopes = rows @ steps / max(steps @ steps, 1e-12)
    return rows.mean(axis=1, keepdims=True) + np.outer(slopes, at - middle)
