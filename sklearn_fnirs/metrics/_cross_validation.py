"""What an interval allows for when the predictions come from cross-validation."""

import numpy as np

# Each pair of subjects meets twice, as test and training case and the other way round. Where the
# model has learned only noise, that doubles the variance.
MOST_INFLATION = 2.0
# A call is the sign of a score, and only 2 / pi of its variance follows the score.
_MOST_FOR_CALLS = 1 + 2 / np.pi
# Pooled folds understate a measure that depends on how sure each prediction is: a fold's model has
# fewer subjects than the final one, and is surest when it lacks those who contradict it. Simulated
# AUCs and correlations fall short by about this many standard errors, at any size and effect.
PESSIMISM = 0.5


def variance_inflation(skill: float) -> float:
    """Return how much cross-validation multiplies the variance of a classifier's measures.

    ``skill`` is Youden's index. The better the classes separate, the less a model depends on which
    subjects trained it.
    """
    return min(_MOST_FOR_CALLS, MOST_INFLATION - skill**2) if skill > 0 else _MOST_FOR_CALLS
