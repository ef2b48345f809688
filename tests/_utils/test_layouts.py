import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from sklearn_fnirs._utils.layouts import channel_positions, flatten_positions


@pytest.mark.parametrize(
    ("mode", "rows"), [("3x5", [4, 5, 4, 5, 4]), ("3x11", [10, 11, 10, 11, 10])]
)
def test_channels_are_numbered_row_by_row(mode, rows):
    x, y = channel_positions([mode]).T
    assert_allclose(y, np.repeat(np.arange(5) * -0.015, rows))
    assert_allclose(np.diff(x)[np.diff(y) == 0], 0.03)


def test_flattening_a_tilted_plane_keeps_its_distances():
    flat = channel_positions(["3x5"])
    tilted = flat @ np.array([[1, 0, 0], [0, 0.6, 0.8]])
    assert_allclose(pdist(flatten_positions(tilted)), pdist(flat))
