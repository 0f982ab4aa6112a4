"""Proposing the rules of one level: steps 4 to 6 of Apeldoorn's Algorithm 3.3, for all examples at once.

A case is a state with an action; equal examples are one case. A case is right if the rules so far give its action.
Keeping a subset of a case's sensors makes a rule of it: "if these sensors have these values, conclude this action".
Each wrong case nominates the best rule that can be made of it. A rule repairs the wrong cases that it would make right,
and breaks the right ones that it would make wrong. Its gain is the first number less the second.

A state has a value for each sensor, or input column, and an action is an answer. A rule's premise is its conditions,
and a level is the rules that have equally many.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regr.rules.cases import Cases
from regr.rules.grouping import group_by_subsets, split_by_action
from regr.rules.states import Floats, Indices, Mask

_ENTRIES_A_BATCH = 1 << 16  # subsets times cases, so that the arrays stay in the cache


@dataclass
class Nominees:
    """Rules with equally many conditions.

    Attributes:
        cases: the case that each was made from, [rules].
        subsets: the sensors that each keeps, [rules, length].
        weights: P(action | premise), [rules].
        is_last: whether no rule with more conditions could gain enough.
    """

    cases: Indices
    subsets: Indices
    weights: Floats
    is_last: bool = False


@dataclass
class _CellCounts:
    """The counts for a batch of subsets. A cell is a premise with an action, and so a possible rule.

    Attributes:
        first_subset: the place of the batch's first subset among all.
        cell_of: each case's cell under each subset, [subsets, cases].
        premise_of: each cell's premise, [cells], as are the following.
        hits: the examples that have the cell's premise and its action.
        repairs: those of them that are wrong so far.
        covered: the examples that have the cell's premise.
        covered_right: those of them that are right so far.
    """

    first_subset: int
    cell_of: Indices
    premise_of: Indices
    hits: Floats
    repairs: Floats
    covered: Floats
    covered_right: Floats

    @property
    def reliability(self) -> Floats:
        """The rule's weight, a little lowered so that of two equal ones the broader is better."""
        return self.hits / (self.covered + 1)


