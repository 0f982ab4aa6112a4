"""Dropping the rules that only fit noise, as strictly as held-out examples call for.

An example is a row of inputs, the sensors, with its right answer, the action. A case stands for equal examples. A
`Draft` has the rules and knows which one fires for each case, and which one, the fallback, would fire without it.

A rule's *evidence* says how unlikely it is that it does so much better than its fallbacks by luck. Its *cost* is the
logarithm of how many rules like it there were to choose from, since the best of many rules looks good by luck too. To
prune at a *strictness* is to drop each rule whose evidence is less than its cost times the strictness.

The strictness is chosen by cross-validation, as the penalty of a leaf is in Breiman's cost-complexity pruning of trees.
The rules themselves come from all the examples, so holding some out loses none.
"""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from math import comb, log

import numpy as np

from regr.rules.cases import Cases
from regr.rules.checking import Pruning
from regr.rules.draft import Draft, Firings
from regr.rules.states import Floats, Indices, Mask

LEAST_EXAMPLES = 50  # with fewer, held-out examples cannot tell noise from exceptions

_STRICTNESSES = np.linspace(0.2, 2, 10).tolist()  # in small steps, so that the weakest rules go first
_RARE_SHARE = 0.2  # an action with less of the examples is rare
_FOLDS = 5
_ENOUGH_HELD_OUT = 5000  # examples; further folds would cost time and change little


def prune_draft(
    draft: Draft, grow: Callable[[Cases], Draft], min_gain: float, seed: int
) -> tuple[Draft, Pruning | None]:
    """Return the draft at the best strictness and, if that dropped any rule, what was gained.

    Args:
        draft: grown from all the cases. It is not changed.
        grow: grows a draft in the same way from other cases.
        min_gain: how many more examples each rule must still repair than it breaks.
        seed: decides which examples are held out together.
    """
    candidates = list(_ever_smaller(draft, min_gain))
    rule_counts = [int(candidate.is_kept().sum()) for candidate in candidates]
    if rule_counts[-1] == rule_counts[0]:  # as on most large and clean tables: there is nothing to choose
        return draft, None
    is_right, held_out = _cross_validate(draft.cases, grow, min_gain, seed)
    best = _best_candidate(is_right, held_out, draft.cases)
    if rule_counts[best] == rule_counts[0]:
        return draft, None
    accuracies = is_right @ held_out.counts / held_out.counts.sum()
    return candidates[best], Pruning(rule_counts[0], rule_counts[best], float(accuracies[0]), float(accuracies[best]))


def _cross_validate(cases: Cases, grow: Callable[[Cases], Draft], min_gain: float, seed: int) -> tuple[Mask, Cases]:
    """Return which held-out cases each candidate gets right, [candidates, held-out cases], and those cases.

    The candidates are the unpruned draft and one for each strictness. A case comes once for each fold that has it.
    """
    right_by_fold = []
    rows_by_fold = []
    counts_by_fold = []
    for held_counts in _folds(cases, seed):
        held_rows = np.flatnonzero(held_counts)
        draft = _grown_without(cases, held_counts, grow)
        right_by_fold.append([candidate.is_right()[held_rows] for candidate in _ever_smaller(draft, min_gain)])
        rows_by_fold.append(held_rows)
        counts_by_fold.append(held_counts[held_rows])
    held_out = cases.take(np.concatenate(rows_by_fold))
    return np.hstack(right_by_fold), replace(held_out, counts=np.concatenate(counts_by_fold).astype(float))


def _folds(cases: Cases, seed: int) -> Iterator[Indices]:
    """Yield how many examples of each case a fold holds out, until enough have been."""
    case_of_example = np.arange(len(cases.counts)).repeat(cases.counts.astype(np.intp))
    shuffled = np.random.default_rng(seed).permutation(case_of_example)
    # Dealt out like cards in the order of their actions, so that each fold has its share of a rare one.
    by_action = shuffled[cases.actions[shuffled].argsort(kind="stable")]
    held_count = 0
    for fold in range(_FOLDS):
        held = by_action[fold::_FOLDS]
        yield np.bincount(held, minlength=len(cases.counts))
        held_count += len(held)
        if held_count >= _ENOUGH_HELD_OUT:
            return


def _grown_without(cases: Cases, held_counts: Indices, grow: Callable[[Cases], Draft]) -> Draft:
    """Return a draft that decides all the cases, with rules and counts that owe nothing to the held-out examples."""
    training = cases.recounted(cases.counts.astype(np.intp) - held_counts)
    seen_rows = np.flatnonzero(training.counts)
    grown = grow(training.take(seen_rows))
    draft = Draft(training)
    for level in grown.kept_levels()[1:]:  # the top rule is there already
        draft.add(replace(level, cases=seen_rows[level.cases]))
    return draft


