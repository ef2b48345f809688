"""What a term of the kernel is, and what it keeps of its training samples."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._core.runtime import Floats, Indices

# A term's kind. A stationary one's number is the power of the distances that it decays with.
LINEAR, EXPONENTIAL, GAUSSIAN = 0, 1, 2
# A term's normalisation: one scale for each block, one for each column, or decorrelation.
BY_BLOCK, BY_COLUMN, WHITENED = 0, 1, 2


class Term(NamedTuple):
    """A covariance on some of the columns. A block is a run of them, such as one channel's."""

    kind: int
    normalisation: int
    from_grams: bool  # its products come from matrices that a study's folds share
    edges: Indices  # where each block starts among the columns, and where the last one ends
    weight_of_block: Indices  # the term's weights share one hyperprior
    weights: Floats  # unless they are learned


class Scaling(NamedTuple):
    """How a term's columns become features: ``(x - mean) * factor``, with NaN on the mean."""

    mean: Floats  # these three for each column
    factor: Floats
    varies: NDArray[np.bool_]  # in training
    centred: bool  # if not, the mean only stands in for NaN
    edges: Indices  # of the blocks among the features; a linear term's are the columns that vary
    limit: Floats  # these two for each block: the energy beyond which it counts as missing,
    variance: Floats  # and its mean energy


class Mapped(NamedTuple):
    """Samples as a term sees them."""

    rows: Indices
    features: Floats  # (n_samples, n_features); transposed for a stationary term
    energy: Floats  # (n_samples, n_blocks): sums of squares, over the constant columns too
    state: NDArray[np.int8]  # (n_samples, n_blocks): MISSING, PRESENT or OUTLYING


class Metric(NamedTuple):
    """How a stationary term measures distance. What does not apply is empty."""

    over_time: Floats  # these two matrices whiten the features
    over_blocks: Floats
    decay: Floats  # for each block: how fast the kernel falls with distance


class FittedTerm(NamedTuple):
    """All that a term has learned from the training samples."""

    scaling: Scaling
    metric: Metric
    quiet_energy: float  # above which a sample's noise grows with its energy
    training: Mapped
