"""Decide a cohort's recipe from the outlines of its recordings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor
from typing import Any

import numpy as np

from sklearn_fnirs.io._formats.hitachi import device_channels
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recipe import SOURCES, Recipe
from sklearn_fnirs.io._recording import CHROMOPHORES, MICROMOLAR, UNSTATED, Recording, listing
from sklearn_fnirs.io._signals.blocks import (
    USUAL_BLOCK,
    USUAL_TRIAL,
    end_of_recovery,
    end_of_trial,
    infer_preset,
    is_rest,
)
from sklearn_fnirs.io._signals.rest import common_length, holds_task, marked_rest, place_rest
from sklearn_fnirs.io._signals.signal import available_channels
from sklearn_fnirs.io._tables.participants import Entry
from sklearn_fnirs.io._tables.people import FROM_EVENTS
from sklearn_fnirs.preprocessing._time import within

_PRESETS: dict[str, dict[str, Any]] = {
    "block": {"lowpass": 0.0},  # its baseline follows the rest around each block
    "event": {"lowpass": 0.7, "baseline": [(-3, 0)]},
    "rest": {"lowpass": 0.1, "highpass": 0.01, "baseline": ()},
}
_REST_RATE = 1.0  # Hz; ten samples for the fastest wave that the preset keeps


@dataclass(frozen=True)
class Outline:
    """An entry's recordings without their samples."""

    entry: Entry
    runs: list[Recording]

    @property
    def conditions(self) -> set[str]:
        """The names of its events."""
        return {event.name for run in self.runs for event in run.events}

    def holds_task(self, options: Preprocessing) -> bool:
        """Whether it is read as rest, although it has the marks of a task."""
        runs = self.runs if options.preset == "rest" else []
        return any(holds_task(run, options.conditions) for run in runs)


def commonest(values: Iterable[Any]) -> Any:
    """Return the most frequent value, which need not be hashable; the first among equals."""
    alike: dict[str, list[Any]] = {}
    for value in values:
        alike.setdefault(repr(value), []).append(value)
    return max(alike.values(), key=len)[0]


def source_of(run: Recording) -> str:
    """Return the key of a recording's kind among ``SOURCES``."""
    return "recordings" if run.condition is None else "averages"


def acquisition_of(run: Recording) -> dict[str, Any]:
    """Return the settings that all subjects must share.

    Haemoglobin that other software computed has a path length and coefficients that the file does
    not state, so it is never mixed with haemoglobin computed here.
    """
    signal = "raw light" if run.is_light else "haemoglobin" + " in mM·mm" * (run.unit == "mM·mm")
    unit = UNSTATED if run.unit == UNSTATED else MICROMOLAR
    return {"signal": signal, "unit": unit, "filters": run.filters, "probes": list(run.probes)}


def plan(
    outlines: Sequence[Outline], options: Preprocessing, label: str | None, notes: list[str]
) -> Recipe:
    """Return the recipe that suits most of the cohort."""
    source = commonest(source_of(outline.runs[0]) for outline in outlines)
    runs = [run for outline in outlines for run in outline.runs if source_of(run) == source]
    between = len({outline.entry.subject for outline in outlines}) == len(outlines)
    if options.preset == "rest":
        if source != "recordings":
            raise ValueError("The rest preset needs continuous recordings, not block averages.")
        conditions = list(options.conditions or marked_rest([own.runs for own in outlines]))
    else:
        conditions = _choose_conditions(outlines, options, label, between, notes)
    chromophore = options.chromophore or next(
        (kind for kind in CHROMOPHORES if any(available_channels(run, kind) for run in runs)), "hbo"
    )
    excluded = [_as_pair(name, runs[0].probes) for name in options.exclude_channels or ()]
    options = replace(
        options, conditions=conditions, chromophore=chromophore, exclude_channels=excluded
    )
    rates = [run.sfreq for run in runs]
    mixed = max(rates) > 1.01 * min(rates)
    sfreq = min(rates) if mixed else commonest(rates)
    if source == "recordings":
        chosen = _with_preset(options, outlines, runs, notes)
        if chosen.preset == "rest" and chosen.lowpass:
            sfreq = min(sfreq, max(_REST_RATE, 4 * chosen.lowpass))
        assert chosen.window is not None
        tmin, stop = chosen.window
        n_times = max(1, ceil((stop - tmin) * sfreq - 1e-3))
    else:
        times = _common_times(runs, sfreq)
        times = times[within(times, options.window)] if options.window else times
        tmin, n_times = float(times[0]), len(times)
        window = (tmin, float(times[-1]) + 1e-3)  # the last point is all that a file must reach
        chosen = replace(options.for_prepared(SOURCES[source]), window=window)
    longest = sum if chosen.preset == "rest" else max  # a subject's runs of rest are joined
    if n_times > max(longest(r.duration for r in own.runs) for own in outlines) * sfreq + 2:
        raise ValueError(f"The window {chosen.window} is longer than any recording. Shorten it.")
    if mixed and options.lowpass is None:
        # One filter for everybody, so that fine detail does not give away the device.
        chosen = replace(chosen, lowpass=min(chosen.lowpass or np.inf, round(sfreq / 4, 3)))
    montages = [available_channels(run, chromophore) for run in runs]
    usual = commonest(sorted(names) for names in montages)
    alike = [names for names in montages if 2 * len({*names} & {*usual}) > len({*names, *usual})]
    counts = Counter(name for names in sorted(alike, key=len, reverse=True) for name in names)
    shorts = sorted({pair for run in runs for pair in run.short})  # they can be excluded too
    acquisition = commonest(map(acquisition_of, runs))
    return Recipe(
        source=source,
        preprocessing=chosen,
        label=label,
        classes=sorted(
            conditions if label == FROM_EVENTS else {o.entry.label or "" for o in outlines} - {""}
        ),
        ch_names=[name for name in chosen.kept_channels([*counts, *shorts]) if name in counts],
        sfreq=sfreq,
        tmin=tmin,
        n_times=n_times,
        acquisition=acquisition,
        optional_channels=[name for name, count in counts.items() if count < len(alike)],
        every_condition=between,
        during_task=2 * sum(own.holds_task(chosen) for own in outlines) > len(outlines),
        drops_loose_channels=options.min_coupling is None and not options.paper,
    )


