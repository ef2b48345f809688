"""Digests of data and settings that stay the same across processes and releases."""

import hashlib
import inspect
import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd


def fingerprint(value: Any) -> str:
    """Return a digest that depends on public values only, never on how objects are laid out."""
    return hashlib.sha256(json.dumps(_describe(value), sort_keys=True).encode()).hexdigest()


def _describe(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, pd.DataFrame):
        return [[str(name), _describe(column)] for name, column in value.items()]
    if isinstance(value, np.ndarray | pd.Series | pd.Categorical):
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            return _describe(array.tolist())
        # NaN has many bit patterns, which differ between processors.
        cells = np.where(np.isnan(array), np.nan, array).astype("<f8", order="C", copy=False)
        return [array.shape, hashlib.sha256(cells.data).hexdigest()]
    if hasattr(value, "dataobj"):  # an image
        return [_describe(value.affine), _describe(np.asarray(value.dataobj))]
    if isinstance(value, Mapping):
        return {str(key): _describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if isinstance(value, np.random.RandomState):
        return _describe(value.get_state())
    if isinstance(value, partial):
        return _describe([value.func, value.args, value.keywords])
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    if hasattr(value, "get_params") or hasattr(value, "get_n_splits"):
        # Defaults are left out, so that a release that adds a parameter changes nothing.
        changed = {}
        for name, parameter in inspect.signature(type(value)).parameters.items():
            setting = _describe(getattr(value, name, parameter.default))
            if setting != _describe(parameter.default):
                changed[name] = setting
        return [type(value).__name__, changed]
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
