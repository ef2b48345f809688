"""Which marks start a block, and which end one."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._recording import SHORTEST_BLOCK, Event, Recording, listing

_STOP = "stop:"
_MAY_BE_A_STOP = re.compile(r"^\D?[ \d.]+$|(?i:(?<![a-z])(stop|ende?|off(set)?)(?![a-z]))|End$")


def check_marks(marks: object) -> None:
    """Refuse a value that the option ``marks`` does not take."""
    if not re.fullmatch(rf"auto|onsets|pairs|{_STOP}.+", str(marks)):
        raise ValueError(
            "marks must be 'auto', 'onsets', 'pairs', or the codes that end a block, as in "
            f"'stop:2,4'; got {marks!r}."
        )


def blocks_of(recording: Recording, marks: str, paired: bool) -> tuple[Event, ...]:
    """Return the events. ``paired`` says what ``"auto"`` does where the device announces pairs."""
    if recording.condition is not None:
        return (Event(-recording.start, 0.0, recording.condition),)
    if marks.startswith(_STOP):
        return _end_at_stops(recording, [code.strip() for code in marks[len(_STOP) :].split(",")])
    if marks == "pairs" or (marks == "auto" and paired and recording.marks_pair_up):
        return _pair_marks(recording.events, recording.path)
    return recording.events


def mostly_paired(runs: Sequence[Recording]) -> bool:
    """Whether the marks pair up in at least half of the runs whose device announces pairs."""
    votes = [not _unpaired_mark(run.events) for run in runs if run.marks_pair_up]
    return 2 * sum(votes) >= len(votes)


def refuse_possible_stops(runs: Sequence[Recording], conditions: Collection[str]) -> None:
    """Ask whether every second mark ends a block, unless its code is among ``conditions``."""
    codes, count = Counter(map(_every_second_code, runs)).most_common(1)[0]
    enough = 2 / 3 * len(runs)  # a counterbalanced order puts each code second in half of the runs
    if codes and count > enough and not codes & set(map(_code, conditions)):
        seen, rule = f"has the code {' or '.join(sorted(codes))}", _STOP + ",".join(sorted(codes))
    elif sum(map(_comes_in_twos, runs)) > enough:
        seen, rule = "repeats the code before it", "pairs"
    elif len(runs) > 1 and sum(map(_is_one_pair, runs)) > enough:  # one run may just be cut off
        seen, rule = "repeats the only other one", "pairs"
    else:
        return
    raise ValueError(
        f"Every second mark {seen}. If it ends a block, set marks to {rule!r} (--marks {rule}). "
        "If it starts one, set marks to 'onsets'."
    )


def _code(name: str) -> str:
    """Return an event's name without the task that was put before it."""
    return name.rpartition("/")[2]


def _is_mark(event: Event) -> bool:
    return event.duration <= SHORTEST_BLOCK  # NIRx's SNIRF files may give each trigger that long


def _every_second_code(run: Recording) -> frozenset[str]:
    """Return the codes that alternate with the others as stop marks would."""
    marks = [event._replace(name=_code(event.name)) for event in run.events if _is_mark(event)]
    counts = Counter(mark.name for mark in marks)
    repeated = [mark for mark in marks if counts[mark.name] > 1]
    # Signals for the start and end of the experiment, or for a first rest, may surround the blocks.
    for own in (marks, repeated, marks[1:] if len(marks) > 3 else []):
        names, gaps = [mark.name for mark in own], np.diff([mark.onset for mark in own])
        starts, stops = set(names[::2]), frozenset(names[1::2])
        one_stop_each = len({*zip(names[::2], names[1::2], strict=False)}) == len(starts)
        if not stops or len(own) == 3 or starts & stops or not one_stop_each:
            continue
        called_events = run.probes and not run.marks_pair_up
        if called_events and len(counts) == 2 and len(own) > 2 and _alike(gaps, 0.2):
            break  # Hitachi calls them events, and their timing agrees
        are_blocks = _alike(gaps[::2]) or gaps[::2].min() >= SHORTEST_BLOCK
        if are_blocks and all(map(_MAY_BE_A_STOP.search, stops)):
            return stops
    return frozenset()


def _alike(seconds: Floats, tolerance: float = 0.1) -> bool:
    return bool(np.allclose(seconds, np.median(seconds), rtol=tolerance))


def _comes_in_twos(run: Recording) -> bool:
    """Whether order or timing suggest pairs of one code, which the device does not announce."""
    marks = _block_marks(run.events)
    if run.marks_pair_up or len(marks) < 4 or _unpaired_mark(run.events):
        return False
    gaps = np.diff([mark.onset for mark in marks])
    lengths, rests = gaps[::2], gaps[1::2]
    alternating = all(one.name != other.name for one, other in pairwise(marks[::2]))
    return _alike(lengths) and (alternating or not np.isclose(rests, lengths[0], rtol=0.2).any())


def _is_one_pair(run: Recording) -> bool:
    """Whether there are just two marks, which may be the start and end of a single block."""
    if run.marks_pair_up or len(run.events) != 2:
        return False
    one, other = run.events
    return one[1:] == other[1:] == (0, one.name) and other.onset - one.onset >= SHORTEST_BLOCK


def _end_at_stops(recording: Recording, codes: list[str]) -> tuple[Event, ...]:
    """Return the other events, of which each that a stop mark follows lasts until then."""
    stops = [event.onset for event in recording.events if _code(event.name) in codes]
    starts = [event for event in recording.events if _code(event.name) not in codes]
    if not stops or not starts:
        found = sorted({_code(event.name) for event in recording.events})
        raise ValueError(
            f"{recording.path}: blocks should start with one code and end with {listing(codes)}, "
            f"but its marks are: {listing(found)}."
        )
    blocks = []
    for start, limit in zip(starts, [*(each.onset for each in starts[1:]), np.inf], strict=True):
        ends = [round(stop - start.onset, 9) for stop in stops if start.onset < stop <= limit]
        blocks.append(start._replace(duration=ends[0]) if ends else start)
    return tuple(blocks)


def _block_marks(events: tuple[Event, ...]) -> tuple[Event, ...]:
    """Return the marks that should pair up."""
    marks = [event for event in events if _is_mark(event)]
    counts = Counter(mark.name for mark in marks)
    # Where every block is repeated, a code that occurs once is a signal, not half of a block.
    if min((count for count in counts.values() if count > 1), default=0) >= 4:
        marks = [mark for mark in marks if counts[mark.name] > 1]
    return tuple(marks)


def _unpaired_mark(events: tuple[Event, ...]) -> Event | None:
    """Return the first mark that the next one does not close."""
    events = _block_marks(events)
    for index in range(0, len(events), 2):
        if index + 1 == len(events) or events[index].name != events[index + 1].name:
            return events[index]
    return None


def _pair_marks(events: tuple[Event, ...], path: Path) -> tuple[Event, ...]:
    """Return the events, with a block in place of each pair of marks."""
    if mark := _unpaired_mark(events):
        raise ValueError(
            f"{path}: mark {mark.name} at {mark.onset:g} s opens a block that no mark closes. "
            "Restore the missing mark. If every mark is an onset, set marks to 'onsets'; if "
            "another code ends the blocks, to 'stop:CODE'."
        )
    marks = _block_marks(events)
    blocks = [
        Event(start.onset, round(stop.onset - start.onset, 9), start.name)
        for start, stop in zip(marks[::2], marks[1::2], strict=True)
    ]
    return tuple(sorted(blocks + list(set(events) - set(marks))))
