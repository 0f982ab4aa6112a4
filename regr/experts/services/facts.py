"""What is known or promised, and the ways in which a pattern matches it."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from math import inf
from typing import NamedTuple

from regr.errors import InputError
from regr.experts.services.patterns import Filter, Pattern
from regr.experts.services.terms import ITEM, MEMBER, POSITION, Term, Triple, Values

PROMISED = "<urn:regr:promised:"
"""Starts the placeholder for what a call will make."""
MOST_MATCHES = 1_000_000


class Match(NamedTuple):
    """A solution of a pattern: the value of each variable, and the fact that each triple met."""

    values: Values
    facts: dict[Triple, Triple]


class Facts:
    """Indexed triples.

    A plan adds triples with placeholders. One for a value that is not known yet, which is called open, matches
    whatever it may turn out to be; so a pattern that can hold after the calls does hold in the plan.
    """

    def __init__(self, triples: Iterable[Triple] = ()) -> None:
        self.triples: dict[Triple, None] = {}
        self.open: dict[Term, Callable[[Term], bool]] = {}  # each with the test of what it can be
        self.guessed = False  # whether a match rested on what an open value may be
        self._index: defaultdict[tuple[Term | None, Term, Term | None], list[Triple]] = defaultdict(list)
        self._certain = len(self.add(triples))

    def add(self, triples: Iterable[Triple]) -> list[Triple]:
        """Return those that are new. A container's rdf:_1, rdf:_2 and so on are also its rdfs:member."""
        added = []
        for given in triples:
            listed = given[1] == ITEM or given[1].startswith(POSITION)
            for triple in (given, (given[0], MEMBER, given[2])) if listed else (given,):
                if triple not in self.triples:
                    self.triples[triple] = None
                    added.append(triple)
                    for key in self._keys(triple):
                        self._index[key].append(triple)
        return added

    def suppose(self) -> None:
        """Mark the point to which `retract` goes back."""
        self._certain, self.guessed = len(self.triples), False

    def retract(self) -> None:
        while len(self.triples) > self._certain:
            for key in self._keys(self.triples.popitem()[0]):
                self._index[key].pop()
        self.open.clear()

    def find(self, subject: Term | None, verb: Term, target: Term | None) -> Sequence[Triple]:
        """Return the facts with these terms, where None is any."""
        if subject is not None and target is not None:
            exact: Sequence[Triple] = [(subject, verb, target)] if (subject, verb, target) in self.triples else ()
        else:
            exact = self._index.get((subject, verb, target), ())
        if target is None or not self.open or (target.startswith(PROMISED) and target not in self.open):
            return exact
        if target in self.open:
            possible = self._index.get((subject, verb, None), ())
        else:
            possible = [fact for fact in self._index.get((subject, verb, PROMISED), ()) if self.open[fact[2]](target)]
        self.guessed |= bool(possible)
        return list(dict.fromkeys([*exact, *possible])) if possible else exact

    def match(self, pattern: Pattern, given: Values | None = None, shunned: Container[Triple] = ()) -> list[Match]:
        """Return all solutions that extend the given values. Optional groups do without the `shunned` facts."""
        return self._solve(pattern, Match(given or {}, {}), (), shunned)[0]

    def obstacle(self, pattern: Pattern) -> Triple | Filter | None:
        """Return the required triple or the filter that leaves the pattern without a solution."""
        return self._solve(pattern, Match({}, {}), (), ())[1]

    def _solve(
        self, group: Pattern, start: Match, barred: Container[Triple], shunned: Container[Triple]
    ) -> tuple[list[Match], Triple | Filter | None]:
        """Join the triple with the fewest facts next, and filter as early as possible."""
        matches, triples, tests = [start], list(group.triples), list(group.filters)
        while triples:
            triples.remove(triple := self._rarest(group, triples, matches[0].values))
            if not (matches := self._join(group, triple, matches, barred)):
                return [], triple
            for test in [test for test in tests if all(name in matches[0].values for name in test.variables)]:
                tests.remove(test)
                if not (matches := [match for match in matches if self._passes(test, match.values)]):
                    return [], test
        for optional in group.optionals:
            matches = [more for m in matches for more in self._solve(optional, m, shunned, shunned)[0] or [m]]
        for test in tests:
            if not (matches := [match for match in matches if self._passes(test, match.values)]):
                return [], test
        return matches, None

    def _rarest(self, group: Pattern, triples: list[Triple], values: Values) -> Triple:
        """Judge by one partial solution, which stands for all."""
        best, fewest = triples[0], inf
        for triple in triples:
            first, verb, second = triple
            subject = values.get(first, _constant(first))
            if subject and (second in values or second[0] != "?"):
                return triple
            targets = (values[second],) if second in values else group.targets(triple)
            size = sum([len(self.find(subject, verb, target)) for target in targets])
            if size < fewest:
                best, fewest = triple, size
            if size <= 1:
                break
        return best

    def _join(self, group: Pattern, step: Triple, matches: list[Match], barred: Container[Triple]) -> list[Match]:
        (first, verb, second), joined = step, []
        fixed_subject, fixed_target, choices = _constant(first), _constant(second), group.choices.get(second)
        for values, facts in matches:
            subject, target = values.get(first, fixed_subject), values.get(second, fixed_target)
            if subject is not None and subject in self.open:  # it may be any resource that has such a fact
                self.guessed = True
                if self.find(None, verb, target):
                    joined.append(Match(values if target else {**values, second: subject}, facts))
                continue
            if choices and target is None:
                found: Iterable[Triple] = dict.fromkeys(
                    f for choice in choices for f in self.find(subject, verb, choice)
                )
            else:
                found = self.find(subject, verb, target)
            for fact in found:
                if fact in barred or (first == second and fact[0] != fact[2]):
                    continue
                extended = values if subject else {**values, first: fact[0]}
                joined.append(Match(extended if target else {**extended, second: fact[2]}, {**facts, step: fact}))
            if len(joined) > MOST_MATCHES:
                raise InputError(
                    f"A pattern has more than {MOST_MATCHES:,} matches at {' '.join(step)}. Link its variables to one "
                    "another, or start from a smaller graph."
                )
        return joined

    def _passes(self, test: Filter, values: Values) -> bool:
        if self.open and any(values.get(name) in self.open for name in test.variables):
            self.guessed = True
            return True
        return test.holds(values)

    def _keys(self, triple: Triple) -> list[tuple[Term | None, Term, Term | None]]:
        subject, verb, target = triple
        keys: list[tuple[Term | None, Term, Term | None]] = [
            (subject, verb, None),
            (None, verb, target),
            (None, verb, None),
        ]
        return [*keys, (subject, verb, PROMISED), (None, verb, PROMISED)] if target in self.open else keys


def _constant(term: Term) -> Term | None:
    return None if term[0] == "?" else term
