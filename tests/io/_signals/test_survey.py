import numpy as np
import pytest

from sklearn_fnirs.io import load_study

MISMATCHES = {
    "filters is {'lowpass_hz': 0.5}": lambda f: f.hitachi("odd.csv", lowpass=0.5),
    "does not give hbo": lambda f: f.hitachi("odd.csv", kind="Total"),
    "probes is ..Probe2 2x2": lambda f: f.hitachi("odd_Probe2.csv"),
    "signal is haemoglobin,": lambda f: f.snirf("odd.snirf"),
    "made of continuous recordings": lambda f: f.homer("odd.txt", f.noise(4, 30), range(30), "1"),
    "no mark closes": lambda f: f.hitachi("odd.csv", marks={100: 1, 400: 1, 700: 1}),
    "no marks": lambda f: f.hitachi("odd.csv", marks={}),
    "no event of the conditions 1": lambda f: f.hitachi("odd.csv", marks={100: 2, 400: 2}),
    "no block is usable": lambda f: f.hitachi("odd.csv", f.noise(4, 450)),
}


@pytest.mark.parametrize(("message", "write"), MISMATCHES.items(), ids=range(len(MISMATCHES)))
def test_what_could_pass_for_a_diagnosis_is_refused_in_training_and_after(files, message, write):
    paths = [files.hitachi(f"{name}.csv") for name in "abc"]
    recipe, odd = load_study(files.table(paths)).recipe, write(files)
    with pytest.raises(ValueError, match=f"^Subject s0: .*odd.*{message}"):
        load_study(files.table([odd, *paths]))
    with pytest.raises(ValueError, match=message):
        load_study(odd, recipe=recipe)


def test_unstated_units_are_compared_by_size(files):
    paths = [files.snirf(f"{k}.snirf", files.noise() * k, unit=None) for k in (1, 2, 1e-6)]
    with pytest.raises(ValueError, match=r"^Subject s2: .*probably in another unit"):
        load_study(files.table(paths))


def test_another_montage_is_refused_by_channel_name(files):
    paths = [files.snirf("a.snirf"), files.snirf("b.snirf")]
    recipe = load_study(files.table(paths)).recipe
    with pytest.raises(ValueError, match="Missing channels: S1_D4 hbo; other channels: S1_D9 hbo"):
        load_study(files.snirf("c.snirf", detectors=[1, 2, 3, 9]), recipe=recipe)
    with pytest.raises(ValueError, match=r"^Subject s2: .*montage differs"):
        load_study(files.table([*paths, files.snirf("d.snirf", detectors=[1, 7, 8, 9])]))


def test_every_damaged_recording_is_named_before_any_is_processed(files):
    paths = [files.snirf(f"{number}.snirf") for number in range(7)]
    paths[1].write_bytes(paths[1].read_bytes()[:5000])
    paths[3].unlink()
    files.snirf("4.snirf", unit=None)
    paths[6].write_bytes(paths[0].read_bytes())
    steps = []
    with pytest.raises(ValueError, match="4 problems") as error:
        load_study(files.table(paths), progress=lambda done, total: steps.append(done / total))
    for cause in (
        "1.snirf: it is cut off",
        "3.snirf does not",
        "4.snirf: unit",
        "6.snirf holds the same",
    ):
        assert cause in str(error.value)
    assert max(steps) == 0.5


def test_a_class_in_another_unit_is_refused(files):
    times, rows = np.arange(-2, 18, 0.5), [("subject", "file", "label")]
    for n in range(4):  # 180 is a path length of 30 mm times 6
        path = files.homer(f"{n}.txt", files.noise(3, 40) * 180 ** (n % 2), times)
        rows.append((n, path.name, ("control", "patient")[n % 2]))
    with pytest.raises(ValueError, match=r"'patient' are \d+ times those of 'control'"):
        load_study(files.text("participants.csv", rows))


def test_one_message_serves_many_files_with_the_same_fault(files):
    paths = [files.snirf(f"{number}.snirf", files.noise(1)) for number in range(20)]
    for path in paths[2:-1]:
        path.write_bytes(path.read_bytes()[:5000])
    paths[-1].unlink()
    with pytest.raises(ValueError, match="2 problems") as error:
        load_study(files.table(paths))
    _, damaged, absent = str(error.value).splitlines()
    assert damaged.endswith(f"same fault: {', '.join(f's{n}' for n in range(3, 19))}.")
    assert "19.snirf" in absent
