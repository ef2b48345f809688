"""Simulations of the two experiments of Hahn et al. (2013)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from sklearn_fnirs._utils.layouts import channel_positions
from sklearn_fnirs._utils.validation import Floats, check_number, check_option
from sklearn_fnirs.datasets._signals import blob, make_generator, noise, response, smooth_field

SFREQ = 10.0
BLOCK_SECONDS = 30.0
NBACK_PROBES = ("3x5", "3x5")
NBACK_LOADS = {"1-back": 0.6, "2-back": 1.0}
NBACK_INFORMATIVE = (7, 11, 12, 16, 27, 31, 32, 36)  # four neighbours on each probe
_CONTRAST_GAINS = {"0%": 0.0, "8%": 0.4, "40%": 0.75, "97%": 1.0}
_VISUAL_CORTEX = (14, 15, 16, 25, 26, 35, 36, 37)


@dataclass(frozen=True)
class NbackCohort:
    """What differs between the subjects of the n-back experiment."""

    labels: Any
    amplitude: Floats  # (n_subjects, n_channels), µM
    deficit: Floats  # the same shape: activity that is lost in the course of a block
    delay: Floats
    noise_level: Floats

    @classmethod
    def draw(
        cls, rng: np.random.Generator, n_patients: int, n_controls: int, effect_size: float
    ) -> "NbackCohort":
        labels = draw_labels(n_patients, n_controls, effect_size)
        n, positions = len(labels), channel_positions(NBACK_PROBES)
        pattern = 0.15 + 0.35 * (blob(positions, 11, 0.035) + blob(positions, 32, 0.035))
        amplitude = pattern * rng.normal(1, 0.12, (n, 1)) + 0.07 * smooth_field(rng, n, positions)
        # One trait drives all informative channels, and the groups overlap in it. So each channel
        # is useful alone, while together they are still far from perfect.
        trait = rng.standard_normal(n) + 1.85 * effect_size * (labels == "patient")
        deficit = 0.13 * np.outer(trait, np.isin(np.arange(len(positions)), NBACK_INFORMATIVE))
        deficit += rng.normal(0, 0.08, deficit.shape)
        return cls(labels, amplitude, deficit, rng.normal(0, 0.7, n), rng.lognormal(0, 0.2, n))

    def activity(self, subject: int, times: Floats, condition: str) -> Floats:
        """Return one subject's noise-free response to a block at 0 s."""
        delay = self.delay[subject : subject + 1]
        whole = response(times, BLOCK_SECONDS, delay)
        late = response(times - 6, BLOCK_SECONDS - 6, delay)
        return NBACK_LOADS[condition] * (
            self.amplitude[subject, :, None] * whole - self.deficit[subject, :, None] * late
        )


def draw_labels(n_patients: int, n_controls: int, effect_size: float) -> Any:
    """Check the arguments that every simulated cohort takes, and return its labels."""
    check_number("n_patients", n_patients, 0, integer=True)
    check_number("n_controls", n_controls, 0 if n_patients else 1, integer=True)
    check_number("effect_size", effect_size, 0)
    return np.repeat(["patient", "control"], [n_patients, n_controls])


def subject_names(n_subjects: int) -> Any:
    """Return ``sub-01``, ``sub-02``..., padded so that they sort."""
    width = max(2, len(str(n_subjects)))
    return np.array([f"sub-{number + 1:0{width}}" for number in range(n_subjects)])


