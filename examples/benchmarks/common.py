"""Data, peers and timing for the benchmarks."""

import os
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct

DATA = Path(os.environ.get("SKLEARN_FNIRS_DATA", Path(__file__).parents[3] / "shared")) / "data"
warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn[.]")


def tufts(*classes):
    """Return X, y and groups of the Tufts n-back blocks of these classes."""
    with np.load(DATA / "tufts_nback" / "epochs.npz") as data:
        keep = np.isin(data["y"], classes)
        return data["X"][keep].astype(float), data["y"][keep], data["groups"][keep]


def subject_averages(X, y, groups):
    """Return one average per subject and class."""
    keys = [(subject, label) for subject in np.unique(groups) for label in np.unique(y)]
    averages = [X[(groups == subject) & (y == label)].mean(axis=0) for subject, label in keys]
    subjects, labels = np.array(keys).T
    return np.array(averages), labels, subjects


def sensorimotor():
    """Return X, y and groups of the sensorimotor averages, less their mean before the onset."""
    with np.load(DATA / "sensorimotor" / "averages.npz") as data:
        X, n_before = data["X"].astype(float), round(-data["tmin"] * data["sfreq"])
        return X - X[..., :n_before].mean(axis=2, keepdims=True), data["y"], data["groups"]


def cohort(name, target="y"):
    """Return X, the target and the subjects of a cohort with one row each."""
    with np.load(DATA / "cohorts" / f"{name}.npz") as data:
        return data["X"].astype(float), data[target], data["groups"]


def sklearn_gpc():
    """Return scikit-learn's classifier with a linear kernel plus a constant, optimiser on."""
    return GaussianProcessClassifier(ConstantKernel() * DotProduct(0, "fixed") + ConstantKernel())


def for_peer(X):
    """Flatten, centre and scale X so that a peer starts its search where ours does."""
    flat = X.reshape(len(X), -1) - X.reshape(len(X), -1).mean(axis=0)
    return flat / np.sqrt(flat.var(axis=0).sum())


def side_by_side(*calls, rounds=5, seconds=0.1):
    """Return each call's median time in seconds. The calls take turns, so they share any noise."""
    times = [[] for _ in calls]
    for call in calls:
        call()
    for _ in range(rounds):
        for call, own in zip(calls, times, strict=True):
            end = time.perf_counter() + seconds
            while (start := time.perf_counter()) < end:
                call()
                own.append(time.perf_counter() - start)
    return [float(np.median(own)) for own in times]


def row(*cells):
    """Print a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
