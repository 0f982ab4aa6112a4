"""Training a graph's learners, evaluating them, saving them and predicting under the constraints.

`program.py` has the public verbs. Each subpackage builds on those before it:

- `inputs`: samples on the way in.
- `targets`: the predicted properties, and their gold labels.
- `decoding`: the bridge to the decoder.
- `losses`: what training minimises.
- `blueprint`: all that a script declares, as data.
- `model`: what has been learned, and its folder.
- `predictions`: answers, explanations and evaluation.
- `training`: steps, epochs, callbacks and checkpoints.
"""

from regr.program.decoding.checking import GoldViolation
from regr.program.errors import ModelError, StateDictError, TeamError, TrainingError
from regr.program.evaluation import Evaluation, Score, Side
from regr.program.history import Epoch, Step
from regr.program.predictions.prediction import Fact, Prediction
from regr.program.program import Program
from regr.program.script import load_script
from regr.program.settings import Settings
from regr.program.standalone import load
from regr.program.training.callbacks import StopTraining

__all__ = [
    "Epoch",
    "Evaluation",
    "Fact",
    "GoldViolation",
    "ModelError",
    "Prediction",
    "Program",
    "Score",
    "Settings",
    "Side",
    "StateDictError",
    "Step",
    "StopTraining",
    "TeamError",
    "TrainingError",
    "load",
    "load_script",
]
