"""Forward chaining to the fixpoint. Each fact is joined with the rest once, when it is new."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from regr.rules.swrl.builtins import FAILURES
from regr.rules.swrl.clauses import Clause, Pattern, Predicate, Row
from regr.rules.swrl.errors import LimitError, RuleError
from regr.rules.swrl.joins import NO_SEEDS, Join, compile_join
from regr.rules.swrl.relations import GIVEN, Relation, Relations
from regr.rules.swrl.schedule import Phase, Schedule

_CHUNK = 50_000  # rows between two looks at the limits
LARGEST = 10_000  # characters or bits of a value that a rule computes from its own conclusions


class Limits(NamedTuple):
    facts: int = 5_000_000
    rounds: int = 100_000


class Plan:
    """The work for one kind of question: which predicates get facts, and which are asked for.

    What those facts cannot change is derived once, here, and shared by every run.
    """

    def __init__(
        self,
        schedule: Schedule,
        stated: Mapping[Predicate, Collection[Row]],
        given: Iterable[Predicate],
        goals: Iterable[Predicate] | None,
        limits: Limits,
    ) -> None:
        self.limits = limits
        self.relevant = None if goals is None else schedule.upstream(goals)
        self.joins: dict[tuple[Clause, int | None, int], Join] = {}
        changing = schedule.downstream(given)
        self._fixed = Run(self)
        self._fixed.give(item for item in stated.items() if self.covers(item[0]))
        self._phases = []
        for phase in (phase for phase in schedule.phases if self.covers(phase.clauses[0].head.predicate)):
            if phase.clauses[0].head.predicate in changing:
                self._fixed.chain([Phase([each for each in phase.clauses if changing.isdisjoint(each.reads)], {})])
                open_clauses = [each for each in phase.clauses if not changing.isdisjoint(each.reads)]
                self._phases.append(phase._replace(clauses=open_clauses))
            else:
                self._fixed.chain([phase])
        growing = [each for each in self._fixed.relations if (each.closure or each) in changing]
        self._starts = [(predicate, self._fixed.relations.pop(predicate).rows) for predicate in growing]

    def covers(self, predicate: Predicate) -> bool:
        return self.relevant is None or predicate in self.relevant

    def run(self, facts: Iterable[tuple[Predicate, Iterable[Row]]], partial: Iterable[Predicate] = ()) -> Relations:
        run = Run(self, self._fixed)
        for predicate, rows in self._starts:
            run.relations[predicate].rows.update(rows)
        run.give(facts)
        for predicate in partial:
            run.relations[predicate].is_partial = True
        run.chain(self._phases)
        return run.relations


class Run:
    """The facts so far."""

    def __init__(self, plan: Plan, start: "Run | None" = None) -> None:
        self.plan = plan
        self.relations: Relations = start.relations.copy() if start else defaultdict(Relation)
        self.clock: int = start.clock if start else GIVEN
        self.size: int = start.size if start else 0
        self.derived: int = start.derived if start else 0
        self._rounds = 0
        self._aggregated: dict[Predicate, Clause] = {}
        self._fresh: dict[Predicate, list[Row]] = {}

    def give(self, facts: Iterable[tuple[Predicate, Iterable[Row]]]) -> None:
        """Take facts. No join has run on their predicates yet, so there is no index to keep up."""
        for predicate, rows in facts:
            new = dict.fromkeys(rows, GIVEN)
            if predicate.links:
                self.relations[predicate.links].rows.update(new)
            relation = self.relations[predicate]
            relation.rows = relation.rows | new if relation.rows else new
            self.size += len(new)

    def chain(self, phases: Iterable[Phase]) -> None:
        fresh = self._fresh
        for phase in phases:
            for clause in phase.clauses:
                for predicate in clause.aggregated:
                    self._aggregated[predicate] = clause
                self._fire(phase, clause, None, NO_SEEDS)
            while fresh:
                predicate = next(iter(fresh))
                rows = fresh.pop(predicate)
                for clause, place in phase.readers[predicate]:
                    self._fire(phase, clause, place, rows)

    def _fire(self, phase: Phase, clause: Clause, place: int | None, seeds: list[Row]) -> None:
        """Add what a clause concludes when the condition at `place` is one of `seeds`."""
        scale = self.size.bit_length() // 2  # the loops are ordered anew when the facts have quadrupled
        if not (join := self.plan.joins.get((clause, place, scale)) or self._compile(clause, place, scale)):
            return
        found = join(self.relations, seeds)
        while True:
            try:
                rows = list(islice(found, _CHUNK))
            except FAILURES:
                found = (self._compile(clause, place, scale, is_bold=False) or join)(self.relations, seeds)
                rows = list(islice(found, _CHUNK))
            if rows:
                self._add(phase, clause, rows, place is not None)
            if len(rows) < _CHUNK:
                return

    def _compile(self, clause: Clause, place: int | None, scale: int, is_bold: bool = True) -> Join | None:
        for each in clause.body:
            if isinstance(each, Pattern) and not self.relations[each.predicate].rows:
                return None  # most axioms of a large ontology never apply
        body = list(clause.body)
        seed = () if place is None else body.pop(place).terms
        join = compile_join(body, clause.head.terms, self.relations, seed, clause.head.predicate, is_bold=is_bold)
        self.plan.joins[clause, place, scale] = join
        return join

    def _add(self, phase: Phase, clause: Clause, rows: list[Row], is_repeat: bool) -> None:
        self.clock += 1
        new, head = dict.fromkeys(rows, self.clock), clause.head.predicate
        self._check(clause, new, is_repeat)
        for predicate in (head, head.links) if head.links and not clause.is_closure else (head,):
            self.relations[predicate].add(new)
            if predicate in phase.readers:
                self._fresh.setdefault(predicate, []).extend(new)

    def _check(self, clause: Clause, new: dict[Row, int], is_repeat: bool) -> None:
        limits, head = self.plan.limits, clause.head.predicate
        self.size += len(new)
        self.derived += len(new)
        if self.derived > limits.facts:
            raise _endless(clause, f"derived more than {limits.facts:,} facts", "max_facts")
        if head in self._aggregated:
            raise RuleError(
                f"{self._aggregated[head].source} aggregates over {head.name}, and its conclusion then leads to more "
                f"of {head.name}, by {clause.source}. State those facts, or the classes that they rest on."
            )
        if is_repeat and clause.invents:
            self._rounds += 1
            if self._rounds > limits.rounds:
                raise _endless(clause, f"computed new values {limits.rounds:,} times in a row", "max_rounds")
            if any(_size(value) > LARGEST for row in new for value in row):
                raise _endless(clause, f"computed a value of more than {LARGEST:,} characters or bits")


def _size(value: Any) -> int:
    return len(value) if isinstance(value, str) else value.bit_length() if isinstance(value, int) else 0


def _endless(clause: Clause, deed: str, option: str = "") -> LimitError:
    advice = f"Bound it with a comparison{f', or raise {option}' if option else ''}."
    return LimitError(f"The rules have {deed}, and may never end. The last to fire was {clause.source}. {advice}")
