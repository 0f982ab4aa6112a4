"""The least-squares projection of probabilities onto any linear constraints over 0-1 atoms.

Only the atoms that have an estimate count in the distance. The atoms fall into connected *parts*, each projected alone.

- A small part is projected onto the mixtures of its consistent assignments, which are exactly the coherent points.
- In a large one, deciding coherence is NP-hard. It is projected onto the points at which each constraint holds on
  average (halfspaces.py). For a tree with exclusive siblings, those are the same.

A point is *coherent* if some distribution over the consistent assignments has those probabilities. A row bounds a sum
of *entries* from above, each a coefficient times an atom, and `rows.total` adds up over each row.
"""

from functools import cache

import numpy as np

from regr_solvers.arrays import Bools, Floats, Ints, marks
from regr_solvers.coherence.halfspaces import RowArrays, project_onto_rows
from regr_solvers.program import LinearRows

MOST_LISTED_ATOMS = 12  # in a part whose assignments are all listed
ROUNDING = 1e-9  # a smaller move is no move


class Projection:
    """Finds the nearest coherent points under some constraints. What depends on those alone is worked out once.

    Args:
        rows: the constraints, without fixed atoms.
        is_estimated: which atoms count in the distance, [atoms].
    """

    def __init__(self, rows: LinearRows, is_estimated: Bools) -> None:
        size = len(is_estimated)
        part_of_atom = rows.components(size)
        part_of_row = part_of_atom[rows.atom[rows.starts()[:-1]]]
        # A part with nothing but implications is coherent already.
        is_open = marks(part_of_row[~_is_implication(rows)], size)
        parts = is_open.nonzero()[0]

        # Renumber the atoms and the rows, so that those of each part are adjacent.
        atoms = is_open[part_of_atom].nonzero()[0]
        self._atoms = atoms[part_of_atom[atoms].argsort(kind="stable")]
        self._is_estimated = is_estimated[self._atoms]
        position = np.zeros(size, np.int64)
        position[self._atoms] = np.arange(len(self._atoms))
        rows = rows.subset(is_open[part_of_row])
        part_of_row = part_of_row[is_open[part_of_row]]
        row_order = part_of_row.argsort(kind="stable")
        rows = LinearRows.merged(
            row_order.argsort()[rows.row], position[rows.atom], rows.coefficient, rows.bound[row_order]
        )
        self._matrix: RowArrays = (rows.starts(), rows.atom, rows.coefficient, rows.bound)

        limits = np.append(parts, size)
        self._atom_starts = part_of_atom[self._atoms].searchsorted(limits)  # [parts + 1]
        self._row_starts = part_of_row[row_order].searchsorted(limits)
        is_listed = self._is_listed(rows)
        self._large_parts = (~is_listed).nonzero()[0]
        self._listed_parts = self._with_corners(rows, is_listed.nonzero()[0])

    def __call__(self, values: Floats) -> Floats:
        """Return the nearest coherent point to each case, [cases, atoms].

        Args:
            values: probabilities that obey those rows which are implications, [cases, atoms].
        """
        given = values.take(self._atoms, axis=1)
        moved = given.copy()
        for case in moved:
            project_onto_rows(
                self._matrix, self._large_parts, self._atom_starts, self._row_starts, self._is_estimated, case
            )
            for atoms, corners in self._listed_parts:
                case[atoms] = _nearest_mixture(corners, case[atoms], self._is_estimated[atoms])
        projected = values.copy()
        projected[:, self._atoms] = np.where(np.abs(moved - given) > ROUNDING, moved, given)
        return projected

    def _is_listed(self, rows: LinearRows) -> Bools:
        """Mark the parts that are projected onto the mixtures of their assignments."""
        # One row with coefficients of 1 and -1 has only whole corners, so listing its assignments would add nothing.
        weighted_rows_before = np.append(0, (rows.total(np.abs(rows.coefficient) != 1) > 0).cumsum())
        is_one_plain_row = (np.diff(self._row_starts) == 1) & (np.diff(weighted_rows_before[self._row_starts]) == 0)
        is_listed: Bools = (np.diff(self._atom_starts) <= MOST_LISTED_ATOMS) & ~is_one_plain_row
        return is_listed

    def _with_corners(self, rows: LinearRows, parts: Ints) -> list[tuple[slice, Floats]]:
        """Return the atoms of each of some parts, and its consistent assignments."""
        entry_starts = self._matrix[0]
        # Parts with the same rows, such as those of two samples, share one list of assignments.
        corners_by_shape: dict[bytes, Floats] = {}
        listed = []
        for part in parts.tolist():
            atoms = slice(self._atom_starts[part], self._atom_starts[part + 1])
            own_rows = slice(self._row_starts[part], self._row_starts[part + 1])
            entries = slice(entry_starts[own_rows.start], entry_starts[own_rows.stop])
            table = np.zeros((own_rows.stop - own_rows.start, atoms.stop - atoms.start + 1))  # the bounds come last
            table[rows.row[entries] - own_rows.start, rows.atom[entries] - atoms.start] = rows.coefficient[entries]
            table[:, -1] = rows.bound[own_rows]
            shape = bytes([table.shape[1]]) + table.tobytes()
            if shape not in corners_by_shape:
                corners_by_shape[shape] = _consistent_assignments(table[:, :-1], table[:, -1])
            listed.append((atoms, corners_by_shape[shape]))
        return listed


