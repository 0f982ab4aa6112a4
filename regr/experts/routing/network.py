"""A network of services: nodes at which a task changes hands, and arcs on which an agent works on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Self

from regr.errors import DeclarationError, suggestion
from regr.experts.routing.router import FAILURE


@dataclass(frozen=True)
class Arc:
    """An agent's service, which is meant to take a task from `source` to `target`.

    Attributes:
        faults: the probability of each other node at which the task can come out, `FAILURE` among them.
        faults_by_destination: replaces `faults` for tasks with these destinations.
    """

    agent: str
    source: str
    target: str
    faults: Mapping[str, float] = field(default_factory=dict)
    faults_by_destination: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for faults in (self.faults, *self.faults_by_destination.values()):
            if not all(chance >= 0 for chance in faults.values()) or sum(faults.values()) > 1 + 1e-9:
                raise DeclarationError(f"The faults of {self.agent!r} must be probabilities that sum to 1 at most.")

    def faults_for(self, destination: str) -> Mapping[str, float]:
        return self.faults_by_destination.get(destination, self.faults)


class Network:
    """Services without cycles. A task that can get no further has failed.

    Args:
        outcomes: for each destination, the other nodes at which its tasks end, with their utility from 0 to below 1.
        tasks: pairs of a source and a destination. By default, each node that nothing leads to with each destination
            that it can reach.
    """

    def __init__(
        self,
        arcs: Iterable[Arc],
        outcomes: Mapping[str, Mapping[str, float]],
        tasks: Iterable[tuple[str, str]] | None = None,
    ) -> None:
        self.arcs, self.outcomes = list(arcs), outcomes
        self.leaving: defaultdict[str, dict[str, Arc]] = defaultdict(dict)
        following: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for arc in self.arcs:
            if self.leaving[arc.source].setdefault(arc.agent, arc) is not arc:
                raise DeclarationError(f"{arc.agent!r} has two services at {arc.source!r}. Give each its own name.")
            for nodes in ([arc.target], arc.faults, *arc.faults_by_destination.values()):
                following[arc.source] |= dict.fromkeys(nodes)
        try:
            self._backwards = list(TopologicalSorter(following).static_order())
        except CycleError as error:
            raise DeclarationError(f"A task could go round for ever: {' <- '.join(error.args[1])}.") from None
        self.utilities = {destination: self._utilities(destination) for destination in outcomes}
        self.successors = {destination: self._successors(destination) for destination in outcomes}
        if tasks is None:
            entered = {node for nodes in following.values() for node in nodes}
            sources = [node for node in following if node not in entered]
            tasks = [(source, end) for source in sources for end in outcomes if source in self.successors[end]]
        self.tasks = list(tasks)
        if not self.tasks:
            raise DeclarationError("The network has no tasks. Name a destination that some source can reach.")
        for source, destination in self.tasks:
            if source not in self.successors.get(destination, ()):
                raise DeclarationError(f"No services lead from {source!r} to a destination {destination!r}.")

    def with_faults(self, rates: Mapping[str, float], *, silent: bool = False) -> Self:
        """Return the network in which these agents have other fault probabilities.

        An agent's faults keep their proportions. With `silent`, or if it has none, they all lose the task.
        """
        agents = {arc.agent for arc in self.arcs}
        for name in rates.keys() - agents:
            raise DeclarationError(f"The network has no agent {name!r}.{suggestion(name, agents)}")

        def changed(arc: Arc) -> Arc:
            kinds = {FAILURE: 1.0} if silent or not arc.faults else arc.faults
            total = sum(kinds.values())
            faults = {node: rates[arc.agent] * (p / total if total else 1 / len(kinds)) for node, p in kinds.items()}
            return replace(arc, faults=faults, faults_by_destination={})

        return type(self)([changed(arc) if arc.agent in rates else arc for arc in self.arcs], self.outcomes, self.tasks)

    def values(self, destination: str) -> dict[str, dict[str, float]]:
        """Return the expected utility of each choice at each node, when all later choices are the best."""
        worth: defaultdict[str, float] = defaultdict(float, self.utilities[destination])
        values: dict[str, dict[str, float]] = {}
        for node, agents in self.successors[destination].items():
            values[node] = {}
            for agent in agents:
                arc = self.leaving[node][agent]
                changes = (p * (worth[other] - worth[arc.target]) for other, p in arc.faults_for(destination).items())
                values[node][agent] = worth[arc.target] + sum(changes)
            worth[node] = max(values[node].values())
        return values

    def _utilities(self, destination: str) -> dict[str, float]:
        others = self.outcomes[destination]
        for node in (destination, *others):
            if node not in self._backwards:
                raise DeclarationError(f"No service leads to {node!r}.{suggestion(node, self._backwards)}")
        if destination in others or FAILURE in others or not all(0 <= utility < 1 for utility in others.values()):
            raise DeclarationError(
                f"A task for {destination!r} is worth 1 there and 0 if it is lost. List only its other outcomes, each "
                "with a utility from 0 to below 1."
            )
        return {**others, destination: 1.0}

    def _successors(self, destination: str) -> dict[str, list[str]]:
        """Return the agents at each node whose service leads on to an outcome, the last nodes first."""
        ends, successors = self.utilities[destination], dict[str, list[str]]()
        for node in self._backwards:
            agents = [a for a, arc in self.leaving[node].items() if arc.target in ends or arc.target in successors]
            if agents and node not in ends:
                successors[node] = agents
        return successors


def layered_network(size: int = 10) -> Network:
    """Return Roos's network of `size` layers of `size` nodes, as yet without faults.

    The node "3,4" is the fourth of the third layer. It leads to the node in the same row of the next layer and to a
    neighbour, below and above in turn, so that every source reaches every destination. Each arc has its own agent,
    such as "3,4>4,5", whose fault sends the task on through damaged copies of the nodes to an outcome of utility 0.
    """
    if size < 2:
        raise DeclarationError(f"A layered network has a size of 2 or more, not {size!r}.")
    arcs = []
    rows = range(1, size + 1)
    for layer in range(1, size):
        for row in rows:
            for next_row in (row, (row - 1 + (1 if layer % 2 else -1)) % size + 1):
                source, target = f"{layer},{row}", f"{layer + 1},{next_row}"
                arcs.append(Arc(f"{source}>{target}", source, target, {f"{target} damaged": 0.0}))
                if layer > 1:
                    arcs.append(Arc(f"{source}>{target}", f"{source} damaged", f"{target} damaged"))
    return Network(arcs, {f"{size},{row}": {f"{size},{row} damaged": 0.0} for row in rows})
