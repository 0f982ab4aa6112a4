"""Handing replies from the dispatcher's threads to an event loop."""

import asyncio
from collections import deque
from contextlib import suppress

from regr.serving.messages import RawReply


class Mailbox:
    """Wakes a loop once for all the replies of a job. Waking it for each would cost more than reading the request."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._letters: deque[tuple[asyncio.Future[RawReply], RawReply]] = deque()
        self._is_loop_told = False

    def post(self, awaited: asyncio.Future[RawReply], reply: RawReply) -> None:
        """Have the loop give a future its reply. Any thread may call this."""
        self._letters.append((awaited, reply))
        if self._is_loop_told:
            return
        self._is_loop_told = True
        with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
            self.loop.call_soon_threadsafe(self._hand_out)

    def _hand_out(self) -> None:
        self._is_loop_told = False  # first, so that a letter which comes meanwhile is seen here or is told anew
        while self._letters:
            awaited, reply = self._letters.popleft()
            if not awaited.cancelled():
                awaited.set_result(reply)
