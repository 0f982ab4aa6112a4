"""An expert: a black box that is asked questions, costs something and may fail.

A question's *key* is the fingerprint under which its answer is cached. A *reader* checks an answer and puts it in
its standard form; an answer that it rejects is *malformed*.
"""

from __future__ import annotations

import inspect
import json
import logging
import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from concurrent.futures import Future, wait
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum
from os import PathLike
from threading import Event, Thread
from typing import Any

import numpy as np

from regr.errors import DeclarationError, InputError
from regr.experts.advice import Candidate
from regr.experts.answers import is_number
from regr.experts.breaker import CircuitBreaker
from regr.experts.cache import AnswerCache
from regr.experts.confidences import GradedAnswer, GradedLabel
from regr.experts.fingerprints import fingerprint, to_json
from regr.storage.arguments import Declared

logger = logging.getLogger("regr.experts")

_DEFAULT_BATCH_SIZE = 256
_FLOATS = (float, np.floating)

STOP_CALLING: ContextVar[Event | None] = ContextVar("stop_calling", default=None)
"""In a thread that asks an expert on another's behalf: an event after which the answers are no longer wanted."""


class Status(StrEnum):
    """What became of a question."""

    ANSWERED = "answered"
    ABSTAINED = "abstained"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    NOT_ASKED = "not asked"


@dataclass(frozen=True, slots=True)
class Reply:
    """What came of one question.

    Args:
        status: whether there is an answer.
        answer: None unless the expert answered.
        cause: what went wrong. It is empty if the expert answered, abstained or was not wanted.
        called: False if the expert was wanted but not called, so that the reply costs nothing.
        malformed: whether the expert failed by giving an answer that cannot be read.
        outage: whether it failed in a way that may hit every question, such as a time-out.
        parts: the labels with their confidences, the likeliest first, if the answer said more than one label.
    """

    status: Status
    answer: Any = None
    cause: str = ""
    called: bool = True
    malformed: bool = False
    outage: bool = False
    parts: tuple[GradedLabel, ...] = ()

    @property
    def confidence(self) -> float:
        """That of the answer, or NaN if it has none."""
        return self.parts[0].confidence if self.parts else math.nan


STILL_RUNNING = Reply(Status.TIMED_OUT, cause="an earlier call is still running", called=False)
"""The reply to a question that is not put again."""

Reader = Callable[[Any, Any], Any]
"""Takes a question and its answer, and returns the answer in its standard form or raises an `InputError`."""


def read_reply(question: Any, answer: Any, read: Reader) -> Reply:
    """Return the reply that an answer amounts to. None abstains, and so does NaN, the gap in a column of numbers."""
    if answer is None or (isinstance(answer, _FLOATS) and math.isnan(answer)):
        return Reply(Status.ABSTAINED)
    try:
        return answered(read(question, answer))
    except InputError as error:
        return Reply(Status.FAILED, cause=str(error), malformed=True)


def answered(answer: Any) -> Reply:
    """Return the reply that holds an answer in its standard form."""
    if isinstance(answer, GradedAnswer):
        return Reply(Status.ANSWERED, answer.label, parts=answer.parts)
    return Reply(Status.ANSWERED, answer)


