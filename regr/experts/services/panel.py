"""Services that may disagree, weighed by an expert process."""

from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Any

from scipy.special import expit

from regr.errors import DeclarationError, InputError, suggestion
from regr.experts.answers import Path
from regr.experts.expert import Expert, Reader, Reply, Status
from regr.experts.process import ExpertProcess
from regr.experts.services.calling import Caller
from regr.experts.services.conditions import Job, Result
from regr.experts.services.facts import Facts, Match
from regr.experts.services.service import Service, name_apart
from regr.experts.services.teams import Team
from regr.experts.services.terms import BLANK, CONFIDENCE, Triple, to_term, to_value
from regr.experts.steps import LabelStep, SpanStep


class Question(str):
    """A job as a kernel's candidate holds it: the text of its inputs, and each of them by name in `inputs`."""

    job: Job
    caller: Caller
    inputs: Mapping[str, Any]
    replies: dict[Service, Reply]


class Panel(Team):
    """Services with the same conditions, of which several are asked, and whose answers are weighed as EP or MEP does.

    An answer is the values that the postcondition leaves open. `Agent.train` teaches the panel whom to trust.

    Args:
        method: as for a `Step`: a name from `METHODS`, or a method with settings of its own.
        budget: the most that the services asked about one job may cost.
        span: for services that mark spans, the variables of the text, of a span's start and of its end. Each span
            is then weighed for itself.
        keep: passes on every span of at least this probability with its regr:confidence, overlapping or not.
            Without it, the decoder settles which spans stay.
        options: `kernels`, `memory` and `seed`, as for a `Step`.
    """

    def __init__(
        self,
        services: Sequence[Service],
        method: Any = "stack",
        *,
        budget: float | None = None,
        span: tuple[str, str, str] | None = None,
        keep: float | None = None,
        **options: Any,
    ) -> None:
        for service in (service for service in services if not isinstance(service, Service)):
            raise DeclarationError(f"{service!r} is no service. Describe it with Service or with @semantic.")
        if span is not None and (isinstance(span, str) or len(span) != 3):
            raise DeclarationError(f"span= names three variables: the text, a span's start and its end, not {span!r}.")
        if not services or len({service.conditions.key for service in services}) > 1:
            raise DeclarationError("A panel takes services with the same conditions, down to the variables' names.")
        name_apart(services)
        super().__init__(services)
        conditions, costs = self.conditions, [service.cost for service in services]
        self.name = f"panel of {', '.join(service.name for service in services)}"
        self.cost = sum(costs) if budget is None else min(budget, sum(costs))
        self._span, self._keep = [f"?{name.lstrip('?')}" for name in span or ()], keep
        if not conditions.values:
            raise DeclarationError(f"The {self.name} has nothing to compare: its postcondition leaves no value open.")
        if keep is not None and not (span and 0 <= keep < 1):
            raise DeclarationError("keep is a probability below 1, and goes with span=.")
        inputs = conditions.single.required - conditions.per_member
        for name, known in zip(self._span, (inputs, conditions.values, conditions.values), strict=False):
            if name not in known:
                raise DeclarationError(
                    f"span= names {name}, which is none of {sorted(known)}.{suggestion(name, known)}"
                )
        members = conditions.per_member & conditions.gives.variables
        self._compared = sorted(conditions.values - set(self._span)) + sorted(members)
        experts = [_Member(self, service, marks_spans=bool(span)) for service in services]
        step = (SpanStep if span else LabelStep)(experts, method, budget=budget, **options)
        self.process, self._lock = ExpertProcess(step), Lock()
        self.lessons = 0  # the jobs for which some gold held an answer

    def knows(self, job: Job) -> bool:
        return all(service.knows(job) for service in self.services)

    def solve(self, jobs: Sequence[Job], caller: Caller, gold: Facts | None) -> list[Reply]:
        questions = [self._question(job, caller) for job in jobs]
        truths = [self.conditions.solutions(job, gold) if gold else [] for job in jobs]
        taught = {k: truth for k, truth in enumerate(truths) if truth or (gold and self._span)}
        untaught = [k for k in range(len(jobs)) if k not in taught]
        with self._lock:
            self.lessons += sum(map(bool, truths))
            if taught:
                self.process.partial_fit([questions[k] for k in taught], list(map(self.answer, taught.values())))
            accepted = self._accepted([questions[k] for k in untaught])
        replies = {k: self._reply(questions[k], paths) for k, paths in zip(untaught, accepted, strict=True)}
        for k, truth in taught.items():  # later services learn best from right inputs
            triples = [fact for _, match in truth for fact in match.facts.values()]
            replies[k] = Reply(Status.ANSWERED, Result(triples, truth)) if truth else Reply(Status.ABSTAINED)
        return [replies[k] for k in range(len(jobs))]

    def answer(self, solutions: Sequence[tuple[int, Match]]) -> Any:
        """Return what the expert process is told of a result: its spans, or one label for all its values."""
        if self._span:
            return [self._path(match) for _, match in solutions]
        return " ; ".join(sorted({self._label(match) for _, match in solutions}))

    def _label(self, match: Match) -> str:
        """Return the values as one text. The names that services made up for new things are no part of it."""
        values = ((name, match.values.get(name, "")) for name in self._compared)
        return " ".join(v for name, v in values if name not in self.conditions.values or BLANK not in v) or "span"

    def _path(self, match: Match) -> Path:
        return (*(to_value(match.values[name]) for name in self._span[1:]), self._label(match))

    def _question(self, job: Job, caller: Caller) -> Question:
        inputs = {name[1:]: to_value(value) for name, value in sorted(job.shared.items())}
        texts = (
            [inputs[self._span[0][1:]]]
            if self._span
            else [v for k, v in inputs.items() if job.shared[f"?{k}"][0] == '"']
        )
        question = Question(" ".join(map(str, texts or inputs.values())))
        question.job, question.caller, question.inputs, question.replies = job, caller, inputs, {}
        return question

    def _accepted(self, questions: list[Question]) -> list[dict[Path, float | None]]:
        """Return the answers to each question that go on, with their probability if they are still to be sampled."""
        if self._keep is None or not questions:
            return [dict.fromkeys(paths) for paths in self.process.predict(questions)]
        proposals = self.process.propose(questions)
        accepted: list[dict[Path, float | None]] = [{} for _ in questions]
        for place, path, chance in zip(proposals.inputs, proposals.paths, expit(proposals.log_odds), strict=True):
            if chance >= self._keep:
                accepted[place][path] = float(chance)
        return accepted

    def _reply(self, question: Question, accepted: dict[Path, float | None]) -> Reply:
        """Put a result together from the triples of the services that gave the accepted answers."""
        replies = question.replies
        if all(reply.cause for reply in replies.values()):
            others = [service for service in self.services if service not in replies]
            spare = question.caller.first_answer(others, question.job)
            causes = [f"{service.name}: {reply.cause}" for service, reply in replies.items()]
            failed = Reply(Status.FAILED, cause="; ".join(filter(None, [*causes, spare.cause])))
            return spare if others and not spare.cause else failed
        results: list[Result] = [reply.answer for reply in replies.values() if reply.answer]
        if not self._span:
            chosen = next((result for result in results if (self.answer(result.solutions),) in accepted), None)
            return Reply(Status.ANSWERED if chosen else Status.ABSTAINED, chosen)
        spans = {self._path(match): (row, match) for result in reversed(results) for row, match in result.solutions}
        triples: list[Triple] = []
        for path, chance in accepted.items():
            match = spans[path][1]
            triples += match.facts.values()
            if chance is not None:
                nodes = sorted(self.conditions.nodes & self.conditions.per_row & match.values.keys())
                triples += [(match.values[node], CONFIDENCE, to_term(chance)) for node in nodes]
        solutions = [spans[path] for path in accepted]
        return Reply(Status.ANSWERED, Result(triples, solutions)) if triples else Reply(Status.ABSTAINED)


class _Member(Expert):
    """A service as an expert of the process. Its calls go through the run, under the run's budget and provenance."""

    def __init__(self, panel: Panel, service: Service, *, marks_spans: bool) -> None:
        super().__init__(service.ask, service.name, cost=service.cost)
        self._panel, self._service, self._marks_spans = panel, service, marks_spans

    def ask(self, questions: Sequence[Question], read: Reader = lambda question, answer: answer) -> list[Reply]:
        def ask_one(question: Question) -> Reply:
            reply = question.caller.ask(self._service, question.job)
            try:
                told = reply
                if reply.answer or (reply.status is Status.ABSTAINED and self._marks_spans):  # then it found none
                    solutions = reply.answer.solutions if reply.answer else []
                    told = Reply(Status.ANSWERED, read(question, self._panel.answer(solutions)))
            except InputError as error:
                told = reply = Reply(Status.FAILED, cause=str(error))
            question.replies[self._service] = reply
            return told

        return questions[0].caller.each(ask_one, questions) if questions else []
