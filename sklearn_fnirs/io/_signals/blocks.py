"""Where in a recording each block and its baseline lie. Only the events are looked at."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recording import SHORTEST_BLOCK, Event, Recording
from sklearn_fnirs.preprocessing._time import Window

PRESETS = {
    "block": Preprocessing("block", window=(0, 30), lowpass=0.0),  # its baseline follows the rest
    "event": Preprocessing("event", window=(0, 18), lowpass=0.7, baseline=[(-3, 0)]),
}
_BASELINE, _USUAL_BLOCK, _LONGEST_REST = 10.0, 30.0, 60.0
_SLACK = 1.0  # marks set by hand, or by a busy computer, come a little early or late
_REST = re.compile(r"(.*/)?(rest(ing)?|baseline|fixation|pause|isi|iti)([ _-].*|\d*)", re.I)


class Block(NamedTuple):
    """One block or trial. ``rejected`` says why it is not used."""

    condition: str
    onset: float
    duration: float
    baseline: Sequence[Window]
    rejected: str | None


def is_rest(name: str) -> bool:
    """Whether an event's name says that it marks the rest between blocks."""
    return bool(_REST.fullmatch(name))


def _tasks(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if not is_rest(event.name)] or list(events)


def infer_preset(runs: Iterable[Sequence[Event]], conditions: Sequence[str]) -> str:
    """Return ``"block"`` if the usual block leaves room for its epoch and for 10 s of rest."""
    cycles, lengths = [], []
    for events in runs:
        # Where rest is itself a condition, it cannot also be the baseline.
        tasks = list(events) if any(map(is_rest, conditions)) else _tasks(events)
        long = [event for event in tasks if event.duration >= SHORTEST_BLOCK]
        long = long if any(event.name in conditions for event in long) else []
        cycles += np.diff([event.onset for event in long or tasks]).tolist()
        lengths += [event.duration for event in long] or [_USUAL_BLOCK]
    needed = max(_USUAL_BLOCK, np.median(lengths) + _BASELINE) - _SLACK
    return "block" if not cycles or np.median(cycles) >= needed else "event"


def _end_of_rest(event: Event, tasks: Sequence[Event], recorded: float) -> float | None:
    """Return when the rest after a block ends, from its onset; None if there is too little."""
    timed = event.duration >= SHORTEST_BLOCK
    length = event.duration if timed else _USUAL_BLOCK
    for later in tasks:
        gap = later.onset - event.onset
        # Marks during the block and at its end (responses, a stop code) do not end the rest.
        starts_block = later.duration >= SHORTEST_BLOCK or (not timed and later.name == event.name)
        if gap > length + (-_SLACK if starts_block else _SLACK):
            return gap if not timed or gap >= length + _BASELINE - _SLACK else None
    # The last rest is as long as the longest before it, however long the device ran on.
    cycle = np.diff([task.onset for task in tasks]).max(initial=0)
    cycle = cycle if cycle >= length + _BASELINE - _SLACK else length + _LONGEST_REST
    stop = min(recorded - event.onset, float(cycle))
    return stop if stop >= length + _BASELINE - _SLACK else None


def place_blocks(recording: Recording, options: Preprocessing) -> list[Block]:
    """Return the blocks of the chosen conditions, with their baselines and any reason to reject."""
    assert options.window is not None and options.conditions is not None
    period, blocks, tasks = 1 / recording.sfreq, [], _tasks(recording.events)
    for event in recording.events:
        if event.name not in options.conditions:
            continue
        start = -event.onset
        stop = start + recording.duration
        baseline, rejected = options.baseline, None
        if baseline is None:
            end = _end_of_rest(event, tasks, recording.duration)
            baseline = [(-_BASELINE, 0.0), (end - _BASELINE, end)] if end else []
            rejected = None if end else "less than 10 s of rest follows"
        if options.window[0] < start - period or options.window[1] > stop + period:
            rejected = "the epoch is not all recorded"
        elif any(
            min(b, stop) - max(a, start) < max((b - a) / 2, period) - 1e-6 for a, b in baseline
        ):
            rejected = "less than half of the baseline is recorded"
        elif options.reject_movement and any(
            mark.onset - event.onset < b and mark.onset + mark.duration - event.onset > a
            for mark in recording.movements
            for a, b in [options.window, *baseline]
        ):
            rejected = "movement"
        # An epoch from a file keeps its own time axis, on which the onset is 0 s.
        onset = event.onset if recording.condition is None else 0.0
        blocks.append(Block(event.name, onset, event.duration, baseline, rejected))
    return blocks
