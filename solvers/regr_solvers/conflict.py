"""Why a program is infeasible, and how near it comes to being feasible."""

import numpy as np

from regr_solvers.arrays import Bools, Floats, Ints
from regr_solvers.backend import Backend, InfeasibleError
from regr_solvers.program import Program, Rows
from regr_solvers.stages import solve


def minimal_conflict(size: int, rows: Rows, owner: Ints, backend: Backend) -> list[int]:
    """Return owners whose rows are infeasible together, and feasible without any one of them.

    This is QuickXplain (Junker 2004). All the rows together must be infeasible.
    """

    def feasible(owners: list[int]) -> bool:
        try:
            solve(Program(np.zeros(size), rows=rows.subset(np.isin(owner, owners))), backend)
        except InfeasibleError:
            return False
        return True

    def needed(kept: list[int], doubted: list[int], *, grown: bool) -> list[int]:
        if grown and not feasible(kept):
            return []
        if len(doubted) == 1:
            return doubted
        first, second = doubted[: len(doubted) // 2], doubted[len(doubted) // 2 :]
        second = needed(kept + first, second, grown=True)
        return needed(kept + second, first, grown=bool(second)) + second

    return needed([], np.unique(owner).tolist(), grown=False)


def fewest_violations(scores: Floats, rows: Rows, backend: Backend) -> Bools:
    """Return an assignment that keeps to the infinite scores and breaks as few rows as it can."""
    count = len(rows.bound)
    excess = np.maximum(rows.total(np.maximum(rows.coefficient, 0)) - rows.bound, 0)
    excused = Rows.merged(
        np.concatenate((rows.row, np.arange(count))),
        np.concatenate((rows.atom, len(scores) + np.arange(count))),
        np.concatenate((rows.coefficient, -excess)),
        rows.bound,
    )
    costs = np.concatenate((np.where(np.isinf(scores), scores, 0.0), np.full(count, -1.0)))
    return solve(Program(costs, rows=excused), backend).values[: len(scores)]
