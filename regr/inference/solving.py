"""One call's use of the solver: its back end, its time limit, and its reports of progress."""

from collections.abc import Callable
from math import inf
from numbers import Real
from time import monotonic
from typing import NamedTuple

from regr.errors import InputError
from regr_solvers import Backend, BinaryProgram, Solution, SolveProgress, solve

SECONDS_BETWEEN_REPORTS = 0.5


class Progress(NamedTuple):
    """How a long decoding stands.

    Args:
        elapsed: the seconds since the call began.
        gap: how much more than the best consistent output so far the optimum may score, in the samples that are being
            solved. It is infinite while there is no such output.
    """

    elapsed: float
    gap: float


class TimedSolver:
    """Solves the programs of one call, which share one deadline.

    Args:
        backend: the solver for the parts that need a MIP.
        time_limit: seconds from now, if there is a limit.
        progress: a function to tell how a long solve stands.

    Attributes:
        deadline: the `time.monotonic` after which answers need not be optimal.
        watch: a function that is called now and then in a long solve, and may stop it by raising.
    """

    def __init__(
        self, backend: Backend, time_limit: float | None = None, progress: Callable[[Progress], None] | None = None
    ) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise InputError(f"time_limit is a number of seconds, not {time_limit!r}.")
        if progress is not None and not callable(progress):
            raise InputError(f"progress is a function of one argument, such as print, not {progress!r}.")
        self.backend = backend
        self.time_limit = inf if time_limit is None else time_limit
        self._progress = progress
        self.watch: Callable[[], None] | None = None
        self._started = monotonic()
        self._last_report = self._started
        self.deadline = self._started + self.time_limit

    @property
    def is_out_of_time(self) -> bool:
        return monotonic() > self.deadline

    def solve(self, program: BinaryProgram, known_value: Callable[[], float] | None = None) -> Solution:
        """Return an optimum, or the best assignment that was found in time.

        Args:
            program: what to solve.
            known_value: gives the score of a consistent output, if the program lacks some constraints. The solver's
                own assignments may then be inconsistent, so the gap is measured from this.
        """
        return solve(program, self.backend, self.deadline, self.listener(known_value))

    def listener(self, known_value: Callable[[], float] | None = None) -> Callable[[SolveProgress], None] | None:
        """Return what passes a solver's progress on to the caller, if the caller asked for it."""
        if self._progress is None and self.watch is None:
            return None

        def listen(state: SolveProgress) -> None:
            if self.watch is not None:
                self.watch()
            if known_value is None or state.gap == inf:
                self.report(lambda: state.gap)
            else:
                self.report(lambda: state.best + state.gap - known_value())

        return listen

    def report(self, gap: Callable[[], float]) -> None:
        """Tell the caller how things stand, if it is time to. Only then is the gap worked out."""
        if self._progress is None or monotonic() - self._last_report < SECONDS_BETWEEN_REPORTS:
            return
        current_gap = max(gap(), 0.0)
        self._last_report = monotonic()
        self._progress(Progress(self._last_report - self._started, current_gap))
