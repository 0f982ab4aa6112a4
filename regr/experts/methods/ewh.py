"""Exponential weights over meta dependencies (Philipp 2018, section 5.4)."""

from dataclasses import dataclass

import numpy as np

from regr.experts.advice import Arrays, Bools, Floats, Outcome
from regr.experts.dependencies import bearing, term_count, terms
from regr.experts.methods.base import Evidence, OnlineMethod, WeightLearner, winners


@dataclass
class EWH(WeightLearner, OnlineMethod):
    """Each term of each expert is a meta-expert, which gains weight by predicting that expert's rewards.

    Args:
        minimum: the least weight of an expert, at most one over their number. Half of it is the learning rate.
        confidence: the size of the bonus for experts that are seldom asked.
        boost: the factor on a reward where the vote rejected a right answer or followed a wrong one.
        spread: how far the logarithm of a meta-weight can fall below the greatest, so that it can come back.
    """

    name = "ewh"
    pairs = True
    minimum: float = 0.05
    confidence: float = 0.8
    boost: float = 1.5
    spread: float = 4.0

    def __post_init__(self) -> None:
        self._require(0 < self.minimum <= 1 and self.confidence >= 0, "a minimum in (0, 1] and a confidence from 0")
        self._require(self.boost > 0 and 0 < self.spread <= 500, "a boost above 0 and a spread in (0, 500]")

    def initial_state(self) -> Arrays:
        size = (self.shape.kernels, self.shape.experts, term_count(self.shape))
        return {"log_weights": np.zeros(size), "episodes": np.zeros(1)}

    def prior(self, evidence: Evidence) -> Floats:
        return self._mixture(self._predictions(evidence, None))

    def weigh(self, evidence: Evidence) -> Floats:
        return self._mixture(self._predictions(evidence, bearing(evidence.advice, self.shape)))

    def update(self, evidence: Evidence, outcome: Outcome) -> None:
        """Apply eq. 5.30 for each episode."""
        advice = evidence.advice
        predictions = self._predictions(evidence, bearing(advice, self.shape))
        chosen = advice.actions == winners(advice.actions, self._mixture(predictions))[0]
        scaled = (2 * outcome.rewards - 1) * advice.heard
        boosted = scaled * np.where(chosen != (scaled > 0), self.boost, 1)
        _, first, episodes, sizes = np.unique(
            advice.episodes, return_index=True, return_inverse=True, return_counts=True
        )
        gains = np.einsum("nket,ne->ket", predictions, boosted / advice.chances / sizes[episodes, None])
        times = self.state["episodes"] + np.arange(1, len(first) + 1)
        bonus = self.confidence / np.sqrt(times) @ (1 / advice.chances[first])
        logs = self.state["log_weights"] + self._minimum / 2 * (gains + bonus[:, None])
        self.state = {"log_weights": np.maximum(logs - logs.max(), -self.spread), "episodes": times[-1:]}

    @property
    def _minimum(self) -> float:
        return min(self.minimum, 0.5 / self.shape.experts)  # at 1 / experts, nothing learned would count

    def _predictions(self, evidence: Evidence, bears: Bools | None) -> Floats:
        """Return what each meta-expert predicts (eq. 5.21). Additive speaks for the other expert, so it is turned."""
        dependencies, additive = evidence.dependencies, terms(self.shape)["additive"]
        predictions = dependencies.values * dependencies.densities
        predictions[..., additive] = dependencies.densities[..., additive] - predictions[..., additive]
        return predictions if bears is None else predictions * bears[:, None]

    def _mixture(self, predictions: Floats) -> Floats:
        """Return the experts' weights (eq. 5.27)."""
        weights = np.exp(self.state["log_weights"])
        mixed = np.einsum("nket,ket->ne", predictions, weights / weights.sum())
        return np.asarray((1 - self.shape.experts * self._minimum) * mixed + self._minimum)
