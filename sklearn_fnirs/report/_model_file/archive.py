"""The model file: JSON and arrays, so that loading it runs none of its content."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_fnirs.report._model_file import estimators, format_1

FORMAT = "sklearn-fnirs model"
FORMAT_VERSION = 2
_ARRAY = "$array"


def dumps(content: Mapping[str, Any]) -> bytes:
    """Return the file that holds these plain values and arrays, and the fitted ``estimator``."""
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value.item()
        arrays[name := f"array_{len(arrays)}"] = value
        return {_ARRAY: name}

    content = {**content, "estimator": estimators.to_data(content["estimator"])}
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "content": content}
    text, file = json.dumps(header, default=set_aside), io.BytesIO()
    np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return file.getvalue()


def load(path: Path) -> dict[str, Any]:
    """Return the values that ``dumps`` stored, in this or any earlier release."""
    with path.open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            header = json.loads(
                arrays["header"].tobytes(),
                object_hook=lambda node: (
                    arrays[node[_ARRAY]] if isinstance(node.get(_ARRAY), str) else node
                ),
            )
            version, content = (
                {FORMAT: header["format_version"]}[header["format"]],
                header["content"],
            )
            if version <= FORMAT_VERSION:
                content = format_1.migrate(content, arrays) if version == 1 else content
                return {**content, "estimator": estimators.from_data(content["estimator"])}
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(AttributeError, LookupError, TypeError, ValueError),
        ) as error:
            raise ValueError(
                f"{path} is not a model, or is damaged. Pass the model.npz that evaluate wrote."
            ) from error
    raise ValueError(
        f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
        "Update sklearn-fnirs."
    )
