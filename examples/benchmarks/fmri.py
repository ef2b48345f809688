"""GroupICA against nilearn's CanICA, and the leave-one-out sweep, on a simulated study.

    python examples/benchmarks/fmri.py [--size small|medium|paper] [--jobs N]

The runs are written as .nii.gz to a temporary folder (about 1 GB at the paper's size). Each row is
measured in a process of its own. Both ICAs get the same mask, 20 components and 10 restarts, and do
not smooth. Recovery is the correlation of each planted network with the component assigned to it:
mean (worst).
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from nilearn.decomposition import CanICA
from scipy.optimize import linear_sum_assignment

from sklearn_fnirs import ProjectionPursuitClassifier
from sklearn_fnirs.datasets import make_fmri_study
from sklearn_fnirs.decomposition import GroupICA
from sklearn_fnirs.feature_selection import StepwiseMask
from sklearn_fnirs.model_selection import pursuit_sweep

SIZES = {
    "small": {"n_patients": 20, "n_controls": 20, "shape": (20, 24, 18)},
    "medium": {"n_patients": 34, "n_controls": 36, "shape": (32, 38, 28)},
    "paper": {"n_patients": 70, "n_controls": 85, "shape": (53, 63, 46)},
}


def recovery(planted, found):
    match = np.abs(np.corrcoef(planted, found)[: len(planted), len(planted) :])
    best = match[linear_sum_assignment(match, maximize=True)]
    return f"{best.mean():.3f} ({best.min():.3f})"


def simulate(size, folder):
    return make_fmri_study(
        **SIZES[size], n_volumes=100, n_networks=12, directory=folder, random_state=1
    )


def fit_group_ica(study):
    ica = GroupICA(20, mask_img=study.mask_img, template=study.template_img, n_init=10)
    return ica.fit(study.runs), f"recovery {recovery(study.networks, ica.components_)}"


def fit_canica(study):
    # Its default threshold is applied afterwards, so that one fit is scored with and without it.
    ica = CanICA(study.mask_img, 20, smoothing_fwhm=None, threshold=None, n_init=10, random_state=0)
    maps = ica.fit(study.runs).components_
    cut = maps * (np.abs(maps) >= np.percentile(np.abs(maps), 100 - 100 / len(maps)))
    thresholded, plain = (recovery(study.networks, each) for each in (cut, maps))
    return None, f"recovery {thresholded}; unthresholded {plain}"


def subject_maps(ica, study):
    maps = ica.transform(study.runs)
    return maps, f"{maps.shape[0]} x {maps.shape[1]:,} voxels"


def sweep(maps, y, n_jobs):
    classifier = ProjectionPursuitClassifier(mask=StepwiseMask(min(6000, maps.shape[1] // 10)))
    result = pursuit_sweep(classifier, maps, y, n_jobs=n_jobs)
    rates = result.selected.loc[0.1]
    return None, f"at 10%: detection {rates.detection:.2f}, false alarms {rates.false_alarm:.2f}"


def measure(job, *args):
    wall, cpu = time.perf_counter(), time.process_time()
    value, note = job(*args)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    unit = 1 if sys.platform == "darwin" else 1024
    return value, note, wall, cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def isolated(function, *args):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def row(name, job, *args):
    value, note, wall, cpu, peak = isolated(measure, job, *args)
    print(f"| {name} | {wall:.1f} | {cpu:.1f} | {peak / 2**30:.2f} | {note} |", flush=True)
    return value, np.array([wall, cpu])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="paper")
    parser.add_argument("--jobs", type=int, default=2, help="threads for the sweep")
    args = parser.parse_args()
    print(f"| simulated, {args.size} size | wall (s) | CPU (s) | peak (GiB) | result |")
    print("|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        study = isolated(simulate, args.size, folder)
        ica, ours = row("`GroupICA.fit`", fit_group_ica, study)
        _, theirs = row("`CanICA.fit`", fit_canica, study)
        print("| CanICA / GroupICA | {:.1f}× | {:.1f}× | | |".format(*theirs / ours), flush=True)
        maps, _ = row("`GroupICA.transform`", subject_maps, ica, study)
    row(f"leave-one-out sweep, `n_jobs={args.jobs}`", sweep, maps, study.y, args.jobs)


if __name__ == "__main__":
    main()
