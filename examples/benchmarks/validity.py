"""False-positive rates of the tests, on simulated cohorts.

Run ``python examples/benchmarks/validity.py [PART ...]``; without a part, all are run.
"""

import argparse
from collections import defaultdict
from unittest import mock

import numpy as np
from scipy.special import expit
from scipy.stats import binomtest, mannwhitneyu, sem
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut

from sklearn_fnirs import PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.metrics import diagnostic_report
from sklearn_fnirs.model_selection import (
    OperatingPointClassifier,
    channel_accuracy_map,
    covariate_test,
    permutation_test,
    prevalence_study,
)
from sklearn_fnirs.model_selection._engine import study as _study
from sklearn_fnirs.model_selection._engine.routes import GenericRoute, choose_route
from sklearn_fnirs.model_selection._studies import prevalence as _prevalence

N_PERMUTATIONS = 99


class NearestMean(ClassifierMixin, BaseEstimator):
    """The posterior for two classes with unit variance and equal priors."""

    def fit(self, X, y):
        X = X.reshape(len(X), -1)
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict_proba(self, X):
        low, high = self.means_
        proba = expit((X.reshape(len(X), -1) - (low + high) / 2) @ (high - low))
        return np.column_stack([1 - proba, proba])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class NearestMeanRoute:
    """The same classifier for all folds at once, which makes millions of fits affordable."""

    releases_gil = True

    def __init__(self, estimator, cohort, *, per_channel):
        self.shape = cohort.X.shape[1] if per_channel else 1, -1
        self.X = cohort.X.reshape(len(cohort.X), -1)
        # The shortcut must not change the answer.
        folds = [(np.arange(2, len(self.X)), np.arange(2))]
        generic = GenericRoute(estimator, cohort, per_channel=per_channel)
        expected = generic.predict_folds(cohort.codes, folds).scores
        assert np.allclose(self.predict_folds(cohort.codes, folds), expected)

    def predict_folds(self, codes, folds, models=None):
        trained = np.zeros((len(folds), len(codes)))
        for row, (train, _) in zip(trained, folds, strict=True):
            row[train] = 1
        fold_of = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        sides = trained * (codes == 0), trained * (codes == 1)
        low, high = ((side @ self.X / side.sum(axis=1)[:, None])[fold_of] for side in sides)
        terms = (self.X[np.concatenate([test for _, test in folds])] - (low + high) / 2) * (
            high - low
        )
        proba = expit(terms.reshape(len(terms), *self.shape).sum(axis=2))
        proba = proba if models is None else proba[:, models]
        return np.stack([1 - proba, proba], axis=2)


class RidgeRoute:
    """Ridge regression for all folds at once, checked in the same way."""

    releases_gil = True

    def __init__(self, estimator, cohort, *, per_channel):
        self.X = np.column_stack([np.ones(len(cohort.X)), cohort.X])
        self.penalty = np.diag([0] + [estimator.alpha] * cohort.X.shape[1])
        folds = [(np.arange(2, len(self.X)), np.arange(2))]
        expected = GenericRoute(estimator, cohort, per_channel=False).predict_folds(cohort.y, folds)
        assert np.allclose(self.predict_folds(cohort.y, folds), expected.scores)

    def predict_folds(self, y, folds, models=None):
        X = self.X
        predicted = [
            X[test] @ np.linalg.solve(X[train].T @ X[train] + self.penalty, y[train] @ X[train])
            for train, test in folds
        ]
        return np.concatenate(predicted)[:, None, None]


def route_for(estimator, cohort, *, per_channel):
    choose = {NearestMean: NearestMeanRoute, Ridge: RidgeRoute}.get(type(estimator), choose_route)
    return choose(estimator, cohort, per_channel=per_channel)


def cohort(rng, n_each=40, rows=1, n_features=10, effect=0.0, within=False):
    """Draw unit-variance features; a subject's rows correlate at 0.7."""
    subjects = np.repeat(np.arange(n_each if within else 2 * n_each), rows)
    y = np.arange(len(subjects)) % 2 if within else subjects % 2
    own = rng.normal(size=(subjects.max() + 1, n_features))[subjects]
    X = np.sqrt(0.7) * own + np.sqrt(0.3) * rng.normal(size=own.shape)
    return X + effect / np.sqrt(n_features) * y[:, None], y, subjects


def rates(n_cohorts, simulate):
    """Print how often each event of ``simulate(rng, seed)`` happens, with a 95% interval."""
    events = defaultdict(list)
    for seed in range(n_cohorts):
        for name, happened in simulate(np.random.default_rng([7, seed]), seed).items():
            events[name].append(happened)
    for name, happened in events.items():
        low, high = binomtest(int(np.sum(happened)), n_cohorts).proportion_ci()
        print(f"| {name} | {n_cohorts} | {np.mean(happened):.1%} | {low:.1%} to {high:.1%} |")


