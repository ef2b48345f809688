"""The temperature, the prior shift, and the inner folds that the temperature is fitted on."""

import math

import numpy as np

from sklearn_fnirs._core.model.classes import class_totals, normalise
from sklearn_fnirs._core.runtime import Floats, Indices, entry_point

# The lower bound keeps the estimator's ranking when the inner folds show no signal.
_FLATTEST, _SHARPEST = 0.01, 10.0
# Against no skill, the best temperature starts at odds of 1 to 3, the price of being fitted. Its
# gain in log likelihood counts half, because the folds share their training data.
_ODDS_AGAINST_SKILL, _DEPENDENCE = 3.0, 2.0
_LOG_FLOOR = math.log(1e-15)  # one certain mistake must not decide the temperature


@entry_point
def deal_folds(codes: Indices, subjects: Indices, n_classes: int, n_folds: int) -> Indices:
    """Return each sample's fold: subjects stay whole and classes are spread evenly.

    Subjects go, in order of appearance, to the fold that holds least of their classes. No class
    is special, so renaming the classes or the subjects changes nothing.
    """
    n_subjects = 0
    for subject in subjects:
        n_subjects = max(n_subjects, subject + 1)
    holdings, filled = np.zeros((n_subjects, n_classes)), np.zeros((n_folds, n_classes))
    for i in range(len(codes)):
        holdings[subjects[i], codes[i]] += 1
    fold_of_subject, folds = np.zeros(n_subjects, np.intp), np.empty(len(codes), np.intp)
    for i in range(len(codes)):
        subject = subjects[i]
        if fold_of_subject[subject] == 0:  # folds count from 1 here
            best, least, smallest = 0, np.inf, np.inf
            for fold in range(n_folds):
                overlap = size = 0.0
                for k in range(n_classes):
                    overlap += filled[fold, k] * holdings[subject, k]
                    size += filled[fold, k]
                if overlap < least or (overlap == least and size < smallest):
                    best, least, smallest = fold, overlap, size
            fold_of_subject[subject] = best + 1
            for k in range(n_classes):
                filled[best, k] += holdings[subject, k]
        folds[i] = fold_of_subject[subject] - 1
    return folds


@entry_point
def shift_prior(log_proba: Floats, train_prior: Floats, sharpness: float, target: Floats) -> Floats:
    """Return log probabilities proportional to ``target * (proba / train_prior) ** sharpness``."""
    out = np.empty(log_proba.shape)
    for k in range(len(target)):
        log_train, log_target = math.log(train_prior[k]), math.log(target[k])
        for i in range(len(out)):
            value = log_proba[i, k] if sharpness == 1 else max(log_proba[i, k], _LOG_FLOOR)
            out[i, k] = log_target + sharpness * (value - log_train)
    normalise(out)
    return out


@entry_point
def fit_sharpness(log_proba: Floats, codes: Indices, weights: Floats, prior: Floats) -> float:
    """Return the inverse temperature of least log-loss, with the rows weighted to ``prior``.

    Out-of-fold predictions of noise often look slightly skilled. So the result is multiplied by
    the probability that there is any skill, which is close to 1 once the skill is clear.
    """
    n, n_classes = log_proba.shape
    shares, total = class_totals(codes, weights, n_classes), 0.0
    evidence = np.empty((n, n_classes))
    for k in range(n_classes):
        if not shares[k] > 0:
            raise ValueError(
                "Recalibration needs at least two subjects of every class, so that each inner "
                "fold can be trained on all classes. Add subjects, or pass cv=None."
            )
        for i in range(n):
            evidence[i, k] = max(log_proba[i, k], _LOG_FLOOR) - math.log(prior[k])
    for i in range(n):
        total += weights[i]
    doubt = 2 / (total + 2)  # n right answers do not prove certainty (the rule of succession)

    low, high, sharpness, gain = _FLATTEST, _SHARPEST, 1.0, 0.0
    for _ in range(100):
        slope = curvature = gain = 0.0
        for i in range(n):
            mass = first = second = at_prior = 0.0
            for k in range(n_classes):
                term = prior[k] * math.exp(sharpness * evidence[i, k])
                mass += term
                first += term * evidence[i, k]
                second += term * evidence[i, k] ** 2
                at_prior += prior[k] * evidence[i, k]
            weight = weights[i] * prior[codes[i]] / shares[codes[i]]
            slope += weight * (
                first / mass - (1 - doubt) * evidence[i, codes[i]] - doubt * at_prior
            )
            gain += weight * (sharpness * evidence[i, codes[i]] - math.log(mass))
            curvature += weight * (second / mass - (first / mass) ** 2)
        if not curvature > 1e-20:  # the estimator loadings the same of every class
            return sharpness
        if slope > 0:
            high = sharpness
        else:
            low = sharpness
        proposal = min(max(sharpness - slope / curvature, _FLATTEST), _SHARPEST)
        if abs(proposal - sharpness) < 1e-10:
            break
        sharpness = proposal if low <= proposal <= high else 0.5 * (low + high)
    return max(sharpness / (1 + _ODDS_AGAINST_SKILL * math.exp(-gain / _DEPENDENCE)), _FLATTEST)
