"""Recipes of format 1 give the arrays that they gave in the release that wrote them.

``format_1.json`` was written once, by running this module against commit 33a91fd. Its cases are
those in which today's defaults differ.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs.io import Preprocessing, load_study

STORED = Path(__file__).with_name("format_1.json")
HEADER = {"Stim Time[s]": [], "A": [60], "Recovery Time[s]": [70], "Post Time[s]": [10]}


def signals(n_times):
    return np.random.RandomState(0).standard_normal((4, n_times)).cumsum(axis=1)


def snirf(sfreq=10, **events):
    return lambda files: files.snirf("a.snirf", signals(300 * sfreq), sfreq=sfreq, events=events)


TRIALS = [(at, 2, 1) for at in range(4, 283, 9)]
CASES = {  # the study, its options, and the new recording if it is another
    "lone mark": (snirf(a=[(10, 0, 1)]), {}),
    "placeholder": (snirf(a=[(10, 10, 1)]), {}),
    "mark of rest": (snirf(a=[(10, 0, 1)], rest=[(70, 0, 1)]), {}),
    "post-task": (snirf(a=[(10, 30, 1)], post=[(60, 30, 1)]), {"conditions": "a"}),
    "short pause": (snirf(a=[(at, 30, 1) for at in (20, 55, 120, 185)]), {}),
    "no pause": (snirf(a=[(20, 20, 1), (40, 20, 1)]), {"preset": "block"}),
    "header": (
        lambda f: f.hitachi("a.csv", signals(3000), marks={100: 1}, **HEADER),
        {"marks": "onsets"},
    ),
    "trials at the ends": (snirf(a=TRIALS), {"motion_correction": True}),
    "slow device": (snirf(2, a=TRIALS), {}),
    "faster device": (snirf(4, a=[(20, 30, 1)]), {}, snirf(25, a=[(20, 30, 1)])),
}


@pytest.mark.parametrize("name", CASES)
def test_the_recipe_gives_the_array_that_it_gave(files, name):
    recipe, expected = json.loads(STORED.read_text(encoding="utf-8"))[name]
    write, _, *other = CASES[name]
    path = (other or [write])[0](files)
    study = load_study(path, recipe=recipe)
    assert_allclose(study.X[0, 0, ::10], expected, atol=1e-9)
    assert_allclose(load_study(path, recipe=study.recipe).X, study.X, atol=0)


if __name__ == "__main__":
    from conftest import Files

    stored = {}
    for name, (write, options, *other) in CASES.items():
        with TemporaryDirectory() as folder:
            files = Files(Path(folder))
            recipe = load_study(write(files), Preprocessing(**options)).recipe
            X = load_study((other or [write])[0](files), recipe=recipe).X
        stored[name] = recipe, X[0, 0, ::10].tolist()
    with STORED.open("x", encoding="utf-8") as file:
        json.dump(stored, file)
