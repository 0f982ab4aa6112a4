"""Running an ASGI app, which is Python's standard form of a web application, from a background thread."""

import asyncio
import socket
from contextlib import suppress
from threading import Thread
from typing import Literal, Self

import uvicorn
from starlette.types import ASGIApp

from regr.errors import DeclarationError

KEEP_ALIVE_SECONDS = 30  # for which a connection may be idle


class BackgroundServer:
    """Serves an app until it is stopped.

    Args:
        app: what answers the requests.
        host: where it listens.
        port: 0 takes a free one.
        protocol: what reads HTTP from each connection.

    Attributes:
        url: where it answers.
    """

    def __init__(
        self, app: ASGIApp, host: str, port: int, protocol: type[asyncio.Protocol] | Literal["h11"] = "h11"
    ) -> None:
        listener = _listen(host, port)
        host_in_url = f"[{host}]" if listener.family == socket.AF_INET6 else host
        self.url = f"http://{host_in_url}:{listener.getsockname()[1]}/"
        config = uvicorn.Config(
            app,
            interface="asgi3",
            http=protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self._thread = Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Block until the server is stopped, or until Ctrl-C."""
        with self, suppress(KeyboardInterrupt):
            self._thread.join()

    def stop(self) -> None:
        """Stop serving. Calls that are under way get a second to finish."""
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise DeclarationError(f"No server can listen on {host}, port {port}: {error}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
    return listener
