"""The pursuit of one goal: plan, make the calls that are ready, and plan again with what they gave."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from regr.experts.services.board import Board, Step
from regr.experts.services.calling import Caller
from regr.experts.services.catalogue import Catalogue
from regr.experts.services.errors import UnreachableGoalError
from regr.experts.services.facts import Facts
from regr.experts.services.obstacles import explain
from regr.experts.services.planning import Outlook, Supposition
from regr.experts.services.teams import Team


@dataclass
class Course:
    """The calls to make from here on.

    Attributes:
        shortfalls: why a part of the goal stays unmet in spite of them.
        firm: whether other descriptions can be left aside for as long as these calls do what they promise.
    """

    steps: list[Step]
    cost: float
    firm: bool
    shortfalls: list[str] = field(default_factory=list)


class Pursuit:
    def __init__(self, board: Board, teams: Sequence[Team], catalogue: Catalogue, outlook: Outlook) -> None:
        self._board, self._teams, self._catalogue, self._outlook = board, teams, catalogue, outlook
        self._agenda = catalogue.agenda(board.goal)

    def carry_out(self, caller: Caller, gold: Facts | None) -> list[str]:
        """Call until nothing more can be done, and return why a part of the goal is unmet."""
        course = self.course(caller.left)
        while course.steps:
            ready = defaultdict(list)
            for step in course.steps:
                if not step.depth:
                    ready[step.team].append(step)
            rounds = list(ready.items())
            replies = caller.each(lambda r: self._teams[r[0]].solve([s.job for s in r[1]], caller, gold), rounds)
            firm = course.firm
            for (_, steps), given in zip(rounds, replies, strict=True):
                for step, reply in zip(steps, given, strict=True):
                    self._board.finish(step, reply.answer, reply.cause or None)
                    firm &= reply.answer is not None
            expected = [step for step in course.steps if step.depth]
            if firm:
                course = self.course(caller.left, {step.team for step in expected})
            if not (firm and course.firm and len(course.steps) >= len(expected)):
                course = self.course(caller.left)
        return course.shortfalls

    def course(self, budget: float, among: Collection[int] | None = None, *, use_cache: bool = True) -> Course:
        """Plan from where the board stands. Over budget, plan with fewer samples, then frugally, then for a part."""
        outlook = self._outlook
        thriftier = [replace(outlook, used_samples=count) for count in range(outlook.samples, 0, -1)]
        for attempt in [*thriftier, replace(outlook, used_samples=1, frugal=True)]:
            with Supposition(self._board, self._teams, attempt) as supposed:
                supposed.spread(self._agenda, among)
                targets = supposed.targets()
                if not targets and not self._board.over:
                    if outlook.exhaustive:
                        usable = {step.team for step in supposed.steps}
                        goal, facts = self._board.goal, self._board.facts
                        raise UnreachableGoalError(explain(goal, facts, self._teams, self._catalogue, usable))
                    self._outlook = replace(outlook, exhaustive=True)
                    break
                whole = self._towards(supposed, targets, attempt)
                if whole.cost <= budget + 1e-9:
                    return whole
                ready = [step for step in whole.steps if not step.depth and use_cache]
                if free := [step for step in ready if self._teams[step.team].knows(step.job)]:
                    return Course(free, 0.0, firm=False)
                if attempt.frugal:
                    return self._affordable(supposed, targets, budget, whole)
        return self.course(budget, among, use_cache=use_cache)

    def _towards(self, supposed: Supposition, targets: list[int], outlook: Outlook) -> Course:
        calls = blocked = 0
        for target in targets:
            blocked |= target & supposed.failed
            calls |= 0 if target & supposed.failed else target
        causes = [self._board.over[step.team, step.job.request] or "" for step in supposed.among(blocked)]
        firm = outlook == self._outlook and not (self._board.facts.guessed or supposed.failed or outlook.exhaustive)
        return Course(supposed.among(calls), supposed.cost(calls), firm, list(dict.fromkeys(causes)))

    @staticmethod
    def _affordable(supposed: Supposition, targets: list[int], budget: float, whole: Course) -> Course:
        calls = 0
        for target in sorted(targets, key=supposed.cost):
            if not target & supposed.failed and supposed.cost(calls | target) <= budget + 1e-9:
                calls |= target
        lack = f"the calls that remain cost at least {whole.cost:g}, and the budget leaves {budget:g}"
        return Course(supposed.among(calls), supposed.cost(calls), False, [*whole.shortfalls, lack])
