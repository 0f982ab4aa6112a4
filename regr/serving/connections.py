"""Reading HTTP from a connection, with bounds on all that the app never sees.

uvicorn's fast reader would hold a header of any size, and wait for it without end.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from regr.web.server import KEEP_ALIVE_SECONDS

MOST_HEAD_BYTES = 1 << 16
HEAD_SECONDS = KEEP_ALIVE_SECONDS
_BUFFER_BYTES = 1 << 14


class BoundedConnection(HttpToolsProtocol, asyncio.BufferedProtocol):
    """Ends a connection whose request's *head*, the first line and the headers, is too large or too slow."""

    _bytes_without_body = 0
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        # Without a buffer, asyncio takes 256 kB for each read and shrinks it, which fragments the heap.
        self._buffer = memoryview(bytearray(_BUFFER_BYTES))
        super().connection_made(transport)
        self._await_head()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(self._buffer[:nbytes].tobytes())

    def data_received(self, data: bytes) -> None:
        # Counted so, the trailers after a chunked body are bounded too.
        self._bytes_without_body += len(data)
        super().data_received(data)
        if self._bytes_without_body > MOST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are larger than {MOST_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._bytes_without_body = 0
        self._stop_timer()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._bytes_without_body = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        # The next head is due, unless it has come already. The rest of a refused body must be over by then too.
        if not self.pipeline:
            self._await_head()
        super().on_response_complete()

    def _await_head(self) -> None:
        self._stop_timer()
        self._timer = self.loop.call_later(HEAD_SECONDS, self.transport.abort)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
