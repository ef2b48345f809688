"""What the terminal shows of an evaluation."""

from collections.abc import Iterator, Mapping

import pandas as pd

from sklearn_fnirs.report._render import answer, nouns, wording
from sklearn_fnirs.report._render.cautions import cautions
from sklearn_fnirs.report._render.tables import FOUR_RATES
from sklearn_fnirs.report._render.wording import exact_percent, number, percent, pvalue
from sklearn_fnirs.report._workflow.analysis import Analysis


def summarise(analysis: Analysis, tables: Mapping[str, pd.DataFrame]) -> str:
    """Return the answer, the cautions and the main tables as text."""
    return wording.paragraphs(_parts(analysis, tables))


def _parts(analysis: Analysis, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if analysis.simulated:
        yield wording.SIMULATED
    yield answer.headline(analysis)
    title, name = ("Correlation", "correlation") if analysis.design.score else ("AUC", "auc")
    yield (
        f"{nouns.cohort(analysis)}. {nouns.units(analysis)[:-1].capitalize()}-wise "
        f"{nouns.validation(analysis)}. {title} {number(analysis.performance.report[name])}."
    )
    yield from answer.answer(analysis)
    yield from (f"Caution: {caution}" for caution in cautions(analysis))
    if len(analysis.cuts) > 1:
        table = tables["decisions"].set_index("rule")
        yield _rates(f"At a prevalence of {exact_percent(table['prevalence'].iloc[0])}:", table)
    if "prevalence" in tables:
        table = tables["prevalence"].query("condition in ['unadjusted', 'adjusted']")
        table.index = [
            f"{row.ratio:>2} to 1 ({row.prevalence:.1%}), {row.condition}"
            for row in table.itertuples()
        ]
        yield _rates("Trained on half of the subjects, tested at these prevalences:", table)
    title, show = ("R²", number) if analysis.design.score else ("balanced accuracy", percent)
    for name, score, *_, corrected in tables.get("conditions", pd.DataFrame()).to_numpy():
        yield f"Condition {name} alone: {title} {show(score)}, corrected p: {pvalue(corrected)}."
    yield answer.where(analysis)
    yield wording.DISCLAIMER


def _rates(title: str, table: pd.DataFrame) -> str:
    cells = table[list(FOUR_RATES)].map(percent).rename(columns={"ppv": "PPV", "npv": "NPV"})
    return f"{title}\n{cells.rename_axis(None).to_string(col_space=11)}"
