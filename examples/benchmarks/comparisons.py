"""False-positive rates of the comparisons, and coverage of the intervals, on simulated cohorts.

Name the parts to run: differences, added, coverage, scores. A number sets the cohorts per row.
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from common import row
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from sklearn_fnirs import OptodeMultiKernelGPC, OptodeMultiKernelGPR
from sklearn_fnirs.metrics import calibration_line, diagnostic_report, regression_report
from sklearn_fnirs.model_selection import added_value, compare_models, permutation_test

N_CHANNELS, N_TIMES, N_NEW = 8, 10, 2000


def recordings(rng, signal, rows=1):
    """Return responses in which three channels follow ``signal``, and each row's subject."""
    n, subjects = len(signal), np.repeat(np.arange(len(signal)), rows)
    own = 0.7 * rng.normal(size=(n, N_CHANNELS, 1)) + 0.5 * rng.normal(size=(n, 1, 1))
    X = own[subjects] + rng.normal(size=(n * rows, N_CHANNELS, N_TIMES))
    X[:, :3] += signal[subjects, None, None] * np.sin(np.linspace(0, 3, N_TIMES))
    return X, subjects


def labels(n_patients, n_controls):
    return np.repeat([1, 0], [n_patients, n_controls])


def shares(values):
    return [f"{share:.1%}" for share in np.mean(values, axis=0)]


def differences(n_cohorts=300):
    """The same model on two independent views, which are equally good unless the row says so."""
    row("subjects", "effects", "rows", "mean AUC", "AUC", "balanced accuracy", "log-loss")
    for sizes, effects, rows in [
        ((40, 40), (0, 0), 1),
        ((40, 40), (0.8, 0.8), 1),
        ((40, 40), (1.3, 1.3), 1),
        ((15, 15), (0.8, 0.8), 1),
        ((15, 65), (0.8, 0.8), 1),
        ((15, 15), (0.8, 0.8), 3),
        ((40, 40), (1.3, 0.4), 1),
    ]:
        rng, y, found, areas = np.random.default_rng(1), labels(*sizes), [], []
        for _ in range(n_cohorts):
            (a, subjects), (b, _) = (recordings(rng, effect * y, rows) for effect in effects)
            models = dict.fromkeys("ab", OptodeMultiKernelGPC())
            result = compare_models(models, {"a": a, "b": b}, y[subjects], groups=subjects)
            found.append(result.differences["pvalue"] <= 0.05)
            areas.append([roc_auc_score(y[subjects], each) for each in result.predictions.values()])
        row(sizes, effects, rows, np.mean(areas, axis=0).round(2), *shares(found))


def added(n_cohorts=150):
    """Age drives the outcome. The recordings follow age, the outcome, or neither."""
    row("outcome", "subjects", "age to outcome", "age to fNIRS", "own effect", "p <= 0.05")
    for numeric, n, link, follows, own in [
        (False, 60, 1.5, 0, 0),
        (False, 60, 1.5, 1.5, 0),
        (False, 40, 3, 3, 0),
        (True, 60, 1.5, 1.5, 0),
        (False, 60, 1.5, 0, 1),
        (False, 60, 1.5, 1.5, 1),
    ]:
        rng, found = np.random.default_rng(2), []
        for seed in range(n_cohorts):
            age = rng.normal(size=n)
            y = link * age + rng.normal(size=n) if numeric else rng.random(n) < expit(link * age)
            X = recordings(rng, follows * age)[0]
            X[:, 3:6] = recordings(rng, own * y)[0][:, :3]
            clinical = pd.DataFrame({"age": age, "sex": rng.choice(["f", "m"], n)})
            model = OptodeMultiKernelGPR() if numeric else OptodeMultiKernelGPC()
            test = added_value(model, X, y, clinical, cv=4, n_permutations=19, random_state=seed)
            found.append([test.pvalue <= 0.05])
        row("score" if numeric else "class", n, link, follows, own, *shares(found))


def inside(table, truth):
    return (table["lower"] <= truth) & (truth <= table["upper"])


def coverage(n_cohorts=250):
    """Compare each interval with what the model fitted on the cohort does on new subjects."""
    measures = ["auc", "balanced_accuracy", "sensitivity", "ppv", "log_loss", "slope"]

    def table(y, proba, **options):
        report = diagnostic_report(y, proba=proba, prevalence=0.5, **options).to_frame()
        line = calibration_line(y, proba, prevalence=0.5, **options)
        return pd.concat([report, line]).loc[measures]

    row("kernel", "subjects", "true AUC", "predictions", *measures)
    for model, n, effect in [
        *((OptodeMultiKernelGPC(), 40, effect) for effect in (0, 0.8, 1.3)),
        (OptodeMultiKernelGPC(), 20, 0.8),
        *((OptodeMultiKernelGPC(kernel="auto"), 40, effect) for effect in (0, 0.8, 1.3)),
    ]:
        rng, covered, areas = np.random.default_rng(3), defaultdict(list), []
        y, y_new = labels(n, n), labels(N_NEW // 2, N_NEW // 2)
        X_new = recordings(rng, effect * y_new)[0]
        for _ in range(n_cohorts):
            X, X_other = (recordings(rng, effect * y)[0] for _ in range(2))
            held_out = permutation_test(model, X, y, cv=10, n_permutations=0).balanced_proba
            proba = model.fit(X, y).predict_proba(X_new)
            truth = diagnostic_report(y_new, proba=proba, confidence=None).estimates
            truth["slope"] = calibration_line(y_new, proba).loc["slope", "estimate"]
            truth = pd.Series(truth)[measures]
            covered["cross-validated"].append(inside(table(y, held_out), truth))
            external = table(y, model.predict_proba(X_other), cross_validated=False)
            covered["external"].append(inside(external, truth))
            areas.append(truth["auc"])
        for name, values in covered.items():
            row(model.kernel, 2 * n, f"{np.mean(areas):.2f}", name, *shares(values))


def scores(n_cohorts=250):
    """The same for a regressor and 80 subjects."""
    measures = ["mae", "rmse", "r2", "correlation"]

    def report(model, X, y, mean):
        means = np.full(len(y), mean)
        return regression_report(y, model.predict(X), train_mean=means, cross_validated=False)

    row("true R2", "predictions", *measures)
    for effect in 0, 0.4, 1:
        rng, covered, explained = np.random.default_rng(4), defaultdict(list), []

        def cohort(n, rng=rng, effect=effect):
            y = rng.normal(size=n)
            return recordings(rng, effect * y)[0], y

        X_new, y_new = cohort(N_NEW)
        for _ in range(n_cohorts):
            (X, y), (X_other, y_other) = cohort(80), cohort(80)
            model = OptodeMultiKernelGPR().fit(X, y)
            # R2 compares with predicting the training mean, as cross-validation does.
            truth = report(model, X_new, y_new, y.mean()).to_frame()["estimate"][measures]
            reports = {
                "cross-validated": permutation_test(model, X, y, n_permutations=0).report(),
                "external": report(model, X_other, y_other, y.mean()),
            }
            for name, each in reports.items():
                covered[name].append(inside(each.to_frame().loc[measures], truth))
            explained.append(truth["r2"])
        for name, values in covered.items():
            row(f"{np.mean(explained):.2f}", name, *shares(values))


if __name__ == "__main__":
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()]
    for part in differences, added, coverage, scores:
        if part.__name__ in sys.argv or len(sys.argv) == 1 + len(sizes):
            part(*sizes)