def _as_pair(name: str, probes: Sequence[str]) -> str:
    """Return the optode pair that a Hitachi device calls ``Probe1 CH5``; other names unchanged."""
    pairs = {own.lower(): pair for pair, own in device_channels(probes).items()} if probes else {}
    sole_probe = probes[0].split()[0] if len(probes) == 1 else ""
    return pairs.get(name.lower()) or pairs.get(f"{sole_probe} {name}".lower(), name)


def _with_preset(
    options: Preprocessing, outlines: Sequence[Outline], runs: Sequence[Recording], notes: list[str]
) -> Preprocessing:
    """Return the options with every choice made that was left to the preset."""
    preset, conditions = options.preset, options.conditions or ()
    if preset == "auto":
        preset = infer_preset(runs, conditions)
        notes.append(f"The {preset} preset was chosen from the timing of the events.")
    if preset == "rest":
        end = _length_of_rest(outlines, options, notes)
    elif options.paper:
        end = USUAL_BLOCK if preset == "block" else USUAL_TRIAL
    elif preset == "block":
        end = end_of_recovery(runs, conditions)
    else:
        end = end_of_trial(runs, conditions)
    # Cleaning only some subjects could pass for a diagnosis.
    with_short = [bool(run.short) for run in runs]
    if options.short_channels is None and any(with_short) and not all(with_short):
        notes.append("Only some recordings have short channels, so none were regressed out.")
    options = replace(options, preset=preset).with_defaults(window=(0, end), **_PRESETS[preset])
    return options.with_defaults(
        highpass=0.0,
        mean_correction=options.paper,
        short_channels="regress" if all(with_short) and not options.paper else "drop",
    )


def _length_of_rest(outlines: Sequence[Outline], options: Preprocessing, notes: list[str]) -> float:
    """Return how many seconds of each subject and condition to use."""
    totals: list[tuple[float, str]] = []
    for outline in outlines:
        seconds: dict[str, float] = {}
        for block in (b for run in outline.runs for b in place_rest(run, options.conditions)):
            seconds[block.condition] = seconds.get(block.condition, 0) + block.duration
        totals += [(total, outline.entry.subject) for total in seconds.values()]
    if not totals:
        found = sorted({name for outline in outlines for name in outline.conditions})
        raise ValueError(f"No recording has the chosen conditions; found: {listing(found)}.")
    length = common_length([total for total, _ in totals])
    if options.window is None and max(totals)[0] > 1.05 * length:
        notes.append(
            f"The recordings last up to {max(totals)[0]:.0f} s. A difference in length could pass "
            f"for a diagnosis, so only the first {floor(length)} s were used, which is the length "
            f"of {listing([name for total, name in totals if total == length], 3)}."
        )
    return floor(length)


def _common_times(runs: Sequence[Recording], sfreq: float) -> np.ndarray:
    """Return the times of one average that all the others cover, apart from any that is cut off."""
    usual = np.median([run.duration for run in runs])
    whole = [run for run in runs if run.duration >= 0.8 * usual]
    model = min(whole, key=lambda run: abs(run.sfreq - sfreq))
    times = model.start + np.arange(round(model.duration * sfreq)) / sfreq
    first = max(run.start - 0.5 / run.sfreq for run in whole)
    last = min(run.start + run.duration - 0.5 / run.sfreq for run in whole)
    if not ((times >= first) & (times <= last)).any():
        raise ValueError("The block averages share no stretch of time. Export them with one range.")
    return times[(times >= first) & (times <= last)]


def _choose_conditions(
    outlines: Sequence[Outline],
    options: Preprocessing,
    label: str | None,
    between: bool,
    notes: list[str],
) -> list[str]:
    classes: dict[str | None, list[set[str]]] = {}
    for outline in outlines:
        classes.setdefault(outline.entry.label, []).append(outline.conditions)
    found = sorted({name for outline in outlines for name in outline.conditions})
    share = {n: [np.mean([n in own for own in sets]) for sets in classes.values()] for n in found}
    # A condition that one group lacks would give the group away.
    fair = [name for name in found if not between or min(share[name]) > 0]
    if options.conditions:
        if unusable := [name for name in options.conditions if name not in fair]:
            raise ValueError(
                f"The condition {unusable[0]!r} does not occur in every group of subjects. Choose "
                f"among: {listing(fair)}."
            )
        return list(options.conditions)
    kept = [name for name in fair if max(share[name]) >= 0.5]
    tasks = [name for name in kept if not is_rest(name)]
    kept = tasks if len(tasks) >= (2 if label == FROM_EVENTS else 1) else kept
    if not kept:
        raise ValueError(
            f"No condition is shared by most subjects and by every group; found: {listing(found)}. "
            "Give the same task the same mark or name in every recording."
        )
    if left := [name for name in found if name not in kept]:
        notes.append(f"Left out as rest, rare or absent from a group: condition {listing(left)}.")
    return kept