def permutations():
    def simulate(rng, seed):
        def rejects(X, y, **options):
            options.update(n_permutations=N_PERMUTATIONS, random_state=seed)
            return permutation_test(NearestMean(), X, y, **options).pvalue <= 0.05

        single, repeated = cohort(rng), cohort(rng, 20, rows=4)
        within = cohort(rng, 20, rows=4, within=True)
        X, y, _ = cohort(rng)
        site = np.where(np.arange(80) < 20, 1 - y, y)  # three in four share their class's site
        X = X + site[:, None]
        return {
            "40 + 40 subjects": rejects(*single[:2]),
            "the same, scored by AUC": rejects(*single[:2], scoring="roc_auc"),
            "20 + 20 subjects, 4 rows each": rejects(*repeated[:2], groups=repeated[2]),
            "the same without `groups` (a mistake)": rejects(*repeated[:2]),
            "20 subjects, 2 conditions twice each": rejects(*within[:2], groups=within[2]),
            "a site effect, sites confounded with class": rejects(X, y, strata=site),
            "the same without `strata` (a mistake)": rejects(X, y),
        }

    rates(1000, simulate)


def small_studies():
    def simulate(rng, seed):
        X, y = rng.normal(size=(37, 10)), np.arange(37) < 9
        options = {"n_repeats": 3, "n_permutations": 39, "random_state": seed}
        repeated = permutation_test(NearestMean(), X, y, **options)
        options.update(n_repeats=None, cv=5)
        cut = permutation_test(TemporalGPC(), X, y, **options)
        return {
            "9 + 28 subjects, pairs dealt three times": repeated.pvalue <= 0.05,
            "9 + 28 subjects, cut at the training prior": cut.pvalue <= 0.05,
        }

    rates(1000, simulate)


def pooled_auc(n_cohorts=400):
    """Print the mean AUC on noise, of the probabilities as they are and at equal priors."""
    fixed = TemporalGPC(optimize=False, calibrate=False, weight=0.03)
    designs = [(20, 20, None), (20, 30, None), (10, 90, None), (12, 28, LeaveOneOut())]
    print("| classifier | subjects | folds | as they are | at equal priors | standard error |")
    for name, model in {"fixed kernel": fixed, "default": TemporalGPC()}.items():
        for n_patients, n_controls, cv in designs:
            y, areas = np.arange(n_patients + n_controls) < n_patients, []
            for seed in range(n_cohorts):
                X = np.random.default_rng([10, seed]).normal(size=(len(y), 10))
                result = permutation_test(model, X, y, cv=cv, scoring="roc_auc", n_permutations=0)
                areas.append([roc_auc_score(y, result.proba), result.score])
            (raw, levelled), error = np.mean(areas, axis=0), sem(areas)[1]
            design = f"{n_patients} + {n_controls} | {'one out' if cv else 'pairs'}"
            print(f"| {name} | {design} | {raw:.3f} | {levelled:.3f} | {error:.3f} |")


def scores():
    def simulate(rng, seed):
        def rejects(X, y, **options):
            options.update(cv=5, n_permutations=39, random_state=seed)
            return permutation_test(Ridge(10), X, y, **options).pvalue <= 0.05

        X, site, subjects = cohort(rng, 20, rows=2)
        y = rng.poisson(rng.gamma(2, 5, 40))[subjects]  # skewed and tied, like a symptom scale
        return {
            "a score, 40 subjects, 2 rows each, R²": rejects(X, y, groups=subjects),
            "the same with a score that varies between the rows": rejects(
                X, y + rng.poisson(3, 80), groups=subjects
            ),
            "the same with a site effect on both, correlation": rejects(
                X + site[:, None],
                y + 10 * site,
                groups=subjects,
                strata=site,
                scoring="correlation",
            ),
        }

    rates(1000, simulate)


def stopping(n_cohorts=200):
    """Give the same cohorts and permutations to a test that stops early and to a whole one."""
    print("| test | effect | stopping early | all permutations | permutations run |")
    for effect in (0, 1.3):
        rows = []
        for seed in range(2 * n_cohorts):
            X, y, _ = cohort(np.random.default_rng([8, seed]), 20, effect=effect)
            early, whole = _early_and_whole(permutation_test, X, y, seed)
            rows.append([early.pvalue <= 0.05, whole.pvalue <= 0.05, len(early.null_scores) / 1000])
        _print_means("`permutation_test`, p ≤ 0.05", effect, rows)
    for effect in (0, 0.6):
        real, found, false = np.arange(24) < (4 if effect else 0), [], []
        for seed in range(n_cohorts):
            rng, y = np.random.default_rng([9, seed]), np.arange(60) % 2
            shared = np.repeat(rng.normal(size=(60, 6, 5)), 4, axis=1)
            X = np.sqrt(0.6) * shared + np.sqrt(0.4) * rng.normal(size=(60, 24, 5))
            X[:, real] += effect * y[:, None, None]
            both = _early_and_whole(channel_accuracy_map, X, y, seed)
            run = both[0].n_permutations / 1000
            shares = [
                each.significant[~real].sum() / max(each.significant.sum(), 1) for each in both
            ]
            false.append([*shares, run[~real].mean()])
            if effect:
                found.append([*(each.significant[real].mean() for each in both), run[real].mean()])
        _print_means("map, false discovery rate", effect, false)
        if effect:
            _print_means("map, real channels found", effect, found)


