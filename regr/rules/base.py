"""A hierarchical knowledge base: rules, their exceptions, and the exceptions to those."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from math import comb, inf
from os import PathLike
from pathlib import Path
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.errors import InputError
from regr.rules import text
from regr.rules.checking import Check, check
from regr.rules.reasoning import Decisions, RuleIndex, RuleTree
from regr.rules.rule import Rule
from regr.rules.states import State, States, names, numbers, refuse_unknown
from regr.rules.symbols import Interval, Symbol, order, plain


class RuleBase:
    """Rules on levels, each level an exception to those above it (Apeldoorn, Definition 3.3).

    A state is a row with a symbol for each sensor, or a dict by their names. None, NaN and an absent key all mean that
    a value is missing. Many states are a list of those, a 2-D array or a DataFrame.

    Args:
        sensors: their names, or the symbols that each is known to have. A numeric sensor's are intervals.
        target: what the conclusions are called.
        actions: conclusions that are known, besides those of the rules.
    """

    def __init__(
        self,
        sensors: Iterable[str] | Mapping[str, Iterable[Symbol]],
        rules: Iterable[Rule] = (),
        *,
        target: str = "action",
        actions: Iterable[Symbol] = (),
    ) -> None:
        if not isinstance(target, str):
            raise InputError(f"`target` is a name for the conclusions, so it must be text, not {brief(target)}.")
        self.sensors, self.target = names(sensors), target
        self._places = {sensor: place for place, sensor in enumerate(self.sensors)}
        known = sensors if isinstance(sensors, Mapping) else dict.fromkeys(self.sensors, ())
        self._symbols = {sensor: dict.fromkeys(map(plain, symbols)) for sensor, symbols in known.items()}
        self._actions = dict.fromkeys(map(plain, actions))
        self._rules: dict[Rule, None] = {}
        self._source: text.Document | None = None
        for rule in rules:
            if not isinstance(rule, Rule):
                raise InputError(f"{brief(rule)} is no Rule. Use Rule.of(conditions, action), or RuleBase.from_text.")
            self._keep(self._in_order(rule))

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """All rules: the general ones first, and within a level the heaviest first."""
        keys = {(s, value): (self._places[s], order(value)) for s, values in self._symbols.items() for value in values}
        rank = {condition: place for place, condition in enumerate(sorted(keys, key=keys.__getitem__))}.__getitem__
        return tuple(
            sorted(self._rules, key=lambda r: (len(r.premise), -r.weight, *map(rank, r.premise), order(r.conclusion)))
        )

    @property
    def symbols(self) -> dict[str, tuple[Symbol, ...]]:
        """The values that each sensor is known to have."""
        return {sensor: tuple(sorted(values, key=order)) for sensor, values in self._symbols.items()}

    @property
    def actions(self) -> tuple[Symbol, ...]:
        return tuple(sorted(self._actions, key=order))

    def infer(self, state: State) -> set[Symbol]:
        """Return the conclusions of the rules that fire. If there are several, they are equally good."""
        return {rule.conclusion for rule in self._fired(self._read(state))}

    def why(self, state: State) -> list[Rule]:
        """Return the rules that fire."""
        fired = self._fired(self._read(state))
        return sorted(fired, key=lambda r: ([(self._places[s], order(v)) for s, v in r.premise], order(r.conclusion)))

    def decide(self, states: Any) -> Decisions:
        """Return which rules fire, for many states at once."""
        return self._index.decide(States(states, self.sensors))

    def predict(self, states: Any) -> NDArray[np.object_]:
        """Return one conclusion for each state: that of the first rule that fires, or None."""
        conclusions = np.fromiter([*self._index.conclusions, None], object)
        return conclusions.take(np.append(self._index.conclusion_of, -1)).take(self.decide(states).rules)

    def infer_many(self, states: Any) -> list[frozenset[Symbol]]:
        """Return what `infer` would for each state."""
        decisions, index = self.decide(states), self._index
        sets = np.fromiter([*(frozenset([conclusion]) for conclusion in index.conclusions), frozenset()], object)
        answers: list[frozenset[Symbol]] = sets[np.append(index.conclusion_of, -1)][decisions.rules].tolist()
        for row, rule in decisions.ties.T.tolist():
            answers[row] |= {self.rules[rule].conclusion}
        return answers

    def check(self, states: Any, actions: Any) -> Check:
        """Count the examples whose action, and no other, is inferred."""
        given = States(states, self.sensors)
        return check(self.rules, self._index.decide(given), given, actions)

    def revise(self, state: State, action: Symbol) -> bool:
        """Make this state give this action, and say whether that took a change (Algorithm 5.1).

        Only complete rules come and go, so no other state is affected. A number stands for its whole interval.
        """
        values, action = self._read(state), plain(action)
        if self.infer(values) == {action}:
            return False
        premise = tuple((sensor, self._symbol_for(sensor, value)) for sensor, value in values.items())
        for rule in self._tree.most_specific(values):
            if len(rule.premise) == len(self.sensors):
                del self._rules[rule]
                self._tree.remove(rule)
        if self.infer(values) != {action}:
            self._keep(rule := Rule(premise, action, 1.0))
            self._tree.add(rule)
        for stale in ("rules", "_index"):
            self.__dict__.pop(stale, None)
        return True

    def merge(self, *others: RuleBase) -> RuleBase:
        """Return a base with the sensors and rules of all. Where rules differ only in weight, the lowest stays."""
        symbols: dict[str, list[Symbol]] = {}
        lightest: dict[Any, Rule] = {}
        for base in (self, *others):
            if not isinstance(base, RuleBase):
                raise InputError(f"merge takes bases, each as an argument of its own, not {brief(base)}.")
            if base.target != self.target:
                raise InputError(f"A base about {base.target!r} cannot be merged with one about {self.target!r}.")
            for sensor, values in base.symbols.items():
                symbols.setdefault(sensor, []).extend(values)
            for rule in base:
                key = frozenset(rule.premise), rule.conclusion
                lightest[key] = min(lightest.get(key, rule), rule, key=lambda each: each.weight)
        actions = [action for base in (self, *others) for action in base.actions]
        return RuleBase(symbols, lightest.values(), target=self.target, actions=actions)

    def strategic_depth(
        self, sizes: Iterable[int] | None = None, *, normalised: bool = False, growth: float = 2
    ) -> float:
        """Measure how much the base rests on exceptions (Definitions 4.1 and 5.1).

        Args:
            sizes: how many symbols each sensor has. By default, those that the base knows.
            normalised: divide by the depth of a base with a rule for every premise.
            growth: how much more an exception counts with each level.
        """
        counts = [max(1, len(known)) for known in self._symbols.values()] if sizes is None else list(map(int, sizes))
        if len(counts) != len(self.sensors) or min(counts, default=1) < 1 or not 0 < growth < inf:
            raise InputError(
                f"Give a positive size for each of the {len(self.sensors)} sensors, and a positive growth."
            )
        premises = [1]  # how many there are of each length
        for count in counts:
            premises = [old + count * shorter for old, shorter in zip([*premises, 0], [0, *premises], strict=True)]
        levels = Counter(len(rule.premise) for rule in self._rules)
        # Exact, since with hundreds of sensors the terms outgrow a float.
        factor, terms = Fraction(growth), len(premises)
        total = sum(comb(terms, level) * factor**level * rules / premises[level] for level, rules in levels.items())
        depth = total / ((1 + factor) ** terms - factor**terms) if normalised else total
        return float(depth) if depth < sys.float_info.max else inf

    def to_text(self) -> str:
        """Return the form that a person can edit and `from_text` reads back exactly.

        A base that was read from text keeps its comments and its layout.
        """
        source = self._source if self._source and self._source.target == self.target else None
        return text.write(text.Document(self.symbols, list(self.rules), self.target, self.actions), source)

    @classmethod
    def from_text(cls, source: str, origin: str = "The text") -> RuleBase:
        document = text.read(source, origin)
        base = cls(document.symbols, document.rules, target=document.target, actions=document.actions)
        base._source = document
        return base

    def save(self, path: str | PathLike[str]) -> None:
        """Write the text form. It replaces the file in one step."""
        from regr.data.files import text_output

        with text_output(Path(path)) as stream:
            stream.write(self.to_text())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> RuleBase:
        from regr.data.files import read_text

        return cls.from_text(read_text(Path(path)), str(path))

    def __len__(self) -> int:
        return len(self._rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __str__(self) -> str:
        return ";\n".join("  " * len(rule.premise) + str(rule) for rule in self) or "no rules"

    def __repr__(self) -> str:
        return f"<RuleBase: {len(self)} rules on {len(self.sensors)} sensors>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name not in ("_tree", "_index")}

    @cached_property
    def _tree(self) -> RuleTree:
        return RuleTree(self._rules)

    @cached_property
    def _index(self) -> RuleIndex:
        return RuleIndex(self.rules)

    def _in_order(self, rule: Rule) -> Rule:
        places = [self._places.get(sensor, -1) for sensor, _ in rule.premise]
        if -1 in places:
            refuse_unknown(dict(rule.premise), self.sensors)
        if places == sorted(places):
            return rule
        return replace(rule, premise=tuple(sorted(rule.premise, key=lambda condition: self._places[condition[0]])))

    def _keep(self, rule: Rule) -> None:
        self._rules[rule] = self._actions[rule.conclusion] = None
        for sensor, value in rule.premise:
            self._symbols[sensor][value] = None

    def _read(self, state: Any) -> dict[str, Symbol]:
        if isinstance(state, Mapping):
            if not state.keys() <= self._places.keys():
                refuse_unknown(state, self.sensors)
            return {sensor: plain(state.get(sensor)) for sensor in self.sensors}
        if isinstance(state, str | bytes | set | frozenset) or not hasattr(state, "__len__"):
            raise InputError(f"A state is a row of symbols or a dict, not {brief(state)}.")
        if hasattr(state, "iloc") and any(isinstance(label, str) for label in state.keys()):  # noqa: SIM118
            return self._read(dict(state))
        if len(state) != len(self.sensors):
            names(self.sensors, len(state))
        return dict(zip(self.sensors, map(plain, state.tolist() if hasattr(state, "tolist") else state), strict=True))

    def _fired(self, values: dict[str, Symbol]) -> list[Rule]:
        rules = self._tree.most_specific(values)
        if len(rules) < 2:
            return rules
        heaviest = max(rule.weight for rule in rules)
        return [rule for rule in rules if rule.weight == heaviest]

    def _symbol_for(self, sensor: str, value: Symbol) -> Symbol:
        """Return the numbers that no interval of the sensor tells from this one, or else the value itself."""
        intervals = [symbol for symbol in self._symbols[sensor] if isinstance(symbol, Interval)]
        if not intervals or value is None:
            return value
        number = numbers([value], sensor)[0]
        edges = [-inf, inf, *(edge for interval in intervals for edge in (interval.low, interval.high))]
        return Interval(max(edge for edge in edges if edge <= number), min(edge for edge in edges if edge > number))
