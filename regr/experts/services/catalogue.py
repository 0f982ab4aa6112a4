"""The abstract plan's first half: which descriptions can lead to a goal, going by their patterns alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from regr.experts.services.conditions import Conditions
from regr.experts.services.patterns import Pattern
from regr.experts.services.terms import Term, Triple

Entry = TypeVar("Entry")


class _Index(Generic[Entry]):
    """Entries by the predicate and the object of a triple that they give. None stands for a variable."""

    def __init__(self) -> None:
        self._entries: defaultdict[Term, dict[Term | None, set[Entry]]] = defaultdict(dict)

    def add(self, triple: Triple, entry: Entry) -> None:
        self._entries[triple[1]].setdefault(None if triple[2][0] == "?" else triple[2], set()).add(entry)

    def find(self, group: Pattern, triple: Triple) -> set[Entry]:
        entries, targets = self._entries[triple[1]], group.targets(triple)
        found: Iterable[set[Entry]] = (entries[target] for target in (*targets, None) if target in entries)
        return set().union(*(entries.values() if None in targets else found))


@dataclass(frozen=True)
class Agenda:
    """The descriptions that matter for a goal, by their numbers.

    Attributes:
        ranks: a place for each, after those of its suppliers wherever no cycle forbids it.
        consumers: for each, those that can use what it gives.
    """

    ranks: dict[int, int]
    consumers: dict[int, list[int]]


class Catalogue:
    def __init__(self, described: Sequence[Conditions]) -> None:
        self._described = described
        self._makers = _Index[tuple[int, Term]]()  # of new things, by description and variable
        self._annotators = _Index[int]()  # that say more about things that exist
        self._suppliers: dict[int, list[int]] = {}
        self.constants = {term for each in described for triple in each.gives.all_triples for term in triple}
        for number, conditions in enumerate(described):
            for triple in conditions.gives.all_triples:
                if triple[0] in conditions.nodes:
                    self._makers.add(triple, (number, triple[0]))
                else:
                    self._annotators.add(triple, number)

    def suppliers(self, group: Pattern, subject: Term) -> set[int]:
        """Return the descriptions that can make such a thing as the subject, or give it one of its triples."""
        triples = [triple for triple in group.triples if triple[0] == subject]
        annotators = [self._annotators.find(group, triple) for triple in triples]
        makers = [self._makers.find(group, triple) for triple in triples] if subject[0] == "?" else []
        # A new thing must come with every triple that nothing can add to it later.
        innate = [found for found, later in zip(makers, annotators, strict=False) if not later]
        fitting = set.intersection(*innate) if innate else set().union(*makers)
        return {number for number, _ in fitting}.union(*annotators)

    def agenda(self, goal: Pattern) -> Agenda:
        """Walk back from the goal, depth first."""
        order: dict[int, None] = {}
        consumers: dict[int, list[int]] = {}
        path, cyclic = [(-1, iter(self._all_suppliers(goal)))], False
        while path:
            number, rest = path[-1]
            if (supplier := next(rest, None)) is None:
                order[path.pop()[0]] = None
                continue
            if supplier not in consumers:
                if supplier not in self._suppliers:
                    self._suppliers[supplier] = self._all_suppliers(self._described[supplier].loose)
                path.append((supplier, iter(self._suppliers[supplier])))
            else:
                cyclic |= supplier not in order
            consumers.setdefault(supplier, []).append(number)
        del order[-1]
        # In a cycle, what gathers many inputs waits until all that can come without it has come.
        ranked = sorted(order, key=lambda number: cyclic and self._described[number].gathers)
        return Agenda({number: rank for rank, number in enumerate(ranked)}, consumers)

    def _all_suppliers(self, pattern: Pattern) -> list[int]:
        subjects = [(group, subject) for group in pattern.groups() for subject in {t[0] for t in group.triples}]
        return sorted(set().union(*(self.suppliers(group, subject) for group, subject in subjects)))
