"""What the command does, from Python: evaluate a study, and apply its model to new subjects."""

from typing import TYPE_CHECKING

from sklearn_fnirs._utils.lazy import lazy_names
from sklearn_fnirs.report._model_file.model import StudyModel
from sklearn_fnirs.report._workflow.options import Options
from sklearn_fnirs.report._workflow.predict import predict
from sklearn_fnirs.report._workflow.prediction import Prediction

if TYPE_CHECKING:
    from sklearn_fnirs.report._workflow.evaluate import Evaluation, demo, evaluate

__all__ = ["Evaluation", "Options", "Prediction", "StudyModel", "demo", "evaluate", "predict"]

# Loaded on first use, so that a prediction does not wait for the studies of an evaluation.
__getattr__ = lazy_names(
    __name__, dict.fromkeys(["Evaluation", "demo", "evaluate"], "_workflow.evaluate")
)


def __dir__() -> list[str]:
    return __all__
