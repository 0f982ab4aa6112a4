"""Services with the same conditions, which a plan treats as one."""

from collections.abc import Sequence

from regr.experts.expert import Reply
from regr.experts.services.calling import Caller
from regr.experts.services.conditions import Job
from regr.experts.services.facts import Facts
from regr.experts.services.service import Service


class Team:
    """Services of which any one will do for a job."""

    def __init__(self, services: Sequence[Service]) -> None:
        self.services, self.conditions = list(services), services[0].conditions
        self.name = " | ".join(service.name for service in services)
        self.cost = min(service.cost for service in services)

    def knows(self, job: Job) -> bool:
        """Whether the job can be done from the cache."""
        return any(service.knows(job) for service in self.services)

    def solve(self, jobs: Sequence[Job], caller: Caller, gold: Facts | None) -> list[Reply]:
        """Return a reply to each job, whose answer is a `Result`. `gold` holds right answers to learn from."""
        return caller.each(lambda job: caller.first_answer(self.services, job), jobs)
