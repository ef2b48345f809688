"""An estimator's parameters, as the core takes them."""

from typing import NamedTuple


class Settings(NamedTuple):
    """Those that the estimators document, and three that follow from how they are called."""

    optimize: bool
    shrink: bool  # there is a hyperprior
    standardize: bool
    robust: bool
    calibrate: bool
    bias: float
    noise: float  # of a score, unless it is learned
    tol: float
    max_iter: int
    n_classes: int  # 0 for a score
    balanced: bool  # the classes get equal weight
    diagnose: bool  # the evidence and its gradient are wanted
