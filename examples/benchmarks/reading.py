"""Time reading against MNE, and loading a whole study. Prints Markdown table rows.

python examples/benchmarks/reading.py [N_SUBJECTS]

Real recordings are included if $SKLEARN_FNIRS_DATA, or `shared` beside the checkout, holds them.
"""

import os
import shutil
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import h5py
import mne
import numpy as np
from scipy.io import savemat

from sklearn_fnirs.datasets import write_nback_exports
from sklearn_fnirs.io import load_study, read_recording

DATA = Path(os.environ.get("SKLEARN_FNIRS_DATA", Path(__file__).parents[3] / "shared")) / "data"
PEERS = {".snirf": mne.io.read_raw_snirf, ".csv": mne.io.read_raw_hitachi, "": mne.io.read_raw_nirx}


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def compare(name, path):
    """Print the best of nine alternating runs of each reader."""
    peer = PEERS[path.suffix]
    runs = [
        (seconds(read_recording, path), seconds(peer, path, preload=True, verbose="error"))
        for _ in range(9)
    ]
    ours, theirs = map(min, zip(*runs, strict=True))
    print(f"| {name} | {1e3 * ours:.0f} ms | {1e3 * theirs:.0f} ms | {theirs / ours:.1f} |")


def write_nirx(folder):
    """Write ten minutes of noise as Aurora would, for 16 sources with three detectors each."""
    rng = np.random.default_rng(0)
    pairs = [(source, (source + step) % 16) for source in range(16) for step in range(3)]
    header = "[GeneralInfo]\nVersion=2021.9.0-6-g14ef4a71\nDate=2020-01-02 10:00:00.0\n"
    header += "Sampling rate=10\n[DataStructure]\nChannel indices=\n"
    folder.mkdir()
    (folder / "x.hdr").write_text(header + ", ".join(f"{s}-{d}" for s, d in pairs) + "\n")
    (folder / "x_config.json").write_text("{}")
    (folder / "x_description.json").write_text('{"subject": "", "gender": "", "age": ""}')
    for number in (1, 2):
        np.savetxt(folder / f"x.wl{number}", rng.uniform(1, 2, (6000, len(pairs))), "%.7f")
    probes = {f"coords_{end}3": rng.uniform(0, 4, (16, 3)) for end in "sdc"}
    probes["index_c"] = np.array(pairs) + 1
    savemat(folder / "x_probeInfo.mat", {"probeInfo": {"probes": probes}})
    return folder


def main(folder, n_subjects):
    print("| file | read_recording | MNE | times faster |\n|---|---|---|---|")
    for path in sorted([*DATA.glob("hitachi/*_MES_*.csv"), *DATA.glob("snirf/*.snirf")]):
        compare(path.name, path)
    for file_format in ("hitachi", "snirf"):
        write_nback_exports(folder, 1, 0, file_format=file_format, signal="intensity")
        compare(f"simulated, {file_format}", min(folder.glob("sub-01/*")))
    path = min(folder.glob("sub-01/*"))
    with h5py.File(path, "r+") as file:
        series = np.tile(file["nirs/data1/dataTimeSeries"][()], (30, 1))
        for name, values in {"dataTimeSeries": series, "time": np.arange(len(series)) / 10}.items():
            del file["nirs/data1"][name]
            file["nirs/data1"][name] = values
    compare("simulated, snirf, three hours", path)
    compare("simulated, NIRx", write_nirx(folder / "nirx"))
    shutil.rmtree(folder / "nirx")

    print("\n| simulated study | load_study | peak memory | epochs |\n|---|---|---|---|")
    for file_format in ("hitachi", "snirf"):
        for signal in ("haemoglobin", "intensity"):
            options = {"file_format": file_format, "signal": signal, "random_state": 0}
            table = write_nback_exports(folder, n_subjects // 2, n_subjects // 2, **options)
            elapsed = seconds(load_study, table)
            tracemalloc.start()  # in a run of its own, since tracing slows Python down
            study = load_study(table)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"| {n_subjects} subjects, {file_format}, {signal} | {elapsed:.1f} s "
                f"| {peak / 1e6:.0f} MB | {study.X.nbytes / 1e6:.0f} MB |"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 80)
