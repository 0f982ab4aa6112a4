"""Serving `@semantic` functions over HTTP: as an ASGI app, and from a server in a background thread."""

import inspect
import logging
from collections import Counter
from typing import cast
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from regr.errors import DeclarationError, InputError, suggestion
from regr.experts.services.client.addresses import LOOPBACK
from regr.experts.services.client.endpoint import MAX_BYTES
from regr.experts.services.descriptions import describe
from regr.experts.services.functions import SemanticFunction
from regr.experts.services.sparql.graphs import MEDIA_TYPES, TURTLE, media_type_of
from regr.web.requests import is_misdirected, read_body
from regr.web.server import BackgroundServer

logger = logging.getLogger("regr.experts")


def service_app(*functions: SemanticFunction, max_bytes: int = MAX_BYTES) -> Starlette:
    """Return an ASGI app that describes the functions at / and each at /NAME, and calls one on a POST to /NAME.

    Args:
        functions: made by `semantic`.
        max_bytes: the largest request.
    """
    for function in functions:
        if not isinstance(function, SemanticFunction):
            raise DeclarationError(f"{function!r} has no conditions. Decorate it with @semantic(pre, post).")
    for name, count in Counter(function.name for function in functions).items():
        if count > 1 or "/" in name:
            raise DeclarationError(f"Each function needs a name= of its own without a slash, and {name!r} is none.")
    by_name = {function.name: function for function in functions}

    async def describe_all(request: Request) -> Response:
        base = str(request.url.replace(query=""))
        by_url = {base + quote(name): function for name, function in by_name.items()}
        return Response(describe(by_url), media_type=TURTLE)

    async def describe_or_call(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in by_name:
            return PlainTextResponse(f"There is no service {name!r}.{suggestion(name, by_name)}", 404)
        if request.method != "POST":
            url = str(request.url.replace(query="")).removesuffix(name) + quote(name)
            return Response(describe({url: by_name[name]}), media_type=TURTLE)
        return await _call(by_name[name], request, max_bytes)

    routes = [Route("/", describe_all), Route("/{name}", describe_or_call, methods=["GET", "POST"])]
    return Starlette(routes=routes)


async def _call(function: SemanticFunction, request: Request, max_bytes: int) -> Response:
    """Answer a POST. A fault of the request is explained to the caller; a fault of the function stays in the log."""
    media_type = media_type_of(request.headers.get("Content-Type", ""))
    if media_type not in MEDIA_TYPES:  # which also turns away the forms that a web page can post unasked
        return PlainTextResponse(f"Send one of {', '.join(MEDIA_TYPES)}.", 415)
    body = await read_body(request, max_bytes)
    if body is None:
        return PlainTextResponse(f"The request is larger than {max_bytes} bytes.", 413)
    try:
        reply = await run_in_threadpool(function.respond, body, media_type)
    except InputError as error:
        return PlainTextResponse(str(error), 422)
    except Exception as error:
        logger.exception("The service %r failed", function.name)
        return PlainTextResponse(f"{type(error).__name__}; the server's log has the details.", 500)
    if reply is None:
        return Response(status_code=204)
    return Response(reply, media_type=TURTLE)


def _is_asgi(app: ASGIApp) -> bool:
    return inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(type(app).__call__)


class Server(BackgroundServer):
    """Serves semantic functions, or any ASGI app, from a background thread until it is stopped.

    Args:
        served: the functions, or one app.
        host: where it listens. It checks no credentials, so put it behind something that does before you change this.
        port: by default a free one.

    Attributes:
        url: where it answers.
    """

    def __init__(self, *served: SemanticFunction | ASGIApp, host: str = "127.0.0.1", port: int = 0) -> None:
        if len(served) == 1 and not isinstance(served[0], SemanticFunction) and _is_asgi(served[0]):
            self._app: ASGIApp = served[0]
        else:
            self._app = service_app(*cast("tuple[SemanticFunction]", served))
        self._local = host in LOOPBACK
        super().__init__(self._serve, host, port)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if self._local and is_misdirected(Request(scope)):
            app = PlainTextResponse("This server answers to localhost.", 421)
        await app(scope, receive, send)
