"""Which rows a fit learns from, and how much each of them counts."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.linalg import clear, dot, total
from sklearn_fnirs._core.model.settings import Settings
from sklearn_fnirs._core.runtime import Floats, Indices, Integer, compiled, entry_point

_FEW_FEATURES = 10  # with fewer, two samples may well be equal by chance
_COLUMNS_FOR_LIKENESS = 256  # about so many, evenly spread, give a correlation well enough


class Samples(NamedTuple):
    """What is known of every row of X."""

    y: Floats  # the class's number, or the score
    weights: Floats
    subjects: Indices  # each below the number of rows
    twins: Indices  # the first row that equals this one


class Training(NamedTuple):
    """The rows of one fit, subject after subject."""

    rows: Indices
    y: Floats  # ±1, or the score less the offset
    counts: Floats  # these two are the likelihood's
    held_out: Floats
    subject_edges: Indices
    offset: float
    recognisable: bool  # there are features enough to tell a person by


@compiled
def _digests(bits: Indices) -> Indices:
    out = np.zeros(len(bits), np.intp)
    for i in range(len(bits)):
        digest = 0
        for j in range(bits.shape[1]):  # the NH hash, with the positions as its key
            value = int(bits[i, j]) + j * 0x1E3779B97F4A7C15
            digest += (value & 0xFFFFFFFF) * ((value >> 32) & 0xFFFFFFFF) + value
        out[i] = digest & 0x7FFFFFFFFFFFFFFF
    return out


def find_twins(X: Floats) -> Indices:
    """Return for each row the first one that equals it, such as an oversampler makes."""
    digests = _digests(X.view(np.intp)).tolist()
    if len(set(digests)) == len(digests):
        return np.arange(len(digests))
    first: dict[int, int] = {}
    return np.array([first.setdefault(each, row) for row, each in enumerate(digests)])


@compiled
def _varies(X: Floats, rows: Indices, weights: Floats, column: int) -> bool:
    first = np.nan
    for i in range(len(rows)):
        if weights[i] > 0:
            value = X[rows[i], column]
            if value < first or value > first:
                return True
            first = value if math.isnan(first) else first
    return False


@compiled
def _class_totals(y: Floats, rows: Indices, weights: Floats, n_classes: int) -> Floats:
    totals = np.zeros(max(n_classes, 1))
    for i in range(len(rows)):
        totals[int(y[rows[i]]) if n_classes else 0] += weights[i]
    return totals


@compiled
def _without_empty(X: Floats, rows: Indices, y: Floats, weights: Floats, n_classes: int) -> Floats:
    """Return the weights, with 0 for a sample that has no value in a column that varies.

    Such a sample would sit on the mean, and teach that the average subject is of its class. If a
    class has no other samples, all stay.
    """
    empty, n_empty = np.arange(len(rows)), len(rows)
    for j in range(X.shape[1]):
        if n_empty == 0:
            return weights
        n_seen = 0
        for k in range(n_empty):
            n_seen += not math.isnan(X[rows[empty[k]], j])
        if n_seen and _varies(X, rows, weights, j):
            n_before, n_empty = n_empty, 0
            for k in range(n_before):
                empty[n_empty] = empty[k]
                n_empty += math.isnan(X[rows[empty[k]], j])
    kept = weights.copy()
    for k in range(n_empty):
        kept[empty[k]] = 0
    for mass in _class_totals(y, rows, kept, n_classes):
        if not mass > 0:
            return weights
    return kept


@compiled
def _likeness(X: Floats, rows: Indices, weights: Floats, subjects: Indices) -> float:
    """Return the intraclass correlation of the signals within subjects, averaged over columns."""
    by_subject, within, n_columns = np.empty((2, len(subjects))), 0.0, 0
    for j in range(0, X.shape[1], 1 + X.shape[1] // _COLUMNS_FOR_LIKENESS):
        clear(by_subject)
        n = n_subjects = mean = squares = own_squares = 0.0
        for i in range(len(rows)):
            value, subject = X[rows[i], j], subjects[rows[i]]
            if weights[i] > 0 and not math.isnan(value):  # Welford's update, for all and for one
                n, n_own, step = n + 1, by_subject[0, subject] + 1, value - mean
                own_step = value - by_subject[1, subject]
                mean, squares = mean + step / n, squares + step * step * (1 - 1 / n)
                by_subject[0, subject] = n_own
                by_subject[1, subject] += own_step / n_own
                own_squares += own_step * own_step * (1 - 1 / n_own)
                n_subjects += n_own == 1
        if squares > 0 and n > n_subjects:
            within += own_squares / (n - n_subjects) / (squares / (n - 1))
            n_columns += 1
    return max(1 - within / n_columns, 0.0) if n_columns else 1.0


@compiled
def _share_among_rows(X: Floats, samples: Samples, rows: Indices, weights: Floats) -> None:
    """Give all subjects whose rows have one label the same weight, however many rows they have.

    That weight is 1 if a subject's rows are alike. If they are as different as those of strangers,
    each is news, and it is the typical number of rows (Kish's design effect).
    """
    by_subject = np.zeros((3, len(samples.y)))
    n_rows, label, mixed = by_subject[0], by_subject[1], by_subject[2]
    for i in range(len(rows)):
        if weights[i] > 0:
            subject, y = samples.subjects[rows[i]], samples.y[rows[i]]
            mixed[subject] += n_rows[subject] > 0 and label[subject] != y
            n_rows[subject], label[subject] = n_rows[subject] + 1, y
    n_subjects = inverse_rows = 0.0
    for subject in range(len(n_rows)):
        if n_rows[subject] and not mixed[subject]:
            n_subjects, inverse_rows = n_subjects + 1, inverse_rows + 1 / n_rows[subject]
    if inverse_rows == n_subjects:
        return
    typical = n_subjects / inverse_rows
    worth = typical / (1 + (typical - 1) * _likeness(X, rows, weights, samples.subjects))
    for i in range(len(rows)):
        subject = samples.subjects[rows[i]]
        weights[i] *= 1.0 if mixed[subject] else worth / max(n_rows[subject], 1.0)


@entry_point
def count_samples(
    X: Floats, samples: Samples, rows: Indices, class_weight: Floats, settings: Settings
) -> tuple[Floats, Floats]:
    """Return how many copies each row counts as, and each class's share of them."""
    y, n_classes, counts = samples.y, settings.n_classes, np.empty(len(rows))
    for i in range(len(rows)):
        counts[i] = samples.weights[rows[i]]
    counts = _without_empty(X, rows, y, counts, n_classes)
    _share_among_rows(X, samples, rows, counts)
    totals = _class_totals(y, rows, counts, n_classes)
    even = total(totals) / len(totals)
    for i in range(len(rows)):
        if n_classes and counts[i] > 0:
            k = int(y[rows[i]])
            counts[i] *= even / totals[k] if settings.balanced else class_weight[k]
    shares = _class_totals(y, rows, counts, n_classes)
    mass = total(shares)
    for k in range(len(shares)):
        shares[k] /= mass
    return counts, shares


@compiled
def _has_many_features(X: Floats, rows: Indices, counts: Floats) -> bool:
    n_varying = 0
    for j in range(X.shape[1]):
        n_varying += _varies(X, rows, counts, j)
        if n_varying == _FEW_FEATURES:
            return True
    return False


@compiled
def _merge_twins(samples: Samples, rows: Indices, counts: Floats) -> None:
    """Move each repeat's count to the first row with the same values and label.

    A repeat would give the answer away when its twin is left out.
    """
    last, before = np.full(len(samples.y), -1, np.intp), np.empty(len(rows), np.intp)
    for i in range(len(rows)):
        twin = last[samples.twins[rows[i]]]
        while twin >= 0 and samples.y[rows[twin]] != samples.y[rows[i]]:
            twin = before[twin]
        if twin >= 0:
            counts[twin], counts[i] = counts[twin] + counts[i], 0.0
        elif counts[i] > 0:
            before[i], last[samples.twins[rows[i]]] = last[samples.twins[rows[i]]], i


@compiled
def _by_subject(subjects: Indices, rows: Indices, counts: Floats) -> tuple[Indices, Indices]:
    """Return the positions of the rows that count, sorted by subject, and the subjects' edges."""
    starts, edges = np.zeros(len(subjects) + 1, np.intp), np.zeros(len(subjects) + 1, np.intp)
    for i in range(len(rows)):
        starts[subjects[rows[i]] + 1] += counts[i] > 0
    n_subjects = 0
    for subject in range(len(subjects)):
        n_subjects += starts[subject + 1] > 0
        starts[subject + 1] += starts[subject]
        edges[n_subjects] = starts[subject + 1]
    order = np.empty(starts[-1], np.intp)
    for i in range(len(rows)):
        if counts[i] > 0:
            order[starts[subjects[rows[i]]]] = i
            starts[subjects[rows[i]]] += 1
    return order, edges[: n_subjects + 1]


@entry_point
def training_set(
    X: Floats,
    samples: Samples,
    rows: Indices,
    counts: Floats,
    pair: tuple[Integer, Integer],
    settings: Settings,
) -> Training:
    """Return the rows of a pair of classes, with +1 for the second; for a score, all rows."""
    counts = counts.copy()
    for i in range(len(rows) if settings.n_classes else 0):
        counts[i] *= samples.y[rows[i]] == pair[0] or samples.y[rows[i]] == pair[1]
    merged = _has_many_features(X, rows, counts)
    if merged:
        _merge_twins(samples, rows, counts)
    order, subject_edges = _by_subject(samples.subjects, rows, counts)
    kept, table = np.empty(len(order), np.intp), np.empty((3, len(order)))
    y, kept_counts, held_out = table[0], table[1], table[2]
    for i in range(len(order)):
        kept[i], kept_counts[i] = rows[order[i]], counts[order[i]]
        y[i] = samples.y[kept[i]]
        y[i] = 2.0 * (y[i] == pair[1]) - 1 if settings.n_classes else y[i]
        held_out[i] = kept_counts[i] if merged else min(kept_counts[i], 1.0)
    offset = 0.0
    if settings.standardize and not settings.n_classes:
        offset = dot(y, kept_counts) / total(kept_counts)
        for i in range(len(y)):
            y[i] -= offset
    return Training(kept, y, kept_counts, held_out, subject_edges, offset, merged)
