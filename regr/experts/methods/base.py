"""What a method of weighing experts must do, and the weighted vote that most of them end in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from regr.errors import DeclarationError
from regr.experts.advice import SILENT, Advice, Arrays, Bools, Candidate, Floats, Ints, Outcome, Shape
from regr.experts.dependencies import MetaDependencies
from regr.experts.kernels import Kernel


@dataclass(frozen=True)
class Evidence:
    """All that a method may see before the reward."""

    advice: Advice
    dependencies: MetaDependencies
    kernels: Sequence[Kernel] = ()

    def on(self, advice: Advice) -> "Evidence":
        """Return the evidence for other answers on the same candidates."""
        return replace(self, advice=advice)

    def __getitem__(self, rows: slice | Bools) -> "Evidence":
        known = self.dependencies
        measured = MetaDependencies(known.shape, known.values[rows], known.densities[rows])
        return Evidence(self.advice[rows], measured, self.kernels)


@dataclass(frozen=True)
class Verdict:
    """A method's view of a batch.

    Attributes:
        support: figures on each of `Advice.proposals` for the calibration, the first a guess at its log-odds.
        weights: each expert's say in the vote, [candidates, experts]; None if the method does not vote.
    """

    support: Floats
    weights: Floats | None


def shares(actions: Ints, weights: Floats) -> Floats:
    """Return the share of the vote that each voter's action gets, [candidates, voters] (Philipp 2018, eq. 5.2, 6.3)."""
    weights = np.maximum(weights, 1e-9) * (actions != SILENT)  # voters that all weigh nothing weigh the same
    votes = np.einsum("nij,nj->ni", actions[:, :, None] == actions[:, None, :], weights)
    return np.asarray(votes / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30))


def winners(actions: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Return the action with the most votes and its share, each [candidates, 1] (Philipp 2018, eq. 6.4)."""
    votes = shares(actions, weights)
    best = votes.argmax(axis=1)[:, None]
    return np.take_along_axis(actions, best, axis=1), np.take_along_axis(votes, best, axis=1)


def share_log_odds(share: Floats) -> Floats:
    """Guess log-odds from a share of the vote, so that the majority decides until there is more to go by."""
    return 6 * (share - 0.5)


@dataclass
class Method(ABC):
    """A way to judge the experts' answers. Its fields are its settings, and all that it learns is in `state`."""

    name: ClassVar[str]
    pairs: ClassVar[bool] = False
    """Whether it reads the meta dependencies of pairs of experts."""
    local: ClassVar[bool] = True
    """Whether it needs kernels, and so gets `text_kernels()` if none are given."""
    reads_kernels: ClassVar[bool] = True
    merges_copies: ClassVar[bool] = False
    """Whether experts that copy each other speak with one voice."""
    support_width: ClassVar[int] = 3

    def start(self, shape: Shape) -> None:
        """Forget everything, and prepare for a step of this shape."""
        self.shape = shape
        self.state: Arrays = self.initial_state()

    def initial_state(self) -> Arrays:
        return {}

    def encode(self, candidates: Sequence[Candidate]) -> Arrays:
        """Return what the method wants to find in `Advice.codes`."""
        return {}

    def prior(self, evidence: Evidence) -> Floats | None:
        """Weigh the experts before they are asked, [candidates, experts]; None leaves it to their overall record."""
        return evidence.dependencies.local_precision if self.shape.kernels else None

    @abstractmethod
    def judge(self, evidence: Evidence) -> Verdict: ...

    def reasons(self, evidence: Evidence) -> list[list[str]]:
        """Return, for each proposal, what spoke for or against it beside the experts' weights."""
        return [[] for _ in evidence.advice.proposals[0]]

    def saved(self) -> Arrays:
        return self.state

    def restore(self, arrays: Arrays) -> None:
        self.state = arrays

    def settings(self) -> dict[str, Any]:
        given = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        return {"name": self.name} | {k: v.settings() if isinstance(v, Method) else v for k, v in given.items()}

    def _require(self, holds: bool, wanted: str) -> None:
        if not holds:
            raise DeclarationError(f"{self!r} needs {wanted}.")


@dataclass
class OnlineMethod(Method):
    """A method that learns from each reward as it comes."""

    @abstractmethod
    def update(self, evidence: Evidence, outcome: Outcome) -> None: ...


@dataclass
class BatchMethod(Method):
    """A method that is fitted afresh, from time to time, on the last `history` candidates."""

    overfits: ClassVar[bool] = False
    """Whether it must be calibrated on candidates that it was not fitted on."""
    history: int

    @abstractmethod
    def fit(self, evidence: Evidence, outcome: Outcome) -> None: ...


@dataclass
class WeightLearner(Method):
    """A method that gives each expert a weight, and holds a weighted vote."""

    @abstractmethod
    def weigh(self, evidence: Evidence) -> Floats:
        """Return weights of 0 or more, [candidates, experts]."""

    def judge(self, evidence: Evidence) -> Verdict:
        advice, weights = evidence.advice, self.weigh(evidence)
        share = shares(advice.actions, weights)[advice.proposals]
        support = np.column_stack([share_log_odds(share), np.sqrt(share), backers_weight(advice, weights)])
        return Verdict(support, weights * advice.heard)


def backers_weight(advice: Advice, weights: Floats) -> Floats:
    """Return the mean weight of the experts behind each proposal."""
    backers = advice.agree[advice.proposals]
    return np.asarray((weights[advice.proposals[0]] * backers).sum(axis=1) / backers.sum(axis=1))
