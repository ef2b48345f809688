"""What is missing and how it was recorded, and whether that depends on the class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency, false_discovery_control, fisher_exact, kruskal

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io import Study
from sklearn_fnirs.report._workflow.options import ALPHA
from sklearn_fnirs.report._workflow.samples import Samples


@dataclass(frozen=True)
class Missingness:
    """Missing values by class. The amount and the single channels each get half of the level."""

    share: dict[str, float]
    pvalue: float
    channels: list[str]  # that are missing more often in one class

    @property
    def differs(self) -> bool:
        """Whether missing values alone say something about the class."""
        return self.pvalue <= ALPHA / 2 or bool(self.channels)


def compare_missingness(samples: Samples, classes: list[str], ch_names: list[str]) -> Missingness:
    """Compare the classes in how much is missing, and in how often each channel is."""
    missing = pd.DataFrame(np.isnan(samples.X).mean(axis=2))
    by_subject = missing.groupby([samples.y, samples.subjects]).mean()
    by_class = [by_subject.loc[name].to_numpy() for name in classes]
    amounts = [own.mean(axis=1) for own in by_class]
    pvalue = kruskal(*amounts).pvalue if np.ptp(np.concatenate(amounts)) else 1.0
    lacking = np.array([(own > 0).sum(axis=0) for own in by_class]).T
    sizes = np.array([len(own) for own in by_class])
    corrected = false_discovery_control([_compare_counts(counts, sizes) for counts in lacking])
    return Missingness(
        {name: float(own.mean()) for name, own in zip(classes, amounts, strict=True)},
        float(pvalue),
        np.array(ch_names)[corrected <= ALPHA / 2].tolist(),
    )


def _compare_counts(counts: Floats, sizes: Floats) -> float:
    if counts.sum() in (0, sizes.sum()):
        return 1.0
    test = fisher_exact if len(sizes) == 2 else chi2_contingency
    return float(test([counts, sizes - counts]).pvalue)


def compare_protocols(study: Study, samples: Samples) -> dict[str, dict[str, float]]:
    """Return each class's mean of those facts of the recordings in which the classes differ."""
    records, rows = study.quality.get("subjects", {}), []
    labelled = dict.fromkeys(zip(samples.subjects.tolist(), samples.y.tolist(), strict=True))
    if len(labelled) > len(set(samples.subjects)):
        return {}  # within subjects, the classes share their recordings
    for subject, label in labelled:
        record = records.get(subject, {})
        used = [b["duration"] for b in record.get("blocks", []) if b["rejected"] is None]
        if used:
            rows.append((label, record["sfreq"], len(used), np.median(used)))
    facts = ["sampling rate in Hz", "number of blocks used", "length of a block in seconds"]
    by_class = pd.DataFrame(rows, columns=["label", *facts]).groupby("label", sort=False)
    found = {}
    for fact in facts if rows else ():
        means = by_class[fact].mean()
        # Clocks and hand-set marks differ a little, however alike the protocol.
        unlike = means.max() > 1.05 * means.min()
        if unlike and kruskal(*(own for _, own in by_class[fact])).pvalue <= ALPHA / len(facts):
            found[fact] = means.to_dict()
    return found


def quality_tables(study: Study, samples: Samples) -> dict[str, pd.DataFrame]:
    """Return a row for each subject, and one for each block that was cut from a recording."""
    records = study.quality.get("subjects", {})
    subjects, blocks = [], []
    for name in dict.fromkeys(samples.subjects.tolist()):
        record, own = records.get(name, {}), samples.subjects == name
        cut = record.get("blocks", [])
        blocks += [{"subject": name, **block} for block in cut]
        subjects.append(
            {
                "subject": name,
                "sfreq": record.get("sfreq", study.sfreq),
                "share_missing": np.isnan(samples.X[own]).mean(),
                "bad_channels": ", ".join(record.get("bad_channels", [])),
                "n_blocks": len(cut),
                "n_rejected": sum(block["rejected"] is not None for block in cut),
            }
        )
    tables = {"quality": pd.DataFrame(subjects)}
    return tables | ({"blocks": pd.DataFrame(blocks)} if blocks else {})
