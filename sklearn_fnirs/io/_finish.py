"""The last steps, which are the same for every source: guards, visits, scores and covariates."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs.io._guards import (
    check_new_scales,
    check_scales,
    dead_channels,
    refuse_copies,
    usual_size,
)
from sklearn_fnirs.io._recording import UNSTATED, listing
from sklearn_fnirs.io._study import Study
from sklearn_fnirs.io._tables.identity import find_names
from sklearn_fnirs.io._tables.people import People, Request
from sklearn_fnirs.preprocessing._time import observed_mean


def finish(study: Study, people: People, request: Request) -> Study:
    """Check a study's arrays, and join them with ``people``, which has a row for each of theirs."""
    X, known, notes = study.X, request.recipe, people.notes + study.quality["notes"]
    subjects, visits = (people.rows[name].to_numpy(dtype=str) for name in ("subject", "visit"))
    drops_dead_channels = X.shape[2] > 1 and (known is None or known.drops_dead_channels)
    if drops_dead_channels and (dead := dead_channels(X)).any():
        X[dead] = np.nan
        notes.append(
            "Channels of zeros or rounding residue count as missing: "
            f"{listing(np.array(study.ch_names)[dead.any(axis=0)])}, in "
            f"{len(set(subjects[dead.any(axis=1)]))} of {len(set(subjects))} subjects."
        )
    labels = np.full(len(X), "") if study.y is None else study.y
    owners = subjects + " (" + visits + ")" if request.options.change else subjects
    cautions, recipe = [], study.recipe
    if known is None:
        cautions = check_scales(X, owners, labels)
        if tasks := [n for n, own in study.quality["subjects"].items() if own.get("task_marks")]:
            cautions.append(
                f"The recordings of {listing(tasks)} have the marks of a task, unlike the others. "
                "A task changes connectivity, so check that these are the files of rest."
            )
        recipe = recipe | {
            "label": people.target,
            "score": request.score is not None,
            "site": people.site,
            "amplitude": usual_size(X) if recipe["source"] in ("recordings", "averages") else None,
        }
    elif known.amplitude and known.acquisition["unit"] == UNSTATED:
        check_new_scales(X, owners, known.amplitude)
    refuse_copies(X, subjects, labels + "/" + study.condition)
    scored = request.score is not None and people.rows["score"].notna().any()
    study = replace(
        study,
        y=people.rows["score"].to_numpy(dtype=float) if scored else study.y,
        groups=subjects,
        covariates=people.covariates.reset_index(drop=True),
        recipe=recipe,
        quality=study.quality | {"subjects": _records(study, subjects)},
    )
    if request.options.change:
        study = _change(study, visits, labels, *request.options.change)
    for name, record in study.quality["subjects"].items():
        empty = np.isnan(study.X[study.groups == name]).all(axis=(0, 2))
        record["bad_channels"] = np.array(study.ch_names)[empty].tolist()
    left_out = {reason: names for reason, names in people.left_out.items() if names}
    notes += [
        f"Left out ({reason}): {listing(sorted(names - find_names(names)), 40)}."
        for reason, names in left_out.items()
    ]
    study.quality.update(
        left_out={reason: len(names) for reason, names in left_out.items()},
        notes=list(dict.fromkeys(notes)),
        cautions=cautions,
        subjects_named=people.named,
        ignored_columns=people.ignored_columns + study.quality.get("ignored_columns", []),
    )
    return study


def _records(study: Study, subjects: Any) -> dict[str, dict[str, Any]]:
    """Return one record of quality for each subject, with the blocks of both visits of a change."""
    records: dict[str, dict[str, Any]] = {}
    for entry, subject in dict(zip(study.groups.tolist(), subjects.tolist(), strict=True)).items():
        own = study.quality["subjects"][entry]
        earlier = records.setdefault(subject, own | {"blocks": []})
        earlier["blocks"] += own["blocks"]
    return records


def _change(study: Study, visits: Any, labels: Any, first: str, second: str) -> Study:
    """Return each subject's mean at the second visit less that at the first, by condition."""
    if study.kind == "continuous":
        raise ValueError(
            "One resting recording cannot be subtracted from another. Choose a visit with "
            "--session, or give each visit's connectivity as a spreadsheet of features."
        )
    keys = pd.DataFrame({"subject": study.groups, "label": labels, "condition": study.condition})
    both = pd.Series(visits).groupby([keys["subject"], keys["label"]]).nunique() == 2
    if not both.all():
        raise ValueError(
            f"The label of {listing(both[~both].index.unique('subject'))} differs between the two "
            "visits, so their change has none. Give both rows the label to be predicted."
        )
    changes, rows = [], []
    for own in sorted(keys.groupby(list(keys)).indices.values(), key=min):
        before, after = (own[visits[own] == visit] for visit in (first, second))
        means = [observed_mean(study.X[part], axis=0)[0] for part in (before, after)]
        changes.append(means[1] - means[0])
        rows.append([*before, *after][0])  # covariates are those at the first visit
    return replace(
        study,
        X=np.array(changes),
        y=None if study.y is None else study.y[rows],
        groups=study.groups[rows],
        condition=study.condition[rows],
        covariates=study.covariates.iloc[rows].reset_index(drop=True),
    )
