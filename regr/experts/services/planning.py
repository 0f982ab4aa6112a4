"""Planning: the descriptions are applied to the facts with placeholders for results, until the goal holds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from heapq import heappop, heappush
from random import Random
from typing import TypeVar

from regr.errors import InputError
from regr.experts.services.board import GOAL, Board, Origin, Step
from regr.experts.services.catalogue import Agenda
from regr.experts.services.conditions import Conditions, Job
from regr.experts.services.facts import PROMISED, Match
from regr.experts.services.lineage import Lineage, choose
from regr.experts.services.sampling import likeliest_samples
from regr.experts.services.teams import Team
from regr.experts.services.terms import CONFIDENCE, MEMBER, POSITION, Term, Triple, to_value

Item = TypeVar("Item")
Row = tuple[tuple[Match, set[Hashable]], Lineage]
MOST_CALLS = 20_000
_MOST_TRIED = 2000  # calls that an exhaustive search supposes


@dataclass(frozen=True)
class Outlook:
    """How to plan.

    Attributes:
        doubted: the descriptions whose services seem to be faulty, which are only used where there is no other way.
        samples, used_samples: how many bags are drawn where members conflict, and how many of those are used.
        frugal: whether to go by cost alone, and to make nothing for an OPTIONAL.
        exhaustive: whether to follow up every alternative, and to let a service work on its own results.
    """

    doubted: Collection[int] = ()
    samples: int = 1
    used_samples: int = 1
    seed: int = 0
    frugal: bool = False
    exhaustive: bool = False


class Supposition:
    """All the calls that are worth considering, made on a board in thought. Leaving it as a context takes them back.

    Attributes:
        steps: those calls. In a set of calls, each has the bit of its place here.
        failed: the set of those that have been made already, in vain.
    """

    def __init__(self, board: Board, teams: Sequence[Team], outlook: Outlook) -> None:
        self._board, self._teams, self._outlook = board, teams, outlook
        self.steps: list[Step] = []
        self.failed = self._doubted = 0
        self._costs: defaultdict[float, int] = defaultdict(int)
        self._shunned: set[Triple] = set()
        self._seen: set[Hashable] = set()
        self._promised: list[Triple] = []
        self._rivals: defaultdict[Hashable, list[tuple[Step, Lineage]]] = defaultdict(list)
        goal = board.goal
        lists_members = any(verb == MEMBER or verb.startswith(POSITION) for _, verb, _ in goal.triples)
        self._named = {term for s, _, o in goal.triples for term in (s, o)} if lists_members else set()

    def __enter__(self) -> "Supposition":
        self._board.facts.suppose()
        return self

    def __exit__(self, *_: object) -> None:
        self._board.facts.retract()
        for triple in self._promised:
            del self._board.origins[triple]

    def spread(self, agenda: Agenda, among: Collection[int] | None) -> None:
        """Apply the descriptions, or those `among` them, suppliers first, until none has anything new to work on."""
        groups = {
            place: members
            for place, group in enumerate(agenda.groups)
            if (members := [number for number in group if among is None or number in among])
        }
        queue, waiting = [(agenda.waits[place], 0, place) for place in groups], set(groups)  # in order, so a heap
        while queue and not (self._outlook.exhaustive and len(self.steps) > _MOST_TRIED):
            _, sweep, place = heappop(queue)
            waiting.remove(place)
            before = len(self.steps)
            for number in groups[place]:
                self._apply(number)
            fresh = self._undominated(self.steps[before:], place, agenda) if groups[place][1:] else self.steps[before:]
            for step in fresh:
                self._promise(step)
            for consumer in (agenda.consumers[place] & groups.keys()) - waiting if fresh else ():
                waiting.add(consumer)
                heappush(queue, (agenda.waits[consumer], sweep + (consumer <= place), consumer))

    def targets(self) -> list[int]:
        """Return, for each thing that meets the goal, the set of calls that it takes."""
        matches = self._board.facts.match(self._board.goal, shunned=self._shunned)
        return [lineage.pending for _, lineage in self._choose([(m, self._board.trace(GOAL, m)[0]) for m in matches])]

    def cost(self, calls: int) -> float:
        return sum(cost * (calls & costing).bit_count() for cost, costing in self._costs.items())

    def among(self, calls: int) -> list[Step]:
        return [step for step, bit in zip(self.steps, reversed(f"{calls:b}"), strict=False) if bit == "1"]

    def _undominated(self, fresh: list[Step], group: int, agenda: Agenda) -> list[Step]:
        """Return those of a group's new steps that no other betters with the same thing about the same inputs."""
        if self._outlook.exhaustive:
            return fresh
        changed = set()
        for step in fresh:
            shared, wanted = step.job.shared, agenda.wanted[step.team]
            about = (
                group,
                frozenset((shared.get(subject), verb, shared.get(target)) for subject, verb, target in wanted),
            )
            self._rivals[about].append((step, step.lineage))
            changed.add(about)
        for about in changed:
            self._rivals[about] = self._choose(self._rivals[about], variants=True)
        kept = {step for about in changed for step, _ in self._rivals[about]}
        return [step for step in fresh if step in kept]

    def _apply(self, number: int) -> None:
        """Add a step for each job that a description can have, but for one only of those that are exchangeable."""
        board, conditions = self._board, self._teams[number].conditions
        find = partial(board.facts.match, shunned=self._shunned)
        given = find(conditions.single) if conditions.bags else []
        given = [m for m in given if not any(m.facts[t] in board.origins for t in m.facts if t[0] in conditions.bags)]
        options = []
        for job in conditions.group(given or find(conditions.loose)):
            traced = [(match, *board.trace(number, match)) for match in job.rows]
            rows = [
                ((match, takes), lineage)
                for match, lineage, takes in traced
                if not (lineage.twice if self._outlook.exhaustive else lineage.once) >> number & 1
            ]
            if rows and conditions.gathers:
                rows = self._choose(rows, marked=True)
                rows = self._narrowed(rows) if conditions.bags and not given else rows
            if rows:
                options.append(((job, rows), Lineage.joined([lineage for _, lineage in rows])))
        for (job, rows), _ in options if self._outlook.exhaustive else self._choose(options, variants=True):
            for sampled, relations in self._bags(conditions, job, rows):
                self._suppose(number, job, sampled, relations)

    def _choose(
        self, options: Sequence[tuple[Item, Lineage]], *, marked: bool = False, variants: bool = False
    ) -> list[tuple[Item, Lineage]]:
        def standing(lineage: Lineage) -> tuple[int, ...]:
            unmarked = -lineage.marks.bit_count() if marked else 0
            return bool(lineage.pending & self.failed), unmarked, (lineage.pending & self._doubted).bit_count()

        def cost(lineage: Lineage) -> tuple[float, int]:
            return self.cost(lineage.pending), lineage.pending.bit_count()

        return choose(options, standing, cost, refine=not self._outlook.frugal, variants=variants)

    def _narrowed(self, rows: list[Row]) -> list[Row]:
        """Where the goal lists a container's members, keep the members that stem from the things that it names."""
        if not self._named:
            return rows
        names = [self._named.intersection(thing for _, thing in lineage.traits) for _, lineage in rows]
        common = set.intersection(*names)
        return [row for row, own in zip(rows, names, strict=True) if own - common] or rows

    def _bags(self, conditions: Conditions, job: Job, rows: list[Row]) -> list[tuple[list[Row], list[Triple]]]:
        """Return the rows of each call, with the facts that relate them. There is one call unless members conflict."""
        if not conditions.pair or any(lineage.pending for _, lineage in rows):
            return [(rows, [])]
        facts, rows = self._board.facts, sorted(rows, key=lambda row: sorted(row[0][0].facts.values()))
        members = [match.values[conditions.pair[0]] for (match, _), _ in rows]
        partners = [conditions.partners(facts, match) for (match, _), _ in rows]
        conflicts = [
            {j for j, other in enumerate(members) if j != k and other not in partners[k] and own not in partners[j]}
            for k, own in enumerate(members)
        ]
        chances, outlook = [self._confidence(member) for member in members], self._outlook
        drawn = likeliest_samples(chances, conflicts, outlook.samples, Random(outlook.seed))[: outlook.used_samples]
        bags = []
        for sample in drawn:
            role = Lineage(frozenset([((conditions.key, *job.shared.values()), sample)]))
            relations = [fact for k in sample for j in sample for fact in partners[k].get(members[j], ())]
            bags.append(([(rows[k][0], Lineage.joined([rows[k][1], role])) for k in sample], relations))
        return bags

    def _confidence(self, member: Term) -> float:
        stated = [to_value(fact[2]) for fact in self._board.facts.find(member, CONFIDENCE, None)]
        for value in stated:
            if not isinstance(value, int | float | Decimal) or not 0 <= value <= 1:
                raise InputError(f"The confidence of {member} is {value!r}, and must be a number from 0 to 1.")
        return float(max(stated, default=1))

    def _suppose(self, number: int, whole: Job, rows: list[Row], relations: list[Triple]) -> None:
        board, team = self._board, self._teams[number]
        identity = (number, *whole.shared.values(), frozenset(f for (m, _), _ in rows for f in m.facts.values()))
        if identity in self._seen:
            return
        self._seen.add(identity)
        job = team.conditions.bagged(whole.shared, [match for (match, _), _ in rows], relations)
        lineages = {id(match.facts): lineage for (match, _), lineage in rows}
        joined = Lineage.joined(list(lineages.values()))
        over = not joined.pending and (number, job.request) in board.over
        if (over and board.over[number, job.request] is None) or (not joined.pending and self._is_met(number, job)):
            return
        if len(self.steps) >= MOST_CALLS:
            raise InputError(f"The plan would take more than {MOST_CALLS:,} calls. Start from a part of the data.")
        bit, own = 1 << len(self.steps), 1 << number
        inputs = frozenset().union(*(takes for (_, takes), _ in rows))
        lineage = Lineage(
            joined.summary() if team.conditions.bags else joined.traits,
            inputs,
            joined.pending | bit,
            joined.once | own,
            joined.twice | joined.once & own,
            joined.marks,
        )
        by_row = (
            [replace(lineage, traits=lineages[id(row.facts)].traits) for row in job.rows] if rows[1:] else [lineage]
        )
        sources = (board.origins.get(fact) for row in job.rows for fact in row.facts.values())
        depth = max((origin.step.depth + 1 for origin in sources if origin and origin.lineage.pending), default=0)
        self.steps.append(Step(next(board.numbers), number, job, lineage, by_row, depth))
        self.failed |= bit * over
        self._doubted |= bit * (number in self._outlook.doubted)
        self._costs[team.cost] |= bit

    def _is_met(self, number: int, job: Job) -> bool:
        """Whether the start or another service has already said of these inputs what this call would."""
        board, conditions = self._board, self._teams[number].conditions
        if conditions.bags or not conditions.gives.required & job.shared.keys():
            return False
        for _, match in conditions.solutions(job, board.facts):
            origins = filter(
                None, (board.origins.get(match.facts[t]) for t in conditions.gives.triples if t in match.facts)
            )
            if not any(origin.lineage.pending or origin.step.team == number for origin in origins):
                return True
        return False

    def _promise(self, step: Step) -> None:
        board, conditions, given = self._board, self._teams[step.team].conditions, []

        def placeholder(row: int, variable: Term) -> Term:
            place = row if conditions.aligned and variable in conditions.per_row else 0
            return f"{PROMISED}{step.number}/{place}/{variable[1:]}>"

        for row, match in enumerate(step.job.rows):
            values = {variable: placeholder(row, variable) for variable in conditions.values}
            for variable, value in values.items():
                board.facts.open[value] = partial(conditions.gives.admits, variable)
            given.append((row, conditions.outputs(match.values, values, partial(placeholder, row))))
        origins = board.attribute(step, given)
        framing = step.job.framing if conditions.gives.variables & conditions.bags.keys() else []
        added = board.facts.add([*origins, *framing])
        self._promised += added
        for triple in origins.keys() - added:  # of two calls that promise the same fact, the better one counts
            earlier = board.origins.get(triple)
            if earlier and earlier.lineage.pending and self._is_better(origins[triple], earlier):
                added.append(triple)
        for triple in added:
            board.origins[triple] = origins.get(triple) or Origin(step, step.lineage)
        if self._outlook.frugal or step.lineage.pending & self.failed:
            self._shunned.update(added)
        else:
            self._shunned.difference_update(added)

    def _is_better(self, later: Origin, earlier: Origin) -> bool:
        options = [(origin, replace(origin.lineage, traits=frozenset())) for origin in (earlier, later)]
        return self._choose(options)[0][0] is later


@dataclass(frozen=True)
class Plan:
    """The calls that lead to a goal, as far as the descriptions tell.

    Attributes:
        stages: for each round of calls that can be made at once, how many go to each service. The names of
            services that can stand in for one another are joined by " | ".
        cost: with the cheapest service for each call, and before anything that the cache saves.
    """

    stages: list[dict[str, int]]
    cost: float

    @classmethod
    def of(cls, steps: Sequence[Step], name: Callable[[int], str], cost: float) -> "Plan":
        stages = [Counter[str]() for _ in range(max((step.depth + 1 for step in steps), default=0))]
        for step in steps:
            stages[step.depth][name(step.team)] += 1
        return cls([dict(sorted(stage.items())) for stage in stages], cost)

    def __str__(self) -> str:
        calls = [", ".join(name + f" x{n}" * (n > 1) for name, n in stage.items()) for stage in self.stages]
        return "\n".join([*(f"{place}. {text}" for place, text in enumerate(calls, 1)), f"Cost: {self.cost:g}"])
