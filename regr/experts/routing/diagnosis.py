"""Which agent is to blame, judged from the signatures on tasks and how the tasks ended."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from regr.errors import DeclarationError
from regr.experts.advice import Floats

_HEALTHY_RATES = np.array([0.01, 0.1, 0.5])  # as shares of the tolerance
_HEALTHY_PRIOR = np.array([0.6, 0.25, 0.1])
_FAULTY_RATES = 10
_CHANGE = 0.0005  # the chance, at each task, that an agent's fault rate is drawn anew
_SETTLED = 20_000  # successes in a row after which more of them change no belief


@dataclass(frozen=True)
class Suspect:
    """One agent's place in a diagnosis.

    Attributes:
        confidence: the probability that it now spoils more than the tolerated share of its tasks.
        fault_rate: the share that it is expected to spoil now.
        tasks, failures: how many tasks it signed, and how many of those fell short, through anyone's fault.
    """

    name: str
    confidence: float
    fault_rate: float
    tasks: int
    failures: int

    def __str__(self) -> str:
        return (
            f"{self.name}: faulty with confidence {self.confidence:.2f}, fault rate {self.fault_rate:.2f}"
            f" ({self.failures} of its {self.tasks} tasks fell short)"
        )


class Diagnosis:
    """A belief about each agent's fault rate, updated task by task.

    A task succeeds only if all who signed it did. A success clears them all a little; a failure is shared out by how
    likely each was to cause it. The beliefs are kept apart from one another, so no task has to be remembered.
    """

    def __init__(self, tolerance: float) -> None:
        if not 0 < tolerance <= 0.5:
            raise DeclarationError(f"tolerance is a share of tasks above 0 and up to 0.5, not {tolerance!r}.")
        self._rates = np.append(_HEALTHY_RATES * tolerance, np.geomspace(1.5 * tolerance, 0.99, _FAULTY_RATES))
        self._prior = np.append(_HEALTHY_PRIOR, np.full(_FAULTY_RATES, (1 - _HEALTHY_PRIOR.sum()) / _FAULTY_RATES))
        self._change = (1 - _CHANGE) * np.eye(len(self._rates)) + _CHANGE * self._prior
        self._successes = [self._change * (1 - self._rates)]  # the effect of 1, 2, 4, ... successes in a row
        for _ in range(_SETTLED.bit_length()):
            twice = self._successes[-1] @ self._successes[-1]
            self._successes.append(twice / twice.max())
        self._beliefs: dict[str, Floats] = {}
        self._tasks: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        self._weighed: Counter[str] = Counter()  # successes are only counted, until a belief is needed
        self._heard_at: Counter[str] = Counter()
        self._clock = 0

    def observe(self, signatures: Iterable[str], utility: float) -> None:
        """Take in a task's end. A utility between 0 and 1 counts as that part of a success."""
        agents = list(dict.fromkeys(signatures))
        if utility < 1 and agents:
            beliefs = np.array([self._belief(agent) for agent in agents]) @ self._change
            sound = 1 - beliefs @ self._rates
            success = np.outer(sound.prod() / sound, 1 - self._rates)
            beliefs *= success**utility * (1 - success) ** (1 - utility)
            self._beliefs.update(zip(agents, beliefs / beliefs.sum(axis=1, keepdims=True), strict=True))
            self._failures.update(agents)
            self._weighed.update(agents)
        self._tasks.update(agents)
        self._clock += 1
        for agent in agents:
            self._heard_at[agent] = self._clock

    def suspect(self, agent: str) -> Suspect:
        confidence = min(float(self._belief(agent)[len(_HEALTHY_RATES) :].sum()), 1.0)
        return Suspect(agent, confidence, self.fault_rate(agent), self._tasks[agent], self._failures[agent])

    def fault_rate(self, agent: str) -> float:
        return float(self._belief(agent) @ self._rates)

    def idle(self, agent: str) -> int:
        """Return how many tasks have ended since the last one that the agent signed."""
        return self._clock - self._heard_at[agent]

    def ranking(self) -> list[Suspect]:
        return sorted(map(self.suspect, self._tasks), key=lambda suspect: (-suspect.confidence, suspect.name))

    def saved(self) -> dict[str, Any]:
        return {
            agent: [self._belief(agent).tolist(), tasks, self._failures[agent], self._heard_at[agent]]
            for agent, tasks in self._tasks.items()
        }

    def restore(self, saved: dict[str, Any]) -> None:
        for agent, (belief, tasks, failures, heard_at) in saved.items():
            self._beliefs[agent], self._failures[agent] = np.array(belief), failures
            self._tasks[agent] = self._weighed[agent] = tasks
            self._heard_at[agent], self._clock = heard_at, max(self._clock, heard_at)

    def _belief(self, agent: str) -> Floats:
        belief = self._beliefs.get(agent, self._prior)
        if successes := min(self._tasks[agent] - self._weighed[agent], _SETTLED):
            for bit in range(successes.bit_length()):
                if successes >> bit & 1:
                    belief = belief @ self._successes[bit]
            self._beliefs[agent] = belief = belief / belief.sum()
            self._weighed[agent] = self._tasks[agent]
        return belief
