"""Units, as symbols or in words."""

import re
from dataclasses import replace

from sklearn_fnirs.io._recording import MICROMOLAR, UNSTATED, Recording
from sklearn_fnirs.io._text import clean

_PER_LITRE = r" ?(?:/|per) ?(?:lit(?:er|re)|l|dm\^?3)|[ *·.]?(?:l\^?[-−]1|dm\^?[-−]3)"
_WORDS = {
    "centi": "c",
    "milli": "m",
    "micro|μ": "u",
    "nano": "n",
    "met(?:er|re)s?": "m",
    "sec(?:ond)?s?": "s",
    f"mol(?:ar|e?s?)(?:{_PER_LITRE})?": "M",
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
    pattern = "([mun]?)M(?:([cm]?)m)?"
    # Case tells M·mm from mM·m, but "um" and "MM" can each mean only one concentration.
    retyped = symbols[:1].lower() + symbols[1:2].upper() + symbols[2:].lower()
    if not (match := re.fullmatch(pattern, symbols) or re.fullmatch(pattern, retyped)):
        return None
    if match[2] is None:
        return MICROMOLAR, _PREFIXES[match[1]] * 1e6
    return "mM·mm", _PREFIXES[match[1]] * _PREFIXES[match[2]] * 1e6


def in_unit(recording: Recording, text: str) -> Recording:
    """Give haemoglobin the unit that its file does not state, if ``text`` is one."""
    if recording.unit != UNSTATED or not (unit := haemoglobin_unit(text)):
        return recording
    return replace(recording, unit=unit[0], data=recording.data * unit[1])
