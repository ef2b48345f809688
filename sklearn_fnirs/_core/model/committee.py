"""Weigh one or more Gaussian processes by how well they predict subjects that they have not seen.

Each member votes with its latent mean over its predictive spread. The gains on these votes also
set the confidence, which the posterior alone gets wrong in both directions: too high, because the
weights were chosen to suit the labels, and too low where few of many features carry the signal.
"""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.inference.probit import pdf_and_cdf
from sklearn_fnirs._core.linalg import add_scaled, clear, dot, scale, solve, total
from sklearn_fnirs._core.model.samples import Training
from sklearn_fnirs._core.model.settings import Settings
from sklearn_fnirs._core.runtime import Floats, compiled, compiled_in_place, entry_point

# Prior variances: of the log gain that the members have in common, of each one's own around it,
# and of the shift, in units of the predictive spread.
_COMMON_VARIANCE, _OWN_VARIANCE, _SHIFT_VARIANCE = 1.0, 1.0, 1.0
_MOST_STEPS, _LONGEST_STEP, _SMALL_STEP = 8, 1.0, 0.1  # of Fisher scoring
# A study this small cannot tell a faint signal from none. So the votes keep at least this spread
# in z, which is that of an AUC of 0.55, unless they would have to be magnified beyond all reason.
_LEAST_SIGNAL, _MOST_LIFT = 0.1, 10.0
_Z_PER_SHARE = math.sqrt(math.pi / 2)  # by which z moves with the mean of the labels ±1, near zero
_NEAR_MISS, _FEW_ERRORS = 0.25, 0.25  # in units of the typical z, and of samples
# Doubt of this size over log(n) keeps probabilities about 1 / n away from 0 and 1. A small study
# needs no more than one of 150, since its latent variance already holds it back.
_DOUBT, _MOST_DOUBT = 0.75, 0.15
_LOGIT_PER_PROBIT = 1.7
_STUDENT = 3.0  # with a variance from n residuals, 1 + 3 / n of it gives Student's 95% interval


class Committee(NamedTuple):
    """A member's latent value f becomes ``intercept + gain * (f - centre)``."""

    shares: Floats  # these four for each member
    centre: Floats
    intercept: Floats
    gain: Floats
    doubt: float  # the variance of a common factor on the gains
    inflation: float  # of a score's predictive variance
    # For a sample without data: the log odds of the classes, or the scores' mean and variance.
    prior: float
    prior_variance: float


@compiled
def vote_scales(shares: Floats, spread: Floats, gaussian: bool) -> Floats:
    """Return what turns the members' latent values into their parts of z.

    Scores are simply averaged, so there the members have one spread in common.
    """
    scales = np.empty(spread.shape)
    for i in range(spread.shape[1]):
        common = 0.0
        for m in range(len(shares)):
            common += shares[m] * spread[m, i]
        for m in range(len(shares)):
            scales[m, i] = shares[m] / math.sqrt(common if gaussian else spread[m, i])
    return scales


@compiled_in_place
def _add_scores(
    votes: Floats,
    levels: Floats,
    gain: Floats,
    shift: float,
    doubt: float,
    training: Training,
    worth: float,
    gaussian: bool,
    system: Floats,
    gradient: Floats,
) -> float:
    """Add the samples' information and score. Return the sum of their squared residuals."""
    size, squares = len(gradient), 0.0
    for i in range(len(votes)):
        signal, y, weight = dot(votes[i], gain), training.y[i], worth * training.counts[i]
        squash = 1 / math.sqrt(1 + doubt * signal * signal)
        z = squash * (levels[0, i] + shift * levels[1, i] + signal)
        for m in range(size - 1):
            gradient[m] = squash * gain[m] * votes[i, m] * (1 - doubt * signal * squash * z)
        gradient[-1] = squash * levels[1, i]
        residual, information = y * levels[2, i] - z, 1.0
        if not gaussian:  # the logistic score makes the probabilities add up to the class's share
            information, proba = pdf_and_cdf(z)
            residual, weight = (y > 0) - proba, weight * _LOGIT_PER_PROBIT
        squares += weight * residual * residual
        for m in range(size):
            system[m, size] += weight * residual * gradient[m]
            for k in range(size):
                system[m, k] += weight * information * gradient[m] * gradient[k]
    return squares


