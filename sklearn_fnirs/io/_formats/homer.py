"""Block averages as Homer exports them: a time column, and one column per channel and condition."""

import re

import numpy as np

from sklearn_fnirs.io._recording import UNSTATED, Recording, regular_axis
from sklearn_fnirs.io._text import TextTable

_COLUMN = re.compile(r"(.*?)[ _]*HRF[ _]*(Hb[ORT])[ _,]+(\d{1,4})[ _,]+(\d{1,4})", re.IGNORECASE)
_TIME = re.compile(r"(?:time|t|thrf)[ _]*[(\[]?(s|secs?|seconds|ms)?[)\]]?", re.IGNORECASE)


def is_homer_header(cells: list[str]) -> bool:
    """Whether these are the column names of a block average."""
    # With the wrong separator, the whole line is one cell that ends like a channel's name.
    matches = [match for cell in cells if (match := _COLUMN.fullmatch(cell[:200]))]
    return len(cells) > 1 and any(not re.search("HRF Hb|[;,]", match[1]) for match in matches)


def read_homer(table: TextTable) -> list[Recording]:
    """Return one block average per condition."""
    titles, line = table.cells(table.header_index), table.header_index + 1
    times = {at: match for at, title in enumerate(titles) if (match := _TIME.fullmatch(title))}
    if len(times) != 1:
        raise table.error(
            line, f"one column must be named 'time'; found {len(times)}. Export HRF, not HRF mean"
        )
    ((time_column, time_title),) = times.items()
    # Conditions may stand in a row of their own, above the channels.
    above = table.cells(table.header_index - 1) if table.header_index else []
    channels = {
        at: (
            match[1] or (above[at] if len(above) == len(titles) else ""),
            f"S{int(match[3])}_D{int(match[4])} {match[2].lower()}",
        )
        for at, title in enumerate(titles)
        if (match := _COLUMN.fullmatch(title[:200]))
    }
    values = table.numbers([time_column, *channels], allow_empty=True).T
    seconds = values[0] / (1000 if (time_title[1] or "").lower() == "ms" else 1)
    if len(wrong := np.flatnonzero(~(np.diff(seconds, prepend=-np.inf) > 0))):
        raise table.error(table.line_of(wrong[0]), "the time is missing or does not increase")
    data, sfreq = regular_axis(seconds, values[1:], table.path)
    ignored = tuple(t for at, t in enumerate(titles) if t and at not in {time_column, *channels})
    conditions, names = np.array(list(channels.values())).T
    return [
        Recording(
            table.path,
            data[conditions == condition],
            sfreq,
            names[conditions == condition].tolist(),
            UNSTATED,
            start=float(seconds[0]),
            condition=condition,
            ignored_columns=ignored,
        )
        for condition in dict.fromkeys(conditions.tolist())
    ]
