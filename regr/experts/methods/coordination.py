"""Multiagent expert processes: agents own experts, and coordinate before the vote (Philipp 2018, chapter 6)."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from regr.errors import DeclarationError, suggestion
from regr.experts.advice import SILENT, Advice, Arrays, Bools, Floats, Ints, Outcome, Shape, under, within
from regr.experts.dependencies import bearing, terms
from regr.experts.methods.base import (
    Evidence,
    OnlineMethod,
    Verdict,
    WeightLearner,
    backers_weight,
    share_log_odds,
    shares,
    winners,
)
from regr.experts.methods.descent import GradientDescent, descend, regressor_count, regressors


@dataclass(frozen=True)
class Stand:
    """What each agent votes for and with what weight, in the column of the expert that it speaks through."""

    actions: Ints
    weights: Floats


@dataclass
class Coordination(OnlineMethod):
    """What the three kinds of coordination share.

    Args:
        weights: gives the weights that agents start from. `Vote()` starts them equal.
        agents: lists of experts' names. An agent speaks for the expert that it weighs highest (eq. 6.1). An expert
            in no list has an agent of its own, unless it copies another.
    """

    pairs = True
    merges_copies = True
    support_width = 4
    weights: WeightLearner = field(default_factory=GradientDescent)
    agents: Sequence[Sequence[str]] = ()

    def start(self, shape: Shape) -> None:
        if not isinstance(self.weights, WeightLearner) or not isinstance(self.weights, OnlineMethod):
            raise DeclarationError(
                f"Agents start from online weights, such as GradientDescent(), not {self.weights!r}."
            )
        self.weights.start(shape)
        self._owners = _owners(shape.names, self.agents)
        super().start(shape)

    def saved(self) -> Arrays:
        return self.state | under("weights", self.weights.saved())

    def restore(self, arrays: Arrays) -> None:
        self.state = {name: arrays[name] for name in self.state}
        self.weights.restore(within("weights", arrays))

    def prior(self, evidence: Evidence) -> Floats | None:
        return self.weights.prior(evidence)

    def judge(self, evidence: Evidence) -> Verdict:
        advice = evidence.advice
        speakers, opening = self.open(evidence)
        final = self.coordinate(speakers, opening)
        rows, _ = advice.proposals
        weights = np.maximum(final.weights, 1e-9) * (final.actions != SILENT)
        behind = final.actions[rows] == advice.actions[advice.proposals][:, None]
        share = (weights[rows] * behind).sum(axis=1) / weights[rows].sum(axis=1)
        # Coordination ends near a consensus, which says who won but not how narrowly. The opening vote says that.
        before = shares(advice.actions, opening.weights)[advice.proposals]
        guess = share_log_odds((share + before) / 2)
        support = np.column_stack([guess, share, np.sqrt(before), backers_weight(advice, opening.weights)])
        return Verdict(support, final.weights * (final.actions == advice.actions) * advice.heard)

    def update(self, evidence: Evidence, outcome: Outcome) -> None:
        self.learn(*self.open(evidence), outcome)
        assert isinstance(self.weights, OnlineMethod)
        self.weights.update(evidence, outcome)

    def open(self, evidence: Evidence) -> tuple[Evidence, Stand]:
        """Let each agent pick its expert. Return the evidence with the others silenced, and the opening stand."""
        advice, weights = evidence.advice, self.weights.weigh(evidence)
        rank = np.argsort(np.argsort(np.where(advice.heard, -weights, np.inf), axis=1, kind="stable"), axis=1)
        rivals = self._owners[:, None] == self._owners
        speakers = advice.without((rivals & (rank[:, None, :] < rank[:, :, None])).any(axis=2))
        return evidence.on(speakers), Stand(speakers.actions, weights * speakers.heard)

    @abstractmethod
    def coordinate(self, evidence: Evidence, opening: Stand) -> Stand: ...

    def learn(self, evidence: Evidence, opening: Stand, outcome: Outcome) -> None:
        """Improve the coordination, where it is learned."""


@dataclass
class Passive(Coordination):
    """Agents do not talk. Each scales its weight by how it fared when the vote went wrong (eq. 6.11 to 6.13).

    Args:
        rate: the change in the logarithm of the factor for one such vote.
        spread: how far that logarithm can fall below the greatest, so that it can come back.
    """

    name = "passive"
    rate: float = 0.02
    spread: float = 3.0

    def __post_init__(self) -> None:
        self._require(self.rate > 0 and 0 < self.spread <= 500, "a rate above 0 and a spread in (0, 500]")

    def initial_state(self) -> Arrays:
        return {"log_factors": np.zeros(self.shape.experts)}

    def coordinate(self, evidence: Evidence, opening: Stand) -> Stand:
        return Stand(opening.actions, opening.weights * np.exp(self.state["log_factors"][self._owners]))

    def learn(self, evidence: Evidence, opening: Stand, outcome: Outcome) -> None:
        stand = self.coordinate(evidence, opening)
        chosen = stand.actions == winners(stand.actions, stand.weights)[0]
        scaled = (2 * outcome.rewards - 1) * evidence.advice.heard
        gains = np.bincount(self._owners, (scaled * (chosen != (scaled > 0))).sum(axis=0), self.shape.experts)
        logs = self.state["log_factors"] + self.rate * gains
        speaking = self._owners[evidence.advice.heard.any(axis=0)]
        self.state["log_factors"] = np.clip(logs - max(logs[speaking], default=0), -self.spread, 0)


def respond(advice: Advice, stand: Stand, weights: Floats) -> Stand:
    """Each agent holds to its expert if its new weight exceeds the winner's share, or follows the winner (eq. 6.6)."""
    winner, share = winners(stand.actions, stand.weights)
    return Stand(np.where((weights > share) | ~advice.heard, advice.actions, winner), weights)


