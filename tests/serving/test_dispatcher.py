"""The dispatcher, with stand-ins for the workers: every request gets its own reply, whatever the others do."""

from concurrent.futures import Future
from threading import Event
from time import monotonic

import pytest

from regr.serving import ServingLimits
from regr.serving.dispatcher import RequestDispatcher
from regr.serving.messages import RawReply, RawRequest
from regr.serving.waiting_line import Ticket


class EchoingWorker:
    """Replies with each body. A job with b"slow" lasts until the pool's gate opens, and one with b"crash" is lost."""

    def __init__(self, pool):
        self.pool = pool
        self.is_killed = False

    def start(self, requests):
        self.bodies = [request.body for request in requests]
        self.started = monotonic()
        self.pool.jobs.append(self.bodies)

    @property
    def elapsed(self):
        return monotonic() - self.started

    def cpu_seconds(self):
        return self.elapsed

    def finishes_in(self, seconds):
        return b"slow" not in self.bodies or self.pool.gate.wait(seconds)

    def replies(self):
        if b"crash" in self.bodies or self.is_killed:
            raise EOFError
        return [RawReply(200, body) for body in self.bodies]

    def kill(self):
        self.is_killed = True

    def growth(self):
        return 0

    def pause(self, _):
        pass


class GatedPool:
    """Has no worker until `ready` is set, so that requests pile up."""

    def __init__(self):
        self.jobs = []
        self.gate = Event()
        self.ready = Event()

    def take(self):
        self.ready.wait()
        return EchoingWorker(self)

    def give_back(self, worker):
        assert not worker.is_killed

    def close(self):
        self.gate.set()
        self.ready.set()


def submitted(dispatcher, body):
    reply = Future()  # which refuses a second result
    dispatcher.submit(RawRequest("echo", body), reply.set_result)
    return reply


@pytest.fixture
def piled_up():
    """Submit bodies to a dispatcher that has learned that jobs are quick, before any worker is ready."""
    dispatchers = []

    def pile_up(bodies, **limits):
        pool = GatedPool()
        dispatcher = RequestDispatcher(pool, ServingLimits(workers=1, **limits))
        dispatchers.append(dispatcher)
        for _ in range(5):
            dispatcher._line.note([Ticket(RawRequest("echo", b"a"), None)], 0.001)
        with dispatcher._line._changed:  # so that the lane finds them all at once
            replies = [submitted(dispatcher, body) for body in bodies]
        pool.ready.set()
        return dispatcher, pool, replies

    yield pile_up
    for dispatcher in dispatchers:
        dispatcher.close()


def test_requests_that_arrive_together_share_a_job(piled_up):
    bodies = [b"%d" % number for number in range(10)]
    _, pool, replies = piled_up(bodies, max_batch=4)
    assert [reply.result(30).body for reply in replies] == bodies
    assert list(map(len, pool.jobs)) == [4, 4, 2]


def test_an_unusually_large_request_is_a_job_of_its_own(piled_up):
    _, pool, replies = piled_up([b"a", b"b", b"x" * 5000, b"c", b"d"])
    replies[-1].result(30)
    assert list(map(len, pool.jobs)) == [2, 1, 2]


def test_a_slow_or_crashing_request_spares_the_others_in_its_job(piled_up):
    _, pool, [first, slow, crash, last] = piled_up([b"a", b"slow", b"crash", b"b"])
    assert (first.result(30), last.result(30)) == ((200, b"a"), (200, b"b"))
    assert crash.result(30).status == 500
    assert not slow.done()
    pool.gate.set()
    assert slow.result(30) == (200, b"slow")


def test_a_full_queue_turns_requests_away(piled_up):
    _, _, replies = piled_up([b"a"] * 5, max_queue=3)
    assert [reply.result(30).status for reply in replies] == [200, 200, 200, 503, 503]


def test_slow_requests_cannot_fill_the_queue(piled_up):
    dispatcher, pool, slow = piled_up([b"slow"] * 4, max_queue=8, max_batch=1, slow_workers=1)
    assert submitted(dispatcher, b"a").result(30).status == 200
    assert [reply.result(30).status for reply in slow[2:]] == [503, 503]
    pool.gate.set()
    assert [reply.result(30).status for reply in slow[:2]] == [200, 200]


def test_closing_answers_those_that_are_left(piled_up):
    dispatcher, _, [slow] = piled_up([b"slow"])
    dispatcher.close()
    assert slow.result(30).status == 503
    assert submitted(dispatcher, b"a").result(30).status == 503
