"""The state of a run: the facts so far, where each came from, and the calls that are over."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from regr.experts.services.conditions import Job, Result
from regr.experts.services.facts import Facts, Match
from regr.experts.services.lineage import Lineage
from regr.experts.services.patterns import Pattern
from regr.experts.services.terms import TYPE, Term, Triple

GOAL = -1
"""Stands where the number of a description would."""


@dataclass(eq=False)
class Step:
    """A call in a plan.

    Attributes:
        team: the number of the description.
        lineage, rows: of what it gives for the job as a whole, and for each row.
        depth: how many calls in a row it has to wait for.
        kinds: how many facts it gives with each predicate, and with each predicate and object.
    """

    number: int
    team: int
    job: Job
    lineage: Lineage
    rows: list[Lineage]
    depth: int
    kinds: Counter[tuple[Term, Term | None]] = field(default_factory=Counter)


class Origin(NamedTuple):
    step: Step
    lineage: Lineage


@dataclass
class Board:
    """What a run knows.

    Attributes:
        constants: the terms that the postconditions name.
        origins: of the facts that calls gave.
        over: by description and request, each call that was made: with its causes if it failed, and None if not.
    """

    facts: Facts
    goal: Pattern
    constants: Set[Term]
    origins: dict[Triple, Origin] = field(default_factory=dict)
    over: dict[tuple[int, str], str | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.numbers = count()
        self._things = {term for s, _, o in self.facts.triples for term in (s, o) if term[0] == "<"} - self.constants
        self._classes: defaultdict[Term, list[Term]] = defaultdict(list)
        for subject, _, kind in self.facts.find(None, TYPE, None):
            self._classes[subject].append(kind)
        # A thing in the start that a service could have made stems from what it links to, as if one had.
        self._sources: defaultdict[Term, list[tuple[Term, Term]]] = defaultdict(list)
        for subject, verb, target in self.facts.triples:
            if verb in self.constants and target in self._things:
                self._sources[subject] += [(kind, target) for kind in self._classes.get(target, ())]
        properties = dict.fromkeys(triple[1:] for triple in self.goal.all_triples if triple[2][0] != "?")
        self._marks = {named: 1 << place for place, named in enumerate(properties)}

    def trace(self, owner: int, match: Match) -> tuple[Lineage, set[Hashable]]:
        """Return the lineage of a solution of a description's precondition, and what it takes directly."""
        traits: set[tuple[Hashable, Hashable]] = {
            ((owner, name), value) for name, value in match.values.items() if value in self._things
        }
        takes: set[Hashable] = set()
        parents, marks = {}, 0
        for triple, fact in match.facts.items():
            if origin := self.origins.get(fact):
                parents[id(origin.lineage)] = origin.lineage
                if origin.step.kinds[fact[1], None if triple[2][0] == "?" else fact[2]] > 1:
                    traits.add(((owner, triple, origin.step.number), fact))
                takes.add(origin.step.number)
                marks |= self._marks.get(fact[1:], 0)
                continue
            traits.add(((owner, triple, None), fact))
            takes.update(term for term in (fact[0], fact[2]) if term == fact[0] or term[0] != "<")
            if fact[1] == TYPE:
                traits.add((fact[2], fact[0]))
                traits.update(self._sources.get(fact[0], ()) if fact[2] in self.constants else ())
            elif fact[0] not in self._classes:
                traits.add((fact[1], fact))
        return Lineage.joined([Lineage(frozenset(traits), marks=marks), *parents.values()]), takes

    def attribute(self, step: Step, given: Iterable[tuple[int, Sequence[Triple]]]) -> dict[Triple, Origin]:
        """Return the origin of each triple that a step gives for its rows: the row's, unless several share it.

        Row -1 stands for the job as a whole.
        """
        rows = defaultdict(set)
        for row, triples in given:
            for triple in triples:
                rows[triple].add(row)
        step.kinds = Counter(kind for _, verb, target in rows for kind in ((verb, None), (verb, target)))
        return {
            t: Origin(step, step.rows[min(found)] if len(found) == 1 and -1 not in found else step.lineage)
            for t, found in rows.items()
        }

    def finish(self, step: Step, result: Result | None, cause: str | None) -> None:
        self.over[step.team, step.job.request] = cause
        if result:
            step.lineage = replace(step.lineage, pending=0)
            step.rows = [replace(lineage, pending=0) for lineage in step.rows]
            given = [(row, list(match.facts.values())) for row, match in result.solutions]
            added = self.facts.add(result.triples)
            others = list(set(added).difference(*(facts for _, facts in given)))
            origins = self.attribute(step, [*given, (-1, others)])
            self.origins.update((triple, origins[triple]) for triple in added)
