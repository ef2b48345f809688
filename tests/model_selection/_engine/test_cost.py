import nibabel
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import TemporalGPC
from sklearn_fnirs._utils import limits as _limits
from sklearn_fnirs.decomposition import GroupICA
from sklearn_fnirs.model_selection import channel_accuracy_map, permutation_test, prevalence_study


@pytest.mark.parametrize("study", [permutation_test, prevalence_study])
def test_refitting_ica_at_the_papers_size_is_refused_without_reading_a_voxel(study):
    run = nibabel.Nifti1Image(np.broadcast_to(np.int16(0), (53, 63, 46, 100)), np.eye(4))
    with pytest.raises(ValueError, match=r"at least \d+ hours.*one fitted GroupICA"):
        study(make_pipeline(GroupICA(), TemporalGPC()), [run] * 155, np.arange(155) % 2)


def test_the_estimate_grows_with_the_size_of_a_fit():
    X, y = np.random.default_rng(0).normal(size=(1500, 1500)), np.arange(1500) % 2
    with pytest.raises(ValueError, match=r"750,750 fits, at least \d+ hours"):
        permutation_test(TemporalGPC(), X, y)


def test_a_null_distribution_beyond_memory_is_refused(epochs, monkeypatch):
    memory = _limits.psutil.virtual_memory()._replace(available=2**28)
    monkeypatch.setattr(_limits.psutil, "virtual_memory", lambda: memory)
    with pytest.raises(MemoryError, match="GiB"):
        channel_accuracy_map(TemporalGPC(), *epochs(), cv=2, n_permutations=10**7)