def _early_and_whole(study, X, y, seed):
    return [study(NearestMean(), X, y, n_permutations=n, random_state=seed) for n in ("auto", 1000)]


def _print_means(name, effect, rows):
    print(
        f"| {name} | {effect} |", " | ".join(f"{mean:.1%}" for mean in np.mean(rows, axis=0)), "|"
    )


def missing():
    def simulate(rng, seed):
        X, y, _ = cohort(rng, 24)
        X = X.reshape(48, 2, 5)
        X[(y == 1) & (rng.random(48) < 0.6), 0] = np.nan
        options = {"cv": 4, "n_permutations": 39, "random_state": seed}
        whole = permutation_test(TemporalGPC(), X[:, 0], y, **options)
        channels = channel_accuracy_map(TemporalGPC(), X, y, **options)
        return {
            "24 + 24 subjects, 60% of the patients without data": whole.pvalue <= 0.05,
            "map, a channel that 60% of those patients lack": channels.pvalue[0] <= 0.05,
        }

    rates(1000, simulate)


def maps():
    def simulate(rng, seed):
        y, region = np.arange(80) % 2, np.arange(12) < 4
        # Neighbouring channels share 60% of their variance.
        shared = np.repeat(rng.normal(size=(80, 3, 5)), 4, axis=1)
        X = np.sqrt(0.6) * shared + np.sqrt(0.4) * rng.normal(size=(80, 12, 5))
        options = {"n_permutations": 239, "random_state": seed}
        fdr = channel_accuracy_map(NearestMean(), X, y, **options)
        options.update(n_permutations=N_PERMUTATIONS, correction="max")
        best = channel_accuracy_map(NearestMean(), X, y, **options)
        even = channel_accuracy_map(NearestMean(), X + 0.5 * y[:, None, None], y, **options)
        clusters = fdr.compare_regions({start: range(start, start + 4) for start in (0, 4, 8)})
        ranks = mannwhitneyu(fdr.accuracy[region], fdr.accuracy[~region], alternative="greater")
        return {
            "map, any channel after FDR": fdr.significant.any(),
            "map, any channel after the max statistic": best.significant.any(),
            "region against the rest": fdr.compare_region(region).pvalue <= 0.05,
            "the same, with an equal effect in all channels": even.compare_region(region).pvalue
            <= 0.05,
            "any of three regions, corrected": clusters["pvalue_corrected"].min() <= 0.05,
            "region by a rank-sum test (a mistake)": ranks.pvalue <= 0.05,
        }

    rates(800, simulate)


def prevalence():
    def simulate(rng, seed):
        events = {}
        for design, (X, y, groups) in {"": cohort(rng), ", 3 rows": cohort(rng, 20, 3)}.items():
            result = prevalence_study(
                NearestMean(), X, y, groups=groups, n_permutations=N_PERMUTATIONS, random_state=seed
            )
            for (ratio, condition, measure), pvalue in result.pvalue.stack().items():
                events[f"{ratio}:1, {condition}, {measure}{design}"] = pvalue <= 0.05
        return events

    rates(3000, simulate)


def covariates():
    def simulate(rng, seed):
        table = {"age": rng.normal(40, 12, 80), "sex": rng.choice(["f", "m"], 80)}
        y = np.arange(80) < 30
        result = covariate_test(table, y, n_permutations=N_PERMUTATIONS, random_state=seed)
        return {"any covariate named, 30 + 50 subjects": bool(result.predictive)}

    rates(1000, simulate)


def operating_point():
    rng = np.random.default_rng(13)
    recalibrated = PriorShiftCalibrator(TemporalGPC(), target_prior=0.05, cv=5)
    for name, estimator, effect, measure in [
        ("logistic regression", LogisticRegression(), 1.5, "sensitivity"),
        ("logistic regression", LogisticRegression(), 1.5, "specificity"),
        ("`TemporalGPC`, recalibrated", recalibrated, 0.5, "sensitivity"),
    ]:
        X_new, y_new, _ = cohort(rng, 5000, effect=effect)
        model = OperatingPointClassifier(estimator, **{measure: 0.9})
        calls = [model.fit(*cohort(rng, effect=effect)[:2]).predict(X_new) for _ in range(300)]
        reached = [diagnostic_report(y_new, row, confidence=None)[measure] for row in calls]
        low, high = np.quantile(reached, [0.05, 0.95])
        print(
            f"| {name} | {effect} | {measure} | {np.mean(reached):.1%} | {low:.1%} to {high:.1%} |"
        )


if __name__ == "__main__":
    parts = [
        permutations,
        small_studies,
        pooled_auc,
        scores,
        missing,
        maps,
        stopping,
        prevalence,
        covariates,
        operating_point,
    ]
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    for module in (_study, _prevalence):
        mock.patch.object(module, "choose_route", route_for).start()
    for name in parser.parse_args().parts or parts:
        print(f"\n{name}")
        parts[name]()
