import mne
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs.datasets import write_nback_exports
from sklearn_fnirs.io import load_study


def test_every_format_holds_the_same_cohort(tmp_path):
    studies = [
        load_study(write_nback_exports(tmp_path, 1, 1, file_format=f, signal=s, random_state=0))
        for f in ("hitachi", "snirf")
        for s in ("haemoglobin", "intensity")
    ]
    for study in studies[1:]:
        assert study.ch_names == studies[0].ch_names
        assert_allclose(study.X, studies[0].X, atol=1e-3)


def test_mne_reads_the_same_light_from_both_formats(tmp_path):
    for name in ("hitachi", "snirf"):
        write_nback_exports(
            tmp_path / name, 1, 0, file_format=name, signal="intensity", random_state=0
        )
    hitachi = mne.io.read_raw_hitachi(sorted(tmp_path.glob("hitachi/*/*.csv")), verbose="error")
    snirf = mne.io.read_raw_snirf(tmp_path / "snirf/sub-01/sub-01.snirf", verbose="error")
    assert_allclose(hitachi.get_data(snirf.ch_names), snirf.get_data(), atol=1e-8)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "participants.csv").write_text("mine")
    with pytest.raises(FileExistsError):
        write_nback_exports(tmp_path, 1, 1)
    assert (tmp_path / "participants.csv").read_text() == "mine"