def make_nback(
    n_patients: int = 40,
    n_controls: int = 40,
    *,
    condition: str = "2-back",
    effect_size: float = 1.0,
    random_state: Any = None,
) -> Bunch:
    """Simulate block averages of patients and controls in an n-back task.

    Two 3x5 probes record HbO at 10 Hz during 30 s blocks. In eight channels, patients sustain
    their response less well. Every seed draws new subjects from the same population, so a model
    fitted on one draw applies to another.

    Parameters
    ----------
    n_patients, n_controls : int, default=40
        Size of each group.
    condition : {"2-back", "1-back"}, default="2-back"
        The 1-back response is weaker, and so is the difference between the groups. With the same
        seed, both conditions come from the same subjects.
    effect_size : float, default=1.0
        Multiplies the difference between the groups. At 0 the labels carry no information.
    random_state : int, RandomState instance or None, default=None
        Seed.

    Returns
    -------
    sklearn.utils.Bunch
        ``X`` (n_subjects, 44, 300) in µM, not mean-corrected; ``y`` (``"patient"`` or
        ``"control"``); ``groups``; ``sfreq``; ``tmin``; ``ch_names``; ``positions`` (44, 2) in
        metres; ``informative``, the indices of the channels that differ between the groups.
    """
    check_option("condition", condition, NBACK_LOADS)
    rng = make_generator(random_state)
    cohort = NbackCohort.draw(rng, n_patients, n_controls, effect_size)
    times = np.arange(BLOCK_SECONDS * SFREQ) / SFREQ
    rng = rng.spawn(len(NBACK_LOADS))[list(NBACK_LOADS).index(condition)]
    X = noise(rng, cohort.noise_level / np.sqrt(3), 44, times)  # the mean of three blocks
    for subject, epoch in enumerate(X):
        epoch += cohort.activity(subject, times, condition)
    return bunch(X, cohort.labels, subject_names(len(X)), NBACK_PROBES, NBACK_INFORMATIVE)


def make_checkerboard(
    n_subjects: int = 14,
    *,
    contrasts: Sequence[str] = ("8%", "97%"),
    effect_size: float = 1.0,
    random_state: Any = None,
) -> Bunch:
    """Simulate trial averages of subjects who watch checkerboards of several contrasts.

    One 3x11 probe records HbO at 10 Hz for 18 s after a 2 s stimulus. The response grows with
    contrast in the eight central channels, over the primary visual cortex.

    Parameters
    ----------
    n_subjects : int, default=14
        Every subject gives one sample per contrast.
    contrasts : sequence of {"0%", "8%", "40%", "97%"}, default=("8%", "97%")
        The conditions, which are the labels.
    effect_size : float, default=1.0
        Multiplies the part of the response that depends on contrast. At 0 the labels carry no
        information.
    random_state : int, RandomState instance or None, default=None
        Seed. Every seed draws from the same population.

    Returns
    -------
    sklearn.utils.Bunch
        The fields of :func:`make_nback`, with ``X`` (n_subjects * len(contrasts), 52, 180).
    """
    check_number("n_subjects", n_subjects, 1, integer=True)
    check_number("effect_size", effect_size, 0)
    if isinstance(contrasts, str) or not 0 < len(contrasts) == len(set(contrasts)):
        raise ValueError(f"contrasts must be a list of different contrasts, got {contrasts!r}.")
    for contrast in contrasts:
        check_option("contrasts", contrast, _CONTRAST_GAINS)
    rng = make_generator(random_state)
    positions, times = channel_positions(["3x11"]), np.arange(18 * SFREQ) / SFREQ
    subject = np.repeat(np.arange(n_subjects), len(contrasts))
    y = np.tile(contrasts, n_subjects)
    gain = effect_size * np.array([_CONTRAST_GAINS[contrast] for contrast in y])
    tuned = np.isin(np.arange(52), _VISUAL_CORTEX) * rng.normal(0.45, 0.08, (n_subjects, 1))
    untuned = 0.1 * blob(positions, 15, 0.06) + 0.05 * smooth_field(rng, n_subjects, positions)
    amplitude = gain[:, None] * tuned[subject] + untuned[subject]
    shape = response(times, 2.0, rng.normal(0, 0.6, n_subjects))[subject]
    X = noise(rng, 0.4 * rng.lognormal(0, 0.2, n_subjects)[subject], 52, times)
    X += amplitude[:, :, None] * shape[:, None]
    return bunch(X, y, subject_names(n_subjects)[subject], ["3x11"], _VISUAL_CORTEX)


def bunch(
    X: Floats,
    y: Any,
    groups: Any,
    probes: Sequence[str],
    informative: Sequence[int],
    sfreq: float = SFREQ,
    tmin: float = 0.0,
) -> Bunch:
    """Return the fields that every simulation of fNIRS has."""
    return Bunch(
        X=X,
        y=y,
        groups=groups,
        sfreq=sfreq,
        tmin=tmin,
        ch_names=[f"CH{number + 1}" for number in range(X.shape[1])],
        positions=channel_positions(probes),
        informative=np.array(informative),
    )
