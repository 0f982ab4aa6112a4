"""Filling in and correcting readings: Algorithm 1 of Ghanadbashi, Zarchini and Golpayegani."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from regr.errors import DeclarationError
from regr.rules.swrl.chaining import Plan
from regr.rules.swrl.clauses import Predicate, Row
from regr.rules.swrl.derivation import Derivation, Evidence
from regr.rules.swrl.errors import ContradictionError
from regr.rules.swrl.relations import Relations
from regr.rules.swrl.rules import Rules
from regr.rules.swrl.vocabulary import CLASS


class Channel(NamedTuple):
    """Readings of one class or property. The rules overrule noisy ones, and only fill in the others."""

    predicate: Predicate
    noisy: bool = False


class Change(NamedTuple):
    """A reading that the rules gave another value, at `place` in its channel."""

    channel: int
    place: int
    value: Any
    relations: Relations


class Repair:
    """Derives each noisy channel without its own readings, which stand where nothing follows.

    A noisy channel that another depends on is settled first. Those that depend on each other are withheld together.

    Args:
        wanted: the channels whose missing values matter; by default, all.
    """

    def __init__(self, rules: Rules, channels: Sequence[Channel], wanted: Sequence[int] | None = None) -> None:
        self.rules, self.channels = rules, list(channels)
        schedule = rules.schedule
        noisy = {number: each.predicate for number, each in enumerate(channels) if each.noisy}
        for predicate in noisy.values():
            if predicate not in schedule.concluding:
                raise DeclarationError(f"No rule concludes {predicate.name}, so nothing can correct it. Add a rule.")
        needs = {predicate: schedule.upstream([predicate], typing=False) for predicate in noisy.values()}
        ranks = {number: len(needs[predicate] & needs.keys()) for number, predicate in noisy.items()}
        waves = [[number for number in ranks if ranks[number] == rank] for rank in sorted(set(ranks.values()))]
        self._waves = [(wave, self._plan(wave)) for wave in waves]
        candidates = range(len(channels)) if wanted is None else wanted
        self._fillable = [number for number in candidates if channels[number].predicate in schedule.concluding]
        self._filling = self._plan(self._fillable)
        self._sums = [schedule.downstream([each.predicate], typing=False) & schedule.aggregated for each in channels]

    def __call__(self, subjects: Sequence[Sequence[Any]], values: Sequence[list[Any]]) -> list[Change]:
        """Put the values that follow into `values`, and return what changed.

        Args:
            subjects: for each channel, the individual that each reading is of.
            values: for each channel, the readings, with None for a missing one. For a class they are true or false.
        """
        changes: list[Change] = []
        withheld = {number for wave, _ in self._waves for number in wave}
        for wave, plan in self._waves:
            relations = self._derive(plan, subjects, values, withheld)
            for number in wave:
                changes += self._settle(number, range(len(values[number])), subjects, values, relations)
            withheld.difference_update(wave)
        if gaps := [number for number in self._fillable if None in values[number]]:
            relations = self._derive(self._filling, subjects, values, withheld)
            for number in gaps:
                places = [place for place, value in enumerate(values[number]) if value is None]
                changes += self._settle(number, places, subjects, values, relations)
        return changes

    def why(self, change: Change, subject: Any) -> Derivation:
        predicate = self.channels[change.channel].predicate
        row = (subject, change.value)[: predicate.arity]
        return Derivation(Evidence(self.rules.schedule, change.relations), predicate, row)

    def _plan(self, goals: Sequence[int]) -> Plan:
        given = [channel.predicate for channel in self.channels]
        return self.rules.plan(given, [given[number] for number in goals])

    def _derive(
        self, plan: Plan, subjects: Sequence[Sequence[Any]], values: Sequence[list[Any]], withheld: set[int]
    ) -> Relations:
        facts: list[tuple[Predicate, Iterable[Row]]] = []
        partial: set[Predicate] = set()
        for number, ((predicate, _), names, column) in enumerate(zip(self.channels, subjects, values, strict=True)):
            if number in withheld:
                partial |= self._sums[number]
                continue
            rows: Iterable[Row] = zip(names, column, strict=True)
            if None in column:
                partial |= self._sums[number]
                rows = [row for row in rows if row[1] is not None]
            facts.append((predicate, [row[:1] for row in rows if row[1]] if predicate.arity == CLASS else rows))
        return plan.run(facts, partial)

    def _settle(
        self,
        number: int,
        places: Sequence[int],
        subjects: Sequence[Sequence[Any]],
        values: Sequence[list[Any]],
        relations: Relations,
    ) -> list[Change]:
        predicate, names, column = self.channels[number].predicate, subjects[number], values[number]
        relation = relations[predicate]
        derived = {name: [True] for (name,) in relation.rows} if predicate.arity == CLASS else relation.index(0)
        changes = []
        for place in places:
            if found := derived.get(names[place]):
                if len(found) > 1:
                    raise self._conflict(predicate, [(names[place], value) for value in found[:2]], relations)
                if found[0] != column[place]:
                    column[place] = found[0]
                    changes.append(Change(number, place, found[0], relations))
        return changes

    def _conflict(self, predicate: Predicate, rows: list[Row], relations: Relations) -> ContradictionError:
        evidence = Evidence(self.rules.schedule, relations)
        reasons = "\n".join(str(Derivation(evidence, predicate, row)) for row in rows)
        return ContradictionError(
            f"The rules give one reading of {predicate.name} two values. Make their conditions exclusive.\n{reasons}"
        )
