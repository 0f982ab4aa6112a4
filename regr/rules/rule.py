"""One rule: if these sensors have these values, conclude this."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import TypeAlias

from regr.errors import InputError
from regr.rules.symbols import Interval, Symbol, plain, spelled

Condition: TypeAlias = tuple[str, Symbol]


@dataclass(frozen=True, slots=True)
class Rule:
    """A rule of a base (Apeldoorn, Definition 3.2). Its level is the length of its premise.

    Attributes:
        premise: a symbol or an `Interval` for each of some sensors.
        weight: decides between the rules of one level. Extraction sets it to P(conclusion | premise).
    """

    premise: tuple[Condition, ...]
    conclusion: Symbol
    weight: float

    @classmethod
    def of(cls, premise: Mapping[str, Symbol] | Iterable[Condition], conclusion: Symbol, weight: float = 1) -> Rule:
        pairs = premise.items() if isinstance(premise, Mapping) else premise
        conditions = tuple((sensor, plain(value)) for sensor, value in pairs)
        if len(dict(conditions)) < len(conditions):
            raise InputError("A rule can have only one condition on each sensor.")
        if not isfinite(weight):
            raise InputError(f"The weight of a rule must be a finite number, not {weight}.")
        return cls(conditions, plain(conclusion), float(weight))

    @property
    def sentence(self) -> str:
        """The rule without its weight."""
        conditions = (
            value.about(spelled(sensor)) if isinstance(value, Interval) else f"{spelled(sensor)} = {spelled(value)}"
            for sensor, value in self.premise
        )
        opening = f"except when {' and '.join(conditions)}:" if self.premise else "usually"
        return f"{opening} {spelled(self.conclusion)}"

    def __str__(self) -> str:
        return f"{self.sentence} [{self.weight:.3g}]"
