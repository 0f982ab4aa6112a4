"""Gymnasium agents and wrappers that use rules."""

from regr.agents.augmentation import AugmentObservation, Reading
from regr.agents.episodes import Episode, Step
from regr.agents.forward import ForwardModel
from regr.agents.hybrid import HybridAgent
from regr.agents.planning import PlanningAgent
from regr.agents.policies import PolicyDistillation, distil_policy

__all__ = [
    "AugmentObservation",
    "Episode",
    "ForwardModel",
    "HybridAgent",
    "PlanningAgent",
    "PolicyDistillation",
    "Reading",
    "Step",
    "distil_policy",
]
