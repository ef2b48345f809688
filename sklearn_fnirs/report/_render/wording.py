"""Numbers and lists as the reports write them."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from sklearn_fnirs.report._workflow.options import ALPHA

_WIDTH = 88
DISCLAIMER = "This is research software, not a medical device. Do not use it to diagnose anyone."
SIMULATED = "SIMULATED DATA: nobody was recorded, so these figures say nothing about real patients."


def percent(value: float | None) -> str:
    """Return a share in percent, never rounded to none or all unless it is."""
    if value is None or pd.isna(value):
        return "undefined"
    if 0 < value < 0.001 or 0.999 < value < 1:
        return "<0.1%" if value < 0.5 else ">99.9%"
    return f"{value:.1%}" if 0 < value < 0.01 or 0.99 < value < 1 else f"{value:.0%}"


def exact_percent(value: float) -> str:
    """Return a share that the user stated, unrounded."""
    return f"{100 * value:.4g}%"


def pvalue(value: float | None) -> str:
    """Return a p-value with digits enough to tell its side of the level."""
    if value is None or pd.isna(value):
        return "not tested"
    if value < 0.01:
        return f"{value:.2g}" if value >= 1e-4 else "<0.0001"
    return f"{value:.4f}" if 0 < abs(value - ALPHA) < 0.001 else f"{value:.3f}"


def join(names: Sequence[str], most: int = 12) -> str:
    """Return names as in a sentence."""
    names = [*names[:most], f"{len(names) - most} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def number(value: float | None) -> str:
    """Return a measure without a unit, such as an AUC."""
    if value is None or pd.isna(value):
        return "undefined"
    return "infinite" if value == float("inf") else f"{value:z.2f}"


def amount(value: float | None) -> str:
    """Return a value in the user's own unit, whatever its size."""
    if value is None or pd.isna(value):
        return "undefined"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}"


def span(limits: Sequence[float | None], show: Callable[[Any], str] = percent) -> str:
    """Return the limits of an interval; nothing if it is undefined."""
    lower, upper = limits
    if pd.isna(lower):
        return ""
    return f"{show(lower)} to {'no limit' if upper in (None, float('inf')) else show(upper)}"


def upper_first(text: str) -> str:
    """Return a text that can start a sentence, with its other letters as they are."""
    return text[:1].upper() + text[1:]


def paragraphs(parts: Iterable[str]) -> str:
    """Return the parts with empty lines between them. Those of one line are wrapped."""
    return "\n\n".join(
        part if "\n" in part else textwrap.fill(part, _WIDTH, break_on_hyphens=False)
        for part in parts
    )
