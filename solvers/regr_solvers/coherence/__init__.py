"""The nearest coherent probabilities to some estimates. Importing this loads numba.

Probabilities are *coherent* if some distribution over the consistent assignments has them as its marginals. Estimates
are made so in two steps, and neither moves what is coherent already.

1. Implications are reconciled in a few sweeps, however many there are (order.py).
2. Where there are other constraints, the result is projected onto them by least squares (projection.py).

An *estimate* is a number from 0 to 1. NaN stands for an atom that nobody estimates, and an infinity fixes its atom.
"""

import numpy as np

from regr_solvers.arrays import Floats, marks
from regr_solvers.coherence.order import ImplicationOrder
from regr_solvers.coherence.projection import Projection, without_fixed_atoms
from regr_solvers.program import BinaryProgram

__all__ = ["ImplicationOrder", "RepeatedProgram", "nearest_coherent"]


def nearest_coherent(program: BinaryProgram, estimates: Floats) -> Floats:
    """Return coherent probabilities, [atoms]. An atom without an estimate gets what the others force on it.

    Args:
        program: the constraints, which some assignment must satisfy. Its scores are not read.
        estimates: [atoms].
    """
    order = ImplicationOrder(program.tails, program.heads, len(estimates))
    estimates = order.with_consequences(estimates)
    estimates = order.with_consequences(_with_rivals_false(program, estimates))
    probabilities: Floats = order.reconcile(estimates[None])
    if len(program.group) or len(program.rows.bound):
        rows = program.with_scores(estimates).tightened()
        rows = without_fixed_atoms(rows, probabilities[0], np.isinf(estimates))
        probabilities = _projected(order, Projection(rows, np.isfinite(estimates)), estimates[None], probabilities)
    nearest: Floats = probabilities[0]
    return nearest


class RepeatedProgram:
    """Does as `nearest_coherent` for many cases that have one program, the same atoms with estimates, and none fixed.

    Args:
        program: the constraints of one case.
        size: how many atoms it has.
        width: how many of them have estimates. Those come first.
    """

    def __init__(self, program: BinaryProgram, size: int, width: int) -> None:
        self._size = size
        self._order = ImplicationOrder(program.tails, program.heads, size)
        rows = program.with_scores(np.zeros(size)).tightened()
        rows = without_fixed_atoms(rows, np.zeros(size), np.zeros(size, bool))
        self._projection = Projection(rows, np.arange(size) < width)

    def nearest_coherent(self, estimates: Floats) -> Floats:
        """Return coherent probabilities, of the same shape.

        Args:
            estimates: [cases, width].
        """
        cases, width = estimates.shape
        padded = np.full((cases, self._size), np.nan)
        padded[:, :width] = estimates
        return _projected(self._order, self._projection, padded, self._order.reconcile(padded))[:, :width]


def _projected(order: ImplicationOrder, projection: Projection, estimates: Floats, reconciled: Floats) -> Floats:
    """Return the reconciled estimates, projected onto all the constraints. Each is [cases, atoms]."""
    is_estimated = np.isfinite(estimates)
    projected = projection(reconciled)
    if np.isnan(estimates).any() and (projected < reconciled)[is_estimated].any():
        # An atom without an estimate was raised by estimates that have since fallen. It starts again from those.
        restart = order.reconcile(np.where(is_estimated, order.lowered(projected), estimates))
        projected = projection(restart)
    # The projection is right to within rounding. No atom may end even that little above one that it implies.
    return order.lowered(projected)


def _with_rivals_false(program: BinaryProgram, estimates: Floats) -> Floats:
    """Fix the other members of each group that has a true one, so that their estimates raise nothing.

    At most one `member` of each `group` may hold.
    """
    is_true = estimates[program.member] == np.inf
    is_taken = marks(program.group[is_true], program.group_count)
    is_rival = marks(program.member[is_taken[program.group] & ~is_true], len(estimates))
    return np.where(is_rival, -np.inf, estimates)
