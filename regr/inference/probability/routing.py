"""Decoding by circuits, where that is faster than searching.

Searching settles confident scores in microseconds, but needs an LP for uncertain ones. A circuit takes the same time
for any scores, once it is compiled. Which is faster depends on the constraints, the scores and how often shapes
recur, so it is measured. Both give the same output: a sample with a tie is left to the search, unless the caller
always wants circuits first.

To *search* is to ground a batch and solve it. A *circuit* is compiled once for each *shape*, that is, for all the
samples that differ only in their scores. `plan.circuits` keeps the compiled shapes, and the router. The router's
*credit* is the seconds that it may still spend on compiling.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf
from time import perf_counter
from typing import TypeAlias

import numpy as np

from regr.inference.batch import ScoreBatch
from regr.inference.plan import GroundingPlan
from regr.inference.probability.layout import FlatLayout
from regr.inference.solving import TimedSolver
from regr_solvers.arrays import Bools

# Writes a batch's best output into tables that are all false, and returns the gap.
Search: TypeAlias = Callable[[ScoreBatch, Bools, Bools], float]

LOADING_SECONDS = 1.0  # what loading numba takes. It is not loaded before slow searches have taken as long
PATIENCE_SECONDS = 3.0  # after which one search is given up for circuits
SLOW_SECONDS_A_CELL = 1e-7
SLOW_SECONDS_A_CALL = 5e-4
COMPILING_SHARE = 0.25  # of the time spent on searching, which may go into shapes that never come again
TRIAL_SHARE = 0.05  # of the time, which goes into trying the slower way again
MOST_CELLS = 1 << 15  # of a sample that is compiled for the sake of decoding
MOST_PAIRS = 1 << 9


class SlowSearchError(Exception):
    """Stops a search that is taking too long."""


class _Timings:
    """How one way has fared on batches of about one size.

    Attributes:
        seconds: for the last batch, or None before the first.
        seconds_a_cell: the better of the last two, since other work on the machine can only slow one down.
        idle_seconds: how long the other way has run since.
        runs: how many batches it has had.
    """

    def __init__(self) -> None:
        self.seconds: float | None = None
        self.seconds_a_cell = inf
        self.idle_seconds = 0.0
        self.runs = 0
        self._last_seconds_a_cell = inf

    def note(self, seconds: float, cells: int) -> None:
        self.seconds = seconds
        self.seconds_a_cell = min(seconds / cells, self._last_seconds_a_cell)
        self._last_seconds_a_cell = seconds / cells
        self.idle_seconds = 0.0
        self.runs += 1

    @property
    def is_due(self) -> bool:
        """Whether trying it again would take only a small share of the time."""
        return self.idle_seconds * TRIAL_SHARE > (self.seconds or LOADING_SECONDS * TRIAL_SHARE)


class DecodingRouter:
    """Chooses between searching and circuits for the batches of one plan."""

    def __init__(self, plan: GroundingPlan) -> None:
        self._plan = plan
        self._timings: dict[int, tuple[_Timings, _Timings]] = {}
        self._slow_seconds = 0.0
        self._compiling_credit = 0.0
        self._has_intractable_shape = False

    def decode(
        self,
        batch: ScoreBatch,
        search: Search,
        solver: TimedSolver,
        labels: Bools,
        pair_labels: Bools,
        *,
        circuits_first: bool = False,
    ) -> float:
        """Write the best output into tables that are all false, and return the gap."""
        minds_ties = not circuits_first  # where no timing chooses the way, a circuit may settle ties in its own
        cells = max(batch.scores.size + batch.pair_scores.size, 1)
        size_class = cells.bit_length() // 2  # batches within a factor of 4 are compared
        if size_class not in self._timings:
            self._timings[size_class] = (_Timings(), _Timings())
        searching, circuits = self._timings[size_class]

        # Loading and compiling cannot be cut short, so they have no place under a time limit.
        has_time = solver.deadline == inf
        is_available = "shapes" in self._plan.circuits or (self._slow_seconds > LOADING_SECONDS and has_time)
        if not circuits_first and not (is_available and _favours_circuits(searching, circuits)):
            started = perf_counter()
            gap = self._search_patiently(batch, search, solver, labels, pair_labels)
            seconds = perf_counter() - started
            searching.note(seconds, cells)
            circuits.idle_seconds += seconds
            self._compiling_credit += COMPILING_SHARE * seconds
            if seconds > SLOW_SECONDS_A_CALL + SLOW_SECONDS_A_CELL * cells:
                self._slow_seconds += seconds
            if gap is not None:
                return gap
            circuits_first = True

        allowance = inf if circuits_first else self._compiling_credit
        started = perf_counter()
        left_over, compiling_seconds = self._decode_by_circuits(
            batch, labels, pair_labels, allowance, has_time, minds_ties
        )
        searching_started = perf_counter()
        gap = 0.0 if left_over is None else _search_part(left_over, batch, search, labels, pair_labels)
        seconds = perf_counter() - started - compiling_seconds
        circuits.note(seconds, cells)
        searching.idle_seconds += seconds

        # What is still searched, and what circuits save, may go into more of them.
        saved = 0.0 if searching.seconds is None else max(searching.seconds_a_cell * cells - seconds, 0)
        self._compiling_credit += COMPILING_SHARE * (perf_counter() - searching_started + saved) - compiling_seconds
        return gap

    def _search_patiently(
        self, batch: ScoreBatch, search: Search, solver: TimedSolver, labels: Bools, pair_labels: Bools
    ) -> float | None:
        """Search, and return the gap. Give up with None if that drags on, and circuits are likely to do better."""
        # Rules over three rows hardly ever have a small circuit.
        if solver.deadline < inf or self._plan.grounder.chains or self._has_intractable_shape:
            return search(batch, labels, pair_labels)
        with suppress(SlowSearchError), giving_up(solver, batch, PATIENCE_SECONDS):
            return search(batch, labels, pair_labels)
        return None

    def _decode_by_circuits(
        self, batch: ScoreBatch, labels: Bools, pair_labels: Bools, allowance: float, has_time: bool, minds_ties: bool
    ) -> tuple[Bools | None, float]:
        """Decode the samples that have circuits. Return the rows of the others, if any, and the time to compile.

        Args:
            allowance: the seconds after which no further shape is compiled.
            minds_ties: count a sample with several best outputs among the others.
        """
        from regr.inference.probability.distribution import Distribution  # it loads numba

        first_asked: float | None = None

        def may_compile(cells: int, pairs: int) -> bool:
            nonlocal first_asked
            if first_asked is None:
                first_asked = perf_counter()
            return has_time and is_small(cells, pairs) and perf_counter() - first_asked <= allowance

        distribution = Distribution(self._plan, batch, may_compile=may_compile)
        compiling_seconds = 0.0 if first_asked is None else perf_counter() - first_asked
        if distribution.left_out and allowance == inf:
            self._has_intractable_shape = True
        # One output, and -1 asks for the best. A sample is unclear if it has no output, or a tie that matters.
        outputs, is_unclear = distribution.pick(1, -1, minds_ties=minds_ties)
        is_unclear[distribution.left_out] = True
        labels[:], pair_labels[:] = distribution.layout.tables(outputs[0])
        if not np.count_nonzero(is_unclear):
            return None, compiling_seconds
        return is_unclear[distribution.layout.sample_of_row], compiling_seconds


@contextmanager
def giving_up(solver: TimedSolver, batch: ScoreBatch, seconds: float) -> Iterator[None]:
    """Stop the solver with SlowSearchError after some seconds, if all the samples are small enough to compile."""
    given_up_at = perf_counter() + seconds

    def watch() -> None:
        if perf_counter() < given_up_at:
            return
        solver.watch = None
        layout = FlatLayout(batch, 0)
        if all(is_small(*layout.size_of(sample)) for sample in range(layout.samples)):
            raise SlowSearchError

    solver.watch = watch
    try:
        yield
    finally:
        solver.watch = None


def is_small(cells: int, pairs: int) -> bool:
    """Whether a sample is worth compiling for the sake of one best output."""
    return cells <= MOST_CELLS and pairs <= MOST_PAIRS


def router_of(plan: GroundingPlan) -> DecodingRouter:
    """Return the plan's router, which is made on first use."""
    if "router" not in plan.circuits:
        plan.circuits["router"] = DecodingRouter(plan)
    router: DecodingRouter = plan.circuits["router"]
    return router


def _favours_circuits(searching: _Timings, circuits: _Timings) -> bool:
    """Take circuits until they have had two runs, and then the faster way, unless the slower is due for a trial."""
    if circuits.runs < 2:  # the first run may include the seconds that numba takes to load or compile its loops
        return True
    if circuits.seconds_a_cell < searching.seconds_a_cell:
        return not searching.is_due
    return circuits.is_due


def _search_part(rows: Bools, batch: ScoreBatch, search: Search, labels: Bools, pair_labels: Bools) -> float:
    """Search the samples with these rows, and put their output in place of what the tables have for them."""
    part = batch.only(rows)
    part_labels, part_pair_labels = part.blank()
    gap = search(part, part_labels, part_pair_labels)
    labels[rows] = part_labels
    pair_labels[rows[batch.pairs[:, 0]]] = part_pair_labels
    return gap
