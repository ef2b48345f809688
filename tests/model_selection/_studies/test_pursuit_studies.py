import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold

from sklearn_fnirs import ProjectionPursuitClassifier
from sklearn_fnirs.feature_selection import StepwiseMask
from sklearn_fnirs.model_selection import (
    pursuit_comparison,
    pursuit_control_draws,
    pursuit_sites,
)

MODEL = ProjectionPursuitClassifier(mask=StepwiseMask(30), cv=3)


def test_informative_network_is_chosen_inside_the_folds(voxels):
    (signal, y), (noise, _) = voxels(effect=2), voxels(1, effect=0)
    folds = StratifiedKFold(4, shuffle=True, random_state=np.random.RandomState(0))
    result = pursuit_comparison(MODEL, {"noise": noise, "signal": signal}, y, cv=folds)
    np.testing.assert_array_equal(result["noise"].samples, result["signal"].samples)
    pd.testing.assert_frame_equal(result.chosen.selected, result["signal"].selected)
    detection = result.summary()["detection"]
    assert detection["signal", 0.1] > 0.9 > 0.5 > detection["noise", 0.1]


def test_draws_keep_all_patients_and_vary_the_controls(voxels):
    X, y = voxels()
    result = pursuit_control_draws(MODEL, X, y, n_draws=3, cv=3)
    for sweep in result.values():
        assert np.bincount(y[sweep.samples]).tolist() == [16, 16]
    assert len({frozenset(sweep.samples) for sweep in result.values()}) == 3
    overall = [sweep.selected.loc[0.1, "overall"] for sweep in result.values()]
    assert result.summary().loc[0.1, ("overall", "std")] == pytest.approx(np.std(overall, ddof=1))
    with pytest.raises(ValueError, match="smaller n_controls"):
        pursuit_control_draws(MODEL, X, 1 - y)


def test_holding_sites_out_exposes_a_confound_that_pooling_hides(voxels):
    X, y = voxels(n=100, effect=0)
    sites = np.where((y == 1) ^ (np.arange(100) < 15), "Iowa", "NM")
    X[sites == "Iowa", :40] += 2
    result = pursuit_sites(MODEL, X, y, sites, cv=5, false_alarm_rates=[0.2])
    pooled = result["pooled"].selected.loc[0.2]
    assert pooled.detection - pooled.false_alarm > 0.5
    for site in ("Iowa", "NM"):
        held_out = result[f"{site} held out"]
        assert set(held_out.samples) == set(np.flatnonzero(sites == site))
        assert (held_out.detection - held_out.false_alarm).mean() < 0.3
    with pytest.raises(ValueError, match="cannot be told apart"):
        pursuit_sites(MODEL, X, y, y)
