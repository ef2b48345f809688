"""The reports, each as one self-contained page."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sklearn_fnirs import __version__
from sklearn_fnirs.report._render import answer, methods, nouns, wording
from sklearn_fnirs.report._render.cautions import cautions
from sklearn_fnirs.report._render.formats import to_json_values
from sklearn_fnirs.report._render.measures import Tables, performance_tables
from sklearn_fnirs.report._render.pictures import Pictures
from sklearn_fnirs.report._render.terms import term_words
from sklearn_fnirs.report._workflow.analysis import Analysis

# From what every reader needs to what only a reviewer does.
SECTIONS = {
    "performance": "How well the model does",
    "prevalence": "What a result means",
    "comparisons": "Better than what?",
    "channels": "Where the information lies",
    "precision": "How far the figures can be trusted",
    "cohort": "Who was studied",
    "subjects": "Each subject",
    "quality": "Data quality",
    "methods": "Methods",
    "checklist": "Reporting checklist",
}
_FILTERS = ("percent", "exact_percent", "pvalue", "number", "amount", "span", "upper_first")


def render_page(template: str, sections: dict[str, str], **context: Any) -> str:
    """Return a page. Every text is escaped, and the page needs no script and no other file."""
    environment = Environment(
        loader=PackageLoader("sklearn_fnirs.report._render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(wording, name) for name in _FILTERS}
    environment.filters |= {"sentence": wording.join, "records": to_json_values}
    environment.globals |= {"wording": wording, "version": __version__}
    environment.globals |= {"performance_tables": performance_tables, "term_words": term_words}
    environment.globals |= {"methods": methods, "sections": sections}
    return environment.get_template(template).render(**context)


def render(analysis: Analysis, tables: Tables, pictures: Pictures) -> str:
    """Return the report of an evaluation."""
    sections = dict(SECTIONS)
    if not analysis.cuts:
        del sections["prevalence"]
    return render_page(
        "report.html",
        sections,
        analysis=analysis,
        design=analysis.design,
        options=analysis.plan.options,
        tables=tables,
        figures=pictures,
        words=nouns.nouns(analysis),
        nouns=nouns,
        answer=answer,
        cautions=cautions(analysis),
    )
