"""A rule base while it is extracted: its rules as arrays, and which of them hold for which case.

A case is a state with its action. A match is a case together with a rule whose premise holds for it. Of a case's
matches the one with the most conditions fires, and of those the heaviest. Rule 0 is the top rule: it has no condition,
so it matches every case, and it is never dropped.

A state is a row of inputs, with a value for each sensor, and its action is the right answer. `Cases` holds the values
as numbers, [sensors, cases], and `counts` says how many examples each case stands for. `Nominees` are the new rules of
one level. Each is given as a case and a subset of the sensors: it concludes that case's action wherever those sensors
have that case's values.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regr.rules.cases import Cases
from regr.rules.nomination import Nominees
from regr.rules.premises import PremiseIndex
from regr.rules.states import Floats, Indices, Mask

_TOP_RULE = 0


class Firings(NamedTuple):
    """How each case is decided. All four are [cases].

    Attributes:
        rules: the rule that fires.
        fallbacks: the rule that would fire without that one: the case's next match.
        is_right: whether the rule that fires concludes the case's action.
        is_fallback_right: whether the fallback does.
    """

    rules: Indices
    fallbacks: Indices
    is_right: Mask
    is_fallback_right: Mask


class Draft:
    """The rules so far, and all their matches.

    The matches are sorted by case, and then in the order in which they would fire. Among equals a wrong one comes
    first, so that a case is right exactly if its first match is.

    Attributes:
        cases: what the rules are about.
        levels: the rules of each level, including those that were dropped. Rules are numbered in this order.
        support: how many examples have each rule's premise and its conclusion, [rules].
    """

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        # Each pair of a sensor and a value gets a number of its own, [sensors, cases].
        first_condition = cases.sizes.cumsum() - cases.sizes
        self._conditions = cases.values + first_condition[:, None]

        action_totals: Floats = np.bincount(cases.actions, cases.counts).astype(float)
        has_top_action = cases.actions == action_totals.argmax()
        self.support = np.array([action_totals.max()])
        top_rule = Nominees(
            cases=np.array([has_top_action.argmax()]),
            subsets=np.empty((1, 0), np.intp),
            weights=self.support / action_totals.sum(),
        )
        self.levels = [top_rule]

        # For each match: its case, its rule, and whether the rule concludes the case's action.
        self._match_cases = np.arange(len(cases.actions))
        self._match_rules = np.full(len(cases.actions), _TOP_RULE, np.intp)
        self._match_agrees = has_top_action

    def add(self, nominees: Nominees) -> None:
        """Add a level of rules, with more conditions than all the others."""
        rule_count = len(nominees.cases)
        if not rule_count:
            return
        # The premise of each new rule, [rules, length], and then every pair of a new rule and a case that it holds for.
        conditions = self._conditions[nominees.subsets, nominees.cases[:, None]]
        rules, cases = PremiseIndex(nominees.subsets, conditions).matches(self._conditions)
        conclusions = self.cases.actions[nominees.cases]
        agrees = conclusions[rules] == self.cases.actions[cases]

        ranks = _firing_ranks(nominees.weights)[rules + rule_count * agrees]
        # Ranks are below 2 * rule_count, so this sorts by case and then by rank.
        firing_order = (cases * 2 * rule_count + ranks).argsort()
        cases = cases[firing_order]
        rules = rules[firing_order]
        agrees = agrees[firing_order]
        support = np.bincount(rules, self.cases.counts[cases] * agrees, rule_count)

        # The sort is stable, so each case's new matches stay in front of its old ones.
        all_cases = np.concatenate([cases, self._match_cases])
        by_case = all_cases.argsort(kind="stable")
        self._match_cases = all_cases[by_case]
        self._match_rules = np.concatenate([rules + len(self.support), self._match_rules])[by_case]
        self._match_agrees = np.concatenate([agrees, self._match_agrees])[by_case]
        self.support = np.concatenate([self.support, support])
        self.levels.append(nominees)

    def is_right(self) -> Mask:
        """Say of each case whether the rules give its action and no other."""
        return np.asarray(self._match_agrees[self._first_matches()])

    def is_kept(self) -> Mask:
        """Say of each rule whether it is still there. A rule that was dropped has no matches."""
        return np.bincount(self._match_rules, minlength=len(self.support)) > 0

    def kept_levels(self) -> list[Nominees]:
        """Return the rules of each level that are still there."""
        level_ends = np.cumsum([len(level.cases) for level in self.levels])
        kept_by_level = np.split(self.is_kept(), level_ends[:-1])
        return [
            Nominees(level.cases[is_kept], level.subsets[is_kept], level.weights[is_kept])
            for level, is_kept in zip(self.levels, kept_by_level, strict=True)
        ]

    def drop_unused(self) -> None:
        """Step 8 as published: keep the rules that fire for a case that is right."""
        firsts = self._first_matches()
        right_examples = self.examples_by_rule(self._match_rules[firsts], self._match_agrees[firsts])
        self._drop(right_examples == 0)

    def drop_weak(self, min_gain: float) -> None:
        """Drop each rule that repairs no case, or fewer than `min_gain` more than it breaks, given the others."""
        while True:
            firings = self.firings()
            repairs, breaks = self.repairs_and_breaks(firings)
            gains = repairs - breaks
            is_weak = (repairs == 0) | (gains < min_gain)
            if not self.drop_some(is_weak, gains, firings):
                return

    def firings(self) -> Firings:
        """Return what decides each case, and what would without that rule."""
        firsts = self._first_matches()
        rules = self._match_rules[firsts]
        seconds = firsts + (rules != _TOP_RULE)  # the top rule is its own fallback
        return Firings(rules, self._match_rules[seconds], self._match_agrees[firsts], self._match_agrees[seconds])

    def repairs_and_breaks(self, firings: Firings) -> tuple[Floats, Floats]:
        """Count the examples that each rule gets right and their fallback wrong, and the opposite. Both are [rules]."""
        repairs = self.examples_by_rule(firings.rules, firings.is_right & ~firings.is_fallback_right)
        breaks = self.examples_by_rule(firings.rules, ~firings.is_right & firings.is_fallback_right)
        return repairs, breaks

    def drop_some(self, is_weak: Mask, merits: Floats, firings: Firings) -> bool:
        """Drop the weak rules, apart from those that must be judged again. Return whether there was any to drop.

        A rule was judged with its fallbacks in place, so of two weak ones the better waits for the next round. The
        better has more merit, then more support, and then the lower number. The worst of all never waits.

        `is_weak` and `merits` are [rules].
        """
        is_weak = is_weak & self.is_kept()
        is_weak[_TOP_RULE] = False
        if not is_weak.any():
            return False
        ranks = np.lexsort((-np.arange(len(merits)), self.support, merits)).argsort()
        are_both_weak = is_weak[firings.rules] & is_weak[firings.fallbacks]
        rules = firings.rules[are_both_weak]
        fallbacks = firings.fallbacks[are_both_weak]
        spared = np.where(ranks[rules] > ranks[fallbacks], rules, fallbacks)
        is_weak[spared] = False
        self._drop(is_weak)
        return True

    def examples_by_rule(self, rule_of_case: Indices, shares: Mask | Floats) -> Floats:
        """Return how many examples each rule has, counting only a share of each case. Both arguments are [cases]."""
        return np.bincount(rule_of_case, self.cases.counts * shares, len(self.support)).astype(float)

    def _first_matches(self) -> Indices:
        """Return the place of each case's first match. It follows the last of the case before, its top rule."""
        last_matches = np.flatnonzero(self._match_rules == _TOP_RULE)
        return np.append(0, last_matches[:-1] + 1)

    def _drop(self, is_dropped: Mask) -> None:
        """Remove the matches of some rules. The rules keep their numbers."""
        is_dropped[_TOP_RULE] = False
        kept = np.flatnonzero(~is_dropped[self._match_rules])
        self._match_cases = self._match_cases[kept]
        self._match_rules = self._match_rules[kept]
        self._match_agrees = self._match_agrees[kept]


def _firing_ranks(weights: Floats) -> Indices:
    """Rank the matches of one level: the heavier rule first, and of equal weights the wrong match first.

    Returns:
        The rank of a wrong match of each rule, and then that of a right match of each, [2 * rules].
    """
    rule_count = len(weights)
    _, heaviness_rank = np.unique(-weights, return_inverse=True)
    is_right = np.repeat([False, True], rule_count)
    order = np.lexsort((np.arange(2 * rule_count), is_right, np.tile(heaviness_rank, 2)))
    return order.argsort()
