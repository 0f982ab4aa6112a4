"""The requests that wait for a worker, and how they are gathered into jobs.

A *ticket* is a request with the way to send its reply. A *job* is the tickets that one worker gets at once: whatever
arrived while the workers were busy, so jobs grow with the load. A *lane* is a thread that takes one job after another.
While the line is *crowded*, which is when the last job had several tickets, a lane lingers a moment for more. A lone
client never waits for that.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median
from threading import Condition
from time import monotonic

from regr.serving.messages import RawReply, RawRequest

MOST_JOB_BYTES = 1 << 16
LEAST_PATIENCE = 0.05
MOST_PATIENCE = 1.0
_PATIENCE_FACTOR = 3  # times what such a job usually takes
_MOST_JOB_SECONDS = MOST_PATIENCE / (_PATIENCE_FACTOR + 1)
_LINGER_SECONDS = 0.001
_UNUSUAL_FACTOR = 8  # times the usual size of a body
_LEAST_UNUSUAL_BYTES = 2048
_JOBS_REMEMBERED = 31
_FIRST_GUESS_SECONDS = 0.05  # for a request, until one has been timed


@dataclass(eq=False)
class Ticket:
    """A request on its way.

    Attributes:
        deliver: sends its reply.
        is_alone: whether it must be a job of its own.
    """

    request: RawRequest
    deliver: Callable[[RawReply], None]
    arrived: float = field(default_factory=monotonic)
    is_alone: bool = False


class WaitingLine:
    """Tickets in their order of arrival. It also learns what a usual job is. Threads may share it.

    Args:
        max_batch: the most tickets in a job.
    """

    def __init__(self, max_batch: int) -> None:
        self._max_batch = max_batch
        self._tickets: deque[Ticket] = deque()
        self._changed = Condition()
        self._is_closed = False
        self._is_crowded = False
        self._sizes: deque[float] = deque(maxlen=_JOBS_REMEMBERED)
        self._unusual_bytes: float = MOST_JOB_BYTES
        self._timings = deque([_FIRST_GUESS_SECONDS], _JOBS_REMEMBERED)
        self._seconds_a_request = _FIRST_GUESS_SECONDS

    def add(self, ticket: Ticket) -> None:
        """Add a ticket at the end. One that is unusually large may well be slow, so it gets no company."""
        ticket.is_alone = len(ticket.request.body) > self._unusual_bytes
        with self._changed:
            self._tickets.append(ticket)
            if len(self._tickets) == 1:  # otherwise a lane knows already
                self._changed.notify()

    def split(self, job: list[Ticket]) -> None:
        """Put a job's tickets back at the head, each as a job of its own. The largest is the suspect, and goes last."""
        largest_first = sorted(job, key=lambda ticket: len(ticket.request.body), reverse=True)
        with self._changed:
            for ticket in largest_first:
                ticket.is_alone = True
                self._tickets.appendleft(ticket)
            self._changed.notify_all()

    def next_job(self) -> list[Ticket]:
        """Wait for a ticket, and return it with those behind it that fit. Once the line is closed, return none."""
        with self._changed:
            while not self._is_closed:
                if not self._tickets:
                    self._changed.wait()
                    continue
                if self._is_crowded and not self._tickets[0].is_alone:
                    self._changed.wait(_LINGER_SECONDS)
                if self._tickets:  # another lane may have taken them meanwhile
                    return self._taken_job()
            return []

    def _taken_job(self) -> list[Ticket]:
        job = [self._tickets.popleft()]
        size = len(job[0].request.body)
        # A slow model gets short jobs, so that a sound job always ends within the patience.
        most_tickets = min(self._max_batch, _MOST_JOB_SECONDS / self._seconds_a_request)
        while self._tickets and len(job) + 1 <= most_tickets:
            following = self._tickets[0]
            size += len(following.request.body)
            if job[0].is_alone or following.is_alone or size > MOST_JOB_BYTES:
                break
            job.append(self._tickets.popleft())
        self._is_crowded = len(job) > 1
        if self._tickets:
            self._changed.notify()
        return job

    def patience(self, job: list[Ticket]) -> float:
        """Return the seconds after which a job counts as slow."""
        usual = self._seconds_a_request * len(job)
        return min(LEAST_PATIENCE + _PATIENCE_FACTOR * usual, MOST_PATIENCE)

    def note(self, job: list[Ticket], seconds: float) -> None:
        """Learn from a finished job. A very slow one is left out, or hard requests could teach it to wait for them."""
        if seconds > MOST_PATIENCE:
            return
        size = sum(len(ticket.request.body) for ticket in job)
        with self._changed:
            self._timings.append(seconds / len(job))
            self._seconds_a_request = median(self._timings)
            self._sizes.append(size / len(job))
            self._unusual_bytes = max(_UNUSUAL_FACTOR * median(self._sizes), _LEAST_UNUSUAL_BYTES)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
