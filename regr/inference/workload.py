"""How much work a decoding takes, as a count that is the same on every machine.

Whatever changes a result must not be decided by a clock. So this goes through the decoder's search, and counts the size
of each program that it meets. An *entry* is one mention of an atom in a constraint, and the unit of work is about the
cost of one entry of an implication. The count is only a rough guide to the time.

Compiled circuits are left out, since the decoder chooses between them and the search by timing both.
"""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any

from regr.inference.decoder import Decoder
from regr.inference.optimum import decode
from regr.inference.reading import read_batch
from regr.inference.sheet import Sheet
from regr.inference.solving import TimedSolver
from regr_solvers import Backend, BinaryProgram, LinearRows, Solution
from regr_solvers.arrays import Floats
from regr_solvers.greedy import greedy

_WORK_OF_A_GENERAL_ENTRY = 10  # of a row that is no implication and no group. Most of those reach an LP
_WORK_OF_STARTING_A_MIP = 30_000
_WORK_OF_A_MIP_ENTRY = 1_000


def is_within_workload(decoder: Decoder, arguments: Mapping[str, Any], most_work: float) -> bool:
    """Whether decoding takes no more than so much work. Finding that out takes no more either.

    Args:
        arguments: those of a call of the decoder, by name, with all its four arrays.
    """
    planner = decoder.planner
    context: Any = dict(arguments)
    arrays = {name: context.pop(name) for name in ("scores", "pairs", "pair_scores", "samples")}
    batch = read_batch(planner.columns, **arrays, context=context)
    plan = planner.plan(batch, literal=False)
    solver = _CountingSolver(planner.backend, most_work)
    try:
        for chunk in batch.chunks(plan.grounder):
            with planner.solving(chunk):
                decode(Sheet(plan, chunk), solver, *chunk.blank())
    except _TooMuchWorkError:
        return False
    return True


class _TooMuchWorkError(Exception):
    """Ends a decoding whose count has passed its limit."""


class _CountingSolver(TimedSolver):
    """Counts each program's work before it is done."""

    def __init__(self, backend: Backend, most_work: float) -> None:
        super().__init__(_CountingBackend(backend, self._count))
        self._work_left = most_work

    def solve(self, program: BinaryProgram, known_value: Callable[[], float] | None = None) -> Solution:
        simple_entries = 2 * len(program.tails) + len(program.member)
        self._count(program.size + simple_entries + _WORK_OF_A_GENERAL_ENTRY * len(program.rows.atom))
        return super().solve(program, known_value)

    def _count(self, work: float) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise _TooMuchWorkError


class _CountingBackend:
    """Counts each MIP, and answers it greedily where it can. Even a small one may take hours to solve exactly."""

    def __init__(self, backend: Backend, count: Callable[[float], None]) -> None:
        self._backend = backend
        self._count = count

    def solve(self, scores: Floats, rows: LinearRows, seconds: float) -> Solution:
        self._count(_WORK_OF_STARTING_A_MIP + _WORK_OF_A_MIP_ENTRY * len(rows.atom))
        values = greedy(scores, rows)
        return self._backend.solve(scores, rows, inf) if values is None else Solution(values)