def without_fixed_atoms(rows: LinearRows, values: Floats, is_fixed: Bools) -> LinearRows:
    """Move the fixed atoms into the bounds, and drop the rows that can then no longer fail."""
    is_constant = is_fixed[rows.atom]
    bound = rows.bound - rows.total(rows.coefficient * values[rows.atom] * is_constant)
    rows = LinearRows(rows.row[~is_constant], rows.atom[~is_constant], rows.coefficient[~is_constant], bound)
    return rows.subset(rows.total(np.maximum(rows.coefficient, 0)) > bound)


def _is_implication(rows: LinearRows) -> Bools:
    """Mark the rows of the form `tail - head <= 0`."""
    has_one_tail = rows.total(rows.coefficient == 1) == 1
    has_one_head = rows.total(rows.coefficient == -1) == 1
    is_implication: Bools = has_one_tail & has_one_head & (np.diff(rows.starts()) == 2) & (rows.bound == 0)
    return is_implication


def _consistent_assignments(coefficients: Floats, bound: Floats) -> Floats:
    """Return the assignments that satisfy dense rows, [atoms, assignments]."""
    assignments = _all_assignments(coefficients.shape[1])
    is_consistent = (coefficients @ assignments <= bound[:, None]).all(axis=0)
    return assignments[:, is_consistent]


@cache
def _all_assignments(size: int) -> Floats:
    """Return every assignment of `size` atoms, [atoms, 2 ** size]."""
    bits = (np.arange(1 << size) >> np.arange(size)[:, None]) & 1
    return bits.astype(np.float64)


def _nearest_mixture(corners: Floats, values: Floats, is_estimated: Bools) -> Floats:
    """Return the mixture of the corners, [atoms, corners], that is nearest to the values of the estimated atoms.

    Seen from the values, it is the shortest vector in the corners' hull. Least squares over weights that are not
    negative, with one more equation that asks them to sum to 1, finds that up to scale (Lawson and Hanson, chapter 23).
    """
    from scipy.optimize import nnls  # slow to import, and a plain hierarchy never needs it

    # An atom without an estimate has a faint pull to its value, which only decides between equally near mixtures.
    pull = np.where(is_estimated, 1.0, 1e-5)
    system = np.ones((len(values) + 1, corners.shape[1]))
    system[:-1] = (corners - values[:, None]) * pull[:, None]
    target = np.zeros(len(system))
    target[-1] = 1
    weights, _ = nnls(system, target)
    mixture: Floats = np.minimum(corners @ weights / weights.sum(), 1.0)
    return mixture