@compiled_in_place
def _add_prior(parameters: Floats, system: Floats) -> None:
    n_members = len(parameters) - 1
    for m in range(n_members):
        for k in range(n_members):
            precision = 1 / (_COMMON_VARIANCE * n_members**2)
            precision += ((m == k) - 1 / n_members) / _OWN_VARIANCE
            system[m, k] += precision
            system[m, -1] -= precision * parameters[k]
    system[-1, -2] += 1 / _SHIFT_VARIANCE
    system[-1, -1] -= parameters[-1] / _SHIFT_VARIANCE


@compiled_in_place
def _typical_signal(votes: Floats, gain: Floats, counts: Floats) -> float:
    squares = 0.0
    for i in range(len(votes)):
        squares += counts[i] * dot(votes[i], gain) ** 2
    return math.sqrt(squares / total(counts))


@compiled_in_place
def _has_errors(votes: Floats, levels: Floats, gain: Floats, training: Training) -> float:
    """Return 0 for predictions that are all plainly right, and near 1 if a few are wrong."""
    counts, n_errors = training.counts, 0.0
    near = _NEAR_MISS * _typical_signal(votes, gain, counts)
    for i in range(len(votes)):
        margin = training.y[i] * (levels[0, i] + dot(votes[i], gain))
        n_errors += counts[i] * min(max(1 - margin / near, 0.0), 1.0)
    return n_errors**2 / (n_errors**2 + _FEW_ERRORS**2)


@compiled
def _refunds(training: Training, shares: Floats) -> Floats:
    """Return for each row what is given back of its subject's part in the mean label.

    Leaving a subject out moves the intercept against it, which a new subject is spared. A lone
    member gets all of that back. Several get less: the luckiest one on noise must clear a hurdle.
    """
    _, y, counts, held_out, edges, _, _ = training
    mass, out = total(counts), np.empty(len(y))
    mean = dot(y, counts) / mass
    for s in range(len(edges) - 1):
        part = 0.0
        for i in range(edges[s], edges[s + 1]):
            part += held_out[i] * (y[i] - mean) / mass
        for i in range(edges[s], edges[s + 1]):
            out[i] = math.sqrt(dot(shares, shares)) * part
    return out


