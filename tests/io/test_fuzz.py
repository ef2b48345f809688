"""Whatever happens to a file, the result is data or a ValueError that names the file."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_fnirs.io import load_study
from sklearn_fnirs.io._text import read_lines

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
OF_THE_STUDY = ("No condition", "The window", "The recordings have no marks", "Every second mark")
AWKWARD = [
    "",
    ",",
    ";",
    "\t",
    '"',
    "\n",
    "\0",
    "nan",
    "inf",
    "-1",
    "0",
    "1e308",
    "1e-320",
    "*",
    "~x",
]
CELLS = st.sampled_from([*AWKWARD, "CH1", "CH0", "Probe2", "time", "9x9", "label"]) | st.text(
    max_size=6
)
EDITS = st.lists(st.tuples(st.integers(0, 18), st.integers(0, 7), CELLS), min_size=1, max_size=3)


def assert_data_or_message(path, folder):
    try:
        study = load_study(path)
    except ValueError as error:
        assert type(error) is ValueError
        assert str(folder) in str(error) or str(error).startswith(OF_THE_STUDY)
        assert "Zyxwv" not in str(error)
    else:
        assert study.X.shape == (len(study.groups), len(study.ch_names), len(study.times))
        assert not np.isinf(study.X).any()


def edit(path, edits, separator):
    rows = [line.split(separator) for line in path.read_text().splitlines()]
    for row, column, text in edits:
        cells = rows[row % len(rows)]
        cells[column % len(cells)] = text
    path.write_text("\n".join(separator.join(cells) for cells in rows), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def originals(module_files):
    files = module_files
    np.savez(files.path("a.npz"), X=files.noise().reshape(2, 2, -1), y=["a", "b"], sfreq=2.0)
    paths = [files.hitachi("a.csv"), files.snirf("a.snirf"), files.path("a.npz")]
    paths.append(files.homer("a.txt", files.noise(2, 20), range(20)))
    files.homer("b.txt", files.noise(2, 20), range(20))
    return {path.suffix: path.read_bytes() for path in paths}


@given(EDITS)
def test_edited_hitachi_export(module_files, originals, edits):
    path = module_files.path("x.csv")
    path.write_bytes(originals[".csv"])
    assert_data_or_message(edit(path, edits, ","), path.parent)


@given(EDITS)
def test_edited_block_average(module_files, originals, edits):
    path = module_files.path("x.txt")
    path.write_bytes(originals[".txt"])
    assert_data_or_message(edit(path, edits, "\t"), path.parent)


@given(st.sampled_from(["shimadzu", "oxysoft", "plain"]), EDITS)
def test_edited_export_of_another_maker(module_files, kind, edits):
    path = module_files.export(kind, "x.txt", np.sin(np.arange(900).reshape(2, -1)))
    assert_data_or_message(edit(path, edits, "\t"), path.parent)


@given(EDITS)
def test_edited_participants_table(module_files, originals, edits):
    # Patterns and absolute paths in a cell would reach beyond the test's own folder.
    edits = [(r, c, text.replace("/", "").replace("\\", "").strip(" .~")) for r, c, text in edits]
    rows = [("subject", "file", "label", "age"), (1, "a.txt", "p", 30), (2, "b.txt", "c", 40)]
    path = module_files.text("t.csv", rows)
    assert_data_or_message(edit(path, edits, ","), path.parent)


@given(EDITS)
def test_edited_bids_events(module_files, edits):
    module_files.snirf("bids/sub-1/nirs/sub-1_task-a_nirs.snirf", module_files.noise(1))
    rows = [("onset", "duration", "trial_type"), (10, 30, "a"), (70, 30, "b")]
    path = edit(module_files.text("bids/task-a_events.tsv", rows, "\t"), edits, "\t")
    assert_data_or_message(path.parent, path.parent)


@given(
    st.dictionaries(
        st.sampled_from(
            [
                *("data1/time", "data1/dataTimeSeries", "data1/dataOffset", "stim1/data"),
                *("stim1/name", "probe/sourcePos2D", "probe/wavelengths"),
                *(f"metaDataTags/{tag}Unit" for tag in ("Time", "Length")),
                *(f"data1/measurementList1/data{end}" for end in ("Type", "TypeLabel", "Unit")),
                *(f"data1/measurementList1/{end}Index" for end in ("source", "wavelength")),
            ]
        ),
        st.sampled_from(
            [None, "", "ms", "dOD", 0, 1, -1, 99, np.nan, [], [0, 1e9], [[np.inf] * 3]]
        ),
        max_size=3,
    )
)
def test_edited_snirf_fields(module_files, fields):
    path = module_files.snirf("x.snirf", module_files.noise(1), **fields)
    assert_data_or_message(path, path.parent)


@given(
    st.sampled_from([".csv", ".txt", ".npz"]), st.floats(0, 1), st.binary(max_size=8), st.booleans()
)
def test_overwritten_or_cut_off_bytes(module_files, originals, suffix, place, junk, cut):
    content, path = originals[suffix], module_files.path("x" + suffix)
    at = int(place * len(content))
    path.write_bytes(content[:at] + junk + (b"" if cut else content[at + len(junk) :]))
    assert_data_or_message(path, path.parent)


@given(st.text(st.characters(categories=["L", "N", "S"], codec="utf-8"), max_size=12))
def test_utf_8_is_never_taken_for_another_encoding(module_files, label):
    path = module_files.text("u.csv", [("subject", "file", "label"), (1, "a.txt", label)])
    assert read_lines(path)[1] == f"1,a.txt,{label}"
