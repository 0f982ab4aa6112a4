"""Monte Carlo tree search in a deterministic model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import inf, log, sqrt
from random import Random

from regr.agents.episodes import Step
from regr.agents.senses import Row

_MOST_STATES = 100_000
_ROLLOUT_STEPS = 10


@dataclass(slots=True)
class _Node:
    steps: list[Step]
    visits: list[int]
    value: float


class TreeSearch:
    """UCT in which paths to one state share a node, and a node is worth its best action, not the mean of those tried.

    With means, one costly mistake beside a path, such as a cliff, would hide the path. The tree is kept from one
    decision to the next, so make a new search when the model changes.
    """

    def __init__(self, predict: Callable[[Row, int], Step], actions: int, discount: float, random: Random) -> None:
        self._predict = lru_cache(_MOST_STATES)(predict)
        self._actions, self._discount, self._random = range(actions), discount, random
        self._nodes: dict[Row, _Node] = {}

    def best_action(self, state: Row, simulations: int, horizon: int) -> int:
        if len(self._nodes) > _MOST_STATES:
            self._nodes.clear()
        for _ in range(simulations):
            self._simulate(state, horizon)
        worth = self._worth(self._nodes[state])
        return self._random.choice([action for action in self._actions if worth[action] == max(worth)])

    def _simulate(self, state: Row, horizon: int) -> None:
        path: dict[Row, _Node] = {}
        while len(path) < horizon:
            node = self._nodes.get(state)
            if node is None:
                steps = [self._predict(state, action) for action in self._actions]
                self._nodes[state] = _Node(steps, [0] * len(steps), self._rollout(state))
                break
            path[state] = node
            action = self._selected(node, path)
            if action is None:
                break
            node.visits[action] += 1
            if node.steps[action].is_final:
                break
            state = node.steps[action].following
        for node in reversed(path.values()):
            node.value = max(self._worth(node))

    def _selected(self, node: _Node, path: dict[Row, _Node]) -> int | None:
        """Return the action with the best upper confidence bound, of those that do not lead back into the path."""
        worth, scale = self._worth(node), 2 * log(sum(node.visits) + 1)
        low = min(worth)
        spread, best, chosen = max(worth) - low or 1, -inf, None
        for action, (step, visits) in enumerate(zip(node.steps, node.visits, strict=True)):
            if step.is_final or step.following not in path:
                bound = (worth[action] - low) / spread + sqrt(scale / visits) if visits else inf
                if bound > best:
                    best, chosen = bound, action
        return chosen

    def _worth(self, node: _Node) -> list[float]:
        nodes, discount = self._nodes, self._discount
        return [
            step.reward
            + (0 if step.is_final or step.following not in nodes else discount * nodes[step.following].value)
            for step in node.steps
        ]

    def _rollout(self, state: Row) -> float:
        """Return the reward of a short walk that takes the best next reward, at random among equals."""
        total = 0.0
        for time in range(_ROLLOUT_STEPS):
            steps = [self._predict(state, action) for action in self._actions]
            best = max(step.reward for step in steps)
            step = self._random.choice([step for step in steps if step.reward == best])
            total += self._discount**time * step.reward
            if step.is_final:
                break
            state = step.following
        return total
