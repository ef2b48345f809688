"""The class priors of an unlabelled cohort, from a classifier's probabilities."""

import numpy as np
from scipy.special import softmax

from sklearn_fnirs._utils.validation import Floats

_N_DRAWS = 400
_CELLS_AT_ONCE = 100_000  # a batch of draws stays in the processor's cache
_TOLERANCE = 1e-10


def _likeliest(proba: Floats, train_prior: Floats, weights: Floats) -> Floats:
    """Return the prior that makes each of several cohorts most likely.

    ``proba`` is ``(n_cohorts, n_classes, n_samples)``. EM converges to the same priors, slowly.
    This is a primal-dual interior-point search for the minimum of ``sum(prior) - mean log
    likelihood`` over positive priors, where they add up to 1.
    """
    ratios, shares = proba / train_prior[:, None], weights / weights.sum(axis=1, keepdims=True)
    prior = np.tile(train_prior, (len(proba), 1))
    dual, identity = np.ones_like(prior), np.eye(len(train_prior))
    for _ in range(200):
        scaled = ratios / (prior[:, None] @ ratios)
        weighted = scaled * shares[:, None]
        gradient = 1 - weighted.sum(axis=2)
        gap = (prior * dual).mean(axis=1, keepdims=True)
        residual = np.abs(prior * (gradient - dual)).max(axis=1, keepdims=True)
        if max(gap.max(), np.abs(gradient - dual).max()) < _TOLERANCE:
            break
        # The barrier falls no faster than the search follows it.
        barrier = np.maximum(0.03 * np.maximum(gap, residual), 0.1 * _TOLERANCE) / prior
        curvature = weighted @ scaled.mT + identity * (dual / prior)[:, None]
        step = np.linalg.solve(curvature, (barrier - gradient)[..., None])[..., 0]
        dual_step = barrier - dual * (1 + step / prior)
        for values, change in (prior, step), (dual, dual_step):
            values += change / np.maximum(1, (-change / values).max(axis=1, keepdims=True) / 0.97)
    return prior / prior.sum(axis=1, keepdims=True)


def estimate(proba: Floats, train_prior: Floats) -> Floats:
    """Return the likeliest prior of the cohort plus one subject, shared out as in training.

    That subject keeps the estimate off zero, where a rare class would otherwise often land.
    """
    known = np.eye(len(train_prior))
    weights = np.concatenate([np.ones(len(proba)), train_prior])
    return _likeliest(np.hstack([proba.T, known])[None], train_prior, weights[None])[0]


def prior_draws(
    proba: Floats, train_prior: Floats, n_train: float, rng: np.random.RandomState
) -> Floats:
    """Return estimates from resampled cohorts, each under a plausible miscalibration.

    In a large cohort the classifier's own error outweighs the cohort's. It is drawn as an error in
    the slope and the intercepts of the log probabilities, as large as ``n_train`` labels leave it.
    """
    n, n_classes = proba.shape
    log_proba = np.log(np.maximum(proba, 1e-15))
    design = np.zeros((n, n_classes, n_classes + 1))
    design[:, :, 0], design[:, :, 1:] = log_proba - np.log(train_prior), np.eye(n_classes)
    centred = design - np.einsum("ik,ikp->ip", proba, design)[:, None]
    # The cohort stands in for the training set once it is weighted to the training prior.
    prior = _likeliest(proba.T[None], train_prior, np.ones((1, n)))[0]
    as_trained = 1 / (proba @ (prior / train_prior))
    weights = n_train * proba * (as_trained / as_trained.sum())[:, None]
    information = np.einsum("ik,ikp,ikq->pq", weights, centred, centred)
    information += np.diag([4.0] + [2.0] * n_classes)  # errors stay moderate where nothing is known
    errors = rng.multivariate_normal(np.zeros(n_classes + 1), np.linalg.inv(information), _N_DRAWS)
    errors[:, 0] = np.expm1(errors[:, 0])  # the slope keeps its sign
    draws, n_batches = [], min(_N_DRAWS, 1 + _N_DRAWS * proba.size // _CELLS_AT_ONCE)
    for batch in np.array_split(errors, n_batches):
        drawn = softmax(log_proba.T + np.tensordot(batch, design.T, 1), axis=1)
        draws.append(_likeliest(drawn, train_prior, rng.standard_exponential((len(batch), n))))
    return np.concatenate(draws)
