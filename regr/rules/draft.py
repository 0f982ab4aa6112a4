"""A base while it is extracted: its rules as arrays, and which of them hold for which case."""

from __future__ import annotations

import numpy as np

from regr.rules.nomination import Cases, Nominees
from regr.rules.premises import Premises
from regr.rules.states import Floats, Indices, Mask


class Draft:
    """Rule 0 is the top rule, which stays.

    Each case's matches are kept in the order in which they would fire. Among equals a wrong one comes first, so that a
    case is right exactly if its first match is.

    Attributes:
        levels: the rules of each level, including those that were dropped.
    """

    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._conditions = cases.values + (cases.sizes.cumsum() - cases.sizes)[:, None]
        totals: Floats = np.bincount(cases.actions, cases.counts).astype(float)
        is_right = cases.actions == totals.argmax()
        top = Nominees(is_right.argmax()[None], np.empty((1, 0), np.intp), totals.max()[None] / totals.sum())
        self.levels = [top]
        self._rows, self._rules, self._agrees = np.arange(len(is_right)), np.zeros(len(is_right), np.intp), is_right
        self._support = totals.max()[None]

    def add(self, nominees: Nominees) -> None:
        """Add a level below all others."""
        if not len(nominees.cases):
            return
        premises = Premises(nominees.subsets, self._conditions[nominees.subsets, nominees.cases[:, None]])
        rules, rows = premises.matches(self._conditions)
        agrees = self._cases.actions[nominees.cases][rules] == self._cases.actions[rows]
        tiers = np.unique(-nominees.weights, return_inverse=True)[1]
        count = len(nominees.cases)
        ranks = np.lexsort((np.arange(2 * count), np.repeat([0, 1], count), np.tile(tiers, 2))).argsort()
        in_level = (rows * 2 * count + ranks[rules + count * agrees]).argsort()
        rows, rules, agrees = rows[in_level], rules[in_level], agrees[in_level]
        support = np.bincount(rules, self._cases.counts[rows] * agrees, count)
        merged = np.concatenate([rows, self._rows]).argsort(kind="stable")
        self._rows = np.concatenate([rows, self._rows])[merged]
        self._rules = np.concatenate([rules + len(self._support), self._rules])[merged]
        self._agrees = np.concatenate([agrees, self._agrees])[merged]
        self._support = np.concatenate([self._support, support])
        self.levels.append(nominees)

    def is_right(self) -> Mask:
        return np.asarray(self._agrees[self._firsts()])

    def is_kept(self) -> Mask:
        return np.bincount(self._rules, minlength=len(self._support)) > 0

    def drop_unused(self) -> None:
        """Step 8 as published: keep the rules that fire for a case that is right."""
        firsts = self._firsts()
        self._drop(self._total(self._rules[firsts], self._agrees[firsts]) == 0)

    def drop_weak(self, min_gain: float) -> None:
        """Drop each rule that repairs no case, or fewer than `min_gain` more than it breaks, given the other rules."""
        while True:
            firsts = self._firsts()
            seconds = firsts + (self._rules[firsts] > 0)
            winners, heirs = self._rules[firsts], self._rules[seconds]
            repairs = self._total(winners, self._agrees[firsts] > self._agrees[seconds])
            gains = repairs - self._total(winners, self._agrees[firsts] < self._agrees[seconds])
            is_weak = ((repairs == 0) | (gains < min_gain)) & self.is_kept()
            is_weak[0] = False
            if not is_weak.any():
                return
            # A rule was judged with its heir in place, so of two weak ones the better waits for the next round.
            worth = np.lexsort((-np.arange(len(gains)), self._support, gains)).argsort()
            both = is_weak[winners] & is_weak[heirs]
            winners, heirs = winners[both], heirs[both]
            is_weak[np.where(worth[winners] > worth[heirs], winners, heirs)] = False
            self._drop(is_weak)

    def _firsts(self) -> Indices:
        # The top rule ends each case's matches.
        return np.append(0, np.flatnonzero(self._rules == 0)[:-1] + 1)

    def _total(self, rules: Indices, counted: Mask) -> Floats:
        return np.bincount(rules, self._cases.counts * counted, len(self._support)).astype(float)

    def _drop(self, is_dropped: Mask) -> None:
        is_dropped[0] = False
        stay = np.flatnonzero(~is_dropped[self._rules])
        self._rows, self._rules, self._agrees = self._rows[stay], self._rules[stay], self._agrees[stay]
