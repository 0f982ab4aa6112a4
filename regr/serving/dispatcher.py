"""Giving requests to workers, so that no request holds up the others.

Grounding and searching are Python, and neither a thread nor a time limit can interrupt them. So each *job*, which is a
few requests, runs in a *worker* process, and a thread here watches it. A *ticket* is a request with the way to send its
reply.

A *lane* is a thread that runs one job after another, each for no longer than its *patience*. If a job of several
requests outlasts that, its worker is killed and each request is tried alone, which finds the culprit. A single request
that outlasts it is moved *aside*: it keeps its worker under a thread of its own, and the lane goes on with another
worker. There are only a few *places* aside. A request there yields the cores to the lanes, and is killed once it has
taken too much time or memory.
"""

import logging
import os
from collections.abc import Callable
from threading import Condition, Semaphore, Thread
from time import monotonic

from regr.serving.limits import ServingLimits
from regr.serving.messages import FAILED, STOPPING, RawReply, RawRequest, busy, refusal
from regr.serving.waiting_line import MOST_JOB_BYTES, MOST_PATIENCE, Ticket, WaitingLine
from regr.serving.workers import WORKER_LOST, WorkerPool, WorkerProcess

logger = logging.getLogger("regr.serving")

_WATCH_SECONDS = 0.02
_PAUSE_SECONDS = 3 * _WATCH_SECONDS  # so a request that yields runs a quarter of the time
_DRAIN_SECONDS = 0.3
_SHARE_ASIDE = 0.25  # of the queue, so that slow requests can never fill it