def _best_candidate(is_right: Mask, held_out: Cases, cases: Cases) -> int:
    """Return the place of the candidate to keep. They get stricter from the first, which is unpruned."""
    # Plain accuracy would give up a rare action for next to nothing, so its examples count for more. The root keeps a
    # very few of them from deciding alone.
    action_shares = np.bincount(cases.actions, cases.counts) / cases.counts.sum()
    rarity = (_RARE_SHARE / action_shares[held_out.actions]).clip(min=1)
    weights = np.sqrt(rarity)

    def leads(first: Mask, second: Mask, standard_errors: float) -> bool:
        """A sign test: whether the first is right more often than the second, by more than so many standard errors."""
        differences = (first.astype(int) - second) * weights
        lead = held_out.counts @ differences
        variance = held_out.counts @ differences**2  # if the two were equally good
        return bool(lead > standard_errors * np.sqrt(variance))

    best = int((is_right * weights * held_out.counts).sum(axis=1).argmax())  # of equals, the least strict
    unpruned = is_right[0]
    has_top_action = held_out.actions == action_shares.argmax()
    if leads(unpruned, has_top_action, 1):
        # The rules have learned something, so they stay unless pruning clearly helps. This protects clean tables.
        return best if leads(is_right[best], unpruned, 1) else 0
    # They do no better than the most frequent action, so they are mostly noise. Now it is each rule that needs proof.
    nearly_best = [place for place, candidate in enumerate(is_right) if not leads(is_right[best], candidate, 0.5)]
    return nearly_best[-1]


def _ever_smaller(draft: Draft, min_gain: float) -> Iterator[Draft]:
    """Yield the draft, and then a copy that is pruned at each strictness in turn."""
    yield draft
    judge = _RuleJudge(draft, min_gain)
    firings = draft.firings()
    merits = judge.merits(draft, firings)
    for strictness in _STRICTNESSES:
        draft = copy(draft)  # dropping rules replaces a draft's arrays, and writes into none
        # A dropped rule leaves its examples to others, whose evidence then changes.
        while draft.drop_some(merits < strictness, merits, firings):
            firings = draft.firings()
            merits = judge.merits(draft, firings)
        yield draft


class _RuleJudge:
    """Weighs the evidence for each rule of a draft against its cost. It keeps what no dropping of rules changes."""

    def __init__(self, draft: Draft, min_gain: float) -> None:
        cases = draft.cases
        self._min_gain = min_gain
        self._conclusions = np.concatenate([cases.actions[level.cases] for level in draft.levels])
        self._costs = np.concatenate([_costs(level.subsets, cases.sizes) for level in draft.levels])

        # Each share is taken of one example more than there are, so that none is 1.
        weights = np.concatenate([level.weights for level in draft.levels])
        covered = draft.support / weights
        self._error_rates = 1 - draft.support / (covered + 1)
        action_shares = np.bincount(cases.actions, cases.counts) / (cases.counts.sum() + 1)
        self._conclusion_shares = action_shares[self._conclusions]

    def merits(self, draft: Draft, firings: Firings) -> Floats:
        """Return each rule's evidence over its cost, [rules]. It is 0 for a rule that gains too little."""
        # Only the examples on which a rule overrules its fallback bear on it.
        overrules = self._conclusions[firings.rules] != self._conclusions[firings.fallbacks]
        trials = draft.examples_by_rule(firings.rules, overrules)
        repairs, breaks = draft.repairs_and_breaks(firings)

        # A rule is right by luck where its fallback is wrong and, of all other actions, its own happens to be the one.
        # For a rare action that is seldom, so a few examples are strong evidence.
        other_actions = 1 - self._conclusion_shares[firings.fallbacks]
        own_share = self._conclusion_shares[firings.rules] / other_actions
        luck = self._error_rates[firings.fallbacks] * own_share
        expected = draft.examples_by_rule(firings.rules, overrules * luck)

        gains = repairs - breaks
        useful = np.flatnonzero((gains > 0) & (gains >= self._min_gain) & (repairs > expected))
        merits = np.zeros(len(trials))
        merits[useful] = _evidence(trials[useful], repairs[useful], expected[useful]) / self._costs[useful]
        return merits


def _evidence(trials: Floats, successes: Floats, expected: Floats) -> Floats:
    """Return the log-likelihood ratio of the observed rate of success to the expected one.

    By Chernoff's bound, so many successes come by luck with a probability of at most exp(-evidence).
    """
    failures = trials - successes
    of_successes = successes * np.log(successes / expected)
    of_failures = failures * np.log(failures.clip(1) / (trials - expected))  # 0 log 0 is 0
    evidence: Floats = of_successes + of_failures
    return evidence


def _costs(subsets: Indices, sizes: Indices) -> Floats:
    """Return the logarithm of the ways to choose each rule's sensors, [rules, length], and then their values."""
    sensor_choices = comb(len(sizes), subsets.shape[1])
    costs: Floats = log(sensor_choices) + np.log(sizes[subsets].clip(2)).sum(axis=1)
    return costs
