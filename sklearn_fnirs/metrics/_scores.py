"""The formulas for predicted scores. Samples lie along the first axis, and weights broadcast."""

import numpy as np

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.metrics._measures import divide

_ROUNDING = 1e-10  # a relative spread below this is the residue of a constant


def score_measures(
    truth: Floats, predicted: Floats, train_mean: Floats | None, weights: Floats
) -> dict[str, Floats]:
    """Return ``mae``, ``rmse``, ``r2`` and ``correlation``. A sample of weight 0 may be NaN.

    ``train_mean`` is the mean score of the fold that predicted each sample. It is low where the
    held-out scores are high, so on noise it would pull R² and the correlation below zero.
    """

    def mean(values: Floats) -> Floats:
        return divide(np.where(weights > 0, weights * values, 0).sum(axis=0), weights.sum(axis=0))

    def covariance(first: Floats, second: Floats) -> Floats:
        return mean((first - mean(first)) * (second - mean(second)))

    net, reference = predicted, mean(truth)
    if train_mean is not None:
        # Only as much is taken out as the predictions carry: more would put in the held-out score.
        carried = divide(covariance(predicted, train_mean), covariance(train_mean, train_mean), 0)
        net, reference = predicted - np.clip(carried, 0, 1) * train_mean, train_mean
    spread, own = covariance(truth, truth), covariance(net, net)
    squared_error = mean((truth - predicted) ** 2)
    correlation = divide(covariance(truth, net), np.sqrt(spread * own))
    return {
        "mae": mean(np.abs(truth - predicted)),
        "rmse": np.sqrt(squared_error),
        "r2": 1 - divide(squared_error, mean((truth - reference) ** 2)),
        "correlation": np.where(own <= _ROUNDING**2 * spread, 0, correlation),
    }
