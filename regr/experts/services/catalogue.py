"""The abstract plan's first half: which descriptions can lead to a goal, going by their patterns alone."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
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
        groups: those that give the same, as far as anything asks, suppliers first wherever no cycle forbids it.
        consumers: for each group, the places of the groups that can use what it gives.
        wanted: for each description, the triples of its postcondition that something asks for.
        waits: whether each group gathers many inputs where there is a cycle, and so waits for all the others.
    """

    groups: list[list[int]]
    consumers: list[set[int]]
    wanted: dict[int, list[Triple]]
    waits: list[bool]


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
        """Walk back from the goal."""
        first = self._all_suppliers(goal)
        relevant, _ = _postorder(first, self._suppliers_of)
        patterns = [goal, *(self._described[number].single for number in relevant)]
        asked = {(t[1], target) for p in patterns for g in p.groups() for t in g.triples for target in g.targets(t)}
        verbs = {verb for verb, _ in asked}
        wanted, alike = {}, defaultdict(list)
        for number in sorted(relevant):
            wanted[number] = [
                (subject, verb, target)
                for subject, verb, target in self._described[number].gives.all_triples
                if (verb in verbs if target[0] == "?" else (verb, target) in asked or (verb, None) in asked)
            ]
            alike[_shape(self._described[number], wanted[number]) or number].append(number)
        leader = {number: group[0] for group in alike.values() for number in group}
        members = {group[0]: group for group in alike.values()}
        feeding = {k: sorted({leader[s] for n in group for s in self._suppliers[n]}) for k, group in members.items()}
        order, cyclic = _postorder([leader[number] for number in first], feeding.__getitem__)
        waits = {number: cyclic and self._described[number].gathers for number in order}
        order.sort(key=waits.__getitem__)
        places = {number: place for place, number in enumerate(order)}
        consumers: list[set[int]] = [set() for _ in order]
        for number in order:
            for supplier in feeding[number]:
                consumers[places[supplier]].add(places[number])
        return Agenda([members[number] for number in order], consumers, wanted, sorted(waits.values()))

    def _suppliers_of(self, number: int) -> list[int]:
        if number not in self._suppliers:
            self._suppliers[number] = self._all_suppliers(self._described[number].loose)
        return self._suppliers[number]

    def _all_suppliers(self, pattern: Pattern) -> list[int]:
        subjects = [(group, subject) for group in pattern.groups() for subject in {t[0] for t in group.triples}]
        return sorted(set().union(*(self.suppliers(group, subject) for group, subject in subjects)))


def _shape(conditions: Conditions, wanted: list[Triple]) -> Hashable:
    """Return what is equal for descriptions that make one thing of the same kind, and None for any other."""
    if conditions.gathers or len(conditions.nodes) != 1 or conditions.gives.filters or conditions.gives.optionals:
        return None
    roles = dict.fromkeys(conditions.nodes, "node") | dict.fromkeys(conditions.values, "value")
    return tuple(sorted(tuple(roles.get(term, "input" if term[0] == "?" else term) for term in t) for t in wanted))


def _postorder(first: list[int], before: Callable[[int], list[int]]) -> tuple[list[int], bool]:
    """Return all that these lead to, each after those `before` it, and whether a cycle stood in the way of that."""
    order: dict[int, None] = {}
    path, seen, cyclic = [(-1, iter(first))], set(), False
    while path:
        if (number := next(path[-1][1], None)) is None:
            order[path.pop()[0]] = None
        elif number in seen:
            cyclic |= number not in order
        else:
            seen.add(number)
            path.append((number, iter(before(number))))
    return list(order)[:-1], cyclic
