from dataclasses import replace

import mne
import numpy as np
import openpyxl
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


def series(files, titles, name="a.csv", **more):
    """Two channels at 10 Hz for 130 s, and any further columns."""
    data = files.noise(len(titles)).round(6)
    rows = zip(*data, *more.values(), strict=True)
    return files.text(name, [[f'"{title}"' for title in [*titles, *more]], *rows]), data


@pytest.mark.parametrize(
    ("titles", "names"),
    [
        (["HbO_Ch1", "HbR_Ch01"], ["CH1 hbo", "CH1 hbr"]),
        (["S3_D4_HbO", "S3-D4 hbr"], ["S3_D4 hbo", "S3_D4 hbr"]),
        (["HbO,1,2", "HbT,1,2"], ["S1_D2 hbo", "S1_D2 hbt"]),
        (["HbO1", "HbO2"], ["CH1 hbo", "CH2 hbo"]),
        (["HbO2_1", "HHb_1"], ["CH1 hbo", "CH1 hbr"]),
        (["Channel 7 oxy-Hb", "Channel 7 deoxy-Hb"], ["CH7 hbo", "CH7 hbr"]),
        (["ΔHbO(3)", "Ch4HbO"], ["CH3 hbo", "CH4 hbo"]),
        (["Rx1-Tx2 O2Hb (Zyxwv)", "S1D12HbO"], ["S2_D1 hbo", "S1_D12 hbo"]),
        (["Left PFC HbO", "AF8_HbO"], ["Left_PFC hbo", "AF8 hbo"]),
        (["HbO", "HbR"], ["CH1 hbo", "CH1 hbr"]),
    ],
)
def test_the_names_that_people_give_columns(files, titles, names):
    path, data = series(files, titles, heart_rate=range(1300))
    raw = read_recording(path, sfreq=10, unit="micromolar")
    assert raw.ch_names == names
    assert_allclose(raw.get_data(), data * 1e-6)


@pytest.mark.parametrize(
    ("title", "times"),
    [
        ("Time", np.arange(1300) / 10),
        ("time (ms)", 100 * np.arange(1300)),
        ("t_sec", 5 + np.arange(1300) / 10),
        ("timestamp", 1.7e9 + np.arange(1300) / 10),
        ("Time [s]", np.arange(1300) // 10),
    ],
)
def test_times_and_a_column_of_marks(files, title, times):
    marks = np.zeros(1300)
    marks[100:400], marks[700] = 2, 1
    path, data = series(files, ["HbO_1 (mM)"], **{title: times}, label=["x"] * 1300, Marker=marks)
    raw = read_recording(path)
    assert raw.info["sfreq"] == pytest.approx(10, rel=0.01)
    assert_allclose(raw.get_data(), data * 1e-3)
    assert raw.annotations.description.tolist() == ["2", "1"]
    assert_allclose(raw.annotations.onset - raw.first_time, [10, 70], atol=1e-4)
    assert_allclose(raw.annotations.duration, [30, 0], atol=1e-4)


@pytest.mark.parametrize("times", [range(1300), 98.3 * np.arange(1300), ["10:00:00"] * 1300])
def test_times_of_no_clear_unit_are_not_guessed(files, times):
    path, _ = series(files, ["HbO_1"], time=times)
    with pytest.raises(ValueError, match="--sfreq"):
        read_recording(path)
    assert read_recording(path, sfreq=8).info["sfreq"] == 8


def test_a_file_for_each_chromophore_and_one_of_events(files):
    paths, data = zip(
        *(series(files, ["Ch1", "Ch2"], f"s/a_{k}.csv") for k in ("HbO", "HbR")), strict=True
    )
    events = [("Onset (s)", "Duration", "Condition"), (20, 30, "task")]
    elsewhere = files.text("protocol.csv", events, ";")
    raws = [
        read_recording(paths, sfreq=10, events=elsewhere),
        read_recording([*paths, elsewhere], sfreq=10),
    ]
    files.text("s/a_events.tsv", events, "\t")
    for raw in (*raws, read_recording(files.folder / "s", sfreq=10)):
        assert raw.ch_names == ["CH1 hbo", "CH2 hbo", "CH1 hbr", "CH2 hbr"]
        assert_allclose(raw.get_data(), np.vstack(data))
        assert raw.annotations == mne.Annotations(20, 30, "task")


def test_what_numpy_writes_and_a_row_of_units(files):
    data = np.column_stack([np.arange(99) / 4, files.noise(99, 2)])
    np.savetxt(files.path("a.txt"), data, header="time HbO_1 HbR_1")
    other = files.text("b.csv", [("time", "HbO_1", "HbR_1"), ("s", "mol/L", "mol/L"), *data])
    for path in (files.path("a.txt"), other):
        assert_allclose(read_recording(path).get_data(), data.T[1:])


def test_what_would_be_misread_is_refused(files):
    with pytest.raises(ValueError, match="which haemoglobin"):
        read_recording(series(files, ["Ch1", "Ch2"])[0], sfreq=10)
    with pytest.raises(ValueError, match="differ in their unit"):
        read_recording(series(files, ["HbO_1 (uM)", "HbO_2 (mM)"])[0], sfreq=10)
    with pytest.raises(ValueError, match="unit must be"):
        read_recording(series(files, ["HbO_1"])[0], sfreq=10, unit="volts")
    with pytest.raises(ValueError, match=r"line 652: the time .* does not increase"):
        read_recording(series(files, ["HbO_1"], time=np.arange(1300) % 650 / 10)[0])


def test_two_rows_of_titles_and_slips_in_typed_marks(files):
    marks = {1: "Task", 4: "task.", 6: "task", 8: "ｔａｓｋ "}
    rows = [(at / 2, 1, 2, marks.get(at, "")) for at in range(10)]
    titles = [("Time, sec", "Ch3", "Ch3", "event"), ("", "HbO", "HbR", "")]
    raw = read_recording(files.text("a.txt", [*titles, *rows], "\t"))
    assert raw.ch_names == ["CH3 hbo", "CH3 hbr"]
    assert raw.annotations.count() == {"task": 4}


def test_sheets_are_chromophores_and_never_subjects(files):
    book, data = openpyxl.Workbook(), files.noise(2, 9)
    for name, row in zip(["HbO", "HbR"], data, strict=True):
        sheet = book.create_sheet(name)
        for cells in [["Ch1"], *row[:, None].tolist()]:
            sheet.append([None, *cells])
    book.save(path := files.path("a.xlsx"))
    raw = read_recording(path, sfreq=0.1)
    assert raw.ch_names == ["CH1 hbo", "CH1 hbr"]
    assert_allclose(raw.get_data(), data)
    book["HbR"].title = "HbO of another"
    book.save(path)
    with pytest.raises(ValueError, match="sheets are separate recordings"):
        load_study(path, Preprocessing(sfreq=0.1, preset="rest"))
