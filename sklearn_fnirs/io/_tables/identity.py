"""Which rows are one person, and which cells would tell a reader who that person is."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd

from sklearn_fnirs.io._recording import listing
from sklearn_fnirs.io._tables.numbers import is_missing, marks_of

_PERSONAL = re.compile(
    r"(?<![a-z])((first|last|sur|fore|full|given|family|patient|vor|nach)?names?|initials|dob|born"
    r"|mrn|e_?mail|(tele)?phone|address|ssn|street|post(al)?_?code|zip(_?code)?|plz)(?![a-z])"
    r"|birth(?!_?(weight|order))|geburt"
    r"|(patient|case|record|chart|hospital|insurance|nhs)_?(id|no|nr|number)(?![a-z])"
)
_EMAIL = re.compile(r"\S@[^\s@]+\.[^\W\d_]{2}")
_CODE_WORD = re.compile(
    r"(sub|subj|subject|participant|volunteer|proband|pat|patient|case|control|ctrl|healthy|normal"
    r"|group|cohort|study|pilot|site|centre|center|id|no|nr|ses|session|visit|pre|post|test|train"
    r"|new|young|younger|old|older|adult|child|male|female|left|right|f?nirs|data|copy)s?"
)
_RARE = 0.25  # a word that a larger share of the IDs have belongs to their scheme, as MDD in MDD_01
_FEW = 4  # among no more subjects, anything can be different for each of them


def merge_spellings(values: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Map values that differ in case or a full stop to the known spelling, or the commonest."""
    counts = Counter(values)
    ranked = sorted(counts, key=lambda value: (counts[value], value))
    chosen = {value.casefold().rstrip("."): value for value in [*ranked, *known]}
    return {value: chosen[value.casefold().rstrip(".")] for value in counts}


def code_key(code: str) -> tuple[str, ...]:
    """Return what is left of a code without case, punctuation, leading zeros and BIDS's prefix."""
    bare = re.sub(r"^(sub|ses)-|\.0$", "", code.casefold())
    return tuple(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", bare)) or (code,)


def _words(text: str) -> list[str]:
    """Return the words of what could be a name, with or without a number; none of other codes."""
    parts = re.split(r"[\W_]+", re.sub(r"['’]|^\d+|\d+$", "", text))
    if not all(part.isalpha() or part.isdigit() for part in parts if part):
        return []
    joined = re.compile(r"([A-Z][a-zß-ÿ]{2,}){2,}")
    parts = [re.sub("(?=[A-Z])", " ", part) if joined.fullmatch(part) else part for part in parts]
    return [word for part in parts for word in part.split() if word.isalpha()]


def find_names(texts: Collection[str], vocabulary: Iterable[str] = ()) -> set[str]:
    """Return the distinct texts that read as a person's name or e-mail address.

    The words of ``vocabulary``, such as the study's labels and sites, are no names.
    """
    familiar = {word.casefold() for text in vocabulary for word in _words(text)}
    words = {
        text: [
            word
            for word in _words(text)
            if word.casefold() not in familiar and not _CODE_WORD.fullmatch(word.casefold())
        ]
        for text in texts
    }
    counts = Counter(word for own in words.values() for word in set(own))

    def is_name(text: str) -> bool:
        numbered = any(map(str.isdigit, text))
        long = [word for word in words[text] if len(word) > 1]
        capitalised = [word for word in long if word[0].isupper() and not word.isupper()]
        rare = [word for word in long if counts[word] <= max(2, _RARE * len(texts))]
        if numbered and len(texts) <= _FEW:
            rare = []
        if len({*capitalised, *rare}) > 1 and max(map(len, long)) > 2:
            return True
        with_initial = len(words[text]) > len(long) and bool({*capitalised} & {*rare})
        in_a_script_without_case = any(word.lower() == word.upper() for word in rare)
        return not numbered and (with_initial or in_a_script_without_case)

    # One odd word can be a code, but several that hardly anybody shares are surnames.
    surnames = {
        text
        for text, own in words.items()
        if any(len(word) > 2 and word.istitle() and counts[word] <= 2 for word in own)
    }
    found = {text for text in texts if _EMAIL.search(text) or is_name(text)}
    return found | surnames if len({tuple(words[text]) for text in surnames}) >= _FEW else found


def identify(path: Path, ids: "pd.Series[str]", vocabulary: Iterable[str]) -> dict[str, str]:
    """Return one spelling of each subject's ID. Names are refused, since every output shows IDs."""
    if names := find_names(set(ids), vocabulary):
        raise ValueError(
            f"{path}: the subjects of {ids.index.name}s {listing(ids.index[ids.isin(names)])} seem "
            "to be people's names or addresses, and would appear in the results. Give each a code "
            "such as S01, and move the names to a column 'name', which is ignored."
        )
    spelling, seen = merge_spellings(ids), dict[tuple[str, ...], str]()
    for name in spelling.values():
        if (other := seen.setdefault(code_key(name), name)) != name:
            raise ValueError(
                f"{path}: the subjects {other!r} and {name!r} may be one person, who would then be "
                "both trained on and tested. Spell them alike if so, and otherwise rename one."
            )
    return spelling


def has_personal_title(key: str) -> bool:
    """Whether a column is called like one of names, birth dates, case numbers or contacts."""
    return bool(_PERSONAL.search(key))


def is_personal(column: "pd.Series[str]", subjects: "pd.Series[str]", new: bool) -> bool:
    """Whether a column identifies people, by its title or by text that hardly any two share.

    Among a few ``new`` subjects, a model's confound such as "Major Depression" is no name.
    """
    has_text = column.map(lambda cell: not (is_missing(cell) or marks_of(cell))).astype(bool)
    texts = set(column[has_text])
    unshared = len(texts) > 0.8 * subjects[has_text].nunique()
    return bool(
        has_personal_title(str(column.name))
        or any(map(_EMAIL.search, texts))
        or (unshared and (len(texts) > _FEW or (not new and find_names(texts))))
    )