def confident_bearing(evidence: Evidence, stand: Stand) -> Bools:
    """Return the terms that bear on the answers, less those on agents that left their expert (eq. 6.14 to 6.19)."""
    shape = evidence.dependencies.shape
    bears, where = bearing(evidence.advice, shape), terms(shape)
    for measure in ("error", "joint", "dominance", "additive"):
        bears[..., where[measure]] &= (stand.actions == evidence.advice.actions)[:, None, :]
    return bears


@dataclass
class Heuristic(Coordination):
    """In each round, agents move their weights by their record with those that stand firm (Algorithm 2).

    Args:
        impact: the factor on each move.
    """

    name = "heuristic"
    rounds: int = 10
    impact: float = 0.1

    def __post_init__(self) -> None:
        self._require(self.rounds >= 1 and self.impact >= 0, "at least one round and an impact of 0 or more")

    def coordinate(self, evidence: Evidence, opening: Stand) -> Stand:
        where = terms(self.shape)
        weighted = evidence.dependencies.values * evidence.dependencies.densities
        weighted[..., where["joint"]] *= weighted[..., where["error"]]
        weighted[..., where["additive"]] *= -1
        weighted[..., where["error"]] = weighted[..., where["precision"]] = 0
        moves, stand = weighted.sum(axis=1), opening
        for _ in range(self.rounds - 1):
            move = (moves * confident_bearing(evidence, stand)).sum(axis=2)
            stand = respond(evidence.advice, stand, np.maximum(stand.weights + self.impact * move, 0))
        return stand


@dataclass
class Learned(Coordination):
    """Each agent learns, for each round, how to move its weight; then it decides robustly (eq. 6.22 to 6.28).

    Args:
        margin: by how much a right agent should exceed the winner's share, and a wrong one fall short of it.
        dominance: by how many rounds an agent's favourite action must lead its next to escape the `penalty`.
    """

    name = "learned"
    rounds: int = 7
    margin: float = 0.5
    rate: float = 0.02
    dominance: int = 3
    penalty: float = 0.3

    def __post_init__(self) -> None:
        self._require(min(self.rounds, self.dominance) >= 1, "rounds and a dominance of 1 or more")
        self._require(0 < self.rate <= 1 and min(self.margin, self.penalty) >= 0, "a rate in (0, 1], the rest from 0")

    def initial_state(self) -> Arrays:
        return {"parameters": np.zeros((self.rounds - 1, self.shape.experts, regressor_count(self.shape)))}

    def coordinate(self, evidence: Evidence, opening: Stand) -> Stand:
        return self.decide(np.stack([stand.actions for stand in self._negotiate(evidence, opening)], axis=2))

    def learn(self, evidence: Evidence, opening: Stand, outcome: Outcome) -> None:
        self._negotiate(evidence, opening, outcome)

    def least_change(self, stand: Stand, rewards: Floats) -> Floats:
        """Return the move that makes a right expert win, or a wrong one yield, by the margin (eq. 6.23)."""
        gap = winners(stand.actions, stand.weights)[1] - stand.weights
        return np.where(rewards > 0.5, np.maximum(gap + self.margin, 0), np.minimum(gap - self.margin, 0))

    def decide(self, votes: Ints) -> Stand:
        """Return each agent's most frequent action and its value, from [candidates, agents, rounds] (eq. 6.27)."""
        counts = (votes[..., :, None] == votes[..., None, :]).sum(axis=3)
        favourite = np.take_along_axis(votes, counts.argmax(axis=2)[..., None], axis=2)
        most = counts.max(axis=2)
        lead = most - (counts * (votes != favourite)).max(axis=2)
        value = most / self.rounds - self.penalty * np.maximum(self.dominance - lead, 0) / self.dominance
        return Stand(favourite[..., 0], np.maximum(value, 0))

    def _negotiate(self, evidence: Evidence, opening: Stand, outcome: Outcome | None = None) -> list[Stand]:
        stands = [opening]
        for parameters in self.state["parameters"]:
            stand = stands[-1]
            inputs = regressors(evidence.dependencies, confident_bearing(evidence, stand))
            moved = np.maximum(stand.weights + np.vecdot(inputs, parameters), 0)
            stands.append(respond(evidence.advice, stand, moved))
            if outcome is not None:
                descend(parameters, inputs, self.least_change(stand, outcome.rewards), self.rate)
        return stands


def _owners(names: Sequence[str], agents: Sequence[Sequence[str]]) -> Ints:
    """Number each expert's agent by the first expert that the agent owns."""
    owners, taken = np.arange(len(names)), set()
    for agent in agents:
        if isinstance(agent, str):
            raise DeclarationError(f"An agent is a list of experts' names. Write [{agent!r}] for {agent!r}.")
        for name in agent:
            if name not in names:
                raise DeclarationError(f"An agent owns {name!r}, which is no expert.{suggestion(name, names)}")
            if name in taken:
                raise DeclarationError(f"Expert {name!r} is owned twice. List it under one agent.")
            taken.add(name)
            owners[names.index(name)] = names.index(agent[0])
    return owners
