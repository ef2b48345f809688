"""Cross-validation, permutation tests and the studies built on them."""

from sklearn_fnirs.model_selection._baselines import simple_baselines
from sklearn_fnirs.model_selection._combined import CombinedClassifier, CombinedRegressor
from sklearn_fnirs.model_selection._operating_point import OperatingPointClassifier
from sklearn_fnirs.model_selection._split import LeavePairOut
from sklearn_fnirs.model_selection._studies.accuracy_map import (
    AccuracyMap,
    channel_accuracy_map,
)
from sklearn_fnirs.model_selection._studies.added_value import AddedValue, added_value
from sklearn_fnirs.model_selection._studies.bias_audit import BiasAudit, bias_audit
from sklearn_fnirs.model_selection._studies.comparison import ModelComparison, compare_models
from sklearn_fnirs.model_selection._studies.covariates import CovariateResult, covariate_test
from sklearn_fnirs.model_selection._studies.learning_curve import subject_learning_curve
from sklearn_fnirs.model_selection._studies.permutation_results import (
    PermutationResult,
    RegressionResult,
)
from sklearn_fnirs.model_selection._studies.permutation_test import permutation_test
from sklearn_fnirs.model_selection._studies.prevalence import PrevalenceResult, prevalence_study
from sklearn_fnirs.model_selection._studies.pursuit_results import PursuitComparison, PursuitSweep
from sklearn_fnirs.model_selection._studies.pursuit_studies import (
    pursuit_comparison,
    pursuit_control_draws,
    pursuit_sites,
)
from sklearn_fnirs.model_selection._studies.pursuit_sweep import pursuit_sweep
from sklearn_fnirs.model_selection._studies.regions import RegionComparison

__all__ = [
    "AccuracyMap",
    "AddedValue",
    "BiasAudit",
    "CombinedClassifier",
    "CombinedRegressor",
    "CovariateResult",
    "LeavePairOut",
    "ModelComparison",
    "OperatingPointClassifier",
    "PermutationResult",
    "PrevalenceResult",
    "PursuitComparison",
    "PursuitSweep",
    "RegionComparison",
    "RegressionResult",
    "added_value",
    "bias_audit",
    "channel_accuracy_map",
    "compare_models",
    "covariate_test",
    "permutation_test",
    "prevalence_study",
    "pursuit_comparison",
    "pursuit_control_draws",
    "pursuit_sites",
    "pursuit_sweep",
    "simple_baselines",
    "subject_learning_curve",
]
