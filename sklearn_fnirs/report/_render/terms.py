"""What the reports call the terms of a kernel."""

from typing import NamedTuple


class TermWords(NamedTuple):
    """A term's name in a sentence, and what it looks at."""

    name: str
    meaning: str


TERMS = {
    "linear": TermWords("the time course", "every value, taken linearly"),
    "rbf": TermWords("the non-linear pattern", "a smooth non-linear function of all values"),
    "response": TermWords(
        "the size of the response", "each channel's means in 16 windows, taken linearly"
    ),
    "features": TermWords("the features' values", "the standardised features, taken linearly"),
    "similarity": TermWords(
        "the pattern of the features",
        "how alike two samples' standardised features are, which may be non-linear",
    ),
    "shape": TermWords(
        "the overall shape", "how alike two samples are overall, which may be non-linear"
    ),
    "whitened": TermWords(
        "fine contrasts", "how alike two samples are, once what their values share is removed"
    ),
    "amplitude": TermWords("amplitude", "each channel's power in four frequency bands"),
    "connectivity": TermWords(
        "connectivity", "the matrix logarithm of the correlations between channels"
    ),
}
TERMS["connections"] = TERMS["connectivity"]


def term_words(term: str) -> TermWords:
    """Return the words for a term, or its own name if it has none."""
    return TERMS.get(term, TermWords(term, term))
