"""Making calls: whom to ask, what it costs, and what is learned and noted from each."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Lock
from typing import Any, TypeVar

from regr.experts.expert import STILL_RUNNING, Reply, Status
from regr.experts.routing import Router, Task
from regr.experts.services.conditions import Job, Result
from regr.experts.services.errors import RefusedError
from regr.experts.services.service import Service

Item = TypeVar("Item")
Done = TypeVar("Done")
_LIKELY, _CERTAIN = 0.5, 0.9  # confidences that a service is faulty


@dataclass(frozen=True)
class Call:
    """One question to one service.

    Attributes:
        cause: why it failed, if it did.
        cost: 0 if the answer was `cached` or is still awaited from an earlier call, or if the server was out of reach
            or turned the call down.
    """

    service: str
    status: Status
    cause: str
    cost: float
    cached: bool
    started: datetime
    ended: datetime
    provider: Service = field(repr=False)
    job: Job = field(repr=False)
    result: Result | None = field(repr=False)


class Dispatcher:
    """Chooses among services that can stand in for one another, and keeps the router up to date."""

    def __init__(self, router: Router) -> None:
        self.router, self.lock = router, Lock()
        self.ailing: dict[str, bool] = {}  # those whose last task fell short, and whether the call itself failed

    def doubts(self, service: Service) -> bool:
        return service.name in self.ailing and self.router.suspect(service.name).confidence > _LIKELY

    def pick(self, services: Sequence[Service]) -> tuple[Service, Task]:
        with self.lock:
            # One failure may be chance. Since another service can step in, it is safe to find out.
            options = [
                s for s in services if self.ailing.get(s.name) and self.router.suspect(s.name).confidence < _CERTAIN
            ]
            if not options:
                price = min(service.cost for service in [s for s in services if not self.doubts(s)] or services)
                options = [service for service in services if service.cost <= price]
            task, by_name = Task(), {service.name: service for service in options}
            return by_name[self.router.pass_on(task, services[0].conditions.key, list(by_name))], task

    def report(self, task: Task, utility: float, *, of_call: bool) -> None:
        with self.lock:
            self.router.feedback(task, utility)
            for _, name in task.signatures:
                self.ailing.pop(name, None)
                if utility < 1:
                    self.ailing[name] = of_call

    def saved(self) -> dict[str, Any]:
        return {"router": self.router.saved(), "ailing": self.ailing}

    def restore(self, saved: dict[str, Any]) -> None:
        self.router, self.ailing = Router.restored(saved["router"]), saved["ailing"]


class Caller:
    """The calls of one run. A call's cost is set aside before it starts, so the budget holds under concurrency."""

    def __init__(self, dispatcher: Dispatcher, budget: float, concurrency: int) -> None:
        self._dispatcher, self._concurrency = dispatcher, concurrency
        self.left, self.calls = budget, list[Call]()

    def each(self, work: Callable[[Item], Done], items: Sequence[Item]) -> list[Done]:
        if len(items) < 2:
            return list(map(work, items))
        with ThreadPoolExecutor(self._concurrency) as pool:
            return list(pool.map(work, items))

    def first_answer(self, services: Sequence[Service], job: Job) -> Reply:
        """Ask one service after another until one answers. One that has answered before comes first, and is free."""
        left, causes = list(services), []
        known = [service for service in left if service.knows(job)]
        while left:
            service, task = (known.pop(0), None) if known else self._dispatcher.pick(left)
            left.remove(service)
            reply = self._ask(service, job, task)
            if reply.status is Status.ANSWERED:
                return reply
            if reply.cause:
                causes.append(f"{service.name}: {reply.cause}")
        return Reply(Status.FAILED, cause="; ".join(causes)) if causes else Reply(Status.ABSTAINED)

    def ask(self, service: Service, job: Job) -> Reply:
        return self._ask(service, job, None if service.knows(job) else self._dispatcher.pick([service])[1])

    def _ask(self, service: Service, job: Job, task: Task | None) -> Reply:
        cost = service.cost if task else 0.0
        with self._dispatcher.lock:
            if cost > self.left + 1e-9:
                return Reply(Status.NOT_ASKED, cause=f"it costs {cost:g}, and {self.left:g} is left of the budget")
            self.left -= cost
        started = datetime.now(UTC)
        reply = service.ask(job)
        if reply is STILL_RUNNING or reply.cause.startswith(RefusedError.__name__):
            with self._dispatcher.lock:
                self.left, cost = self.left + cost, 0.0
        if task:
            self._dispatcher.report(task, float(not reply.cause), of_call=True)
        facts = (reply.status, reply.cause, cost, task is None, started, datetime.now(UTC))
        self.calls.append(Call(service.name, *facts, service, job, reply.answer))
        return reply
