"""Running tasks through a network."""

from collections.abc import Iterator
from random import Random

from regr.experts.routing.network import Network
from regr.experts.routing.router import FAILURE, Router, Task


def simulate(network: Network, router: Router, tasks: int, *, seed: int = 0) -> Iterator[Task]:
    """Yield tasks, drawn evenly from the network's, each once it has ended and the router has had its feedback.

    A seed gives the same sources and destinations under any router and any faults.
    """
    arrivals, luck = Random(f"tasks {seed}"), Random(f"faults {seed}")
    for _ in range(tasks):
        node, destination = arrivals.choice(network.tasks)
        task, successors, utilities = Task(destination), network.successors[destination], network.utilities[destination]
        while node in successors:
            arc = network.leaving[node][router.pass_on(task, node, successors[node])]
            node, draw = arc.target, luck.random()
            for other, chance in arc.faults_for(destination).items():
                draw -= chance
                if draw < 0:
                    node = other
                    break
        router.feedback(task, utilities.get(node, 0.0), node if node in utilities else FAILURE)
        yield task
