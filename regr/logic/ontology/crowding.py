"""Where a maximum cardinality leaves a witness no room of its own, so that it must be another filler."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, permutations
from typing import NamedTuple

from regr.graph.expressions import And, Or
from regr.logic.ontology.inclusions import joined, negate
from regr.logic.ontology.normal import DATA_TOP, TOP, Demand, Implication, Limit, NormalForm, Universal
from regr.logic.ontology.propagation import Propagator

_LARGEST_CROWD = 200  # beyond this many demands under one limit, only each demand alone is counted against it
_STEPS_FOR_NAMES = 500_000  # in derived atoms


class Crowd(NamedTuple):
    """Demands whose witnesses all count towards a limit, and of which no two can share one."""

    limit: Limit
    demands: list[Demand]


def share_witnesses(form: NormalForm, propagator: Propagator) -> list[Crowd]:
    """State that under a limit of one, the one filler is every demand's witness. Return who competes for a limit."""
    below: dict[int, list[Demand]] = defaultdict(list)
    for demand in form.demands.values():
        for role in form.roles.above(demand.role):
            below[role].append(demand)
    functional = {limit.role for limit in form.limits if is_functional(limit)}
    crowds = []
    for limit in {limit[:5]: limit for limit in form.limits if not limit.unless}.values():
        if is_functional(limit) or functional.isdisjoint(form.roles.above(limit.role)):
            counted = [demand for demand in below[limit.role] if _counts(demand, limit, propagator)]
            for demand in counted if limit.count == 1 else ():
                _merge(form, propagator, limit, demand)
                crowds.append(Crowd(limit, [demand]))
            if limit.count > 1:
                crowds += (Crowd(limit, group) for group in _exclusive_groups(counted, propagator))
    return crowds


def tell_individuals_apart(form: NormalForm, propagator: Propagator, crowds: list[Crowd]) -> None:
    """State that a limit of one cannot hold with two named fillers, if their being one would contradict the facts.

    Were a and b one, then each individual with `r value a` would also have `r value b`.
    """
    individuals = form.individuals()
    groups: dict[tuple[Limit, int], list[Demand]] = defaultdict(list)
    for limit, (demand, *_) in crowds:
        if limit.count == 1 and demand.filler in individuals and not form.is_only_asserted(demand.atom):
            groups[limit, demand.role].append(demand)
    contested = {demand.atom for group in groups.values() if group[1:] for demand in group}
    holders: dict[int, list[int]] = defaultdict(list)
    for individual in individuals if contested else ():
        for atom in contested & state.atoms if (state := propagator.closure(TOP, individual)) else ():
            holders[atom].append(individual)
    last_step = propagator.steps + _STEPS_FOR_NAMES
    for (limit, _), group in groups.items():
        for pair in combinations(group[:_LARGEST_CROWD], 2):
            if propagator.steps > last_step:
                return
            if propagator.closure(*(demand.filler for demand in pair)) and not all(
                propagator.is_possible(TOP, holder, other.atom)
                for known, other in permutations(pair)
                for holder in holders[known.atom]
            ):
                body = tuple(atom for atom in (limit.guard, *(demand.atom for demand in pair)) if atom != TOP)
                form.implications.append(form.entailed(body, ()))
                propagator.add(body, ())


def is_functional(limit: Limit) -> bool:
    return limit.guard == TOP and not limit.unless and limit.count == 1 and limit.filler in (TOP, DATA_TOP)


def _counts(demand: Demand, limit: Limit, propagator: Propagator) -> bool:
    if limit.filler in (TOP, DATA_TOP, demand.filler):
        return True
    witness = propagator.closure(demand.filler)
    return witness is not None and limit.filler in witness.atoms


def _merge(form: NormalForm, propagator: Propagator, limit: Limit, demand: Demand) -> None:
    if demand.filler in (TOP, DATA_TOP, limit.filler):
        return
    guard, target, terms = demand.atom, demand.filler, form.terms
    definitions = []
    if limit.guard != TOP:
        guard = form.atom(joined(And, [terms[limit.guard], terms[demand.atom]]))
        definitions.append(Implication((limit.guard, demand.atom), (guard,), limit.source))
    if limit.filler not in (TOP, DATA_TOP):
        target = form.atom(joined(Or, [negate(terms[limit.filler]), terms[demand.filler]]))
        definitions.append(Implication((target, limit.filler), (demand.filler,), limit.source))
    for definition in definitions:
        form.implications.append(definition)
        propagator.add(definition.body, definition.head)
    form.universals.append(Universal(guard, limit.role, target, limit.source))


def _exclusive_groups(demands: list[Demand], propagator: Propagator) -> Iterator[list[Demand]]:
    """Yield, for each demand that is in none yet, a group around it that cannot grow."""
    covered: set[int] = set()
    for first in demands:
        if first.atom not in covered:
            group = [first]
            for other in demands if len(demands) <= _LARGEST_CROWD else ():
                if other != first and not any(propagator.closure(other.filler, known.filler) for known in group):
                    group.append(other)
            covered.update(demand.atom for demand in group)
            yield group
