"""Routes planned from the diagnosis, for agents that share what they hear."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Any

from regr.experts.routing.diagnosis import Diagnosis

_KEPT_FOR = 50  # the most tasks for which the routes stay as they are


class Detours:
    """Pieces the network together from signatures, and takes its best route under the diagnosed fault rates.

    Routes are planned anew after each task that falls short, so a fault that one task met is avoided by all.
    """

    def __init__(self, diagnosis: Diagnosis, patience: int) -> None:
        self._diagnosis, self._patience = diagnosis, patience
        self._offers: defaultdict[str, dict[str, Sequence[str]]] = defaultdict(dict)  # by destination, then node
        self._next: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by node, then agent
        self._sound: dict[str, float] = {}
        self._worth: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._age = 0

    def choose(self, node: str, destination: str, agents: Sequence[str], random: Random) -> int:
        self._offers[destination][node] = agents
        if len(agents) == 1:
            return 0
        values = self._values(node, destination, random)
        top = max(values)
        return random.choice([place for place, value in enumerate(values) if value == top])

    def learn(self, signatures: Sequence[tuple[str, str]], utility: float) -> None:
        if utility == 1:
            for (node, agent), (following, _) in pairwise(signatures):
                self._next[node][agent] = following
        self._age += 1
        if utility < 1 or self._age >= _KEPT_FOR:
            self._sound.clear()
            self._worth.clear()
            self._age = 0

    def saved(self) -> dict[str, Any]:
        return {"offers": self._offers, "next": self._next}

    def restore(self, saved: dict[str, Any]) -> None:
        self._offers.update(saved["offers"])
        self._next.update(saved["next"])

    def _values(self, node: str, destination: str, random: Random) -> list[float]:
        """Return each offered agent's chance of success from here on. What is not known yet counts as perfect."""
        worth, values = self._worth[destination], []
        for agent in self._offers[destination].get(node, ()):
            if agent not in self._sound:
                pardoned = random.random() < self._diagnosis.idle(agent) / self._patience
                self._sound[agent] = 1.0 if pardoned else 1 - self._diagnosis.fault_rate(agent)
            following = self._next[node].get(agent)
            if following is not None and following not in worth:
                worth[following] = 0.0  # a route that comes back here gains nothing
                worth[following] = max(self._values(following, destination, random), default=1.0)
            values.append(self._sound[agent] * (1.0 if following is None else worth[following]))
        return values
