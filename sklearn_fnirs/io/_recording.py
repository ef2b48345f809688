"""One run of one subject, whichever file it came from. It has no field for a name or a date."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats

CHROMOPHORES = ("hbo", "hbr", "hbt")
MICROMOLAR, UNSTATED = "µM", "unstated"
SHORTEST_BLOCK = 10.0  # seconds; shorter durations are trials, or a program's placeholder
_A_DATE = 1e8  # seconds; a time beyond this counts from 1970


class Event(NamedTuple):
    """A mark or a block, in seconds from the first sample."""

    onset: float
    duration: float  # 0 if the file does not say
    name: str


class Timing(NamedTuple):
    """The protocol that was typed into the device, in seconds; 0 where the header is silent."""

    task: dict[str, float]  # the length of a block, by the name of its mark
    before: float  # the baseline that ends at the block's start
    recovery: float  # from the block's end to the second baseline
    after: float  # the second baseline


@dataclass(frozen=True)
class Facts:
    """What the user says about files that do not say it themselves."""

    distance: float | None = None  # between source and detector, in mm
    sfreq: float | None = None
    unit: str | None = None
    events: tuple[Event, ...] = ()
    conditions: tuple[str, ...] = ()  # they show which column of an events table holds the names
    as_stored: bool = False  # optode numbers, durations and names are taken literally


NO_FACTS = Facts()


@dataclass(frozen=True, eq=False)
class Recording:
    """Signals on a regular time axis."""

    path: Path
    data: Floats  # (n_channels, n_times)
    sfreq: float
    names: list[str]  # "S1_D1 hbo" or "S1_D1 760", as in MNE
    unit: str  # "intensity", "optical density", "mM·mm", MICROMOLAR or UNSTATED
    optodes: Floats | None = None  # (n_channels, source and detector, xyz), metres
    bads: frozenset[str] = frozenset()
    spacing: float = np.nan  # metres from source to detector, where there are no positions
    short: frozenset[str] = frozenset()  # the optode pairs that see only the scalp
    events: tuple[Event, ...] = ()
    marks_pair_up: bool = False  # the device says that marks open and close blocks
    timing: Timing | None = None
    movements: tuple[Event, ...] = ()
    filters: dict[str, Any] = field(default_factory=dict)
    aliases: tuple[dict[str, str], ...] = ()  # other names of the optode pairs, as "tx1_rx2"
    probes: tuple[str, ...] = ()  # Hitachi's, whose channel names do not tell them apart
    start: float = 0.0  # the file's time of the first sample
    condition: str | None = None  # set if this is one epoch or block average, with 0 s its onset
    ignored_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise ValueError(f"{self.path}: the channel {twice} occurs twice. Keep one.")
        if not 1e-3 <= self.sfreq <= 1e5:
            raise ValueError(f"{self.path}: a sampling rate of {self.sfreq:g} Hz is not credible.")
        if not all(abs(event.onset) < 1e10 and event.duration < 1e10 for event in self.events):
            raise ValueError(f"{self.path}: the times of its events are not credible as seconds.")

    def under(self, task: str) -> "Recording":
        """Return the recording with its conditions renamed to ``task/condition``."""
        events = tuple(event._replace(name=f"{task}/{event.name}") for event in self.events)
        condition = None if self.condition is None else f"{task}/{self.condition}"
        timing = self.timing and self.timing._replace(
            task={f"{task}/{name}": seconds for name, seconds in self.timing.task.items()}
        )
        return replace(self, events=events, condition=condition, timing=timing)

    @property
    def is_light(self) -> bool:
        """Whether the Beer-Lambert law is still to be applied."""
        return self.unit in ("intensity", "optical density")

    @property
    def duration(self) -> float:
        """The length in seconds."""
        return self.data.shape[1] / self.sfreq

    @property
    def distances(self) -> Floats:
        """How far each channel's source is from its detector, in metres; NaN if unknown."""
        if self.optodes is None:
            return np.full(len(self.names), self.spacing)
        return np.linalg.norm(self.optodes[:, 0] - self.optodes[:, 1], axis=1)

    @property
    def short_pairs(self) -> list[str]:
        """The optode pairs that see only the scalp, in the order of the channels."""
        return [pair for pair in dict.fromkeys(map(pair_of, self.names)) if pair in self.short]


def listing(items: Collection[Any], limit: int = 12) -> str:
    """Return the first few items as text."""
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(str(item) or "(unnamed)" for item in list(items)[:limit]) + more or "none"


def refuse(problems: list[str]) -> None:
    """Raise one error that states every problem, if there is any."""
    if len(problems) > 1:
        raise ValueError("\n- ".join([f"The study has {len(problems)} problems:", *problems]))
    if problems:
        raise ValueError(problems[0])


def pair_of(name: str) -> str:
    """Return the source and detector of a channel: ``S1_D1`` for ``S1_D1 hbo``."""
    return name.rpartition(" ")[0] or name


def kind_of(name: str) -> str:
    """Return the chromophore or wavelength of a channel."""
    return name.rpartition(" ")[2]


def spans(flags: NDArray[np.bool_], sfreq: float, name: str) -> tuple[Event, ...]:
    """Return one event for each stretch of flagged samples."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2) / sfreq
    return tuple(Event(start, stop - start, name) for start, stop in edges.tolist())


def marks_in(codes: Sequence[str], seconds: Floats) -> list[Event]:
    """Return an event where a column of codes takes a new value; it lasts while that is held."""
    events, at = [], 0
    for code, held in groupby(codes):
        stop = at + len(list(held))
        if code:
            end = seconds[stop] if stop < len(seconds) else 2 * seconds[-1] - seconds[-2]
            duration = round(float(end - seconds[at]), 9) if stop > at + 1 else 0.0
            events.append(Event(float(seconds[at] - seconds[0]), duration, code))
        at = stop
    return events


def from_first_sample(events: Iterable[Event], start: float) -> tuple[Event, ...]:
    """Return events that were timed on the file's own axis, which begins at ``start``."""
    events = sorted(events)
    if start > _A_DATE and events and events[-1].onset < _A_DATE:
        return tuple(events)  # only the samples carry the date
    return tuple(event._replace(onset=event.onset - start) for event in events)


def regular_axis(times: Floats, data: Floats, path: Path) -> tuple[Floats, float]:
    """Return evenly sampled data and its rate. Jitter is interpolated, and gaps become NaN."""
    disorder = ValueError(f"{path}: its times do not increase from one sample to the next.")
    if not (np.abs(times) < 1e12).all() or not (moves := (steps := np.diff(times)) > 1e-9).any():
        raise disorder
    period = (times[-1] - times[0]) / len(steps)
    # Times that were rounded to less than the sampling period repeat, and are off by that much.
    slack = period / 4 if moves.all() else steps[moves].min()
    if (steps >= 0).all() and np.abs(
        times - np.linspace(times[0], times[-1], len(times))
    ).max() <= slack:
        return data, float(f"{1 / period:.10g}")
    if not moves.all():
        raise disorder
    period = float(np.median(steps))
    if (times[-1] - times[0]) / period > 10 * len(times):
        raise ValueError(f"{path}: its times are mostly gaps. Export each run as its own file.")
    grid = np.arange(times[0], times[-1] + period / 2, period)
    even = np.array([np.interp(grid, times, row) for row in data])
    before = np.clip(np.searchsorted(times, grid, side="right") - 1, 0, len(steps) - 1)
    distance = np.minimum(grid - times[before], times[before + 1] - grid)
    even[:, (steps[before] > max(1.0, 3 * period)) & (distance > period / 2)] = np.nan
    return even, float(f"{1 / period:.10g}")
