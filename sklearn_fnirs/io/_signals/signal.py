"""From one recording to clean haemoglobin on the study's channels, and from that to epochs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._guards import dead_channels
from sklearn_fnirs.io._mne import in_micromolar
from sklearn_fnirs.io._recipe import CLEAR_PULSE, LOUD, NO_PULSE, Recipe
from sklearn_fnirs.io._recording import CHROMOPHORES, Recording, kind_of, pair_of
from sklearn_fnirs.io._signals import cleaning, light
from sklearn_fnirs.io._signals.blocks import Block
from sklearn_fnirs.io._signals.filters import highpass, lowpass, sample_at
from sklearn_fnirs.preprocessing._time import subtract_baseline

_TRANSITION = 0.25  # the low-pass stops what lies this share above its edge
_BELOW_NYQUIST = 0.5 / (1 + _TRANSITION)  # the edge, per Hz of sampling, at which nothing aliases


def available_channels(recording: Recording, chromophore: str) -> list[str]:
    """Return the channels that a recording can supply. Any two chromophores give the third."""
    kinds: dict[str, set[str]] = {}
    for name in recording.names:
        own = set(CHROMOPHORES) if recording.is_light else {kind_of(name)} & set(CHROMOPHORES)
        kinds.setdefault(pair_of(name), set()).update(own)
    wanted = ["hbo", "hbr"] if chromophore == "both" else [chromophore]
    return [
        f"{pair} {kind}"
        for pair, own in kinds.items()
        for kind in wanted
        if (kind in own or len(own) > 1) and pair not in recording.short
    ]


def clean(run: Recording, recipe: Recipe) -> tuple[Floats, dict[str, float | None]]:
    """Return the recipe's channels at the run's own rate, and measures of the run's quality."""
    options, names = recipe.preprocessing, recipe.ch_names
    run, coupling = _without_bad_channels(run, recipe)
    convert = light.beer_lambert if run.is_light else in_micromolar
    shorts = run.short_pairs if options.short_channels == "regress" else []
    scalp = [f"{pair} {kind}" for kind in dict.fromkeys(map(kind_of, names)) for pair in shorts]
    rows = _select(convert(run, options.ppf), names + scalp)
    if run.condition is not None:
        return filter_for(rows, run.sfreq, recipe), {}
    head, jumps = cleaning.movements(rows, run.sfreq, run.movements)
    noise = cleaning.noise_level(rows[: len(names)])
    if options.motion_correction:
        rows = _select(convert(cleaning.repair_motion(run), options.ppf), names + scalp)
    if recipe.kind == "continuous":
        rows = cleaning.without_movements(rows, run.sfreq, head, jumps)
    rows = filter_for(rows, run.sfreq, recipe)
    if scalp:
        rows = cleaning.without_scalp(dict(zip(names + scalp, rows, strict=True)), names, run)
    return rows, {"motion": float(head.mean()), "noise": noise, "coupling": coupling}


def _without_bad_channels(run: Recording, recipe: Recipe) -> tuple[Recording, float | None]:
    """Return optical density or haemoglobin with unusable channels as NaN, and their coupling."""
    options, coupling = recipe.preprocessing, None
    bad = np.isin(run.names, list(run.bads)) | ~(peak_to_peak(run.data) > 0)
    bad |= [options.excludes(pair_of(name)) for name in run.names]
    if recipe.drops_dead_channels:  # before any step could mix a signal into them
        bad |= dead_channels(run.data)
    if run.is_light:
        run = light.optical_density(run)
        bad |= run.distances == 0
        if run.sfreq >= light.SLOWEST_FOR_PULSE and not bad.all():
            by_pair = light.scalp_coupling(run)
            index = np.array([by_pair[pair_of(name)] for name in run.names])
            coupling = float(np.median(index[~bad]))
            if options.min_coupling:
                bad |= index < options.min_coupling
            elif recipe.drops_loose_channels and coupling >= CLEAR_PULSE:
                bad |= (index < NO_PULSE) & (light.loudness(run) > LOUD)
    return replace(run, data=np.where(bad[:, None], np.nan, run.data)), coupling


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
    """Apply the recipe's filters, with a low-pass that prevents aliasing at the recipe's rate."""
    options = recipe.preprocessing
    edges = [options.lowpass, _BELOW_NYQUIST * recipe.sfreq * (sfreq > 1.01 * recipe.sfreq)]
    edge = min(filter(None, edges), default=0.0)
    width = max(_TRANSITION * edge, recipe.least_transition)
    data = lowpass(data, sfreq, edge, width, predict=recipe.predicts_ends)
    return highpass(data, sfreq, options.highpass or 0.0)


def peak_to_peak(data: Floats) -> Floats:
    """Return the range of each time course's values; NaN if it has none."""
    return np.fmax.reduce(data, axis=-1) - np.fmin.reduce(data, axis=-1)


def too_large(epochs: Floats, limit: float | None) -> Any:
    """Return whether any channel's peak-to-peak amplitude exceeds the limit, for each epoch."""
    return np.any(peak_to_peak(epochs) > (np.inf if limit is None else limit), axis=-1)


def cut(
    data: Floats, run: Recording, blocks: Sequence[Block], recipe: Recipe
) -> Iterator[tuple[Block, Floats | None]]:
    """Yield each block with its epoch, or with None if it is rejected."""
    sfreq, targets = run.sfreq, recipe.times
    for block in blocks:
        if block.rejected:
            yield block, None
            continue
        first = -round(block.onset * sfreq) / sfreq  # as in MNE, onsets fall on a sample
        times = np.arange(data.shape[1]) / sfreq + (first if run.condition is None else run.start)
        if recipe.kind == "continuous":
            yield block, sample_at(data, times, np.arange(0, block.duration, 1 / recipe.sfreq))
            continue
        edges = [targets[0], targets[-1], *np.ravel(block.baseline)]
        near = slice(*np.searchsorted(times, [min(edges) - 4 / sfreq, max(edges) + 4 / sfreq]))
        corrected = subtract_baseline(data[:, near], times[near], block.baseline)
        epoch = sample_at(corrected, times[near], targets)
        # Half a time course would put a step into the average.
        epoch[np.isnan(epoch).any(axis=1)] = np.nan
        if too_large(epoch, recipe.preprocessing.reject_amplitude):
            yield block._replace(rejected="amplitude"), None
        else:
            yield block, epoch
