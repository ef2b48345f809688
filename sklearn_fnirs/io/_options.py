"""How continuous recordings become epochs."""

from collections.abc import Sequence
from dataclasses import dataclass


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
    marks : {"auto", "onsets", "pairs"}, default="auto"
        Whether each mark is an onset, or two marks of one code open and close a block.
    lowpass : float, optional
        Cut-off in Hz, in place of the preset's; 0 turns the filter off.
    mean_correction : bool, optional
        Subtract each time course's own mean, last. By default yes for recordings and block
        averages, and no for epochs files and ``.npz``, which count as preprocessed.
    motion_correction : bool, default=False
        Apply MNE's temporal derivative distribution repair.
    reject_amplitude : float, optional
        Reject a block whose peak-to-peak amplitude exceeds this in a good channel, in the units
        of the study (µM, or mM·mm for Hitachi's haemoglobin exports).
    reject_movement : bool, default=False
        Reject blocks in which the device marked a movement.
    ppf : float, default=6.0
        Partial path length factor of the Beer-Lambert law.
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
    ppf: float = 6.0
