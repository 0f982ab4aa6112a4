"""Learning whom to pass a task to, from nothing but how tasks ended."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field
from os import PathLike
from random import Random
from typing import Any, Self

from scipy.special import betaincinv

from regr.errors import DeclarationError, InputError
from regr.experts import saving
from regr.experts.errors import ExpertError
from regr.experts.routing.detours import Detours
from regr.experts.routing.diagnosis import Diagnosis, Suspect
from regr.experts.routing.policies import Decaying, Informed, Policy, Tally, Watchful

FAILURE = "failure"
"""The outcome of a task of which nothing more is heard."""

_FORMAT = 1
_POLICIES = {kind.__name__: kind for kind in (Decaying, Watchful, Informed)}


@dataclass(slots=True)
class Task:
    """A task on its way.

    Attributes:
        signatures: each node at which it was passed on, with the agent that took it.
        utility: from 0 to 1, once the feedback has come.
    """

    destination: str = ""
    signatures: list[tuple[str, str]] = field(default_factory=list)
    utility: float | None = None


@dataclass(frozen=True)
class Estimate:
    """What is known of passing a task to an agent.

    Attributes:
        trials, utility: how many tasks count, and their mean utility. `Watchful` counts from the latest change.
        outcomes: the share of all its tasks that ended in each way.
    """

    trials: int
    utility: float
    outcomes: dict[str, float]

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return the Clopper-Pearson interval of the utility, which is exact where tasks either succeed or fail."""
        if not 0 < level < 1:
            raise InputError(f"The level of an interval lies between 0 and 1, such as 0.95, not {level!r}.")
        if not self.trials:
            return 0.0, 1.0
        gain, loss, tail = self.utility * self.trials, (1 - self.utility) * self.trials, (1 - level) / 2
        low = float(betaincinv(gain, loss + 1, tail)) if gain > 0 else 0.0
        return low, float(betaincinv(gain + 1, loss, 1 - tail)) if loss > 0 else 1.0


@dataclass(slots=True)
class _Place:
    turns: int = 0
    tallies: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))


