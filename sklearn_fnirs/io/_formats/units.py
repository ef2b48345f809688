"""Units, as symbols or in words."""

import re

from sklearn_fnirs.io._recording import MICROMOLAR
from sklearn_fnirs.io._text import clean

_WORDS = {
    "centi": "c",
    "milli": "m",
    "micro|μ": "u",
    "nano": "n",
    "met(?:er|re)s?": "m",
    "sec(?:ond)?s?": "s",
    r"mol(?:ar|e?s?)(?: ?(?:/|per) ?(?:lit(?:er|re)|l|dm\^?3)|[ *·.]?l\^?[-−]1)?": "M",
}
_PREFIXES = {"": 1.0, "c": 1e-2, "m": 1e-3, "u": 1e-6, "n": 1e-9}


def _symbols(text: str) -> str:
    """Return ``uM`` for ``micromolar``, ``µmol/L`` or ``micromole / liter``."""
    text = clean(text)
    for word, symbol in _WORDS.items():
        text = re.sub(word, symbol, text, flags=re.IGNORECASE)
    return re.sub(r"[ *·×x.()\[\]-]", "", text)


def factor_to(base: str, text: str) -> float | None:
    """Return the factor from a unit of time to ``"s"``, or from a unit of length to ``"m"``."""
    prefix, found, rest = _symbols(text).lower().rpartition(base)
    return _PREFIXES.get(prefix) if found and not rest else None


def haemoglobin_unit(text: str) -> tuple[str, float] | None:
    """Return our unit for a concentration (or one times a length), and the factor to it."""
    symbols = _symbols(text)
    if symbols in ("M/m^3", "M/m3"):  # the SI's own unit
        symbols = "mM"
    if not (match := re.fullmatch("([mun]?)M(?:([cm]?)m)?", symbols)):
        return None
    if match[2] is None:
        return MICROMOLAR, _PREFIXES[match[1]] * 1e6
    return "mM·mm", _PREFIXES[match[1]] * _PREFIXES[match[2]] * 1e6
