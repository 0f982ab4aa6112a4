"""Weights that are averages of past rewards."""

from dataclasses import dataclass

import numpy as np

from regr.experts.advice import Arrays, Floats, Outcome
from regr.experts.methods.base import Evidence, OnlineMethod, WeightLearner


@dataclass
class Vote(WeightLearner, OnlineMethod):
    """Equal weights."""

    name = "vote"
    local = reads_kernels = False

    def weigh(self, evidence: Evidence) -> Floats:
        return np.ones(evidence.advice.actions.shape)

    def update(self, evidence: Evidence, outcome: Outcome) -> None:
        """Equal weights stay equal."""


@dataclass
class GlobalAverage(WeightLearner, OnlineMethod):
    """Each expert weighs its mean reward, counting one right and one wrong answer in advance.

    Args:
        half_life: the number of candidates after which a reward counts half.
    """

    name = "global"
    local = reads_kernels = False
    half_life: float = 1000

    def __post_init__(self) -> None:
        self._require(self.half_life > 0, "a half_life above 0")

    def initial_state(self) -> Arrays:
        return {"rewards": np.zeros(self.shape.experts), "answers": np.zeros(self.shape.experts)}

    def weigh(self, evidence: Evidence) -> Floats:
        return np.broadcast_to((self.state["rewards"] + 1) / (self.state["answers"] + 2), evidence.advice.actions.shape)

    def prior(self, evidence: Evidence) -> Floats:
        return self.weigh(evidence)

    def update(self, evidence: Evidence, outcome: Outcome) -> None:
        fading = 0.5 ** (np.arange(len(outcome), -1, -1) / self.half_life)
        for name, rows in (("rewards", outcome.rewards), ("answers", evidence.advice.heard)):
            self.state[name] = fading[0] * self.state[name] + fading[1:] @ rows


@dataclass
class LocalAverage(WeightLearner, OnlineMethod):
    """Each expert weighs its precision among the neighbours (Philipp 2018, eq. 7.1)."""

    name = "local"

    def weigh(self, evidence: Evidence) -> Floats:
        return evidence.dependencies.local_precision

    def update(self, evidence: Evidence, outcome: Outcome) -> None:
        """The memory holds all that there is to learn."""