class Expert(Declared):
    """A function that answers questions, or returns None to abstain. Each answer is paid for once.

    A call that raises or runs out of time is tried again the next time that its question comes up.

    Args:
        function: takes a question, or a list of questions if `batched`. Answers must be expressible as JSON.
        name: by default the function's.
        batched: whether the function takes a list of questions, and returns their answers in the same order.
        batch_size: the most questions in one call of a batched function, by default 256.
        cost: what one call takes from an input's budget.
        concurrent: whether it may be called from another thread, while other experts are asked.
        timeout: seconds to wait for one call. The call runs on in a thread, and its answer is kept if it comes.
        patience: after this many failed calls in a row, the expert is called only now and then until it answers
            again. With None it is always called.
        cache: an SQLite file that keeps the answers under the expert's name from run to run.
        key: turns a question into JSON-like data that identifies it, for questions that are not such data.

    Attributes:
        calls: how often the function was called.
        counts: how many replies had each `Status`.
        failures: the causes of the latest failures.
    """

    local_arguments = ("cache",)
    with_input = False  # whether its answers come with each input, so that it is never called

    def __init__(
        self,
        function: Callable[[Any], Any],
        name: str | None = None,
        *,
        batched: bool = False,
        batch_size: int | None = None,
        cost: float = 1.0,
        concurrent: bool = True,
        timeout: float | None = None,
        patience: int | None = 5,
        cache: str | PathLike[str] | None = None,
        key: Callable[[Any], Any] | None = None,
    ) -> None:
        if not callable(function):
            raise DeclarationError(f"An expert is a callable, not {function!r}. For a table of answers use Recorded.")
        self.name = name or getattr(function, "__name__", type(function).__name__)
        if cache is not None and not name:
            raise DeclarationError(f"Expert {self.name!r} has a cache file, so give it a name to keep answers under.")
        if inspect.iscoroutinefunction(function):
            raise DeclarationError(f"Expert {self.name!r} is async. Give a plain function that waits for its result.")
        if not (is_number(cost) and 0 <= cost < math.inf):
            raise DeclarationError(f"Expert {self.name!r} needs a finite cost of 0 or more, not {cost!r}.")
        if timeout is not None and not (is_number(timeout) and 0 < timeout < math.inf):
            raise DeclarationError(f"Expert {self.name!r} needs a finite timeout above 0, or None, not {timeout!r}.")
        if batch_size is not None and not (batched and isinstance(batch_size, int) and batch_size > 0):
            raise DeclarationError(f"The batch_size of {self.name!r} is 1 or more, and goes with batched=True.")
        if patience is not None and not (isinstance(patience, int) and patience > 0):
            raise DeclarationError(f"Expert {self.name!r} needs a patience of 1 or more, or None, not {patience!r}.")
        self.function = function
        self.batched = batched
        self.batch_size = (batch_size or _DEFAULT_BATCH_SIZE) if batched else 1
        self.cost = float(cost)
        self.concurrent = concurrent
        self.timeout = timeout
        self.key = key
        self.breaker = CircuitBreaker(patience)
        self.calls = 0
        self.counts: Counter[Status] = Counter()
        self.failures: deque[str] = deque(maxlen=100)
        self._cache = AnswerCache(self.name, cache)
        self._running: set[str] = set()  # the keys of calls that are under way in a thread
        self._latest_cause = ""

    def ask(self, questions: Sequence[Any], read: Reader = lambda question, answer: answer) -> list[Reply]:
        """Return a reply to each question.

        Args:
            questions: equal ones, and those that were answered before, cost no further call.
            read: checks an answer. One that it rejects is a failure, and is not cached.
        """
        keys = [self._key(question) for question in questions]
        # In this order, a call that ends in between is found either running or in the cache.
        running = self._running.intersection(keys)
        known = self._cache.find(keys)
        by_key = dict(zip(keys, questions, strict=True))
        new = {key: question for key, question in by_key.items() if key not in known and key not in running}
        failures = dict.fromkeys(running, STILL_RUNNING) | self._call_in_batches(new, read)
        known |= self._cache.find(new)
        replies = []
        for key, question in zip(keys, questions, strict=True):
            reply = read_reply(question, known[key], read) if key in known else failures[key]
            replies.append(self.note(reply))
        return replies

    def knows(self, question: Any) -> bool:
        """Return whether asking costs nothing.

        Args:
            question: its answer is looked for in the cache.
        """
        return bool(self._cache.find([self._key(question)]))

    def note(self, reply: Reply) -> Reply:
        """Count a reply and return it. The first failure is logged.

        Args:
            reply: one that this expert gave.
        """
        self.counts[reply.status] += 1
        if reply.cause and reply.status is not Status.NOT_ASKED:
            if not self.failures and not self.breaker.is_open:  # an open breaker was logged already
                logger.warning("Expert %r %s: %s", self.name, reply.status, reply.cause)
            self.failures.append(reply.cause)
        return reply

    def _key(self, question: Any) -> str:
        try:
            if self.key is not None:
                return fingerprint(self.key(question))
            if isinstance(question, Candidate):
                return fingerprint([question.state.identity, question.path])
            return fingerprint(question)
        except TypeError as error:
            raise InputError(
                f"Expert {self.name!r} cannot cache its question: {error}. Give the Expert a key= function."
            ) from error

    def _call_in_batches(self, questions: dict[str, Any], read: Reader) -> dict[str, Reply]:
        """Call the function as far as the breaker allows. Good answers go to the cache; return the failures by key."""
        items = list(questions.items())
        waiting = deque(dict(items[start : start + self.batch_size]) for start in range(0, len(items), self.batch_size))
        turned_away = []
        stop = STOP_CALLING.get()
        failures: dict[str, Reply] = {}
        while waiting:
            batch = waiting.popleft()
            if stop is not None and stop.is_set():
                failures |= dict.fromkeys(batch, Reply(Status.NOT_ASKED, called=False))
                continue
            if not self.breaker.allows_call():
                turned_away.append(batch)
                continue
            failures |= self._call_and_record(batch, read)
            if not self.breaker.is_open:  # it is back, so what it missed need not be lost
                waiting.extend(turned_away)
                turned_away.clear()
        for batch in turned_away:
            cause = f"it keeps failing, most recently with {self._latest_cause}"
            failures |= dict.fromkeys(batch, Reply(Status.NOT_ASKED, cause=cause, called=False))
        return failures

    def _call_and_record(self, batch: dict[str, Any], read: Reader) -> dict[str, Reply]:
        """Make one call, and tell the breaker how it went."""
        self.calls += 1
        failures = self._call(batch, read) if self.timeout is None else self._call_in_thread(batch, read)
        causes = [reply.cause for reply in failures.values() if reply.outage]
        was_open = self.breaker.is_open
        self.breaker.record(succeeded=not causes)
        if causes:
            self._latest_cause = causes[0]
            if self.breaker.is_open and not was_open:
                logger.warning("Expert %r keeps failing, and is now tried only now and then: %s", self.name, causes[0])
        return failures

    def _call_in_thread(self, batch: dict[str, Any], read: Reader) -> dict[str, Reply]:
        """Wait for a call until the time-out. It runs on after that, so a late answer still reaches the cache."""
        result: Future[dict[str, Reply]] = Future()

        def run() -> None:
            try:
                result.set_result(self._call(batch, read))
            except BaseException as error:
                result.set_exception(error)
            finally:
                self._running.difference_update(batch)

        self._running.update(batch)
        thread = Thread(target=run, daemon=True)  # unlike a pool's thread, it cannot hold up the interpreter's exit
        thread.start()
        if not wait([result], self.timeout).done:
            cause = f"no answer within {self.timeout:g} s"
            return dict.fromkeys(batch, Reply(Status.TIMED_OUT, cause=cause, outage=True))
        thread.join()
        return result.result()

    def _call(self, batch: dict[str, Any], read: Reader) -> dict[str, Reply]:
        """Cache the good answers of one call, and return the failures by key."""
        try:
            answers = self._answers(list(batch.values()))
        except Exception as error:
            is_outage = not isinstance(error, LookupError)  # a table that lacks one question may hold the next
            return dict.fromkeys(batch, Reply(Status.FAILED, cause=_describe(error), outage=is_outage))
        good = {}
        failures = {}
        for (key, question), answer in zip(batch.items(), answers, strict=True):
            try:
                text = to_json(answer)
            except Exception as error:  # the rest of the batch was paid for, and is kept
                failures[key] = Reply(Status.FAILED, cause=_describe(error), malformed=True)
                continue
            reply = read_reply(question, json.loads(text), read)
            if reply.cause:
                failures[key] = reply
            else:
                good[key] = text
        self._cache.keep(good)
        return failures

    def _answers(self, questions: list[Any]) -> list[Any]:
        if not self.batched:
            return [self.function(questions[0])]
        count = len(questions)  # taken first, since the function may change its list
        given = self.function(questions)
        if isinstance(given, Mapping | Set | str | bytes):
            raise InputError(f"it gave a {type(given).__name__}, not a list of answers in the order of the questions")
        answers = list(given)
        if len(answers) != count:
            raise InputError(f"it gave {len(answers)} answers to {count} questions")
        return answers

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


