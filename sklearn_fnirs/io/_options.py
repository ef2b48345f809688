"""How a study's files are read and its signals prepared."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from sklearn_fnirs._utils.validation import check_number, check_option
from sklearn_fnirs.io._formats.events import read_events
from sklearn_fnirs.io._recording import Event, Facts, listing, pair_of
from sklearn_fnirs.io._signals.marks import check_marks
from sklearn_fnirs.preprocessing._time import check_baseline, check_window

_NEED_RECORDINGS = {"preset", "marks", "motion_correction", "reject_movement", "min_coupling"}
_NEED_RECORDINGS |= {"ppf", "short_channels", "distance", "events"}
_RANGES = {
    **{"lowpass": (0, 1e4), "highpass": (0, 1e4), "reject_amplitude": (0, 1e30)},
    **{"min_coupling": (0, 1), "distance": (5, 100), "sfreq": (1e-3, 1e5)},
}


@dataclass(frozen=True)
class Preprocessing:
    """Options of :func:`load_study`. Times are in seconds from the onset of a block.

    Parameters
    ----------
    preset : {"auto", "block", "event", "rest"}, default="auto"
        ``"block"``: each block and its recovery, less a line through the means of the 10 s before
        it and the last 10 s of the rest after it. ``"event"``: 0.7 Hz low-pass, 18 s epochs, less
        the mean of the 3 s before. ``"rest"``: continuous signals from 0.01 to 0.1 Hz, with motion
        repaired; it also declares ready-made arrays to be continuous. ``"auto"`` chooses from the
        timing of the events.
    window : (float, float), optional
        Start and end of the epoch, in place of the preset's.
    baseline : sequence of (float, float), optional
        In place of the preset's: one window subtracts its mean, two a line, none nothing.
    conditions : sequence of str, optional
        The conditions to keep. By default, all.
    chromophore : {"hbo", "hbr", "hbt", "both"}, optional
        By default HbO, or the only one recorded. ``"both"`` is HbO and HbR.
    marks : {"auto", "onsets", "pairs", "stop:CODES"}, default="auto"
        Whether each mark is an onset, two marks of one code open and close a block, or the codes
        named as in ``"stop:2,4"`` end the block before them.
    lowpass : float, optional
        The highest frequency to keep, in Hz, in place of the preset's; 0 turns the filter off.
    mean_correction : bool, optional
        Subtract each time course's own mean, last. By default only with ``paper``.
    motion_correction : bool, default=False
        Apply MNE's temporal derivative distribution repair.
    reject_amplitude : float, optional
        Reject a block whose peak-to-peak amplitude exceeds this in a good channel, in µM (or
        the file's own unit, if it states none).
    reject_movement : bool, default=False
        Reject blocks in which the device marked a movement.
    min_coupling : float, optional
        Mark a channel as bad if its scalp coupling index is below this; 0 keeps all. Needs raw
        light. By default a channel is bad if it is loud and lacks the pulse that others show.
    ppf : float, default=6.0
        Partial path length factor, for the Beer-Lambert law and for Hitachi's mM·mm.
    highpass : float, optional
        The lowest frequency to keep, in Hz, in place of the preset's; 0 turns the filter off.
    short_channels : {"regress", "drop"}, optional
        Whether the scalp signal in short channels is regressed out of the others. By default it
        is, if every recording has short channels. They are never features.
    exclude_channels : sequence of str, optional
        Channels to leave out for everybody, such as ``"S1_D2"`` or ``"S1_D2 hbr"``.
    paper : bool, default=False
        Take the defaults from Hahn et al. (2013): the first 30 s of a block, mean correction,
        and no cleaning by short channels or by the coupling index.
    distance : float, optional
        The distance from source to detector in mm, for files without positions.
    sfreq : float, optional
        The sampling rate in Hz, for files without times.
    unit : str, optional
        The unit of haemoglobin, for files that state none.
    events : path, optional
        A table of events with the columns ``onset``, ``duration`` and ``trial_type``, for files
        without marks. It is read at once, and its rows are kept in place of the path.
    session : sequence of str, optional
        The visits to use.
    change : (str, str), optional
        Two visits, to use the second less the first.
    features : sequence of str, optional
        Patterns such as ``"beta_*"`` for the columns of a spreadsheet that are its features.
    """

    preset: str = "auto"
    window: tuple[float, float] | None = None
    baseline: Sequence[tuple[float, float]] | None = None
    conditions: Sequence[str] | None = None
    chromophore: str | None = None
    marks: str = "auto"
    lowpass: float | None = None
    mean_correction: bool | None = None
    motion_correction: bool = False
    reject_amplitude: float | None = None
    reject_movement: bool = False
    min_coupling: float | None = None
    ppf: float = 6.0
    highpass: float | None = None
    short_channels: str | None = None
    exclude_channels: Sequence[str] | None = None
    paper: bool = False
    distance: float | None = None
    sfreq: float | None = None
    unit: str | None = None
    events: Any = None
    session: Sequence[str] | None = None
    change: tuple[str, str] | None = None
    features: Sequence[str] | None = None

    def __post_init__(self) -> None:
        check_option("preset", self.preset, ["auto", "block", "event", "rest"])
        check_option("chromophore", self.chromophore, [None, "hbo", "hbr", "hbt", "both"])
        check_option("short_channels", self.short_channels, [None, "regress", "drop"])
        check_marks(self.marks)
        check_option("mean_correction", self.mean_correction, [None, False, True])
        for name in ("motion_correction", "reject_movement", "paper"):
            check_option(name, getattr(self, name), [False, True])
        check_number("ppf", self.ppf, 1e-3)
        for name, limits in _RANGES.items():
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), *limits)
        # One spelling for each value, so that options compare equal after a trip through JSON.
        for name, spell in _SPELLINGS.items():
            if getattr(self, name) is not None:
                object.__setattr__(self, name, spell(name, getattr(self, name)))
        if self.lowpass and (self.highpass or 0) >= self.lowpass:
            raise ValueError(
                f"highpass ({self.highpass:g} Hz) must be below lowpass ({self.lowpass:g} Hz): "
                "the frequencies between them are kept."
            )
        if self.session and self.change:
            raise ValueError("Set session or change, not both: change names its own two visits.")
        if self.preset == "rest" and (self.baseline or self.paper or self.reject_amplitude):
            raise ValueError(
                "baseline, reject_amplitude and paper are for the blocks of a task. Leave them "
                "out with the rest preset."
            )

    @property
    def facts(self) -> Facts:
        """What the readers need to know of these options."""
        conditions = tuple(self.conditions or ())
        return Facts(self.distance, self.sfreq, self.unit, self.events or (), conditions)

    def changed(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        defaults = asdict(Preprocessing())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}

    def with_defaults(self, **defaults: Any) -> "Preprocessing":
        """Return the options with these values for those that were left open."""
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})

    def for_prepared(self, data: str) -> "Preprocessing":
        """Return the options for ``data`` that are already cut, or refuse those without effect."""
        idle = {k for k, v in self.changed().items() if v and (k, v) != ("preset", "rest")}
        if idle := idle & _NEED_RECORDINGS:
            raise ValueError(
                f"{min(idle)} needs continuous recordings, and these are {data}. Leave it out; "
                "window, baseline, lowpass and highpass do apply."
            )
        return self.with_defaults(baseline=(), mean_correction=self.paper)

    def excludes(self, channel: str) -> bool:
        """Whether ``exclude_channels`` names a channel, or its source and detector."""
        return any(_means(name, channel) for name in self.exclude_channels or ())

    def kept_channels(self, channels: Sequence[str]) -> list[str]:
        """Return the channels that are not excluded. A name that matches none is a mistake."""
        for name in self.exclude_channels or ():
            if not any(_means(name, channel) for channel in channels):
                raise ValueError(
                    f"There is no channel {name!r} to exclude. The channels are: "
                    f"{listing(channels)}."
                )
        if not (kept := [channel for channel in channels if not self.excludes(channel)]):
            raise ValueError("exclude_channels leaves no channel.")
        return kept


def _means(name: str, channel: str) -> bool:
    return name.casefold() in (channel.casefold(), pair_of(channel).casefold())


def _names(_: str, value: Any) -> tuple[str, ...] | None:
    return (
        tuple(dict.fromkeys(map(str, [value] if isinstance(value, str | int) else value))) or None
    )


def _two_visits(name: str, value: Any) -> tuple[str, ...]:
    visits = _names(name, value.split(":") if isinstance(value, str) else value) or ()
    if len(visits) != 2 or not all(visits):
        raise ValueError(f"{name} takes two different visits, as in 'pre:post'; got {value!r}.")
    return visits


def _events(_: str, value: Any) -> tuple[Event, ...]:
    rows = read_events(Path(value).expanduser()) if isinstance(value, str | Path) else value
    return tuple(Event(float(onset), float(duration), str(name)) for onset, duration, name in rows)


_SPELLINGS: dict[str, Callable[[str, Any], Any]] = {
    "window": check_window,
    "baseline": check_baseline,
    "change": _two_visits,
    **dict.fromkeys(["conditions", "exclude_channels", "session", "features"], _names),
    "events": _events,
}
