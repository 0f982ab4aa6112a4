"""Which clauses bear on a goal, and the order in which they run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from regr.rules.swrl.clauses import Clause, Pattern, Predicate
from regr.rules.swrl.errors import RuleError
from regr_solvers.arrays import cycles


class Phase(NamedTuple):
    """Clauses that run once on all the facts, and then `readers` on what is new, until nothing is.

    Attributes:
        readers: by predicate, each clause that reads it, with the place in its body.
    """

    clauses: list[Clause]
    readers: dict[Predicate, list[tuple[Clause, int]]]


class Schedule:
    """The phases of a rule set. Each predicate is complete before a later stratum or an aggregate reads it."""

    def __init__(self, clauses: list[Clause]) -> None:
        self.concluding: dict[Predicate, list[Clause]] = {}
        self._reading: dict[Predicate, list[Clause]] = {}
        for clause in clauses:
            self.concluding.setdefault(clause.head.predicate, []).append(clause)
            for predicate in clause.reads:
                self._reading.setdefault(predicate, []).append(clause)
        self.aggregated = {predicate for clause in clauses for predicate in clause.aggregated}
        self.phases = [phase for stratum in self._strata() for phase in self._phases(stratum)]

    def upstream(self, goals: Iterable[Predicate], *, typing: bool = True) -> set[Predicate]:
        """Return the goals and all that they depend on, without `typing` not by way of domains and ranges."""

        def sources(predicate: Predicate) -> Iterator[Predicate]:
            for clause in self.concluding.get(predicate, ()):
                yield from clause.reads if typing or not clause.only_types else ()

        return _reachable(goals, sources)

    def downstream(self, given: Iterable[Predicate], *, typing: bool = True) -> set[Predicate]:
        def heads(predicate: Predicate) -> Iterator[Predicate]:
            return (each.head.predicate for each in self._reading.get(predicate, ()) if typing or not each.only_types)

        return _reachable(given, heads)

    def _strata(self) -> Iterator[list[Predicate]]:
        """Yield the groups of predicates that depend on each other, each after those that it reads."""
        sources = {
            head: [read for clause in clauses for read in clause.reads if read in self.concluding]
            for head, clauses in self.concluding.items()
        }
        group_of = dict(zip(sources, _components(sources), strict=True))
        members: dict[int, list[Predicate]] = defaultdict(list)
        order: TopologicalSorter[int] = TopologicalSorter()
        for head, group in group_of.items():
            members[group].append(head)
            order.add(group, *(group_of[read] for read in sources[head] if group_of[read] != group))
        return (members[group] for group in order.static_order())

    def _phases(self, stratum: list[Predicate]) -> Iterator[Phase]:
        heads = set(stratum)
        clauses = [clause for head in stratum for clause in self.concluding[head]]
        waiting = {clause: self._aggregated(clause) for clause in clauses if not heads.isdisjoint(clause.aggregated)}
        first = [clause for clause in clauses if clause not in waiting]
        started: list[Clause] = []
        for group in [first, *([clause] for clause in sorted(waiting, key=lambda each: len(waiting[each])))]:
            started += group
            readers: dict[Predicate, list[tuple[Clause, int]]] = {}
            for clause in started:
                for place, each in enumerate(clause.body):
                    if isinstance(each, Pattern) and (each.predicate.closure or each.predicate) in heads:
                        readers.setdefault(each.predicate, []).append((clause, place))
            if group:
                yield Phase(group, readers)

    def _aggregated(self, clause: Clause) -> set[Predicate]:
        """Return what a clause's aggregates depend on. A cycle through a domain is harmless as a rule, so it waits."""
        needed = self.upstream(clause.aggregated, typing=False)
        if clause.head.predicate in needed:
            raise RuleError(
                f"{clause.source} aggregates over facts that depend on its own conclusion, "
                f"{clause.head.predicate.name}. Conclude another property."
            )
        return needed


def _components(sources: dict[Predicate, list[Predicate]]) -> list[int]:
    number = {predicate: place for place, predicate in enumerate(sources)}
    links = [(number[head], number[read]) for head, reads in sources.items() for read in reads]
    readers, read = np.array(links, np.int64).reshape(-1, 2).T
    groups: list[int] = cycles(readers, read, len(sources))[1].tolist()
    return groups


def _reachable(start: Iterable[Predicate], neighbours: Callable[[Predicate], Iterable[Predicate]]) -> set[Predicate]:
    found = set(start)
    queue = list(found)
    for predicate in queue:
        queue += (new := set(neighbours(predicate)) - found)
        found |= new
    return found
