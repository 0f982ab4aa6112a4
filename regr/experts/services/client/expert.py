"""An expert behind an HTTP endpoint.

The base class caches the answers, and calls `_answer` for each question that is new. Its `breaker` is *open* while the
server keeps failing, and questions are then NOT_ASKED.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from threading import BoundedSemaphore
from typing import Any, Self

import httpx

from regr.errors import DeclarationError, RegrError
from regr.experts.expert import Expert, Reader, Reply, Status
from regr.experts.fingerprints import to_json
from regr.experts.services.client.credentials import accesses_of_calls, require_nothing_secret
from regr.experts.services.client.endpoint import MAX_BYTES, Endpoint, ReplyBody
from regr.experts.services.errors import BadQuestionError, CallError
from regr.experts.services.sparql.graphs import MEDIA_TYPES, TURTLE, read_triples, to_ntriples, to_rdflib, triples_of
from regr.storage.arguments import Access

_JSON = "application/json"


class HttpExpert(Expert):
    """An expert that posts each question to a URL as JSON, or as Turtle if it is an rdflib graph.

    A reply is read as JSON or as RDF, by its media type. Status 204, like an answer of None, abstains.

    Args:
        url: where the questions go.
        name: by default the URL.
        request: makes what is sent from a question. With `method="GET"` that is a dict of query parameters.
        response: makes the answer from the reply, which is JSON data or an rdflib graph. Without it, RDF becomes a
            sorted list of triples in N-Triples terms.
        method: the HTTP method.
        headers: sent to `url` alone. `${NAME}` in a value is read from the environment at each call.
        params: query parameters, which are sent as `headers` are.
        allow: the URLs, with what lies under them, that a redirect may lead to besides `url`.
        timeout: the seconds that a question may take, with its retries.
        retries: further tries after a failure to connect or a status of 408, 429, 500, 502, 503 or 504.
        patience: after this many failed questions in a row, the server is called only now and then until it answers
            again. With None it is always called.
        max_bytes: the largest reply, once it is unpacked.
        concurrency: the most questions that are under way at once.
        transport: an httpx transport, for a proxy, certificates of your own or tests.
        cost: what one question takes from the budget.
        cache: an SQLite file that keeps the answers under the expert's name from run to run.
        key: turns a question into JSON-like data that identifies it. By default, what is sent does.
    """

    def __init__(
        self,
        url: str,
        name: str | None = None,
        *,
        request: Callable[[Any], Any] = lambda question: question,
        response: Callable[[Any], Any] | None = None,
        method: str = "POST",
        headers: Mapping[str, str] | None = None,
        params: Mapping[str, str] | None = None,
        allow: str | Iterable[str] = (),
        timeout: float = 30.0,
        retries: int = 2,
        patience: int | None = 5,
        max_bytes: int = MAX_BYTES,
        concurrency: int = 8,
        transport: httpx.BaseTransport | None = None,
        cost: float = 1.0,
        cache: str | PathLike[str] | None = None,
        key: Callable[[Any], Any] | None = None,
    ) -> None:
        if concurrency < 1:
            raise DeclarationError(f"concurrency is a number of calls, 1 or more, not {concurrency!r}.")
        if cache is not None and not name:
            raise DeclarationError("An HttpExpert with a cache file needs a name to keep its answers under.")
        self.endpoint = Endpoint(
            url,
            method=method,
            headers=headers,
            params=params,
            allow=allow,
            timeout=timeout,
            retries=retries,
            max_bytes=max_bytes,
            transport=transport,
        )
        self.concurrency = concurrency
        self._slots = BoundedSemaphore(concurrency)
        self._request = request
        self._response = response
        super().__init__(
            self._answer,
            name or str(self.endpoint),
            cost=cost,
            timeout=timeout,
            patience=patience,
            cache=cache,
            key=key or self._what_is_sent,
        )

    def saved_arguments(self) -> dict[str, Any]:
        arguments = super().saved_arguments()
        require_nothing_secret(arguments)
        return arguments

    @classmethod
    def accesses(cls, arguments: Mapping[str, Any]) -> list[Access]:
        return accesses_of_calls(arguments)

    def ask(self, questions: Sequence[Any], read: Reader = lambda question, answer: answer) -> list[Reply]:
        """Return a reply to each question. Several are under way at once.

        Args:
            questions: equal ones, and those that were answered before, cost no further call.
            read: checks an answer. One that it rejects is a failure, and is not cached.
        """
        if len(questions) == 1:
            return self._ask_equal(questions, read)
        replies = self._ask_concurrently(questions, read)
        turned_away = [place for place, reply in enumerate(replies) if reply.status is Status.NOT_ASKED]
        if turned_away and not self.breaker.is_open:  # the server is back, so what it missed need not be lost
            second_replies = self._ask_concurrently([questions[place] for place in turned_away], read)
            for place, reply in zip(turned_away, second_replies, strict=True):
                replies[place] = reply
        return replies

    def close(self) -> None:
        """Close the open connections. A later question opens new ones."""
        self.endpoint.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask_concurrently(self, questions: Sequence[Any], read: Reader) -> list[Reply]:
        """Give each set of equal questions to one thread, which makes one call for them all."""
        places_by_key: dict[str, list[int]] = {}
        for place, question in enumerate(questions):
            places_by_key.setdefault(self._key(question), []).append(place)
        groups = list(places_by_key.values())

        def ask_group(places: list[int]) -> list[Reply]:
            return self._ask_equal([questions[place] for place in places], read)

        replies: dict[int, Reply] = {}
        with ThreadPoolExecutor(self.concurrency) as pool:
            for places, given in zip(groups, pool.map(ask_group, groups), strict=True):
                replies.update(zip(places, given, strict=True))
        return [replies[place] for place in range(len(questions))]

    def _ask_equal(self, questions: Sequence[Any], read: Reader) -> list[Reply]:
        """Ask some equal questions, once fewer than `concurrency` calls are under way."""
        with self._slots:
            return super().ask(questions, read)

    def _what_is_sent(self, question: Any) -> Any:
        """Return what identifies a question by default: the request, with a graph as its sorted triples."""
        sent = self._request(question)
        return sorted(triples_of(sent)) if _is_graph(sent) else sent

    def _answer(self, question: Any) -> Any:
        """Send one question in the form that its request has, and return the parsed answer."""
        sent = self._request(question)
        headers = {"Accept": ", ".join([_JSON, *MEDIA_TYPES])}
        if self.endpoint.method == "GET":
            if not isinstance(sent, Mapping) or any(isinstance(value, Mapping) for value in sent.values()):
                raise CallError(f"{self.endpoint} takes a flat dict of query parameters. Make one with request=")
            reply = self._send(None, headers, sent)
        elif _is_graph(sent):
            reply = self._send(to_ntriples(triples_of(sent)), headers | {"Content-Type": TURTLE}, {})
        else:
            reply = self._send(to_json(sent).encode(), headers | {"Content-Type": _JSON}, {})
        return self._read_safely(reply, self._parse)

    def _send(self, body: bytes | None, headers: Mapping[str, str], query: Mapping[str, Any]) -> ReplyBody:
        try:
            return self.endpoint.send(body, headers, query)
        except BadQuestionError:
            self.breaker.record(succeeded=True)  # a row of bad questions must not keep the good ones from being asked
            raise

    def _parse(self, content: bytes, media_type: str) -> Any:
        if media_type in MEDIA_TYPES:
            triples = read_triples(content, media_type, "the reply", str(self.endpoint))
            return self._response(to_rdflib(triples)) if self._response else sorted(triples)
        data = json.loads(content)
        return self._response(data) if self._response else data

    def _read_safely(self, reply: ReplyBody, parse: Callable[[bytes, str], Any]) -> Any:
        """Parse a reply, so that neither the answer nor an error takes a credential with it."""
        if reply.content is None:
            return None
        credentials = self.endpoint.credentials
        try:
            answer = parse(reply.content, reply.media_type)
            text = to_json(answer)
        except Exception as error:
            cause = str(error) if isinstance(error, RegrError) else f"{type(error).__name__}: {error}"
            raise CallError(f"{self.endpoint} gave an unusable reply: {credentials.redact(cause)[:300]}") from None
        if credentials.occur_in(text):
            raise CallError(f"{self.endpoint} repeats a credential in its answer. Leave that out with response=")
        return answer


def _is_graph(value: object) -> bool:
    return hasattr(value, "triples")
