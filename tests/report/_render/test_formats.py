import csv

import pandas as pd

from sklearn_fnirs.report._render.formats import to_csv


def test_text_stays_text_in_a_spreadsheet():
    texts = ["=1+1", " @SUM(A1)", "-2+3", "-1", "Müller, 患者"]
    content = to_csv(pd.DataFrame({"=name": texts, "number": -0.5}))
    cells = list(csv.reader(content.decode("utf-8-sig").splitlines()))
    assert [row[0] for row in cells] == ["'=name", "'=1+1", "' @SUM(A1)", "'-2+3", *texts[3:]]
    assert cells[1][1] == "-0.5"
