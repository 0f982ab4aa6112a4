"""Stage 3: all parts as one LP, and only the fractional ones as MIPs."""

from time import monotonic

import numpy as np

from regr_solvers.arrays import Bools, Floats, totals
from regr_solvers.backend import Backend, OutOfTimeError, Solution, SolverError
from regr_solvers.highs import relax
from regr_solvers.parts import Parts
from regr_solvers.repair import repaired

# Each part is scaled so that its largest score is about a million, where solvers' absolute tolerances are negligible.
BITS = 20
# On that scale, what an atom pays to break ties, and the least dual that proves an LP optimum to be the only one.
NUDGE = 1e-4
DUAL = 1e-6
LP_ATOMS = 2000  # the simplex method slows down, atom for atom, on larger programs


def solve_parts(parts: Parts, values: Bools, backend: Backend, deadline: float) -> float:
    """Write each part's best assignment into `values`, and return the sum of the gaps."""
    unsolved: list[tuple[Parts, Floats | None]] = []
    for some in parts.slices(LP_ATOMS):
        unsolved += _relax_parts(some, values, deadline)
    gap = 0.0
    for done, (part, relaxed) in enumerate(sorted(unsolved, key=lambda entry: len(entry[0].atoms))):
        seconds = (deadline - monotonic()) / (len(unsolved) - done)
        values[part.atoms], part_gap = solve_part(part, backend, seconds, relaxed)
        gap += part_gap
    return gap


def _relax_parts(parts: Parts, values: Bools, deadline: float) -> list[tuple[Parts, Floats | None]]:
    """Write the parts whose LP optimum is whole into `values`, and return the others with that optimum."""
    count = len(parts.sizes)
    # Nudges that depend only on the place in the part make the optimum unique, and so the same in any batch.
    nudges = NUDGE * (1 + np.sqrt(np.pi + parts.places) * 1e3 % 1)
    try:
        seconds = _left(deadline - monotonic())
        relaxed, duals, row_duals = relax(np.ldexp(parts.scores, parts.magnifiers(BITS)) - nudges, parts.rows, seconds)
    except (OutOfTimeError, SolverError):  # unscaled, the simplex method can stall, and it is only a shortcut
        return [(part, None) for part in parts.slices(1)]
    values[parts.atoms] = rounded = relaxed > 0.5
    fractional = totals(parts.part, np.abs(relaxed - rounded) > 1e-9, count) > 0
    binding = totals(parts.part, np.abs(duals) > DUAL, count) + totals(parts.row_part, np.abs(row_duals) > DUAL, count)
    tied = (binding < parts.sizes) & (count > 1)

    unsolved: list[tuple[Parts, Floats | None]] = []
    if tied.any():
        for part in parts.subset(tied).slices(1):
            unsolved += _relax_parts(part, values, deadline)
    if (hard := fractional & ~tied).any():
        optima = np.split(relaxed[hard[parts.part]], parts.sizes[hard].cumsum()[:-1])
        unsolved += zip(parts.subset(hard).slices(1), optima, strict=True)
    return unsolved


def solve_part(part: Parts, backend: Backend, seconds: float, relaxed: Floats | None = None) -> Solution:
    """Solve one part as a MIP. Where time runs out, a repaired guess competes with what the solver has found."""
    scores, rows = part.scores, part.rows
    magnifier = int(part.magnifiers(BITS)[0])
    guess = scores > 0 if relaxed is None else relaxed
    bound, answers = float(scores @ guess), []
    try:
        values, gap = backend.solve(np.where(scores == 0, -NUDGE, np.ldexp(scores, magnifier)), rows, _left(seconds))
        if gap == 0:
            return Solution(values)
        bound = min(bound, scores[values].sum() + np.ldexp(gap, -magnifier))
        answers.append(values)
    except OutOfTimeError:
        pass
    if (mended := repaired(scores, rows, guess)) is not None:
        answers.append(mended)
    if not answers:
        raise OutOfTimeError
    best = max(answers, key=lambda values: scores[values].sum())
    return Solution(best, max(bound - scores[best].sum(), 0.0))


def _left(seconds: float) -> float:
    if seconds <= 0:
        raise OutOfTimeError
    return seconds
