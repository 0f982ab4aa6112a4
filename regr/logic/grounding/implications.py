"""Clauses by which one atom implies another: subclasses, domains, inverses. One table serves them all."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from regr.logic.form import Clause, Constraint, Literal
from regr.logic.grounding.keys import ByPredicate, Keys, contains
from regr_solvers.arrays import Ints, sorted_set


class Implication(NamedTuple):
    body: Literal
    head: Literal
    origin: int

    @staticmethod
    def of(constraint: Constraint, origin: int) -> "Implication | None":
        if not isinstance(constraint, Clause) or constraint.conditions or len(constraint.literals) != 2:
            return None
        body, head = constraint.literals[::-1] if constraint.literals[0].positive else constraint.literals
        variables = set(body.variables)
        fits = len(variables) == len(body.variables) <= 2 and variables.issuperset(head.variables)
        return Implication(body, head, origin) if fits and head.positive and not body.positive else None


class Edges(NamedTuple):
    tails: Ints
    heads: Ints
    origin: Ints


class Implications:
    def __init__(self, keys: Keys, rules: Sequence[Implication]) -> None:
        self._keys = keys
        self._table = table = ByPredicate(keys, [rule.body.predicate for rule in rules])
        self._origin = table.arranged([rule.origin for rule in rules])
        self._head = table.arranged([keys.number[rule.head.predicate] for rule in rules])
        self._rows_stay = all(rule.body.variables == rule.head.variables for rule in rules)
        self._strides = [table.arranged([self._stride(rule, place) for rule in rules]) for place in (0, 1)]

    def _stride(self, rule: Implication, place: int) -> int:
        """What the body's row at this place is multiplied by in the head's key."""
        moved = rule.body.variables[place : place + 1]
        return sum(1 << self._keys.shifts[to] for to, variable in enumerate(rule.head.variables) if variable in moved)

    def close(self, atoms: Ints, fresh: Ints, edges: list[Edges], admit: Callable[[Ints], Ints] | None) -> Ints:
        """Return the sorted `atoms` with all that the `fresh` ones among them imply, and note each edge."""
        while True:
            position, rule = self._table.entries(fresh)
            tails = fresh[position]
            if self._rows_stay:
                heads = (tails & ~self._keys.low_mask) + self._head[rule]
            else:
                heads = self._keys.row(tails, 0) * self._strides[0][rule] + self._head[rule]
                heads += self._keys.row(tails, 1) * self._strides[1][rule]
            edges.append(Edges(tails, heads, self._origin[rule]))
            atoms, fresh = extended(atoms, heads, admit)
            if not len(fresh):
                return atoms


def extended(atoms: Ints, wanted: Ints, admit: Callable[[Ints], Ints] | None) -> tuple[Ints, Ints]:
    """Return the sorted `atoms` with the `wanted` ones added, and those that were new."""
    fresh = wanted[~contains(atoms, wanted)]
    if not len(fresh):
        return atoms, fresh
    fresh = sorted_set(fresh) if admit is None else admit(sorted_set(fresh))
    atoms = np.concatenate((atoms, fresh))
    atoms.sort(kind="stable")
    return atoms, fresh
