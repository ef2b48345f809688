"""Optional dependencies."""

from importlib import import_module
from typing import Any


def import_optional(module: str, extra: str) -> Any:
    """Import ``module``, or say which extra installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This feature needs {module.partition('.')[0]}, which the extra {extra!r} adds: "
            f'pip install "sklearn-fnirs[{extra}]"'
        ) from error
