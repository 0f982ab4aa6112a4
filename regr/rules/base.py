"""A rule base: general rules, their exceptions, and the exceptions to those.

Apeldoorn calls it a hierarchical knowledge base (Definition 3.3). A sensor is a named input, a state has a value for
each sensor, and an action is an answer. A rule's level is its number of conditions. Of the rules that hold for a state,
those on the deepest level fire, and of those the heaviest.

A symbol is one value, such as a text or a number. A condition is a sensor with a symbol or an interval, and a rule's
premise is its conditions.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from math import inf
from os import PathLike
from pathlib import Path
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.errors import InputError
from regr.rules import text
from regr.rules.checking import Check, Pruning, check
from regr.rules.depth import strategic_depth
from regr.rules.reasoning import NO_RULE, Decisions, RuleIndex, RuleTrie
from regr.rules.retyping import TrainedTypes
from regr.rules.rule import Condition, Rule
from regr.rules.states import State, States, as_floats, checked_names, refuse_unknown
from regr.rules.symbols import Interval, Symbol, as_symbol, sort_key
from regr.storage.files import text_output


class RuleBase:
    """Rules on levels, each level an exception to those above it.

    A state is a row with a symbol for each sensor, or a dict by their names. None, NaN and an absent key all mean that
    a value is missing. Many states are a list of those, a 2-D array or a DataFrame.

    Args:
        sensors: their names, or the symbols that each is known to have. A numeric sensor's are intervals.
        rules: in any order.
        target: what the conclusions are called.
        actions: conclusions that are known, besides those of the rules.

    Attributes:
        pruning: what pruning did when the base was extracted, or None if it dropped no rule. It is not saved.
    """

    pruning: Pruning | None = None
    _loaded_from: Path | None = None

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
        self.sensors = checked_names(sensors)
        self.target = target
        self._places = {sensor: place for place, sensor in enumerate(self.sensors)}
        known = sensors if isinstance(sensors, Mapping) else dict.fromkeys(self.sensors, ())
        # Dicts with no values serve as sets that keep their order.
        self._symbols = {sensor: dict.fromkeys(map(as_symbol, symbols)) for sensor, symbols in known.items()}
        self._actions = dict.fromkeys(map(as_symbol, actions))
        self._rules: dict[Rule, None] = {}
        self._source: text.RuleFile | None = None
        for rule in rules:
            if not isinstance(rule, Rule):
                raise InputError(f"{brief(rule)} is no Rule. Use Rule.of(conditions, action), or RuleBase.from_text.")
            self._keep(self._in_sensor_order(rule))

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """All rules: the general ones first, and within a level the heaviest first."""
        # Each condition is ranked once, since comparing ranks is far faster than comparing symbols.
        conditions = [(sensor, value) for sensor, values in self._symbols.items() for value in values]
        conditions.sort(key=self._condition_key)
        rank_of = {condition: rank for rank, condition in enumerate(conditions)}.__getitem__

        def rule_key(rule: Rule) -> tuple[Any, ...]:
            return len(rule.premise), -rule.weight, *map(rank_of, rule.premise), sort_key(rule.conclusion)

        return tuple(sorted(self._rules, key=rule_key))

    @property
    def symbols(self) -> dict[str, tuple[Symbol, ...]]:
        """The values that each sensor is known to have."""
        return {sensor: tuple(sorted(values, key=sort_key)) for sensor, values in self._symbols.items()}

    @property
    def actions(self) -> tuple[Symbol, ...]:
        """The conclusions that are known."""
        return tuple(sorted(self._actions, key=sort_key))

    @cached_property
    def trained_types(self) -> TrainedTypes:
        """What the classifier and the learner read new rows by, so that 42 is the known code "0042"."""
        return TrainedTypes(self._symbols)

    def infer(self, state: State) -> set[Symbol]:
        """Return the conclusions of the rules that fire. If there are several, they are equally good.

        Args:
            state: a row of symbols, or a dict by sensor.
        """
        return {rule.conclusion for rule in self._firing(self._by_sensor(state))}

    def why(self, state: State) -> list[Rule]:
        """Return the rules that fire.

        Args:
            state: a row of symbols, or a dict by sensor.
        """
        fired = self._firing(self._by_sensor(state))
        return sorted(fired, key=lambda rule: (list(map(self._condition_key, rule.premise)), sort_key(rule.conclusion)))

    def decide(self, states: Any) -> Decisions:
        """Return which rules fire, for many states at once.

        Args:
            states: rows, dicts, a 2-D array or a DataFrame.
        """
        return self._index.decide(States(states, self.sensors))

    def predict(self, states: Any) -> NDArray[np.object_]:
        """Return one conclusion for each state: that of the first rule that fires, or None.

        Args:
            states: rows, dicts, a 2-D array or a DataFrame.
        """
        return self._answers(self.decide(states), [*self._index.conclusions, None])

    def infer_many(self, states: Any) -> list[frozenset[Symbol]]:
        """Return what `infer` would for each state.

        Args:
            states: rows, dicts, a 2-D array or a DataFrame.
        """
        decisions = self.decide(states)
        singletons = [frozenset([conclusion]) for conclusion in self._index.conclusions]
        answers: list[frozenset[Symbol]] = self._answers(decisions, [*singletons, frozenset()]).tolist()
        # A tie is a further rule that fired for a row, with another conclusion.
        for row, rule in decisions.ties.T.tolist():
            answers[row] |= {self.rules[rule].conclusion}
        return answers

    def check(self, states: Any, actions: Any) -> Check:
        """Count the examples whose action, and no other, is inferred.

        Args:
            states: rows, dicts, a 2-D array or a DataFrame.
            actions: the right answer for each state.
        """
        given = States(states, self.sensors)
        return check(self.rules, self._index.decide(given), given, actions)

    def revise(self, state: State, action: Symbol) -> bool:
        """Make this state give this action, and say whether that took a change (Algorithm 5.1).

        Only rules with a condition on every sensor come and go, so no other state is affected.

        Args:
            state: a row of symbols, or a dict by sensor. A number stands for its whole interval.
            action: what it must give.
        """
        values = self._by_sensor(state)
        action = as_symbol(action)
        if self.infer(values) == {action}:
            return False
        premise = tuple((sensor, self._symbol_for(sensor, value)) for sensor, value in values.items())
        # First drop the rules that are about this state alone, since the general ones may then be right.
        for rule in self._trie.most_specific(values):
            if len(rule.premise) == len(self.sensors):
                del self._rules[rule]
                self._trie.remove(rule)
        if self.infer(values) != {action}:
            exception = Rule(premise, action, 1.0)
            self._keep(exception)
            self._trie.add(exception)
        for cached in ("rules", "trained_types", "_index"):
            self.__dict__.pop(cached, None)
        return True

    def merge(self, *others: RuleBase) -> RuleBase:
        """Return a base with the sensors and rules of all. Where rules differ only in weight, the lowest stays.

        Args:
            others: bases with the same target.
        """
        symbols: dict[str, list[Symbol]] = {}
        actions: list[Symbol] = []
        lightest: dict[tuple[frozenset[Condition], Symbol], Rule] = {}
        for base in (self, *others):
            if not isinstance(base, RuleBase):
                raise InputError(f"merge takes bases, each as an argument of its own, not {brief(base)}.")
            if base.target != self.target:
                raise InputError(f"A base about {base.target!r} cannot be merged with one about {self.target!r}.")
            for sensor, values in base.symbols.items():
                symbols.setdefault(sensor, []).extend(values)
            actions += base.actions
            for rule in base:
                key = frozenset(rule.premise), rule.conclusion
                if key not in lightest or rule.weight < lightest[key].weight:
                    lightest[key] = rule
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
        if sizes is None:
            sizes = [max(1, len(known)) for known in self._symbols.values()]
        sizes = list(map(int, sizes))
        if len(sizes) != len(self.sensors) or min(sizes, default=1) < 1 or not 0 < growth < inf:
            raise InputError(
                f"Give a positive size for each of the {len(self.sensors)} sensors, and a positive growth."
            )
        levels = [len(rule.premise) for rule in self._rules]
        return strategic_depth(levels, sizes, growth, normalised)

    def to_text(self) -> str:
        """Return the form that a person can edit and `from_text` reads back exactly.

        A base that was read from text keeps its comments and its layout.
        """
        contents = text.RuleFile(self.symbols, list(self.rules), self.target, self.actions)
        if self._source is not None and self._source.target == self.target:
            return text.write(contents, self._source)
        return text.write(contents)

    @classmethod
    def from_text(cls, source: str, origin: str = "The text") -> RuleBase:
        """Read a base from its text form.

        Args:
            source: text as `to_text` gives it.
            origin: what to call the text in an error.
        """
        contents = text.read(source, origin)
        base = cls(contents.symbols, contents.rules, target=contents.target, actions=contents.actions)
        base._source = contents
        return base

    def save(self, path: str | PathLike[str]) -> None:
        """Write the text form.

        Args:
            path: the file, which is replaced in one step.
        """
        # A command replaces no file that it has read, except the one that this base came from.
        is_own_file = Path(path).resolve() == self._loaded_from
        with text_output(Path(path), update=is_own_file) as stream:
            stream.write(self.to_text())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> RuleBase:
        """Read a base from a file.

        Args:
            path: a file that `save` wrote, or that a person wrote in the same form.
        """
        from regr.data.files import read_text  # slow to import, and most programs load no base

        base = cls.from_text(read_text(Path(path)), str(path))
        base._loaded_from = Path(path).resolve()
        return base

    def __len__(self) -> int:
        return len(self._rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __str__(self) -> str:
        if not self._rules:
            return "no rules"
        return ";\n".join("  " * len(rule.premise) + str(rule) for rule in self)

    def __repr__(self) -> str:
        return f"<RuleBase: {len(self)} rules on {len(self.sensors)} sensors>"

    def __getstate__(self) -> dict[str, Any]:
        rebuilt_on_use = ("trained_types", "_trie", "_index")
        return {name: value for name, value in self.__dict__.items() if name not in rebuilt_on_use}

    @cached_property
    def _trie(self) -> RuleTrie:
        """Finds the rules for one state. `revise` keeps it up to date."""
        return RuleTrie(self._rules)

    @cached_property
    def _index(self) -> RuleIndex:
        """Finds the rules for many states at once. It is built anew after a change."""
        return RuleIndex(self.rules)

    def _answers(self, decisions: Decisions, by_conclusion: list[Any]) -> NDArray[np.object_]:
        """Return each state's entry of a list that has one for each conclusion, and a last one for no rule."""
        entries = np.fromiter(by_conclusion, object)
        # `conclusion_of` numbers each rule's conclusion. NO_RULE is -1, so it picks the last entry, here and below.
        by_rule = entries.take(np.append(self._index.conclusion_of, NO_RULE))
        return by_rule.take(decisions.rules)

    def _condition_key(self, condition: Condition) -> tuple[int, tuple[Any, ...]]:
        """Sort conditions by the sensor's place, and then by value."""
        sensor, value = condition
        return self._places[sensor], sort_key(value)

    def _in_sensor_order(self, rule: Rule) -> Rule:
        """Return the rule with its conditions in the order of the sensors, so that equal rules compare equal."""
        places = [self._places.get(sensor, -1) for sensor, _ in rule.premise]
        if -1 in places:
            refuse_unknown(dict(rule.premise), self.sensors)
        if places == sorted(places):
            return rule
        return replace(rule, premise=tuple(sorted(rule.premise, key=self._condition_key)))

    def _keep(self, rule: Rule) -> None:
        """Add a rule, and count its values and its conclusion as known."""
        self._rules[rule] = None
        self._actions[rule.conclusion] = None
        for sensor, value in rule.premise:
            self._symbols[sensor][value] = None

    def _by_sensor(self, state: Any) -> dict[str, Symbol]:
        """Return a state, in whichever form, as a symbol for each sensor."""
        if isinstance(state, Mapping):
            if not state.keys() <= self._places.keys():
                refuse_unknown(state, self.sensors)
            return {sensor: as_symbol(state.get(sensor)) for sensor in self.sensors}
        if isinstance(state, str | bytes | set | frozenset) or not hasattr(state, "__len__"):
            raise InputError(f"A state is a row of symbols or a dict, not {brief(state)}.")
        is_series = hasattr(state, "iloc")
        if is_series and any(isinstance(label, str) for label in state.keys()):  # noqa: SIM118
            return self._by_sensor(dict(state))
        if len(state) != len(self.sensors):
            checked_names(self.sensors, len(state))  # raises
        values = state.tolist() if hasattr(state, "tolist") else state
        return dict(zip(self.sensors, map(as_symbol, values), strict=True))

    def _firing(self, values: dict[str, Symbol]) -> list[Rule]:
        """Return the heaviest of the most specific rules that hold for a state."""
        rules = self._trie.most_specific(values)
        if len(rules) < 2:
            return rules
        heaviest = max(rule.weight for rule in rules)
        return [rule for rule in rules if rule.weight == heaviest]

    def _symbol_for(self, sensor: str, value: Symbol) -> Symbol:
        """Return the numbers that no interval of the sensor tells from this one, or else the value itself."""
        intervals = [symbol for symbol in self._symbols[sensor] if isinstance(symbol, Interval)]
        if not intervals or value is None:
            return value
        number = as_floats([value], sensor)[0]
        edges = [-inf, inf]
        for interval in intervals:
            edges += [interval.low, interval.high]
        low = max(edge for edge in edges if edge <= number)
        high = min(edge for edge in edges if edge > number)
        return Interval(low, high)
