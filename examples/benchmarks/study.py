"""Time the command as a user runs it, each line in a process of its own.

The study is simulated: 80 subjects, each with two Hitachi exports of 22 channels and two
conditions. It goes from files to report with the default settings, and then with each costly
option and few permutations.
"""

import os
import sys
import sysconfig
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import psutil
from common import DATA

from sklearn_fnirs.datasets import write_nback_exports

COMMAND = Path(sysconfig.get_path("scripts"), "sklearn-fnirs")
COSTLY = ["", "--confound age", "--kernel linear+rbf", "--sensitivity 0.9", "--audit", "--paper"]


def measure(arguments, folder):
    """Return the wall time, and the peak resident memory of the process with its workers."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    start, peak = time.perf_counter(), 0
    with TemporaryFile() as log:
        process = psutil.Popen(
            [COMMAND, *arguments], cwd=folder, env=environment, stdout=log, stderr=log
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


def main():
    cases = [
        ("`--help`", ["--help"], 5),
        ("`demo`, with the first compilation", ["demo", "--out", "first"], 1),
        ("`demo`, compiled", ["demo", "--out", "second"], 1),
        ("`evaluate`, 80 subjects from Hitachi files", ["evaluate", "study", "--out", "out"], 1),
        ("`predict`, one subject from files", ["predict", "out", "study/sub-01"], 3),
        ("`predict`, 80 subjects from files", ["predict", "out", "study"], 1),
    ]
    for number, option in enumerate(COSTLY):
        words = ["--permutations", "39", *option.split()]
        arguments = ["evaluate", "study", "--out", f"out{number}", *words]
        cases.append((f"`evaluate {' '.join(words)}`", arguments, 1))
    if DATA.is_dir():
        tufts = [DATA.resolve() / "tufts_nback" / "epochs.npz", "--classes", "0-back", "2-back"]
        cases.append(("`evaluate`, Tufts recordings", ["evaluate", *tufts, "--out", "tufts"], 1))
    print(f"| command ({os.cpu_count()} cores) | wall time | runs (fastest shown) | peak memory |")
    print("|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        write_nback_exports(Path(scratch, "study"), random_state=0)
        for name, arguments, n_runs in cases:
            seconds, peak = min(measure(arguments, Path(scratch)) for _ in range(n_runs))
            print(f"| {name} | {seconds:.2f} s | {n_runs} | {peak / 2**20:.0f} MiB |", flush=True)


if __name__ == "__main__":
    main()
