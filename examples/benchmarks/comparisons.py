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

from sklearn_fnirs import OptodeMultiKernelGPC, OptodeMultiKernelGPR, PriorShiftCalibrator
from sklearn_fnirs.datasets import make_nback
from sklearn_fnirs.metrics import calibration_line, diagnostic_report, regression_report
from sklearn_fnirs.model_selection import added_value, compare_models, permutation_test

N_CHANNELS, N_TIMES, N_POPULATION = 8, 10, 6000
NEW_FOR_EACH = 40  # new subjects for each in the cohort, so that the truth adds little noise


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


def covered(tables, truths):
    """Return the share of the cohorts' intervals that hold their truth, for each measure."""
    lower, upper = (np.array([table[end] for table in tables]) for end in ("lower", "upper"))
    inside = (lower <= np.array(truths)) & (np.array(truths) <= upper)
    return [f"{100 * share:.1f}" for share in inside.sum(axis=0) / np.isfinite(lower).sum(axis=0)]


def coverage_tables(titles, measures, designs, n_cohorts):
    """Print the coverage for each design: a name and a function that simulates one cohort.

    The function returns the cross-validated and the external table, and the measures on new people.
    """
    rows = defaultdict(list)
    for index, (name, simulate) in enumerate(designs):
        rng = np.random.default_rng([3, index])
        cohorts = [[each.loc[measures] for each in simulate(rng)] for _ in range(n_cohorts)]
        held_out, external, truths = zip(*cohorts, strict=True)
        mean = pd.DataFrame([table["estimate"] for table in held_out]).mean()
        name = (*name, f"{np.mean(truths, axis=0)[0]:.2f}")
        rows["Cross-validated, against the fitted model"].append(
            (*name, *covered(held_out, truths))
        )
        rows["Cross-validated, against the mean estimate"].append((*name, *covered(held_out, mean)))
        rows["External, against the fitted model"].append((*name, *covered(external, truths)))
    for title, own in rows.items():
        print(f"\n{title}\n")
        for cells in (*titles, f"true {measures[0]}", *measures), *own:
            row(*cells)


def few_groups(y):
    """Return groups that leave the estimates as they are, and make an unused jackknife quick."""
    return np.arange(len(y)) % 4


def population(kind, effect):
    """Return X of shape (class, subject, row, channel, time), with the patients first."""
    if kind == "n-back":  # every second channel, in ten windows
        parts = (make_nback(200, 200, effect_size=effect, random_state=seed) for seed in range(30))
        ordered = (part.X[np.argsort(part.y != "patient"), ::2] for part in parts)
        return np.hstack([X.reshape(2, -1, 1, 22, N_TIMES, 30).mean(axis=-1) for X in ordered])
    rng, rows = np.random.default_rng(5), 3 if kind == "three rows" else 1
    X = recordings(rng, effect * labels(N_POPULATION, N_POPULATION), rows)[0]
    X = X.reshape(2, N_POPULATION, rows, N_CHANNELS, N_TIMES)
    if kind == "heavy tails":
        X /= np.sqrt(rng.chisquare(4, (2, N_POPULATION, 1, 1, 1)) / 4)
    return X


def coverage(n_cohorts=500):
    """The classifier as `evaluate` runs it: at equal priors, and with the measures at 50%."""

    def table(y, proba, confidence=0.95, **options):
        report = diagnostic_report(y, proba=proba, prevalence=0.5, confidence=confidence, **options)
        return pd.concat([report.to_frame(), calibration_line(y, proba, prevalence=0.5, **options)])

    def design(kind, kernel, sizes, cv, n_repeats, effect):
        people, classifier = population(kind, effect), OptodeMultiKernelGPC(kernel=kernel)
        model = PriorShiftCalibrator(classifier, target_prior=[0.5, 0.5], cv=None)

        def cohort(order, start, sizes):
            X = np.concatenate([people[c, order[start:][:n]] for c, n in enumerate(sizes)])
            subjects = np.arange(len(X)).repeat(X.shape[1])
            return X.reshape(-1, *X.shape[2:]), labels(*sizes)[subjects], subjects

        def simulate(rng):
            order, n = rng.permutation(people.shape[1]), max(sizes)
            X, y, groups = cohort(order, 0, sizes)
            folds = {"cv": cv, "n_repeats": n_repeats, "random_state": rng}
            test = permutation_test(model, X, y, groups=groups, n_permutations=0, **folds)
            model.fit(X, y, groups=groups)
            external = model.predict_proba(cohort(order, n, sizes)[0])
            X_new, y_new, _ = cohort(order, 2 * n, [NEW_FOR_EACH * sum(sizes) // 2] * 2)
            return (
                table(y, test.class_proba, groups=groups),
                table(y, external, groups=groups, cross_validated=False),
                table(y_new, model.predict_proba(X_new), None, groups=few_groups(y_new))[
                    "estimate"
                ],
            )

        folds = f"{cv or 'pairs'}" + (f" x {n_repeats}" if n_repeats else "")
        return (kind, kernel, "{} + {}".format(*sizes), folds), simulate

    designs = [
        *(("plain", "auto", (40, 40), 10, 2, effect) for effect in (0, 0.7, 1.3)),
        *(("plain", "linear", (15, 15), 10, 5, effect) for effect in (0.8, 1.4)),
        ("plain", "linear", (20, 20), None, None, 0.8),
        ("plain", "linear", (15, 65), 10, 2, 0.9),
        *(("plain", "linear", (100, 100), 5, None, effect) for effect in (0.45, 1.2)),
        ("three rows", "linear", (15, 15), 10, None, 0.9),
        ("heavy tails", "linear", (30, 30), 10, None, 1.1),
        ("n-back", "auto", (25, 25), 10, None, 1),
    ]
    measures = ["auc", "balanced_accuracy", "sensitivity", "specificity", "ppv", "npv"]
    measures += ["log_loss", "brier", "slope"]
    titles = "data", "kernel", "subjects", "folds"
    coverage_tables(titles, measures, (design(*each) for each in designs), n_cohorts)


def scores(n_cohorts=500):
    """The regressor, with the linear kernel and ten folds."""

    def design(n, effect):
        def cohort(rng, n):
            y = rng.normal(size=n)
            return recordings(rng, effect * y)[0], y

        def simulate(rng):
            X, y = cohort(rng, n)
            model = OptodeMultiKernelGPR().fit(X, y)

            def table(X_new, y_new, groups=None):
                # R2 compares with predicting the training mean, as cross-validation does.
                options = {"train_mean": np.full(len(y_new), y.mean()), "cross_validated": False}
                return regression_report(
                    y_new, model.predict(X_new), groups=groups, **options
                ).to_frame()

            held_out = permutation_test(model, X, y, n_permutations=0).report().to_frame()
            new = cohort(rng, NEW_FOR_EACH * n)
            return held_out, table(*cohort(rng, n)), table(*new, few_groups(new[1]))["estimate"]

        return (n,), simulate

    designs = [design(*each) for each in [(80, 0), (80, 0.4), (80, 1), (30, 0.5), (30, 1)]]
    coverage_tables(["subjects"], ["r2", "correlation", "mae", "rmse"], designs, n_cohorts)


if __name__ == "__main__":
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()]
    for part in differences, added, coverage, scores:
        if part.__name__ in sys.argv or len(sys.argv) == 1 + len(sizes):
            part(*sizes)
