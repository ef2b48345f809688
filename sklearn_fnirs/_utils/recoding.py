"""The user's own labels, where scikit-learn has replaced them by 0, 1, ... before a fit.

Voting, stacking, bagging, one-vs-rest and ``cross_val_predict`` do that without telling the
estimator. Of the labels 1 and 2, ``pos_label=1`` would then name the wrong class. The wrapper is
still running during the fit, so the call stack is the one place where its labels can be found.
"""

import inspect
from traceback import walk_stack
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WRAPPERS = (
    "sklearn.ensemble._bagging",
    "sklearn.ensemble._base",
    "sklearn.ensemble._stacking",
    "sklearn.ensemble._voting",
    "sklearn.multiclass",
)
_FOLD_LOOP = ("cross_val_predict", "_fit_and_predict")


def users_labels(classes: NDArray[Any], pos_label: Any) -> NDArray[Any]:
    """Return the labels that ``pos_label`` refers to, in the order of ``classes``."""
    codes = list(range(len(classes)))
    if classes.tolist() != codes:
        return classes
    hidden = False
    for frame, _ in walk_stack(inspect.currentframe()):
        if frame.f_globals.get("__name__") in _WRAPPERS or (
            frame.f_code.co_name in _FOLD_LOOP and frame.f_locals.get("method") != "predict"
        ):
            owner = frame.f_locals.get("le", frame.f_locals.get("self"))
            labels = getattr(owner, "classes_", None)
            hidden = labels is None
            if labels is not None and len(labels) == len(codes) and list(labels) != codes:
                names_a_code = pos_label in codes and pos_label not in list(labels)
                return classes if names_a_code else np.asarray(labels)
    if hidden and pos_label not in (None, 0):  # a worker does not see who sent the job
        raise ValueError(
            f"scikit-learn has recoded the labels to {codes}, and with n_jobs it cannot be told "
            f"which of them pos_label={pos_label!r} means. Leave n_jobs unset in the wrapper, or "
            "code the patients as 1 and the others as 0 and leave pos_label out."
        )
    return classes
