"""What the command does, from Python: evaluate a study, and apply its model to new subjects."""

from sklearn_fnirs.report._model_file.model import StudyModel
from sklearn_fnirs.report._workflow.evaluate import Evaluation, demo, evaluate
from sklearn_fnirs.report._workflow.options import Options
from sklearn_fnirs.report._workflow.predict import predict
from sklearn_fnirs.report._workflow.prediction import Prediction

__all__ = ["Evaluation", "Options", "Prediction", "StudyModel", "demo", "evaluate", "predict"]
