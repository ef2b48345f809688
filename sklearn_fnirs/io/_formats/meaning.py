"""What a file means where it says something else or nothing, whichever format it has."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np

from sklearn_fnirs.io._formats.units import haemoglobin_unit, in_unit
from sklearn_fnirs.io._recording import Event, Facts, Recording, kind_of, pair_of

_PLACEHOLDER = 10.0  # seconds, which Homer3 and Aurora give every mark
_BAD_STRETCH = re.compile(r"(bad|edge)([ _-].*)?")  # as MNE annotates them
_USUAL_DISTANCE = (0.008, 0.08)  # metres; one factor of ten, so only one unit of length fits
_SHORT = 0.015  # metres; nearer than this, the light does not reach an adult's cortex


def interpret(recording: Recording, facts: Facts) -> Recording:
    """Return the recording with the user's facts, and without its writer's habits."""
    if facts.unit and not haemoglobin_unit(facts.unit):
        raise ValueError(f"unit must be one such as uM, mol/L or mM*mm; got {facts.unit!r}.")
    if facts.sfreq and abs(facts.sfreq / recording.sfreq - 1) > 0.01:
        recording = _noted(recording, f"The file's rate, {recording.sfreq:.4g} Hz, outranks sfreq")
    recording = _with_distances(in_unit(recording, facts.unit or ""), facts)
    lengths = np.nan_to_num(recording.distances)
    if facts.as_stored:
        limit, declared = min(0.01, np.median(lengths) / 2), frozenset[str]()
    else:  # half of the channels may be short, and a newborn's are all near
        limit, declared = min(_SHORT - 1e-6, np.percentile(lengths, 75) / 2), recording.short
    short = declared.union(
        map(pair_of, compress(recording.names, (lengths > 0) & (lengths < limit)))
    )
    events = sorted(set(recording.events))  # a mark that is stored twice is one mark
    bad = _bad_stretches({event.name for event in events}, facts)
    renamed = dict(zip(recording.names, _nominal_wavelengths(recording), strict=True))
    return replace(
        recording,
        names=list(renamed.values()),
        bads=frozenset(renamed[name] for name in recording.bads if name in renamed),
        short=short,
        events=tuple(event for event in events if event.name not in bad),
        movements=(*recording.movements, *(event for event in events if event.name in bad)),
        timing=None if facts.as_stored else recording.timing,
    )


def placeholders(events: tuple[Event, ...]) -> set[str]:
    """Return the conditions whose duration nobody has set."""
    timed = {event.name for event in events if event.duration != _PLACEHOLDER}
    return {event.name for event in events} - timed


def without_placeholders(recording: Recording) -> Recording:
    """Return the recording with those conditions' durations unknown."""
    if not (unset := placeholders(recording.events)):
        return recording
    events = tuple(e._replace(duration=0.0) if e.name in unset else e for e in recording.events)
    note = (
        "Durations of exactly 10 s were taken as unknown: Homer3 and Aurora write them by default"
    )
    return _noted(replace(recording, events=events), note)


def _noted(recording: Recording, note: str) -> Recording:
    return replace(recording, notes=(*recording.notes, note))


def _bad_stretches(names: set[str], facts: Facts) -> set[str]:
    """Return the names that annotate the signal. "bad news" beside "good news" is a condition."""
    lower, chosen = (
        {name.lower() for name in names},
        {c.rpartition("/")[2] for c in facts.conditions},
    )
    return {
        name
        for name in names - chosen
        if _BAD_STRETCH.fullmatch(name.lower())
        and f"good{name.lower().removeprefix('bad')}" not in lower
        and (name.upper().startswith("BAD_") or not facts.as_stored)
    }


def _nominal_wavelengths(recording: Recording) -> list[str]:
    """Return the channels' names, with one wavelength for diodes that differ by a few nm."""
    if not recording.is_light:
        return recording.names
    waves = np.unique([float(kind_of(name)) for name in recording.names])
    alike = np.split(waves, np.flatnonzero(np.diff(waves) > 15) + 1)
    nominal = {f"{wave:.0f}": f"{np.median(group):.0f}" for group in alike for wave in group}
    names = [f"{pair_of(name)} {nominal[kind_of(name)]}" for name in recording.names]
    return names if len(set(names)) == len(names) else recording.names


def _usual_distance(recording: Recording) -> float:
    """Return the median over each source's nearest channels: some devices store every pair."""
    by_source: dict[str, dict[str, float]] = {}
    for name, length in zip(recording.names, recording.distances.tolist(), strict=True):
        if 0 < length < np.inf:
            by_source.setdefault(name.partition("_")[0], {})[pair_of(name)] = length
    nearest = [length for own in by_source.values() for length in sorted(own.values())[:3]]
    return float(np.median(nearest)) if nearest else np.nan


def _with_distances(recording: Recording, facts: Facts) -> Recording:
    """Scale positions that cannot be right to the stated distance, or else by a power of ten."""
    stated, usual = (facts.distance or np.nan) / 1000, _usual_distance(recording)
    if recording.optodes is None or np.isnan(usual):
        return replace(recording, optodes=None, spacing=stated if np.isnan(usual) else usual)
    low, high = (0.005, 0.1) if facts.as_stored else _USUAL_DISTANCE
    credible = low <= usual < high
    if facts.distance and (recording.probes or not credible):  # Hitachi's grid has no scale
        return replace(recording, optodes=recording.optodes * stated / usual)
    if credible:
        return recording
    factor = 10 ** np.ceil(np.log10(_USUAL_DISTANCE[0] / usual))
    return _noted(
        replace(recording, optodes=recording.optodes * factor),
        "The unit of the optodes' positions is missing or wrong, and they were taken to be "
        f"{1000 * usual * factor:.0f} mm apart; set distance if they were not",
    )
