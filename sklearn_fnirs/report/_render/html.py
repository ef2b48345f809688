"""The report as one self-contained page."""

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from sklearn_fnirs.report._render import wording
from sklearn_fnirs.report._render.figures import make_figures
from sklearn_fnirs.report._render.formats import to_json_values
from sklearn_fnirs.report._render.methods import CORRECTIONS, methods
from sklearn_fnirs.report._workflow.analysis import Analysis


def render(analysis: Analysis, results: wording.Results, tables: dict[str, pd.DataFrame]) -> str:
    """Return the page. Every text is escaped, and the page needs no script and no other file."""
    environment = Environment(
        loader=PackageLoader("sklearn_fnirs.report._render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": wording.percent,
        "exact_percent": wording.exact_percent,
        "pvalue": wording.pvalue,
        "sentence": wording.join,
        "number": lambda value: "undefined" if value is None else f"{value:.2f}",
    }
    return environment.get_template("report.html").render(
        results=results,
        tables=to_json_values(tables),
        figures=make_figures(analysis),
        on_probe=analysis.study.positions is not None,
        wording=wording,
        methods=methods(results),
        corrections=CORRECTIONS,
    )
