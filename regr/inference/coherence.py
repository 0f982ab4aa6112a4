"""The nearest coherent probabilities of a batch whose scores are estimates (see score_kinds.py).

Such a batch holds probabilities where others hold log-odds. An infinity still fixes its atom, and `NO_ESTIMATE` marks a
cell that nobody estimates. So the atoms to ground from are, as ever, those above 0: the others can stay at 0 unless a
constraint calls for them. The method is in `regr_solvers.coherence`.

Probabilities are *coherent* if some distribution over the consistent outputs has them. A *sheet* is a batch seen as
atoms, and its *seeds* are those above 0 or stated true. A *chunk* is some of a batch's samples, and its `row_numbers`
and `pair_numbers` lead back to the batch.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.errors import InputError
from regr.inference.batch import ScoreBatch
from regr.inference.plan import GroundingPlan
from regr.inference.planner import Planner
from regr.inference.reading import Array
from regr.inference.sheet import Sheet
from regr.logic.grounding.grounder import Ground
from regr.logic.grounding.implications import ImplicationRule
from regr.logic.relevance import predicates_of
from regr_solvers import Backend, BinaryProgram, solve
from regr_solvers.arrays import Floats

NO_ESTIMATE = -1.0
_CELLS_AT_ONCE = 1 << 16  # few enough to stay in the processor's cache


@dataclass(frozen=True)
class CoherentProbabilities:
    """Probabilities that agree with the constraints.

    Args:
        probabilities: [rows, concepts].
        pair_probabilities: [pairs, relations].
    """

    probabilities: Array
    pair_probabilities: Array


def masked_as_nan(estimates: Array) -> Array:
    """Return a table in which masked cells are NaN. To a decoder's other methods they are 0, for even odds."""
    if isinstance(estimates, np.ma.MaskedArray):
        return np.ma.filled(estimates.astype(float), np.nan)
    return estimates


def nearest_in_batch(planner: Planner, batch: ScoreBatch) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the tables of coherent probabilities, for a batch of estimates in which NaN means that there is none."""
    batch.scores = _as_floats(batch.scores)
    batch.pair_scores = _as_floats(batch.pair_scores)
    fixes_atoms = _check_range(batch.scores, "probabilities")
    _check_range(batch.pair_scores, "pair_probabilities")
    plan = planner.plan(batch, literal=False)
    if fixes_atoms or plan.stated or len(batch.pairs):
        return _nearest_by_grounding(planner, plan, batch)
    # A plain hierarchy needs no grounding: its implications are sorted once, and swept over each row.
    if plan.implication_order is None and _is_hierarchy(plan):
        plan.implication_order = _order_of_one_row(plan)
    if plan.implication_order is not None:
        return plan.implication_order.reconcile(batch.scores), batch.pair_scores
    if plan.row_program is not None or _is_hierarchy_with_exclusions(plan):
        return _nearest_by_row(planner, plan, batch), batch.pair_scores
    return _nearest_by_grounding(planner, plan, batch)


def _nearest_by_row(planner: Planner, plan: GroundingPlan, batch: ScoreBatch) -> NDArray[Any]:
    """Return the table for rows that no constraint ties together.

    Every row whose estimates are all above 0 grounds to the same program, so that is prepared once. Any other row is
    grounded, since its zeros may leave parts that are small enough to be made exactly coherent.
    """
    from regr_solvers.coherence import RepeatedProgram  # it loads numba

    width = len(plan.columns.concepts)
    table = np.empty_like(batch.scores)
    is_full = (batch.scores > 0).all(axis=1)
    full_rows = np.flatnonzero(is_full)
    if len(full_rows) and plan.row_program is None:
        ground = _one_row(plan)
        plan.row_program = RepeatedProgram(ground.program, len(ground.atoms), width)
    rows_at_once = 1 + _CELLS_AT_ONCE // width
    for start in range(0, len(full_rows), rows_at_once):
        rows = full_rows[start : start + rows_at_once]
        table[rows] = plan.row_program.nearest_coherent(batch.scores[rows])
    if not is_full.all():
        others = ScoreBatch(batch.scores[~is_full], batch.pairs, batch.pair_scores, None)
        table[~is_full], _ = _nearest_by_grounding(planner, plan, others)
    return table


def _nearest_by_grounding(
    planner: Planner, plan: GroundingPlan, batch: ScoreBatch
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return both tables, under any constraints."""
    batch.scores = np.where(np.isnan(batch.scores), NO_ESTIMATE, batch.scores)
    batch.pair_scores = np.where(np.isnan(batch.pair_scores), NO_ESTIMATE, batch.pair_scores)
    table = np.zeros_like(batch.scores)
    pair_table = np.zeros_like(batch.pair_scores)
    for chunk in batch.chunks(plan.grounder):
        sheet = Sheet(plan, chunk)
        ground = plan.grounder.ground(sheet.seeds(), sheet)
        scored = sheet.scored(ground.atoms)
        # What a soft constraint costs is no estimate, so such a constraint binds nothing here.
        is_given = np.isinf(scored.scores) | (scored.is_cell & (scored.scores != NO_ESTIMATE))
        with planner.solving(chunk):
            found = nearest_atoms(ground.program, np.where(is_given, scored.scores, np.nan), planner.backend)
        for cells, numbers, written in (
            (scored.concept_cells, chunk.row_numbers, table),
            (scored.relation_cells, chunk.pair_numbers, pair_table),
        ):
            lines = cells.line if numbers is None else numbers[cells.line]
            written[lines, cells.column] = found[cells.atom]
    return table, pair_table