@compiled
def _fit_gains(
    committee: Committee,
    left_out: Floats,
    spread: Floats,
    independence: float,
    training: Training,
    worth: float,
    gaussian: bool,
) -> float:
    """Fit the gains and intercepts in place. Return the sum of the squared residuals."""
    shares, centre, intercept, gain, doubt, _, _, _ = committee
    (size, n), scales = left_out.shape, vote_scales(shares, spread, gaussian)
    votes, levels, unit = np.empty((n, size)), np.zeros((3, n)), np.empty(size)
    mass, refunds = total(training.counts), _refunds(training, shares)
    for m in range(size):
        unit[m] = math.sqrt(dot(spread[m], training.counts) / mass)
        for i in range(n):
            own = refunds[i] * (scales[m, i] if gaussian else shares[m] * _Z_PER_SHARE)
            votes[i, m] = scales[m, i] * (left_out[m, i] - centre[m]) + own
        add_scaled(levels[0], centre[m], scales[m])  # z without any signal
        add_scaled(levels[1], unit[m], scales[m])  # z per unit of shift
        add_scaled(levels[2], 1.0, scales[m])  # z per unit of score
    # Equal votes need a gain of 1, and independent ones of 1 / |shares|. The prior lies between.
    usual = dot(shares, shares) ** -0.25
    parameters, gradient = np.zeros(size + 1), np.empty(size + 1)  # the log gains, then the shift
    system, squares, pace = np.empty((size + 1, size + 2)), 0.0, 1.0
    scale(gain, usual)
    for _ in range(_MOST_STEPS):
        clear(system)
        squares = _add_scores(
            votes, levels, gain, parameters[-1], doubt, training, worth, gaussian, system, gradient
        )
        _add_prior(parameters, system)
        solve(system, size + 1)
        longest = 0.0
        for m in range(size + 1):
            step = pace * min(max(system[m, -1], -_LONGEST_STEP), _LONGEST_STEP)
            parameters[m], longest = parameters[m] + step, max(longest, abs(step))
        for m in range(size):
            gain[m] = usual * math.exp(parameters[m])
        # The steps fade out: a sudden stop would let a rounding error change the result.
        pace = min(longest / _SMALL_STEP - 1, 1.0)
        if pace <= 0:
            break
    add_scaled(intercept, parameters[-1], unit)
    # The predictions look too good where a person's rows were not declared, or features were
    # selected on these labels. So they raise the confidence only as far as they show neither sign.
    rise = dot(shares, gain) / usual
    if rise > 1 and not gaussian:
        trust = independence**2 * _has_errors(votes, levels, gain, training)
        scale(gain, rise ** (trust - 1))
    if not gaussian:
        signal = _typical_signal(votes, gain, training.counts)
        scale(gain, _LEAST_SIGNAL / min(max(signal, _LEAST_SIGNAL / _MOST_LIFT), _LEAST_SIGNAL))
    return squares


@entry_point
def fit_committee(
    shares: Floats,
    centre: Floats,
    left_out: Floats,
    spread: Floats,
    independence: float,
    training: Training,
    settings: Settings,
) -> Committee:
    """Weigh the members by their leave-one-out predictions, or else by their prior ``shares``."""
    _, y, counts, held_out, _, offset, _ = training
    gaussian, mass, variance = not settings.n_classes, total(counts), 0.0
    mean = dot(y, counts) / mass
    for i in range(len(y)):
        variance += counts[i] * (y[i] - mean) ** 2 / mass
    prior = offset + mean if gaussian else 2 * math.atanh(mean)
    worth = min(mass / dot(counts, held_out), 1.0)  # of one count, toward the effective sample size
    intercept, gain, doubt, inflation = centre.copy(), np.ones(len(centre)), 0.0, 1.0
    if settings.calibrate:
        if not gaussian:
            doubt = min(_DOUBT / math.log(2 + worth * mass * variance), _MOST_DOUBT)
        committee = Committee(shares, centre, intercept, gain, doubt, inflation, prior, variance)
        squares = _fit_gains(committee, left_out, spread, independence, training, worth, gaussian)
        if gaussian:  # one residual of the expected size keeps it above zero
            inflation = (squares + 1) / (worth * mass + 1) * (1 + _STUDENT / (worth * mass))
    for m in range(len(centre)):
        intercept[m] += offset
    return Committee(shares, centre, intercept, gain, doubt, inflation, prior, variance)


@entry_point
def combine(
    committee: Committee, means: Floats, spreads: Floats, gaussian: bool
) -> tuple[Floats, Floats]:
    """Return the committee's latent mean, and its variance with the noise."""
    shares, centre, intercept, gain, doubt, inflation, _, _ = committee
    scales, n = vote_scales(shares, spreads, gaussian), means.shape[1]
    mean, spread = np.empty(n), np.empty(n)
    for i in range(n):
        level = signal = per_unit = 0.0
        for m in range(len(shares)):
            level += scales[m, i] * intercept[m]
            signal += scales[m, i] * gain[m] * (means[m, i] - centre[m])
            per_unit += scales[m, i]
        mean[i] = (level + signal) / per_unit
        spread[i] = (inflation + doubt * signal * signal) / per_unit**2
    return mean, spread
