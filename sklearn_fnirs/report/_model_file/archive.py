"""Fitted estimators as JSON and arrays, so that loading a file runs none of its content."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_fnirs._core.columns import Scaling
from sklearn_fnirs._core.leave_one_out import Correction
from sklearn_fnirs._core.model import Model, Settings
from sklearn_fnirs.feature_selection import AnovaTimeSelector
from sklearn_fnirs.gaussian_process import OptodeMultiKernelGPC
from sklearn_fnirs.preprocessing import ConfoundRemover
from sklearn_fnirs.prior_shift import PriorShiftCalibrator

FORMAT = "sklearn-fnirs model"
FORMAT_VERSION = 1
# The only types that a file can ask for. The names belong to the format, wherever the classes move.
_ESTIMATORS: dict[str, Any] = {
    "calibrator": PriorShiftCalibrator,
    "classifier": OptodeMultiKernelGPC,
    "selector": AnovaTimeSelector,
    "confound remover": ConfoundRemover,
}
_RECORDS: dict[str, Any] = {
    "settings": Settings,
    "posterior": Model,
    "scaling": Scaling,
    "correction": Correction,
}
_NAMES = {kind: name for name, kind in (_ESTIMATORS | _RECORDS).items()}


def dumps(content: Mapping[str, Any]) -> bytes:
    """Return the file that holds these values."""
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    header["content"] = _encode(dict(content), arrays)
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return file.getvalue()


def load(path: Path) -> dict[str, Any]:
    """Return the values that ``dumps`` stored."""
    with path.open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            header = json.loads(arrays["header"].tobytes())
            version = {FORMAT: header["format_version"]}[header["format"]]
            if version == FORMAT_VERSION:
                return dict(_decode(header["content"], arrays))
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(AttributeError, KeyError, TypeError, ValueError),
        ) as error:
            raise ValueError(
                f"{path} is not a model, or is damaged. Pass the model.npz that evaluate wrote."
            ) from error
    raise ValueError(
        f"{path} has format version {version}, and this release reads version {FORMAT_VERSION}. "
        "Update sklearn-fnirs."
    )


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    def each(fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _encode(field, arrays) for name, field in fields.items()}

    if isinstance(value, np.ndarray):
        arrays[name := f"array_{len(arrays)}"] = value
        return {"type": "array", "name": name}
    if isinstance(value, Pipeline):  # scikit-learn's own state is no part of the format
        return {"type": "pipeline", "fields": each(dict(value.steps))}
    if type(value) in _RECORDS.values():
        return {"type": _NAMES[type(value)], "fields": each(value._asdict())}
    if type(value) in _ESTIMATORS.values():
        params = value.get_params(deep=False)
        state = {name: field for name, field in vars(value).items() if name not in params}
        return {"type": _NAMES[type(value)], "fields": each(params), "state": each(state)}
    if isinstance(value, dict):
        return {"type": "dict", "fields": each(value)}
    if isinstance(value, list | tuple):
        items = [_encode(item, arrays) for item in value]
        return items if isinstance(value, list) else {"type": "tuple", "items": items}
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, arrays: Mapping[str, Any]) -> Any:
    def each(fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _decode(field, arrays) for name, field in fields.items()}

    if isinstance(node, list):
        return [_decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    match kind := node["type"]:
        case "array":
            return arrays[node["name"]]
        case "tuple":
            return tuple(_decode(node["items"], arrays))
        case "dict":
            return each(node["fields"])
        case "pipeline":
            return Pipeline(list(each(node["fields"]).items()))
    if kind in _RECORDS:
        return _RECORDS[kind](**each(node["fields"]))
    # Through the constructor, so that a parameter that a later release adds gets its default.
    estimator = _ESTIMATORS[kind](**each(node["fields"]))
    vars(estimator).update(each(node["state"]))
    return estimator
