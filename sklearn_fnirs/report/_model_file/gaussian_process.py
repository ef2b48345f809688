"""What a Gaussian process model needs in order to predict, under the keys of the model file."""

from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_fnirs._core.covariance.term import LINEAR, FittedTerm, Mapped, Metric, Scaling, Term
from sklearn_fnirs._core.model.committee import Committee
from sklearn_fnirs._core.model.fit import Covariance, Model
from sklearn_fnirs._core.model.process import Process, Solution
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.gaussian_process._base import BaseGP
from sklearn_fnirs.gaussian_process._kernel import Kernel
from sklearn_fnirs.gaussian_process.terms import FAMILIES

Data = dict[str, Any]


def to_data(estimator: BaseGP) -> Data:
    """Return the kernel, and the model of each pair of classes."""
    kernel = estimator._kernel
    terms = [
        {
            "name": place.name,
            "view": next(name for name, each in FAMILIES.items() if each.view is place.family.view),
            "member": place.member,
            "edges": place.term.edges,
            "weight_of_block": place.term.weight_of_block,
        }
        for place in kernel.places()
    ]
    return {
        "terms": terms,
        "shares": kernel.covariance.shares,
        "residue": kernel.residue,
        "models": list(map(_model_to_data, estimator._models, estimator._importance)),
    }


def restore(estimator: BaseGP, data: Data) -> None:
    """Give the estimator the kernel and the models that ``to_data`` returned."""
    families, members = {}, [list[Term]() for _ in data["shares"]]
    for term in data["terms"]:
        family = families[term["name"]] = replace(
            FAMILIES[term["name"]], view=FAMILIES[term["view"]].view
        )
        blocks = term["edges"], term["weight_of_block"], np.ones(term["weight_of_block"].max() + 1)
        members[term["member"]].append(Term(family.kind, family.normalisation, False, *blocks))
    covariance = Covariance(members, data["shares"])
    estimator._kernel = Kernel(families, covariance, tuple(data["epoch_shape"]), data["residue"])
    estimator._models = [_model_from_data(each, covariance) for each in data["models"]]
    estimator._importance = [each["importance"] for each in data["models"]]


def _model_to_data(model: Model, importance: Floats) -> Data:
    committee = model.committee
    return {
        "centre": committee.centre,
        "intercept": committee.intercept,
        "gain": committee.gain,
        "importance": importance,
        "doubt": committee.doubt,
        "inflation": committee.inflation,
        "prior": committee.prior,
        "prior_variance": committee.prior_variance,
        "members": [
            {
                "weights": solution.weights,
                "noise": solution.noise,
                "alpha": solution.alpha,
                "root": solution.root,
                "inverse_factor": solution.inverse_factor,
                "weight_of_feature": solution.weight_of_feature,
                "terms": [_term_to_data(term) for term in terms],
            }
            for terms, solution in model.processes
        ],
    }


def _model_from_data(data: Data, covariance: Covariance) -> Model:
    committee = Committee(
        shares=covariance.shares,
        centre=data["centre"],
        intercept=data["intercept"],
        gain=data["gain"],
        doubt=data["doubt"],
        inflation=data["inflation"],
        prior=data["prior"],
        prior_variance=data["prior_variance"],
    )
    processes = [
        Process(
            [_term_from_data(*each) for each in zip(member["terms"], terms, strict=True)],
            Solution(
                weights=member["weights"],
                noise=member["noise"],
                alpha=member["alpha"],
                root=member["root"],
                inverse_factor=member["inverse_factor"],
                weight_of_feature=member["weight_of_feature"],
            ),
        )
        for member, terms in zip(data["members"], covariance.members, strict=True)
    ]
    return Model(processes, committee)


def _term_to_data(fitted: FittedTerm) -> Data:
    scaling, metric = fitted.scaling, fitted.metric
    return {
        "mean": scaling.mean,
        "factor": scaling.factor,
        "varies": scaling.varies,
        "centred": scaling.centred,
        "feature_edges": scaling.edges,
        "limit": scaling.limit,
        "variance": scaling.variance,
        "quiet_energy": None if np.isinf(fitted.quiet_energy) else fitted.quiet_energy,
        "over_time": metric.over_time,
        "over_blocks": metric.over_blocks,
        "decay": metric.decay,
        "features": fitted.training.features,
    }


def _term_from_data(data: Data, term: Term) -> FittedTerm:
    scaling = Scaling(
        mean=data["mean"],
        factor=data["factor"],
        varies=data["varies"],
        centred=data["centred"],
        edges=data["feature_edges"],
        limit=data["limit"],
        variance=data["variance"],
    )
    metric = Metric(
        over_time=data["over_time"], over_blocks=data["over_blocks"], decay=data["decay"]
    )
    rows = np.arange(data["features"].shape[term.kind != LINEAR])
    training = Mapped(rows, data["features"], np.empty((0, 0)), np.empty((0, 0), np.int8))
    return FittedTerm(scaling, metric, data["quiet_energy"] or np.inf, training)
