"""From the data of a format 1 model file to those of format 2."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Data = dict[str, Any]
_KEYS = {
    "n_features_in_": "n_features",
    "log_marginal_likelihood_value_": "log_evidence",
    "log_marginal_likelihood_gradient_": "gradient",
    "_support": "selected",
    "confound_names_": "confounds",
    "coef_": "slopes",
}


def migrate(content: Data, arrays: Mapping[str, Any]) -> Data:
    """Return the content as format 2 has it. Format 1 had no predictors and no scores."""
    plain = _untagged(content, arrays)
    design = plain["design"] | {"score": None}
    return plain | {"estimator": _estimator(plain["estimator"]), "design": design, "predictors": []}


def _untagged(node: Any, arrays: Mapping[str, Any]) -> Any:
    """Return plain values. Only estimators keep their ``type``, ``fields`` and ``state``."""
    if isinstance(node, list):
        return [_untagged(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    if node["type"] == "array":
        return arrays[node["name"]]
    if node["type"] == "tuple":
        return _untagged(node["items"], arrays)
    fields, state = (
        {name: _untagged(value, arrays) for name, value in node.get(part, {}).items()}
        for part in ("fields", "state")
    )
    is_estimator = "state" in node or node["type"] == "pipeline"
    return {"type": node["type"], "fields": fields, "state": state} if is_estimator else fields


def _estimator(old: Data) -> Data:
    fields, state = old["fields"], old["state"]
    if old["type"] == "pipeline":
        return {
            "type": "pipeline",
            "steps": {name: _estimator(step) for name, step in fields.items()},
        }
    new = {_KEYS.get(name, name.strip("_")): value for name, value in state.items()}
    if fields.pop("estimator", None):
        new["estimator"] = _estimator(new["estimator"])
    if old["type"] == "classifier":
        settings = new.pop("core_settings")
        new |= {
            "terms": _terms(settings),
            "shares": np.ones(1),
            "residue": 0.0,
            "models": [_model(each, settings) for each in new["models"]],
        }
    return new | {"type": old["type"], "parameters": fields}


def _terms(settings: Data) -> list[Data]:
    linear = {"name": "linear", "view": "linear", "member": 0, "edges": settings["edges"]}
    blocks = settings["term_of_block"]
    # The RBF term smoothed the standardised signal, with what is now its matrix over time.
    rbf = linear | {"name": "rbf", "weight_of_block": np.zeros_like(blocks)}
    return [linear | {"weight_of_block": blocks}, rbf][: 1 + settings["rbf"]]


def _windows(n_times: int, n_windows: int) -> Any:
    span = min(max((n_times - 1) / 6, 1.0), 40.0)
    return np.maximum(1 - np.abs(np.arange(n_times) / span - np.arange(n_windows)[:, None]), 0)


def _fitted_terms(old: Data, settings: Data) -> list[Data]:
    scaling, widths = old["scaling"], np.diff(settings["edges"])
    mean, varies = scaling["level"].copy(), np.zeros(len(scaling["level"]), bool)
    mean[scaling["columns"]], varies[scaling["columns"]] = scaling["mean"], True
    linear = {
        "mean": np.nan_to_num(mean),
        "factor": scaling["factor"].repeat(widths) * ~np.isnan(mean),
        "varies": varies,
        "centred": scaling["centred"],
        "feature_edges": scaling["edges"],
        "limit": np.full(len(widths), np.inf),
        "variance": scaling["variance"],
        "quiet_energy": old["quiet_energy"],
        "over_time": np.empty((0, 0)),
        "over_blocks": np.empty((0, 0)),
        "decay": np.empty(0),
        "features": old["features"],
    }
    if not settings["rbf"]:
        return [linear]
    _, n_windows, n_samples = old["smoothed"].shape
    rbf = {
        "feature_edges": settings["edges"],
        "quiet_energy": None,
        "over_time": _windows(widths[0], n_windows),
        "over_blocks": np.eye(len(widths)),
        "decay": old["rbf_scales"],
        "features": old["smoothed"].reshape(-1, n_samples),
    }
    return [linear, linear | rbf]


def _model(old: Data, settings: Data) -> Data:
    correction, in_features = old["correction"], len(old["alpha"]) == 0
    weight_of_feature = settings["term_of_block"].repeat(np.diff(old["scaling"]["edges"]))
    member = {
        "weights": old["weights"],
        "noise": 1.0,
        "alpha": old["coef"] if in_features else old["alpha"],
        "root": old["root"],
        "inverse_factor": old["inverse_factor"],
        "weight_of_feature": np.append(weight_of_feature, -1)[: None if in_features else 0],
        "terms": _fitted_terms(old, settings),
    }
    return {key: np.array([correction[key]]) for key in ("centre", "intercept", "gain")} | {
        "importance": np.ones(1),
        "doubt": correction["doubt"],
        "inflation": 1.0,
        "prior": old["prior_log_odds"],
        "prior_variance": 1.0,
        "members": [member],
    }
