"""Time to load a simulated table of 200 subjects by 15,000 features, beside pandas's readers."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sklearn_fnirs.io import Preprocessing, load_study

N_SUBJECTS, N_FEATURES = 200, 15_000


def seconds(read):
    start = time.process_time()
    read()
    return time.process_time() - start


values = np.random.default_rng(0).normal(size=(N_SUBJECTS, N_FEATURES)).round(6)
values[::50] = np.where(values[::50] > 1, np.nan, values[::50])
table = pd.DataFrame(values).add_prefix("r_")
table = table.copy().assign(subject=range(N_SUBJECTS), label=["a", "b"] * (N_SUBJECTS // 2))
commas = {"sep": ";", "decimal": ","}
FILES = {
    "points.csv": (table.to_csv, pd.read_csv),
    "commas.csv": (partial(table.to_csv, **commas), partial(pd.read_csv, **commas)),
    "book.xlsx": (table.to_excel, partial(pd.read_excel, engine="calamine")),
}

print("| file | load_study, CPU s | pandas alone, CPU s |\n|---|---|---|")
with tempfile.TemporaryDirectory() as folder:
    for name, (write, read) in FILES.items():
        write(path := Path(folder, name), index=False)
        ours = seconds(partial(load_study, path, Preprocessing(features="r_*")))
        print(f"| {name} | {ours:.1f} | {seconds(partial(read, path)):.1f} |")