class RequestDispatcher:
    """Takes requests from any thread, and sees that each gets exactly one reply."""

    def __init__(self, pool: WorkerPool, limits: ServingLimits) -> None:
        self._pool = pool
        self._limits = limits
        self._line = WaitingLine(limits.max_batch)
        self._places = Semaphore(limits.slow_workers)
        self._lanes_last_busy = 0.0
        self._changed = Condition()  # guards the three below
        self._unanswered: set[Ticket] = set()
        self._aside: set[Ticket] = set()
        self._is_closed = False
        for _ in range(limits.workers):
            Thread(target=self._run_lane, name="regr lane", daemon=True).start()

    @property
    def is_ready(self) -> bool:
        return not self._is_closed and self._pool.is_alive

    def submit(self, request: RawRequest, deliver: Callable[[RawReply], None]) -> None:
        """Take a request. `deliver` is called with its reply, at once or from another thread."""
        ticket = Ticket(request, deliver)
        with self._changed:
            if self._is_closed:
                deliver(STOPPING)
                return
            if len(self._unanswered) >= self._limits.max_queue:
                deliver(busy(f"{self._limits.max_queue:,} requests are waiting already."))
                return
            self._unanswered.add(ticket)
        if len(request.body) > MOST_JOB_BYTES:
            self._move_aside(ticket, None)
        else:
            self._line.add(ticket)

    def close(self) -> None:
        """Give the requests under way a moment to finish, turn the rest away, and end all the workers."""
        with self._changed:
            self._is_closed = True
            self._changed.wait_for(lambda: not self._unanswered, _DRAIN_SECONDS)
            for ticket in list(self._unanswered):
                self._answer(ticket, STOPPING)
        self._line.close()
        self._pool.close()

    def _answer(self, ticket: Ticket, reply: RawReply) -> None:
        """Deliver a reply, unless the ticket has had one."""
        with self._changed:
            if ticket not in self._unanswered:
                return
            self._unanswered.remove(ticket)
            self._aside.discard(ticket)
            if self._is_closed:
                self._changed.notify_all()
        ticket.deliver(reply)

    def _run_lane(self) -> None:
        while job := self._line.next_job():
            job = self._without_stale(job)
            if not job:
                continue
            self._lanes_last_busy = monotonic()
            worker = None
            try:
                worker = self._pool.take()
                self._run(job, worker)
            except WORKER_LOST:
                self._recover(job, worker)

    def _without_stale(self, job: list[Ticket]) -> list[Ticket]:
        """Turn away the tickets that have waited too long, and return the others."""
        oldest_allowed = monotonic() - self._limits.stop_seconds
        for ticket in job:
            if ticket.arrived < oldest_allowed:
                self._answer(ticket, busy("The request waited too long for its turn."))
        return [ticket for ticket in job if ticket.arrived >= oldest_allowed]

    def _run(self, job: list[Ticket], worker: WorkerProcess) -> None:
        """Run a job in a lane, until it is done or has turned out slow."""
        worker.start([ticket.request for ticket in job])
        if _finishes_within(worker, self._line.patience(job)):
            self._deliver(job, worker)
            self._pool.give_back(worker)
        elif len(job) > 1:
            worker.kill()
            self._line.split(job)
        else:
            self._move_aside(job[0], worker)

    def _deliver(self, job: list[Ticket], worker: WorkerProcess) -> None:
        replies = worker.replies()
        self._line.note(job, worker.elapsed)
        for ticket, reply in zip(job, replies, strict=True):
            self._answer(ticket, reply)

    def _recover(self, job: list[Ticket], worker: WorkerProcess | None) -> None:
        """Go on after a worker has crashed, or could not be started. Only a request that fails alone is given up."""
        if worker is not None:
            worker.kill()
        if len(job) > 1:
            self._line.split(job)
            return
        if not self._is_closed:
            logger.error("A worker crashed, was killed from outside, or could not be started.")
        self._answer(job[0], FAILED)

    def _move_aside(self, ticket: Ticket, worker: WorkerProcess | None) -> None:
        """Leave a request to a thread of its own. `worker` is the one that has begun it, if any."""
        most_aside = max(self._limits.slow_workers, _SHARE_ASIDE * self._limits.max_queue)
        with self._changed:
            has_room = len(self._aside) < most_aside
            if has_room:
                self._aside.add(ticket)
        if has_room:
            Thread(target=self._run_aside, args=(ticket, worker), name="regr aside", daemon=True).start()
            return
        if worker is not None:
            worker.kill()
        self._answer(ticket, busy("Too many long requests are waiting already."))

    def _run_aside(self, ticket: Ticket, worker: WorkerProcess | None) -> None:
        """Finish a request in one of the places aside. If it must wait for a place, it starts anew."""
        if not self._places.acquire(blocking=False):
            if worker is not None:
                worker.kill()
                worker = None
            if not self._places.acquire(timeout=self._limits.stop_seconds):
                self._answer(ticket, busy("The request waited too long behind other long ones."))
                return
        try:
            if worker is None:
                worker = self._pool.take()
                worker.start([ticket.request])
            self._watch(ticket, worker)
        except WORKER_LOST:
            self._recover([ticket], worker)
        finally:
            self._places.release()

    def _watch(self, ticket: Ticket, worker: WorkerProcess) -> None:
        """Wait for a slow request's reply, or kill its worker once it is past a limit."""
        while not worker.finishes_in(_WATCH_SECONDS):
            excess = self._excess(worker)
            if excess:
                worker.kill()
                self._answer(ticket, excess)
                return
            if self._must_yield():
                worker.pause(_PAUSE_SECONDS)
        self._deliver([ticket], worker)
        self._pool.give_back(worker)

    def _excess(self, worker: WorkerProcess) -> RawReply | None:
        """Return the refusal for a request that has taken too much, or None if it may go on."""
        limits = self._limits
        if worker.growth() > limits.max_memory:
            cause = f"The request needs more than {limits.max_memory:,} MB of memory."
            return refusal(413, "TooLarge", f"{cause} Send fewer or smaller samples.")
        if worker.elapsed > limits.stop_seconds:
            cause = f"The request had no consistent answer after {limits.stop_seconds:g} seconds, and was stopped."
            return refusal(422, "TimeLimitError", f"{cause} Send fewer or smaller samples.")
        return None

    def _must_yield(self) -> bool:
        """Whether the lanes are in use, and would be short of cores. A lower priority could never be raised again."""
        are_lanes_busy = monotonic() - self._lanes_last_busy < _PAUSE_SECONDS
        running_aside = min(len(self._aside), self._limits.slow_workers)
        processes = 1 + self._limits.workers + running_aside  # the front is one too
        return are_lanes_busy and processes > _usable_cores()


def _finishes_within(worker: WorkerProcess, patience: float) -> bool:
    """Wait for a job. On a crowded machine a worker may hardly have run, so its CPU time must be up too."""
    if worker.finishes_in(patience):
        return True
    while worker.cpu_seconds() < patience and worker.elapsed < MOST_PATIENCE:
        if worker.finishes_in(_WATCH_SECONDS):
            return True
    return False


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
