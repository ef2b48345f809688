"""What the terminal shows of an evaluation."""

import textwrap
from collections.abc import Iterable, Iterator

import pandas as pd

from sklearn_fnirs.report._render import wording
from sklearn_fnirs.report._render.tables import FOUR_RATES
from sklearn_fnirs.report._render.wording import Results, percent

_WIDTH = 88


def paragraphs(parts: Iterable[str]) -> str:
    """Return the parts with empty lines between them. Those of one line are wrapped."""
    return "\n\n".join(
        part if "\n" in part else textwrap.fill(part, _WIDTH, break_on_hyphens=False)
        for part in parts
    )


def summarise(results: Results) -> str:
    """Return the answer, the cautions and the main tables as text."""
    return paragraphs(_parts(results))


def _parts(results: Results) -> Iterator[str]:
    tables, design = results["tables"], results["design"]
    if results["simulated"]:
        yield wording.SIMULATED
    yield wording.headline(results)
    kept = "Subject-wise" if wording.units(results) == "subjects" else "Epoch-wise"
    yield (
        f"{wording.cohort(results)}. {kept} {design['validation']}, "
        f"{design['why_these_folds']}. AUC {results['auc']:.2f}."
    )
    yield from wording.answer(results)
    yield from (f"Caution: {caution}" for caution in wording.cautions(results))
    if len(decisions := tables.get("decisions", ())) > 1:
        table = pd.DataFrame(decisions).set_index("rule")[list(FOUR_RATES)]
        yield _table(
            f"At a prevalence of {wording.exact_percent(decisions[0]['prevalence'])}:", table
        )
    if "prevalence" in tables:
        table = pd.DataFrame(tables["prevalence"]).query("condition in ['unadjusted', 'adjusted']")
        table.index = [f"{row.ratio:>2} to 1, {row.condition}" for row in table.itertuples()]
        title = "Trained on half of the subjects, tested where negatives outnumber positives:"
        yield _table(title, table[list(FOUR_RATES)])
    for row in tables.get("conditions", ()):
        yield (
            f"Condition {row['condition']} alone: balanced accuracy "
            f"{percent(row['balanced_accuracy'])}, corrected p: "
            f"{wording.pvalue(row['pvalue_corrected'])}."
        )
    best = max(tables["channels"], key=lambda row: row["accuracy"] or 0)
    name, *passing = wording.channel_names(
        results, [best["channel"], *results["map"]["significant"]]
    )
    text = f"Channel map: the best is {name}, at {percent(best['accuracy'])}."
    if results["map"]["n_permutations"]:
        passed = wording.join(passing) or "none"
        text += f" Above chance after correction: {passed}."
    yield text
    yield wording.DISCLAIMER


def _table(title: str, rates: pd.DataFrame) -> str:
    cells = rates.map(percent).rename(columns={"ppv": "PPV", "npv": "NPV"}).rename_axis(None)
    return f"{title}\n{cells.to_string(col_space=11)}"
