"""Telling apart two ways to the same thing from the ways to two things."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Item = TypeVar("Item")
_FEW = 24
_MANY_INPUTS = 256


@dataclass(frozen=True, slots=True)
class Lineage:
    """How some facts come about. Each int is a set, with a bit for each member.

    Attributes:
        traits: each role that data played on the way, with what played it. A role is a class, or a triple of a
            condition together with the source of the fact that met it.
        inputs: the terms of the start, and the numbers of the earlier calls, that the last calls take.
        pending: the calls that have yet to be made.
        once, twice: the descriptions that are used on the way, and those that are used on their own results.
        marks: the goal's constant properties that something on the way has.
    """

    traits: frozenset[tuple[Hashable, Hashable]] = frozenset()
    inputs: frozenset[Hashable] = frozenset()
    pending: int = 0
    once: int = 0
    twice: int = 0
    marks: int = 0

    @staticmethod
    def joined(parts: Sequence[Lineage]) -> Lineage:
        if len(parts) == 1:
            return parts[0]
        pending = once = twice = marks = 0
        for part in parts:
            pending |= part.pending
            once |= part.once
            twice |= part.twice
            marks |= part.marks
        traits = frozenset().union(*(part.traits for part in parts))
        # A bag's inputs are many, and are shared by all that come of it, so they are not copied without need.
        inputs = list({id(part.inputs): part.inputs for part in parts if part.inputs}.values())
        taken = inputs[0] if len(inputs) == 1 else frozenset().union(*(_brief(each) for each in inputs))
        return Lineage(traits, taken, pending, once, twice, marks)

    def summary(self) -> frozenset[tuple[Hashable, Hashable]]:
        """Return the traits with one for each role, in which all that play it together count as one thing."""
        players = defaultdict(list)
        for role, thing in self.traits:
            players[role].append(thing)
        return frozenset((role, frozenset(all_) if all_[1:] else all_[0]) for role, all_ in players.items())

    def exchangeable(self, other: Lineage) -> bool:
        """Whether both are about the same things: in no role does each have something that the other lacks."""
        roles = {role for role, _ in self.traits - other.traits}
        return roles.isdisjoint(role for role, _ in other.traits - self.traits)

    def refines(self, other: Lineage) -> bool:
        """Whether this takes all that the other takes, and more of the start, in place of calls yet to be made."""
        richer = self.inputs > other.inputs and all(isinstance(more, str) for more in self.inputs - other.inputs)
        return richer and bool(other.pending & ~self.pending)


def _brief(inputs: frozenset[Hashable]) -> frozenset[Hashable]:
    return inputs if len(inputs) <= _MANY_INPUTS else frozenset([inputs])


def choose(
    options: Sequence[tuple[Item, Lineage]],
    standing: Callable[[Lineage], Any],
    cost: Callable[[Lineage], Any],
    *,
    refine: bool,
    variants: bool = False,
) -> list[tuple[Item, Lineage]]:
    """Keep one of each set of exchangeable options: of those with the lowest standing, the cheapest.

    Args:
        refine: whether an option that refines the cheapest takes its place.
        variants: whether an option also stays if it has marks that the better ones lack.
    """
    if len(options) == 1:
        return list(options)
    chosen = []
    for group in _groups(options):
        kept: list[tuple[Item, Lineage]] = []
        for option in sorted(group, key=lambda option: (standing(option[1]), cost(option[1]))):
            own = option[1]
            rivals = [k for k in kept if not (variants and own.marks & ~k[1].marks) and own.exchangeable(k[1])]
            if all(refine and own.refines(rival) and standing(own) == standing(rival) for _, rival in rivals):
                beaten = [id(k) for k in rivals if not (variants and k[1].marks & ~own.marks)]
                kept = [*(k for k in kept if id(k) not in beaten), option]
        chosen += kept
    return chosen


def _groups(options: Sequence[tuple[Item, Lineage]]) -> Iterable[Sequence[tuple[Item, Lineage]]]:
    """Split many options by the roles that one thing plays in each, so that not all pairs have to be compared."""
    if len(options) <= _FEW:
        return [options]
    common = frozenset.intersection(*(lineage.traits for _, lineage in options))
    traits = [lineage.traits - common for _, lineage in options]
    lone = [{role for role, count in Counter(role for role, _ in own).items() if count == 1} for own in traits]
    telling = set.intersection(*lone)
    groups = defaultdict(list)
    for option, own in zip(options, traits, strict=True):
        groups[frozenset(trait for trait in own if trait[0] in telling)].append(option)
    return groups.values()
