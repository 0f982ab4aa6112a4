"""A semantic expert, as the agent sees it: conditions, and something to call."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

from regr.errors import DeclarationError
from regr.experts.expert import Expert, Reply
from regr.experts.fingerprints import fingerprint
from regr.experts.services.conditions import Conditions, Job
from regr.experts.services.graphs import MEDIA_TYPES, TURTLE, read_triples
from regr.experts.services.http import HttpExpert
from regr.experts.services.terms import Triple


class Service:
    """An endpoint that takes a graph which meets `pre`, and returns one which meets `post`.

    Args:
        pre, post: SPARQL graph patterns, of triples, FILTER and OPTIONAL.
        prefixes: those that the patterns use without declaring them.
        options: as for `HttpExpert`, such as `cost`, `timeout`, `headers` and `cache`.
    """

    comment = ""  # for its description

    def __init__(
        self, name: str, url: str, pre: str, post: str, prefixes: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        for option in sorted(options.keys() & {"request", "response", "key"}):
            raise DeclarationError(
                f"The conditions of {name!r} say what is sent and read, so it takes no {option}=. For an endpoint of "
                "another form, call it from a @semantic function."
            )
        self.name, self.conditions = name, Conditions(pre, post, prefixes, name)
        remote = _RemoteExpert(url, name, key=self._key, **options)
        self.expert: Expert = remote
        self.url: str | None = str(remote.endpoint)

    @property
    def cost(self) -> float:
        return self.expert.cost

    def knows(self, job: Job) -> bool:
        return self.expert.knows(job.request)

    def ask(self, job: Job) -> Reply:
        """Return a reply whose answer is a `Result`. One that breaks the postcondition is a failure."""
        return self.expert.ask([job.request], lambda _, triples: self.conditions.result(job, triples))[0]

    def close(self) -> None:
        if isinstance(self.expert, HttpExpert):
            self.expert.close()

    def _key(self, request: str) -> list[str]:
        return [self.url or "", self.conditions.key, request]

    def __repr__(self) -> str:
        return f"Service({self.name!r})"


class LocalService(Service):
    """A service in this process: a function from a request's N-Triples to a reply's, or to None."""

    def __init__(
        self,
        name: str,
        conditions: Conditions,
        respond: Callable[[bytes], bytes | None],
        cost: float,
        cache: str | PathLike[str] | None,
    ) -> None:
        def answer(request: str) -> list[Triple] | None:
            reply = respond(request.encode())
            return None if reply is None else _read_reply(request, reply, TURTLE, "urn:regr:reply")

        self.name, self.conditions, self.url = name, conditions, None
        self.expert = Expert(answer, name, cost=cost, cache=cache, key=self._key)


def name_apart(services: Sequence[Service]) -> None:
    """Add its URL to the name of each service that shares it, as copies of one service on several servers do."""
    counts = Counter(service.name for service in services)
    for service in services:
        if counts[service.name] > 1 and service.url:
            service.name += f" at {service.url}"
    for name, count in Counter(service.name for service in services).items():
        if count > 1:
            raise DeclarationError(f"{count} services are called {name!r}. Give each a name of its own.")


class _RemoteExpert(HttpExpert):
    def _answer(self, question: str) -> Any:
        reply = self.endpoint.send(question.encode(), {"Accept": ", ".join(MEDIA_TYPES), "Content-Type": TURTLE}, {})
        return self._decoded(*reply, lambda content, kind: _read_reply(question, content, kind, str(self.endpoint)))


def _read_reply(request: str, content: bytes, media_type: str, base: str) -> list[Triple]:
    # Equal replies to equal requests name their new things alike, so later calls on them are found in the cache.
    blanks = fingerprint([request, content.decode(errors="replace")])[:20]
    return read_triples(content, media_type if media_type in MEDIA_TYPES else TURTLE, "the reply", base, blanks)
