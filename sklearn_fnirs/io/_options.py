"""How continuous recordings become epochs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sklearn_fnirs._utils.validation import check_number, check_option
from sklearn_fnirs.io._signals.marks import check_marks
from sklearn_fnirs.preprocessing._time import check_baseline, check_window


@dataclass(frozen=True)
class Preprocessing:
    """Options of :func:`load_study`. Times are in seconds from the onset of a block.

    Parameters
    ----------
    preset : {"auto", "block", "event"}, default="auto"
        ``"block"``: 30 s epochs, less a line through the means of the 10 s before the block and
        the last 10 s of the rest after it. ``"event"``: 0.7 Hz low-pass, 18 s epochs, less the
        mean of the 3 s before. ``"auto"`` chooses from the timing of the events.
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
        Cut-off in Hz, in place of the preset's; 0 turns the filter off.
    mean_correction : bool, optional
        Subtract each time course's own mean, last. By default yes for recordings and block
        averages, and no for epochs files and ``.npz``, which count as preprocessed.
    motion_correction : bool, default=False
        Apply MNE's temporal derivative distribution repair.
    reject_amplitude : float, optional
        Reject a block whose peak-to-peak amplitude exceeds this in a good channel, in µM (or
        the file's own unit, if it states none).
    reject_movement : bool, default=False
        Reject blocks in which the device marked a movement.
    min_coupling : float, optional
        Mark a channel as bad if its scalp coupling index is below this. Needs raw light.
    ppf : float, default=6.0
        Partial path length factor, for the Beer-Lambert law and for Hitachi's mM·mm.
    session : sequence of str, optional
        The visit to use, where subjects have several. Several names are pooled, like runs.
    change : (str, str) or "FIRST:SECOND", optional
        Use each subject's second visit less the first.
    features : sequence of str, optional
        The source is a spreadsheet, and its features are the columns that match these patterns,
        such as ``"beta_*"``.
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
    session: Sequence[str] | None = None
    change: Sequence[str] | None = None
    features: Sequence[str] | None = None

    def __post_init__(self) -> None:
        check_option("preset", self.preset, ["auto", "block", "event"])
        check_option("chromophore", self.chromophore, [None, "hbo", "hbr", "hbt", "both"])
        check_marks(self.marks)
        check_option("mean_correction", self.mean_correction, [None, False, True])
        check_option("motion_correction", self.motion_correction, [False, True])
        check_option("reject_movement", self.reject_movement, [False, True])
        check_number("ppf", self.ppf, 1e-3)
        for name, high in {"lowpass": 1e4, "reject_amplitude": 1e30, "min_coupling": 1}.items():
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0, high)
        # One spelling for each value, so that options compare equal after a trip through JSON.
        if self.window is not None:
            object.__setattr__(self, "window", check_window("window", self.window))
        if self.baseline is not None:
            object.__setattr__(self, "baseline", check_baseline("baseline", self.baseline))
        if isinstance(self.change, str):
            object.__setattr__(self, "change", self.change.split(":"))
        for name in ("conditions", "session", "change", "features"):
            if (given := getattr(self, name)) is not None:
                names = [given] if isinstance(given, str | int) else given
                object.__setattr__(self, name, tuple(dict.fromkeys(map(str, names))) or None)
        if self.change and (len(self.change) != 2 or self.session):
            raise ValueError(
                "change needs two different visits, as in pre:post, and takes the place of session."
            )

    def changed(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        defaults = asdict(Preprocessing())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}

    def require_no_continuous_step(self, data: str) -> None:
        """Refuse the options that would be without effect on ``data`` that are already cut."""
        usable = {"window", "baseline", "conditions", "chromophore", "lowpass", "mean_correction"}
        usable |= {"reject_amplitude", "session", "change"}
        if idle := sorted(self.changed().keys() - usable):
            raise ValueError(
                f"{idle[0]} needs continuous recordings, and these are {data}. Leave it out; "
                "window, baseline and lowpass do apply."
            )
