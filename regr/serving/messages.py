"""What passes between the front, which holds the connections, and the workers, which answer."""

import json
from typing import NamedTuple

MOST_MESSAGE_CHARACTERS = 2000  # a message may quote the request


class RawRequest(NamedTuple):
    """A request's operation, such as "predict", and its body, which nobody has looked into yet."""

    operation: str
    body: bytes


class RawReply(NamedTuple):
    """An HTTP status, and a body of JSON."""

    status: int
    body: bytes


def refusal(status: int, error: str, message: str) -> RawReply:
    """Return the reply to a request that gets no answer.

    Args:
        error: a name for the cause, which programs can go by.
        message: the cause and the way out, for people.
    """
    content = {"error": error, "message": message[:MOST_MESSAGE_CHARACTERS]}
    return RawReply(status, json.dumps(content).encode())


def busy(cause: str) -> RawReply:
    """Return the reply to a sound request that the server cannot take now."""
    return refusal(503, "Busy", f"{cause} Try again shortly.")


STOPPING = busy("The server is stopping.")
FAILED = refusal(500, "ServerError", "The server failed on this request. Its log has the details.")