def _count_cells(cases: Cases, is_right: Mask, wrong_count: int, subsets: Indices) -> Iterator[_CellCounts]:
    """Yield the counts, a batch of subsets at a time. The first `wrong_count` cases are those that need a rule."""
    action_count = int(cases.actions.max()) + 1
    batch_size = max(1, _ENTRIES_A_BATCH // len(cases.actions))
    repeats = None  # counting is faster without weights
    if (cases.counts != 1).any():
        repeats = np.tile(cases.counts, min(batch_size, len(subsets)))
    for start in range(0, len(subsets), batch_size):
        batch = subsets[start : start + batch_size]
        # Number the premises, [subsets, cases]. Those that no wrong case has may share a number, since none is chosen.
        groups, bound = group_by_subsets(cases.values, cases.sizes, batch, wrong_count)
        cell_of, premise_of = split_by_action(groups, bound, cases.actions, action_count)

        # One pass counts both: bin 2c has the wrong examples of cell c, and bin 2c + 1 the right ones.
        bins = (cell_of * 2 + is_right).ravel()
        weights = None if repeats is None else repeats[: cell_of.size]
        totals = np.bincount(bins, weights, 2 * len(premise_of)).astype(float)
        repairs = totals[::2]
        already_right = totals[1::2]

        hits = repairs + already_right
        covered = _premise_totals(hits, premise_of)
        covered_right = _premise_totals(already_right, premise_of)
        yield _CellCounts(start, cell_of, premise_of, hits, repairs, covered, covered_right)


def _premise_totals(counts: Floats, premise_of: Indices) -> Floats:
    """Return, for each cell, the sum of the counts of all the cells that have its premise."""
    totals = np.asarray(np.bincount(premise_of, counts), float)
    return totals.take(premise_of)


class _BestRules:
    """The best rule so far of each of the first `case_count` cases. The first subset wins a tie."""

    def __init__(self, case_count: int) -> None:
        self.scores = np.zeros(case_count)
        self._weights = np.zeros(case_count)
        self._subsets = np.zeros(case_count, np.intp)
        self._cells = np.zeros(case_count, np.intp)

    def offer(self, counts: _CellCounts, cell_scores: Floats) -> None:
        """Let each case take the best of its rules in a batch, if that beats the one that it has."""
        offered = cell_scores.take(counts.cell_of[:, : len(self.scores)])  # [subsets, cases]
        best_offer = offered.max(axis=0)
        improved = np.flatnonzero(best_offer > self.scores)
        subsets = offered[:, improved].argmax(axis=0) if len(offered) > 1 else 0
        cells = counts.cell_of[subsets, improved]
        self.scores[improved] = best_offer[improved]
        self._subsets[improved] = counts.first_subset + subsets
        self._cells[improved] = cells
        self._weights[improved] = counts.hits[cells] / counts.covered[cells]

    def nominees(self, chosen: Indices, original_rows: Indices, subsets: Indices, is_last: bool) -> Nominees:
        """Return the rules of the chosen cases, each rule once.

        `chosen` counts in the order that has the wrong cases first, and `original_rows` leads back from that order.
        """
        # Cells are numbered anew in each batch, so it takes the subset and the cell to identify a rule.
        rule_numbers = self._subsets[chosen] * (self._cells.max() + 1) + self._cells[chosen]
        _, first_places = np.unique(rule_numbers, return_index=True)
        owners = chosen[first_places]
        return Nominees(original_rows[owners], subsets[self._subsets[owners]], self._weights[owners], is_last)


def nominate(cases: Cases, is_right: Mask, subsets: Indices, min_gain: float | None) -> Nominees:
    """Return rules for the cases that are wrong so far.

    Each wrong case names its most reliable rule among those that gain enough. Without `min_gain`, as published, each
    case names its most frequent rule that repairs something, unless one that is as frequent disagrees.

    Args:
        cases: what to learn from.
        is_right: [cases].
        subsets: the combinations of sensors to try, [subsets, length].
        min_gain: the least gain of a rule.
    """
    rows, wrong_count = _wrong_first(cases, is_right)
    nominating = len(rows) if min_gain is None else wrong_count
    best = _BestRules(nominating)
    rival_scores = np.zeros(nominating)
    most_repairs = 0.0
    for counts in _count_cells(cases.take(rows), is_right[rows], wrong_count, subsets):
        most_repairs = max(most_repairs, counts.repairs.max())
        if min_gain is None:
            scores = np.where(counts.repairs > 0, counts.hits, 0)
            # A rival is a rule with the same premise and another action. A case's rule must beat every rival.
            cell_rivals = _rival_scores(scores, counts.premise_of)
            np.maximum(rival_scores, cell_rivals.take(counts.cell_of).max(axis=0), out=rival_scores)
        else:
            scores = np.where(_gains_enough(counts, min_gain), counts.reliability, 0)
        if scores.any():
            best.offer(counts, scores)
    # A further condition can only narrow a rule, so it cannot make it repair more.
    is_last = min_gain is not None and most_repairs < min_gain
    return best.nominees(np.flatnonzero(best.scores > rival_scores), rows, subsets, is_last)


def _gains_enough(counts: _CellCounts, min_gain: float) -> Mask:
    """Say of each cell whether its rule repairs something, and gains at least `min_gain` and more than by chance."""
    # The rule would make its hits right, in place of those under its premise that are right now.
    gains = counts.hits - counts.covered_right
    breaks = counts.repairs - gains
    # About two standard deviations of a count. One broken example is let off, so that small data still gives rules.
    by_chance = 2 * np.sqrt((breaks - 1).clip(0))
    gains_enough: Mask = gains >= np.maximum(min_gain, by_chance)
    return gains_enough & (counts.repairs > 0)


def subset_scores(cases: Cases, is_right: Mask, subsets: Indices) -> Floats:
    """Return how near each subset comes to telling the wrong cases from those with other actions, [subsets]."""
    rows, wrong_count = _wrong_first(cases, is_right)
    scores = []
    for counts in _count_cells(cases.take(rows), is_right[rows], wrong_count, subsets):
        cells_of_wrong = counts.cell_of[:, :wrong_count]
        scores.append(counts.reliability.take(cells_of_wrong).sum(axis=1))
    return np.concatenate(scores)


def _wrong_first(cases: Cases, is_right: Mask) -> tuple[Indices, int]:
    """Return an order of the cases that begins with those that need a rule, and how many those are."""
    needs_rule = ~is_right & cases.is_usual
    return (~needs_rule).argsort(kind="stable"), int(needs_rule.sum())


def _rival_scores(scores: Floats, premise_of: Indices) -> Floats:
    """Return, for each cell, the best score of another action for its premise, or 0 if that is lower than its own."""
    best_by_premise = np.zeros(premise_of[-1] + 1)
    np.maximum.at(best_by_premise, premise_of, scores)
    best = best_by_premise[premise_of]
    is_best = scores == best
    best_cell_count = np.bincount(premise_of, is_best)[premise_of]
    is_sole_best = is_best & (best_cell_count == 1)
    return np.where(is_sole_best, 0, best)
