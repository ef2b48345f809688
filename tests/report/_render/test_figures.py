import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sklearn_fnirs.report._render import figures


def test_a_figure_is_written_as_vectors_and_at_300_dpi_and_always_alike():
    values = pd.Series({"$cost$": 0.6, "前頭": -0.2})
    files, again = (figures.ranking(values, label="Share").files("terms") for _ in range(2))
    assert files == again
    assert b"/FontFile2" in files["figures/terms.pdf"]  # an embedded TrueType font
    assert b"/Subtype /Image" not in files["figures/terms.pdf"]
    assert all(name in files["figures/terms.svg"].decode() for name in values.index)
    image = Image.open(io.BytesIO(files["figures/terms.png"]))
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert image.width == 1380


def test_of_thousands_of_channels_without_positions_the_best_are_named():
    values, names = np.full(4000, 0.5), [f"channel {number}" for number in range(4000)]
    values[[7, 3210]] = 0.05, 0.9
    svg = figures.channel_map(values, names, None, label="Accuracy", floor=0.5).files("map")
    assert b"channel 3210" in svg["figures/map.svg"]
    assert len(svg["figures/map.svg"]) < 50_000
