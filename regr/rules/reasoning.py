"""Algorithm 3.1: of the rules whose premise holds, the most specific fire, and of those the heaviest.

The thesis's loop stops above the top level. Its text and its examples search that level too, and so do we.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from regr.rules.premises import Premises
from regr.rules.rule import Condition, Rule
from regr.rules.states import Indices, States, encode, numbers
from regr.rules.symbols import Interval, Symbol


@dataclass(slots=True)
class _Node:
    rules: list[Rule] = field(default_factory=list)
    children: dict[Condition, _Node] = field(default_factory=dict)


class RuleTree:
    """Answers one state at a time, and follows revisions. A premise is the path to its rule."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._root = _Node()
        self._intervals: dict[str, set[Interval]] = {}
        for rule in rules:
            self.add(rule)

    def add(self, rule: Rule) -> None:
        self._node(rule).rules.append(rule)

    def remove(self, rule: Rule) -> None:
        self._node(rule).rules.remove(rule)

    def _node(self, rule: Rule) -> _Node:
        node = self._root
        for condition in rule.premise:
            if condition not in node.children:
                node.children[condition] = _Node()
                if isinstance(condition[1], Interval):
                    self._intervals.setdefault(condition[0], set()).add(condition[1])
            node = node.children[condition]
        return node

    def most_specific(self, state: dict[str, Symbol]) -> list[Rule]:
        """Return the rules that hold on the deepest level where any does, whatever their weights."""
        facts = list(state.items())
        for sensor, intervals in self._intervals.items():
            value = state[sensor]
            number = value if isinstance(value, float) else numbers([value], sensor)[0]
            facts += [(sensor, interval) for interval in intervals if number in interval]
        found: list[Rule] = []
        nodes = [self._root]
        while nodes:
            found = [rule for node in nodes for rule in node.rules] or found
            nodes = [node.children[fact] for node in nodes if node.children for fact in facts if fact in node.children]
        return found


@dataclass(frozen=True)
class Decisions:
    """Which rules fired for each of many states.

    Attributes:
        rules: the place in `base.rules` of the first that fired, or -1 where none did, [states].
        ties: the state and the rule wherever one with another conclusion fired too, [2, ties].
    """

    rules: Indices
    ties: Indices


class RuleIndex:
    """Answers many states at once. `rules` are sorted by level, and within it by falling weight."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.conclusion_of, self.conclusions = encode([rule.conclusion for rule in rules])
        self._weights = np.array([rule.weight for rule in rules])
        conditions = dict.fromkeys(condition for rule in rules for condition in rule.premise)
        self._numbers = {condition: number for number, condition in enumerate(conditions, 1)}
        self._columns = _exclusive_columns(conditions)
        column_of = np.zeros(len(conditions) + 1, np.intp)
        for column, (sensor, values) in enumerate(self._columns):
            column_of[[self._numbers[sensor, value] for value in values]] = column
        self._levels: list[tuple[int, Premises]] = []
        start = 0
        for _, level in groupby(rules, lambda rule: len(rule.premise)):
            numbered = np.array([[self._numbers[condition] for condition in rule.premise] for rule in level], np.intp)
            self._levels.append((start, Premises(column_of[numbered], numbered)))
            start += len(numbered)

    def decide(self, states: States) -> Decisions:
        conditions = np.empty((len(self._columns), len(states)), np.intp)
        for column, (sensor, values) in enumerate(self._columns):
            conditions[column] = self._satisfied(states, sensor, values)
        decided, pending = np.full(len(states), -1), np.arange(len(states))
        ties = [np.empty((2, 0), np.intp)]
        none = len(self._weights)
        for start, premises in reversed(self._levels):
            rules, rows = premises.matches(conditions)
            rules += start
            first = np.full(len(pending), none)
            np.minimum.at(first, rows, rules)
            is_open = first == none
            decided[pending] = np.where(is_open, -1, first)
            if len(rows) > len(pending) - np.count_nonzero(is_open):
                winners = first[rows]
                is_tie = self._weights[rules] == self._weights[winners]
                is_tie &= self.conclusion_of[rules] != self.conclusion_of[winners]
                ties.append(np.stack([pending[rows[is_tie]], rules[is_tie]]))
            pending, conditions = pending[is_open], conditions.compress(is_open, axis=1)
        return Decisions(decided, np.concatenate(ties, axis=1))

    def _satisfied(self, states: States, sensor: str, values: list[Symbol]) -> Indices:
        """Return the number of the condition in this column that each state satisfies, or 0."""
        intervals = [value for value in values if isinstance(value, Interval)]
        if not intervals:
            places, symbols = encode(states[sensor])
            return np.array([self._numbers.get((sensor, symbol), 0) for symbol in symbols], np.intp)[places]
        edges = [edge for interval in intervals for edge in (interval.low, interval.high)]
        between_edges = np.zeros(len(edges) + 1, np.intp)
        between_edges[1::2] = [self._numbers[sensor, interval] for interval in intervals]
        return between_edges[np.searchsorted(edges, numbers(states[sensor], sensor), side="right")]


def _exclusive_columns(conditions: Iterable[Condition]) -> list[tuple[str, list[Symbol]]]:
    """Deal the conditions into columns, in each of which at most one can hold. Intervals that overlap are parted."""
    symbols: dict[str, list[Symbol]] = {}
    ranges: list[tuple[str, Interval]] = []
    for sensor, value in conditions:
        if isinstance(value, Interval):
            ranges.append((sensor, value))
        else:
            symbols.setdefault(sensor, []).append(value)
    layers: dict[str, list[list[Any]]] = {}
    for sensor, interval in sorted(ranges, key=lambda pair: pair[1].low):
        own = layers.setdefault(sensor, [])
        layer = next((layer for layer in own if layer[-1].high <= interval.low), None)
        if layer is None:
            own.append(layer := [])
        layer.append(interval)
    return [*symbols.items(), *((sensor, layer) for sensor, own in layers.items() for layer in own)]
