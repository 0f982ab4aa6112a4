"""How well a base agrees with examples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regr.rules.reasoning import Decisions
from regr.rules.rule import Rule
from regr.rules.states import Indices, States, actions_of, encode
from regr.rules.symbols import Symbol, spelled


@dataclass(frozen=True)
class Check:
    """An example is right if its action, and no other, is inferred.

    Attributes:
        by_action: the right examples and all examples of each action.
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
        return sum(total for _, total in self.by_action.values())

    @property
    def right(self) -> int:
        return self.total - len(self.wrong)

    @property
    def accuracy(self) -> float:
        return self.right / self.total

    def __str__(self) -> str:
        others = [(self.ambiguous, "with several conclusions"), (self.unanswered, "with no rule")]
        lines = [", ".join([_share(self.right, self.total), *(f"{count} {what}" for count, what in others if count)])]
        lines += [f"  {spelled(action)}: {_share(*counts)}" for action, counts in self.by_action.items()]
        return "\n".join(lines)


def _share(right: int, total: int) -> str:
    # Rounded down, so that 100% means all.
    return f"{right} of {total} right ({1000 * right // total / 10:.1f}%)"


def check(rules: Sequence[Rule], decisions: Decisions, states: States, actions: Any) -> Check:
    wanted, symbols = encode(actions_of(actions, states))
    place_of = {symbol: place for place, symbol in enumerate(symbols)}
    is_right = np.array([*(place_of.get(rule.conclusion, -1) for rule in rules), -1])[decisions.rules] == wanted
    tied = np.unique(decisions.ties[0])
    is_right[tied] = False
    right, total = (np.bincount(rows, minlength=len(symbols)).tolist() for rows in (wanted[is_right], wanted))
    by_action = dict(zip(symbols, zip(right, total, strict=True), strict=True))
    return Check(by_action, np.flatnonzero(~is_right), len(tied), int((decisions.rules < 0).sum()))
