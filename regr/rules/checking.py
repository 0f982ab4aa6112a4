"""How well a rule base agrees with examples.

An example is a state, which is one row of inputs, with its action: the right answer.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regr.rules.reasoning import NO_RULE, Decisions
from regr.rules.rule import Rule
from regr.rules.states import Indices, States, action_column, encode
from regr.rules.symbols import Symbol, spelled

_NO_ACTION = -1


@dataclass(frozen=True)
class Check:
    """The result of `RuleBase.check`. An example is right if its action, and no other, is inferred.

    Args:
        by_action: for each action, how many of its examples are right and how many there are.
        wrong: the rows that are not right, counted from 0.
        ambiguous: how many of those got several conclusions.
        unanswered: how many got none.
    """

    by_action: dict[Symbol, tuple[int, int]]
    wrong: Indices
    ambiguous: int
    unanswered: int

    @property
    def total(self) -> int:
        """How many examples there are."""
        return sum(total for _, total in self.by_action.values())

    @property
    def right(self) -> int:
        """How many of them are right."""
        return self.total - len(self.wrong)

    @property
    def accuracy(self) -> float:
        """The share of them that is right."""
        return self.right / self.total

    @property
    def summary(self) -> str:
        """The counts over all actions, in one line."""
        parts = [_share(self.right, self.total)]
        if self.ambiguous:
            parts.append(f"{self.ambiguous} with several conclusions")
        if self.unanswered:
            parts.append(f"{self.unanswered} with no rule")
        return ", ".join(parts)

    def __str__(self) -> str:
        lines = [self.summary]
        for action, (right, total) in self.by_action.items():
            lines.append(f"  {spelled(action)}: {_share(right, total)}")
        return "\n".join(lines)


def _share(right: int, total: int) -> str:
    per_mille = 1000 * right // total  # rounded down, so that 100% means all
    return f"{right} of {total} right ({per_mille / 10:.1f}%)"


@dataclass(frozen=True)
class Pruning:
    """What pruning did. The accuracies flatter a little, since the same held-out examples chose how far to go.

    Args:
        rules_before: how many rules were extracted.
        rules_after: how many of them stayed.
        accuracy_before: the share of held-out examples that were right without pruning.
        accuracy_after: the share with it.
    """

    rules_before: int
    rules_after: int
    accuracy_before: float
    accuracy_after: float

    def __str__(self) -> str:
        return (
            f"Pruning kept {self.rules_after:,} of {self.rules_before:,} rules. "
            f"On held-out examples, accuracy went from {self.accuracy_before:.1%} to {self.accuracy_after:.1%}."
        )


def check(rules: Sequence[Rule], decisions: Decisions, states: States, actions: Any) -> Check:
    """Compare the conclusions of the rules that fired with the right actions.

    `decisions.rules` has the place in `rules` of the rule that fired for each state, or NO_RULE, which is -1.
    `decisions.ties[0]` lists the states for which a rule with another conclusion fired too.
    """
    # Each right action, as its place among the different ones, the `symbols`.
    wanted, symbols = encode(action_column(actions, states))
    code_of = {symbol: code for code, symbol in enumerate(symbols)}
    code_by_rule = [code_of.get(rule.conclusion, _NO_ACTION) for rule in rules]
    code_by_rule.append(_NO_ACTION)  # for NO_RULE
    is_right = np.array(code_by_rule)[decisions.rules] == wanted
    tied_rows = np.unique(decisions.ties[0])
    is_right[tied_rows] = False

    right_counts = np.bincount(wanted[is_right], minlength=len(symbols)).tolist()
    totals = np.bincount(wanted, minlength=len(symbols)).tolist()
    by_action = {symbol: (right_counts[code], totals[code]) for symbol, code in code_of.items()}
    unanswered = int((decisions.rules == NO_RULE).sum())
    return Check(by_action, np.flatnonzero(~is_right), len(tied_rows), unanswered)
