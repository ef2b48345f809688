"""Where the information lies: in which channels, regions, connections or features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sklearn_fnirs._utils.pipelines import fitted_steps
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.inspection import TemporalMaps, connectivity, temporal_maps
from sklearn_fnirs.io import Study
from sklearn_fnirs.model_selection import AccuracyMap, channel_accuracy_map
from sklearn_fnirs.model_selection._studies.regions import compare_regions
from sklearn_fnirs.preprocessing import ConfoundRemover
from sklearn_fnirs.preprocessing._time import observed_mean
from sklearn_fnirs.report._workflow.associations import Associations, associate
from sklearn_fnirs.report._workflow.options import ALPHA
from sklearn_fnirs.report._workflow.plan import FULL_PERMUTATIONS
from sklearn_fnirs.report._workflow.runner import Job, Runner

MAP_WINDOWS = 60  # per condition; a response has no finer detail, and the map's time follows it
_FOR_REGIONS = 199  # permutations that no channel skips


@dataclass(frozen=True, eq=False)
class Locations:
    """Responses have an accuracy map. Resting recordings and features have associations."""

    result: AccuracyMap | Associations
    channels: pd.DataFrame  # the result of each channel or feature, and its weight
    n_permutations: int  # the most that any channel had
    regions: pd.DataFrame | None
    maps: TemporalMaps | None
    band_weights: Floats | None

    @property
    def measure(self) -> str:
        """The column of ``channels`` that ranks them."""
        return next(
            name for name in ("accuracy", "correlation", "strength") if name in self.channels
        )

    @property
    def significant(self) -> list[str]:
        """The channels that pass the correction."""
        return self.channels.index[self.channels["significant"]].tolist()

    @property
    def ranking(self) -> pd.DataFrame:
        """The channels, the best first."""
        key = abs if isinstance(self.result, Associations) else None
        return self.channels.sort_values(self.measure, ascending=False, kind="stable", key=key)

    @cached_property
    def connections(self) -> pd.DataFrame | None:
        """The connections of resting recordings, the strongest first."""
        if not isinstance(found := self.result, Associations) or found.correlation.shape[1] == 1:
            return None
        pairs, names = np.triu_indices(len(self.channels), 1), self.channels.index
        table = pd.DataFrame({"channel": names[pairs[0]], "other_channel": names[pairs[1]]})
        table["correlation"] = found.correlation[pairs]
        table["pvalue_corrected"] = found.pvalue_corrected[pairs]
        table = table.dropna(subset="correlation")
        return table.sort_values("correlation", key=abs, ascending=False, ignore_index=True)


def map_job(study: Study, runner: Runner) -> Job:
    """Return the study that tests each channel."""
    plan, X = runner.plan, runner.samples.X
    if study.kind != "responses":
        title, values = ("Connections", connectivity(X)) if plan.at_rest else ("Features", X)
        if runner.confounds:
            remover = ConfoundRemover(categorical=plan.coded_confounds)
            values = remover.fit(values, **runner.confounds).transform(values, **runner.confounds)
        count = plan.permutations(FULL_PERMUTATIONS)
        return Job(title, associate, (values,), {"n_permutations": count})
    keywords = {
        "ch_names": study.ch_names,
        "alpha": ALPHA,
        "correction": plan.correction,
        "n_permutations": plan.permutations("auto"),
        # Every channel has a model of its own, so repeats cost many times more than in the test.
        "n_repeats": plan.options.repeats or 1,
    }
    if plan.design.score:
        keywords["scoring"] = "correlation"
    if study.regions and plan.options.permutations is None:
        keywords["min_permutations"] = _FOR_REGIONS
    if len(study.times) > MAP_WINDOWS and not plan.options.paper:
        windows = np.array_split(X.reshape(*X.shape[:2], -1, len(study.times)), MAP_WINDOWS, axis=3)
        X = np.concatenate([*map(observed_mean, windows)], axis=3).reshape(*X.shape[:2], -1)
    return Job("Channel map", channel_accuracy_map, (plan.channel_model(), X), keywords)


def weigh_bands(study: Study, runner: Runner) -> Floats | None:
    """Return each band's share in a classifier with one weight per band."""
    if not runner.plan.options.bands:
        return None
    X = runner.samples.X
    courses = X.reshape(len(X), -1, study.X.shape[2])  # each condition on its own time axis
    return fitted_steps(runner.fit(runner.plan.band_model(study.sfreq), courses))[-1].band_weights_


def locate(
    study: Study, runner: Runner, job: Job, fitted: object, band_weights: Floats | None
) -> Locations:
    """Run the map, and add what the fitted model of all channels shows."""
    plan, X, maps = runner.plan, runner.samples.X, None
    result = runner.run(job)
    if isinstance(result, AccuracyMap):
        values, null, channels = result.accuracy, result.null_accuracy, result.to_frame()
        if plan.design.score:
            channels = channels.drop(columns="masked_accuracy")
            channels = channels.rename(columns={"accuracy": "correlation"})
        # Only a linear model has a weight for each time point.
        fitted = fitted if plan.kernel == "linear" else runner.fit(plan.model("linear"), X)
        if len(plan.design.classes) == 2:
            maps = temporal_maps(fitted, X, pos_label=plan.design.focus, params=runner.confounds)
    else:
        values, null = result.strength, result.null_strength
        own = (
            {"correlation": result.correlation[:, 0]}
            if study.kind == "features"
            else {"strength": values}
        )
        channels = pd.DataFrame(own, index=pd.Index(study.ch_names, name="channel"))
        channels["pvalue"], channels["pvalue_corrected"] = result.channel_pvalues
        channels["significant"] = channels["pvalue_corrected"] <= ALPHA
    channels["weight"] = fitted_steps(fitted)[-1].channel_weights_
    if study.regions:
        channels.insert(0, "region", study.regions)
    if study.device_names:
        channels.insert(0, "device_channel", study.device_names)
    n_shared = result.n_shared if isinstance(result, AccuracyMap) else len(null)
    regions = _test_regions(study, values, null[:n_shared])
    return Locations(result, channels, len(null), regions, maps, band_weights)


def _test_regions(study: Study, values: Floats, null: Floats) -> pd.DataFrame | None:
    measured, named = ~np.isnan(values), np.array(study.regions or [])
    regions = {
        name: inside
        for name in dict.fromkeys(filter(None, study.regions or ()))
        if ((inside := named == name) & measured).any() and (~inside & measured).any()
    }
    if not regions:
        return None
    table = compare_regions(values, null, regions)
    table.insert(0, "n_channels", [inside.sum() for inside in regions.values()])
    return table