class Router:
    """Keeps a record at each node of the agents that tasks were passed to there.

    Args:
        policy: `Watchful()`, `Informed()`, or Roos's `Decaying()`.
        by_destination: whether each destination has records of its own. Without, learning is faster, and is right
            if an agent's quality does not depend on where the task is going.
        tolerance: the share of its tasks that an agent may spoil before the diagnosis calls it faulty.
    """

    def __init__(
        self, policy: Policy | None = None, *, by_destination: bool = True, tolerance: float = 0.03, seed: int = 0
    ) -> None:
        if not isinstance(policy, Policy | None):
            raise DeclarationError(f"The policy is Watchful(), Informed() or Decaying(), not {policy!r}.")
        self.policy, self.by_destination, self.tolerance = policy or Watchful(), by_destination, tolerance
        self._diagnosis = Diagnosis(tolerance)
        self._places: defaultdict[tuple[str, str], _Place] = defaultdict(_Place)
        self._random = Random(seed)
        self._detours = Detours(self._diagnosis, policy.patience) if isinstance(policy, Informed) else None

    def pass_on(self, task: Task, node: str, agents: Sequence[str]) -> str:
        """Choose which of the agents takes the task at this node, and have it sign."""
        if not agents:
            raise InputError(f"There is no agent to pass the task to at {node!r}. Give at least one.")
        chosen = 0
        if self._detours:
            chosen = self._detours.choose(node, task.destination, agents, self._random)
        elif len(agents) > 1:
            place = self._place(node, task.destination)
            place.turns += 1
            tallies = [place.tallies[agent] for agent in agents]
            chosen = self.policy.choose(tallies, place.turns, self._random)
            tallies[chosen].chosen_at = place.turns
        task.signatures.append((node, agents[chosen]))
        return agents[chosen]

    def feedback(self, task: Task, utility: float = 0.0, outcome: str | None = None) -> None:
        """Tell all who signed a task how it ended, however late. Without a utility, it was lost.

        Args:
            utility: from 0 for a failure to 1 for a correct execution.
            outcome: a name for how it ended, for `Estimate.outcomes`.
        """
        if not 0 <= utility <= 1:
            raise InputError(f"A utility runs from 0 for a failure to 1 for a correct execution, not {utility!r}.")
        if task.utility is not None:
            raise InputError("This task has had its feedback already.")
        task.utility = utility = float(utility)
        outcome = outcome or (FAILURE if utility == 0 else "success" if utility == 1 else "partial")
        for node, agent in task.signatures:
            tally = self._place(node, task.destination).tallies[agent]
            tally.outcomes[outcome] = tally.outcomes.get(outcome, 0) + 1
            tally.letdowns = 0 if utility * tally.trials > tally.gain or utility == 1 else tally.letdowns + 1
            self.policy.learn(tally, utility)
        self._diagnosis.observe([agent for _, agent in task.signatures], utility)
        if self._detours:
            self._detours.learn(task.signatures, utility)

    def estimate(self, node: str, agent: str, destination: str = "") -> Estimate:
        """Return what the node has learned of an agent. The utility is NaN before the first trial."""
        place = self._places.get((node, destination if self.by_destination else ""), _Place())
        tally = place.tallies.get(agent, Tally())
        total = sum(tally.outcomes.values())
        shares = {outcome: count / total for outcome, count in tally.outcomes.items()}
        return Estimate(tally.trials, tally.gain / tally.trials if tally.trials else float("nan"), shares)

    def best(self, node: str, agents: Sequence[str], destination: str = "") -> str:
        """Return the learned route's next agent: the one with the highest utility that the trials bear out."""
        estimates = {agent: self.estimate(node, agent, destination) for agent in agents}
        if len(estimates) != 1 and not any(estimate.trials for estimate in estimates.values()):
            where = f"{node!r} for the destination {destination!r}" if self.by_destination else repr(node)
            raise InputError(
                f"None of {list(agents)} has had feedback at {where}. Check the names, or run tasks first."
            )
        return max(estimates, key=lambda agent: estimates[agent].interval(0.5)[0])

    def diagnose(self) -> list[Suspect]:
        """Return every agent that signed a task, the likeliest to be faulty first."""
        return self._diagnosis.ranking()

    def suspect(self, agent: str) -> Suspect:
        return self._diagnosis.suspect(agent)

    def saved(self) -> dict[str, Any]:
        for key, place in self._places.items():
            outcomes = [outcome for tally in place.tallies.values() for outcome in tally.outcomes]
            for name in (name for name in (*key, *place.tallies, *outcomes) if not isinstance(name, str)):
                raise ExpertError(f"A router with the name {name!r} would not load as it was. Give all names as text.")
        places = [
            [*key, place.turns, {agent: astuple(tally) for agent, tally in place.tallies.items()}]
            for key, place in self._places.items()
        ]
        return {
            "format": _FORMAT,
            "policy": [type(self.policy).__name__, asdict(self.policy)],
            "settings": {"by_destination": self.by_destination, "tolerance": self.tolerance},
            "random": self._random.getstate()[1],
            "places": places,
            "diagnosis": self._diagnosis.saved(),
            "detours": self._detours and self._detours.saved(),
        }

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        if saved["format"] != _FORMAT:
            raise ExpertError(f"The router has format {saved['format']!r}; this release reads {_FORMAT}. Upgrade regr.")
        router = cls(_POLICIES[saved["policy"][0]](**saved["policy"][1]), **saved["settings"])
        router._random.setstate((Random.VERSION, tuple(saved["random"]), None))
        for node, destination, turns, tallies in saved["places"]:
            place = router._places[node, destination]
            place.turns = turns
            place.tallies.update({agent: Tally(*tally) for agent, tally in tallies.items()})
        router._diagnosis.restore(saved["diagnosis"])
        if router._detours:
            router._detours.restore(saved["detours"])
        return router

    def save(self, path: str | PathLike[str]) -> None:
        saving.write(path, {"router": self.saved()}, {})

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        values, _ = saving.read(path)
        if "router" not in values:
            raise ExpertError(f"{path} holds no router. Name a file that Router.save or Agent.save wrote.")
        return cls.restored(values["router"])

    def _place(self, node: str, destination: str) -> _Place:
        return self._places[node, destination if self.by_destination else ""]
