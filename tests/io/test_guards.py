"""Each guard is tried on the same cohort from every source."""

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import Preprocessing, load_study
from sklearn_fnirs.io._guards import refuse_copies

N = 12
IDS = [f"s{number}" for number in range(N)]
LABELS = ["patient", "control"] * (N // 2)


def noise(n=N):
    return np.random.default_rng(0).normal(size=(n, 4, 40))


def as_npz(files, X, table):
    np.savez(files.path("a.npz"), X=X, sfreq=2, **{c: table[c].tolist() for c in table})
    return files.path("a.npz"), {}


def as_epochs(files, X, table):
    info = mne.create_info([f"S1_D{number} hbo" for number in range(1, 5)], 2.0, "hbo")
    with mne.use_log_level("error"):
        mne.EpochsArray(X * 1e-6, info, metadata=table).save(
            files.path("a-epo.fif"), overwrite=True
        )
    return files.path("a-epo.fif"), {}


def as_averages(files, X, table):
    names = [files.homer(f"{row}.txt", x, np.arange(40) / 2).name for row, x in enumerate(X)]
    table.assign(file=names).to_csv(files.path("participants.csv"), index=False)
    return files.path("participants.csv"), {}


def as_spreadsheet(files, X, table):
    features = pd.DataFrame(X.reshape(len(X), -1)).add_prefix("f")
    table.join(features).to_csv(files.path("features.csv"), index=False)
    return files.path("features.csv"), {"features": "f*"}


def as_bids(files, X, table):
    """Each row is one block of a recording, with flat baselines around it."""
    for x, row in zip(X, table.to_dict("records"), strict=True):
        parts = [f"sub-{row['subject']}", *([f"ses-{row['visit']}"] if "visit" in row else [])]
        name = f"{'/'.join(parts)}/nirs/{'_'.join(parts)}_task-a_nirs.snirf"
        files.snirf(name, np.pad(x, [(0, 0), (30, 50)]), sfreq=2, events={"go": [(15, 20, 1)]})
    listed = table.drop(columns="visit", errors="ignore").drop_duplicates("subject")
    listed = listed.rename(columns={"subject": "participant_id"})
    listed.to_csv(files.path("participants.tsv"), sep="\t", index=False)
    return files.folder, {
        "window": (0, 20),
        "lowpass": 0,
        "baseline": (),
        "motion_correction": False,
    }


SIGNALS = [as_npz, as_epochs, as_averages, as_bids]
SOURCES = [*SIGNALS, as_spreadsheet]


@pytest.fixture(params=SOURCES)
def load(request, files):
    def run(X=None, options=None, keywords=None, **columns):
        table = pd.DataFrame({"subject": IDS, "label": LABELS} | columns)
        path, needed = request.param(files, noise() if X is None else X, table)
        chosen = Preprocessing(mean_correction=False, **needed, **options or {})
        return load_study(path, chosen, **keywords or {})

    return run


def codes(study):
    return [name.removeprefix("sub-") for name in study.groups]


@pytest.mark.parametrize("rounding", ["{:.17g}", "{:.1f}", "{:.2g}"])
def test_a_copy_under_a_second_id_is_refused_even_if_rounded(load, rounding):
    X = noise()
    X[8] = np.vectorize(lambda value: float(rounding.format(value)))(X[3])
    with pytest.raises(ValueError, match=r"(?s)s3.*s8|s8.*s3"):
        load(X)


def test_a_cohort_in_which_everybody_is_there_three_times_is_refused(load):
    with pytest.raises(ValueError, match="same data"):
        load(np.vstack([noise(4).round(decimals) for decimals in (2, 3, 4)]))


@pytest.mark.parametrize("n_features", [1, 2, 3, 5, 8, 30])
@pytest.mark.parametrize("step", [1e-9, 1, 5])
def test_few_coarse_or_correlated_features_are_no_copies(n_features, step):
    rng = np.random.default_rng(n_features)
    X = rng.normal(size=(200, 1, 1)) + 0.3 * rng.normal(size=(200, n_features, 1))
    refuse_copies(np.round(X / step), np.arange(200).astype(str), np.full(200, ""))


@pytest.mark.parametrize("n_subjects", [2, 9])
def test_subjects_who_are_all_the_same_are_refused(n_subjects):
    with pytest.raises(ValueError, match="same data"):
        refuse_copies(
            noise()[[0] * n_subjects], np.array(IDS[:n_subjects]), np.full(n_subjects, "")
        )


def test_tight_classes_are_no_copies(load):
    shape = np.where(np.array(LABELS) == "patient", 1, -1)[:, None, None] * noise(1)
    assert len(load(shape + 0.01 * noise()[::-1]).X) == N


@pytest.mark.parametrize("factor", [300, 1e-3])
def test_a_subject_in_another_unit_is_named(load, factor):
    X = noise()
    X[5] *= factor
    with pytest.raises(ValueError, match=r"^Subject (sub-)?s5: .*another unit"):
        load(X)


def test_a_loud_subject_is_named_and_kept(load):
    X = noise()
    X[5] *= 30
    (caution,) = load(X).quality["cautions"]
    assert "s5 (" in caution
    assert load().quality["cautions"] == []


def test_a_class_in_another_unit_is_refused(load):
    with pytest.raises(ValueError, match=r"'patient' are .* times those of 'control'"):
        load(noise() * np.where(np.array(LABELS) == "patient", 30, 1)[:, None, None])


@pytest.mark.parametrize("load", SIGNALS, indirect=True)
def test_zeros_and_rounding_residue_are_missing_channels(load):
    X = noise()
    X[0, 1], X[1, 2], X[2, 3] = 0, X[1, 2] * 1e-17 / 3e-5, X[2, 3] * 1e-3
    study = load(X)
    assert np.argwhere(np.isnan(study.X).any(axis=2)).tolist() == [[0, 1], [1, 2]]
    assert study.quality["subjects"][study.groups[1]]["bad_channels"] == [study.ch_names[2]]


@pytest.mark.parametrize("load", [as_npz, as_epochs, as_averages, as_spreadsheet], indirect=True)
def test_one_person_is_not_counted_twice(load):
    assert len(set(load(subject=[*IDS[:-2], "S0", "s1."]).groups)) == N - 2
    with pytest.raises(ValueError, match="'s1' and 'S-01' may be one person"):
        load(subject=[*IDS[:-1], "S-01"])


def test_names_are_refused_when_only_some_have_them(load):
    with pytest.raises(ValueError, match="people's names"):
        load(subject=["AnnZyxwv", *IDS[1:]])


def test_a_column_that_names_only_the_patients_is_left_out(load):
    study = load(who=["Ann Zyxwv", "", "Bob Zyxwv", *[""] * (N - 3)], sex=list("FM") * (N // 2))
    assert (list(study.covariates), study.quality["ignored_columns"][0]) == (["sex"], "who")


VISITS = {
    "subject": np.repeat(IDS[:6], 2),
    "label": np.repeat(LABELS[:6], 2),
    "visit": ["pre", "post"] * 6,
}


def test_visits_are_asked_about_and_chosen(load):
    with pytest.raises(ValueError, match=r"several visits .*--session .*--change"):
        load(**VISITS)
    study = load(options={"session": "PRE"}, **VISITS)
    assert_allclose(study.X.ravel(), noise()[::2].ravel(), atol=1e-5)
    assert (codes(study), study.y.tolist()) == (IDS[:6], LABELS[:6])
    with pytest.raises(ValueError, match=r"no visit 'late'\. It has"):
        load(options={"session": "late"}, **VISITS)


def test_change_is_the_second_visit_less_the_first(load):
    study = load(
        options={"change": "pre:post"}, **VISITS | {"visit": ["pre", "post"] * 5 + ["pre", "x"]}
    )
    assert_allclose(study.X.ravel(), (noise()[1:10:2] - noise()[:10:2]).ravel(), atol=1e-5)
    assert (codes(study), study.y.tolist()) == (IDS[:5], LABELS[:5])
    assert list(study.quality["subjects"]) == study.groups.tolist()
    assert any("Left out" in note and "s5" in note for note in study.quality["notes"])
    assert study.quality["left_out"] == {"lacks a visit": 1}
    assert any("visit pre were subtracted" in text for text in study.recipe["description"])


def test_visits_are_pooled_when_both_are_named(load):
    study = load(options={"session": ["pre", "post"]}, **VISITS)
    first = study.X[study.groups == study.groups[0]].mean(axis=0)
    assert_allclose(first.ravel(), noise()[:2].mean(axis=0).ravel(), atol=1e-5)


@pytest.mark.parametrize("title", ["Centre", "study site", "hospital_id"])
def test_the_site_is_known_by_its_usual_names(load, title):
    study = load(**{title: [1, 1, 2] * 4})
    assert sorted(study.covariates[study.site]) == ["1"] * 8 + ["2"] * 4


def test_the_site_can_be_named_or_turned_off(load):
    columns = {"ward": list("ab") * 6, "clinic": list("xxy") * 4, "hospital_no": range(N)}
    assert load(**columns).site == "clinic"
    assert load(hospital=["yes", "no"] * 6).site is None
    assert load(keywords={"site": "Ward"}, **columns).site == "ward"
    assert load(keywords={"site": "none"}, site=columns["ward"]).site is None
    with pytest.raises(ValueError, match="no column 'town'"):
        load(keywords={"site": "town"}, **columns)


def test_scores_are_numbers_and_subjects_without_one_are_left_out(load):
    hamd = [np.nan, *np.arange(1, N) * 1.5]
    study = load(keywords={"score": "HAMD"}, hamd=hamd)
    assert (study.has_score, codes(study), study.recipe["classes"]) == (True, IDS[1:], [])
    assert_array_equal(study.y, hamd[1:])
    assert study.covariates.to_dict("list") == {"label": LABELS[1:]}
    with pytest.raises(ValueError, match="--score hamd"):
        load(keywords={"label": "hamd"}, hamd=hamd)


@pytest.mark.parametrize(
    "path", ["tufts_nback/epochs", "sensorimotor/averages", "cohorts/parkinson_rest"]
)
def test_real_cohorts_pass_and_a_rounded_copy_in_them_does_not(shared, files, path):
    stored = dict(np.load(shared / f"data/{path}.npz"))
    assert len(load_study(shared / f"data/{path}.npz").X) == len(stored["X"])
    stored["X"][-1] = np.vectorize(lambda value: float(f"{value:.2g}"))(stored["X"][0])
    np.savez(files.path("a.npz"), **stored)
    with pytest.raises(ValueError, match=f"{stored['groups'][0]} and {stored['groups'][-1]}"):
        load_study(files.path("a.npz"))
