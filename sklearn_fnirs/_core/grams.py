"""The training samples' Gram matrices, one for each weight, laid out for passes over all of them.

Their shape is (n_bundles, n_pairs, n_lanes). The pairs are those of the lower triangle, row after
row, and eight matrices lie side by side, so that one instruction serves them all.
"""

import numpy as np

from sklearn_fnirs._core.lanes import WIDTH, load, store, summed, zeros
from sklearn_fnirs._core.runtime import Floats, Integer, compiled_in_place, driver


@driver
def empty_grams(n_weights: Integer, n_pairs: Integer) -> Floats:
    """Return so many matrices of zeros."""
    return np.zeros(((n_weights + WIDTH - 1) // WIDTH, n_pairs, WIDTH if n_weights > 1 else 1))


@driver
def one_gram(grams: Floats, g: Integer) -> Floats:
    """Return a view of one weight's pairs."""
    return grams[g // WIDTH, :, g % WIDTH]


@compiled_in_place
def set_weighted_sum(grams: Floats, weights: Floats, out: Floats) -> None:
    """Set the lower triangle of ``out`` to the matrices' weighted sum."""
    first, only = np.uintp(0), weights[0]
    for i in range(len(out)):
        row, n_entries = out[i], np.uintp(i + 1)
        if grams.shape[2] == 1:
            for j in range(n_entries):
                row[j] = only * grams.flat[first + j]
        else:
            for j in range(n_entries):
                terms = zeros()
                for bundle in range(len(grams)):
                    own = load(grams[bundle, first + j], 0)
                    terms = terms + own * load(weights, bundle * WIDTH)
                row[j] = summed(terms)
        first += n_entries


@compiled_in_place
def set_products_and_traces(
    grams: Floats, vector: Floats, other: Floats, products: Floats, traces: Floats, scratch: Floats
) -> None:
    """Set each matrix's product with ``vector``, and the trace of its product with ``other``.

    ``other`` is symmetric, and ``scratch`` has a row of lanes for each sample.
    """
    for bundle in range(len(grams)):
        pairs, pair, trace = grams[bundle], np.uintp(0), zeros()
        for i in range(np.uintp(len(vector))):
            row, own, product, half = other[i], vector[i], zeros(), zeros()
            for j in range(i):
                entries = load(pairs[pair + j], 0)
                product, half = product + entries * vector[j], half + entries * row[j]
                store(scratch[j], 0, load(scratch[j], 0) + entries * own)
            entries = load(pairs[pair + i], 0)
            store(scratch[i], 0, product + entries * own)
            trace, pair = trace + 2.0 * half + entries * row[i], pair + i + np.uintp(1)
        store(traces, bundle * WIDTH, trace)
        for g in range(bundle * WIDTH, min((bundle + 1) * WIDTH, len(traces))):
            for i in range(len(vector)):
                products[g, i] = scratch[i, g % WIDTH]
