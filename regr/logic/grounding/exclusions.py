"""Counts that allow one atom of a group: disjointness and functionality. One table serves them all."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from regr.logic.form import Clause, Constraint, Predicate, Tally
from regr.logic.grounding.keys import ByPredicate, Keys
from regr.logic.grounding.search import Scene
from regr_solvers.arrays import NO_INTS, Ints
from regr_solvers.program import crowded_groups


class Exclusion(NamedTuple):
    """Of the atoms of these predicates that share their rows at `places`, or else their sample, one may be true."""

    predicates: tuple[Predicate, ...]
    places: tuple[int, ...]
    origin: int

    @staticmethod
    def of(constraint: Constraint, origin: int) -> "Exclusion | None":
        if isinstance(constraint, Clause):
            if len(constraint.literals) != 2 or any(literal.positive for literal in constraint.literals):
                return None
            tallies = tuple(Tally(1, literal) for literal in constraint.literals)
        elif constraint.bound == 1 and not constraint.unless and constraint.tallies:
            tallies = constraint.tallies
        else:
            return None
        variables, over = tallies[0].atom.variables, tallies[0].over
        predicates = tuple(tally.atom.predicate for tally in tallies)
        uniform = all((t.weight, t.atom.variables, t.over, t.conditions) == (1, variables, over, ()) for t in tallies)
        distinct = len(set(variables)) == len(variables) and len(set(predicates)) == len(predicates)
        if constraint.conditions or not (uniform and distinct and set(over) <= set(variables)):
            return None
        return Exclusion(predicates, tuple(k for k, variable in enumerate(variables) if variable not in over), origin)


def merged(exclusions: Sequence[Exclusion]) -> Iterator[Exclusion]:
    """Cover pairwise disjointness with cliques, which prune better and give a tighter LP. Origins are lost."""
    rivals: dict[Predicate, set[Predicate]] = defaultdict(set)
    pairs = []
    for exclusion in exclusions:
        if len(exclusion.predicates) == 2 and len(exclusion.places) == exclusion.predicates[0].arity:
            first, second = exclusion.predicates
            rivals[first].add(second)
            rivals[second].add(first)
            pairs.append(exclusion)
        else:
            yield exclusion

    covered: set[tuple[Predicate, ...]] = set()
    for exclusion in pairs:
        if tuple(sorted(exclusion.predicates)) not in covered:
            clique = list(exclusion.predicates)
            common = rivals[clique[0]] & rivals[clique[1]]
            for candidate in sorted(common):
                if candidate in common:
                    clique.append(candidate)
                    common &= rivals[candidate]
            covered.update(combinations(sorted(clique), 2))
            yield exclusion._replace(predicates=tuple(clique))


class Exclusions:
    def __init__(self, keys: Keys, exclusions: Sequence[Exclusion]) -> None:
        self._keys = keys
        entries = [(number, each, predicate) for number, each in enumerate(exclusions) for predicate in each.predicates]
        self._table = table = ByPredicate(keys, [predicate for _, _, predicate in entries])
        self._number = table.arranged([number for number, _, _ in entries])
        self._mask = table.arranged([keys.mask(each.places) for _, each, _ in entries])
        self._by_sample = not all(each.places for each in exclusions)
        self._origin = np.array([each.origin for each in exclusions], np.int64)

    def ground(self, atoms: Ints, scene: Scene) -> tuple[Ints, Ints, Ints]:
        """Return each member of a group of two or more: its group, its position in `atoms` and the group's origin."""
        if not len(self._origin):
            return NO_INTS, NO_INTS, NO_INTS
        position, entry = self._table.entries(atoms)
        members, mask = atoms[position], self._mask[entry]
        label = (members & mask) + self._number[entry]
        if self._by_sample:
            label += (scene.leaders[self._keys.row(members, 0)] << self._keys.shifts[0]) * (mask == 0)
        order = label.argsort(kind="stable")
        group, kept = crowded_groups(label[order], order)
        return group, position[kept], self._origin[label[kept] & self._keys.low_mask]
