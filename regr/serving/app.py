"""The ASGI app: its paths, and the checks that a request passes before a worker sees it."""

import asyncio
import json
import weakref
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from regr.errors import InputError
from regr.serving.dispatcher import RequestDispatcher
from regr.serving.limits import ServingLimits
from regr.serving.mailbox import Mailbox
from regr.serving.messages import RawReply, RawRequest, busy, refusal
from regr.serving.sources import ModelSource, OntologySource, ServedSource
from regr.serving.workers import WorkerPool
from regr.web.requests import is_misdirected, read_body

if TYPE_CHECKING:
    from regr.graph import Graph
    from regr.tuning import Tuned

_Location: TypeAlias = str | PathLike[str]
_JSON = "application/json"
_HEALTHY = RawReply(200, b'{"status":"ok"}')


class ServingApp:
    """An ASGI app with worker processes behind it. `model_app` and `ontology_app` make one.

    The workers end at `close`, at the end of a `with` block, when a server that runs this app shuts down, or with this
    process.

    Args:
        source: what the workers load.
        limits: by default, `ServingLimits()`.
        hosts: the names, besides localhost, that a request over loopback may bear.

    Attributes:
        operations: what it answers a POST to, such as "predict".
    """

    def __init__(self, source: ServedSource, limits: ServingLimits | None = None, hosts: Sequence[str] = ()) -> None:
        if isinstance(hosts, str):
            raise InputError(f"`hosts` takes a list, such as [{hosts!r}].")
        self._hosts = {host.lower() for host in hosts}
        self._limits = limits or ServingLimits()
        pool = WorkerPool(source, self._limits)
        self._dispatcher = RequestDispatcher(pool, self._limits)
        self._close = weakref.finalize(self, self._dispatcher.close)
        self._mailbox: Mailbox | None = None
        self.operations = pool.outline.operations
        self._description = RawReply(200, json.dumps(pool.outline.description).encode())

        routes = [Route(f"/{name}", partial(self._post, name), methods=["POST"]) for name in self.operations]
        routes += [Route("/health", self._health), Route("/openapi.json", self._describe)]
        handlers: dict[Any, Any] = {HTTPException: self._no_route}
        self._routes = Starlette(routes=routes, exception_handlers=handlers, lifespan=self._lifespan)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one connection's event, as an ASGI server asks.

        Args:
            scope: describes the request.
            receive: gives its body.
            send: takes the reply.
        """
        if scope["type"] == "http" and is_misdirected(Request(scope), self._hosts):
            message = "This server answers to localhost. If a proxy passes another name on, add it with --allow-host."
            await _response(refusal(421, "UnknownHost", message))(scope, receive, send)
        else:
            await self._routes(scope, receive, send)

    @property
    def is_ready(self) -> bool:
        """Whether it can answer, which is what /health says."""
        return self._dispatcher.is_ready

    def close(self) -> None:
        """End the workers. Requests under way get a moment to finish, and later ones are turned away."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        with self:
            yield

    async def _health(self, _: Request) -> Response:
        return _response(_HEALTHY if self.is_ready else busy("The server has no workers."))

    async def _describe(self, _: Request) -> Response:
        return _response(self._description)

    async def _no_route(self, _: Request, error: HTTPException) -> Response:
        posts = " and ".join(f"/{name}" for name in self.operations)
        message = f"{error.detail}. This server takes a POST to {posts}, and a GET of /health and /openapi.json."
        response = _response(refusal(error.status_code, error.detail.replace(" ", ""), message))
        response.headers.update(error.headers or {})
        return response

    async def _post(self, operation: str, request: Request) -> Response:
        return _response(_refusal_of_headers(request) or await self._reply(operation, request))

    async def _reply(self, operation: str, request: Request) -> RawReply:
        """Read a request's body, and wait for a worker's reply."""
        limits = self._limits
        try:  # it has no place in the queue yet, so a slow sender holds up nobody
            async with asyncio.timeout(limits.body_seconds):
                body = await read_body(request, limits.max_bytes)
        except (TimeoutError, ClientDisconnect):
            return refusal(408, "TooSlow", f"The body did not arrive within {limits.body_seconds:g} seconds.")
        if body is None:
            return refusal(413, "TooLarge", f"The body is larger than {limits.max_bytes:,} bytes. Send it in parts.")

        mailbox = self._mailbox_of(asyncio.get_running_loop())
        reply: asyncio.Future[RawReply] = mailbox.loop.create_future()
        self._dispatcher.submit(RawRequest(operation, body), partial(mailbox.post, reply))
        return await reply

    def _mailbox_of(self, loop: asyncio.AbstractEventLoop) -> Mailbox:
        """A server has one loop, but a test client may make one for each request."""
        mailbox = self._mailbox
        if mailbox is None or mailbox.loop is not loop:
            mailbox = Mailbox(loop)
            self._mailbox = mailbox
        return mailbox


