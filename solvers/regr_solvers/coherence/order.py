"""Making estimates obey implications: no atom may be likelier than one that it implies.

For each atom, take the highest estimate among itself and all that imply it, and the lowest among itself and all that
it implies. Either choice obeys the implications, and so does any fixed mix of the two. The mix is nearest in this
sense: if one step down counts as much as nine steps up, no other answer has a smaller largest move. An atom that is in
no conflict has one number for both, and stays.

Moving down costs more because a specific class that is likely is good evidence for the general one, while a general
class, with its varied members, is the harder to recognise. docs/coherence.md has the measurements.

An *estimate* is a number from 0 to 1. NaN stands for an atom that nobody estimates, and an infinity fixes its atom.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr_solvers.arrays import Floats, Ints, cycles
from regr_solvers.kernels import kernel

DOWNWARD_SHARE = 0.1  # of a conflict between two atoms, the share by which the implying one gives way


class ImplicationOrder:
    """Implications, sorted so that one sweep carries a value from any atom to all that it implies.

    Atoms that imply each other have one probability, so they are merged into one *node*.

    Args:
        tails: the atom that implies, in each implication.
        heads: the atom that is implied.
        size: how many atoms there are.
    """

    def __init__(self, tails: Ints, heads: Ints, size: int) -> None:
        self._node_count, self._node = cycles(tails, heads, size)
        tails = self._node[tails]
        heads = self._node[heads]
        joins_nodes = tails != heads
        self._tails, self._heads = _sorted_upward(tails[joins_nodes], heads[joins_nodes], self._node_count)

    def reconcile(self, estimates: NDArray[Any]) -> NDArray[Any]:
        """Return probabilities that obey the implications, of the same shape and type.

        Args:
            estimates: separate cases, [cases, atoms]. Those with infinities must come from `with_consequences`.
                Columns that are missing at the end are atoms without an estimate.
        """
        probabilities = np.empty(estimates.shape, estimates.dtype)
        _reconcile(estimates, self._node, self._node_count, self._tails, self._heads, probabilities)
        return probabilities

    def with_consequences(self, estimates: Floats) -> Floats:
        """Return the estimates with all atoms fixed that the fixed ones decide, since their estimates are then void.

        Args:
            estimates: [atoms].
        """
        if not np.isinf(estimates).any():
            return estimates
        is_true = self._raised(np.where(estimates == np.inf, 1.0, 0.0)) == 1
        is_false = self.lowered(np.where(estimates == -np.inf, 0.0, 1.0)[None])[0] == 0
        return np.select([is_true, is_false], [np.inf, -np.inf], estimates)

    def lowered(self, values: Floats) -> Floats:
        """Return the lowest value among each atom and all that it implies.

        Args:
            values: separate cases, [cases, atoms].
        """
        return _lowered(values, self._node, self._node_count, self._tails, self._heads)

    def _raised(self, values: Floats) -> Floats:
        """Return the highest value among each atom and all that imply it, [atoms]."""
        highest = np.full(self._node_count, -np.inf)
        np.maximum.at(highest, self._node, values)
        _sweep_up(highest, self._tails, self._heads)
        return highest[self._node]


@kernel()
def _reconcile(estimates: Floats, node: Ints, node_count: int, tails: Ints, heads: Ints, probabilities: Floats) -> None:
    """Write each case's mix into `probabilities`, [cases, atoms]. `node` is each atom's, and the edges are sorted."""
    cases, width = estimates.shape
    for case in range(cases):
        highest = np.zeros(node_count)
        lowest = np.ones(node_count)
        for atom in range(width):
            estimate = estimates[case, atom]
            if not np.isnan(estimate):
                bounded = min(max(estimate, 0.0), 1.0)
                highest[node[atom]] = max(highest[node[atom]], bounded)
                lowest[node[atom]] = min(lowest[node[atom]], bounded)
        _sweep_up(highest, tails, heads)
        _sweep_down(lowest, tails, heads)

        mixed = np.zeros(node_count)
        for atom in range(width):
            if not np.isnan(estimates[case, atom]):
                own = node[atom]
                mixed[own] = highest[own] - DOWNWARD_SHARE * (highest[own] - lowest[own])
        # This gives each node without an estimate the least that it can have.
        _sweep_up(mixed, tails, heads)
        for atom in range(width):
            probabilities[case, atom] = mixed[node[atom]]


@kernel()
def _lowered(values: Floats, node: Ints, node_count: int, tails: Ints, heads: Ints) -> Floats:
    """Return, for each case, the lowest value among each atom and all that it implies, [cases, atoms]."""
    cases, width = values.shape
    lowered = np.empty((cases, width))
    for case in range(cases):
        lowest = np.full(node_count, np.inf)
        for atom in range(width):
            lowest[node[atom]] = min(lowest[node[atom]], values[case, atom])
        _sweep_down(lowest, tails, heads)
        for atom in range(width):
            lowered[case, atom] = lowest[node[atom]]
    return lowered


@kernel()
def _sweep_up(values: Floats, tails: Ints, heads: Ints) -> None:
    """Raise each node, in place, to the highest value among those that imply it."""
    for edge in range(len(tails)):
        values[heads[edge]] = max(values[heads[edge]], values[tails[edge]])


@kernel()
def _sweep_down(values: Floats, tails: Ints, heads: Ints) -> None:
    """Lower each node, in place, to the lowest value among those that it implies."""
    for edge in range(len(tails) - 1, -1, -1):
        values[tails[edge]] = min(values[tails[edge]], values[heads[edge]])


@kernel()
def _sorted_upward(tails: Ints, heads: Ints, size: int) -> tuple[Ints, Ints]:
    """Sort the edges of an acyclic graph so that all those into a node come before any out of it (Kahn's method)."""
    waiting = np.zeros(size, np.int64)  # the edges into each node that are not yet placed
    first_edge = np.full(size, -1)  # with `next_edge`, a linked list of the edges out of each node
    next_edge = np.empty(len(tails), np.int64)
    for edge in range(len(tails)):
        waiting[heads[edge]] += 1
        next_edge[edge] = first_edge[tails[edge]]
        first_edge[tails[edge]] = edge

    order = np.empty(len(tails), np.int64)
    placed = 0
    ready = [node for node in range(size) if waiting[node] == 0]
    while ready:
        edge = first_edge[ready.pop()]
        while edge >= 0:
            order[placed] = edge
            placed += 1
            waiting[heads[edge]] -= 1
            if waiting[heads[edge]] == 0:
                ready.append(heads[edge])
            edge = next_edge[edge]
    return tails[order], heads[order]
