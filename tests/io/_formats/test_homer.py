from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs.io import Preprocessing, load_study, read_recording

AS_IS = Preprocessing(mean_correction=False)


def test_only_channel_columns_become_features(files):
    data = files.noise(3, 40)
    data[1] = np.nan  # as Homer exports a pruned channel
    path = files.homer("a.txt", data, np.arange(-2, 18, 0.5))
    study = load_study(path, AS_IS)
    assert_allclose(study.X, data[None])
    assert (study.sfreq, study.tmin, study.condition.tolist()) == (2, -2, ["2"])
    assert study.ch_names == ["S1_D1 hbo", "S1_D2 hbo", "S1_D3 hbo"]
    assert study.quality["ignored_columns"] == ["diagnosis"]
    assert study.positions is None
    with pytest.raises(ValueError, match="Use load_study"):
        read_recording(path)


def test_averages_are_aligned_by_time(files):
    grids = [np.arange(-2, 18.01, 0.05), np.arange(-5, 18.1, 0.25), np.arange(-2.03, 20, 0.128)]
    paths = [
        files.homer(f"{n}.txt", np.sin([times / 3, times / 2]), times.round(3))
        for n, times in enumerate(grids)
    ]
    study = load_study(files.table(paths), AS_IS)
    assert (study.sfreq, study.times[0], study.times[-1]) == (4, -2, 18)
    assert_allclose(
        study.X, np.tile(np.sin([study.times / 3, study.times / 2]), (3, 1, 1)), atol=0.01
    )


def test_a_cut_off_average_is_named_and_shortens_nobody(files):
    paths = [
        files.homer(f"{k}.txt", files.noise(2, n), range(n)) for k, n in enumerate([9, 30, 30])
    ]
    with pytest.raises(ValueError, match=r"^Subject s0: .*not all recorded"):
        load_study(files.table(paths))


def test_options_without_effect_are_refused(files):
    path = files.homer("a.txt", files.noise(2, 30), range(30))
    with pytest.raises(ValueError, match="motion_correction needs continuous recordings"):
        load_study(path, Preprocessing(motion_correction=True))


def test_the_layout_that_homer3_writes(files):
    """A title, a row of conditions, and cells of width 12 that each end with a tab."""
    times = np.arange(-8, 40) / 3.90625
    rows = [["", "L", "L", "R", "R"], ["time", *["HRF HbO,10,1", "HRF HbR,10,1"] * 2]]
    rows += [[f"{time: .3f}", *(f"{time * k * 1e-6: .5e}" for k in range(1, 5))] for time in times]
    lines = ["".join(f"{cell:>12}\t" for cell in row) for row in rows]
    files.path("a_HRF.txt").write_text("\n".join(["a: Exported HRF data", *lines, ""]))
    study = load_study(files.path("a_HRF.txt"), replace(AS_IS, chromophore="hbr"))
    assert (study.condition.tolist(), study.ch_names) == (["L", "R"], ["S10_D1 hbr"])
    assert_allclose(study.X[:, 0], np.outer([2e-6, 4e-6], times), rtol=1e-5)
    assert_allclose(study.times, times, atol=1e-3)


def test_window_and_baseline_apply_to_averages(files):
    options = replace(AS_IS, baseline=(0, 2), window=(2, 4))
    study = load_study(files.homer("a.txt", 2 * np.arange(5)[None], range(5)), options)
    assert_allclose(study.X, [[[3, 5]]])
