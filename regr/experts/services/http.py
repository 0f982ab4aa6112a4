"""An expert behind an HTTP endpoint."""

import json
import math
import ssl
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from os import PathLike
from random import Random
from threading import BoundedSemaphore
from time import monotonic, sleep, time
from typing import Any, Self
from urllib.parse import urlencode
from uuid import uuid4

import httpx

from regr.errors import DeclarationError, RegrError
from regr.experts.answers import is_number
from regr.experts.expert import Expert, Reader, Reply
from regr.experts.fingerprints import to_json
from regr.experts.services.endpoints import LOOPBACK, Credentials, Endpoints, public, read_url
from regr.experts.services.errors import CallError, RefusedError
from regr.experts.services.graphs import MEDIA_TYPES, TURTLE, read_triples, to_rdflib, triples_of, write_triples

_TRANSIENT = {408, 429, 500, 502, 503, 504}
_MOST_REDIRECTS = 5
_FIRST_PAUSE = 0.05  # seconds
_GRACE = 4  # so many time-outs long, a reply that comes late is still awaited in the background, and kept
MAX_BYTES = 32 * 2**20


class Endpoint:
    """Sends requests to one URL, and returns the replies' bodies. The arguments are those of `HttpExpert`."""

    def __init__(
        self,
        url: str,
        *,
        method: str = "POST",
        headers: Mapping[str, str] | None = None,
        params: Mapping[str, str] | None = None,
        allow: str | Iterable[str] = (),
        timeout: float = 30.0,
        retries: int = 2,
        max_bytes: int = MAX_BYTES,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.url, self.method = read_url(url), method.upper()
        if retries < 0 or max_bytes < 1 or not (is_number(timeout) and 0 < timeout < math.inf):
            raise DeclarationError(f"{self} needs retries of 0 or more, and max_bytes and a finite timeout above 0.")
        self.credentials = Credentials(headers or {}, params or {}, self.url)
        self._own, self._allowed = Endpoints(url), Endpoints(allow)
        self._timeout, self._retries, self._max_bytes, self._transport = timeout, retries, max_bytes, transport
        self._may_need_tls = self._own.secure or self._allowed.secure
        self._quiet_until = 0.0
        self._jitter = Random()

    def send(
        self, body: bytes | None, headers: Mapping[str, str], query: Mapping[str, Any]
    ) -> tuple[bytes | None, str]:
        """Return the reply's body, None for status 204, and its media type. A `CallError` holds no secret."""
        deadline = monotonic() + self._timeout
        # The same key on each try lets a server see that it has done the work already.
        headers = {**headers, "Accept-Encoding": "gzip", "Idempotency-Key": str(uuid4())}
        url = self.url.copy_merge_params(query) if query else self.url
        problem = "it asked not to be called for now"
        for attempt in range(self._retries + 1):
            pause = max(self._quiet_until - monotonic(), attempt and _FIRST_PAUSE * 2**attempt * self._jitter.random())
            if monotonic() + pause > deadline:
                problem += f", and waiting {pause:.3g} s would pass the time-out"
                break
            if pause:
                sleep(pause)
            try:
                with self.credentials.kept_from_logs():
                    response, content = self._follow(url, body, headers, monotonic() + _GRACE * self._timeout)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                problem = f"no connection ({self._safe(str(error))})"
                continue
            except (httpx.HTTPError, httpx.InvalidURL) as error:  # it may have done the work, so it is not asked again
                raise CallError(f"{self}: {type(error).__name__} ({self._safe(str(error))})") from None
            if response.status_code == httpx.codes.NO_CONTENT:
                return None, ""
            if response.is_success:
                return content, response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
            problem = f"HTTP {response.status_code} {self._safe(content.decode(errors='replace'))!r}"
            if response.status_code not in _TRANSIENT:
                break
            self._quiet_until = max(self._quiet_until, monotonic() + _retry_after(response))
        raise RefusedError(f"{self}: {problem}")

    def close(self) -> None:
        if client := self.__dict__.pop("_client", None):
            client.close()

    @cached_property
    def _client(self) -> httpx.Client:
        local = self.url.host in LOOPBACK
        return httpx.Client(
            # Loading the certificates takes longer than many local calls. Without them, no TLS server is trusted.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if local and not self._may_need_tls else True,
            timeout=_GRACE * self._timeout,
            transport=self._transport,
            trust_env=not local,  # a proxy cannot reach this machine's loopback
        )

    def _follow(
        self, url: httpx.URL, body: bytes | None, headers: Mapping[str, str], deadline: float
    ) -> tuple[httpx.Response, bytes]:
        method = self.method
        for _ in range(_MOST_REDIRECTS + 1):
            secrets, params = self.credentials.filled() if url in self._own else ({}, {})
            # Not httpx's build_request, which would add the cookies that earlier replies set.
            request = httpx.Request(method, url, content=body, headers=headers)
            request.headers.update(secrets)
            request.extensions["timeout"] = self._client.timeout.as_dict()
            if params:  # kept out of request.url, which httpx logs
                request.extensions["target"] = url.raw_path + (b"&" if url.query else b"?") + urlencode(params).encode()
            response = self._client.send(request, stream=True, follow_redirects=False)
            try:
                if not response.has_redirect_location:
                    return response, self._read(response, deadline)
            finally:
                response.close()
            url = url.join(response.headers["Location"])
            if url.userinfo or (url not in self._own and url not in self._allowed):
                raise RefusedError(f"{self} redirects to {self._safe(public(url))}, which is not allowed. See allow=")
            if self.credentials.redact(str(url)) != str(url):
                raise RefusedError(f"{self} redirects to an address that holds a credential")
            if response.status_code == httpx.codes.SEE_OTHER:
                method, body = "GET", None
        raise RefusedError(f"{self} redirects more than {_MOST_REDIRECTS} times")

    def _read(self, response: httpx.Response, deadline: float) -> bytes:
        if response.headers.get("Content-Encoding", "gzip").lower() not in ("gzip", "identity"):
            raise CallError(f"{self} replied in an encoding that was not asked for")  # it can unpack to any size
        content = bytearray()
        for chunk in response.iter_bytes():
            if len(content) + len(chunk) > self._max_bytes:
                raise CallError(f"{self} replied with more than max_bytes={self._max_bytes}")
            if monotonic() > deadline:
                raise CallError(f"{self} did not finish its reply")
            content += chunk
        return bytes(content)

    def _safe(self, text: str) -> str:
        return self.credentials.redact(text)[:200]

    def __str__(self) -> str:
        return public(self.url)


def _retry_after(response: httpx.Response) -> float:
    """Return the seconds for which the server asks to be left alone, given as a number or as a date."""
    value = response.headers.get("Retry-After", "")
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    date = parsedate_tz(value)
    return mktime_tz(date) - time() if date else 0.0


class HttpExpert(Expert):
    """An expert that posts each question to a URL as JSON, or as Turtle if it is an rdflib graph.

    A reply is read as JSON or as RDF, by its media type. Status 204, like an answer of None, abstains.

    Args:
        request: makes what is sent from a question. With `method="GET"` that is a dict of query parameters.
        response: makes the answer from the reply, which is JSON data or an rdflib graph. Without it, RDF becomes a
            sorted list of triples in N-Triples terms.
        headers, params: sent to `url` alone. `${NAME}` in a value is read from the environment at each call.
        allow: the URLs, with what lies under them, that a redirect may lead to besides `url`.
        timeout: the seconds that a question may take, with its retries.
        retries: further tries after a failure to connect or a status of 408, 429, 500, 502, 503 or 504.
        max_bytes: the largest reply, once it is unpacked.
        concurrency: the most questions that are under way at once.
        transport: an httpx transport, for a proxy, certificates of your own or tests.
        cost, cache, key: as for `Expert`.
    """

    def __init__(
        self,
        url: str,
        name: str | None = None,
        *,
        request: Callable[[Any], Any] = lambda question: question,
        response: Callable[[Any], Any] | None = None,
        timeout: float = 30.0,
        concurrency: int = 8,
        cost: float = 1.0,
        cache: str | PathLike[str] | None = None,
        key: Callable[[Any], Any] | None = None,
        **options: Any,
    ) -> None:
        if concurrency < 1:
            raise DeclarationError(f"concurrency is a number of calls, 1 or more, not {concurrency!r}.")
        if cache is not None and not name:
            raise DeclarationError("An HttpExpert with a cache file needs a name to keep its answers under.")
        self.endpoint = Endpoint(url, timeout=timeout, **options)
        self.concurrency, self._slots = concurrency, BoundedSemaphore(concurrency)
        self._request, self._response = request, response
        super().__init__(
            self._answer, name or str(self.endpoint), cost=cost, timeout=timeout, cache=cache, key=key or self._sent
        )

    def ask(self, questions: Sequence[Any], read: Reader = lambda question, answer: answer) -> list[Reply]:
        def ask_equal(equal: list[int]) -> list[Reply]:
            with self._slots:
                return Expert.ask(self, [questions[place] for place in equal], read)

        if len(questions) == 1:
            return ask_equal([0])
        places: dict[str, list[int]] = {}
        for place, question in enumerate(questions):
            places.setdefault(self._key(question), []).append(place)
        replies: dict[int, Reply] = {}
        with ThreadPoolExecutor(self.concurrency) as pool:
            for equal, given in zip(places.values(), pool.map(ask_equal, places.values()), strict=True):
                replies.update(zip(equal, given, strict=True))
        return [replies[place] for place in range(len(questions))]

    def close(self) -> None:
        """Close the open connections. A later question opens new ones."""
        self.endpoint.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _sent(self, question: Any) -> Any:
        sent = self._request(question)
        return sorted(triples_of(sent)) if hasattr(sent, "triples") else sent

    def _answer(self, question: Any) -> Any:
        sent = self._request(question)
        accept = {"Accept": ", ".join(["application/json", *MEDIA_TYPES])}
        if self.endpoint.method == "GET":
            if not isinstance(sent, Mapping) or any(isinstance(value, Mapping) for value in sent.values()):
                raise CallError(f"{self.endpoint} takes a flat dict of query parameters. Make one with request=")
            content, kind = self.endpoint.send(None, accept, sent)
        elif hasattr(sent, "triples"):
            content, kind = self.endpoint.send(write_triples(triples_of(sent)), accept | {"Content-Type": TURTLE}, {})
        else:
            content, kind = self.endpoint.send(
                to_json(sent).encode(), accept | {"Content-Type": "application/json"}, {}
            )
        return self._decoded(content, kind, self._read_reply)

    def _read_reply(self, content: bytes, kind: str) -> Any:
        if kind not in MEDIA_TYPES:
            data = json.loads(content)
            return self._response(data) if self._response else data
        triples = read_triples(content, kind, "the reply", str(self.endpoint))
        return self._response(to_rdflib(triples)) if self._response else sorted(triples)

    def _decoded(self, content: bytes | None, kind: str, read: Callable[[bytes, str], Any]) -> Any:
        """Read a reply, so that neither the answer nor an error takes a credential with it."""
        if content is None:
            return None
        redact = self.endpoint.credentials.redact
        try:
            answer = read(content, kind)
            text = to_json(answer)
        except Exception as error:
            cause = str(error) if isinstance(error, RegrError) else f"{type(error).__name__}: {error}"
            raise CallError(f"{self.endpoint} gave an unusable reply: {redact(cause)[:300]}") from None
        if redact(text) != text:
            raise CallError(f"{self.endpoint} repeats a credential in its answer. Leave that out with response=")
        return answer
