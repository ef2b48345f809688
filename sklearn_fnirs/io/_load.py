"""From any description of a study to arrays."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._study import Study


def load_study(
    source: str | Path,
    preprocessing: Preprocessing | None = None,
    *,
    label: str | None = None,
    recipe: Mapping[str, Any] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Study:
    """Read, preprocess and align the recordings of a cohort.

    Parameters
    ----------
    source : path
        A participants table (CSV, TSV or XLSX) with columns ``subject``, ``file``, ``label`` and
        any covariates, or the folder that holds it; a BIDS folder; an MNE epochs file; or an
        ``.npz``. One subject's recording, or folder of recordings, is a study without labels.
    preprocessing : Preprocessing, optional
        By default the preset is inferred from the events.
    label : str, optional
        The column that holds the labels, or ``"condition"`` to take them from the events. By
        default ``label``, ``diagnosis`` or ``group``; without one, BIDS uses the events.
    recipe : dict, optional
        The ``recipe`` of an earlier study, in place of ``preprocessing``. The result then has
        that study's channels, times and units; what cannot be converted is refused.
    progress : callable, optional
        Called with the number of subjects read so far, and their total.

    Returns
    -------
    Study
        Arrays, with the recipe and a record of data quality.

    Raises
    ------
    ValueError
        Names every recording that is damaged or does not match the others. None is dropped.
    """
    raise NotImplementedError
