"""The smallest program with a module of the user's own: one layer that tells dogs from cats."""

import torch
from torch import nn

from regr import Concept, Program
from regr.sensor import LabelSensor, ModuleLearner, ReaderSensor

SAMPLES = [{"x": [1.0, 0.0], "y": "dog"}, {"x": [0.0, 1.0], "y": "cat"}] * 8


def declare(build=lambda: nn.Linear(2, 2), **settings):
    torch.manual_seed(0)
    module = build()
    animal, dog, cat = map(Concept, ["animal", "dog", "cat"])
    animal["x"] = ReaderSensor("x")
    learner = ModuleLearner(module, animal["x"], columns=[dog, cat])
    for concept in (dog, cat):
        concept.is_a(animal)
        concept["label"] = LabelSensor("y")
        concept["label"] = learner
    return module, Program(animal, **{"epochs": 4, "learning_rate": 0.05, "progress": False} | settings)


def program(**settings):
    return declare(**settings)[1]
