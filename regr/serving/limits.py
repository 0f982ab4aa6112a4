"""What a server allows each request, and how many it takes at once."""

from dataclasses import dataclass, fields
from math import inf

from regr.errors import InputError

_GRACE_SECONDS = 2.0  # for reading a request, running the learners and writing the answer


@dataclass(frozen=True, kw_only=True)
class ServingLimits:
    """The bounds of a server.

    Args:
        time_limit: seconds of search for one request, after which it gets the best consistent answer so far.
        max_bytes: the largest body.
        max_length: the most items in one list of a sample, such as its tokens. A text may have ten times as many
            characters.
        max_memory: the megabytes by which one request may make its worker grow.
        max_queue: the most requests that may be waiting for their answers.
        max_batch: the most requests that are answered together. With 1, a model never sees two requests at once.
        body_seconds: how long a client may take to send a body.
        workers: the processes that answer requests. Each uses one core.
        slow_workers: the most further processes, for requests that take long.
    """

    time_limit: float = 5.0
    max_bytes: int = 1 << 20
    max_length: int = 10_000
    max_memory: int = 1024
    max_queue: int = 256
    max_batch: int = 64
    body_seconds: float = 10.0
    workers: int = 2
    slow_workers: int = 4

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            is_whole = isinstance(limit.default, int)
            is_number = isinstance(value, int if is_whole else int | float)
            if not is_number or not 0 < value < inf:
                number = "whole number" if is_whole else "number"
                raise InputError(f"{limit.name} is a {number} above 0, not {value!r}.")

    @property
    def stop_seconds(self) -> float:
        """The time after which a request is stopped by force. `why` searches twice, and grounding heeds no limit."""
        return 2 * self.time_limit + _GRACE_SECONDS
