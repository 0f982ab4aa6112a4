"""Examples with their repeats merged.

An example is a state, which has a value for each sensor, and an action, its answer. A case stands for all the examples
that have the same state and the same action. A state's usual action is its most frequent one.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regr.rules.grouping import group_equal
from regr.rules.states import Floats, Indices, Mask


@dataclass
class Cases:
    """The different pairs of a state and an action.

    Attributes:
        values: [sensors, cases], each below its sensor's size.
        sizes: how many symbols each sensor has.
        states: a number that only the cases with the same values share, [cases].
        actions: [cases].
        counts: how often each pair was seen.
        is_usual: whether its action is the most frequent one of its state.
    """

    values: Indices
    sizes: Indices
    states: Indices
    actions: Indices
    counts: Floats
    is_usual: Mask

    def take(self, rows: Indices) -> Cases:
        values = self.values.take(rows, axis=1)
        return Cases(values, self.sizes, self.states[rows], self.actions[rows], self.counts[rows], self.is_usual[rows])

    def recounted(self, counts: Indices) -> Cases:
        """Return the same cases, as if they had been seen so often."""
        is_usual = _is_usual(self.states, self.actions, counts)
        return Cases(self.values, self.sizes, self.states, self.actions, counts.astype(float), is_usual)


def merge_examples(values: Indices, sizes: Indices, actions: Indices) -> Cases:
    """Merge equal examples. `values` is [sensors, examples], `sizes` is [sensors] and `actions` is [examples]."""
    # Equal columns get the same number, and all the numbers are below the bound.
    state_of, state_bound = group_equal(values, sizes)
    case_of, case_bound = group_equal(np.stack([state_of, actions]), np.array([state_bound, actions.max() + 1]))

    # Any one example can stand for its case. Not every number below the bound is a case.
    example_of = np.zeros(case_bound, np.intp)
    example_of[case_of] = np.arange(len(case_of))
    counts = np.bincount(case_of, minlength=case_bound)
    rows = example_of[counts > 0]
    counts = counts[counts > 0]
    is_usual = _is_usual(state_of[rows], actions[rows], counts)
    return Cases(values.take(rows, axis=1), sizes, state_of[rows], actions[rows], counts.astype(float), is_usual)


def _is_usual(states: Indices, actions: Indices, counts: Indices) -> Mask:
    """Say of each case whether it has its state's usual action. Of equally frequent actions, that is the first."""
    strength = counts * (actions.max() + 1) - actions
    strongest = np.zeros(states.max() + 1, np.intp)
    np.maximum.at(strongest, states, strength)
    is_usual: Mask = strength == strongest[states]
    return is_usual
