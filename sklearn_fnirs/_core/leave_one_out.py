"""Correct a fitted classifier's confidence by how well it predicts each sample without it.

The weights were chosen to suit the training labels, so the posterior at those weights is too sure.
No refit is needed to see by how much: EP's cavities leave a sample out of the posterior, and one
Newton step leaves it out of the weights.
"""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.ep import Problem, Solution
from sklearn_fnirs._core.linalg import invert, multiply
from sklearn_fnirs._core.probit import cdf, pdf
from sklearn_fnirs._core.runtime import Floats, compiled, compiled_in_place
from sklearn_fnirs._core.search import quadratic_model

_LOG_GAIN_PRECISION, _SHIFT_PRECISION = 1 / 0.3**2, 1.0
# Doubt of this size over log(n) keeps probabilities about 1 / n away from 0 and 1. A small study
# needs no more than one of 150, since its latent variance already holds it back.
_DOUBT, _MOST_DOUBT = 0.75, 0.15
_LOGIT_PER_PROBIT = 1.7
_FEW_FEATURES = 10  # with fewer, two samples may well be equal by chance


class Correction(NamedTuple):
    """The latent value becomes ``intercept + g * (f - centre)``, with an uncertain gain ``g``."""

    centre: float
    intercept: float
    gain: float
    doubt: float  # the gain's variance over its squared mean


NO_CORRECTION = Correction(0.0, 0.0, 1.0, 0.0)


@compiled_in_place
def apply_correction(correction: Correction, mean: Floats, variance: Floats) -> None:
    """Correct latent means and variances in place."""
    for i in range(len(mean)):
        signal = correction.gain * (mean[i] - correction.centre)
        mean[i] = correction.intercept + signal
        variance[i] += correction.doubt * signal * signal


@compiled
def copies_of_samples(
    fitted: Floats, variance: Floats, signs: Floats, counts: Floats, n_features: int
) -> Floats:
    """Return the weight to leave out with each sample: its own, and that of its repeats.

    A repeat, such as an oversampler makes, would give the answer away. It is known by its fitted
    value and its prior variance.
    """
    n, copies = len(counts), np.empty(len(counts))
    if n_features < _FEW_FEATURES:
        for i in range(n):
            copies[i] = min(counts[i], 1.0)
        return copies
    order, start = np.argsort(fitted), 0
    while start < n:
        first, stop, positive, negative = order[start], start, 0.0, 0.0
        while stop < n:
            i = order[stop]
            if fitted[i] - fitted[first] + abs(variance[i] - variance[first]) > 1e-9:
                break
            positive += counts[i] * (signs[i] > 0)
            negative += counts[i] * (signs[i] < 0)
            stop += 1
        for k in range(start, stop):
            copies[order[k]] = positive if signs[order[k]] > 0 else negative
        start = stop
    return copies


@compiled
def predict_left_out(problem: Problem, solution: Solution, copies: Floats) -> tuple[Floats, Floats]:
    """Return each sample's latent mean, and its variance with the noise, as if it were unseen."""
    posterior = solution.posterior
    n_terms, n = posterior.pull.shape
    # The covariance of the log weights, times each fitted value's gradient in them.
    response = np.zeros((n_terms, n))
    if len(problem.hyperprior):
        curvature, unused = np.empty((n_terms, n_terms)), np.zeros((n_terms, n_terms))
        quadratic_model(
            posterior, solution.precision, problem.hyperprior, unused[0], unused[1], curvature,
            response,
        )  # fmt: skip
        invert(curvature, unused)
        multiply(response, curvature, posterior.pull)
    from_weights, mean, spread = np.zeros(n), np.empty(n), np.empty(n)
    for g in range(n_terms):
        for i in range(n):
            from_weights[i] += response[g, i] * posterior.pull[g, i]
    for i in range(n):
        variance = max(posterior.variance[i], 0.0)
        widening = 1 / max(1 - copies[i] * solution.sites.precision[i] * variance, 1e-12)
        reach = widening * (variance + widening * from_weights[i])
        mean[i] = posterior.mean[i] - reach * copies[i] * solution.cavities.slope[i]
        spread[i] = problem.noise[i] + widening * variance
    return mean, spread


@compiled_in_place
def fit_correction(
    fitted: Floats, left_out: Floats, spread: Floats, signs: Floats, counts: Floats, copies: Floats
) -> Correction:
    """Fit the gain and the intercept to the leave-one-out predictions, by one Newton step."""
    n = len(signs)
    total = squares = imbalance = centre = typical_spread = 0.0
    for i in range(n):
        total += counts[i]
        squares += counts[i] * copies[i]
        imbalance += counts[i] * signs[i]
        centre += counts[i] * fitted[i]
        typical_spread += counts[i] * spread[i]
    centre, unit = centre / total, math.sqrt(typical_spread / total)
    worth = min(total / squares, 1.0)  # of one count, so that they sum to the effective sample size
    doubt = min(_DOUBT / math.log(2 + worth * (total - imbalance**2 / total)), _MOST_DOUBT)

    gain_slope = mixed = mass = observed = expected = 0.0
    gain_curvature, shift_curvature = _LOG_GAIN_PRECISION, _SHIFT_PRECISION
    for i in range(n):
        signal = left_out[i] - centre
        scale = 1 / math.sqrt(spread[i] + doubt * signal * signal)
        z, by_shift = scale * left_out[i], scale * unit
        by_gain = scale * signal * (1 - doubt * signal * scale * z)
        # The logistic score: it makes the probabilities add up to the class's share.
        weight, proba, label = _LOGIT_PER_PROBIT * worth * counts[i], cdf(z), signs[i] > 0
        gain_slope += weight * by_gain * (label - proba)
        mass += weight * by_shift
        observed += weight * by_shift * label
        expected += weight * by_shift * proba
        curvature = weight * pdf(z)
        gain_curvature += curvature * by_gain * by_gain
        shift_curvature += curvature * by_shift * by_shift
        mixed += curvature * by_gain * by_shift
    # This is observed - expected, on a scale where one step also covers a large gap.
    gap = math.log(observed * (mass - expected) / (expected * (mass - observed)))
    shift_slope = gap * expected * (1 - expected / mass)
    log_gain = (gain_slope * shift_curvature - mixed * shift_slope) / (
        gain_curvature * shift_curvature - mixed * mixed
    )
    # The gain may make up for the doubt and no more: a subject's other rows, or features that were
    # selected on these labels, make the leave-one-out predictions look better than they are.
    log_gain = min(log_gain, math.log1p(1.5 * doubt))
    shift = (shift_slope - mixed * log_gain) / shift_curvature
    return Correction(centre, centre + unit * shift, math.exp(log_gain), doubt)