def nearest_atoms(program: BinaryProgram, estimates: Floats, backend: Backend) -> Floats:
    """Return the coherent probabilities of a ground program's atoms.

    Args:
        program: the constraints.
        estimates: a probability, NaN for none, or an infinity that fixes the atom, [atoms].
        backend: decides whether the fixed atoms allow any output.

    Raises:
        InfeasibleError: if they do not.
    """
    from regr_solvers.coherence import nearest_coherent  # it loads numba

    solve(program.with_scores(np.where(np.isinf(estimates), estimates, 0.0)), backend)
    return nearest_coherent(program, estimates)


def _as_floats(table: NDArray[Any]) -> NDArray[Any]:
    return table if table.dtype in (np.float32, np.float64) else table.astype(np.float64)


def _check_range(table: NDArray[Any], what: str) -> bool:
    """Refuse a number that is no probability, and return whether there is an infinite one."""
    least = np.fmin.reduce(table, axis=None, initial=0)
    most = np.fmax.reduce(table, axis=None, initial=1)
    if least == 0 and most == 1:
        return False
    strays = table[np.isfinite(table) & ((table < 0) | (table > 1))]
    if len(strays):
        raise InputError(
            f"{what} must lie between 0 and 1, but one is {strays[0]:g}. For log-odds, apply scipy.special.expit first."
        )
    return True


def _is_hierarchy(plan: GroundingPlan) -> bool:
    """Whether each constraint says only that one concept implies another, of the same row."""
    constraints = plan.grounder.constraints
    return all(ImplicationRule.of(constraint, 0) for constraint in constraints) and _has_only_open_concepts(plan)


def _is_hierarchy_with_exclusions(plan: GroundingPlan) -> bool:
    """Whether each constraint says only that a concept implies or excludes others, of the same row."""
    is_alike_in_all_rows = plan.spanning is None and not plan.reads
    return not plan.grounder.joins and is_alike_in_all_rows and _has_only_open_concepts(plan)


def _has_only_open_concepts(plan: GroundingPlan) -> bool:
    predicates = predicates_of(plan.grounder.constraints)
    return all(predicate.arity == 1 and predicate not in plan.theory.closed for predicate in predicates)


def _order_of_one_row(plan: GroundingPlan) -> Any:
    from regr_solvers.coherence import ImplicationOrder  # it loads numba

    ground = _one_row(plan)
    return ImplicationOrder(ground.program.tails, ground.program.heads, len(ground.atoms))


def _one_row(plan: GroundingPlan) -> Ground:
    """Where all rows have the same constraints, one row is grounded for all. That spares a key for each cell."""
    width = len(plan.columns.concepts)
    one_row = Sheet(plan, ScoreBatch(np.ones((1, width)), np.zeros((0, 2), np.int64), np.zeros((0, 0)), None))
    # The concepts have the lowest keys, in the order of their columns. So the atoms that have no column come last.
    return plan.grounder.ground(one_row.seeds(), one_row)
