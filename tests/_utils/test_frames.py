import pickle

import pandas as pd
import pytest
from sklearn import clone, config_context
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector
from sklearn_fnirs.preprocessing import MeanCorrector

pytestmark = pytest.mark.parametrize("kind", [AnovaTimeSelector, MeanCorrector])


def test_a_request_for_frames_survives_copies_and_pipelines(epochs, kind):
    step = kind().set_output(transform="pandas").set_output(transform=None)
    pipeline = make_pipeline(kind()).set_output(transform="pandas")
    for each in step, clone(step), pickle.loads(pickle.dumps(step)), clone(pipeline):
        frame = each.fit_transform(*epochs())
        assert isinstance(frame, pd.DataFrame) and frame.shape == (40, 80)


def test_a_step_follows_the_global_setting_unless_it_has_its_own(epochs, kind):
    with config_context(transform_output="pandas"):
        assert kind().fit_transform(*epochs()).shape == (40, 80)
        own = clone(kind().set_output(transform="default"))
        assert own.fit_transform(*epochs()).shape == (40, 4, 20)
