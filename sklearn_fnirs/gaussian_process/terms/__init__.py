"""The terms that a kernel can name."""

from typing import Any

from sklearn_fnirs._utils.validation import EpochShape
from sklearn_fnirs.gaussian_process.terms import amplitude, connectivity, features, windows
from sklearn_fnirs.gaussian_process.terms.family import Family

FAMILIES = {
    "linear": Family(weight_per_block=True, share=2.0),
    "rbf": windows.RBF,
    "response": windows.RESPONSE,
    "features": features.FEATURES,
    "similarity": features.SIMILARITY,
    "shape": windows.SHAPE,
    "whitened": windows.WHITENED_SHAPE,
    "amplitude": amplitude.AMPLITUDE,
    "connectivity": connectivity.CONNECTIVITY,
    "connections": connectivity.CONNECTIONS,
}
_MANY_CHANNELS = 256  # whitening takes time with the cube of the channels


def term_names(kernel: Any, shape: EpochShape | None = None) -> list[str]:
    """Return the terms of a kernel, for samples of ``(n_channels, n_times)`` if that is given."""
    if isinstance(kernel, str) and kernel == "auto":
        return _best_terms(*(shape or (1, 2)))
    names = [name.strip() for name in kernel.split("+")] if isinstance(kernel, str) else [""]
    if not set(names) <= set(FAMILIES):
        raise ValueError(
            f"kernel must be one of {['auto', *FAMILIES]}, or terms joined by '+', got {kernel!r}."
        )
    for name in names:
        least = FAMILIES[name].least_shape
        if shape is not None and (shape[0] < least[0] or shape[1] < least[1]):
            raise ValueError(
                f"The {name} term needs at least {least[0]} channel(s) of {least[1]} time points, "
                f"but a sample has {shape[0]} of {shape[1]}. For a table of features, or a single "
                'channel, use kernel="auto".'
            )
    return [name for name in FAMILIES if name in names]


def _best_terms(n_channels: int, n_times: int) -> list[str]:
    if n_times == 1 and n_channels > features.MANY_FEATURES:
        return ["features", "similarity"]
    if n_times == 1:
        return ["features", "shape", "whitened"]
    return ["response", "shape", *["whitened"] * (n_channels <= _MANY_CHANNELS), "amplitude"]
