"""A script in which a learner without gradients lies between two with them."""

import numpy as np
from torch import nn

from regr import Concept, Program
from regr.sensor import FittedLearner, FunctionSensor, LabelSensor, ModuleLearner, ReaderSensor


class Centred(FittedLearner):
    mean = 0.0

    def fit(self, batches):
        self.mean = float(np.concatenate([examples.inputs[0] for examples, _ in batches]).mean())

    def score(self, examples):
        return examples.inputs[0] - self.mean

    def save(self):
        return {"mean": self.mean}, {}

    def load(self, values, arrays):
        self.mean = values["mean"]


basket, heavy = Concept("basket"), Concept("heavy")
heavy.is_a(basket)
basket["weight"] = ReaderSensor("weight")
basket["hidden"] = ModuleLearner(nn.Linear(1, 1), basket["weight"])
heavy["label"] = LabelSensor("class")
heavy["label"] = Centred(basket["hidden"])
basket["excess"] = FunctionSensor(lambda score: [float(score)], heavy["label"])
basket["price"] = ReaderSensor("price")
basket["price"] = ModuleLearner(nn.Bilinear(1, 1, 1), basket["hidden"], basket["excess"])

program = Program(basket, epochs=3, batch_size=4, learning_rate=0.1, progress=False)
