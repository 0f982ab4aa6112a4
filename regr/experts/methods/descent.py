"""Weights by online gradient descent."""

from dataclasses import dataclass

import numpy as np

from regr.experts.advice import Arrays, Bools, Floats, Outcome, Shape
from regr.experts.dependencies import MetaDependencies, bearing, term_count
from regr.experts.methods.base import Evidence, OnlineMethod, WeightLearner


def regressors(dependencies: MetaDependencies, bears: Bools) -> Floats:
    """Return the inputs of a linear model for each expert, [candidates, experts, `regressor_count`].

    Each term that bears on the answers gives a 1, and for each kernel its distance from a half times its density.
    """
    kernels = max(dependencies.shape.kernels, 1)
    local = (dependencies.values - np.float32(0.5)) * dependencies.densities * np.float32(2 / kernels**0.5)
    columns = np.concatenate([bears[:, None], local * bears[:, None]], axis=1, dtype=np.float32)
    return columns.transpose(0, 2, 1, 3).reshape(*bears.shape[:2], -1)


def regressor_count(shape: Shape) -> int:
    return (shape.kernels + 1) * term_count(shape)


def descend(parameters: Floats, inputs: Floats, targets: Floats, rates: Floats | float) -> None:
    """Take a step on the squared loss for each row in turn, in place, for several linear models side by side.

    Each step is divided by the input's squared length plus one, so that no rate up to 1 can diverge.

    Args:
        parameters: [models, width].
        inputs: [rows, models, width]; all 0 where a model has nothing to learn.
        targets: [rows, models].
        rates: one for all, or [rows, models].
    """
    steps = rates / (1 + np.einsum("nmw,nmw->nm", inputs, inputs))
    for row, target, step in zip(inputs, targets, steps, strict=True):
        parameters += row * (step * (target - np.vecdot(row, parameters)))[:, None]


@dataclass
class GradientDescent(WeightLearner, OnlineMethod):
    """Each expert weighs the reward that a linear model of its meta dependencies expects (Philipp 2018, eq. 6.10).

    Args:
        rate: the share of an error that one step removes, once the first steps, which are larger, have passed.
    """

    name = "gd"
    pairs = True
    rate: float = 0.03

    def __post_init__(self) -> None:
        self._require(0 < self.rate <= 1, "a rate above 0 and up to 1")

    def initial_state(self) -> Arrays:
        experts = self.shape.experts
        return {"parameters": np.zeros((experts, regressor_count(self.shape))), "steps": np.zeros(experts)}

    def weigh(self, evidence: Evidence) -> Floats:
        return np.asarray(np.clip(0.5 + np.vecdot(self._inputs(evidence), self.state["parameters"]), 0, 1))

    def update(self, evidence: Evidence, outcome: Outcome) -> None:
        steps = self.state["steps"] + np.cumsum(evidence.advice.heard, axis=0)
        rates = np.maximum(self.rate, 1 / np.sqrt(1 + steps))
        descend(self.state["parameters"], self._inputs(evidence), outcome.rewards - 0.5, rates)
        self.state["steps"] = steps[-1]

    def _inputs(self, evidence: Evidence) -> Floats:
        return regressors(evidence.dependencies, bearing(evidence.advice, self.shape))
