"""Solving tiny parts by trying every assignment of all of them at once."""

import numpy as np

from regr_solvers.arrays import Bools, run_starts
from regr_solvers.backend import InfeasibleError
from regr_solvers.parts import Parts

LARGEST = 10
_CELLS = 1 << 15  # a table of rows by assignments this small stays in cache
_ASSIGNMENTS = (np.arange(1 << LARGEST) >> np.arange(LARGEST)[:, None] & 1).astype(float)


def enumerate_parts(parts: Parts, values: Bools) -> None:
    """Write each part's optimum into `values`. Among equals, later atoms are false."""
    widest = int(parts.sizes.max())
    if len(parts.rows.bound) << widest > _CELLS and (narrow := parts.sizes < widest - 1).any():
        enumerate_parts(parts.subset(narrow), values)
        parts = parts.subset(~narrow)
    if len(parts.rows.bound) << widest <= _CELLS * 8:
        values[parts.atoms] = _best(parts, widest)
        return
    for some in parts.slices(_CELLS * 4 >> widest):
        values[some.atoms] = _best(some, widest)


def _best(parts: Parts, width: int) -> Bools:
    rows, places = parts.rows, parts.places
    assignments = _ASSIGNMENTS[:width, : 1 << width]
    matrix = np.zeros((len(rows.bound), width))
    matrix[rows.row, places[rows.atom]] = rows.coefficient
    broken = np.logical_or.reduceat(matrix @ assignments > rows.bound[:, None], run_starts(parts.row_part).nonzero()[0])

    # Whole numbers add up exactly, in whatever order the matrix product takes them.
    scores = np.zeros((len(parts.sizes), width))
    scores[parts.part, places] = np.rint(np.ldexp(parts.scores, parts.magnifiers(48)))
    best = np.where(broken, -np.inf, scores @ assignments).argmax(1)
    if np.count_nonzero(broken[np.arange(len(best)), best]):
        raise InfeasibleError
    chosen: Bools = best[parts.part] >> places & 1 == 1
    return chosen
