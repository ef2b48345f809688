"""Time the command as a user runs it, each line in a process of its own.

The studies are simulated: 80 subjects with two Hitachi exports of 22 channels and two conditions,
80 resting recordings of 10 minutes in 52 channels, and a table of 200 subjects by 15,000 features.
Each goes from files to report with the default settings, and the first also with each costly option
and few permutations. Given the folder of another checkout, such as an earlier release, the first
study is also run with that.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np
import pandas as pd
import psutil
from common import DATA, row

from sklearn_fnirs.datasets import write_nback_exports, write_rest_exports

HERE = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-c", "from sklearn_fnirs.cli import app; app()"]
COSTLY = ["", "--kernel linear", "--confound age", "--predictor age", "--sensitivity 0.9"]
COSTLY += ["--audit", "--paper"]


def measure(arguments, folder, checkout=HERE):
    """Return the wall time, and the peak resident memory of the process with its workers."""
    paths = {"NUMBA_CACHE_DIR": str(folder / "compiled"), "PYTHONPATH": str(checkout)}
    start, peak = time.perf_counter(), 0
    with TemporaryFile() as log:
        process = psutil.Popen(
            [*COMMAND, *arguments], cwd=folder, env=os.environ | paths, stdout=log, stderr=log
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.01 if time.perf_counter() - start < 5 else 0.1)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read().decode())
    return time.perf_counter() - start, peak


def write_table(path, n_subjects=200, n_features=15_000):
    """Write a spreadsheet in which patients are a little higher in one feature of a hundred."""
    X = np.random.default_rng(0).standard_normal((n_subjects, n_features))
    X[::2, ::100] += 0.5
    table = pd.DataFrame(X).add_prefix("beta_")
    table.insert(0, "label", ["patient", "control"] * (n_subjects // 2))
    table.to_csv(path, index_label="subject", float_format="%.5f")


def main():
    cases = [
        ("`--help`", "--help", 5),
        ("`demo`, with the first compilation", "demo --out first", 1),
        ("`demo`, compiled", "demo --out second", 1),
        ("`evaluate`, 80 subjects from Hitachi files", "evaluate study --out out", 1),
        ("`evaluate`, 80 resting recordings", "evaluate rest --preset rest --out at_rest", 1),
        ("`evaluate`, 200 x 15,000 table", "evaluate table.csv --features beta_* --out table", 1),
        ("`predict`, one subject from files", "predict out study/sub-01", 3),
        ("`predict`, 80 subjects from files", "predict out study", 1),
    ]
    for number, option in enumerate(COSTLY):
        words = f"--permutations 39 {option}".strip()
        cases.append((f"`evaluate {words}`", f"evaluate study --out out{number} {words}", 1))
    cases = [(name, line.split(), n_runs) for name, line, n_runs in cases]
    if DATA.is_dir():
        tufts = [DATA.resolve() / "tufts_nback" / "epochs.npz", "--classes", "0-back", "2-back"]
        cases.append(("`evaluate`, Tufts recordings", ["evaluate", *tufts, "--out", "tufts"], 1))
    row(f"command ({os.cpu_count()} cores)", "wall time", "runs (fastest shown)", "peak memory")
    print("|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_nback_exports(folder / "study", random_state=0)
        write_rest_exports(folder / "rest", 40, 40, minutes=10, random_state=0)
        write_table(folder / "table.csv")
        for name, arguments, n_runs in cases:
            seconds, peak = min(measure(arguments, folder) for _ in range(n_runs))
            row(name, f"{seconds:.2f} s", n_runs, f"{peak / 2**20:.0f} MiB")
        for other in map(Path, sys.argv[1:]):
            measure(["demo", "--out", f"demo_{other.name}"], folder, other.resolve())  # compiles
            arguments = ["evaluate", "study", "--out", f"out_{other.name}"]
            seconds, peak = measure(arguments, folder, other.resolve())
            name = f"`evaluate`, 80 subjects from Hitachi files, with {other.name}"
            row(name, f"{seconds:.2f} s", 1, f"{peak / 2**20:.0f} MiB")
            arguments = ["predict", f"out_{other.name}", "study/sub-01"]
            seconds, peak = min(measure(arguments, folder, other.resolve()) for _ in range(3))
            name = f"`predict`, one subject from files, with {other.name}"
            row(name, f"{seconds:.2f} s", 3, f"{peak / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