class Recorded(Expert):
    """An expert whose answers are already known. It abstains where it has none.

    Args:
        name: the expert's name.
        answers: by question, which for a candidate is its phrase. Left out, the answers come with each input, as
            under a document's "experts".
        cost: what one question takes from an input's budget. Answers that come with an input are paid for once.
    """

    def __init__(self, name: str, answers: Mapping[Any, Any] | None = None, *, cost: float = 1.0) -> None:
        if not isinstance(answers, Mapping | None):
            raise DeclarationError(f"The answers of {name!r} are a dict by question, not a {type(answers).__name__}.")
        super().__init__(self._look_up, name, cost=cost, concurrent=False)
        self.answers = answers or {}
        self.with_input = answers is None

    def _look_up(self, question: Any) -> Any:
        return self.answers.get(question.value if isinstance(question, Candidate) else question)


Experts = Mapping[str, Expert | Callable[[Any], Any]] | Iterable[Expert | Callable[[Any], Any] | str]


def as_experts(given: Experts) -> list[Expert]:
    """Return experts with names of their own. A bare name stands for answers recorded with each input."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise DeclarationError(f"Give the experts as a list, or as a dict by name, not as {given!r}.")
    if isinstance(given, Mapping):
        experts = [_as_expert(member) for member in given.values()]
        for expert, name in zip(experts, given, strict=True):
            expert.name = name
    else:
        experts = [Recorded(member) if isinstance(member, str) else _as_expert(member) for member in given]
    if not experts:
        raise DeclarationError("There are no experts. Give at least one.")
    name, count = Counter(expert.name for expert in experts).most_common(1)[0]
    if count > 1:
        raise DeclarationError(f"{count} experts are called {name!r}. Give them as a dict, each under its own name.")
    return experts


def _as_expert(member: Expert | Callable[[Any], Any]) -> Expert:
    return member if isinstance(member, Expert) else Expert(member)
