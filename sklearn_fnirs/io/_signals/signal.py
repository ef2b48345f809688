"""From one recording to haemoglobin on the study's channels and times."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io import _mne
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recipe import Recipe
from sklearn_fnirs.io._recording import CHROMOPHORES, Recording, kind_of, pair_of
from sklearn_fnirs.io._signals.blocks import Block, place_blocks
from sklearn_fnirs.preprocessing._time import subtract_baseline


def available_channels(recording: Recording, chromophore: str) -> list[str]:
    """Return the channels that a recording can supply. Any two chromophores give the third."""
    kinds: dict[str, set[str]] = {}
    for name in recording.names:
        own = set(CHROMOPHORES) if recording.is_light else {kind_of(name)} & set(CHROMOPHORES)
        kinds.setdefault(pair_of(name), set()).update(own)
    for pair in recording.short_pairs:
        del kinds[pair]
    wanted = ["hbo", "hbr"] if chromophore == "both" else [chromophore]
    return [
        f"{pair} {kind}"
        for pair, own in kinds.items()
        for kind in wanted
        if kind in own or len(own) > 1
    ]


def check_light(recording: Recording) -> None:
    """Refuse raw light to which the Beer-Lambert law cannot be applied."""
    waves = {kind_of(name) for name in recording.names}
    if len(waves) < 2 or len(recording.names) != len(waves) * len({*map(pair_of, recording.names)}):
        cause = "every channel needs the same two or more wavelengths"
    elif not all(300 <= float(wave) <= 999 for wave in waves):
        cause = "its wavelengths must be given in nm, from 300 to 999"
    elif recording.optodes is None or not np.isfinite(recording.optodes).all():
        cause = "the positions of its optodes, or their LengthUnit, are missing"
    elif not 5e-3 <= (distance := np.median(recording.distances)) <= 0.1:
        cause = f"its optodes are {1000 * distance:.3g} mm apart. Check its LengthUnit"
    else:
        return
    raise ValueError(f"{recording.path}: cannot convert light to haemoglobin: {cause}.")


def _haemoglobin(recording: Recording, options: Preprocessing) -> Recording:
    """Return concentrations, in which bad and flat channels are NaN."""
    varies = peak_to_peak(recording.data) > 0
    bads = recording.bads | set(np.array(recording.names)[~varies])
    if recording.is_light:
        bads |= set(np.array(recording.names)[recording.distances == 0])
        recording = _mne.optical_density(recording)
        if options.min_coupling is not None:
            bads |= _mne.poorly_coupled(recording, options.min_coupling)
    unusable = np.isin(recording.names, list(bads))[:, None]
    recording = replace(recording, data=np.where(unusable, np.nan, recording.data))
    if options.motion_correction:
        recording = _mne.repair_motion(recording)
    convert = _mne.beer_lambert if recording.is_light else _mne.in_micromolar
    return convert(recording, options.ppf)


def _select(recording: Recording, ch_names: Sequence[str]) -> Floats:
    rows = dict(zip(recording.names, recording.data, strict=True))
    absent = np.full(recording.data.shape[1], np.nan)

    def channel(name: str) -> Floats:
        if name in rows:
            return rows[name]
        hbo, hbr, hbt = (rows.get(f"{pair_of(name)} {kind}", absent) for kind in CHROMOPHORES)
        return {"hbo": hbt - hbr, "hbr": hbt - hbo, "hbt": hbo + hbr}[kind_of(name)]

    return np.array([channel(name) for name in ch_names])


def filter_for(data: Floats, sfreq: float, recipe: Recipe) -> Floats:
    """Apply the recipe's low-pass, or a lower one that prevents aliasing at the recipe's rate."""
    cutoffs = [recipe.preprocessing.lowpass, 0.4 * recipe.sfreq * (sfreq > 1.01 * recipe.sfreq)]
    return _mne.lowpass(data, sfreq, min(filter(None, cutoffs), default=0.0))


def sample_at(data: Floats, times: Floats, targets: Floats) -> Floats:
    """Return evenly sampled rows at other times. A point beside a NaN is NaN."""
    place = np.interp(targets, times, np.arange(len(times)))
    if np.abs(place - np.round(place)).max() < 1e-3:
        return data[:, np.round(place).astype(np.intp)]
    missing = np.isnan(data)
    degree = min(3, len(times) - 1)
    spline = make_interp_spline(np.arange(len(times)), _mne.bridge_gaps(data), degree, axis=1)
    beside = (
        missing[:, np.floor(place).astype(np.intp)] | missing[:, np.ceil(place).astype(np.intp)]
    )
    return np.where(beside, np.nan, spline(place))


def peak_to_peak(data: Floats) -> Floats:
    """Return the range of each time course's values; NaN if it has none."""
    return np.fmax.reduce(data, axis=-1) - np.fmin.reduce(data, axis=-1)


def too_large(epochs: Floats, limit: float | None) -> Any:
    """Return whether any channel's peak-to-peak amplitude exceeds the limit, for each epoch."""
    return np.any(peak_to_peak(epochs) > (np.inf if limit is None else limit), axis=-1)


def cut_epochs(recording: Recording, recipe: Recipe) -> Iterator[tuple[Block, Floats | None]]:
    """Yield each block with its epoch, or with None if it is rejected."""
    options, sfreq, targets = recipe.preprocessing, recording.sfreq, recipe.times
    if not (blocks := place_blocks(recording, options)):
        return
    data = filter_for(_select(_haemoglobin(recording, options), recipe.ch_names), sfreq, recipe)
    for block in blocks:
        if block.rejected:
            yield block, None
            continue
        first = -round(block.onset * sfreq) / sfreq  # as in MNE, onsets fall on a sample
        times = np.arange(data.shape[1]) / sfreq
        times += first if recording.condition is None else recording.start
        edges = [targets[0], targets[-1], *np.ravel(block.baseline)]
        near = slice(*np.searchsorted(times, [min(edges) - 4 / sfreq, max(edges) + 4 / sfreq]))
        corrected = subtract_baseline(data[:, near], times[near], block.baseline)
        epoch = sample_at(corrected, times[near], targets)
        # Half a time course would put a step into the average.
        epoch[np.isnan(epoch).any(axis=1)] = np.nan
        if too_large(epoch, options.reject_amplitude):
            yield block._replace(rejected="amplitude"), None
        else:
            yield block, epoch
