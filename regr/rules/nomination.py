"""Proposing the rules of one level: steps 4 to 6 of Algorithm 3.3, for all examples at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regr.rules.grouping import cells, groups
from regr.rules.states import Floats, Indices, Mask

_BATCH = 1 << 16  # subsets times examples, so that the arrays stay in the cache


@dataclass
class Cases:
    """The different pairs of a state and an action.

    Attributes:
        values: [sensors, cases], each below its sensor's size.
        counts: how often each pair was seen.
        is_usual: whether its action is the most frequent one of its state.
    """

    values: Indices
    sizes: Indices
    actions: Indices
    counts: Floats
    is_usual: Mask

    def take(self, rows: Indices) -> Cases:
        values = self.values.take(rows, axis=1)
        return Cases(values, self.sizes, self.actions[rows], self.counts[rows], self.is_usual[rows])


@dataclass
class Nominees:
    """Rules, each as the case that it was made from and the subset of sensors that it keeps.

    Attributes:
        is_last: whether no longer premise that begins with a subset searched could gain enough.
    """

    cases: Indices
    subsets: Indices
    weights: Floats
    is_last: bool = False


@dataclass
class _Tally:
    """The counts for some subsets. A cell is a premise with an action, and so a possible rule.

    Attributes:
        start: the place of the first subset among all.
        cell: of each case under each subset, [subsets, cases].
        premise: of each cell.
        hits, repairs: the cell's cases, and those of them that are wrong so far.
        covered, right: the cases of the cell's premise, and those of them that are right so far.
    """

    start: int
    cell: Indices
    premise: Indices
    hits: Floats
    repairs: Floats
    covered: Floats
    right: Floats

    @property
    def reliability(self) -> Floats:
        """The rule's weight, a little lowered so that of two equal ones the broader is better."""
        return self.hits / (self.covered + 1)


def _tallies(cases: Cases, is_right: Mask, wrong: int, subsets: Indices) -> Iterator[_Tally]:
    width, step = int(cases.actions.max()) + 1, max(1, _BATCH // len(cases.actions))
    counts = np.tile(cases.counts, min(step, len(subsets))) if (cases.counts != 1).any() else None
    for start in range(0, len(subsets), step):
        numbers, bound = groups(cases.values, cases.sizes, subsets[start : start + step], wrong)
        cell, premise = cells(numbers, bound, cases.actions, width)
        halves = (cell * 2 + is_right).ravel()
        both = np.bincount(halves, None if counts is None else counts[: cell.size], 2 * len(premise)).astype(float)
        repairs, kept = both[::2], both[1::2]
        hits = repairs + kept
        covered, right = (np.asarray(np.bincount(premise, each), float).take(premise) for each in (hits, kept))
        yield _Tally(start, cell, premise, hits, repairs, covered, right)


class _Ballot:
    """Each case's best rule so far. The first subset wins a tie."""

    def __init__(self, voters: int) -> None:
        self.scores, self._weights = np.zeros(voters), np.zeros(voters)
        self._subsets, self._cells = np.zeros((2, voters), np.intp)

    def offer(self, tally: _Tally, scores: Floats) -> None:
        offered = scores.take(tally.cell[:, : len(self.scores)])
        best = offered.max(axis=0)
        voters = np.flatnonzero(best > self.scores)
        subsets = offered[:, voters].argmax(axis=0) if len(offered) > 1 else 0
        chosen = tally.cell[subsets, voters]
        self.scores[voters], self._subsets[voters], self._cells[voters] = best[voters], tally.start + subsets, chosen
        self._weights[voters] = tally.hits[chosen] / tally.covered[chosen]

    def nominees(self, voters: Indices, rows: Indices, subsets: Indices, is_last: bool) -> Nominees:
        rules = self._subsets[voters] * (self._cells.max() + 1) + self._cells[voters]
        first = voters[np.unique(rules, return_index=True)[1]]
        return Nominees(rows[first], subsets[self._subsets[first]], self._weights[first], is_last)


def nominate(cases: Cases, is_right: Mask, subsets: Indices, min_gain: float | None) -> Nominees:
    """Return rules for the cases that are wrong so far.

    Each wrong case names its most reliable rule among those that repair at least `min_gain` more than they break. A
    rule that breaks several cases must also gain more than chance would give it.
    Without `min_gain`, as published, each case names its most frequent rule, unless one that is as frequent disagrees.
    """
    rows, wrong = _wrong_first(cases, is_right)
    ballot, most_repairs = _Ballot(len(rows) if min_gain is None else wrong), 0.0
    rivals = np.zeros(len(ballot.scores))
    for tally in _tallies(cases.take(rows), is_right[rows], wrong, subsets):
        most_repairs = max(most_repairs, tally.repairs.max())
        if min_gain is None:
            scores = np.where(tally.repairs > 0, tally.hits, 0)
            np.maximum(rivals, _strongest_other(scores, tally.premise).take(tally.cell).max(axis=0), out=rivals)
        else:
            gains = tally.hits - tally.right
            chance = 2 * np.sqrt((tally.repairs - gains - 1).clip(0))  # what it breaks is its repairs less its gain
            scores = np.where((gains >= np.maximum(min_gain, chance)) & (tally.repairs > 0), tally.reliability, 0)
        if scores.any():
            ballot.offer(tally, scores)
    return ballot.nominees(np.flatnonzero(ballot.scores > rivals), rows, subsets, most_repairs < (min_gain or 0))


def promise(cases: Cases, is_right: Mask, subsets: Indices) -> Floats:
    """Return how near each subset comes to telling the wrong cases from those with other actions."""
    rows, wrong = _wrong_first(cases, is_right)
    tallies = _tallies(cases.take(rows), is_right[rows], wrong, subsets)
    return np.concatenate([tally.reliability.take(tally.cell[:, :wrong]).sum(axis=1) for tally in tallies])


def _wrong_first(cases: Cases, is_right: Mask) -> tuple[Indices, int]:
    is_wrong = ~is_right & cases.is_usual
    return (~is_wrong).argsort(kind="stable"), int(is_wrong.sum())


def _strongest_other(scores: Floats, premise: Indices) -> Floats:
    """Return, for each cell, the best score of another action for its premise, where that is no lower than its own."""
    best = np.zeros(premise[-1] + 1)
    np.maximum.at(best, premise, scores)
    is_best = scores == best[premise]
    return np.where(is_best & (np.bincount(premise, is_best)[premise] == 1), 0, best[premise])