def _refusal_of_headers(request: Request) -> RawReply | None:
    # A web page may post a form or plain text to any site unasked. For JSON, its browser first asks the site's leave.
    media_type, _, _ = request.headers.get("content-type", "").partition(";")
    if media_type.strip().lower() != _JSON:
        return refusal(415, "UnsupportedMediaType", f"Send JSON, with the header 'Content-Type: {_JSON}'.")
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        return refusal(415, "UnsupportedMediaType", "Send the body as it is, with no Content-Encoding.")
    if request.scope["query_string"]:
        return refusal(422, "InputError", "The address has a query, which nothing reads. Put every field in the body.")
    return None


def _response(reply: RawReply) -> Response:
    headers = {"X-Content-Type-Options": "nosniff"}  # a reply may quote the request, and is never a page
    if reply.status == 503:
        headers["Retry-After"] = "1"
    if reply.status == 408:
        headers["Connection"] = "close"
    return Response(reply.body, reply.status, headers, _JSON)


def model_app(
    model: _Location,
    script: _Location | None = None,
    *,
    allow: Sequence[str] = (),
    limits: ServingLimits | None = None,
    hosts: Sequence[str] = (),
) -> ServingApp:
    """Load a saved model, and return an ASGI app that answers /predict and /why with it.

    Args:
        model: the folder that `fit` or `save` wrote.
        script: the Python file that makes its program. Only a model with functions or modules of its own needs it.
        allow: what a model without its script may use outside its folder, as for `regr.load`.
        limits: the bounds on requests.
        hosts: the names, besides localhost, that a request over loopback may bear, as when a proxy passes it on.

    Raises:
        ModelError: if the model is missing or damaged, or needs its script.
    """
    if script is not None and allow:
        raise InputError("--allow is for a model without its script. A script says itself what it uses.")
    script_path = None if script is None else Path(script)
    return ServingApp(ModelSource(Path(model), script_path, allow), limits, hosts)


def ontology_app(
    ontology: "Graph | _Location",
    *,
    tuned: "Tuned | _Location | None" = None,
    known: Any = None,
    log_odds: bool = False,
    softmax: Sequence[Sequence[str]] = (),
    allow_missing: bool = False,
    mapping: Mapping[str, str] | None = None,
    keep: Sequence[str] = (),
    base: str | None = None,
    imports: Sequence[_Location] = (),
    limits: ServingLimits | None = None,
    hosts: Sequence[str] = (),
) -> ServingApp:
    """Load an ontology, and return an ASGI app that answers /decode and /why for tables of scores and for facts.

    Args:
        ontology: a graph, or the path of an ontology.
        tuned: what `tune_table` or `tune_facts` returned, or the folder that it was saved in.
        known: trusted facts, as `decode_facts` takes them, for every request that has facts.
        log_odds: the scores and confidences are log-odds or logits.
        softmax: groups of a table's columns of which exactly one holds in each row. "*" stands for all the concepts.
        allow_missing: an empty score in a table is no opinion, and not an error.
        mapping: the concept that each other name means, as in {"Peop": "people"}.
        keep: a table's columns that are no scores, and are copied.
        base: what a plain name is put after to make its IRI.
        imports: files that stand for the ontology's imports.
        limits: the bounds on requests.
        hosts: as for `model_app`.

    Raises:
        OntologyError: if the ontology cannot be read.
    """
    source = OntologySource(ontology, tuned, known, log_odds, softmax, allow_missing, mapping, keep, base, imports)
    return ServingApp(source, limits, hosts)
