"""An expert: a black box that is asked questions, costs something and may fail."""

from __future__ import annotations

import inspect
import json
import logging
import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from concurrent.futures import Future, wait
from dataclasses import dataclass
from enum import StrEnum
from os import PathLike
from threading import Thread
from typing import Any

from regr.errors import DeclarationError, InputError
from regr.experts.advice import Candidate
from regr.experts.answers import is_number
from regr.experts.cache import AnswerCache
from regr.experts.fingerprints import fingerprint, to_json

logger = logging.getLogger("regr.experts")


class Status(StrEnum):
    ANSWERED = "answered"
    ABSTAINED = "abstained"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    NOT_ASKED = "not asked"


@dataclass(frozen=True, slots=True)
class Reply:
    """What came of one question. `cause` says why there is no answer, where the expert failed."""

    status: Status
    answer: Any = None
    cause: str = ""


STILL_RUNNING = Reply(Status.TIMED_OUT, cause="an earlier call is still running")
"""The reply to a question that is not put again, and so costs nothing."""

Reader = Callable[[Any, Any], Any]
"""Takes a question and its answer, and returns the answer in its standard form or raises an `InputError`."""


class Expert:
    """A function that answers questions, or returns None to abstain. Each answer is paid for once.

    A call that raises or runs out of time is recorded in `counts` and `failures`, and is tried again the next time
    that the question comes up.

    Args:
        function: takes a question, or a list of questions if `batched`. Answers must be expressible as JSON.
        batch_size: the most questions in one call of a batched function, by default 256.
        cost: what asking about one input takes from the budget.
        timeout: seconds to wait for one call. The call runs on in a thread, and its answer is kept if it comes.
        cache: an SQLite file that keeps the answers under the expert's name from run to run.
        key: turns a question into JSON-like data that identifies it, for questions that are not such data.
    """

    with_input = False  # whether its answers come with each input, so that it is never called

    def __init__(
        self,
        function: Callable[[Any], Any],
        name: str | None = None,
        *,
        batched: bool = False,
        batch_size: int | None = None,
        cost: float = 1.0,
        timeout: float | None = None,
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
        self.function, self.batched, self.batch_size = function, batched, (batch_size or 256) if batched else 1
        self.cost, self.timeout, self.key = float(cost), timeout, key
        self.calls = 0
        self.counts: Counter[Status] = Counter()
        self.failures: deque[str] = deque(maxlen=100)
        self._cache = AnswerCache(self.name, cache)
        self._running: set[str] = set()

    def ask(self, questions: Sequence[Any], read: Reader = lambda question, answer: answer) -> list[Reply]:
        """Return a reply to each question. An answer that `read` rejects is a failure, and is not cached."""
        keys = [self._key(question) for question in questions]
        running = self._running.intersection(keys)
        known = self._cache.find(keys)
        fresh = [item for item in dict(zip(keys, questions, strict=True)).items() if item[0] not in known]
        lost = dict.fromkeys(running, STILL_RUNNING)
        fresh = [item for item in fresh if item[0] not in running]
        for start in range(0, len(fresh), self.batch_size):
            lost |= self._call_in_time(dict(fresh[start : start + self.batch_size]), read)
        known |= self._cache.find(key for key, _ in fresh)
        return [
            self.note(self._reply(question, known[key], read) if key in known else lost[key])
            for key, question in zip(keys, questions, strict=True)
        ]

    def knows(self, question: Any) -> bool:
        """Return whether the answer is in the cache, so that asking costs nothing."""
        return bool(self._cache.find([self._key(question)]))

    def note(self, reply: Reply) -> Reply:
        """Count a reply, and log the first failure."""
        self.counts[reply.status] += 1
        if reply.cause:
            if not self.failures:
                logger.warning("Expert %r %s, and the run goes on: %s", self.name, reply.status, reply.cause)
            self.failures.append(reply.cause)
        return reply

    def _key(self, question: Any) -> str:
        try:
            if self.key is None and isinstance(question, Candidate):
                return fingerprint([question.state.identity, question.path])
            return fingerprint(question if self.key is None else self.key(question))
        except TypeError as error:
            raise InputError(
                f"Expert {self.name!r} cannot cache its question: {error}. Give the Expert a key= function."
            ) from error

    @staticmethod
    def _reply(question: Any, answer: Any, read: Reader) -> Reply:
        try:
            return Reply(Status.ABSTAINED) if answer is None else Reply(Status.ANSWERED, read(question, answer))
        except InputError as error:
            return Reply(Status.FAILED, cause=str(error))

    def _call_in_time(self, questions: dict[str, Any], read: Reader) -> dict[str, Reply]:
        self.calls += 1
        if self.timeout is None:
            return self._call(questions, read)
        outcome: Future[dict[str, Reply]] = Future()

        def run() -> None:
            try:
                outcome.set_result(self._call(questions, read))
            except BaseException as error:
                outcome.set_exception(error)
            finally:
                self._running.difference_update(questions)

        self._running.update(questions)
        thread = Thread(target=run, daemon=True)  # unlike a pool's thread, it cannot hold up the interpreter's exit
        thread.start()
        if wait([outcome], self.timeout).done:
            thread.join()
            return outcome.result()
        return dict.fromkeys(questions, Reply(Status.TIMED_OUT, cause=f"no answer within {self.timeout:g} s"))

    def _call(self, questions: dict[str, Any], read: Reader) -> dict[str, Reply]:
        """Cache the good answers of one call, and return the failures."""
        try:
            answers = self._answers(list(questions.values()))
        except Exception as error:
            return dict.fromkeys(questions, _failure(error))
        good, failed = {}, {}
        for (key, question), answer in zip(questions.items(), answers, strict=True):
            try:
                text = to_json(answer)
            except Exception as error:  # the rest of the batch was paid for, and is kept
                failed[key] = _failure(error)
                continue
            if (reply := self._reply(question, json.loads(text), read)).cause:
                failed[key] = reply
            else:
                good[key] = text
        self._cache.keep(good)
        return failed

    def _answers(self, questions: list[Any]) -> list[Any]:
        if not self.batched:
            return [self.function(questions[0])]
        count, given = len(questions), self.function(questions)
        if isinstance(given, Mapping | Set | str | bytes):
            raise InputError(f"it gave a {type(given).__name__}, not a list of answers in the order of the questions")
        if len(answers := list(given)) != count:
            raise InputError(f"it gave {len(answers)} answers to {count} questions")
        return answers

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


def _failure(error: Exception) -> Reply:
    return Reply(Status.FAILED, cause=f"{type(error).__name__}: {error}")


class Recorded(Expert):
    """An expert whose answers are already known. It abstains where it has none.

    Args:
        answers: by question, which for a candidate is its phrase. Left out, the answers come with each input, as
            under a document's "experts".
    """

    def __init__(self, name: str, answers: Mapping[Any, Any] | None = None, *, cost: float = 1.0) -> None:
        if not isinstance(answers, Mapping | None):
            raise DeclarationError(f"The answers of {name!r} are a dict by question, not a {type(answers).__name__}.")
        super().__init__(self._look_up, name, cost=cost)
        self.answers, self.with_input = answers or {}, answers is None

    def _look_up(self, question: Any) -> Any:
        return self.answers.get(question.value if isinstance(question, Candidate) else question)


Experts = Mapping[str, Expert | Callable[[Any], Any]] | Iterable[Expert | Callable[[Any], Any] | str]


def enlist(experts: Experts) -> list[Expert]:
    """Return experts with names of their own. A bare name stands for answers recorded with each input."""
    if isinstance(experts, str) or not isinstance(experts, Iterable):
        raise DeclarationError(f"Give the experts as a list, or as a dict by name, not as {experts!r}.")
    if isinstance(experts, Mapping):
        panel = [given if isinstance(given, Expert) else Expert(given) for given in experts.values()]
        for expert, name in zip(panel, experts, strict=True):
            expert.name = name
    else:
        panel = [
            given if isinstance(given, Expert) else Recorded(given) if isinstance(given, str) else Expert(given)
            for given in experts
        ]
    if not panel:
        raise DeclarationError("There are no experts. Give at least one.")
    for name, count in Counter(expert.name for expert in panel).items():
        if count > 1:
            raise DeclarationError(
                f"{count} experts are called {name!r}. Give them as a dict, each under its own name."
            )
    return panel
