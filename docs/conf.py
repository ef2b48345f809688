"""Sphinx settings."""

import os
import re
from pathlib import Path

import sklearn_fnirs

os.environ.setdefault("SKLEARN_FNIRS_DATA", str(Path(__file__).resolve().parents[2] / "shared"))

project = "sklearn-fnirs"
release = sklearn_fnirs.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
html_theme = "furo"
html_title = project
html_show_copyright = False

autodoc_typehints = "none"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "ignore_pattern": "benchmarks",
    "download_all_examples": False,
    "capture_repr": (),
}


def drop_foreign_links(app, what, name, obj, options, lines):
    """Unlink references in inherited docstrings, whose targets are in scikit-learn's manual."""
    lines[:] = [re.sub(r":ref:`([^<`]+?) <[^`]+>`", r"\1", line) for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", drop_foreign_links)
