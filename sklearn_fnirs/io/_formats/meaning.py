"""What a file means where it says something else or nothing, whichever format it has."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np

from sklearn_fnirs.io._formats.units import haemoglobin_unit
from sklearn_fnirs.io._recording import UNSTATED, Event, Facts, Recording, pair_of

_PLACEHOLDER = 10.0  # seconds, which Homer3 and Aurora give every mark
_NOT_A_CONDITION = re.compile(r"(bad|edge)([ _-].*)?", re.IGNORECASE)  # as MNE annotates them
_USUAL_DISTANCE = (0.008, 0.08)  # metres; one factor of ten, so only one unit of length fits
_SHORT = 0.015  # metres; nearer than this, the light does not reach an adult's cortex


def interpret(recording: Recording, facts: Facts) -> Recording:
    """Return the recording with the user's facts, and without its writer's habits."""
    recording = _with_distances(recording, facts)
    if facts.unit and recording.unit == UNSTATED:
        recording = in_unit(recording, facts.unit)
    # Homer3 and FieldTrip store each stimulus table twice.
    events = sorted(set(recording.events or facts.events))
    bad = [event for event in events if _NOT_A_CONDITION.fullmatch(event.name)]
    lengths = np.nan_to_num(recording.distances)
    limit = min(0.01 if facts.as_stored else _SHORT, np.median(lengths) / 2)
    short = set(map(pair_of, compress(recording.names, (lengths > 0) & (lengths < limit))))
    return replace(
        recording,
        events=tuple(event for event in events if event not in bad),
        movements=tuple(sorted({*recording.movements, *bad})),
        short=frozenset(short if facts.as_stored else short | recording.short),
    )


def in_unit(recording: Recording, text: str) -> Recording:
    """Return haemoglobin that is known to be in this unit."""
    if (unit := haemoglobin_unit(text)) is None:
        raise ValueError(f"unit must be a concentration such as uM, M or mM*mm; got {text!r}.")
    return replace(recording, unit=unit[0], data=recording.data * unit[1])


def placeholders(events: tuple[Event, ...]) -> set[str]:
    """Return the conditions whose duration nobody has set."""
    timed = {event.name for event in events if event.duration != _PLACEHOLDER}
    return {event.name for event in events} - timed


def _with_distances(recording: Recording, facts: Facts) -> Recording:
    """Scale the positions to the stated distance, or by the power of ten that their unit is off."""
    stated = np.nan if facts.distance is None else facts.distance / 1000
    lengths = recording.distances[recording.distances > 0]
    if recording.optodes is None or not len(lengths):
        spacing = recording.spacing if facts.distance is None else stated
        return replace(recording, optodes=None, spacing=spacing)
    usual = float(np.median(lengths))
    if facts.distance is not None:
        return replace(recording, optodes=recording.optodes * stated / usual)
    if _USUAL_DISTANCE[0] <= usual < _USUAL_DISTANCE[1] or (facts.as_stored and usual >= 0.005):
        return recording
    factor = 10 ** np.ceil(np.log10(_USUAL_DISTANCE[0] / usual))
    note = (
        f"By the file's unit of length the optodes are {1000 * usual:.2g} mm apart, which was "
        f"read as {1000 * usual * factor:.2g} mm; set distance if that is wrong"
    )
    return replace(recording, optodes=recording.optodes * factor, notes=(*recording.notes, note))
