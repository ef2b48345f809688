"""The class priors of an unlabelled cohort, from a classifier's probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from sklearn_fnirs._validation import Floats

_SMALLEST = 1e-9
_N_DRAWS = 400


def _likeliest(proba: Floats, train_prior: Floats, weights: Floats) -> Floats:
    """Return the prior that makes the cohort most likely; EM converges to the same, slowly."""
    ratios, shares = proba / train_prior, weights / weights.sum()

    def loss(prior: Floats) -> tuple[float, Floats]:
        # The sum stands in for the constraint: at the minimum the priors add up to 1.
        likelihood = ratios @ prior
        return prior.sum() - shares @ np.log(likelihood), 1 - (shares / likelihood) @ ratios

    bounds, options = [(_SMALLEST, 1)] * len(train_prior), {"ftol": 1e-15, "gtol": 1e-10}
    prior = minimize(loss, train_prior, jac=True, bounds=bounds, options=options).x
    return prior / prior.sum()


def estimate(proba: Floats, train_prior: Floats) -> Floats:
    """Return the likeliest prior of the cohort plus one subject, shared out as in training.

    That subject keeps the estimate off zero, where a rare class would otherwise often land.
    """
    known = np.eye(len(train_prior))
    weights = np.concatenate([np.ones(len(proba)), train_prior])
    return _likeliest(np.concatenate([proba, known]), train_prior, weights)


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
    as_trained = 1 / (proba @ (_likeliest(proba, train_prior, np.ones(n)) / train_prior))
    weights = n_train * proba * (as_trained / as_trained.sum())[:, None]
    information = np.einsum("ik,ikp,ikq->pq", weights, centred, centred)
    information += np.diag([4.0] + [2.0] * n_classes)  # errors stay moderate where nothing is known
    errors = rng.multivariate_normal(np.zeros(n_classes + 1), np.linalg.inv(information), _N_DRAWS)
    errors[:, 0] = np.expm1(errors[:, 0])  # the slope keeps its sign
    return np.array(
        [
            _likeliest(
                softmax(log_proba + design @ error, axis=1),
                train_prior,
                rng.standard_exponential((n,)),
            )
            for error in errors
        ]
    )
