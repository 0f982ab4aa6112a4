import asyncio
from contextlib import ExitStack

import pytest
from starlette.requests import Request

from regr.experts.services import Server


class Switch:
    """An ASGI app that notes each request, and answers as `app` does until it is given a `fault`."""

    def __init__(self, app=None):
        self.app, self.fault, self.requests = app, None, []

    async def __call__(self, scope, receive, send):
        self.requests.append(Request(scope))
        app = self.fault or self.app
        if app == "hang":
            while (await receive())["type"] != "http.disconnect":
                await asyncio.sleep(0)
            return
        await app(scope, receive, send)

    @property
    def posts(self):
        return sum(request.method == "POST" for request in self.requests)


@pytest.fixture
def serve():
    """Starts an app on loopback, and returns its `Switch` with the `server` and the `url`."""
    with ExitStack() as stack:
        servers = []

        def start(app):
            switch = Switch(app)
            switch.server = stack.enter_context(Server(switch))
            switch.url = switch.server.url
            servers.append(switch.server)
            return switch

        yield start
        for server in servers:  # all at once, since each takes a moment
            server._server.should_exit = True
